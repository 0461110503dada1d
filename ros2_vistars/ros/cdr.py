"""The few fields that we need of the most frequent messages, read straight from their bytes.

rclpy builds a Python object for every part of a message, covariances included. For odometry and
the gyro that costs more than the flow stage does.
"""

import math
import struct

from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Gyro, Odometry

_START = 4  # a message's fields follow its encapsulation, and are aligned from there
_FRAME_ID = _START + 8  # in a message that begins with a Header


def frame_id(data: bytes) -> str:
    """Return the frame of any message that begins with a Header."""
    return _string(data, _FRAME_ID)[0]


def odometry(data: bytes) -> tuple[Odometry, str, str]:
    """Return a nav_msgs/Odometry's pose, its frame and its child frame."""
    frame, end = _string(data, _FRAME_ID)
    child, end = _string(data, _aligned(end, 4))
    x_m, y_m, _, x, y, z, w = _unpack("7d", data, _aligned(end, 8))
    yaw_rad = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    return Odometry(time_s(data), Pose(x_m, y_m, yaw_rad)), frame, child


def gyro(data: bytes) -> Gyro:
    """Return a sensor_msgs/Imu's turn rate about its z axis."""
    orientation = _aligned(_string(data, _FRAME_ID)[1], 8)
    return Gyro(time_s(data), _unpack("16d", data, orientation)[-1])  # 4 + 9 before the rates


def time_s(data: bytes) -> float:
    """Return the time of a rosgraph_msgs/Clock, or the stamp of a message with a Header."""
    sec, nanosec = _unpack("iI", data, _START)
    return float(sec + nanosec * 1e-9)


def _unpack(layout: str, data: bytes, offset: int) -> tuple:
    return struct.unpack_from(("<" if data[1] & 1 else ">") + layout, data, offset)


def _string(data: bytes, offset: int) -> tuple[str, int]:
    """Return a string, and the offset of its end. Its length counts a closing zero."""
    end = offset + 4 + _unpack("I", data, offset)[0]
    return data[offset + 4 : end - 1].decode(errors="replace"), end


def _aligned(offset: int, size: int) -> int:
    return offset + (_START - offset) % size
