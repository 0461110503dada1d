"""Any record as bytes and back, losing nothing: JSON for its shape, then its arrays as they are.

There is no pickle: decoding makes only arrays of numbers and the classes in `core.records`.
"""

import dataclasses
import json
import math
import struct
from enum import Enum
from typing import Any

import numpy as np

from ros2_vistars.core import faults, obstacles, records
from ros2_vistars.core.errors import RecordingError

_HEAD = struct.Struct("<4sI")
_MAGIC = b"VST1"
_CLASSES = {
    name: kind
    for name, kind in (vars(records) | vars(faults) | vars(obstacles)).items()
    if isinstance(kind, type) and kind.__module__.startswith(records.__package__ or "")
}


def encode(record: Any) -> bytes:
    """Return the bytes of a record, or of tuples, lists and dicts of them."""
    payload = bytearray()
    shape = json.dumps(_flatten(record, payload), separators=(",", ":")).encode()
    return b"".join((_HEAD.pack(_MAGIC, len(shape)), shape, payload))


def decode(data: Any) -> Any:
    """Return the record in a buffer that `encode` filled."""
    view = memoryview(data)
    try:
        magic, length = _HEAD.unpack_from(view)
        if magic != _MAGIC:
            raise ValueError("another format")
        end = _HEAD.size + length
        return _rebuild(json.loads(bytes(view[_HEAD.size : end])), view[end:])
    except (ValueError, TypeError, LookupError, RecursionError, struct.error) as error:
        raise RecordingError(
            f"a record from another node cannot be read ({error}): "
            "install one version of ros2_vistars on every host"
        ) from None


def _flatten(value: Any, payload: bytearray) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        start = len(payload)
        payload += value.tobytes()
        return ["array", value.dtype.str, value.shape, start, isinstance(value, np.generic)]
    name = type(value).__name__
    if isinstance(value, Enum):
        return [name, value.name]
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if dataclasses.is_dataclass(value):
        parts = [getattr(value, field.name) for field in dataclasses.fields(value)]
    elif isinstance(value, dict):
        parts = list(value.items())
    else:
        parts = value
    return [name, *(_flatten(part, payload) for part in parts)]


def _rebuild(shape: Any, payload: memoryview) -> Any:
    if not isinstance(shape, list):
        return shape
    name, *parts = shape
    if name == "array":
        return _array(payload, *parts)
    parts = [_rebuild(part, payload) for part in parts]
    container = {"tuple": tuple, "list": list, "dict": dict}.get(name)
    if not container and issubclass(_CLASSES[name], Enum):
        return _CLASSES[name][parts[0]]
    return container(parts) if container else _CLASSES[name](*parts)


def _array(payload: memoryview, dtype: str, shape: list[int], start: int, scalar: bool) -> Any:
    if np.dtype(dtype).kind not in "biuf":
        raise ValueError(f"an array of {dtype}")
    # The copy is aligned and writable, as the compiled kernels expect.
    array = np.frombuffer(payload, dtype, math.prod(shape), start).reshape(shape).copy()
    return array[()] if scalar else array
