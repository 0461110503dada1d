"""The mission stage: one small state machine, fed by the user's order and by named faults."""

import dataclasses

from ros2_vistars.core.records import (
    Cue,
    Intent,
    Order,
    Sighting,
    State,
    Status,
    Surroundings,
    View,
)
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.stages.mission.errands import ERRANDS, Errand
from ros2_vistars.stages.mission.seek import Seek
from ros2_vistars.stages.mission.settings import MissionSettings

_BLINK_S = 0.12  # memory carries a drive over a bad frame or two
_NO_CUE, _NO_SIGHTING = Cue(), Sighting()
_IDLE = Status(State.IDLE, "waiting for a goal")
_JUMPED = Status(State.FAULT, "odometry or the clock jumped, which ended the drive: give it again")


class MissionStage:
    """Runs the current order's errand for as long as the view can be trusted."""

    def __init__(self, settings: MissionSettings, robot: RobotSettings) -> None:
        self._settings, self._robot = settings, robot
        self._serial: int | None = None
        self._errand: Errand | None = None
        self._resting = _IDLE  # the status while there is no errand
        self._good: View | None = None  # the last view with no fault
        self._intent = Intent(_IDLE, 0.0)

    def step(
        self,
        order: Order,
        view: View,
        around: Surroundings,
        cue: Cue = _NO_CUE,
        sighting: Sighting = _NO_SIGHTING,
    ) -> Intent:
        """Return the state, and where to make for."""
        if order.serial != self._serial:
            self._start(order, view)
        if isinstance(self._errand, Seek):
            self._errand.see(sighting)
        if cue.status and not cue.drives:
            return Intent(cue.status, view.stamp_s, hold=True)
        good = self._good or view
        unseen_s = view.stamp_s - good.stamp_s
        if self._errand and view.epoch != good.epoch:
            self._end(_JUMPED)
        elif self._errand and unseen_s > self._settings.resume_within_s:
            self._end(Status(State.IDLE, "a fault lasted too long, which ended the drive"))

        if not view.fault:
            self._good = view
            self._intent = self._carry_on(view, around, cue)
        elif self._intent.status.state.moves and self._errand and 0 < unseen_s < _BLINK_S:
            self._intent = dataclasses.replace(self._intent, stamp_s=view.stamp_s)
        else:
            self._intent = Intent(view.fault, view.stamp_s)
        return self._intent

    def _start(self, order: Order, view: View) -> None:
        self._serial, self._resting, self._good = order.serial, _IDLE, view
        begin = ERRANDS.get(order.task)
        self._errand = begin(order, self._settings, self._robot) if begin else None

    def _end(self, status: Status) -> None:
        self._errand, self._resting = None, status

    def _carry_on(self, view: View, around: Surroundings, cue: Cue) -> Intent:
        if cue.status and cue.status.state is State.TEACHING:
            return Intent(cue.status, view.stamp_s)
        if self._errand is None:
            return Intent(self._resting, view.stamp_s)
        intent = self._errand.step(view.stamp_s, around, cue)
        if not intent.status.state.moves:
            self._end(intent.status)
        return intent
