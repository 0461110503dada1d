"""What a route file holds: routes, the junctions at which they meet, and named places.

Odometry drifts, so there is no common frame. Each route has its own, and a junction gives one pose
of the robot in two of them.
"""

import difflib
import functools
import heapq
import re
import unicodedata
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.errors import RouteError
from ros2_vistars.core.mushroom import MushroomSettings
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.route import Field, Route

HOME, END = "home", "end"  # every graph has these places, unless the names are marked elsewhere
ON_ROUTE_M = 0.45  # a pose this near a path counts as on its route
MOST_PLACES = 10_000  # in one file; more is refused

_SAME_SPOT_M = 0.4  # two estimates of one pose differ by less, before any drift
_SAME_SPOT_RAD = 0.35  # two poses at one spot differ in heading by less than this, plus drift
_DRIFT_M_PER_M = 0.04  # of the way between two spots; odometry is a few per cent out
_DRIFT_RAD_PER_M = 0.02  # and veers by about this much
_NAME = re.compile(r"[^\W\d_][\w-]{0,63}")
_ROBOT_FRAMES = ("odom", "map", "base_link", "base_footprint")


class Spot(NamedTuple):
    """A pose on or near a route, in that route's frame."""

    route: int
    along_m: float  # of the nearest point of its path
    pose: Pose


class Place(NamedTuple):
    """A spot with a name."""

    name: str
    spot: Spot


class Junction(NamedTuple):
    """One pose of the robot, as a spot on each of two routes, or on two passes of one."""

    here: Spot
    there: Spot
    sigma_m: float  # how far apart the two may truly be
    sigma_rad: float

    def across(self, pose: Pose) -> Pose:
        """Return a pose near `here` in the frame of `there`."""
        return self.there.pose.then(pose.since(self.here.pose))

    def reversed(self) -> "Junction":
        """Return the junction as it is seen from its other side."""
        return self._replace(here=self.there, there=self.here)


@dataclass(frozen=True, eq=False)
class RouteGraph:
    """Routes that share one mushroom body. A change returns a new graph, or raises `RouteError`."""

    field: Field
    mushroom: MushroomSettings
    wiring: Floats  # (kinds / 2, *TAPS): positive from the ON cell, negative from the OFF cell
    routes: tuple[Route, ...]  # in the order of their teaching
    junctions: tuple[Junction, ...] = ()
    places: tuple[Place, ...] = ()  # those that were marked
    contours: tuple[str, float] | None = None  # the detector and threshold, if taught from one
    name: str = "the route"  # for messages: its file's

    @property
    def length_m(self) -> float:
        """The length of all the routes."""
        return sum(route.length_m for route in self.routes)

    @property
    def compartments(self) -> int:
        """The number of compartments of all the routes."""
        return sum(len(route.outward) + len(route.homeward) for route in self.routes)

    @property
    def memory_bytes(self) -> int:
        """What the arrays take once the file is read."""
        parts = [part for route in self.routes for part in (route.outward, route.homeward)]
        arrays = [array for part in parts for array in part.arrays().values()]
        return sum(array.nbytes for array in [*arrays, *(r.path.points_m for r in self.routes)])

    @property
    def latest_extent(self) -> str:
        """The size of the route that was taught last, and whether it meets the others, in words."""
        extent, count = self.routes[-1].extent, len(self.routes)
        if count == 1:
            return extent
        joined = "joined" if len(self.frames(count - 1)) > 1 else "not joined"
        return f"{extent} as route {count}, {joined} to the earlier ones"

    @functools.cached_property
    def spots(self) -> dict[str, Spot]:
        """Each place's spot by name, with `home` and `end` for the first start and the last end."""
        last = self.routes[-1]
        end = Spot(len(self.routes) - 1, last.length_m, last.end)
        return {HOME: Spot(0, 0.0, Pose()), END: end, **dict(self.places)}

    @functools.cached_property
    def exits(self) -> list[list[Junction]]:
        """For each route, the junctions that lead from it."""
        exits: list[list[Junction]] = [[] for _ in self.routes]
        for junction in (*self.junctions, *map(Junction.reversed, self.junctions)):
            exits[junction.here.route].append(junction)
        return exits

    def find(self, name: str) -> Spot:
        """Return a place's spot, or refuse with the nearest name."""
        name = tidy_name(name)
        if name not in self.spots:
            nearest = difflib.get_close_matches(name[:100], self.spots, n=1, cutoff=0.0)[0]
            raise RouteError(f"{self.name} has no place {name[:100]!r}: did you mean {nearest}?")
        return self.spots[name]

    def frames(self, first: int) -> dict[int, Pose]:
        """Return the frame of each route that can be reached from one, as seen from its frame."""
        frames, waiting = {first: Pose()}, [first]
        for route in waiting:
            for junction in sorted(self.exits[route], key=lambda each: each.sigma_m):
                if junction.there.route not in frames:
                    origin = junction.reversed().across(Pose())
                    frames[junction.there.route] = frames[route].then(origin)
                    waiting.append(junction.there.route)
        return frames

    def may_coincide(self, first: Spot, second: Spot, reach_m: float) -> bool:
        """Say if two spots may be one pose, allowing for the drift along a way between them.

        Only ways that are shorter than `reach_m` count, unless both spots are on one route.
        """
        waiting, passed = [(0.0, first)], set[Spot]()
        while waiting:
            gone_m, spot = heapq.heappop(waiting)
            if spot.route == second.route:
                way_m = min(gone_m + abs(spot.along_m - second.along_m), reach_m)
                gap = second.pose.since(spot.pose)
                is_near = abs(complex(*gap[:2])) < _SAME_SPOT_M + _DRIFT_M_PER_M * way_m
                if is_near and abs(gap.yaw_rad) < _SAME_SPOT_RAD + _DRIFT_RAD_PER_M * way_m:
                    return True
            for junction in self.exits[spot.route]:
                way_m = gone_m + abs(junction.here.along_m - spot.along_m)
                if way_m < reach_m and junction.here not in passed:
                    passed |= {junction.here, junction.there}
                    beyond = junction.there._replace(pose=junction.across(spot.pose))
                    heapq.heappush(waiting, (way_m, beyond))
        return False

    def with_place(self, name: str, spot: Spot) -> "RouteGraph":
        """Name a spot."""
        name = checked_name(name, self.places)
        if self.aside_m(spot) > ON_ROUTE_M:
            raise RouteError(
                f"no route reaches {name}, which is {self.aside_m(spot):.1f} m from the nearest: "
                "teach a route to it"
            )
        return replace(self, places=(*self.places, Place(name, spot)))

    def with_place_renamed(self, old: str, new: str) -> "RouteGraph":
        """Give a place another name."""
        others = self.without_place(old).places
        place = Place(checked_name(new, others), self.find(old))
        return replace(self, places=tuple(p if p in others else place for p in self.places))

    def without_place(self, name: str) -> "RouteGraph":
        """Forget a marked place."""
        self.find(name)
        places = tuple(place for place in self.places if place.name != tidy_name(name))
        if places == self.places:
            raise RouteError(f"{name} is not a marked place: it is the end of a route")
        return replace(self, places=places)

    def without_route(self, index: int) -> "RouteGraph":
        """Forget a route, unless that would cut a marked place off. Later routes move up one."""
        if not 0 <= index < len(self.routes):
            raise RouteError(f"{self.name} has no route {index + 1}: it has {len(self.routes)}")
        if len(self.routes) == 1:
            raise RouteError(f"that is the only route of {self.name}: delete the file instead")

        def renumbered(spot: Spot) -> Spot:
            return spot._replace(route=spot.route - (spot.route > index))

        rest = replace(
            self,
            routes=self.routes[:index] + self.routes[index + 1 :],
            junctions=tuple(
                Junction(renumbered(here), renumbered(there), *sigmas)
                for here, there, *sigmas in self.junctions
                if index not in (here.route, there.route)
            ),
            places=tuple(Place(p.name, renumbered(self._moved_off(p, index))) for p in self.places),
        )
        reached, still = (graph._places_reached() for graph in (self, rest))
        if cut := sorted(name for name in reached if reached[name] != still[name]):
            raise RouteError(
                f"without route {index + 1}, no route reaches {cut[0]} from "
                f"{min(reached[cut[0]] - still[cut[0]])}: remove one of them, or teach another way"
            )
        return rest

    def aside_m(self, spot: Spot) -> float:
        """Return how far a spot is from its point of the path."""
        point_m = self.routes[spot.route].path.at_m(np.array([spot.along_m]))[0]
        return spot.pose.distance_m(*point_m)

    def _places_reached(self) -> dict[str, frozenset[str]]:
        by_route: dict[int, frozenset[str]] = {}
        for route in {spot.route for _, spot in self.places}:
            joined = self.frames(route)
            by_route[route] = frozenset(name for name, spot in self.places if spot.route in joined)
        return {name: by_route[spot.route] for name, spot in self.places}

    def _moved_off(self, place: Place, route: int) -> Spot:
        """Return a place's spot on some route but this one."""
        spot = place.spot
        if spot.route != route:
            return spot
        for junction in self.exits[route]:
            near = abs(junction.here.along_m - spot.along_m) < ON_ROUTE_M
            if near and junction.there.route != route:
                moved = junction.there._replace(pose=junction.across(spot.pose))
                if self.aside_m(moved) <= ON_ROUTE_M:
                    return moved
        raise RouteError(f"no other route reaches {place.name}: remove that place first")


def tidy_name(name: str) -> str:
    """Return a name in the one spelling that is stored, with no space or leading slash round it."""
    return unicodedata.normalize("NFC", name).strip().removeprefix("/")


def checked_name(name: str, places: tuple[Place, ...]) -> str:
    """Return the name for a new place, if it can be a ROS frame and is not taken."""
    name = tidy_name(name)
    if not _NAME.fullmatch(name) or name in _ROBOT_FRAMES:
        raise RouteError(
            f"{name[:100]!r} cannot be a place's frame: use a letter and then up to 63 letters, "
            f"digits, _ or -, and none of {', '.join(_ROBOT_FRAMES)}"
        )
    for place in places:
        if place.name.casefold() == name.casefold():
            raise RouteError(f"there is already a place {place.name}: choose another name")
    if len(places) >= MOST_PLACES:
        raise RouteError(f"a route file holds {MOST_PLACES} places: remove one first")
    return name
