"""Driving to a goal, and turning to its heading."""

import math

from ros2_vistars.core.obstacles import Surroundings
from ros2_vistars.core.pose import Pose, wrap
from ros2_vistars.core.records import Cue, Intent, Order, State, Status
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.stages.mission.navigator import Navigator
from ros2_vistars.stages.mission.settings import MissionSettings

_FACING_WITHIN_RAD = math.radians(1.5)  # the turn is slow by then, so it coasts under a degree
_AIM_WITHIN_M = 0.01  # a goal that drifts by less is not moved, since that starts a new search
_TURN_REACH_M = 0.02  # obstacles do not repel a robot that only turns on the spot
_TURNING = Status(State.DRIVING, "turning to the goal's heading")
_CANNOT_TURN = Status(State.BLOCKED, "the robot cannot turn to the goal's heading: clear a way")


class GoTo:
    """Drive to a point, face as the order says, and stop."""

    def __init__(self, order: Order, settings: MissionSettings, robot: RobotSettings) -> None:
        self.order, self._settings = order, settings
        self._robot_at: Pose | None = None  # in the goal's frame
        self._aim_m = (math.inf, math.inf)  # the goal in memory's frame
        self._navigator = Navigator(settings, robot)
        self._doing = Status(State.DRIVING, "to the goal at ({:.2f}, {:.2f})".format(*order.goal_m))
        self._turning_since_s: float | None = None

    def locate(self, in_odom: Pose | None, in_map: Pose | None) -> None:
        """Take the robot's pose in both frames, since the goal's may drift against memory's."""
        self._robot_at = in_map if self.order.in_map else in_odom

    def step(self, stamp_s: float, around: Surroundings, cue: Cue) -> Intent:
        """Return the intent for one step. A goal close against an obstacle is met from nearby."""
        order, robot_at = self.order, self._robot_at or around.pose
        left_m = robot_at.distance_m(*order.goal_m)
        leeway = 2 if self._navigator.thwarted_s > 1 or self._turning_since_s is not None else 1
        if left_m >= leeway * self._settings.arrive_within_m:
            self._turning_since_s = None
            goal_m = around.pose.to_world(*robot_at.to_body(*order.goal_m))
            if math.dist(goal_m, self._aim_m) > _AIM_WITHIN_M:
                self._aim_m = goal_m
            return self._navigator.toward(self._aim_m, stamp_s, around, self._doing)
        turn_rad = 0.0 if order.yaw_rad is None else wrap(order.yaw_rad - robot_at.yaw_rad)
        if abs(turn_rad) < _FACING_WITHIN_RAD:
            return Intent(Status(State.ARRIVED, f"{left_m:.2f} m from the goal"), stamp_s)
        if self._turning_since_s is None:
            self._turning_since_s = stamp_s
        if stamp_s - self._turning_since_s > self._settings.patience_s:
            return Intent(_CANNOT_TURN, stamp_s)
        return Intent(_TURNING, stamp_s, turn_rad, _TURN_REACH_M, left_m, hold=True)
