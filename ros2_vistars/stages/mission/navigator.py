"""Getting to a point: seeking the way, backing out when stuck, and knowing when to give up."""

import math

from ros2_vistars.core.obstacles import Surroundings
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Intent, State, Status
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.stages.mission.search import Searcher, Way
from ros2_vistars.stages.mission.settings import MissionSettings

_SEARCH_EVERY_S = 0.2
_PROGRESS_M, _STUCK_S = 0.08, 6.0
_RETREAT_M, _RETREAT_S = 0.15, 3.0
_STAND_OFF_M = 0.25
_SHUT = Status(State.BLOCKED, "no way to the goal was found: clear one, or give another goal")


class Navigator:
    """Turns a point to reach into the bearing to steer for. One serves one drive."""

    def __init__(self, settings: MissionSettings, robot: RobotSettings) -> None:
        self._settings, self._robot = settings, robot
        self._search = Searcher(robot.radius_m, settings.berth_m)
        self.way = Way((0.0, 0.0), 0.0, math.inf)
        self._goal_m: tuple[float, float] | None = None
        self._searched_s = self._stamp_s = self._progress_s = math.nan
        self._progress_at = self._stuck_at = Pose(math.inf)
        self._retreat_until_s = -math.inf
        self.thwarted_s = 0.0  # time lately spent stuck, or with every way shut

    def toward(
        self, goal_m: tuple[float, float], stamp_s: float, around: Surroundings, doing: Status
    ) -> Intent:
        """Return the intent for one step. Its status is `doing` while all goes well."""
        if goal_m != self._goal_m or not stamp_s - self._searched_s < _SEARCH_EVERY_S:
            self.way = self._search(around.obstacles_m, around.pose, goal_m)
            self._goal_m, self._searched_s = goal_m, stamp_s
        return self._follow(around.pose.distance_m(*goal_m), stamp_s, around, doing)

    def straight(self, way: Way, stamp_s: float, around: Surroundings, doing: Status) -> Intent:
        """Return the intent for one step of a way that is known to be clear, with no search."""
        self.way, self._goal_m = way, None
        return self._follow(way.length_m, stamp_s, around, doing)

    def _follow(
        self, remaining_m: float, stamp_s: float, around: Surroundings, doing: Status
    ) -> Intent:
        pose = around.pose
        step_s, self._stamp_s = stamp_s - self._stamp_s, stamp_s
        if step_s > 0:
            shut = self.way.barrier_m < math.inf
            rate = (1.0 if self.way.barrier_m < 0.5 else 0.25) if shut else -0.1
            self.thwarted_s = max(self.thwarted_s + rate * min(step_s, 0.5), 0.0)
        self._watch_progress(stamp_s, around)
        if self.thwarted_s > self._settings.patience_s:
            return Intent(_SHUT, stamp_s)
        if self._retreats(stamp_s, around):
            return Intent(Status(doing.state, "backing away"), stamp_s, retreat=True)
        ahead_m, left_m = pose.to_body(*self.way.waypoint_m)
        bearing_rad, reach_m = math.atan2(left_m, ahead_m), math.hypot(ahead_m, left_m)
        return Intent(
            doing,
            stamp_s,
            bearing_rad,
            reach_m,
            remaining_m,
            hold=self.way.barrier_m < _STAND_OFF_M,
        )

    def _watch_progress(self, stamp_s: float, around: Surroundings) -> None:
        pose = around.pose
        if around.movers or not pose.distance_m(*self._progress_at[:2]) < _PROGRESS_M:
            self._progress_at, self._progress_s = pose, stamp_s
        stuck = around.stalled or stamp_s - self._progress_s > _STUCK_S
        if stuck and stamp_s > self._retreat_until_s:
            self.thwarted_s += _STUCK_S
            self._stuck_at, self._progress_s = pose, stamp_s
            self._retreat_until_s = stamp_s + _RETREAT_S

    def _retreats(self, stamp_s: float, around: Surroundings) -> bool:
        backed_m = around.pose.distance_m(*self._stuck_at[:2])
        if backed_m > _RETREAT_M or around.clear_behind_m < self._robot.radius_m + 0.04:
            self._retreat_until_s = -math.inf
        return stamp_s < self._retreat_until_s
