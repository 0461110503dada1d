"""iniVation's `.aedat4` files: a header, then FlatBuffer packets that are compressed one by one.

dv-processing can loop for ever on a damaged packet, and refuses a file that was never closed. So
the packets are read here, and that library is given only a file that has been found whole.
"""

import logging
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple
from xml.etree import ElementTree

import lz4.frame
import numpy as np

from ros2_vistars.core.errors import RecordingError
from ros2_vistars.core.records import EventArray
from ros2_vistars.core.spikes import from_columns
from ros2_vistars.io.bags.salvage import zstd
from ros2_vistars.io.events.packet import Packet, Size, checked_size

_MAGIC = b"#!AER-DAT4.0\r\n"
_MAX_PACKET_BYTES = 1 << 28  # 16 million events; a camera's packets hold 10 ms
_MAX_PACKET_SPAN_US = 3_600_000_000  # a longer span comes from a damaged time
_EVENT = np.dtype({"names": ["t", "x", "y", "on"], "formats": ["<i8", "<i2", "<i2", "u1"]}, True)
_PACKET_HEAD = struct.Struct("<ii")  # the stream's number, and the packet's length
_DAMAGE = (ValueError, TypeError, LookupError, RuntimeError, struct.error, zstd.ZstdError)

_log = logging.getLogger(__name__)


class _Header(NamedTuple):
    compression: int  # 0 for none, 1 and 2 for LZ4, 3 and 4 for Zstandard
    index_at: int  # where the packets end, or -1 if the file was never closed
    kinds: dict[int, str]  # of the streams, by number: EVTS, FRME, IMUS or TRIG
    events_stream: int
    size: Size | None


def read_aedat(path: Path) -> Iterator[Packet]:
    """Yield the events of the file's first event camera, leaving out damaged packets."""
    damaged = 0
    with path.open("rb") as file:
        header = _read_header(file)
        for stream, packed in _packets(file, header):
            if stream == header.events_stream:
                try:
                    yield Packet(_events(_unpacked(packed, header)), header.size)
                except _DAMAGE:
                    damaged += 1
        if file.tell() != header.index_at:
            _log.warning("%s is cut off, or was never closed: reading it as far as it goes", path)
    if damaged:
        _log.warning("%s is damaged: left out %d packet(s) of events", path, damaged)


def count_frames(path: Path) -> int:
    """Return how many frames were recorded beside the events."""
    with path.open("rb") as file:
        header = _read_header(file)
        return sum(header.kinds[stream] == "FRME" for stream, _ in _packets(file, header))


def check_whole(path: Path) -> None:
    """Refuse a file in which any packet, or the index, cannot be unpacked."""
    with path.open("rb") as file:
        header = _read_header(file)
        try:
            for _, packed in _packets(file, header):
                _unpacked(packed, header)
            if header.index_at >= 0:
                file.seek(header.index_at)
                _unpacked(file.read(_MAX_PACKET_BYTES), header)
        except _DAMAGE:
            raise RecordingError("it is cut off or damaged: copy it again") from None


def _read_header(file: BinaryIO) -> _Header:
    if file.read(len(_MAGIC)) != _MAGIC:
        raise RecordingError("it is not an AEDAT 4 file: convert it with iniVation's DV")
    try:
        table = file.read(min(int.from_bytes(file.read(4), "little"), _MAX_PACKET_BYTES))
        compression, index_at, description = (_field(table, index) for index in range(3))
        start, length = _vector(table, description)
        outputs = ElementTree.fromstring(table[start : start + length])
        streams = {int(n.attrib["name"]): n for n in outputs.findall("node[@name='outInfo']/node")}
        kinds = {number: _text(node, "typeIdentifier") for number, node in streams.items()}
        if "EVTS" not in kinds.values():
            raise RecordingError("it has no stream of events: record them too")
        events = min(number for number, kind in kinds.items() if kind == "EVTS")
        return _Header(
            struct.unpack_from("<i", table, compression)[0] if compression else 0,
            struct.unpack_from("<q", table, index_at)[0] if index_at else -1,
            kinds,
            events,
            checked_size(*(int(_text(streams[events], key)) for key in ("sizeX", "sizeY"))),
        )
    except (*_DAMAGE, ElementTree.ParseError):
        raise RecordingError("its header is cut off or damaged: copy it again") from None


def _text(stream: ElementTree.Element, key: str) -> str:
    return stream.findtext(f".//attr[@key='{key}']", "")


def _packets(file: BinaryIO, header: _Header) -> Iterator[tuple[int, bytes]]:
    """Yield each packet's stream and bytes, until the index or the first packet that is cut."""
    while file.tell() != header.index_at:
        head = file.read(_PACKET_HEAD.size)
        stream, length = _PACKET_HEAD.unpack(head) if len(head) == _PACKET_HEAD.size else (-1, 0)
        if stream not in header.kinds or not 0 < length <= _MAX_PACKET_BYTES:
            return
        if len(packed := file.read(length)) < length:
            return
        yield stream, packed


def _unpacked(packed: bytes, header: _Header) -> bytes:
    """Return a packet's FlatBuffer, less the length that comes before it."""
    if header.compression:
        is_lz4 = header.compression <= 2
        inflater = lz4.frame.LZ4FrameDecompressor() if is_lz4 else zstd.ZstdDecompressor()
        packed = inflater.decompress(packed, -1 if is_lz4 else _MAX_PACKET_BYTES)
        if not inflater.eof:
            raise ValueError("the compressed data are cut short")
    if int.from_bytes(packed[:4], "little") != len(packed) - 4:
        raise ValueError("the packet's length is wrong")
    return packed[4:]


def _events(table: bytes) -> EventArray:
    field = _field(table, 0)
    start, count = _vector(table, field) if field else (0, 0)
    events = np.frombuffer(table, _EVENT, count, start)
    steps_us = np.diff(events["t"])
    if ((steps_us < 0) | (steps_us > _MAX_PACKET_SPAN_US)).any():
        raise ValueError("the times are out of order")
    return from_columns(events["t"], events["x"], events["y"], events["on"])


def _field(table: bytes, index: int) -> int:
    """Return where a field of a FlatBuffer's root table is, or 0 if it has its default value."""
    (root,) = struct.unpack_from("<I", table)
    layout = root - struct.unpack_from("<i", table, root)[0]
    if 4 + 2 * index >= struct.unpack_from("<H", table, layout)[0]:
        return 0
    (offset,) = struct.unpack_from("<H", table, layout + 4 + 2 * index)
    return int(root + offset) if offset else 0


def _vector(table: bytes, field: int) -> tuple[int, int]:
    """Return where the elements of a vector or string begin, and how many there are."""
    at = field + struct.unpack_from("<I", table, field)[0]
    return at + 4, struct.unpack_from("<I", table, at)[0]
