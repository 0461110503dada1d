"""One process's share of the nodes, with their sensors, their parameters and their loop."""

import difflib
import time
from collections.abc import Collection, Mapping, Sequence
from importlib.util import find_spec

import cv2
from std_msgs.msg import String

from ros2_vistars.config import Config
from ros2_vistars.core.errors import SettingError
from ros2_vistars.pipeline import PARTS, wiring_for
from ros2_vistars.ros import codec, names, parameters
from ros2_vistars.ros.claim import Claim
from ros2_vistars.ros.inbox import Inbox, qos
from ros2_vistars.ros.nodes.chain import Chain
from ros2_vistars.ros.nodes.exchange import OrderPublisher
from ros2_vistars.ros.nodes.goals import GoalFrames
from ros2_vistars.ros.nodes.map_frame import MapFrame
from ros2_vistars.ros.nodes.mission import MissionInterface
from ros2_vistars.ros.nodes.route_link import RemoteRouteStore, RouteStoreServer
from ros2_vistars.ros.nodes.route_store import RouteStore
from ros2_vistars.ros.nodes.services import Services
from ros2_vistars.ros.nodes.stage_node import StageNode
from ros2_vistars.ros.outputs.diagnostics import DiagnosticsPublisher
from ros2_vistars.ros.outputs.navigation import Setup
from ros2_vistars.ros.sensors.camera import CameraFeed
from ros2_vistars.ros.sensors.motion import MotionFeed
from ros2_vistars.ros.sensors.transforms import TransformFeed
from ros2_vistars.ros.session import Period, Session
from ros2_vistars.stages.guard.watchdog import Instant
from ros2_vistars.stages.mission.stage import MissionStage
from ros2_vistars.stages.route.stage import RouteStage
from ros2_vistars.wiring import Wire

_TICK_S = 0.06  # a little over a 20 Hz camera's period, so that its frames do the waking
_GATHER_S = 0.008  # waking for each packet of events would cost more than decoding it
_HOUSEKEEPING_S = 0.2  # between checks of the ROS graph, which are too slow for every frame
_LAST_RESULT_S = 0.3  # for an action's client to be told that the stack is ending
_COMPANIONS = {"mission": ("route", "recognition"), "segmentation": ("looming",)}
_FILE_SETTINGS = {"route.file", "route.overwrite"}  # no stage reads these


def choose_stages(words: Collection[str], wiring: Sequence[Wire]) -> list[Wire]:
    """Return the stages that `--nodes` names. A word with a minus sign leaves that stage out.

    A user's stage that changes another's record runs wherever that one does.
    """
    known = [wire.name for wire in wiring]
    for name in {word.removeprefix("-") for word in words} - {*known, "all", "stages", "guard"}:
        nearest = difflib.get_close_matches(name, [*known, "guard"], n=1, cutoff=0.0)[0]
        raise SettingError(f"--nodes has no node {name!r}: did you mean {nearest}?")
    wanted = {*words, *known} if {"all", "stages"} & {*words} else {*words}
    wanted = wanted.union(*(_COMPANIONS.get(word, ()) for word in words))
    given = {w.gives for w in wiring if w.name in wanted and f"-{w.name}" not in words}
    if not given:
        raise SettingError("--nodes leaves no stage to run: name one, or give stages")
    return [wire for wire in wiring if wire.gives in given]


class Stack:
    """The chosen stages. The camera goes with `ingest`, and the route's file with `route`.

    `nodes` holds each stage's rclpy node, to which timers and subscriptions may be added.
    """

    def __init__(
        self,
        session: Session,
        config: Config,
        chosen: Collection[str] = ("stages",),
        transport: str = "auto",
        sensor: str = "auto",
        parts: Collection[str] = PARTS,
    ) -> None:
        """`parts` names the kernels to load at the start. Any other stalls its first step."""
        cv2.setNumThreads(1)  # on images this small, a pool costs more than it saves
        self._session = session
        wiring = wiring_for(config)
        wires = choose_stages(chosen, wiring)
        last_givers = {wire.gives: wire for wire in wires}.values()
        self._stages = {w.name: StageNode(session, w, w in last_givers) for w in wires}
        self._runs_all = len(wires) == len(wiring)
        self.nodes = nodes = {name: stage.node for name, stage in self._stages.items()}
        self.config = config = parameters.with_overrides(config, nodes.values())
        for stage in self._stages.values():
            parameters.declare(stage.node, config, stage.build(config), self._reconfigure)

        host, ingest = next(iter(nodes.values())), nodes.get("ingest")
        session.log_to_rosout(nodes.get("mission", host))
        self._motion = MotionFeed(host, config.guard, with_gyro=ingest is not None)
        self._transforms = TransformFeed(host)
        tree = self._transforms.tree
        self._camera = CameraFeed(ingest, config, tree, transport, sensor) if ingest else None
        self._routes = RouteStore(self._route_stage, lambda: self.config.route)
        alone = "route" in nodes and "mission" not in nodes
        self._route_server = RouteStoreServer(nodes["route"], self._routes) if alone else None
        self._mission = self._open_mission() if "mission" in nodes else None
        self._faults = None if self._mission else host.create_publisher(String, names.FAULTS, qos())
        self._chain = Chain([*self._stages.values()], self._mission, config.guard)
        self._diagnostics = DiagnosticsPublisher(host, self._stages.values())
        self._housekeeping = Period(_HOUSEKEEPING_S)
        self._parts = {*parts}
        if sensor == "frames" or (sensor == "auto" and ingest):  # until events are offered
            self._parts.discard("events")
        if "route" not in nodes:
            self._parts.discard("routes")
        if "recognition" not in nodes or not config.target.pictures:
            self._parts.discard("seek")

    def run(self) -> None:
        """Loop until the session ends."""
        self._chain.warm_up(self.config, self._parts)
        try:
            while self._session.alive:
                self._turn(self._session.now())
                if self._camera and self._camera.gathering:
                    time.sleep(_GATHER_S)
                self._session.wait(self._inboxes(), _TICK_S)
            self._end_drive()
        finally:
            self._routes.close()

    def _open_mission(self) -> MissionInterface:
        """Make the mission node's topics, services and actions."""
        stage, session = self._stages["mission"], self._session
        if not isinstance(stage.stage, MissionStage):
            raise SettingError("stages.mission must be a subclass of MissionStage to drive a robot")
        routes = self._routes if "route" in self._stages else RemoteRouteStore(session)
        map_frame = MapFrame(stage.node, self._motion, self._transforms)
        frames = GoalFrames(self._motion, self._transforms, map_frame, routes.find)
        mission = MissionInterface(session, stage, self.config, frames, routes)
        if not {*_COMPANIONS["mission"]} <= self._stages.keys():
            mission.order_publisher = OrderPublisher(stage.node)
            mission.order_publisher.send(mission.executive.order)
        self._claim = Claim(stage.node, names.STATUS)
        self._services = Services(mission)
        self._actions = None
        if find_spec("nav2_msgs"):
            from ros2_vistars.ros.nodes.actions import Nav2Actions

            self._actions = Nav2Actions(mission)
        return mission

    def _route_stage(self) -> RouteStage:
        stage = self._stages["route"].stage
        if not isinstance(stage, RouteStage):
            raise SettingError("stages.route must be a subclass of RouteStage to keep routes")
        return stage

    def _inboxes(self) -> list[Inbox]:
        camera = self._camera.inboxes if self._camera else []
        calls = [self._route_server.calls] if self._route_server else []
        return [*camera, *calls, *self._chain.remote.inboxes.values()]

    def _turn(self, now: Instant) -> None:
        chain, camera, mission, motion = self._chain, self._camera, self._mission, self._motion
        clock_s = self._session.ros_time_s() if motion.stamp_s is None else motion.stamp_s
        frame = camera.take(now, clock_s) if camera else None
        motion.listen(now)
        blind = camera.fault(now) if camera else None
        if mission:
            mission.listen(now, chain.fault(now), blind)
            self._services.take_goals()
        elif self._route_server:
            self._route_server.serve()
        sensed = motion.around(frame, self.config.camera.delay_s) if frame else None
        chain.advance(sensed, now, Setup(self.config, motion.base_frame, motion.world_frame))
        if mission:
            mission.announce(chain.fault(now))

        just_compiled = camera and not camera.matched and not chain.compiling
        if self._housekeeping.due(now) or just_compiled:
            self._keep_house(now)
            if self._faults and (fault := chain.fault(now) or blind):
                self._faults.publish(codec.to_string(fault))

    def _keep_house(self, now: Instant) -> None:
        """Follow the graph, and publish what is not tied to a frame."""
        self._transforms.listen()
        self._chain.match()
        if self._camera and not self._chain.compiling:
            self._match_camera(self._camera, now)
        if self._mission:
            self._claim.renew()
            self._mission.follow_frames()
            self._services.follow_up()
            if self._actions:
                self._actions.publish_feedback()
        if "route" in self._stages and isinstance(self._stages["route"].stage, RouteStage):
            self._routes.tend()
        status = self._mission.status if self._mission else None
        self._diagnostics.publish(now, self._session.ros_time_s(), status)

    def _match_camera(self, camera: CameraFeed, now: Instant) -> None:
        """Subscribe to events only once their kernels are loaded, so that none is dropped."""
        if "events" not in self._parts and camera.events_offered:
            self._parts.add("events")
            self._chain.warm_up(self.config, ("events",))
        else:
            camera.match(now, "events" in self._parts)

    def _end_drive(self) -> None:
        if self._mission and self._mission.executive.driving:
            self._mission.stop("the stack was shut down")
            if self._actions and self._actions.busy:
                self._claim.renew()  # any message lets the executor finish the action
                self._session.wait(timeout_s=_LAST_RESULT_S)

    def _reconfigure(self, changes: Mapping[str, object]) -> None:
        """Apply a change of parameters, or raise to refuse it."""
        config = self.config.updated(changes)
        if config == self.config:
            return
        if all(name.startswith("steering.") for name in changes) and "steering" in self._stages:
            self._stages["steering"].build(config)  # it learns nothing, so a drive carries on
        elif not changes.keys() <= _FILE_SETTINGS:
            self._rebuild(config)
        self.config = config
        if self._mission:
            self._mission.config = config

    def _rebuild(self, config: Config) -> None:
        """Build every stage afresh, since each has learnt from the old settings."""
        mission, stages = self._mission, self._stages.values()
        if not (mission and self._camera and self._runs_all):
            raise SettingError("the stages run in several processes: set it and restart them")
        if mission.executive.driving or self._routes.teaching or self._chain.compiling:
            raise SettingError("the robot is busy: call vistars/stop, or wait until it is idle")
        fresh = [stage.wire.build(config) for stage in stages]
        self._camera.configure(config)
        for stage, built in zip(stages, fresh, strict=True):
            stage.adopt(built)
        self._chain.warm_up(config, {*self._parts, "seek"})
        mission.announce(self._chain.fault(mission.now))
        mission.stop()
