"""Where the robot is on a route graph. One `Belief` holds the answer, with or without odometry.

With odometry, each likely compartment has a `Track`, which knows the pose there and whose looks
are the evidence. A sweep or a search proposes new ones. With no odometry there is no pose, and the
sweep's own scores are the evidence. A frame does at most one look or one slice of a sweep.
"""

import math
from collections.abc import Callable, Generator, Sequence

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import View
from ros2_vistars.core.route_graph import ON_ROUTE_M, RouteGraph, Spot
from ros2_vistars.stages.route.atlas import NEAR_M, Atlas
from ros2_vistars.stages.route.belief import LEAST_OFF, Belief
from ros2_vistars.stages.route.panorama import Panorama
from ros2_vistars.stages.route.retina import is_blind
from ros2_vistars.stages.route.search import LONGEST_WAY_M, Finding, search
from ros2_vistars.stages.route.sweeper import Sweeper
from ros2_vistars.stages.route.track import Track, progress, ticks_of

SURE = 0.98  # the probability at which the robot acts on its place
DETOUR_M = 0.15  # from the path; farther off, even the right place looks unfamiliar
EXCUSED = 0.3  # what unfamiliar travel counts for there, and where no view was taught

_PLACED_SIGMA = Pose(0.15, 0.15, 0.16)  # of a robot that a person has put at a start
_SWEPT_SIGMA = Pose(0.12, 0.12, 0.06)
_FOUND_SIGMA = Pose(0.025, 0.025, 0.04)
_NUDGED_SIGMA = Pose(0.02, 0.02, 0.03)  # between two orders
_EXPECTED = 0.6  # the prior that the robot is at one of the spots where it is expected
_LEAST_HELD = 0.05  # odometry keeps a track this likely, however unfamiliar the view
_UNEXPECTED = 0.2  # the prior that it is somewhere else on the routes
_SEARCH_MISSES = 0.1  # the chance that a look round finds nothing at a spot on a route
_MOST_RIVALS = 2  # tracks beside the held one, since each costs looks
_SHORT_WAY_M = 3.0  # along the routes, within which two tracks are tested for being one
_LOOSEST_M = 0.35  # an unled track whose position is less certain is given up
_STAYED_M = 0.1  # a look round ends if the robot travels farther

_Search = Generator[None, None, list[list[Finding]]]


class Localiser:
    """Keeps the belief and its tracks. `held` is the track that the robot may act on."""

    def __init__(self, graph: RouteGraph, view: View) -> None:
        self.atlas = Atlas(graph, view.camera)
        self.belief = Belief(len(self.atlas))
        self.held: Track | None = None
        self.looked: Track | None = None  # at this step
        self.is_found = False  # the held track has been sure, so odometry rules out other places
        self.has_just_searched = False  # a look round ended at this step
        self.is_possible: Callable[[Spot], bool] = lambda _: True
        self._tracks: list[Track] = []
        self._expected: list[Track] = []
        self._sweeper = Sweeper(self.atlas)
        self._odometry: Pose | None = None
        self._panorama: Panorama | None = None
        self._search: _Search | None = None
        self._turned_rad = self._strayed_m = 0.0

    @property
    def probability(self) -> float:
        """That the robot is where `held` says. Another route over the same spot counts too."""
        if self.held is None:
            return 0.0
        same = (t for t in self._tracks if t is self.held or self._coincide(self.held, t.spot))
        return float(sum(self.belief.mass[index] for index in {t.compartment for t in same}))

    @property
    def is_held_expected(self) -> bool:
        """Whether `held` is where the robot was thought to be when the order came."""
        return self.held in self._expected

    @property
    def is_settled(self) -> bool:
        """Whether standing still would tell no more."""
        waiting = any(t.standing_looks and t.faces_taught_view for t in self._tracks)
        return self.probability > SURE or (self._sweeper.has_swept and not waiting)

    @property
    def is_searching(self) -> bool:
        """Whether a look round is under way."""
        return self._search is not None

    @property
    def should_turn(self) -> bool:
        """Whether that look round still needs the robot to turn left."""
        return self._panorama is not None and not self._panorama.is_whole

    def adopt(self, graph: RouteGraph, view: View) -> None:
        """Carry on with a graph that has grown or learnt, or with another camera."""
        masses = [float(self.belief.mass[track.compartment]) for track in self._tracks]
        self.atlas = Atlas(graph, view.camera)
        self.belief, self._sweeper = Belief(len(self.atlas)), Sweeper(self.atlas)
        self._search = self._panorama = None
        for track, mass in zip(self._tracks, masses, strict=True):
            track.atlas = self.atlas
            track.compartment = self.atlas.nearest(track.spot)
            self.belief.mass[track.compartment] = mass
        self.belief.off = max(1 - sum(masses), LEAST_OFF)

    def place(self, spot: Spot, odometry: Pose) -> None:
        """Take the robot to have been at a spot for sure, as it is when it has just taught it."""
        self.held = Track(self.atlas, spot, _NUDGED_SIGMA)
        self._tracks, self._odometry, self.is_found = [self.held], odometry, True
        self.belief.assume(self.held.compartment, 1 - LEAST_OFF)

    def release(self) -> None:
        """End an order, after which the robot may go anywhere."""
        self.is_possible, self._search, self._panorama = lambda _: True, None, None
        if self.held:
            self.held.is_led = False

    def expect(self, spots: Sequence[Spot]) -> None:
        """Start an order. The robot may be where it was, or have been put at one of these spots."""
        held = self.held
        kept = [held] if held and self.probability > 0.5 and self.is_possible(held.spot) else []
        for track in kept:
            track.filter.widen(_NUDGED_SIGMA)
            track.start_afresh()
        placed = [Track(self.atlas, spot, _PLACED_SIGMA) for spot in spots]
        taken = {track.compartment for track in kept}
        self._tracks = kept + [track for track in placed if track.compartment not in taken]
        self.belief, self._sweeper = Belief(len(self.atlas)), Sweeper(self.atlas)
        for track in self._tracks:
            self.belief.mass[track.compartment] = _EXPECTED / len(self._tracks)
        self.belief.off = 1 - self.belief.mass.sum()
        self.held, self.is_found = next(iter(self._tracks), None), False
        self._expected, self._search, self._panorama = list(self._tracks), None, None

    def look_round(self, is_brightness: bool) -> None:
        """Begin a search of all the routes, for which the caller must turn the robot."""
        tilt_rows = self.held.tilt_rows if self.held else 0.0
        self._panorama = Panorama(self.atlas, tilt_rows, is_brightness)
        self._search = search(self.atlas, self._panorama)
        self._turned_rad = self._strayed_m = 0.0

    def step(self, view: View, odometry: Pose, is_comparable: bool = True) -> None:
        """Follow odometry, and do the most urgent piece of work, if the view `is_comparable`."""
        if view.camera != self.atlas.camera:
            self.adopt(self.atlas.graph, view)
        step, self._odometry = odometry.since(self._odometry or odometry), odometry
        self.looked, self.has_just_searched = None, False
        if any(step):
            for track in self._tracks:
                track.advance(step)
            self._sweeper.ticks += ticks_of(step)
            self._turned_rad += step.yaw_rad
            self._strayed_m += step.x_m
        if is_blind(view) or not is_comparable:
            return
        if self._search and self._panorama:
            if self._panorama.covered_rad < 0:
                self._turned_rad = 0.0
            self._panorama.add(view.image, self._turned_rad)
            self._go_on_searching(self._search)
            if not self.is_found:  # the search weighs these views, and they must not count twice
                return
        due = self._due()
        if self._should_sweep(due):
            for spot in self._sweeper.sweep(self._contrast(view), odometry):
                self._propose(spot)
        elif due:
            self._look(due, view)

    def _contrast(self, view: View) -> Floats:
        return self.atlas.retina(view.image, view.is_brightness)

    def _due(self) -> Track | None:
        """Return the track that most needs a look, after moving each to its compartment."""
        due = [
            track
            for track in self._tracks
            if track.ticks >= 1 or (track.standing_looks and self.probability < SURE)
        ]
        for track in due:
            if track in self._tracks:  # one that moved may have taken its compartment
                self._move(track)
        due = [track for track in due if track in self._tracks and track.faces_taught_view]
        if self.held in due and self.held and self.held.ticks >= 1.5:
            return self.held
        return max(due, key=lambda track: (track.ticks, track.standing_looks), default=None)

    def _move(self, track: Track) -> None:
        if not track.is_led:
            self._take_nearer_route(track)
        nearest = self.atlas.nearest(track.spot)
        if nearest != track.compartment:
            others = [t for t in self._tracks if t is not track and t.compartment == nearest]
            if others and others[0] is self.held:
                self._drop(track)
                return
            for other in others:
                self._drop(other)
            self.belief.carry(track.compartment, nearest)
            track.compartment = nearest
        is_rival = track is not self.held and not track.faces_taught_view and self.is_found
        if is_rival or (not track.is_led and track.filter.sigma_m > _LOOSEST_M):
            self._drop(track)

    def _take_nearer_route(self, track: Track) -> None:
        """At a junction, a robot that is driven by hand may follow either route."""
        if track.aside_m < DETOUR_M:
            return
        for junction in self.atlas.graph.exits[track.route]:
            if abs(junction.here.along_m - track.along_m) < NEAR_M:
                route, along_m, _ = junction.there
                path = self.atlas.graph.routes[route].path
                along_m, aside_m = progress(path, junction.across(track.pose), along_m, 0.2, False)
                if aside_m < track.aside_m - DETOUR_M / 2:
                    track.cross(junction)
                    track.along_m, track.aside_m = along_m, aside_m
                    return

    def _should_sweep(self, due: Track | None) -> bool:
        held = self.held
        is_adrift = held is None or (not held.is_led and held.aside_m > ON_ROUTE_M)
        if self._search or self._sweeper.ticks < 3 or (self.probability > SURE and not is_adrift):
            return False
        return due is None or (math.isfinite(due.ticks) and self._sweeper.ticks > due.ticks**2 + 1)

    def _look(self, track: Track, view: View) -> None:
        nats = track.look(self._contrast(view), self.is_found and track is self.held)
        is_excused = nats < 0 and self.is_found and track is self.held and track.aside_m > DETOUR_M
        self.belief.weigh(track.compartment, EXCUSED * nats if is_excused else nats)
        self.looked = track
        self._choose()
        assert track.last is not None
        is_rival = track is not self.held and track in self._tracks  # choosing may have dropped it
        if is_rival and track.last.nats < 0 and not track.standing_looks:
            self._drop(track)

    def _choose(self) -> None:
        """Hold the likeliest track. Once one has been sure, a rival must be sure to replace it."""
        mass, held = self.belief.mass, self.held
        self.held = max(self._tracks, key=lambda track: mass[track.compartment])
        if held and self.held is not held:
            is_sound = held.last and held.last.nats > 0 and self._coincide(held, self.held.spot)
            if is_sound or self.probability < (SURE if self.is_found else 0.5):
                self.held = held
        if self.held and self.probability > SURE and self.held.last and self.held.last.nats > 0:
            self.is_found = True
            if self.should_turn:
                self._search = self._panorama = None
            for track in [t for t in self._tracks if t is not self.held]:
                if self._coincide(self.held, track.spot):
                    self.belief.carry(track.compartment, self.held.compartment)
                self._drop(track)
        if self.held and self.is_found and mass[self.held.compartment] < _LEAST_HELD:
            self.belief.assume(self.held.compartment, _LEAST_HELD)

    def _propose(self, spot: Spot) -> None:
        """Start a track at a spot that a sweep has named, unless odometry rules it out."""
        held = self.held
        is_tied = held and self.is_found and (held.is_led or held.aside_m < ON_ROUTE_M)
        if (held and is_tied and not self._coincide(held, spot)) or not self.is_possible(spot):
            return
        index = self.atlas.nearest(spot)
        if len(self._tracks) <= _MOST_RIVALS and all(t.compartment != index for t in self._tracks):
            self._tracks.append(Track(self.atlas, spot, _SWEPT_SIGMA))
            self._tracks[-1].standing_looks = 2
            self.belief.assume(index, _UNEXPECTED / len(self.atlas))

    def _go_on_searching(self, searching: _Search) -> None:
        try:
            next(searching)
        except StopIteration as end:
            self._search = self._panorama = None
            self._take_findings(end.value)
        if abs(self._strayed_m) > _STAYED_M:
            self._search = self._panorama = None

    def _take_findings(self, poses: list[list[Finding]]) -> None:
        """Weigh the poses that the search found against each other, and against those expected."""
        found: list[Track] = []
        off, turn = self.belief.off, Pose(yaw_rad=self._turned_rad)
        possible = [[each for each in pose if self.is_possible(each.spot)] for pose in poses]
        for findings in sorted(filter(None, possible), key=lambda each: -each[0].nats):
            spots = [spot._replace(pose=spot.pose.then(turn)) for spot, _ in findings]
            earlier = [track for track in self._tracks if track not in found]
            same = [t for t in earlier if self._coincide(t, spots[0], LONGEST_WAY_M)]
            # Of several routes over one spot, the robot keeps to the one that it was expected on.
            wanted = (s for t in same if t in self._expected for s in spots if _is_beside(t, s))
            track = Track(self.atlas, next(wanted, spots[0]), _FOUND_SIGMA)
            if findings[0].nats <= 0 or any(t.compartment == track.compartment for t in found):
                continue
            track.ticks, track.standing_looks = 0.0, 0
            self._expected += [track] * any(other in self._expected for other in same)
            prior = _UNEXPECTED / len(self.atlas) * off
            prior += sum(self.belief.mass[other.compartment] for other in same)
            for other in earlier:
                if other in same or other.compartment == track.compartment:
                    self._drop(other)
            self.belief.mass[track.compartment] = prior * math.exp(findings[0].nats)
            found.append(track)
            self._tracks.append(track)
        for track in self._tracks:
            is_unseen = track not in found and math.isinf(track.ticks)  # it has had no look
            if is_unseen and track.aside_m < ON_ROUTE_M:
                self.belief.mass[track.compartment] *= _SEARCH_MISSES
        self.belief.weigh(0, 0.0)
        mass = self.belief.mass
        self._tracks.sort(key=lambda track: -mass[track.compartment])
        for track in self._tracks[_MOST_RIVALS + 1 :]:
            self._drop(track)
        self.held = next(iter(self._tracks), None)
        self.is_found, self.has_just_searched = self.probability > SURE, True

    def _drop(self, track: Track) -> None:
        self._tracks.remove(track)
        self.belief.off += self.belief.mass[track.compartment]
        self.belief.mass[track.compartment] = 0.0
        if track is self.held:
            self.held, self.is_found = None, False

    def _coincide(self, track: Track, spot: Spot, reach_m: float = _SHORT_WAY_M) -> bool:
        return self.atlas.graph.may_coincide(track.spot, spot, reach_m)


def _is_beside(track: Track, spot: Spot) -> bool:
    return track.route == spot.route and abs(track.along_m - spot.along_m) < NEAR_M
