"""The messages that come with every frame, read from and written to their bytes (CDR).

rclpy builds a Python object for every part of a message, covariances included, and copies an image
twice. On a small image, that costs as much as the flow stage.
"""

import math
import struct
from typing import Any, NamedTuple

from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Gyro, Odometry
from ros2_vistars.core.robot import Command

_LITTLE_ENDIAN = b"\0\1\0\0"  # a message's fields follow these four bytes, and align from there
_START = len(_LITTLE_ENDIAN)


class RawImage(NamedTuple):
    """A sensor_msgs/Image."""

    stamp_s: float
    frame_id: str
    height: int
    width: int
    encoding: str
    is_bigendian: int
    step: int
    data: memoryview


class CompressedImage(NamedTuple):
    """A sensor_msgs/CompressedImage."""

    stamp_s: float
    frame_id: str
    format: str
    data: memoryview


class _Reader:
    """Reads a message's fields in their order."""

    def __init__(self, data: bytes) -> None:
        self._data, self._offset = data, _START
        self._order = "<" if data[1] & 1 else ">"

    def numbers(self, count: int, code: str) -> tuple[Any, ...]:
        """Read numbers of one of `struct`'s types. Each is aligned to its own size."""
        size = struct.calcsize(code)
        start = self._offset + (_START - self._offset) % size
        self._offset = start + count * size
        return struct.unpack_from(f"{self._order}{count}{code}", self._data, start)

    def time_s(self) -> float:
        sec, nanosec = self.numbers(2, "i")
        return float(sec + nanosec * 1e-9)

    def octets(self) -> memoryview:
        (length,) = self.numbers(1, "I")
        self._offset += length
        return memoryview(self._data)[self._offset - length : self._offset]

    def text(self) -> str:
        return str(self.octets()[:-1], "utf-8", "replace")  # it ends with a zero


def time_s(data: bytes) -> float:
    """Return the time of a rosgraph_msgs/Clock."""
    return _Reader(data).time_s()


def frame_id(data: bytes) -> str:
    """Return the frame of any message that begins with a Header."""
    read = _Reader(data)
    read.time_s()
    return read.text()


def odometry(data: bytes) -> tuple[Odometry, str, str]:
    """Return a nav_msgs/Odometry's pose, its frame and its child frame."""
    read = _Reader(data)
    stamp_s, frame, child = read.time_s(), read.text(), read.text()
    x_m, y_m, _, x, y, z, w = read.numbers(7, "d")
    yaw_rad = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    return Odometry(stamp_s, Pose(x_m, y_m, yaw_rad)), frame, child


def gyro(data: bytes) -> Gyro:
    """Return a sensor_msgs/Imu's turn rate about its z axis."""
    read = _Reader(data)
    stamp_s, _ = read.time_s(), read.text()
    return Gyro(stamp_s, read.numbers(4 + 9 + 3, "d")[-1])  # orientation, its covariance, rates


def image(data: bytes, compressed: bool) -> RawImage | CompressedImage:
    """Return an image message, without copying its pixels."""
    read = _Reader(data)
    header = read.time_s(), read.text()
    if compressed:
        return CompressedImage(*header, read.text(), read.octets())
    (height, width), encoding = read.numbers(2, "I"), read.text()
    (is_bigendian,), (step,) = read.numbers(1, "B"), read.numbers(1, "I")
    return RawImage(*header, height, width, encoding, is_bigendian, step, read.octets())


def command(data: bytes, stamped: bool) -> Command:
    """Return a Twist or a TwistStamped as a command. A NaN in any of its fields spoils it."""
    read = _Reader(data)
    if stamped:
        read.time_s()
        read.octets()
    speeds = read.numbers(6, "d")
    return (
        Command(speeds[0], speeds[5])
        if math.isfinite(sum(speeds[1:5]))
        else Command(math.nan, math.nan)
    )


def twist(command: Command, header: tuple[float, str] | None = None) -> bytes:
    """Return a command as a Twist, or with a stamp and a frame as a TwistStamped."""
    fields = b""
    if header:
        frame = header[1].encode() + b"\0"
        fields = struct.pack("<iII", *split_time(header[0]), len(frame)) + frame
        fields += bytes(-len(fields) % 8)
    speeds = struct.pack("<6d", command.linear_m_s, 0, 0, 0, 0, command.angular_rad_s)
    return _LITTLE_ENDIAN + fields + speeds


def split_time(stamp_s: float) -> tuple[int, int]:
    """Return a time's whole seconds and its nanoseconds."""
    sec = math.floor(stamp_s)
    carry, nanosec = divmod(round((stamp_s - sec) * 1e9), 10**9)
    return sec + carry, nanosec
