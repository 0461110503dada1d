"""Driving the route stage's path: tightly where it is clear, and round whatever stands on it."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.obstacles import Surroundings
from ros2_vistars.core.pose import wrap
from ros2_vistars.core.records import Cue, Intent, Order, State, Status, Task
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.core.route import PATH_STEP_M, RoutePath
from ros2_vistars.stages.mission.navigator import Navigator
from ros2_vistars.stages.mission.search import Way
from ros2_vistars.stages.mission.settings import MissionSettings

_PLANNED_M = 3.0  # of the path ahead, in which a way back to it is sought
_WATCHED_M = 0.6  # of the path ahead, in which an obstacle starts a detour
_LOOKAHEAD_M = 0.2  # to the point that is steered for
_CUT_M = 0.015  # by which that may cut a bend
_REACHED_M = 0.05  # a corner this near counts as passed
_STRAYED_M = 0.15  # from the path
_CLEAR_RUN_M = 0.4  # of path beyond an obstacle, which a detour makes for
_SLANT = 1.5  # a detour ends at a slant, so that an obstacle's unseen far side comes into view
_FACING_WITHIN_RAD = 0.03  # of the final heading, which ends the turn
_APPROACHES = 3  # to the end, since the turn there may show that the robot has missed it
_REROUTE_S = 1.0  # the route stage has this long to give another path
_SHUT = Status(State.BLOCKED, "the route is shut: clear it, and give the order again")


class _Rejoin(NamedTuple):
    place_m: tuple[float, float]
    along_m: float


class Repeat:
    """Makes for a point a little way along the path from where the cue puts the robot."""

    def __init__(self, order: Order, settings: MissionSettings, robot: RobotSettings) -> None:
        self._settings, self._robot, self._may_reroute = settings, robot, order.task is Task.VISIT
        self._begin(None)

    def _begin(self, line: RoutePath | None) -> None:
        self._line = line
        self._navigator = Navigator(self._settings, self._robot)
        self._passed_m = 0.0  # neither a corner nor the start of a detour is driven to twice
        self._rejoin: _Rejoin | None = None
        self._checked_s, self._shut_s = -math.inf, math.inf
        self._at_end, self._approaches = False, 0

    def step(self, stamp_s: float, around: Surroundings, cue: Cue) -> Intent:
        """Return the intent for one step."""
        assert cue.status is not None
        if cue.turn_rad is not None:
            if self._rejoin is None:  # standing is not being stuck
                self._navigator = Navigator(self._settings, self._robot)
            reach_m = _LOOKAHEAD_M if cue.advances else 0.02
            return Intent(cue.status, stamp_s, cue.turn_rad, reach_m, hold=not cue.advances)
        if not cue.status.state.moves or cue.pose is None or cue.path is None:
            return Intent(cue.status, stamp_s, hold=True)
        if cue.path is not self._line:
            self._begin(cue.path)
        if stamp_s > self._shut_s:
            is_over = stamp_s > self._shut_s + _REROUTE_S
            return Intent(_SHUT if is_over else cue.status, stamp_s, reach_m=0.02, hold=True)
        if cue.along_m < self._passed_m - (_PLANNED_M if self._rejoin else 0.3):
            self._passed_m = 0.0
        from_m = max(cue.along_m, self._passed_m)
        path = cue.path.stretch_m(from_m, _PLANNED_M) @ (1, 1j)
        here = complex(*around.pose[:2])
        turn = np.exp(1j * (around.pose.yaw_rad - cue.pose.yaw_rad))
        path = here + (path - complex(*cue.pose[:2])) * turn
        left_m = cue.path.length_m - from_m
        if self._has_arrived(left_m, abs(path[-1] - here)):
            end_rad = cue.path.end_yaw_rad
            turn_rad = 0.0 if end_rad is None else wrap(end_rad - cue.pose.yaw_rad)
            return self._finish(stamp_s, cue.status, turn_rad, abs(path[-1] - here))
        if not 0 <= stamp_s - self._checked_s < 0.2:
            self._checked_s, self._rejoin = stamp_s, self._way_back(path, from_m, around)
        if self._rejoin:
            self._passed_m = from_m
            intent = self._detour(self._rejoin, stamp_s, around, cue.status)
        else:
            aim = path[self._aim(path, here, from_m)]
            way = Way((aim.real, aim.imag), max(left_m, abs(path[-1] - here)), math.inf)
            intent = self._navigator.straight(way, stamp_s, around, cue.status)
        if intent.status.state is not State.BLOCKED:
            return intent
        if not self._may_reroute:
            return Intent(_SHUT, stamp_s)
        self._shut_s = stamp_s
        return Intent(cue.status, stamp_s, reach_m=0.02, hold=True, shut=True)

    def _detour(self, to: _Rejoin, stamp_s: float, around: Surroundings, status: Status) -> Intent:
        """Make for the path. Past a hairpin, only getting there tells how much was left out."""
        doing = Status(status.state, f"{status.reason}, making a detour")
        intent = replace(self._navigator.toward(to.place_m, stamp_s, around, doing), detour=True)
        if around.pose.distance_m(*to.place_m) > _STRAYED_M:
            return intent
        self._passed_m, self._rejoin = to.along_m, None
        return replace(intent, rejoined_m=to.along_m)

    def _has_arrived(self, left_m: float, off_m: float) -> bool:
        within_m = self._settings.arrive_within_m * (2 if self._navigator.thwarted_s > 1 else 0.6)
        if self._at_end and off_m > 1.5 * within_m and self._approaches < _APPROACHES:
            self._at_end = False
        elif not self._at_end and left_m < _LOOKAHEAD_M and off_m < within_m:
            self._at_end, self._approaches = True, self._approaches + 1
        return self._at_end

    def _finish(self, stamp_s: float, status: Status, turn_rad: float, off_m: float) -> Intent:
        """Face the way that the path ends."""
        if abs(turn_rad) > _FACING_WITHIN_RAD:
            doing = Status(status.state, "turning at the end")
            return Intent(doing, stamp_s, turn_rad, reach_m=0.02, hold=True)
        end = "the goal" if self._may_reroute else "the end of the route"
        return Intent(Status(State.ARRIVED, f"{off_m:.2f} m from {end}"), stamp_s)

    def _aim(self, path: np.ndarray, here: complex, from_m: float) -> int:
        """Return the farthest point within the lookahead that cuts no corner."""
        last = min(round(_LOOKAHEAD_M / PATH_STEP_M) + 1, len(path) - 1)
        aim, points = min(1, last), path[: last + 1].tolist()
        while aim < last and _bulge_m(points[: aim + 2]) < _CUT_M:
            aim += 1
        if aim < last and abs(path[aim] - here) < _REACHED_M:
            self._passed_m = (int(from_m / PATH_STEP_M) + aim + 0.01) * PATH_STEP_M
            return aim + self._aim(path[aim:], here, self._passed_m)
        return aim

    def _way_back(self, path: np.ndarray, from_m: float, around: Surroundings) -> _Rejoin | None:
        """Return where to rejoin the path, or None if it can simply be followed."""
        here = complex(*around.pose[:2])
        points = around.obstacles_m @ np.array((1, 1j), np.complex64)
        points = points[np.abs(points - here) < _PLANNED_M]
        room_m, roomy_m = _room_m(path, points), self._robot.radius_m + 0.05
        shut = np.flatnonzero(room_m[: round(_WATCHED_M / PATH_STEP_M)] < self._robot.radius_m)
        if len(shut):
            run, tight = round(_CLEAR_RUN_M / PATH_STEP_M), room_m < roomy_m
            clear = (i for i in range(shut[0], len(path) - run) if not tight[i : i + run].any())
            aim = min(next(clear, len(path)) + run, len(path) - 1)
        else:
            aside_m = np.abs(path[:8] - here).min()
            ahead_m = 2 * _LOOKAHEAD_M + (_SLANT * aside_m if self._rejoin else 0.0)
            aim = min(round(ahead_m / PATH_STEP_M), len(path) - 1)
            hemmed = _room_m(np.linspace(here, path[aim], 8), points).min() < roomy_m
            if aside_m <= _STRAYED_M or not (hemmed or self._rejoin):
                return None
        return _Rejoin((path[aim].real, path[aim].imag), from_m + aim * PATH_STEP_M)


def _room_m(path: np.ndarray, points: np.ndarray) -> Doubles:
    return np.abs(path.astype(np.complex64)[:, None] - points).min(axis=1, initial=math.inf)


def _bulge_m(path: list[complex]) -> float:
    """Return how far a path strays from an even walk along its chord."""
    step = (path[-1] - path[0]) / (len(path) - 1)
    return max(abs(point - path[0] - index * step) for index, point in enumerate(path))
