"""The mission stage: the executive, which is the only place that decides the robot's state.

It holds one order at a time, and each order to drive ends in exactly one `Result`. A replay or a
simulation only calls `step`. A live robot also calls `watch`, because there a fault may be that no
frame comes at all.
"""

import math
from collections import deque
from dataclasses import replace

from ros2_vistars.core.faults import Fault, FaultKind, worst
from ros2_vistars.core.obstacles import Surroundings
from ros2_vistars.core.records import (
    Cue,
    Intent,
    Order,
    SelfMotion,
    Sighting,
    State,
    Status,
    Task,
    View,
)
from ros2_vistars.core.results import Ending, Result
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.stages.mission.behaviours import BEHAVIOURS, Behaviour
from ros2_vistars.stages.mission.goal import GoTo
from ros2_vistars.stages.mission.seek import Seek
from ros2_vistars.stages.mission.settings import MissionSettings

_COAST_S = 0.12  # memory carries a drive over a bad frame or two
_SLOWEST_STEP_S = 1.0  # with no fault, a shorter wait for the next frame never ends a drive
_RESULTS_KEPT = 100  # for a caller that never takes them
_NO_CUE, _NO_SIGHTING = Cue(), Sighting()
_IDLE = Status(State.IDLE, "waiting for a goal")
_FIRST_STATUS = {
    Task.STOP: _IDLE,
    Task.TEACH: Status(State.TEACHING, "waiting for a picture"),
    Task.REPEAT: Status(State.REPEATING, "setting out"),
}
_SETTING_OUT = Status(State.DRIVING, "setting out")


class MissionStage:
    """Runs the order's behaviour while it is neither paused nor held by a fault."""

    def __init__(self, settings: MissionSettings, robot: RobotSettings) -> None:
        self._settings, self._robot = settings, robot
        self.order = Order(serial=-1)
        self._behaviour: Behaviour | None = None
        self._intent = Intent(_IDLE, 0.0)  # the behaviour's last, or how the robot rests
        self._results: deque[Result] = deque(maxlen=_RESULTS_KEPT)
        self._paused_by = ""
        self._note = ""  # why the last order ended; shown beside a fault too
        self._live_fault: Fault | None = None
        self._stage_fault: Fault | None = None
        self._last_fault: Fault | None = None  # since the behaviour last ran
        self._held_s = 0.0  # for how long faults have kept the behaviour from running
        self._coasting = self._has_odometry = False
        self._has_run = False  # on a sound view, within this order; until then it cannot coast
        self._before: View | None = None  # the previous view, within this order
        self._sound_stamp_s = 0.0  # of the last view that was driven on, or paused in
        self._left_out_s = 0.0  # time that does not count against the behaviour

    @property
    def driving(self) -> bool:
        """Whether an order to drive is in force, though it may be paused or held by a fault."""
        return self._behaviour is not None

    @property
    def paused(self) -> bool:
        """Whether the drive waits for `resume`."""
        return bool(self._paused_by)

    @property
    def status(self) -> Status:
        """What the robot is doing, and why."""
        fault = None if self._coasting and not self._live_fault else self._fault()
        if self._paused_by:
            reason = f"{self._paused_by}: call vistars/resume, or give a new order"
            return Status(State.PAUSED, f"{reason}; {fault.reason}" if fault else reason)
        if fault:
            return Status(fault.state, "; ".join(filter(None, (fault.reason, self._note))))
        return self._intent.status

    def submit(self, order: Order, note: str = "") -> None:
        """Start an order, which ends the one before it. `note` says why a stop was ordered."""
        if order.task is Task.STOP:
            self._end(Ending.CANCELLED, Status(State.IDLE, note or "stopped"))
        else:
            self._end(Ending.PREEMPTED, Status(State.IDLE, "a newer order took its place"))
        begin = BEHAVIOURS.get(order.task)
        self.order, self._note, self._has_run = order, note, False
        self._behaviour = begin(order, self._settings, self._robot) if begin else None
        first = Status(State.IDLE, note) if note else _FIRST_STATUS.get(order.task, _SETTING_OUT)
        self._intent = Intent(first, self._intent.stamp_s, hold=True)
        self._before, self._last_fault, self._held_s, self._left_out_s = None, None, 0.0, 0.0

    def pause(self, cause: str = "paused on request") -> None:
        """Keep the order but stand still, if a drive is in force."""
        if self.driving:
            self._paused_by, self._coasting = cause, False

    def resume(self) -> None:
        """Carry on with a paused drive."""
        if self._paused_by:
            self._paused_by, self._held_s = "", 0.0

    def move_goal(self, goal_m: tuple[float, float], yaw_rad: float | None) -> None:
        """Correct the goal of the drive in force, without starting it afresh."""
        if isinstance(self._behaviour, GoTo):
            self._behaviour.order = replace(self.order, goal_m=goal_m, yaw_rad=yaw_rad)

    def take_results(self) -> list[Result]:
        """Return the results since the last call, oldest first."""
        results = list(self._results)
        self._results.clear()
        return results

    def watch(self, elapsed_s: float, fault: Fault | None) -> None:
        """Let time pass on a live robot, with the fault that the nodes see now, if any."""
        self._hold(self._held_s + elapsed_s)
        self._live_fault, self._has_odometry = fault, True
        self._last_fault = self._fault() or self._last_fault

    def step(
        self,
        order: Order,
        view: View,
        around: Surroundings,
        cue: Cue = _NO_CUE,
        sighting: Sighting = _NO_SIGHTING,
        motion: SelfMotion | None = None,
    ) -> Intent:
        """Return the state, and where to make for. An order with a new serial is submitted."""
        if order.serial != self.order.serial:
            self.submit(order)
        if isinstance(self._behaviour, Seek):
            self._behaviour.see(sighting)
        elif isinstance(self._behaviour, GoTo) and motion:
            self._behaviour.locate(view.pose, motion.pose)
        self._stage_fault = view.fault or (motion.fault if motion else None)
        self._has_odometry |= _shows_odometry(view)
        if cue.status and not cue.drives and not self._has_odometry:
            # Event counts are nearly black, so a picture that was recognised is not blind.
            status = view.fault.status if view.fault and math.isnan(cue.progress) else cue.status
            return Intent(status, view.stamp_s, hold=True)  # a video can only be recognised

        fault, before = self._fault(), self._before
        self._before, self._last_fault = view, fault or self._last_fault
        if before is None or self._paused_by:
            self._sound_stamp_s = view.stamp_s
        if before and view.epoch != before.epoch:
            self._end(Ending.FAILED, Fault(FaultKind.JUMPED).status)
        unseen_s = view.stamp_s - self._sound_stamp_s
        self._hold(max(self._held_s, unseen_s))
        self._coasting = bool(fault) and self._has_run and self.driving and 0 < unseen_s < _COAST_S
        if fault or self._paused_by:
            self._left_out_s += view.stamp_s - before.stamp_s if before else 0.0
        else:
            self._sound_stamp_s, self._held_s, self._last_fault = view.stamp_s, 0.0, None
            self._has_run = True
            self._run(view.stamp_s, around, cue)

        intent, status = self._intent, self.status
        if status is not intent.status or not self.driving:
            return Intent(status, view.stamp_s)
        return intent if intent.stamp_s == view.stamp_s else replace(intent, stamp_s=view.stamp_s)

    def _fault(self) -> Fault | None:
        if self._live_fault and self._stage_fault:
            return worst((self._live_fault, self._stage_fault))
        return self._live_fault or self._stage_fault

    def _hold(self, held_s: float) -> None:
        """Note for how long the behaviour has not run, and give up if that is too long."""
        self._held_s = 0.0 if self._paused_by else held_s
        limit_s = self._settings.resume_within_s
        if self.driving and self._held_s > max(
            limit_s, 0.0 if self._last_fault else _SLOWEST_STEP_S
        ):
            cause = self._last_fault.reason if self._last_fault else "no step came through"
            self._note = f"cancelled the drive after {limit_s:g} s of this: {cause}"
            self._end(Ending.FAILED, Status(State.IDLE, self._note))

    def _run(self, stamp_s: float, around: Surroundings, cue: Cue) -> None:
        if self._behaviour:
            self._intent = self._behaviour.step(stamp_s - self._left_out_s, around, cue)
            status = self._intent.status
            if not status.state.moves:
                self._end(
                    Ending.SUCCEEDED if status.state is State.ARRIVED else Ending.FAILED, status
                )
        elif cue.status and cue.status.state is State.TEACHING:
            self._intent = Intent(cue.status, stamp_s)

    def _end(self, ending: Ending, status: Status) -> None:
        """Give the drive in force, if there is one, its result."""
        if self._behaviour:
            self._results.append(Result(self.order.serial, ending, status))
            self._behaviour, self._paused_by, self._coasting = None, "", False
            self._intent = Intent(status, self._intent.stamp_s)


def _shows_odometry(view: View) -> bool:
    return view.pose is not None or bool(
        view.fault and view.fault.kind is FaultKind.STAMPS_DISAGREE
    )
