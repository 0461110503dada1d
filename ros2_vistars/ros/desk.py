"""The mission node's dealings with the user: goals and services in, the status out."""

import dataclasses
import logging
import re
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger

from ros2_vistars.config import Config
from ros2_vistars.core.arrays import Bytes
from ros2_vistars.core.camera import Camera
from ros2_vistars.core.errors import VistarsError
from ros2_vistars.core.faults import Fault, FaultKind
from ros2_vistars.core.records import Intent, Order, State, Status, Task, View
from ros2_vistars.core.robot import Command
from ros2_vistars.core.route import Route
from ros2_vistars.io.pictures import read_pictures
from ros2_vistars.ros import names
from ros2_vistars.ros.goals import to_goal
from ros2_vistars.ros.health import Health, worst
from ros2_vistars.ros.inbox import MatchedInbox, qos
from ros2_vistars.ros.motion_feed import MotionFeed
from ros2_vistars.ros.route_clerk import RouteClerk
from ros2_vistars.ros.session import Every, Session
from ros2_vistars.stages.guard.watchdog import Instant

SERVICES = {
    "vistars/teach": Task.TEACH,
    "vistars/repeat": Task.REPEAT,
    "vistars/wander": Task.WANDER,
    "vistars/seek": Task.SEEK,
    "vistars/stop": Task.STOP,
}

_LOG = logging.getLogger(__name__)


class Desk:
    """Holds the order, and withdraws it when a fault outlasts `mission.resume_within_s`."""

    def __init__(
        self, session: Session, node: Node, config: Config, motion: MotionFeed, clerk: RouteClerk
    ) -> None:
        self.clerk = clerk
        self._session = session
        self._motion = motion
        self.config = config
        self.health = Health(node, config.guard)
        self.goals = MatchedInbox(node, (PoseStamped,), names.GOAL)
        self.services = [
            node.create_service(Trigger, name, partial(self._serve, task))
            for name, task in SERVICES.items()
        ]
        self._publisher = node.create_publisher(String, names.STATUS, qos(latched=True))
        self._repeat = Every(0.2)
        self._rest = Every(2.0)  # in shadow mode, between one drive and the next
        self._request: Command | None = None
        self.order = Order()
        self.under_way = False
        self.status = Status(State.STARTING, "loading")
        self._intended = Status(State.IDLE, "waiting for a goal")
        self._note = ""  # why the last order was refused or withdrawn
        self._view_fault: Status | None = None
        self._camera: Camera | None = None
        self._coasting = False  # the mission drives through a bad frame or two
        self._hold: Status | None = None
        self._last_trouble = "the nodes hung"
        self._sound_at = self._now = Instant(0.0)  # when a step last came through with no fault

    def listen(self, now: Instant, failure: Status | None) -> None:
        """Take goals, and work out what would hold the robot at this turn."""
        self._now = now
        if self._session.clock_moved:
            self.health.clock.hear(now)
        self.health.listen(now)
        limit_s = max(self.config.mission.resume_within_s, self.config.guard.timeout_s)
        if self.under_way and now.since(self._sound_at) > limit_s:
            cause = self._last_trouble
            self.place(Task.STOP, note=f"cancelled the drive after {limit_s:g} s of this: {cause}")
        for message in self.goals.take():
            self._take_goal(message)
        if self.config.guard.shadow:
            self._keep_wandering(now)
        self._hold = worst(
            (
                failure,
                self.health.clock_trouble(now),
                self._motion.trouble(now),
                self.health.guard_trouble(now),
                self.health.complaint if self.under_way else None,
            )
        )

    def see(self, view: View) -> None:
        """Note that the camera's end of the chain is alive."""
        self.health.views.hear(self._now)
        self._view_fault, self._camera = view.fault and view.fault.status, view.camera

    def brief(self, step: dict[str, Any]) -> dict[str, Any]:
        """Return the mission's inputs: the order, and a view that carries any live fault."""
        view = step["view"]
        if self._hold and not view.fault:
            view = dataclasses.replace(
                view, fault=Fault(FaultKind.EXCEPTION, ("an input", self._hold.reason))
            )
        return {**step, "order": self.order, "view": view}

    def debrief(self, intent: Intent) -> None:
        """Note what the mission made of them."""
        if not (self._hold or self._view_fault):
            self._intended = intent.status
            self.under_way = intent.status.state.moves
        self._coasting = intent.status.state.moves

    def finish_step(self, request: Command | None) -> None:
        """Note that a step has come out of the far end of the chain."""
        self._request = request
        self.health.steps.hear(self._now)
        if not (self._hold or self._view_fault):
            self._sound_at, self._last_trouble = self._now, "the nodes hung"

    def announce(self, own: Status | None, camera: Status | None) -> None:
        """Publish the status when its state changes, and five times a second."""
        now = self._now
        flowing = not self.health.views.stale(now)
        trouble = own or worst(
            (
                self.health.clock_trouble(now),
                camera,
                None if flowing else self.health.chain_trouble(now),
                self._hold,
                None if self._coasting else self._view_fault,
                self.health.chain_trouble(now),
            )
        )
        if trouble:
            self._last_trouble = trouble.reason
        before, self.status = self.status, self._with_notes(trouble)
        if self._repeat.due(now) or self.status.state is not before.state:
            self._publisher.publish(String(data=str(self.status)))
        if self.status != before and _gist(self.status) != _gist(before):
            _LOG.info("%s", self.status)

    def place(
        self,
        task: Task,
        goal_m: tuple[float, float] = (0.0, 0.0),
        note: str = "",
        route: Route | None = None,
        pictures: tuple[Bytes, ...] = (),
    ) -> None:
        """Replace the order."""
        self.order = Order(self.order.serial + 1, task, goal_m, route, pictures)
        self.under_way = task not in (Task.STOP, Task.TEACH)
        self._sound_at, self._note = self._now, note
        if task is Task.STOP:
            self._intended = Status(State.IDLE, "stopped")

    def _with_notes(self, trouble: Status | None) -> Status:
        state, reason = trouble or self._intended
        complaint = self.health.complaint
        notes = (reason, self._note, complaint.reason if complaint and not trouble else "")
        return Status(state, "; ".join(filter(None, (*notes, self._shadow_note(state)))))

    def _shadow_note(self, state: State) -> str:
        if not self.config.guard.shadow:
            return ""
        if not (state.moves and self._request):
            return "shadow mode"
        return "shadow mode: would command {:.2f} m/s, {:+.2f} rad/s".format(*self._request)

    def _keep_wandering(self, now: Instant) -> None:
        """With no order there would be nothing to show."""
        if self.under_way or self.clerk.teaching or self.status.state is State.STARTING:
            self._rest.postpone(now)
        elif self._rest.due(now):
            self.place(Task.WANDER)

    def _take_goal(self, message: PoseStamped) -> None:
        motion = self._motion
        if self.clerk.teaching:
            self._note = "refused a goal: call vistars/stop first, to save the route"
            return
        try:
            if self.status.state is State.STARTING or motion.pose is None:
                raise VistarsError("it came while starting: send it again once the state is idle")
            goal_m = to_goal(message, motion.pose, motion.world_frame, motion.base_frame)
            self.place(Task.GOAL, goal_m)
        except VistarsError as error:
            self.place(Task.STOP, note=f"refused a goal, because {error}")

    def _serve(self, task: Task, _: Trigger.Request, response: Trigger.Response) -> Any:
        if task is not Task.STOP and self.status.state is State.STARTING:
            response.success, response.message = False, str(self.status)
            return response
        try:
            response.success, response.message = True, f"{task.value}: {self._obey(task)}"
        except VistarsError as error:
            response.success, response.message = False, f"{task.value}: {error}"
            if not self.clerk.teaching:
                self.place(Task.STOP, note=str(error))
        return response

    def _obey(self, task: Task) -> str:
        """Place a service's order. Any but `teach` ends teaching, and saves the route first."""
        settings, saved, route = self.config.route, "", None
        pictures = read_pictures(self.config.target.pictures) if task is Task.SEEK else ()
        if task is Task.TEACH:
            self.clerk.begin(settings)
        elif task is Task.REPEAT:
            route = self.clerk.load(settings, self._camera)
        elif task is Task.STOP or self.clerk.teaching:
            saved = self.clerk.save(settings)
        self.place(task, note=saved if task is Task.STOP else "", route=route, pictures=pictures)
        return saved or "accepted"


def _gist(status: Status) -> str:
    """Return what is worth a line in the log when it changes."""
    return status.state.value if status.state.moves else re.sub(r"[-\d.]", "", str(status))
