"""The mission node's link between ROS and the executive: orders and live faults in, status out.

It decides no state itself. Everything happens on one thread, in the order of its arrival.
"""

import math
import secrets
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ros2_vistars.config import Config
from ros2_vistars.core.camera import Camera
from ros2_vistars.core.errors import VistarsError
from ros2_vistars.core.faults import Fault
from ros2_vistars.core.guarding import GuardReport, Verb
from ros2_vistars.core.records import Order, State, Status, Task, View
from ros2_vistars.core.requests import Goal
from ros2_vistars.core.results import Ending, Result
from ros2_vistars.core.robot import Command
from ros2_vistars.ros.guard.link import GuardLink
from ros2_vistars.ros.nodes.exchange import OrderPublisher
from ros2_vistars.ros.nodes.goals import GoalError, GoalFrames
from ros2_vistars.ros.nodes.health import Health
from ros2_vistars.ros.nodes.route_store import Routes
from ros2_vistars.ros.nodes.stage_node import StageNode
from ros2_vistars.ros.nodes.status import StatusPublisher
from ros2_vistars.ros.session import Period, Session
from ros2_vistars.stages.guard.watchdog import Instant
from ros2_vistars.stages.mission.stage import MissionStage

OnResult = Callable[[Result], None]

_SAME_MOMENT_S = 0.05  # a goal that arrives this soon after a stop was sent along with it
_GUARD_ANSWER_S = 0.5  # the longest wait for the guard to confirm a stop
_REMARK_S = 5.0  # long enough for a person to read it
_SHADOW_REST_S = 2.0  # in shadow mode, between one drive and the next


class MissionInterface:
    """Gives the executive its orders, and tells the guard of each."""

    def __init__(
        self, session: Session, stage: StageNode, config: Config, frames: GoalFrames, routes: Routes
    ) -> None:
        self.node, self.config, self.frames, self.routes = stage.node, config, frames, routes
        # Goals and the guard's reports come to a second node, so that `stop` can wait for them.
        self.side_node = session.side_node("vistars_orders")
        self.motion = frames.motion
        self.order_publisher: OrderPublisher | None = None
        self.camera: Camera | None = None
        self.remaining_m = math.inf  # of the drive
        self.now = self._watched_at = session.now()
        self._session, self._stage = session, stage
        self._health = Health(stage.node, config.guard)
        self._guard = GuardLink(self.side_node)
        self._status = StatusPublisher(stage.node)
        self._serial = secrets.randbits(30)  # stages elsewhere may remember an earlier run's
        self._listeners: dict[int, OnResult] = {}
        self._drifting_goal: tuple[int, Goal] | None = None  # with its order's serial
        self._own_fault: Fault | None = None
        self._camera_fault: Fault | None = None
        self._watched = False  # at this turn
        self._request: Command | None = None
        self._shadow_rest = Period(_SHADOW_REST_S)
        self._remark, self._remark_shown = "", Period(_REMARK_S)

    @property
    def executive(self) -> MissionStage:
        """The mission stage, which a change of settings replaces."""
        assert isinstance(self._stage.stage, MissionStage)
        return self._stage.stage

    @property
    def status(self) -> Status:
        """As last published."""
        return self._status.status

    # Orders.

    def place(self, order: Order, note: str = "", on_result: OnResult | None = None) -> int:
        """Replace the order, and return its serial. `on_result` is called once, when it ends."""
        self.catch_up()
        self._serial = serial = self._serial + 1
        if on_result:
            self._listeners[serial] = on_result
        self.executive.submit(replace(order, serial=serial, teaching=self.routes.teaching), note)
        self._guard.direct(Verb.DRIVE if self.executive.driving else Verb.STOP)
        if self.order_publisher:
            self.order_publisher.send(self.executive.order)
        pose, is_goal = self.motion.pose, order.task is Task.GOAL
        self.remaining_m = pose.distance_m(*order.goal_m) if pose and is_goal else math.inf
        self._publish()
        return serial

    def stop(self, note: str = "") -> None:
        """End any drive."""
        self.place(Order(), note)

    def cancel(self, serial: int) -> None:
        """End this drive, if it is still in force."""
        if self.executive.driving and self.executive.order.serial == serial:
            self.stop("the goal was cancelled")

    def go_to(self, goal: Goal, on_result: OnResult | None = None) -> int:
        """Drive to a goal, or refuse it. Return the order's serial."""
        try:
            self.check_ready()
            order = self.frames.to_order(goal)
        except VistarsError as error:
            return self.refuse(error, on_result)
        serial = self.place(order, on_result=on_result)
        self._drifting_goal = (serial, goal) if self.frames.drifts(goal) else None
        return serial

    def follow_frames(self) -> None:
        """Publish our `map`, or keep a goal where another node's `map` now puts it."""
        self.frames.map.publish()
        if self._drifting_goal and self._drifting_goal[0] == self._serial:
            with suppress(GoalError):  # a broken transform leaves the goal where it was
                moved = self.frames.to_order(self._drifting_goal[1])
                self.executive.move_goal(moved.goal_m, moved.yaw_rad)

    def check_ready(self) -> None:
        """Raise if no goal can be taken now."""
        if self.status.state is State.STARTING:
            raise GoalError("it came while starting: send it again once the state is idle")

    def refuse(self, error: VistarsError, on_result: OnResult | None = None) -> int:
        """Refuse a goal. That ends any drive, for the user no longer wants the earlier goal."""
        note = f"refused a goal, because {error}"
        if self.routes.teaching:  # the status would go straight back to `teaching`
            self.remark(note)
        self.stop("" if self.routes.teaching else note)
        if on_result:
            on_result(Result(-1, Ending.REFUSED, Status(self.executive.status.state, note)))
        return -1

    def remark(self, text: str) -> None:
        """Add something to the status for a few seconds, whatever the state."""
        self._remark = text
        self._remark_shown.postpone(self.now)
        self._publish()

    def halt_wheels(self, verb: Verb) -> None:
        """Have the guard stop the robot, and wait until it has, and until goals in flight come."""
        self._guard.direct(verb)
        started_s = time.monotonic()

        def done() -> bool:
            self._hear_guard()
            return self._guard.obeyed or self._guard.report is None

        self._session.wait_aside(done, _GUARD_ANSWER_S)
        self._session.wait_aside(lambda: False, started_s + _SAME_MOMENT_S - time.monotonic())

    def pause(self) -> None:
        """Keep the order, but stand still."""
        self.executive.pause()
        self._guard.direct(Verb.PAUSE)
        self._publish()

    def resume(self) -> bool:
        """Carry on, and return whether anything had been paused."""
        was_paused = self.executive.paused or self._report.planner_held
        self.executive.resume()
        self._guard.direct(Verb.RESUME)
        self._publish()
        return was_paused

    def catch_up(self) -> None:
        """Receive the goals and the guard's reports that have come."""
        self._session.wait_aside()
        self._hear_guard()

    def _hear_guard(self) -> None:
        """Take the guard's report, and pause the drive if a person has taken over."""
        if not self._guard.listen():
            return
        self._health.guard.hear(Instant(time.monotonic()))
        # A report from before the last directive may name a takeover which that has released.
        taken_over = self._report.takeover_s not in (None, self._guard.released_s)
        if taken_over and not self.config.guard.shadow:
            self.executive.pause("the teleop took over")

    # Each turn of the loop, in this order. The middle three are called only if a step runs.

    def listen(self, now: Instant, own: Fault | None, camera: Fault | None) -> None:
        """Begin a turn, with the faults of this process's stages and camera."""
        self.now, self._own_fault, self._camera_fault, self._watched = now, own, camera, False
        self._health.listen(now)
        self.catch_up()
        if self.config.guard.shadow:
            self._keep_wandering(now)

    def before_step(self, view: View) -> None:
        """Note a view that the executive is about to be given."""
        self._health.views.hear(self.now)
        self.camera = view.camera

    def watch(self) -> None:
        """Tell the executive the live fault, and the time that has passed, hung stages included."""
        fault = self._own_fault or self._health.fault(
            self.now, self._camera_fault, self.motion.fault(self.now)
        )
        no_base = self._report.fault
        if no_base and not fault and (no_base.awaited or self.executive.driving):
            fault = no_base
        before, self._watched_at = self._watched_at, self._session.now()
        self.executive.watch(self._watched_at.since(before), fault)
        self._watched = True

    def after_step(self, records: Mapping[str, Any]) -> None:
        """Note that a step has come out of the far end of the chain."""
        self._health.steps.hear(self.now)
        self._request, intent = records["steering"].request, records.get("intent")
        if "view" in records and "motion" in records:
            self.frames.map.locate(records["view"].pose, records["motion"].pose)
        if intent and math.isfinite(intent.remaining_m):
            self.remaining_m = intent.remaining_m

    def announce(self, own: Fault | None) -> None:
        """End a turn: give out any results, and publish the status."""
        if not self._watched or own != self._own_fault:
            self._own_fault = own
            self.watch()
        self._publish()

    @property
    def _report(self) -> GuardReport:
        return self._guard.report or GuardReport()

    def _publish(self) -> None:
        state, reason = self.executive.status
        if self._remark and self._remark_shown.due(self.now):
            self._remark = ""
        notes = [reason, self._remark] if self._remark else [reason]
        if self._report.fault and state is State.IDLE:
            notes.append(self._report.fault.reason)
        if self._report.planner_held:
            notes.append("the other planner is held until vistars/resume")
        if self.config.guard.shadow and state.moves and self._request:
            notes.append(
                "shadow mode: would command {:.2f} m/s, {:+.2f} rad/s".format(*self._request)
            )
        elif self.config.guard.shadow:
            notes.append("shadow mode")
        self._status.update(Status(state, "; ".join(notes)), self.now)
        for result in self.executive.take_results():
            if on_result := self._listeners.pop(result.serial, None):
                on_result(result)

    def _keep_wandering(self, now: Instant) -> None:
        """With no order, shadow mode would have nothing to show."""
        if self.executive.driving or self.routes.teaching or self.status.state is State.STARTING:
            self._shadow_rest.postpone(now)
        elif self._shadow_rest.due(now):
            self.place(Order(task=Task.WANDER))
