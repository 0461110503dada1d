"""Planning a drive over the route graph, and laying its legs end to end as one path."""

import bisect
import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.route import PATH_STEP_M, Route, RoutePath
from ros2_vistars.core.route_graph import Junction, RouteGraph, Spot

_UNSEEN_COST = 1.6  # for each metre whose views are not yet learnt in this direction
_JUNCTION_COST_M = 0.3  # of crossing to another route, so that a journey stays on one if it can
_SIGMA_COST = 3.0  # for each metre or radian of a junction's uncertainty
_DRIFT = 0.05  # of the distance along a route; a far stretch is not trusted to be near a goal

_Stop = tuple[int, float]  # a route, and a distance along it


class Leg(NamedTuple):
    """A stretch of one route, in either direction."""

    route: int
    from_m: float
    to_m: float
    entry: Junction | None = None  # from the leg before


@dataclass(frozen=True, eq=False)
class Journey:
    """A path in the frame of its first leg's route."""

    path: RoutePath
    legs: Sequence[Leg]
    frames: Sequence[Pose]  # of each leg's route
    starts_m: Sequence[float]  # how far along the path each leg begins

    def leg_at(self, along_m: float) -> int:
        """Return the number of the leg that holds a distance along the path."""
        return max(bisect.bisect(self.starts_m, along_m) - 1, 0)

    def on_route_m(self, leg: int, along_m: float) -> float:
        """Return a distance along the path as one along a leg's route."""
        _, from_m, to_m, _ = self.legs[leg]
        gone_m = min(max(along_m - self.starts_m[leg], 0.0), abs(to_m - from_m))
        return from_m + math.copysign(gone_m, to_m - from_m)


def whole_route(graph: RouteGraph, index: int) -> Journey:
    """Return the journey along one route, as it was taught."""
    route = graph.routes[index]
    return Journey(route.path, [Leg(index, 0.0, route.length_m)], [Pose()], [0.0])


def nearest_to(graph: RouteGraph, place: Spot, offset: Pose) -> Spot:
    """Return a pose given in a place's frame as a spot of the route that passes nearest to it."""
    goal = place.pose.then(offset)
    if not any(offset[:2]):
        return place._replace(pose=goal)
    options = []
    for index, frame in graph.frames(place.route).items():
        pose, path = goal.since(frame), graph.routes[index].path
        along_m = np.minimum(np.arange(len(path.points_m)) * PATH_STEP_M, path.length_m)
        costs_m = np.linalg.norm(path.points_m - pose[:2], axis=1)
        costs_m += (
            _DRIFT * abs(along_m - place.along_m) if index == place.route else _JUNCTION_COST_M
        )
        options.append((costs_m.min(), Spot(index, float(along_m[costs_m.argmin()]), pose)))
    return min(options)[1]


def plan(
    graph: RouteGraph, start: Spot, goal: Spot, faces: bool, shut: Sequence[Leg] = ()
) -> Journey | None:
    """Return the shortest journey that enters no shut stretch. With `faces`, it ends as `goal`."""
    junctions = {(j.here[:2], j.there[:2]): j for exits in graph.exits for j in exits}
    stops = sorted({start[:2], goal[:2], *(here for here, _ in junctions)})
    costs: dict[_Stop, dict[_Stop, float]] = defaultdict(dict)
    for (here, there), junction in junctions.items():
        gap_m = graph.aside_m(junction.here) + graph.aside_m(junction.there)
        costs[here][there] = (
            _JUNCTION_COST_M + gap_m + _SIGMA_COST * (junction.sigma_m + junction.sigma_rad)
        )
    for index, on_route in groupby(stops, key=lambda stop: stop[0]):
        for low, high in pairwise(on_route):
            for here, there in ((low, high), (high, low)):
                if not any(_overlap(Leg(index, here[1], there[1]), leg) for leg in shut):
                    costs[here][there] = _cost_m(graph.routes[index], here[1], there[1])
                    junctions.pop((here, there), None)
    way = _cheapest_way(costs, start[:2], goal[:2])
    if not way:
        return None
    legs = [Leg(start.route, start.along_m, start.along_m)]
    for here, there in pairwise(way):
        if (here, there) in junctions:
            legs.append(Leg(there[0], there[1], there[1], junctions[here, there]))
        else:
            legs[-1] = legs[-1]._replace(to_m=there[1])
    return _laid_out(graph, legs, goal.pose, faces)


def _cheapest_way(costs: dict[_Stop, dict[_Stop, float]], start: _Stop, goal: _Stop) -> list[_Stop]:
    """Return the stops from start to goal, by Dijkstra's method, or none if there is no way."""
    before: dict[_Stop, _Stop] = {}
    waiting = [(0.0, start, start)]
    while waiting and goal not in before:
        cost_m, here, last = heapq.heappop(waiting)
        if here not in before:
            before[here] = last
            for there, step_m in costs[here].items():
                heapq.heappush(waiting, (cost_m + step_m, there, here))
    way = [goal] if goal in before else []
    while way and way[-1] != start:
        way.append(before[way[-1]])
    return way[::-1]


def _overlap(leg: Leg, other: Leg) -> bool:
    (low, high), (other_low, other_high) = sorted(leg[1:3]), sorted(other[1:3])
    return leg.route == other.route and low < other_high and other_low < high


def _cost_m(route: Route, from_m: float, to_m: float) -> float:
    length_m = abs(to_m - from_m)
    learnt_m = route.homeward.along_m
    seen_m = route.spacing_m * np.count_nonzero((learnt_m <= from_m) & (learnt_m >= to_m))
    return length_m * (_UNSEEN_COST if to_m < from_m and seen_m < length_m / 2 else 1.0)


def _laid_out(graph: RouteGraph, legs: list[Leg], goal: Pose, faces: bool) -> Journey:
    frames: list[Pose] = []
    lines: list[np.ndarray] = []
    for route, from_m, to_m, entry in legs:
        frames.append(frames[-1].then(entry.reversed().across(Pose())) if entry else Pose())
        along_m = np.linspace(from_m, to_m, math.ceil(2 * abs(to_m - from_m) / PATH_STEP_M) + 1)
        points = graph.routes[route].path.at_m(along_m) @ (1, 1j)
        lines.append(complex(*frames[-1][:2]) + points * np.exp(1j * frames[-1].yaw_rad))
    end = frames[-1].then(goal)
    line = np.concatenate([*lines, [complex(*end[:2])]])
    gone_m: Doubles = np.abs(np.diff(line, prepend=line[0])).cumsum()
    even = np.interp([*np.arange(0.0, gone_m[-1] + 1e-6, PATH_STEP_M), gone_m[-1]], gone_m, line)
    points_m = np.column_stack([even.real, even.imag]).astype(np.float32)
    starts_m = gone_m[np.cumsum([0, *map(len, lines[:-1])])].tolist()
    return Journey(RoutePath(points_m, end.yaw_rad if faces else None), legs, frames, starts_m)
