"""Messages of what the robot remembers and plans."""

import array
import math
from typing import NamedTuple

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import MapMetaData, OccupancyGrid, Path
from std_msgs.msg import Float32, Header

from ros2_vistars.config import Config
from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.looming import Looming
from ros2_vistars.core.obstacles import Surroundings
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Cue, Intent, State, View
from ros2_vistars.ros.convert import to_pose_message
from ros2_vistars.stages.guard.brake import safe_speed_m_s

_CANNOT_SEE = (State.STARTING, State.BLIND, State.FAULT)
_MOST_POSES = 200  # of a path; rclpy takes some milliseconds to build that many


class Setup(NamedTuple):
    """What an output may need besides the stages' records."""

    config: Config
    base_frame: str
    world_frame: str  # odometry's


def speed_limit(
    _: Header, setup: Setup, view: View, looming: Looming, around: Surroundings, intent: Intent
) -> Float32 | None:
    """Return the guard's limit for another planner. With no limit, it lets nothing through."""
    if view.fault or intent.status.state in _CANNOT_SEE:
        return None
    return Float32(data=safe_speed_m_s(around, looming, setup.config.robot))


def plan(header: Header, setup: Setup, view: View, around: Surroundings, intent: Intent) -> Path:
    """Return the planned way. With none it is empty, which clears the last one from RViz."""
    return _path(*_placed(header, setup, view, around.pose), intent.path_m)


def route(header: Header, setup: Setup, view: View, cue: Cue) -> Path:
    """Return the taught path that is being followed, where the robot believes it to lie."""
    points_m = cue.path.points_m if cue.path and cue.pose else None
    return _path(*_placed(header, setup, view, cue.pose or Pose()), points_m)


def grid(header: Header, setup: Setup, view: View, around: Surroundings) -> OccupancyGrid | None:
    """Return the remembered grid, at the steps that carry it."""
    if around.occupancy is None:
        return None
    header, origin = _placed(header, setup, view, around.pose)
    corner_m, cell_m, percent = around.occupancy
    info = MapMetaData(
        map_load_time=header.stamp,
        resolution=float(cell_m),
        width=percent.shape[1],
        height=percent.shape[0],
        origin=to_pose_message(origin.then(Pose(*corner_m))),
    )
    return OccupancyGrid(header=header, info=info, data=array.array("b", percent.tobytes()))


def _placed(header: Header, setup: Setup, view: View, robot: Pose) -> tuple[Header, Pose]:
    """Return a header in odometry's frame, and the origin there of the frame that `robot` is in.

    RViz then needs no `map`, which may be another node's. With no odometry it is the robot's frame.
    """
    frame = setup.world_frame if view.pose else setup.base_frame
    origin = (view.pose or Pose()).then(Pose().since(robot))
    return Header(stamp=header.stamp, frame_id=frame), origin


def _path(header: Header, origin: Pose, points_m: Floats | None) -> Path:
    if points_m is None or len(points_m) < 2:
        return Path(header=header)
    kept = np.linspace(0, len(points_m) - 1, min(len(points_m), _MOST_POSES)).round().astype(int)
    points, steps = points_m[kept].tolist(), np.gradient(points_m[kept], axis=0).tolist()
    poses = (
        origin.then(Pose(x_m, y_m, math.atan2(dy, dx)))
        for (x_m, y_m), (dx, dy) in zip(points, steps, strict=True)
    )
    return Path(
        header=header, poses=[PoseStamped(header=header, pose=to_pose_message(p)) for p in poses]
    )
