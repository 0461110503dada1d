"""Making, joining and cutting columns of events."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ros2_vistars.core.records import EventArray

OUTSIDE = 0xFFFF  # stands for any coordinate that 16 bits cannot hold


def room_for(count: int) -> EventArray:
    """Return columns for a decoder to fill."""
    t_us, x, y = np.empty(count, np.int64), np.empty(count, np.uint16), np.empty(count, np.uint16)
    return EventArray(t_us, x, y, np.empty(count, np.uint8))


def from_columns(t_us: Any, x: Any, y: Any, polarity: Any) -> EventArray:
    """Return arrays of any type and stride as events. A polarity of 0 or -1 is darker."""
    return EventArray(
        np.require(t_us, np.int64, ["C", "A", "W"]),
        _words(x),
        _words(y),
        (polarity > 0).view(np.uint8),
    )


def part(spikes: EventArray, which: Any) -> EventArray:
    """Return a slice of events, or those that a mask picks."""
    return EventArray(*(column[which] for column in spikes))


def joined(parts: Sequence[EventArray]) -> EventArray:
    """Return several runs of events as one."""
    if len(parts) < 2:
        return parts[0] if parts else room_for(0)
    return EventArray(*map(np.concatenate, zip(*parts, strict=True)))


def _words(values: Any) -> Any:
    if values.dtype.kind != "u" or values.dtype.itemsize > 2:
        with np.errstate(invalid="ignore"):
            values = np.where((values >= 0) & (values < OUTSIDE), values, np.uint16(OUTSIDE))
    return np.array(values, np.uint16)
