"""The encodings of events, each written once for files, bags and live topics alike.

Every kernel makes room for the most that its words could hold, so no input can overrun it.
A packet may hold only a few hundred events, so each costs one call, with plain arguments.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ros2_vistars.core.arrays import Bytes, Longs, Words
from ros2_vistars.core.errors import RecordingError
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.records import EventArray
from ros2_vistars.core.spikes import OUTSIDE

_HIGH, _LOW, _WRAPS, _Y, _BASE, _BASE_ON = range(6)
_UNSET = -1

# evt3's types of word, and what each does to the fields: x and polarity, y, time-low, time-high.
# The types of an EVT 3 word.
_ROW = 0
_SINGLE = 2
_VECTOR_BASE = 3
_VECTOR_12 = 4
_VECTOR_8 = 5
_TIME_LOW = 6
_TIME_HIGH = 8
_IS = np.eye(16, dtype=np.int64)
_FIELD = 0xFFF * (_IS[_SINGLE] | _IS[_ROW] << 12 | _IS[_TIME_LOW] << 24)
_IN_EVERY_FIELD = 1 | 1 << 12 | 1 << 24
_NO_ROW = 0xFFF << 12  # marks an event whose place is unknown, or off any sensor
_RARE = _IS[[_VECTOR_BASE, _VECTOR_12, _VECTOR_8, _TIME_HIGH]].sum(axis=0)
_UNTIMED = _RARE | _IS[_SINGLE] | _IS[_TIME_LOW]
# Until the time is known, and after: all ones if a type needs a branch, its field, and its events.
_EFFECTS = np.array([[-branches, _FIELD, _IS[_SINGLE]] for branches in (_UNTIMED, _RARE)])
_LOWEST_BIT = np.array([max((mask & -mask).bit_length() - 1, 0) for mask in range(4096)], np.uint8)

_Columns = tuple[Longs, Words, Words, Bytes]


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
        self._word_bytes = self._word.itemsize
        self._state = np.array([_UNSET, _UNSET, 0, OUTSIDE, OUTSIDE, 0], np.int64)
        self.left_over = b""  # the start of a word that the next piece will finish

    def __call__(self, data: bytes | memoryview, time_base_ns: int = 0) -> EventArray:
        """Return the events in the next piece."""
        data = self.left_over + data  # a copy, which is aligned as kernels expect
        self.left_over = b""
        if spare := len(data) % self._word_bytes:
            self.left_over = data[-spare:] if self.encoding.startswith("evt") else b""
            data = data[:-spare]
        columns = self._decode(np.frombuffer(data, self._word), self._state, time_base_ns % 2**62)
        return tuple.__new__(EventArray, columns)  # what `EventArray._make` does, less a call


@kernel
def _room(count: int) -> _Columns:
    x, y = np.empty(count, np.uint16), np.empty(count, np.uint16)
    return np.empty(count, np.int64), x, y, np.empty(count, np.uint8)


@kernel
def _first(out: _Columns, count: int) -> _Columns:
    return out[0][:count], out[1][:count], out[2][:count], out[3][:count]


@inlined
def _put(out: _Columns, at: int, t_us: Any, x: Any, y: Any, on: Any) -> None:
    i = np.uint64(at)
    out[0][i], out[1][i], out[2][i], out[3][i] = t_us, x, y, on


@inlined
def _most_events(words: Words, single: int) -> int:
    """Return a bound, given the type of a single event's word. Masks are of types 4 and 5."""
    singles = masks = np.int32(0)
    for i in range(len(words)):
        kind = np.uint16(words[i] >> 12)
        singles = np.int32(singles + (kind == np.uint16(single)))
        masks = np.int32(masks + (np.uint16(kind >> 1) == np.uint16(2)))
    return int(singles + 12 * masks + 1)


@inlined
def _evt3_singles(
    words: Words, at: Any, packed: Longs, count: Any, fields: int, timed: bool
) -> tuple[Any, Any, int]:
    """Decode until a word that needs a branch, and return its place, the count and the fields.

    Times, rows and single events come in no order that can be predicted, so they do not branch.
    """
    same_high = (_TIME_HIGH << 12 | fields >> 36 & 0xFFF) if timed else -1
    effects = _EFFECTS[int(timed)]
    while at < np.uint64(len(words)):
        word = np.int64(words[at])
        kind = np.uint64(word >> 12)
        if effects[0, kind] & (word ^ same_high):
            break
        fields = fields & ~effects[1, kind] | (word & 0xFFF) * _IN_EVERY_FIELD & effects[1, kind]
        packed[count] = fields
        count += np.uint64(effects[2, kind])
        at += np.uint64(1)
    return at, count, fields


@kernel
def _evt3(words: Words, state: Longs, _: int) -> _Columns:
    """Keep the latest x, y and time as 12-bit fields of one number, and copy it for each event."""
    packed, count = np.empty(_most_events(words, 2), np.int64), np.uint64(0)
    fields = (state[_Y] & 0xFFF) << 12 | max(state[_LOW], 0) << 24
    fields |= max(state[_HIGH], 0) << 36
    start_us, timed, at = state[_WRAPS] << 24, state[_LOW] != _UNSET, np.uint64(0)
    while True:
        at, count, fields = _evt3_singles(words, at, packed, count, fields, timed)
        if at == np.uint64(len(words)):
            break
        kind, value, at = words[at] >> 12, np.int64(words[at] & 0xFFF), at + np.uint64(1)
        if kind == _TIME_HIGH:
            # The sensor's time-high can slip back a little without having wrapped.
            wraps = (fields >> 48) + (state[_HIGH] - value > 10)
            state[_WRAPS] += state[_HIGH] - value > 10
            fields = fields & 0xFFFFFF | value << 36 | wraps << 48
            state[_HIGH] = value
        elif kind == _TIME_LOW:  # the first; no event counts until both halves of a time have come
            timed = state[_HIGH] != _UNSET
            fields |= value * timed << 24
        elif kind == _VECTOR_BASE:
            state[_BASE], state[_BASE_ON] = value & 0x7FF, value >> 11
        elif kind != _SINGLE:
            mask = (value if kind == _VECTOR_12 else value & 0xFF) * timed
            while mask:
                x = state[_BASE] + _LOWEST_BIT[np.uint16(mask)]
                place = (fields & 0xFFF000 | x) if x <= 0x7FF else _NO_ROW
                packed[count] = fields & ~0xFFFFFF | place | state[_BASE_ON] << 11
                count, mask = count + np.uint64(1), mask & mask - 1
            state[_BASE] += 12 if kind == _VECTOR_12 else 8
    state[_Y], state[_LOW] = fields >> 12 & 0xFFF, fields >> 24 & 0xFFF if timed else _UNSET
    return _unpacked(packed[: np.int64(count)], start_us)


@kernel
def _unpacked(packed: Longs, start_us: int) -> _Columns:
    x, y = np.empty(len(packed), np.uint16), np.empty(len(packed), np.uint16)
    on = np.empty(len(packed), np.uint8)
    for i in range(len(packed)):
        fields = np.uint32(packed[i])
        row = np.uint16(fields >> 12 & 0xFFF)
        x[i], on[i] = fields & 0x7FF, fields >> 11 & 1
        y[i] = OUTSIDE if row == 0xFFF else row & 0x7FF
    for i in range(len(packed)):
        packed[i] = start_us + np.int64(np.uint64(packed[i]) >> np.uint64(24))
    return packed, x, y, on


@kernel
def _evt2(words: Any, state: Longs, _: int) -> _Columns:
    out, count, high, wraps = _room(len(words)), 0, state[_HIGH], state[_WRAPS]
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
    return _first(out, count)


@kernel
def _evt21(words: Any, state: Longs, _: int) -> _Columns:
    """Each pair of words is a mask of 32 pixels along x, and then an evt2 word for the first."""
    most = 0
    for i in range(0, len(words), 2):
        mask = np.int64(words[i]) * (words[i + 1] >> 28 < 2)
        while mask:
            most, mask = most + 1, mask & mask - 1
    out, count, high, wraps = _room(most), 0, state[_HIGH], state[_WRAPS]
    for i in range(0, len(words), 2):
        word = np.int64(words[i + 1])
        kind = word >> 28
        if kind == 8:
            wraps += high - (word & 0xFFFFFFF) > 1 << 27
            high = word & 0xFFFFFFF
        t_us, x = wraps << 34 | high << 6 | word >> 22 & 0x3F, word >> 11 & 0x7FF
        mask = np.int64(words[i]) * ((kind < 2) & (high >= 0))
        while mask:
            if mask & 1:
                _put(out, count, t_us, x, word & 0x7FF, kind)
                count += 1
            x, mask = x + 1, mask >> 1
    state[_HIGH], state[_WRAPS] = high, wraps
    return _first(out, count)


def _evt21_little(pairs: Any, state: Longs, base_ns: int) -> _Columns:
    return _evt21(pairs.view("<u4"), state, base_ns)


def _evt21_legacy(pairs: Any, state: Longs, base_ns: int) -> _Columns:
    """The IMX636 and Gen 4.1 send the two halves of a word in the other order."""
    return _evt21_little(pairs << np.uint64(32) | pairs >> np.uint64(32), state, base_ns)


@kernel
def _libcaer_cmp(words: Words, _: Longs, base_ns: int) -> _Columns:
    """Its words come in no order that can be predicted, so the common ones do not branch."""
    out, base_us = _room(_most_events(words, 3)), base_ns // 1000
    fields = np.array([0, 0, OUTSIDE, 0, OUTSIDE] + [0] * 11)  # the last value of each type
    count = grown = 0
    for word in words:
        kind, value = np.uint16(word >> 12), np.int64(word & 0xFFF)
        fields[kind] = value
        t_us, x = base_us + (fields[0] << 12 | fields[1]), fields[2] & ~0x800
        _put(out, count, t_us, x, value & 0x7FF, value >> 11)
        count += kind == 3
        if kind >> 1 == 2:
            mask, base = (value & 0xFF) * (kind == 5), (fields[4] & ~0x800) + grown
            while mask:
                y = min(base + _LOWEST_BIT[np.uint16(mask)], OUTSIDE)
                _put(out, count, t_us, x, y, fields[4] >> 11 & 1)
                count, mask = count + 1, mask & mask - 1
            grown = grown + 8 if kind == 5 else 0
    return _first(out, count)


@kernel
def _libcaer(words: Longs, _: Longs, base_ns: int) -> _Columns:
    out, base_us, last_us = _room(len(words)), base_ns // 1000, 0
    for i, word in enumerate(words):
        t_us = word >> 32 & 0x7FFFFFFF
        base_us += (last_us - t_us > 1 << 30) << 31
        last_us = t_us
        _put(out, i, base_us + t_us, word >> 17 & 0x7FFF, word >> 2 & 0x7FFF, word >> 1 & 1)
    return out


@kernel
def _mono(words: Longs, _: Longs, base_ns: int) -> _Columns:
    out, last_ns = _room(len(words)), 0
    for i, word in enumerate(words):
        t_ns = word & 0xFFFFFFFF
        base_ns += (last_ns - t_ns > 1 << 31) << 32
        last_ns = t_ns
        t_us = np.int64(np.uint64(base_ns + t_ns) // np.uint64(1000))
        _put(out, i, t_us, word >> 32 & 0xFFFF, word >> 48 & 0x7FFF, word >> 63 & 1)
    return out


_ENCODINGS: dict[str, tuple[np.dtype[Any], Callable[[Any, Longs, int], _Columns]]] = {
    "evt3": (np.dtype("<u2"), _evt3),
    "evt2": (np.dtype("<u4"), _evt2),
    "evt21": (np.dtype("<u8"), _evt21_little),
    "evt21_legacy": (np.dtype("<u8"), _evt21_legacy),
    "libcaer_cmp": (np.dtype("<u2"), _libcaer_cmp),
    "libcaer": (np.dtype("<i8"), _libcaer),
    "mono": (np.dtype("<i8"), _mono),
}


def load_decoders() -> None:
    """Compile or load every kernel, so that no live packet waits for one."""
    for encoding in _ENCODINGS:
        Decoder(encoding)(bytes(8))
