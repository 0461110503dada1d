"""The encodings of events, each written once for files, bags and live topics alike.

Every kernel is handed room that was counted from the same words, so no input can overrun it.
The common words are handled without branches, which a sensor's stream would mispredict.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ros2_vistars.core.arrays import Longs, Words
from ros2_vistars.core.errors import RecordingError
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.records import Spikes
from ros2_vistars.core.spikes import OUTSIDE, part, room_for

_HIGH, _LOW, _WRAPS, _Y, _BASE, _BASE_ON = range(6)
_UNSET = -1
_BIT_COUNTS = np.array([mask.bit_count() for mask in range(4096)], np.uint8)
_LOWEST_BIT = np.array([max((mask & -mask).bit_length() - 1, 0) for mask in range(4096)], np.uint8)


class Decoder:
    """Decodes one stream, piece by piece. Prophesee's encodings carry state across pieces."""

    def __init__(self, encoding: str) -> None:
        if encoding not in _ENCODINGS:
            raise RecordingError(
                f"the events' encoding is {encoding[:40]!r}: set the driver to one of "
                f"{', '.join(_ENCODINGS)}"
            )
        self.encoding = encoding
        self._word, self._decode = _ENCODINGS[encoding]
        self._state = np.array([_UNSET, _UNSET, 0, OUTSIDE, OUTSIDE, 0], np.int64)
        self.left_over = b""  # the start of a word that the next piece will finish

    def __call__(self, data: bytes | memoryview, time_base_ns: int = 0) -> Spikes:
        """Return the events in the next piece."""
        if self.left_over:
            data = self.left_over + bytes(data)
        count = len(data) // self._word.itemsize
        if self.encoding.startswith("evt"):
            self.left_over = bytes(data[count * self._word.itemsize :])
        words = np.require(np.frombuffer(data, self._word, count), requirements="A").view()
        words.flags.writeable = False  # one compiled kernel then serves every kind of buffer
        return self._decode(words, self._state, time_base_ns % 2**62)


@inlined
def _put(out: Spikes, at: int, t_us: int, x: int, y: int, on: int) -> None:
    i = np.uint64(at)
    out.t_us[i], out.x[i], out.y[i], out.on[i] = t_us, x, y, on


@kernel
def _most_events(words: Words, single: int, twelve: int, eight: int) -> int:
    """Count the events in words of these three types."""
    count = 0
    for word in words:
        kind = word >> 12
        mask = word & (0xFFF * (kind == twelve) | 0xFF * (kind == eight))
        count += (kind == single) + _BIT_COUNTS[np.uint16(mask)]
    return count


def _evt3(words: Words, state: Longs, _: int) -> Spikes:
    out = room_for(_most_events(words, 2, 4, 5) + 1)
    return part(out, slice(_evt3_into(words, state, out)))


@kernel
def _evt3_into(words: Words, state: Longs, out: Spikes) -> int:
    high, low, wraps, y, base, base_on = state
    count, high_us = 0, wraps << 24 | high << 12
    for word in words:
        kind, value = np.int64(word >> 12), np.int64(word & 0xFFF)
        y = value & 0x7FF if kind == 0 else y
        low = value if kind == 6 else low
        _put(out, count, high_us | low, value & 0x7FF, y, value >> 11)
        count += (kind == 2) & (high | low >= 0)
        if not (3 <= kind <= 5) | ((kind == 8) & (value != high)):
            continue
        if kind == 8:
            wraps += high - value > 10  # the sensor's time-high can slip back a little
            high, low = value, _UNSET if high == _UNSET else min(low, 0)
            high_us = wraps << 24 | high << 12
        elif kind == 3:
            base, base_on = value & 0x7FF, value >> 11
        else:
            mask = (value if kind == 4 else value & 0xFF) * (high | low >= 0)
            while mask:
                x = min(base + _LOWEST_BIT[np.uint16(mask)], OUTSIDE)
                _put(out, count, high_us | low, x, y, base_on)
                count, mask = count + 1, mask & mask - 1
            base += 12 if kind == 4 else 8
    state[_HIGH], state[_LOW], state[_WRAPS] = high, low, wraps
    state[_Y], state[_BASE], state[_BASE_ON] = y, base, base_on
    return count


def _evt2(words: Any, state: Longs, _: int) -> Spikes:
    out = room_for(len(words))
    return part(out, slice(_evt2_into(words, state, out)))


@kernel
def _evt2_into(words: Any, state: Longs, out: Spikes) -> int:
    high, wraps, count = state[_HIGH], state[_WRAPS], 0
    for each in words:
        word = np.int64(each)
        kind = word >> 28
        if kind == 8:
            wraps += high - (word & 0xFFFFFFF) > 1 << 27
            high = word & 0xFFFFFFF
        t_us = wraps << 34 | high << 6 | word >> 22 & 0x3F
        _put(out, count, t_us, word >> 11 & 0x7FF, word & 0x7FF, kind & 1)
        count += (kind < 2) & (high >= 0)
    state[_HIGH], state[_WRAPS] = high, wraps
    return count


def _libcaer_cmp(words: Words, _: Longs, base_ns: int) -> Spikes:
    out = room_for(_most_events(words, 3, -1, 5) + 1)
    return part(out, slice(_libcaer_cmp_into(words, base_ns // 1000, out)))


@kernel
def _libcaer_cmp_into(words: Words, base_us: int, out: Spikes) -> int:
    high = low = count = base_on = 0
    x = base = OUTSIDE
    for word in words:
        kind, value = np.int64(word >> 12), np.int64(word & 0xFFF)
        high = value if kind == 0 else high
        low = value if kind == 1 else low
        x = value & 0x7FF if kind == 2 else x
        t_us = base_us + (high << 12 | low)
        _put(out, count, t_us, x, value & 0x7FF, value >> 11)
        count += kind == 3
        if kind == 4:
            base, base_on = value & 0x7FF, value >> 11
        elif kind == 5:
            mask = value & 0xFF
            while mask:
                _put(
                    out, count, t_us, x, min(base + _LOWEST_BIT[np.uint16(mask)], OUTSIDE), base_on
                )
                count, mask = count + 1, mask & mask - 1
            base += 8
    return count


def _libcaer(words: Longs, _: Longs, base_ns: int) -> Spikes:
    return _libcaer_into(words, base_ns // 1000, room_for(len(words)))


@kernel
def _libcaer_into(words: Longs, base_us: int, out: Spikes) -> Spikes:
    last_us = 0
    for i, word in enumerate(words):
        t_us = word >> 32 & 0x7FFFFFFF
        base_us += (last_us - t_us > 1 << 30) << 31
        last_us = t_us
        _put(out, i, base_us + t_us, word >> 17 & 0x7FFF, word >> 2 & 0x7FFF, word >> 1 & 1)
    return out


def _mono(words: Longs, _: Longs, base_ns: int) -> Spikes:
    return _mono_into(words, base_ns, room_for(len(words)))


@kernel
def _mono_into(words: Longs, base_ns: int, out: Spikes) -> Spikes:
    last_ns = 0
    for i, word in enumerate(words):
        t_ns = word & 0xFFFFFFFF
        base_ns += (last_ns - t_ns > 1 << 31) << 32
        last_ns = t_ns
        t_us = np.int64(np.uint64(base_ns + t_ns) // np.uint64(1000))
        _put(out, i, t_us, word >> 32 & 0xFFFF, word >> 48 & 0x7FFF, word >> 63 & 1)
    return out


_ENCODINGS: dict[str, tuple[np.dtype[Any], Callable[[Any, Longs, int], Spikes]]] = {
    "evt3": (np.dtype("<u2"), _evt3),
    "evt2": (np.dtype("<u4"), _evt2),
    "libcaer_cmp": (np.dtype("<u2"), _libcaer_cmp),
    "libcaer": (np.dtype("<i8"), _libcaer),
    "mono": (np.dtype("<i8"), _mono),
}


def load_decoders() -> None:
    """Compile or load every kernel, so that no live packet waits for one."""
    for encoding in _ENCODINGS:
        Decoder(encoding)(bytes(8))
