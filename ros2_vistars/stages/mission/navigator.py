"""Getting to a point: seeking the way, backing out when stuck, and knowing when to give up."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from ros2_vistars.core.obstacles import Surroundings
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Intent, State, Status
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.stages.mission.enclosure import Enclosure
from ros2_vistars.stages.mission.search import Searcher, Way
from ros2_vistars.stages.mission.settings import MissionSettings

_SEARCH_EVERY_S = 0.2  # between searches; the steering field reacts in the meantime
_STUCK_S = 6.0  # without progress, before the robot backs away
_DEAD_END_S = 1.5  # at a dead end, facing the goal, before it backs away or gives up
_RETREAT_S = 3.0  # the longest that it backs away for
# Distances, in radii of the robot:
_PROGRESS = 0.65  # getting this far counts as progress
_RETREAT = 1.2  # it backs away this far, so that it gets a moving look as it comes on again
_ROOM_BEHIND = 1.3  # and only while this much is known to be clear behind its axle
_STAND_OFF = 2.0  # it looks at a barrier from this far before it
_AT_DEAD_END = 1.0  # and has reached a dead end within this
_NEAR_BARRIER = 4.0  # a barrier within this spends patience at the full rate
_TRIED = 2.0  # standing at a barrier in vain confirms what lies within this of it
_PLACE = 2.0  # the side of the squares by which new places are counted
_VIEW_RAD = math.tau / 8  # and the width of the sectors by which new directions are
_MOST_VISITED = 20_000  # of both are remembered, which bounds a long drive's memory
_MOST_TRIED = 8  # and of such barriers
_NEW_PLACE_S = 1.5  # the patience that each new place wins back
_FAR_RATE = 0.25  # the rate at which patience is spent on the way to a barrier
_OPEN_RATE = -0.1  # and on an open way, where it recovers
_SHUT = Status(State.BLOCKED, "no way to the goal was found: clear one, or give another goal")


class Navigator:
    """Turns a point to reach into the bearing to steer for. One serves one drive."""

    def __init__(self, settings: MissionSettings, robot: RobotSettings) -> None:
        self._settings, self._radius_m = settings, robot.radius_m
        self._search = Searcher(robot.radius_m, settings.berth_m)
        self._enclosure = Enclosure()
        self.way = Way((0.0, 0.0), 0.0, math.inf)
        self._goal_m: tuple[float, float] | None = None
        self._started_s = math.inf
        self._searched_s = self._stamp_s = self._progress_s = math.nan
        self._progress_at = self._stuck_at = Pose(math.inf)
        self._retreat_until_s = -math.inf
        self._visited: set[tuple[float, ...]] = set()
        self._tried_m: deque[tuple[float, float]] = deque(maxlen=_MOST_TRIED)
        self._at_dead_end_s = 0.0
        self._looked_again = False
        self.thwarted_s = 0.0  # time lately spent stuck, or with every way shut

    def toward(
        self, goal_m: tuple[float, float], stamp_s: float, around: Surroundings, doing: Status
    ) -> Intent:
        """Return the intent for one step. Its status is `doing` while all goes well.

        Rooms change, so only what was seen from close by during this drive confirms a barrier.
        """
        if not self._settings.search:
            straight = Way(goal_m, around.pose.distance_m(*goal_m), math.inf)
            return self.straight(straight, stamp_s, around, doing)
        self._started_s = min(self._started_s, stamp_s)
        if goal_m != self._goal_m or not stamp_s - self._searched_s < _SEARCH_EVERY_S:
            self.way = self._find_way(goal_m, stamp_s, around)
            self._goal_m, self._searched_s = goal_m, stamp_s
        return self._follow(around.pose.distance_m(*goal_m), stamp_s, around, doing)

    def straight(self, way: Way, stamp_s: float, around: Surroundings, doing: Status) -> Intent:
        """Return the intent for one step of a way that is known to be clear, with no search."""
        self.way, self._goal_m = way, None
        return self._follow(way.length_m, stamp_s, around, doing)

    def _find_way(self, goal_m: tuple[float, float], stamp_s: float, around: Surroundings) -> Way:
        self._enclosure.follow(around.pose, goal_m)
        if self._enclosure.is_circled and around.nearby:
            solid_m = np.concatenate([around.obstacles_m, self._enclosure.hidden_m(around.nearby)])
            around = replace(around, obstacles_m=solid_m, checked_ago_s=None)
        confirmed = np.ones(len(around.obstacles_m), bool)
        if around.checked_ago_s is not None:
            confirmed = around.checked_ago_s <= stamp_s - self._started_s
        for tried_m in self._tried_m:  # a barrier below the view can be neither cleared nor checked
            confirmed |= np.hypot(*(around.obstacles_m - tried_m).T) < _TRIED * self._radius_m
        return self._search(around, confirmed, goal_m)

    def _follow(
        self, remaining_m: float, stamp_s: float, around: Surroundings, doing: Status
    ) -> Intent:
        way, barrier = self.way, self.way.barrier_m / self._radius_m
        step_s = min(stamp_s - self._stamp_s, 0.5) if stamp_s > self._stamp_s else 0.0
        self._stamp_s = stamp_s
        shut_rate = 1.0 if barrier < _NEAR_BARRIER else _FAR_RATE
        rate = shut_rate if barrier < math.inf else _OPEN_RATE
        self.thwarted_s = max(self.thwarted_s + rate * step_s, 0.0)
        self._watch_progress(stamp_s, around)

        stands = barrier < (_AT_DEAD_END if way.dead_end else _STAND_OFF)
        waits = way.dead_end and stands and not around.movers
        self._at_dead_end_s = self._at_dead_end_s + step_s if waits else 0.0
        if self._at_dead_end_s > _DEAD_END_S and not self._retreats(stamp_s, around):
            if self._looked_again:
                return Intent(_out_of_reach(remaining_m), stamp_s)
            self._looked_again, self._at_dead_end_s = True, 0.0
            self._back_away(stamp_s, around.pose)
        self._looked_again &= self.thwarted_s > 0
        if self.thwarted_s > self._settings.patience_s:
            return Intent(_out_of_reach(remaining_m) if way.dead_end else _SHUT, stamp_s)
        if self._retreats(stamp_s, around):
            return Intent(Status(doing.state, "backing away"), stamp_s, retreat=True)
        aim_m = self._goal_m if way.dead_end and stands and self._goal_m else way.waypoint_m
        ahead_m, left_m = around.pose.to_body(*aim_m)
        reach_m = 0.0 if way.dead_end and stands else math.hypot(ahead_m, left_m)
        bearing_rad = math.atan2(left_m, ahead_m)
        return Intent(doing, stamp_s, bearing_rad, reach_m, remaining_m, stands, path_m=way.path_m)

    def _watch_progress(self, stamp_s: float, around: Surroundings) -> None:
        """Reaching a new place, or facing a new way there, shows the robot more of the room."""
        pose, radius_m = around.pose, self._radius_m
        place = (pose.x_m // (_PLACE * radius_m), pose.y_m // (_PLACE * radius_m))
        view = (*place, pose.yaw_rad // _VIEW_RAD)
        moved = not pose.distance_m(*self._progress_at[:2]) < _PROGRESS * radius_m
        if around.movers or moved or view not in self._visited:
            self._progress_at, self._progress_s = pose, stamp_s
        if place not in self._visited:
            self.thwarted_s = max(self.thwarted_s - _NEW_PLACE_S, 0.0)
        if len(self._visited) > _MOST_VISITED:
            self._visited.clear()
        self._visited.update((place, view))
        stuck = around.stalled or stamp_s - self._progress_s > _STUCK_S
        if stuck and stamp_s > self._retreat_until_s:
            self.thwarted_s += _STUCK_S
            if self.way.barrier_m < _STAND_OFF * radius_m:
                self._tried_m.append(self.way.waypoint_m)
            self._back_away(stamp_s, pose)
        elif around.startled and stamp_s > self._retreat_until_s:
            self._back_away(stamp_s, pose)  # its range is rough, so there may be no room to turn

    def _back_away(self, stamp_s: float, pose: Pose) -> None:
        self._stuck_at, self._progress_s = pose, stamp_s
        self._retreat_until_s = stamp_s + _RETREAT_S

    def _retreats(self, stamp_s: float, around: Surroundings) -> bool:
        backed = around.pose.distance_m(*self._stuck_at[:2]) / self._radius_m
        if backed > _RETREAT or around.clear_behind_m < _ROOM_BEHIND * self._radius_m:
            self._retreat_until_s = -math.inf
        return stamp_s < self._retreat_until_s


def _out_of_reach(left_m: float) -> Status:
    return Status(
        State.BLOCKED,
        f"the goal is inside or beyond an obstacle: stopped at the nearest free spot, "
        f"{left_m:.2f} m from it",
    )
