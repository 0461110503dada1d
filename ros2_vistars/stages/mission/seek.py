"""Seeking a pictured target: look all round, drive to the likeliest thing, and make sure of it."""

import cmath
import math
from dataclasses import replace

import numpy as np

from ros2_vistars.core.obstacles import Surroundings
from ros2_vistars.core.pose import Pose, wrap
from ros2_vistars.core.records import Cue, Intent, Order, Sighting, State, Status
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.stages.mission.leads import Lead, Leads
from ros2_vistars.stages.mission.navigator import Navigator
from ros2_vistars.stages.mission.settings import MissionSettings
from ros2_vistars.stages.mission.wander import Wander

_LOOKING_RAD = 0.35  # a bearing that gives a turn slow enough to look by
_ROAM_S = 9.0  # of wandering between two looks round
_INSPECT_M = 0.65  # a doubtful thing is faced from this far
_INSPECT_S = 1.5  # and for this long
_LIKELY = 1.1  # a thing that looks this like the target is inspected from as near as the target
_FACING_RAD = 0.15  # within this bearing, the robot faces it
_BARE_M = 0.2  # a lead with only seen floor within this was misplaced
_FACE_WITHIN_M = 0.1  # of the line to a lead, for an obstacle to be its face
_LOOKING = Status(State.DRIVING, "looking round for the target")
_ROAMING = Status(State.DRIVING, "moving on, to look for the target from elsewhere")
_LOST = Status(State.LOST, "the target was not found: put it in view, or take other pictures")


class Seek:
    """Its sightings come through `see`, before each step."""

    def __init__(self, order: Order, settings: MissionSettings, robot: RobotSettings) -> None:
        self._new_wander = lambda: Wander(order, settings, robot)
        self._settings, self._robot = settings, robot
        self._leads = Leads()
        self._lead: Lead | None = None
        self._navigator, self._wander = Navigator(settings, robot), self._new_wander()
        self._hold: Status | None = None
        self._to_turn_rad, self._yaw_rad = math.tau, math.nan
        self._until_s = self._roam_until_s = self._inspect_until_s = math.inf

    def see(self, sighting: Sighting) -> None:
        """Take the recognition stage's news."""
        self._hold = sighting.status
        for glimpse in sighting.glimpses:
            self._leads.note(glimpse)

    def step(self, stamp_s: float, around: Surroundings, cue: Cue) -> Intent:
        """Return the intent for one step."""
        if self._hold:
            return Intent(self._hold, stamp_s, hold=True)
        self._until_s = min(self._until_s, stamp_s + self._settings.seek_s)
        lead = self._leads.best()
        if stamp_s > self._until_s + (self._settings.seek_s if lead and lead.confirmed else 0):
            return Intent(_LOST, stamp_s)
        if self._looks_round(around.pose):
            return Intent(_LOOKING, stamp_s, _LOOKING_RAD, reach_m=0.02, hold=True)
        if lead is not self._lead:
            self._lead, self._navigator = lead, Navigator(self._settings, self._robot)
            self._roam_until_s = self._inspect_until_s = math.inf
        return self._approach(lead, stamp_s, around) if lead else self._roam(stamp_s, around, cue)

    def _looks_round(self, pose: Pose) -> bool:
        if math.isfinite(self._yaw_rad):
            self._to_turn_rad -= abs(wrap(pose.yaw_rad - self._yaw_rad))
        self._yaw_rad = pose.yaw_rad
        return self._to_turn_rad > 0

    def _roam(self, stamp_s: float, around: Surroundings, cue: Cue) -> Intent:
        self._roam_until_s = min(self._roam_until_s, stamp_s + _ROAM_S)
        intent = self._wander.step(stamp_s, around, cue)
        if stamp_s > self._roam_until_s or not intent.status.state.moves:
            self._to_turn_rad, self._roam_until_s = math.tau, math.inf
            self._wander = self._new_wander()
            return Intent(_LOOKING, stamp_s, hold=True)
        return replace(intent, status=_ROAMING)

    def _approach(self, lead: Lead, stamp_s: float, around: Surroundings) -> Intent:
        range_m, bearing_rad = _face(lead, around)
        is_likely = lead.confirmed or lead.promise > _LIKELY
        short_m = self._settings.stand_off_m if is_likely else _INSPECT_M
        what = "the target" if lead.confirmed else "something like the target"
        doing = Status(State.DRIVING, f"to {what}, {range_m:.1f} m away")
        slack_m = self._settings.arrive_within_m * (3 if self._navigator.thwarted_s > 1 else 1)
        if range_m > short_m + slack_m:
            goal_m = around.pose.then(Pose(yaw_rad=bearing_rad)).to_world(range_m - short_m, 0.0)
            intent = self._navigator.toward(goal_m, stamp_s, around, doing)
            if intent.status.state.moves or lead.confirmed:
                return intent
            lead.dismissed = True
        elif abs(bearing_rad) < _FACING_RAD:
            if _is_bare(lead, range_m, around):
                self._leads.forget(lead)  # a pattern on the floor, or a thing that is farther off
            elif lead.confirmed:
                return Intent(Status(State.ARRIVED, f"{range_m:.2f} m from the target"), stamp_s)
            self._inspect_until_s = min(self._inspect_until_s, stamp_s + _INSPECT_S)
            lead.dismissed = stamp_s > self._inspect_until_s
        return Intent(doing, stamp_s, bearing_rad, reach_m=0.02, hold=True)


def _is_bare(lead: Lead, range_m: float, around: Surroundings) -> bool:
    """Say if nothing stands at a lead that the robot faces, and the floor runs on past it."""
    nearest_m = np.linalg.norm(around.obstacles_m - lead.place_m, axis=1).min(initial=math.inf)
    return bool(nearest_m > _BARE_M and around.seen_ahead_m > range_m + _BARE_M)


def _face(lead: Lead, around: Surroundings) -> tuple[float, float]:
    """Return a lead's range and bearing. A remembered obstacle just before it is its face."""
    toward = complex(*around.pose.to_body(*lead.place_m))
    range_m, bearing_rad = cmath.polar(toward)
    points = (around.obstacles_m - around.pose[:2]) @ (1, 1j)
    points = points * np.exp(-1j * (around.pose.yaw_rad + bearing_rad))
    on_it = (np.abs(points.imag) < _FACE_WITHIN_M) & (points.real > max(range_m - 0.2, 0.0))
    return float(points.real[on_it].min(initial=range_m)), bearing_rad
