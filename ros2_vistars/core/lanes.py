"""Eight float32 values as one machine vector, inside kernels.

LLVM leaves a loop as short as a patch's row scalar. These are its generic vector operations, so
they become AVX on a PC and NEON on a Raspberry Pi. `Lanes` do arithmetic with each other
and with numbers. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from ros2_vistars.core.jit import inlined

WIDTH = 8  # float32 values fill one AVX register, or two of NEON's
Lanes = Any

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INDEX = ir.IntType(32)
_WHOLE, _BYTES = ir.VectorType(_INDEX, WIDTH), ir.VectorType(ir.IntType(8), WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _operation(typer: Callable[..., Any]) -> Callable[..., Any]:
    """Declare an operation. Kernels call it without its first argument, numba's typing context."""
    return intrinsic(typer)


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(_WHOLE, order))


def _widened(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float32)
    return _shuffled(builder, builder.insert_element(_VECTOR(None), number, _INDEX(0)), [0] * WIDTH)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, args[0])
    index = [context.cast(builder, args[i], signature.args[i], types.intp) for i in (1, 2)]
    item = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(item, (_BYTES if kind.dtype == types.uint8 else _VECTOR).as_pointer())


def _is_image(kind: Any) -> bool:
    return kind.dtype in (types.float32, types.uint8) and (kind.ndim, kind.layout) == (2, "C")


@_operation
def load(_: Any, image: Any, row: Any, column: Any) -> Any:
    """Return `image[row, column : column + 8]`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = builder.load(_address(context, builder, signature, args), align=1)
        return builder.uitofp(vector, _VECTOR) if image.dtype == types.uint8 else vector

    return (_LANES(image, row, column), build) if _is_image(image) else None


@_operation
def load_down(_: Any, table: Any, row: Any, column: Any) -> Any:
    """Return `table[row : row + 8, column]`. Past the end, the last row is repeated."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(table)(context, builder, args[0])
        top, left = (context.cast(builder, args[i], signature.args[i], types.intp) for i in (1, 2))
        last, vector = (
            builder.sub(builder.extract_value(array.shape, 0), top.type(1)),
            _VECTOR(None),
        )
        for lane in range(WIDTH):
            index = builder.add(top, top.type(lane))
            index = builder.select(builder.icmp_signed("<", index, last), index, last)
            item = cgutils.get_item_pointer(context, builder, table, array, [index, left])
            vector = builder.insert_element(vector, builder.load(item), _INDEX(lane))
        return vector

    is_table = _is_image(table) and table.dtype == types.float32
    return (_LANES(table, row, column), build) if is_table else None


@_operation
def store(_: Any, image: Any, row: Any, column: Any, lanes: Any) -> Any:
    """Set `image[row, column : column + 8]`. Bytes are rounded down."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = args[3]
        if image.dtype == types.uint8:
            vector = builder.trunc(builder.fptosi(vector, _WHOLE), _BYTES)
        builder.store(vector, _address(context, builder, signature, args), align=1)

    return (types.void(image, row, column, lanes), build) if _is_image(image) else None


@_operation
def zeros(_: Any) -> Any:
    """Return eight zeros."""
    return _LANES(), lambda *_: _VECTOR(None)


@_operation
def total(_: Any, lanes: Any) -> Any:
    """Return the sum of the eight values."""

    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        vector = args[0]
        for half in (4, 2, 1):
            swapped = _shuffled(builder, vector, [lane ^ half for lane in range(WIDTH)])
            vector = builder.fadd(vector, swapped)
        return builder.fpext(builder.extract_element(vector, _INDEX(0)), ir.DoubleType())

    return types.float64(lanes), build


@_operation
def root(_: Any, lanes: Any) -> Any:
    """Return the square roots."""

    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.sqrt.v8f32"), args
        )

    return _LANES(lanes), build


@_operation
def positive(_: Any, lanes: Any) -> Any:
    """Return the values, with zero for any that is negative."""

    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        nothing = _VECTOR(None)
        return builder.select(builder.fcmp_ordered(">", args[0], nothing), args[0], nothing)

    return _LANES(lanes), build


@_operation
def where_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Return `np.where(left > right, then, otherwise)`. Any of them may be a number."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        a, b, first, second = (_widened(context, builder, value, kind) for value, kind in pairs)
        return builder.select(builder.fcmp_ordered(">", a, b), first, second)

    return _LANES(left, right, then, otherwise), build


@inlined
def absolute(lanes: Lanes) -> Lanes:
    """Return the size of each value."""
    return positive(lanes) + positive(0 - lanes)


@inlined
def maximum(left: Lanes, right: Lanes) -> Lanes:
    """Return the larger of each pair."""
    return where_greater(left, right, left, right)


@inlined
def log(lanes: Lanes) -> Lanes:
    """Return the logarithms of values from 1/300 to 300, to within 0.0002."""
    eighth_root = root(root(root(lanes)))
    t = (eighth_root - 1) / (eighth_root + 1)
    t2 = t * t
    return t * (16 + t2 * (16 / 3 + t2 * (16 / 5 + t2 * (16 / 7))))  # the series of 16 artanh


@inlined
def angle(y: Lanes, x: Lanes) -> Lanes:
    """Return `arctan2(y, x)` where x is positive, to within 0.0002."""
    half = y / (x + root(x * x + y * y))
    t = half / (1 + root(1 + half * half))
    t2 = t * t
    return t * (4 - t2 * (4 / 3 - t2 * (4 / 5 - t2 * (4 / 7))))  # the series of 4 arctan


@inlined
def padded(count: int) -> int:
    """Return a count, rounded up to whole vectors."""
    return -(-count // WIDTH) * WIDTH


def _teach(function: Any, instruction: str) -> None:
    @type_callable(function)
    def _result(_: Any) -> Any:
        return lambda left, right: _LANES if _LANES in (left, right) else None

    @lower_builtin(function, _LanesType, types.Any)
    @lower_builtin(function, types.Number, _LanesType)
    def _build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        operands = [_widened(context, builder, value, kind) for value, kind in pairs]
        return getattr(builder, instruction)(*operands, flags=("contract",))


_teach(operator.add, "fadd")
_teach(operator.iadd, "fadd")
_teach(operator.sub, "fsub")
_teach(operator.mul, "fmul")
_teach(operator.truediv, "fdiv")
