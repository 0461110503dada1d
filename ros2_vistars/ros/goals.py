"""A `goal_pose` as a point in odometry's frame."""

import math
from typing import Any

from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.pose import Pose
from ros2_vistars.io.messages import to_pose

FARTHEST_GOAL_M = 1000.0


def to_goal(message: Any, robot: Pose, world_frame: str, base_frame: str) -> tuple[float, float]:
    """Return the goal, or raise with the fix. Its stamp and its orientation are not used."""
    goal = to_pose(message.pose)
    if not all(map(math.isfinite, (*goal, message.pose.position.z))):
        raise SettingError("it is not finite: send x and y in metres")
    frame = message.header.frame_id.lstrip("/")
    prefix = base_frame[: base_frame.rfind("/") + 1]
    if frame in (world_frame, "odom"):
        point = goal.x_m, goal.y_m
    elif frame == base_frame or frame.removeprefix(prefix) in ("base_link", "base_footprint"):
        point = robot.to_world(goal.x_m, goal.y_m)
    else:
        raise SettingError(
            f"its frame is {frame[:40]!r}: set header.frame_id, or RViz's Fixed Frame, "
            f"to {world_frame} or {base_frame}"
        )
    if not robot.distance_m(*point) <= FARTHEST_GOAL_M:
        raise SettingError(f"it is over {FARTHEST_GOAL_M:g} m away: send a nearer one, in metres")
    return point
