"""Driving a taught route: tightly where it is clear, and round whatever stands on it."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.obstacles import Surroundings
from ros2_vistars.core.pose import Pose, wrap
from ros2_vistars.core.records import Cue, Intent, Order, State, Status
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.core.route import PATH_STEP_M
from ros2_vistars.stages.mission.navigator import Navigator
from ros2_vistars.stages.mission.search import Way
from ros2_vistars.stages.mission.settings import MissionSettings

_PLANNED_M, _WATCHED_M = 3.0, 0.6  # of the path ahead: for a way back to it, and for obstacles
_LOOKAHEAD_M, _CUT_M, _REACHED_M = 0.2, 0.015, 0.05
_STRAYED_M = 0.15
_CLEAR_RUN_M = 0.4
_SLANT = 1.5  # a detour ends at a slant, so that an obstacle's unseen far side comes into view
_LOOKING_RAD = 0.35  # a bearing that gives a turn slow enough to look by
_FACING_WITHIN_RAD = 0.12


class _Rejoin(NamedTuple):
    place_m: tuple[float, float]
    along_m: float


class Repeat:
    """Makes for a point a little way along the path from where the cue puts the robot."""

    def __init__(self, order: Order, settings: MissionSettings, robot: RobotSettings) -> None:
        assert order.route is not None
        self._route, self._settings, self._robot = order.route, settings, robot
        self._navigator = Navigator(settings, robot)
        self._passed_m = 0.0  # neither a corner nor the start of a detour is driven to twice
        self._rejoin: _Rejoin | None = None
        self._checked_s = -math.inf
        self._at_end = False

    def step(self, stamp_s: float, around: Surroundings, cue: Cue) -> Intent:
        """Return the intent for one step."""
        assert cue.status is not None
        if not cue.status.state.moves or cue.pose is None:
            return Intent(cue.status, stamp_s, hold=True)
        if cue.look_round:
            self._navigator = Navigator(self._settings, self._robot)  # standing is not being stuck
            return Intent(cue.status, stamp_s, _LOOKING_RAD, reach_m=0.02, hold=True)
        if cue.along_m < self._passed_m - (_PLANNED_M if self._rejoin else 0.3):
            self._passed_m = 0.0
        from_m = max(cue.along_m, self._passed_m)
        path = self._route.stretch_m(from_m, _PLANNED_M) @ (1, 1j)
        here = complex(*around.pose[:2])
        turn = np.exp(1j * (around.pose.yaw_rad - cue.pose.yaw_rad))
        path = here + (path - complex(*cue.pose[:2])) * turn
        left_m = self._route.length_m - from_m
        if self._has_arrived(left_m, abs(path[-1] - here)):
            return self._finish(stamp_s, cue.pose, abs(path[-1] - here))
        if not 0 <= stamp_s - self._checked_s < 0.2:
            self._checked_s, self._rejoin = stamp_s, self._way_back(path, from_m, around)
        if self._rejoin:
            self._passed_m = from_m
            intent = self._detour(self._rejoin, stamp_s, around, cue.status)
        else:
            aim = path[self._aim(path, here, from_m)]
            way = Way((aim.real, aim.imag), max(left_m, abs(path[-1] - here)), math.inf)
            intent = self._navigator.straight(way, stamp_s, around, cue.status)
        if intent.status.state is State.BLOCKED:
            return Intent(Status(State.BLOCKED, "the route is shut: clear it, and repeat"), stamp_s)
        return intent

    def _detour(self, to: _Rejoin, stamp_s: float, around: Surroundings, status: Status) -> Intent:
        """Make for the path. Past a hairpin, only getting there tells how much was left out."""
        doing = Status(State.REPEATING, f"{status.reason}, making a detour")
        intent = replace(self._navigator.toward(to.place_m, stamp_s, around, doing), detour=True)
        if around.pose.distance_m(*to.place_m) > _STRAYED_M:
            return intent
        self._passed_m, self._rejoin = to.along_m, None
        return replace(intent, rejoined_m=to.along_m)

    def _has_arrived(self, left_m: float, off_m: float) -> bool:
        within_m = self._settings.arrive_within_m * (2 if self._navigator.thwarted_s > 1 else 0.6)
        self._at_end |= left_m < _LOOKAHEAD_M and off_m < within_m
        return self._at_end

    def _finish(self, stamp_s: float, pose: Pose, off_m: float) -> Intent:
        """Face the way that teaching ended."""
        turn_rad = wrap(float(self._route.poses[-1, 2]) - pose.yaw_rad)
        if abs(turn_rad) > _FACING_WITHIN_RAD:
            doing = Status(State.REPEATING, "turning at the end")
            return Intent(doing, stamp_s, turn_rad, reach_m=0.02, hold=True)
        return Intent(Status(State.ARRIVED, f"{off_m:.2f} m from the end of the route"), stamp_s)

    def _aim(self, path: np.ndarray, here: complex, from_m: float) -> int:
        """Return the farthest point within the lookahead that cuts no corner."""
        last = min(round(_LOOKAHEAD_M / PATH_STEP_M) + 1, len(path) - 1)
        aim = min(1, last)
        while aim < last and _bulge_m(path[: aim + 2]) < _CUT_M:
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


def _bulge_m(path: np.ndarray) -> float:
    """Return how far a path strays from an even walk along its chord."""
    return float(np.abs(path - np.linspace(path[0], path[-1], len(path))).max())
