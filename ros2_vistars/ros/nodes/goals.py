"""Goals: checked, and placed in odometry's frame, in `map`, or at a named place."""

import math
from collections.abc import Callable
from typing import Any

from ros2_vistars.core.errors import RouteError, VistarsError
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Order, Task
from ros2_vistars.core.requests import Goal
from ros2_vistars.io.messages import to_pose
from ros2_vistars.io.tf_tree import frame_name
from ros2_vistars.ros.nodes.map_frame import MapFrame
from ros2_vistars.ros.sensors.motion import MotionFeed
from ros2_vistars.ros.sensors.transforms import TransformFeed

FARTHEST_GOAL_M = 1000.0  # a farther goal is probably not in metres, and is refused


class GoalError(VistarsError):
    """A goal that cannot be driven to. Its message completes "refused a goal, because"."""


def to_goal(message: Any) -> Goal:
    """Return a PoseStamped as a goal. Its stamp is not used; a zero quaternion is any heading."""
    pose, q = to_pose(message.pose), message.pose.orientation
    if not all(map(math.isfinite, (message.pose.position.z, q.x, q.y, q.z, q.w))):
        pose = Pose(math.nan)
    yaw_rad = pose.yaw_rad if any((q.x, q.y, q.z, q.w)) else None
    return Goal(message.header.frame_id, pose.x_m, pose.y_m, yaw_rad)


class GoalFrames:
    """Knows odometry's frame, our `map` and the robot's own. Any other is TF's, or else a place."""

    def __init__(
        self,
        motion: MotionFeed,
        transforms: TransformFeed,
        map_frame: MapFrame,
        find_place: Callable[[str], str] = lambda _: "",
    ) -> None:
        self.motion, self._transforms, self.map = motion, transforms, map_frame
        self._find_place = find_place

    def to_order(self, goal: Goal) -> Order:
        """Return the order to drive to a goal, or raise with the fix."""
        robot, frame = self.motion.pose, frame_name(goal.frame)
        if robot is None:
            raise GoalError("there is no odometry yet: send it again once the state is idle")
        if not all(map(math.isfinite, (goal.x_m, goal.y_m, goal.yaw_rad or 0.0))):
            raise GoalError("it is not finite: send x and y in metres")
        origin = self._in_odom(frame, robot)
        in_map = origin is None
        if origin is None:
            origin, robot = self._in_map(frame), self.map.odom_in_map.then(robot)
        if origin is None:
            return self._to_place(frame, goal)
        pose = origin.then(Pose(goal.x_m, goal.y_m, goal.yaw_rad or 0.0))
        _check_near(robot.distance_m(pose.x_m, pose.y_m))
        yaw_rad = None if goal.yaw_rad is None else pose.yaw_rad
        return Order(task=Task.GOAL, goal_m=pose[:2], yaw_rad=yaw_rad, in_map=in_map)

    def pinned(self, goal: Goal) -> Goal:
        """Check a goal for later. One in the robot's own frame is fixed where it is now."""
        order = self.to_order(goal)
        if self._is_robots(frame_name(goal.frame)):
            return Goal(self.motion.world_frame, *order.goal_m, order.yaw_rad)
        return goal

    def drifts(self, goal: Goal) -> bool:
        """Whether a goal is in another node's map, which keeps moving against odometry."""
        lineage, world = self._transforms.tree.lineage, self.motion.world_frame
        above = lineage(goal.frame)
        return world not in above and above[-1] == lineage(world)[-1]

    def _in_odom(self, frame: str, robot: Pose) -> Pose | None:
        motion, tree = self.motion, self._transforms.tree
        if frame in (motion.world_frame, "odom"):
            return Pose()
        if self._is_robots(frame):
            return robot
        self._transforms.listen()
        if origin := tree.pose(motion.world_frame, frame):
            return origin
        on_robot = tree.pose(motion.base_frame, frame)
        return robot.then(on_robot) if on_robot else None

    def _in_map(self, frame: str) -> Pose | None:
        origin = self._transforms.tree.pose(
            self.map.name, self.map.name if frame == "map" else frame
        )
        return origin if self.map.is_ours else None

    def _to_place(self, frame: str, goal: Goal) -> Order:
        unknown = f"its frame is {frame[:40]!r}, which TF does not connect to the robot"
        try:
            place = self._find_place(frame) if frame not in ("", "map") else ""
        except RouteError as error:
            raise GoalError(f"{unknown}, and {error}") from None
        if not place:
            raise GoalError(
                f"{unknown}: set header.frame_id, or RViz's Fixed Frame, to "
                f"{self.motion.world_frame} or {self.motion.base_frame}, or to a marked place"
            )
        _check_near(math.hypot(goal.x_m, goal.y_m))
        return Order(task=Task.VISIT, goal_m=goal[1:3], yaw_rad=goal.yaw_rad, place=place)

    def _is_robots(self, frame: str) -> bool:
        base = self.motion.base_frame
        prefix = base[: base.rfind("/") + 1]
        return frame == base or frame.removeprefix(prefix) in ("base_link", "base_footprint")


def _check_near(distance_m: float) -> None:
    if not distance_m <= FARTHEST_GOAL_M:
        raise GoalError(f"it is over {FARTHEST_GOAL_M:g} m away: send a nearer one, in metres")
