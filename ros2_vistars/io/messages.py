"""ROS messages as records. Both rclpy's and rosbags' messages fit, from ROS 1 or ROS 2."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ros2_vistars.core.camera import Lens
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Gyro, Odometry

_MODEL_ALIASES = {"": "plumb_bob", "fisheye": "equidistant"}


def stamp_s(header: Any) -> float:
    """Return a Header's stamp in seconds."""
    return float(header.stamp.sec + header.stamp.nanosec * 1e-9)


def to_pose(pose: Any) -> Pose:
    """Return a geometry_msgs Pose as it stands on the floor. The quaternion need not be a unit."""
    return Pose(pose.position.x, pose.position.y, _yaw_rad(pose.orientation))


def to_pose_of_transform(transform: Any) -> Pose:
    """Return the same for a geometry_msgs Transform."""
    return Pose(transform.translation.x, transform.translation.y, _yaw_rad(transform.rotation))


def _yaw_rad(q: Any) -> float:
    return math.atan2(2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z)


def to_odometry(message: Any) -> Odometry:
    """Return an Odometry message's pose. Its twist is not to be trusted on a Burger."""
    return Odometry(stamp_s(message.header), to_pose(message.pose.pose))


def to_gyro(message: Any) -> Gyro:
    """Return an Imu message's turn rate about its z axis."""
    return Gyro(stamp_s(message.header), message.angular_velocity.z)


def to_lens(info: Any, rectified: bool = False) -> Lens | None:
    """Return a CameraInfo's lens, or None while the camera is uncalibrated.

    `rectified` is for an image that has been undistorted already, such as `image_rect`.
    """
    k, d, p = (info.k, info.d, info.p) if hasattr(info, "k") else (info.K, info.D, info.P)
    if not k[0] and not k[4]:
        return None
    if rectified:
        k, d = ((*p[0:3], *p[4:7]) if p[0] else k), ()
    lens = make_lens(info.width, info.height, k, "" if rectified else info.distortion_model, d)
    roi = info.roi
    if not (roi.width and roi.height):
        return lens
    cx, cy = lens.cx - roi.x_offset, lens.cy - roi.y_offset
    return replace(lens, width=roi.width, height=roi.height, cx=cx, cy=cy)


def make_lens(
    width: int, height: int, matrix: Sequence[float], model: str, distortion: Sequence[float]
) -> Lens:
    """Return the lens for a row-major 3x3 camera matrix and ROS's name of a distortion model."""
    fx, _, cx, _, fy, cy = map(float, matrix[:6])
    model = _MODEL_ALIASES.get(model.lower(), model.lower())
    return Lens(width, height, fx, fy, cx, cy, model, tuple(map(float, distortion)))
