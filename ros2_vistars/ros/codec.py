"""Any record as bytes and back, losing nothing: JSON for its shape, then its arrays as they are.

A small record with no arrays goes as the JSON alone, in a String, which `ros2 topic echo` shows.
There is no pickle: decoding makes only arrays of numbers and the records that `core` defines.
"""

import dataclasses
import functools
import importlib
import json
import logging
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from typing import Any

import numpy as np
from std_msgs.msg import String

from ros2_vistars.core.errors import RecordingError
from ros2_vistars.ros.inbox import Inbox

_LOG = logging.getLogger(__name__)
_HEAD = struct.Struct("<4sI")
_MAGIC = b"VST2"
_CORE = "ros2_vistars.core."
_CONTAINERS = {"tuple": tuple, "list": list, "dict": dict}


def encode(record: Any) -> bytes:
    """Return the bytes of a record, or of tuples, lists and dicts of them."""
    payload = bytearray()
    shape = json.dumps(_flatten(record, payload), separators=(",", ":")).encode()
    return b"".join((_HEAD.pack(_MAGIC, len(shape)), shape, payload))


def decode(data: Any) -> Any:
    """Return the record in a buffer that `encode` filled."""
    view = memoryview(data)
    with _explained():
        magic, length = _HEAD.unpack_from(view)
        if magic != _MAGIC:
            raise ValueError("another format")
        end = _HEAD.size + length
        return _rebuild(json.loads(bytes(view[_HEAD.size : end])), view[end:])


def to_string(record: Any) -> String:
    """Return a record that has no arrays as a message."""
    return String(data=json.dumps(_flatten(record, None)))


def take_records(inbox: Inbox, *kinds: type) -> list[Any]:
    """Return the records of these kinds that have come as Strings. Anything else is logged."""
    records = []
    for message in inbox.take():
        try:
            with _explained():
                record = _rebuild(json.loads(message.data), memoryview(b""))
                if not isinstance(record, kinds):
                    raise TypeError(f"a {type(record).__name__}")
            records.append(record)
        except RecordingError as error:
            _LOG.warning("on %s, %s", inbox.name, error)
    return records


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, LookupError, ImportError, RecursionError, struct.error) as error:
        raise RecordingError(
            f"a record from another node cannot be read ({error}): "
            "install one version of ros2_vistars on every host"
        ) from None


def _flatten(value: Any, payload: bytearray | None) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        if payload is None:  # text has nowhere to put the bytes of a numpy number
            return value.item()
        start = len(payload)
        payload += value.tobytes()
        return ["array", value.dtype.str, value.shape, start, isinstance(value, np.generic)]
    kind = type(value)
    name = f"{kind.__module__}.{kind.__name__}".removeprefix(_CORE).removeprefix("builtins.")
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
    if name in _CONTAINERS:
        return _CONTAINERS[name](parts)
    kind = _record_class(str(name))
    return kind[parts[0]] if issubclass(kind, Enum) else kind(*parts)


@functools.cache
def _record_class(name: str) -> Any:
    module, _, member = (_CORE + name).rpartition(".")
    kind = vars(importlib.import_module(module))[member]
    is_record = dataclasses.is_dataclass(kind) or issubclass(kind, Enum | tuple)
    if not is_record or kind.__module__ != module:
        raise ValueError(f"{name} is not a record")
    return kind


def _array(payload: memoryview, dtype: str, shape: list[int], start: int, scalar: bool) -> Any:
    if np.dtype(dtype).kind not in "biuf":
        raise ValueError(f"an array of {dtype}")
    # The copy is aligned and writable, as the compiled kernels expect.
    array = np.frombuffer(payload, dtype, math.prod(shape), start).reshape(shape).copy()
    return array[()] if scalar else array
