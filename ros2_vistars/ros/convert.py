"""The small messages that several nodes build or read."""

import array
import math
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Quaternion
from geometry_msgs.msg import Pose as PoseMessage
from numpy.typing import NDArray
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from ros2_vistars.core.pose import Pose
from ros2_vistars.ros import cdr

BASE_FRAME = "base_footprint"  # until odometry names its own


def to_time(stamp_s: float) -> Time:
    """Return seconds as a stamp."""
    sec, nanosec = cdr.split_time(stamp_s)
    return Time(sec=sec, nanosec=nanosec)


def to_header(stamp_s: float, frame: str) -> Header:
    """Return a header."""
    return Header(stamp=to_time(stamp_s), frame_id=frame)


def to_quaternion(yaw_rad: float) -> Quaternion:
    """Return a turn about the vertical."""
    return Quaternion(z=math.sin(yaw_rad / 2), w=math.cos(yaw_rad / 2))


def to_pose_message(pose: Pose) -> PoseMessage:
    """Return a pose on the floor as a message."""
    position = Point(x=float(pose.x_m), y=float(pose.y_m))
    return PoseMessage(position=position, orientation=to_quaternion(pose.yaw_rad))


def to_image(pixels: NDArray[Any], encoding: str, header: Header) -> Image:
    """Return an array as an Image. Only an `array.array` fills one in a single copy."""
    height, width = pixels.shape[:2]
    data = array.array("B", np.ascontiguousarray(pixels).tobytes())
    step = len(data) // max(height, 1)
    return Image(header=header, height=height, width=width, encoding=encoding, step=step, data=data)
