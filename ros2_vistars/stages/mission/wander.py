"""Driving with no goal."""

import math

import numpy as np

from ros2_vistars.core.obstacles import Surroundings
from ros2_vistars.core.records import Cue, Intent, Order, State, Status
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.stages.mission.navigator import Navigator
from ros2_vistars.stages.mission.settings import MissionSettings


class Wander:
    """Keep going, by choosing one open direction after another."""

    _LEG_M, _NEAR_M = 2.5, 1.0
    _BEARINGS_RAD = np.radians(np.arange(-165.0, 181.0, 15.0))

    def __init__(self, order: Order, settings: MissionSettings, robot: RobotSettings) -> None:
        self._navigator = Navigator(settings, robot)
        self._width_m = robot.radius_m + settings.berth_m / 2
        self._goal_m: tuple[float, float] | None = None
        self._chosen_s = -math.inf

    def step(self, stamp_s: float, around: Surroundings, cue: Cue) -> Intent:
        """Return the intent for one step."""
        if self._goal_m is None or self._is_spent(self._goal_m, stamp_s, around):
            self._goal_m, self._chosen_s = self._open_goal(around), stamp_s
        doing = Status(State.DRIVING, "wandering")
        intent = self._navigator.toward(self._goal_m, stamp_s, around, doing)
        if intent.status.state is State.BLOCKED:
            return Intent(Status(State.BLOCKED, "boxed in: clear a way"), stamp_s)
        return intent

    def _is_spent(self, goal_m: tuple[float, float], stamp_s: float, around: Surroundings) -> bool:
        way, left_m = self._navigator.way, around.pose.distance_m(*goal_m)
        awkward = way.barrier_m < math.inf or way.length_m > left_m + 1.0
        return stamp_s - self._chosen_s > 1.0 and (awkward or left_m < self._NEAR_M)

    def _open_goal(self, around: Surroundings) -> tuple[float, float]:
        pose = around.pose
        points = (around.obstacles_m - pose[:2]) @ (1, 1j)
        points = points[np.abs(points) < self._LEG_M + 0.5]
        along = points * np.exp(-1j * (pose.yaw_rad + self._BEARINGS_RAD))[:, None]
        in_way = (along.real > 0) & (np.abs(along.imag) < self._width_m)
        open_m = np.where(in_way, along.real - 0.5, self._LEG_M).min(axis=1, initial=self._LEG_M)
        best = np.argmax(open_m - 0.5 * np.abs(self._BEARINGS_RAD))
        leg_m, bearing_rad = max(float(open_m[best]), 0.4), float(self._BEARINGS_RAD[best])
        return pose.to_world(leg_m * math.cos(bearing_rad), leg_m * math.sin(bearing_rad))
