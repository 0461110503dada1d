"""Repeating with odometry: which of a few tracks to believe, and what to do while none is."""

import math
from dataclasses import dataclass

from ros2_vistars.core.pose import Pose, wrap
from ros2_vistars.core.records import Cue, State, Status, View
from ros2_vistars.core.route import Route
from ros2_vistars.stages.route.network import CONTROL, KenyonCells, Response
from ros2_vistars.stages.route.retina import Retina, is_blind
from ros2_vistars.stages.route.scan import Scanner
from ros2_vistars.stages.route.settings import RouteSettings
from ros2_vistars.stages.route.survey import is_bland
from ros2_vistars.stages.route.sweeper import Sweeper
from ros2_vistars.stages.route.track import TICK_M, Track, ticks_of

_START_DOUBT = Pose(0.15, 0.15, 0.16)
_JOINING_DOUBT = Pose(0.12, 0.12, 0.06)
_NEUTRAL_FAMILIARITY, _JOINING_FAMILIARITY = 0.17, 0.33
_NEUTRAL_SKYLINE = 0.05
_FAIR_SKYLINE, _FAIR_FLOOR, _FAIR_LOOKS, _FIRST_LOOKS = 0.12, 0.22, 7, 12
_EDGES_BAR = 0.6  # edges change with the motion, so the right place is this much less familiar
_TELLING_SPIKES = 100
# Evidence counts looks: a familiar one adds up to 1, and an unfamiliar one takes up to 1.
_SURE, _LEAD, _MOST, _LEAST = 5.0, 3.0, 20.0, -3.0
_DOUBTED = -0.9
_RIVALS, _STANDING_LOOKS = 2, 8
_SAME_PLACE_M, _DETOUR_M, _GRACE_M = 0.6, 0.15, 0.45

_NOT_FOUND = Status(
    State.LOST, "this is not the route: put the robot at its start, facing along it"
)
_STRAYED = Status(State.LOST, "the route has stopped looking familiar: put the robot back on it")


@dataclass
class _Guess:
    track: Track
    neutral: float = _NEUTRAL_FAMILIARITY  # what a look must beat to count in its favour
    evidence: float = 0.0


class Follower:
    """Believes the route's start at first. A rival from a sweep of all compartments can win.

    A frame costs at most one look or one slice of a sweep, however long the route is.
    """

    def __init__(self, settings: RouteSettings, route: Route, view: View) -> None:
        self.route, self._settings = route, settings
        self._retina = Retina.for_route(view.camera, route)
        self._scanner, self._cells = Scanner(route, view.camera), KenyonCells(route.wiring)
        self._held = _Guess(Track(route, Pose(), 0.0, _START_DOUBT))
        self._rivals: list[_Guess] = []
        self._odometry = view.pose or Pose()
        self._found = self._looking_round = False
        self._patient = not view.is_brightness  # it may search for longer: edges tell less
        self._fair_looks = 0
        # Edges show only while the robot moves, and a turn on the spot smears them.
        self._looks_standing, self._has_set_off = view.is_brightness, not view.is_brightness
        self._bar = 1.0 if view.is_brightness else _EDGES_BAR
        self._unfamiliar_m = self._turned_rad = 0.0
        self._sweeper = Sweeper(self._scanner, len(route.poses))

    def step(self, view: View) -> Cue:
        """Follow odometry, and look or sweep if either is due."""
        self._advance(view.pose or self._odometry)
        if view.pose is None or is_blind(view):
            return self._cue(None)
        self._retina = self._retina.through(view.camera, self.route)
        due = max((self._held, *self._rivals), key=lambda guess: guess.track.ticks)
        due = self._leader() if self._leader().track.ticks >= 1.5 else due
        searching = not self._found or self._held.evidence < _SURE
        if searching and self._sweeper.ticks > max(due.track.ticks, 1.0) ** 2 + 1:
            for compartment, offset in self._sweeper.sweep(
                self._retina(view.image, view.is_brightness), view.pose
            ):
                if len(self._rivals) < _RIVALS:
                    self._consider(compartment, offset)
        elif due.track.ticks >= 1:
            self._look(due, view)
            return self._cue(due)
        return self._cue(None)

    def allow_for_detour(self, rejoined_m: float) -> None:
        """Hear of a detour, and of where it came out if it has: it may have cut a bend off.

        What stands near the start also hides it. One fair lobe then earns the longer search.
        """
        self._patient |= self._fair_looks >= _FAIR_LOOKS
        if math.isfinite(rejoined_m):
            self._leader().track.along_m = rejoined_m

    def _advance(self, pose: Pose) -> None:
        step, self._odometry = pose.since(self._odometry), pose
        for guess in (self._held, *self._rivals):
            guess.track.advance(step)
        self._sweeper.ticks += ticks_of(step)
        self._turned_rad += abs(step.yaw_rad) * self._looking_round
        self._unfamiliar_m += abs(step.x_m) * self._strictness()

    def _strictness(self) -> float:
        """Nothing looks familiar on a detour or a bland stretch, so they count for less."""
        track = self._held.track
        excused = track.aside_m > _DETOUR_M or is_bland(self.route.synapses[track.compartment])
        return 0.3 if self._patient and excused else 1.0

    def _look(self, guess: _Guess, view: View) -> None:
        contrast, eye_m = self._retina(view.image, view.is_brightness), view.camera.mount.forward_m
        response = guess.track.look(contrast, self._scanner, self._cells, eye_m, self._bar)
        is_held = guess is self._held
        fair = response.skyline > _FAIR_SKYLINE or response.floor > _FAIR_FLOOR
        self._fair_looks += is_held and fair and guess.track.looks <= _FIRST_LOOKS
        neutral = guess.neutral - (1 - self._bar) * _NEUTRAL_FAMILIARITY
        gain = _evidence(response, neutral, is_new=not (self._found and is_held))
        gain *= self._strictness() if gain < 0 and is_held else 1.0
        guess.evidence = min(max(guess.evidence + gain, _LEAST), _MOST)
        standing = is_held and not self._has_set_off and guess.track.looks < _STANDING_LOOKS
        if standing and gain <= 0:  # the next scan is staggered, and may yet find the start
            guess.evidence, guess.track.ticks = 0.0, math.inf
        self._rivals = [r for r in self._rivals if r.evidence > 0 or r.track.response is None]
        if gain > 0 and self._has_won(guess):
            self._held, self._rivals, self._found, self._patient = guess, [], True, True
            guess.neutral = _NEUTRAL_FAMILIARITY
            self._unfamiliar_m = self._turned_rad = 0.0

    def _has_won(self, guess: _Guess) -> bool:
        """A rival must also be unambiguous: well ahead of every other track."""
        others = (each.evidence for each in (self._held, *self._rivals) if each is not guess)
        clear = guess is self._held or guess.evidence >= max(others) + _LEAD
        return guess is self._leader() and guess.evidence >= _SURE and clear

    def _leader(self) -> _Guess:
        """Return the track to drive by. A rival must do clearly better than the one held."""
        best = max(self._rivals, key=lambda rival: rival.evidence, default=self._held)
        held = self._held.evidence
        needed = held + _LEAD if held > 0 else 0.0
        return best if best.evidence > max(needed, _LEAD * self._found) else self._held

    def _consider(self, compartment: int, offset: Pose) -> None:
        along_m = float(self.route.along_m[compartment])
        pose = Pose(*self.route.poses[compartment].tolist()).then(offset)
        if not self._found and along_m > max(self.route.length_m - _SAME_PLACE_M, _SAME_PLACE_M):
            return  # a loop's end looks like its start
        apart = pose.since(self._held.track.pose)
        far = math.hypot(*apart[:2]) > 0.5 or abs(apart.yaw_rad) > 0.3
        far |= abs(along_m - self._held.track.along_m) > 1.5
        if far and self._found and self._unfamiliar_m < self._settings.coast_m:
            return  # odometry cannot be so wrong yet: this is a place that looks alike
        for guess in (self._held, *self._rivals):
            near = abs(guess.track.along_m - along_m) < _SAME_PLACE_M
            aligned = abs(wrap(guess.track.pose.yaw_rad - pose.yaw_rad)) < 0.3
            if near and aligned and (guess is not self._held or guess.evidence > 0):
                return
        neutral = _JOINING_FAMILIARITY if far else _NEUTRAL_FAMILIARITY
        self._rivals.append(_Guess(Track(self.route, pose, along_m, _JOINING_DOUBT), neutral))

    def _cue(self, looked: _Guess | None) -> Cue:
        leader = self._leader()
        track, recognised = leader.track, leader.evidence > 0
        limit_m = self._settings.coast_m if self._patient else self._settings.search_m
        spent = self._unfamiliar_m > limit_m + _GRACE_M * recognised
        ended = track.along_m > self.route.length_m - 2 * TICK_M
        doubted = self._looking_round or (self._looks_standing and leader.evidence < _DOUBTED)
        stuck = not recognised and (spent or ended or (doubted and not self._found))
        look_round = self._looking_round = stuck and self._turned_rad < math.tau
        share = min(track.along_m / self.route.length_m, 1.0) if self.route.length_m else 0.0
        if not look_round and (spent or (stuck and ended)):
            status, recognised = (_STRAYED if self._found else _NOT_FOUND), False
        elif self._found and not look_round:
            status = Status(State.REPEATING, f"{track.along_m:.1f} of {self.route.length_m:.1f} m")
        else:
            status = Status(State.REPEATING, "looking for the route")
        placed = recognised or (self._found and not spent)
        ready = self._sweeper.has_swept and all(
            each.track.response for each in (self._held, *self._rivals)
        )
        self._has_set_off |= recognised or (ready and math.isfinite(self._held.track.ticks))
        return Cue(
            status,
            familiarity=track.response.familiarity if track.response else math.nan,
            progress=share if placed and status.state.moves else math.nan,
            pose=track.pose if self._has_set_off else None,
            along_m=track.along_m,
            look_round=look_round and self._has_set_off,
            spikes=track.burst if looked is leader else None,
        )


def _evidence(response: Response, neutral: float, is_new: bool) -> float:
    """Weigh one look. A view that excites few KCs says little either way."""
    telling = min(int(response.heard[:, CONTROL].sum()) / _TELLING_SPIKES, 1.0)
    support = (response.familiarity - neutral) / 0.1 + max(response.order, 0.0) / 0.3
    gain = telling * min(max(support, -1.0), 1.0)
    if is_new and math.isfinite(response.skyline):  # one floor can be laid in many rooms
        return min(gain, max((response.skyline - _NEUTRAL_SKYLINE) / 0.03, -0.5))
    return gain
