"""Finding the junctions of a route while it is taught: with the older routes, and with itself."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import View
from ros2_vistars.core.route import PATH_STEP_M, Route
from ros2_vistars.core.route_graph import ON_ROUTE_M, Junction, RouteGraph, Spot
from ros2_vistars.stages.route.localiser import SURE, Localiser
from ros2_vistars.stages.route.teacher import Teacher

_TOUCHING_M = 0.2  # paths this near are joined
_APART_M = 1.0  # between junctions, where two paths run together
_LOOSEST_M = 0.15  # the standard deviation of a position at which a junction may still be made
_FRESH_M = 2.0  # the newest stretch is not searched, since the robot is still on it
_DRIFT = 0.06  # of the distance driven: how far odometry may be out when a loop closes
_RECKONED_M = 9.0  # a shorter loop is closed by odometry alone, if the views face different ways
_VEER_SIGMA = 0.002  # metres of error for each square metre of that loop's length
_RECKONED_SIGMA_RAD = 0.12  # its error of heading, from turning round and from the veer
_LEAST_SIGMA_RAD = 0.04  # a route's frame turns a little at each taught turn


class Joiner:
    """Localises the robot on what is already learnt, and notes where the new route touches it."""

    def __init__(self, teacher: Teacher, localiser: Localiser | None) -> None:
        self._teacher, self.localiser = teacher, localiser
        self._junctions: list[Junction] = []
        self._touching: Junction | None = None  # the latest, while the robot is on another path
        self._shown_m = _APART_M  # the new route's length when the localiser was last given it

    @property
    def is_joined(self) -> bool:
        """Whether the new route is the first, or has met an older one."""
        new = len(self._teacher.base.routes)
        return not new or any(junction.there.route < new for junction in self._junctions)

    def step(self, view: View, odometry: Pose) -> None:
        """Take one view, after the teacher has."""
        here = self._teacher.spot
        if here.along_m > self._shown_m + _FRESH_M + self._shown_m / 50:
            self._show(view)
        if self.localiser is None:
            return
        self.localiser.step(view, odometry)
        track, touching = self.localiser.held, None
        reach_m = ON_ROUTE_M if here.along_m < _TOUCHING_M else _TOUCHING_M
        if track and track.aside_m < reach_m and track.filter.sigma_m < _LOOSEST_M:
            is_apart = track.route != here.route or track.along_m < here.along_m - _APART_M
            if is_apart and self.localiser.is_found and self.localiser.probability > SURE:
                sigma_rad = math.hypot(math.sqrt(track.filter.covariance[2, 2]), _LEAST_SIGMA_RAD)
                touching = Junction(here, track.spot, track.filter.sigma_m, sigma_rad)
        last = self._junctions[-1].here.along_m if self._junctions else -math.inf
        if touching and (not self._touching or here.along_m > last + _APART_M):
            self._junctions.append(touching)
        elif self._touching and not touching and self._touching.here.along_m > last + _TOUCHING_M:
            self._junctions.append(self._touching)
        self._touching = touching

    def graph(self) -> RouteGraph:
        """Return the graph with the new route and all its junctions."""
        self._teacher.learn_this_view()
        graph = self._teacher.graph()
        route, new = graph.routes[-1], len(graph.routes) - 1
        seen = [
            junction
            for junction in (*self._junctions, *filter(None, [self._touching]))
            if all(_is_on(graph, spot) for spot in junction[:2])  # it may have been backed over
        ]
        return replace(graph, junctions=(*graph.junctions, *seen, *_short_loops(route, new)))

    def _show(self, view: View) -> None:
        self._shown_m = self._teacher.along_m - _APART_M
        graph = self._teacher.graph(_FRESH_M)
        if self.localiser:
            self.localiser.adopt(graph, view)
        else:
            self.localiser = Localiser(graph, view)
        self.localiser.is_possible = self._is_possible

    def _is_possible(self, spot: Spot) -> bool:
        here = self._teacher.spot
        gone_m, step = here.along_m - spot.along_m, here.pose.since(spot.pose)
        is_near = math.hypot(step.x_m, step.y_m) < _TOUCHING_M + _DRIFT * gone_m
        return spot.route != here.route or (is_near and abs(step.yaw_rad) < 0.3 + _DRIFT * gone_m)


def _is_on(graph: RouteGraph, spot: Spot) -> bool:
    is_within = spot.along_m < graph.routes[spot.route].length_m + PATH_STEP_M
    return is_within and graph.aside_m(spot) < ON_ROUTE_M


def _short_loops(route: Route, index: int) -> Iterator[Junction]:
    """Yield the junctions that odometry alone shows, as where the robot came back the same way."""
    if route.by_frames:
        return
    points_m, made = route.path.points_m, list[tuple[float, float]]()
    line, found = points_m @ (1, 1j), []
    for steps in range(round(_APART_M / PATH_STEP_M) + 1, round(_RECKONED_M / PATH_STEP_M)):
        firsts = np.flatnonzero(abs(line[steps:] - line[:-steps]) < _TOUCHING_M)
        found.append(np.column_stack([firsts, firsts + steps]))
    pairs = np.vstack(found)
    gaps_m = np.linalg.norm(points_m[pairs[:, 0]] - points_m[pairs[:, 1]], axis=1)
    longest_first = np.argsort(gaps_m - 0.1 * PATH_STEP_M * (pairs[:, 1] - pairs[:, 0]))
    for first, second in pairs[longest_first].tolist():
        first_m, second_m = first * PATH_STEP_M, second * PATH_STEP_M
        if all(max(abs(first_m - a), abs(second_m - b)) > _APART_M for a, b in made):
            made.append((first_m, second_m))
            pose = Pose(*points_m[first].tolist())
            sigma_m = PATH_STEP_M / 2 + _VEER_SIGMA * (second_m - first_m) ** 2
            second_m = min(second_m, route.length_m)
            yield Junction(
                Spot(index, first_m, pose),
                Spot(index, second_m, pose),
                sigma_m,
                _RECKONED_SIGMA_RAD,
            )
