"""What the robot learns as it drives a journey: the way home, and what has changed in the rooms.

It learns only between two fixes of a sure track, and the graph takes it only on arrival. So a bad
pass changes nothing.
"""

import math
from dataclasses import replace

import numpy as np

from ros2_vistars.core.arrays import Bytes
from ros2_vistars.core.pose import Pose, wrap
from ros2_vistars.core.records import SelfMotion, View
from ros2_vistars.core.route import CLUSTERS, MOST_COMPARTMENTS, Compartments
from ros2_vistars.core.route_graph import RouteGraph
from ros2_vistars.stages.route.atlas import Atlas
from ros2_vistars.stages.route.recorder import Recorded, Recorder
from ros2_vistars.stages.route.settings import RouteSettings
from ros2_vistars.stages.route.track import Look, Track

_ON_PATH_M = 0.15  # views from farther aside are not learnt
_SAME_HEIGHT_M = 0.02  # nor those of a camera at another height
_ALONG_PATH_RAD = 0.4  # nor those of a robot that is still turning onto the path
_TANGENT_M = 0.05  # to each side of a point, over which the path's direction is taken
_COVERED = 0.7  # spacings; a view this near a compartment's is known already
_MOST_PINS = 60  # older poses are no longer improved by a fix
_SHARP_M = 0.025  # the standard deviation of a position that is good enough to refresh by
_AT_VIEWPOINT = Pose(0.04, 0.04, 0.05)  # nearer than this, a view is nearly the taught one
_WORN = 0.6  # of a lobe's usual familiarity; a lobe that is less familiar is refreshed
_REFRESHED = 0.3  # of its clusters, at most, in one pass


class Relearner:
    """Collects what one journey teaches."""

    def __init__(self, settings: RouteSettings, atlas: Atlas) -> None:
        self._settings, self._atlas = settings, atlas
        self._recorder = Recorder(settings, atlas.graph, atlas.camera)
        self._track: Track | None = None
        self._route = 0
        self._pinned: list[Recorded] = []
        self._fixed = 0  # of those, how many a fix has followed
        self._homeward: dict[int, list[Recorded]] = {}
        self._refreshed: dict[int, Bytes] = {}
        self._rng = np.random.default_rng(len(atlas))

    def follow(self, track: Track | None) -> None:
        """Say which track is sure now, if any. Views that no fix has confirmed are then dropped."""
        if track is not self._track or (track and track.route != self._route):
            self._settle(self._fixed)
            if self._track:
                self._track.filter.unpin(len(self._pinned))
            self._track, self._route, self._pinned = track, track.route if track else 0, []

    def see_homeward(self, view: View, motion: SelfMotion, odometry: Pose) -> None:
        """Take a view on the way back along a route."""
        track = self._track
        if track is None or track.aside_m > _ON_PATH_M:
            return
        if abs(self._atlas.compartment(track.compartment).rise_m) > _SAME_HEIGHT_M:
            return
        path = self._atlas.graph.routes[track.route].path
        x_m, y_m = np.diff(path.at_m(track.along_m + _TANGENT_M * np.array([1, -1])), axis=0)[0]
        if abs(wrap(track.pose.yaw_rad - math.atan2(y_m, x_m))) > _ALONG_PATH_RAD:
            return
        gap = track.pose.since(self._atlas.spot(self._atlas.nearest(track.spot)).pose)
        spacings = math.hypot(
            gap.x_m / self._settings.spacing_m, gap.yaw_rad / self._settings.spacing_rad
        )
        if spacings > _COVERED and self._recorder.see(view, motion, odometry) >= 1:
            self._recorder.tilt_rows = track.tilt_rows
            self._recorder.record(view, odometry, track.along_m)
            self._pinned.append(self._recorder.recorded[-1])
            track.filter.pin()
            self._settle(min(len(self._pinned) - _MOST_PINS, self._fixed))

    def take_look(self, look: Look) -> None:
        """Take a look of the sure track."""
        if self._track is None or not look.is_fix or look.nats <= 0:
            return
        self._fixed = len(self._pinned)
        is_there = all(abs(gap) < most for gap, most in zip(look.eye, _AT_VIEWPOINT, strict=True))
        if self._settings.refresh and is_there and self._track.filter.sigma_m < _SHARP_M:
            self._refresh(look)

    def graph(self) -> RouteGraph:
        """Return the graph with all that was learnt, or the very same one if that is nothing."""
        self.follow(None)
        atlas, graph = self._atlas, self._atlas.graph
        if len(atlas) + sum(map(len, self._homeward.values())) > MOST_COMPARTMENTS:
            self._homeward = {}
        table, routes = replace(atlas.table, kinds=atlas.table.kinds.copy()), list(graph.routes)
        for index, kinds in self._refreshed.items():
            table.kinds[index] = kinds
        for number in {*self._homeward, *(atlas.spot(index).route for index in self._refreshed)}:
            route, (first, end) = routes[number], atlas.route_starts[number : number + 2]
            homeward = table[first + len(route.outward) : end]
            if number in self._homeward:
                learnt = self._recorder.compartments(self._homeward[number])
                homeward = Compartments.joined([homeward, learnt])
                homeward = homeward[np.argsort(-homeward.along_m, kind="stable")]
            outward = table[np.arange(first, first + len(route.outward))]
            routes[number] = replace(
                route, outward=outward, homeward=homeward[np.arange(len(homeward))]
            )
        return replace(graph, routes=tuple(routes)) if self._homeward or self._refreshed else graph

    def _settle(self, count: int) -> None:
        """Keep the oldest pinned views, at the poses from which the route's camera sees them."""
        if count > 0 and self._track:
            taught = self._atlas.graph.routes[self._route].camera
            arm = Pose(self._atlas.camera.mount.forward_m - taught.mount.forward_m)
            for recorded, pose in zip(self._pinned, self._track.filter.unpin(count), strict=False):
                self._homeward.setdefault(self._route, []).append(
                    replace(recorded, pose=pose.then(arm))
                )
            self._pinned, self._fixed = self._pinned[count:], self._fixed - count

    def _refresh(self, look: Look) -> None:
        """Replace some of a worn lobe's cells. Those that still fire keep the pose as taught."""
        atlas, index = self._atlas, look.compartment
        is_worn = look.response.by_lobe < _WORN * atlas.usual(index)
        if is_worn.any() and index not in self._refreshed:
            lobes = (np.arange(CLUSTERS[0]) >= atlas.scanner.skyline_rows).astype(int)
            chosen = is_worn[lobes, None] & (self._rng.random(CLUSTERS) < _REFRESHED)
            self._refreshed[index] = np.where(chosen, look.burst.kinds, atlas.table.kinds[index])
