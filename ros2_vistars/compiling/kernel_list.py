"""`kernels.json`: the kernels that each part of the stack calls, with their arguments' types.

`make kernels` writes it. It is only a hint: a kernel that it lacks is compiled at its first call.
"""

import importlib
import json
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numba

types: Any = numba.types  # its annotations leave out what is used here

PATH = Path(__file__).with_name("kernels.json")


class Entry(NamedTuple):
    """One kernel, for one set of arguments."""

    part: str
    module: str
    name: str
    arguments: list[Any]  # as `describe` gives them

    def compile(self) -> None:
        """Compile it, unless the cache has it."""
        kernel = getattr(importlib.import_module(self.module), self.name)
        kernel.compile(tuple(map(rebuild, self.arguments)))


def read_entries(parts: Collection[str]) -> list[Entry]:
    """Return the entries of these parts."""
    return [Entry(*row) for row in json.loads(PATH.read_text(encoding="utf-8")) if row[0] in parts]


def to_text(entries: Iterable[Entry]) -> str:
    """Return the file's content, with one entry a line."""
    return "[\n" + ",\n".join(sorted(map(json.dumps, entries))) + "\n]\n"


def describe(kind: Any) -> Any:
    """Return one of numba's types as JSON, or raise `TypeError` for a kind that has no form."""
    if isinstance(kind, types.Array):
        return f"{kind.dtype} {kind.ndim} {kind.layout}{'' if kind.mutable else ' readonly'}"
    if isinstance(kind, types.BaseNamedTuple):
        record = kind.instance_class
        return {f"{record.__module__}:{record.__name__}": [describe(part) for part in kind.types]}
    if isinstance(kind, types.BaseTuple):
        return [describe(part) for part in kind.types]
    if isinstance(kind, types.Number | types.Boolean | types.NoneType):
        return str(kind)
    raise TypeError(f"{kind} cannot be listed")


def rebuild(described: Any) -> Any:
    """Return the type that `describe` described."""
    if isinstance(described, dict):
        ((path, members),) = described.items()
        module, name = path.split(":")
        record = getattr(importlib.import_module(module), name)
        return types.BaseTuple.from_types([*map(rebuild, members)], record)
    if isinstance(described, list):
        return types.BaseTuple.from_types([*map(rebuild, described)])
    name, *shape = described.split()
    scalar = types.boolean if name == "bool" else getattr(types, name)
    if not shape:
        return scalar
    return types.Array(scalar, int(shape[0]), shape[1], readonly="readonly" in shape)
