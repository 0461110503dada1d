"""Messages of events, read from their bytes as ROS 1 or ROS 2 sends them.

No message definition is needed, and no Python object is made for an event.
"""

import struct
from typing import Any

import numpy as np

from ros2_vistars.core.errors import RecordingError
from ros2_vistars.core.records import EventArray
from ros2_vistars.core.spikes import from_columns, room_for
from ros2_vistars.io.events.codecs import Decoder
from ros2_vistars.io.events.packet import Packet, checked_size

PACKETS = ("event_camera_msgs/msg/EventPacket", "event_array_msgs/msg/EventArray")
ARRAYS = tuple(
    f"{package}/msg/EventArray"
    for package in ("dvs_msgs", "dv_ros_msgs", "dv_ros2_msgs", "prophesee_event_msgs")
)
CLOUD = "sensor_msgs/msg/PointCloud2"
TYPES = (*PACKETS, *ARRAYS, CLOUD)

_U8, _U32, _TWO_U32, _TWO_U64 = map(struct.Struct, ("<B", "<I", "<II", "<QQ"))
# By PointField's numbers.
_POINT_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"), 1))
_LONGEST_LOSS = 1 << 20  # a greater leap in `seq` is a driver that started again


class _Cursor:
    """Reads a message's fields in turn. ROS 2's CDR aligns them, and ROS 1 does not."""

    def __init__(self, data: bytes, ros1: bool) -> None:
        if not ros1 and data[:2] != b"\x00\x01":
            raise struct.error("not little-endian CDR")
        self.view, self.ros1, self.at = memoryview(data)[0 if ros1 else 4 :], ros1, 0

    def read(self, layout: struct.Struct, alignment: int = 4) -> tuple[int, ...]:
        start = self.at if self.ros1 else self.at + -self.at % alignment
        self.at = start + layout.size
        return layout.unpack_from(self.view, start)

    def blob(self) -> memoryview:
        (length,) = self.read(_U32)
        self.at += length
        if self.at > len(self.view):
            raise struct.error("cut short")
        return self.view[self.at - length : self.at]

    def text(self) -> str:
        return str(self.blob(), "ascii", "replace").rstrip("\0")

    def stamp_us(self) -> int:
        """Read a Header."""
        self.at += 4 * self.ros1
        sec, nanosec = self.read(_TWO_U32)
        self.blob()
        return sec * 10**6 + (nanosec + 500) // 1000


class MessageDecoder:
    """Decodes the messages of one topic, in order."""

    def __init__(self, msgtype: str, ros1: bool = False) -> None:
        self._msgtype, self._ros1 = msgtype, ros1
        self._decoder: Decoder | None = None
        self._seq: int | None = None

    def __call__(self, data: bytes) -> Packet:
        """Return the next message's events."""
        try:
            cursor = _Cursor(data, self._ros1)
            stamp_us, (height, width) = cursor.stamp_us(), cursor.read(_TWO_U32)
            if self._msgtype == CLOUD:
                return Packet(_cloud(cursor, height, width, stamp_us), None, stamp_us / 1e6)
            spikes, lost = self._packet(cursor) if self._msgtype in PACKETS else (_array(cursor), 0)
        except struct.error:
            raise RecordingError(
                f"a message is not a sound {self._msgtype}: check its driver, or record it again"
            ) from None
        return Packet(spikes, checked_size(width, height), stamp_us / 1e6, True, lost)

    def _packet(self, cursor: _Cursor) -> tuple[EventArray, int]:
        (seq, time_base_ns), encoding = cursor.read(_TWO_U64, 8), cursor.text()
        if cursor.read(_U8, 1)[0]:
            raise RecordingError("the events are big-endian: record them on a little-endian host")
        if self._decoder is None or self._decoder.encoding != encoding:
            self._decoder = Decoder(encoding)
        spikes = self._decoder(cursor.blob(), time_base_ns)
        lost, self._seq = 0 if self._seq is None else seq - self._seq - 1, seq
        return spikes, lost if 0 < lost < _LONGEST_LOSS else 0


def _column(view: memoryview, code: str, start: int, count: int, stride: int) -> Any:
    if start + (count - 1) * stride + np.dtype(code).itemsize > len(view):
        raise struct.error("cut short")
    return np.ndarray((count,), code, view, start, (stride,))


def _array(cursor: _Cursor) -> EventArray:
    """In CDR an event takes 16 bytes, and all but the first begin two bytes into its padding."""
    (count,), start = cursor.read(_U32), cursor.at
    if not count:
        return room_for(0)
    stride, x_at = (13, 0) if cursor.ros1 else (16, -2)
    layout = (("<u2", x_at), ("<u2", x_at + 2), ("<u4", 4), ("<u4", 8), ("u1", 12))
    x, y, sec, nanosec, on = (
        _column(cursor.view, c, start + at, count, stride) for c, at in layout
    )
    t_us = np.multiply(sec, 10**6, dtype=np.int64)
    t_us += nanosec // 1000
    spikes = from_columns(t_us, x, y, on)
    spikes.x[0], spikes.y[0] = struct.unpack_from("<HH", cursor.view, start)
    return spikes


def _cloud(cursor: _Cursor, rows: int, columns: int, stamp_us: int) -> EventArray:
    fields = {}
    for _ in range(cursor.read(_U32)[0]):
        name, (at,), (kind,) = cursor.text(), cursor.read(_U32), cursor.read(_U8, 1)
        cursor.read(_U32)
        fields[name] = (_POINT_TYPES.get(kind), at)
    order, (stride, row_bytes) = "<>"[cursor.read(_U8, 1)[0] > 0], cursor.read(_TWO_U32)
    data = cursor.blob()
    if (fields or rows * columns) and not all(fields.get(name, (None,))[0] for name in "xytp"):
        raise RecordingError(
            f"the cloud's fields are {' '.join(fields)[:60]!r}: events need x and y (uint16), "
            "t (uint32, microseconds after the stamp) and p (uint8)"
        )
    if not rows * columns:
        return room_for(0)
    if not stride or (rows > 1 and row_bytes != columns * stride):
        raise struct.error("rows that are padded")
    if str(fields["t"][0]).startswith("f"):
        raise RecordingError("the cloud's t is a float, of no known unit: send uint32 microseconds")
    t, x, y, p = (
        _column(data, f"{order}{fields[name][0]}", fields[name][1], rows * columns, stride)
        for name in "txyp"
    )
    return from_columns(np.add(t, stamp_us, dtype=np.int64), x, y, p)
