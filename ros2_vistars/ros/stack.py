"""One process's share of the nodes, with their sensors, their parameters and their loop."""

import difflib
import time
from collections.abc import Collection, Mapping

import cv2
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from std_msgs.msg import String

from ros2_vistars.config import Config
from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.records import State, Status, Task
from ros2_vistars.pipeline import WIRING
from ros2_vistars.ros import names, parameters
from ros2_vistars.ros.camera_feed import CameraFeed
from ros2_vistars.ros.chain import Chain
from ros2_vistars.ros.convert import to_header
from ros2_vistars.ros.desk import Desk
from ros2_vistars.ros.inbox import Inbox, qos
from ros2_vistars.ros.motion_feed import MotionFeed
from ros2_vistars.ros.route_clerk import RouteClerk
from ros2_vistars.ros.session import Every, Session
from ros2_vistars.ros.stage_node import StageNode
from ros2_vistars.stages.guard.watchdog import Instant
from ros2_vistars.stages.route.stage import RouteStage

STAGES = tuple(wire.name for wire in WIRING)

_TICK_S = 0.06  # a little over a 20 Hz camera's period, so that its frames do the waking
_GATHER_S = 0.008  # waking for each packet of events would cost more than decoding it
_DIAGNOSTICS_S = 1.0
_WITH_MISSION = ("route", "recognition")
_FILE_SETTINGS = {"route.file", "route.overwrite"}  # no stage reads these
_LEVELS = {
    State.BLIND: DiagnosticStatus.ERROR,
    State.FAULT: DiagnosticStatus.ERROR,
    State.STARTING: DiagnosticStatus.WARN,
    State.BLOCKED: DiagnosticStatus.WARN,
    State.LOST: DiagnosticStatus.WARN,
}


class Stack:
    """The chosen stages. The camera goes with `ingest`, and the user's desk with `mission`.

    `route` goes with `mission` too, so that a route is saved by the process that learnt it. So
    does `recognition`, which takes the order.
    """

    def __init__(
        self,
        session: Session,
        config: Config,
        chosen: Collection[str],
        transport: str = "auto",
        sensor: str = "auto",
    ) -> None:
        for name in set(chosen) - set(STAGES):
            nearest = difflib.get_close_matches(name, [*STAGES, "guard"], n=1, cutoff=0.0)[0]
            raise SettingError(f"--nodes has no node {name!r}: did you mean {nearest}?")
        for name in _WITH_MISSION:
            if name in chosen and "mission" not in chosen:
                raise SettingError(f"--nodes has {name} but not mission: those two share a process")
        chosen = {*chosen, *_WITH_MISSION} if "mission" in chosen else chosen
        cv2.setNumThreads(1)  # on images this small, a pool costs more than it saves
        self._session = session
        self._stages = [StageNode(session, wire) for wire in WIRING if wire.name in chosen]
        nodes = {stage.wire.name: stage.node for stage in self._stages}
        self.config = config = parameters.with_overrides(config, nodes.values())
        for stage in self._stages:
            parameters.declare(stage.node, config, stage.build(config), self._reconfigure)

        host, ingest, mission = self._stages[0].node, nodes.get("ingest"), nodes.get("mission")
        self._motion = MotionFeed(host, config.guard, with_gyro=ingest is not None)
        self._camera = CameraFeed(ingest, config, transport, sensor) if ingest else None
        self._desk = (
            Desk(session, mission, config, self._motion, RouteClerk(self._route_stage))
            if mission
            else None
        )
        self._chain = Chain(self._stages, self._desk, config.guard)
        self._trouble = None if mission else host.create_publisher(String, names.TROUBLE, qos())
        self._diagnostics = host.create_publisher(DiagnosticArray, names.DIAGNOSTICS, qos(10))
        self._chores, self._diagnose = Every(0.2), Every(_DIAGNOSTICS_S)
        self._diagnosed_s = 0.0

    def run(self) -> None:
        """Loop until the session ends."""
        self._chain.warm_up(self.config)
        try:
            while self._session.alive:
                self._turn(self._session.now())
                if self._camera and self._camera.gathering:
                    time.sleep(_GATHER_S)
                self._session.wait(
                    self._inboxes(), _TICK_S, self._desk.services if self._desk else ()
                )
        finally:
            if self._desk:
                self._desk.clerk.close(self.config.route)

    def _route_stage(self) -> RouteStage:
        return next(each.stage for each in self._stages if isinstance(each.stage, RouteStage))

    def _inboxes(self) -> list[Inbox]:
        camera = self._camera.inboxes if self._camera else []
        return [*camera, *self._chain.remote.inboxes.values()]

    def _turn(self, now: Instant) -> None:
        chain, camera, desk = self._chain, self._camera, self._desk
        clock_s = (
            self._session.ros_time_s() if self._motion.stamp_s is None else self._motion.stamp_s
        )
        frame = camera.take(now, clock_s) if camera else None
        self._motion.listen(now)
        if desk:
            desk.listen(now, chain.failure(now))
        sensed = self._motion.around(frame, self.config.camera.delay_s) if frame else None
        chain.advance(sensed, now, self._motion.base_frame)

        own = chain.compiling or chain.failure(now)
        blind = camera.trouble(now) if camera else None
        if desk:
            desk.announce(own, blind)
        just_compiled = camera and not camera.matched and not chain.compiling
        if self._chores.due(now) or just_compiled:
            self._do_chores(now, own or blind)

    def _do_chores(self, now: Instant, trouble: Status | None) -> None:
        self._chain.match()
        if self._camera and not self._chain.compiling:
            self._camera.match(now)
        if self._desk:
            self._desk.goals.match()
        if self._trouble and trouble:
            self._trouble.publish(String(data=str(trouble)))
        if self._diagnose.due(now):
            self._publish_diagnostics(now)
        self._session.answer()

    def _publish_diagnostics(self, now: Instant) -> None:
        period_s, self._diagnosed_s = now.steady_s - self._diagnosed_s, now.steady_s
        report = [stage.diagnose(period_s) for stage in self._stages]
        if self._desk:
            level = _LEVELS.get(self._desk.status.state, DiagnosticStatus.OK)
            name = self._stages[0].node.resolve_topic_name(names.STATUS)
            report.append(DiagnosticStatus(level=level, name=name, message=str(self._desk.status)))
        header = to_header(self._session.ros_time_s(), "")
        self._diagnostics.publish(DiagnosticArray(header=header, status=report))

    def _reconfigure(self, changes: Mapping[str, object]) -> None:
        """Build every stage afresh, since each has learnt from the old settings."""
        config = self.config.updated(changes)
        if config == self.config:
            return
        if self._desk and changes.keys() <= _FILE_SETTINGS:
            self.config = self._desk.config = config
            return
        if not (self._desk and self._camera and len(self._stages) == len(WIRING)):
            raise SettingError("the stages run in several processes: set it and restart them")
        if self._desk.under_way or self._desk.clerk.teaching or self._chain.compiling:
            raise SettingError("the robot is busy: call vistars/stop, or wait until it is idle")
        fresh = [stage.wire.build(config) for stage in self._stages]
        self._camera.configure(config)
        for stage, built in zip(self._stages, fresh, strict=True):
            stage.adopt(built)
        self.config = self._desk.config = config
        self._desk.place(Task.STOP)
        self._chain.warm_up(config)
