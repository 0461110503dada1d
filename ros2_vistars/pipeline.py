"""The wiring table, and the whole chain in one call."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np

from ros2_vistars.config import Config
from ros2_vistars.core import records
from ros2_vistars.core.camera import Lens
from ros2_vistars.core.looming import Looming
from ros2_vistars.core.mushroom import MushroomSettings
from ros2_vistars.core.obstacles import Mover, Segments, Surroundings
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.core.route_graph import RouteGraph
from ros2_vistars.core.spikes import from_columns
from ros2_vistars.stages.flow.stage import FlowStage
from ros2_vistars.stages.guard.stepped import SteppedGuard
from ros2_vistars.stages.heading.stage import HeadingStage
from ros2_vistars.stages.ingest.stage import IngestStage
from ros2_vistars.stages.looming.stage import LoomingStage, warm_up_growth
from ros2_vistars.stages.memory.grid import warm_up_grid
from ros2_vistars.stages.memory.stage import MemoryStage
from ros2_vistars.stages.mission.stage import MissionStage
from ros2_vistars.stages.published.objects import ObjectMap, TemplateLooming
from ros2_vistars.stages.published.persistence import Persistence
from ros2_vistars.stages.recognition.stage import RecognitionStage
from ros2_vistars.stages.route.stage import RouteStage
from ros2_vistars.stages.segmentation.objects import warm_up_movers
from ros2_vistars.stages.segmentation.stage import SegmentationStage
from ros2_vistars.stages.steering.movers import Encounter
from ros2_vistars.stages.steering.stage import SteeringStage
from ros2_vistars.wiring import Stage, Wire, as_published, with_plugins

# `sensed` and `order` come from outside.
# fmt: off
WIRING = (
    Wire("ingest", lambda c: IngestStage(c.camera, c.events),
         takes=("sensed",), gives="view"),
    Wire("flow", lambda c: FlowStage(c.flow),
         takes=("view",), takes_late=("motion",), gives="flow"),
    Wire("heading", lambda c: HeadingStage(c.heading, c.robot),
         takes=("flow", "view"), gives="motion"),
    Wire("looming", lambda c: LoomingStage(c.looming, c.robot),
         takes=("view", "flow", "motion"), gives="looming"),
    Wire("segmentation", lambda c: SegmentationStage(c.segmentation, c.robot, c.contours),
         takes=("view", "flow", "motion", "looming"), gives="segments"),
    Wire("memory", lambda c: MemoryStage(c.memory, c.robot, c.segmentation.slowest_mover_m_s),
         takes=("view", "motion", "segments", "looming"), gives="surroundings"),
    Wire("route", lambda c: RouteStage(c.route, c.contours, _mushroom(c)),
         takes=("order", "view", "motion", "surroundings"), takes_late=("intent",), gives="cue"),
    Wire("recognition", lambda c: RecognitionStage(c.target),
         takes=("order", "view", "motion"), takes_late=("intent",), gives="sighting"),
    Wire("mission", lambda c: MissionStage(c.mission, c.robot),
         takes=("order", "view", "surroundings", "cue", "sighting", "motion"), gives="intent"),
    Wire("steering", lambda c: SteeringStage(c.steering, c.robot),
         takes=("intent", "surroundings", "looming"), gives="steering"),
)
# `model.profile=published` puts these in place of the stages with the same names.
PUBLISHED_WIRING = (
    Wire("looming", lambda c: TemplateLooming(),
         takes=("flow", "motion"), gives="looming"),
    Wire("segmentation", lambda c: ObjectMap(c.model, c.robot),
         takes=("flow", "motion", "looming"), gives="segments"),
    Wire("memory", lambda c: Persistence(c.model),
         takes=("view", "segments"), gives="surroundings"),
)
# fmt: on

PARTS = ("drive", "events", "seek", "routes")  # of the kernels; the others need the first's
_LENS = Lens(160, 120, 133.0, 133.0, 79.5, 59.5, distortion=(0.01,))  # for the warm-up


@dataclass(frozen=True)
class Step:
    """Every record of one pass down the chain."""

    sensed: records.Sensed
    order: records.Order
    view: records.View
    flow: records.Flow
    motion: records.SelfMotion
    looming: Looming
    segments: Segments
    surroundings: Surroundings
    cue: records.Cue
    sighting: records.Sighting
    intent: records.Intent
    steering: records.Steering
    command: Command = STOP  # what the guard lets through to the wheels
    extras: dict[str, Any] = field(default_factory=dict)  # from a user's own stages, by name


def _mushroom(config: Config) -> MushroomSettings:
    """KC-KC order is the paper's mechanism, so the published profile always has it."""
    is_published = config.model.profile == "published"
    return replace(config.mushroom, order=True) if is_published else config.mushroom


def wiring_for(config: Config) -> tuple[Wire, ...]:
    """Return `WIRING` with the profile's stages and the user's own in their places."""
    is_published = config.model.profile == "published"
    return with_plugins(as_published(WIRING, PUBLISHED_WIRING) if is_published else WIRING, config)


def builtin_stage(name: str, config: Config) -> Stage:
    """Return a new stage as `WIRING` builds it, for a plug-in that adds to what it does."""
    return {wire.name: wire for wire in WIRING}[name].build(config)


class Pipeline:
    """All the stages in one process, with no ROS."""

    def __init__(self, config: Config, wiring: Sequence[Wire] | None = None) -> None:
        wiring = wiring_for(config) if wiring is None else wiring
        self._extras = {wire.gives for wire in wiring} - {wire.gives for wire in WIRING}
        self._stages = [(wire, wire.build(config)) for wire in wiring]
        self._guard = SteppedGuard(config.guard, config.robot)
        self._before: dict[str, Any] = {}

    @property
    def executive(self) -> MissionStage:
        """The mission stage, which pauses, resumes, and gives each order's result."""
        return next(stage for _, stage in self._stages if isinstance(stage, MissionStage))

    def step(self, sensed: records.Sensed, order: records.Order) -> Step:
        """Take one frame from pixels to a command for the wheels."""
        now: dict[str, Any] = {"sensed": sensed, "order": order}
        for wire, stage in self._stages:
            late = map(self._before.get, wire.takes_late)
            now[wire.gives] = stage.step(*map(now.get, wire.takes), *late)
        self._before = now
        command = self._guard.step(sensed, now["steering"].request)
        if self._extras:
            usual = {name: now[name] for name in now.keys() - self._extras}
            return Step(**usual, command=command, extras={n: now[n] for n in self._extras})
        return Step(**now, command=command)

    @property
    def routes(self) -> RouteStage:
        """The route stage, which marks places and keeps what drives have learnt."""
        return next(stage for _, stage in self._stages if isinstance(stage, RouteStage))

    def taught(self) -> RouteGraph:
        """Return the route graph with what the latest teaching has learnt."""
        return self.routes.taught()


def warm_up(config: Config, parts: Collection[str] = PARTS) -> None:
    """Compile or load these parts' kernels, on made-up drives, so that no real frame waits."""
    config = config.updated({"route.spacing_m": 0.05})
    if "drive" in parts:
        for with_odometry in (True, False):
            _rehearse(config, records.Order(1, records.Task.GOAL, (2.0, 0.0)), with_odometry)
        warm_up_growth()
        warm_up_movers()
        warm_up_grid(config.robot)
        Encounter(Mover(1.0, 0.0, 0.0, 0.0, 0.0), Pose(), 0.0).passes_by()
    if "events" in parts:
        _rehearse_events(config)
    if "seek" in parts and config.target.pictures:
        picture = np.random.default_rng(0).integers(0, 256, (48, 48), dtype=np.uint8)
        _rehearse(config, records.Order(1, records.Task.SEEK, pictures=(picture,)), True)
    if "routes" in parts:
        route = _rehearse(config, records.Order(1, records.Task.TEACH), True).taught()
        _rehearse(config, records.Order(1, records.Task.REPEAT, route=route), True)


def _rehearse(config: Config, order: records.Order, with_odometry: bool) -> Pipeline:
    noise = np.random.default_rng(0).integers(0, 256, (30, 40), dtype=np.uint8)
    pipeline = Pipeline(config)
    for index in range(6):
        grown = cv2.resize(noise, (160 + 8 * index, 120 + 6 * index))
        image = np.array(grown[3 * index :, 4 * index :][:120, :160], np.uint8)
        stamp_s = 0.1 * index
        odometry = (records.Odometry(stamp_s - config.camera.delay_s, Pose(0.02 * index)),)
        frame = records.Frame(stamp_s, image, _LENS)
        pipeline.step(records.Sensed(frame, odometry * with_odometry), order)
    return pipeline


def _rehearse_events(config: Config) -> None:
    rows, columns = np.indices((120, 24)).reshape(2, -1)
    pipeline = Pipeline(config)
    for index in range(3):
        bar = from_columns(np.arange(len(rows)), columns + 8 * index, rows, rows + 1)
        events = records.Events(0.1 * index, 0.1, 100_000 * index, 160, 120, bar, _LENS)
        pipeline.step(records.Sensed(events), records.Order())
