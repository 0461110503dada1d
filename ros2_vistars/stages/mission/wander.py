"""Driving with no goal."""

import math

import numpy as np

from ros2_vistars.core.obstacles import Surroundings
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Cue, Intent, Order, State, Status
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.stages.mission.navigator import Navigator
from ros2_vistars.stages.mission.settings import MissionSettings

_BEARINGS_RAD = np.radians(np.arange(-165.0, 181.0, 15.0))  # that a leg may take
_LONGEST_M = 1.6  # of a leg
_SHORTEST_M = 0.4  # of a leg, even in a tight spot
_SHORT_OF_M = 0.5  # a leg ends this far before an obstacle
_TURN_M_PER_RAD = 1.0  # a leg must be this much longer to be worth a turn
_NEAR_M = 0.6  # the next leg is chosen this far before the end, so that the robot need not slow
_DETOUR_M = 1.0  # or when the way there has become this much longer than a straight line
_KEPT_S = 1.0  # but no sooner than this
_ASTRAY_RAD = 0.6  # a leg is dropped at once if the robot is driving on this far off its bearing
_DRIVING_ON_M = 0.1  # which it is once it has gone this far
_WANDERING = Status(State.DRIVING, "wandering")


class Wander:
    """Keep going, by choosing one open direction after another."""

    def __init__(self, order: Order, settings: MissionSettings, robot: RobotSettings) -> None:
        self._navigator = Navigator(settings, robot)
        self._width_m = robot.radius_m + settings.berth_m / 2
        self._goal_m: tuple[float, float] | None = None
        self._chosen_s, self._chosen_at = -math.inf, Pose()

    def step(self, stamp_s: float, around: Surroundings, cue: Cue) -> Intent:
        """Return the intent for one step."""
        if self._goal_m is None or self._is_spent(self._goal_m, stamp_s, around.pose):
            self._goal_m = self._open_goal(around)
            self._chosen_s, self._chosen_at = stamp_s, around.pose
        intent = self._navigator.toward(self._goal_m, stamp_s, around, _WANDERING)
        if intent.status.state is State.BLOCKED:
            return Intent(Status(State.BLOCKED, "boxed in: clear a way"), stamp_s)
        return intent

    def _is_spent(self, goal_m: tuple[float, float], stamp_s: float, pose: Pose) -> bool:
        way, (ahead_m, left_m) = self._navigator.way, pose.to_body(*goal_m)
        is_astray = abs(math.atan2(left_m, ahead_m)) > _ASTRAY_RAD
        if is_astray and pose.distance_m(*self._chosen_at[:2]) > _DRIVING_ON_M:
            return True
        range_m = math.hypot(ahead_m, left_m)
        awkward = way.barrier_m < math.inf or way.length_m > range_m + _DETOUR_M
        return stamp_s - self._chosen_s > _KEPT_S and (awkward or range_m < _NEAR_M)

    def _open_goal(self, around: Surroundings) -> tuple[float, float]:
        pose = around.pose
        points = (around.obstacles_m - pose[:2]) @ (1, 1j)
        points = points[np.abs(points) < _LONGEST_M + _SHORT_OF_M]
        along = points * np.exp(-1j * (pose.yaw_rad + _BEARINGS_RAD))[:, None]
        in_way = (along.real > 0) & (np.abs(along.imag) < self._width_m)
        ends_m = np.where(in_way, along.real - _SHORT_OF_M, _LONGEST_M)
        open_m = ends_m.min(axis=1, initial=_LONGEST_M)
        best = np.argmax(open_m - _TURN_M_PER_RAD * np.abs(_BEARINGS_RAD))
        leg_m, bearing_rad = max(float(open_m[best]), _SHORTEST_M), float(_BEARINGS_RAD[best])
        return pose.to_world(leg_m * math.cos(bearing_rad), leg_m * math.sin(bearing_rad))
