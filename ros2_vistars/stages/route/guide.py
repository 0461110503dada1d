"""An order to repeat a route or to visit a place: finding the robot, and then leading it."""

import math
from dataclasses import replace

from ros2_vistars.core.pose import Pose, wrap
from ros2_vistars.core.records import Cue, Intent, Order, SelfMotion, State, Status, Task, View
from ros2_vistars.core.route_graph import RouteGraph, Spot
from ros2_vistars.stages.route import journey as planner
from ros2_vistars.stages.route.atlas import NEAR_M
from ros2_vistars.stages.route.evidence import is_bland
from ros2_vistars.stages.route.localiser import DETOUR_M, EXCUSED, SURE, Localiser
from ros2_vistars.stages.route.relearner import Relearner
from ros2_vistars.stages.route.settings import RouteSettings
from ros2_vistars.stages.route.track import TICK_M, Track, progress

_STARTS_EXPECTED = 2  # of the routes that were taught last
_WORTH_TRYING = 0.3  # the probability of an expected spot from which the robot will set off
_LOOK_ROUND_RAD = 0.6  # a bearing that turns the robot at full speed
_LOOK_BACK_M = 0.125  # the standard deviation of the position at which it turns to a taught view
_LOOK_BACK_GAP_M = 0.7  # the least travel between two of those turns
_FIXES = 2  # that end one
_FACING_RAD = 0.1  # within this of the taught heading, the robot has turned to the view
# On events, the robot then drives a little as it did when it was taught.
_ADVANCE_M = 0.3  # at most this far
_LEAST_ADVANCE_M = 0.002  # each frame counts for this much, so that a held robot gives up
_STRAIGHT_M = 0.4  # the tightest radius whose events are like those of a straight
_EVENTS_SETTLE_M = 0.04  # of travel, after which the edges of a turn have faded
_TICKS_AT_THE_END = 0.4  # of the distance clock, for each frame
_SHUT_M = 1.0  # of the path ahead, which is given up when the robot finds no way on

_NOT_FOUND = "this is not the route: put the robot at its start, facing along it"
_OFF_ROUTES = "this is on no route: put the robot within 0.4 m of one"
_STRAYED = "the route has stopped looking familiar: put the robot back on it"


class Guide:
    """Turns the localiser's belief into the mission's cue, for one order."""

    def __init__(
        self, settings: RouteSettings, localiser: Localiser, order: Order, view: View
    ) -> None:
        self._settings, self._localiser, self._order = settings, localiser, order
        graph = localiser.atlas.graph
        self._goal: Spot | None = None
        starts = range(len(graph.routes) - 1, -1, -1)[:_STARTS_EXPECTED]
        if order.task is Task.VISIT:
            offset = Pose(*order.goal_m, order.yaw_rad or 0.0)
            self._goal = planner.nearest_to(graph, graph.find(order.place), offset)
            # A turn on the spot gives too few events to find the robot by, so it presumes home.
            starts = range(not view.is_brightness and localiser.probability < _WORTH_TRYING)
        # A loop's end looks like its start, so no end is considered until the start is refuted.
        localiser.is_possible = lambda spot: bool(self._goal) or not _is_at_end(graph, spot)
        localiser.expect([Spot(route, 0.0, Pose()) for route in starts])
        self._state = State.DRIVING if self._goal else State.REPEATING
        self._relearner = Relearner(settings, localiser.atlas)
        self._track: Track | None = None  # that the journey was planned for
        self._journey: planner.Journey | None = None
        self._shut: list[planner.Leg] = []
        self._leg, self._along_m, self._aside_m = 0, 0.0, 0.0
        self._has_set_off = self._has_looked_round = self._has_been_sure = False
        self._has_detoured = False  # what stands near the start also hides it
        self._unconfirmed_m = self._unfixed_m = 0.0
        self._fixes_wanted = 0  # by the look back that is under way
        self._advanced_m: float | None = None  # in that look back, on events
        self._straight_m = 0.0  # of travel since the last turn
        self._odometry: Pose | None = None
        self._familiarity = math.nan  # at the held track's latest look

    def learnt(self) -> RouteGraph:
        """Return the graph with what this journey has taught."""
        return self._relearner.graph()

    def step(self, view: View, motion: SelfMotion, odometry: Pose, before: Intent | None) -> Cue:
        """Return the cue for one view."""
        localiser = self._localiser
        step, self._odometry = odometry.since(self._odometry or odometry), odometry
        localiser.step(view, odometry, self._is_comparable(view, step))
        track, probability = localiser.held, localiser.probability
        self._has_detoured |= bool(before and before.detour)
        if track:
            if before and before.shut and self._journey:
                self._give_up_stretch()
            if track is not self._track:
                self._plan(track)
            self._lead(track, before)
            self._count(track, probability, abs(step.x_m))
        self._relearner.follow(track if probability > SURE else None)
        if localiser.looked is track and track and track.last:
            self._familiarity = track.last.response.familiarity
            self._relearner.take_look(track.last)

        if not self._is_fit_to_drive(view, probability):
            return self._wait(view, probability)
        assert track is not None
        if self._journey is None:
            return self._cue(self._no_way(), probability)
        if not self._has_set_off:
            self._has_set_off, self._has_looked_round = True, False
            localiser.is_possible = lambda _: True
        turn_rad = self._look_back(track, view, step.x_m)
        leg = self._journey.legs[self._leg]
        if turn_rad is None and leg.to_m < leg.from_m and step.x_m > 0:
            self._relearner.see_homeward(view, motion, odometry)
        cue = self._cue(self._status(track), probability)
        return replace(cue, turn_rad=turn_rad, advances=self._advanced_m is not None)

    def _is_comparable(self, view: View, step: Pose) -> bool:
        """Events show other edges in a turn than on a straight, so they must move as when taught.

        Once on its way out, the robot turns where it was taught to. Otherwise it does not.
        """
        if view.is_brightness or self._localiser.is_searching:
            return True
        is_turning = abs(step.yaw_rad) * _STRAIGHT_M >= step.x_m
        self._straight_m = 0.0 if is_turning else self._straight_m + step.x_m
        leg = self._journey.legs[self._leg] if self._journey and self._has_been_sure else None
        return bool(leg and leg.to_m >= leg.from_m) or self._straight_m > _EVENTS_SETTLE_M

    def _is_fit_to_drive(self, view: View, probability: float) -> bool:
        localiser = self._localiser
        if localiser.held is None or localiser.is_searching:
            return False
        if not self._has_set_off:
            # Events show only while the robot moves, so it has to set off on its best guess.
            has_tried = self._has_looked_round or not view.is_brightness
            is_expected = localiser.is_held_expected and probability > _WORTH_TRYING
            return probability > SURE or (has_tried and is_expected)
        is_astray = probability < _WORTH_TRYING and localiser.held.filter.sigma_m > _LOOK_BACK_M
        if is_astray and not self._has_looked_round and self._aside_m < DETOUR_M:
            return False
        is_patient = self._has_been_sure or self._has_detoured or not view.is_brightness
        limit_m = self._settings.coast_m if is_patient else self._settings.search_m
        is_over = self._journey and self._along_m > self._journey.path.length_m - 2 * TICK_M
        return self._unconfirmed_m <= limit_m and not (is_over and probability < 0.5)

    def _wait(self, view: View, probability: float) -> Cue:
        """Stand and look, then turn and look, and only then give up."""
        localiser = self._localiser
        may_turn = self._has_set_off or localiser.is_settled or not view.is_brightness
        if may_turn and not self._has_looked_round:
            self._has_looked_round = True
            if probability < _WORTH_TRYING:
                localiser.is_possible = lambda _: True
            localiser.look_round(view.is_brightness)
        if localiser.is_searching or not self._has_looked_round:
            cue = self._cue(Status(self._state, "looking for the route"), probability)
            turn_rad = _LOOK_ROUND_RAD if localiser.should_turn else 0.0
            return replace(cue, turn_rad=turn_rad)
        reason = _STRAYED if self._has_been_sure else _OFF_ROUTES if self._goal else _NOT_FOUND
        return self._cue(Status(State.LOST, reason), probability)

    def _plan(self, track: Track) -> None:
        graph = self._localiser.atlas.graph
        self._track, self._leg, self._aside_m = track, 0, track.aside_m
        if self._goal:
            faces = self._order.yaw_rad is not None
            self._journey = planner.plan(graph, track.spot, self._goal, faces, self._shut)
            self._along_m = 0.0
        else:
            _prefer_a_start(graph, track)
            self._journey, self._along_m = planner.whole_route(graph, track.route), track.along_m
        if self._journey:
            track.is_led = True

    def _give_up_stretch(self) -> None:
        assert self._journey is not None
        for number in range(self._leg, self._journey.leg_at(self._along_m + _SHUT_M) + 1):
            ends_m = (self._along_m + 2 * TICK_M, self._along_m + _SHUT_M)
            from_m, to_m = (self._journey.on_route_m(number, each) for each in ends_m)
            self._shut.append(planner.Leg(self._journey.legs[number].route, from_m, to_m))
        self._track = None

    def _lead(self, track: Track, before: Intent | None) -> None:
        """Find the progress along the journey, and take the track across each junction passed."""
        journey = self._journey
        if journey is None:
            return
        if before and math.isfinite(before.rejoined_m):
            self._along_m = before.rejoined_m  # the detour may have cut a bend off
        pose = journey.frames[self._leg].then(track.pose)
        self._along_m, self._aside_m = progress(
            journey.path, pose, self._along_m, self._aside_m, True
        )
        while self._leg < journey.leg_at(self._along_m):
            self._leg += 1
            if entry := journey.legs[self._leg].entry:
                self._relearner.follow(None)
                track.cross(entry)
        track.along_m, track.aside_m = journey.on_route_m(self._leg, self._along_m), self._aside_m

    def _count(self, track: Track, probability: float, gone_m: float) -> None:
        """Keep count of the travel since the view last confirmed the track."""
        localiser = self._localiser
        self._unfixed_m += gone_m
        is_blank = not track.faces_taught_view or is_bland(track.atlas.usual(track.compartment))
        is_excused = is_blank or (self._has_detoured and self._aside_m > DETOUR_M)
        self._unconfirmed_m += gone_m * (EXCUSED if is_excused else 1.0)
        if self._journey and self._along_m > self._journey.path.length_m - 2 * TICK_M:
            track.ticks += _TICKS_AT_THE_END  # it hardly moves, and the last looks matter most
        look = track.last if localiser.looked is track else None
        if look and look.is_fix and track.filter.sigma_m < _LOOK_BACK_M / 2:
            self._fixes_wanted = max(self._fixes_wanted - 1, 0)
        if probability > SURE and ((look and look.nats > 0) or localiser.has_just_searched):
            self._unconfirmed_m, self._has_been_sure = 0.0, True
            self._has_looked_round = False

    def _look_back(self, track: Track, view: View, gone_m: float) -> float | None:
        """Return the turn towards a taught view, while the pose needs one and none lies ahead."""
        atlas = track.atlas
        is_due = track.filter.sigma_m > _LOOK_BACK_M and self._unfixed_m > _LOOK_BACK_GAP_M
        taught = atlas.spot(track.compartment).pose
        is_near = track.pose.distance_m(*taught[:2]) < NEAR_M / 2
        if is_due and is_near and not track.faces_taught_view and self._aside_m < DETOUR_M:
            self._fixes_wanted, self._unfixed_m = _FIXES, 0.0
        if not self._fixes_wanted:
            self._advanced_m = None
            return None
        turn_rad = wrap(taught.yaw_rad - track.pose.yaw_rad)
        has_seen = abs(turn_rad) < _FACING_RAD
        if self._advanced_m is not None or (has_seen and not view.is_brightness):
            self._advanced_m = (self._advanced_m or 0.0) + max(gone_m, _LEAST_ADVANCE_M)
            self._unfixed_m, has_seen = 0.0, self._advanced_m > _ADVANCE_M
        if has_seen:
            self._fixes_wanted = 0  # it has faced the view, and did not know it
        return turn_rad

    def _status(self, track: Track) -> Status:
        assert self._journey is not None
        if not self._has_been_sure:
            return Status(self._state, "looking for the route")
        reason = f"{self._along_m:.1f} of {self._journey.path.length_m:.1f} m"
        if self._goal:
            reason = f"to {self._order.place}, {reason}"
        if self._fixes_wanted:
            reason += ", looking back"
        if track.filter.is_at_limit:
            reason += "; odometry disagrees with the route: check the wheels"
        return Status(self._state, reason)

    def _no_way(self) -> Status:
        if self._shut:
            return Status(State.BLOCKED, f"every way to {self._order.place} is shut: clear one")
        return Status(
            State.BLOCKED, f"no route reaches {self._order.place} from here: teach one to join them"
        )

    def _cue(self, status: Status, probability: float) -> Cue:
        track, journey = self._localiser.held, self._journey
        if track is None or journey is None:
            return Cue(status)
        is_placed = status.state.moves and (probability > 0.9 or self._localiser.is_found)
        length_m = journey.path.length_m
        return Cue(
            status,
            familiarity=self._familiarity,
            progress=min(self._along_m / max(length_m, 1e-6), 1.0) if is_placed else math.nan,
            pose=journey.frames[self._leg].then(track.pose),
            along_m=self._along_m,
            path=journey.path,
            spikes=track.last.burst if track.last and self._localiser.looked is track else None,
        )


def _is_at_end(graph: RouteGraph, spot: Spot) -> bool:
    return spot.along_m > max(graph.routes[spot.route].length_m - NEAR_M, NEAR_M)


def _prefer_a_start(graph: RouteGraph, track: Track) -> None:
    """At the end of a route, move the track to any route that starts there, such as a loop's."""
    if not _is_at_end(graph, track.spot):
        return
    for junction in reversed(graph.exits[track.route]):
        start = junction.reversed().across(Pose())
        is_near = (
            junction.there.along_m < 3 * NEAR_M
            and track.along_m - junction.here.along_m < 3 * NEAR_M
        )
        if is_near and track.pose.distance_m(*start[:2]) < NEAR_M:
            track.cross(junction)
            track.along_m = 0.0
            return
