"""What repeating costs in time and memory: against DIS flow, and on a route of a kilometre."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ros2_vistars.config import Config
from ros2_vistars.core.arrays import Doubles
from ros2_vistars.evaluation.drives.drivers import PipelineDriver
from ros2_vistars.evaluation.routes.driving import OURS
from ros2_vistars.evaluation.routes.trials import Lesson, Repetition, lesson, repeat
from ros2_vistars.evaluation.studies import Figure, Setup
from ros2_vistars.io.route_file import write_route
from ros2_vistars.pipeline import warm_up
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.routes import another_day, rig_for
from ros2_vistars.sim.world import Truth
from ros2_vistars.stages.flow.opencv import DisFlow
from ros2_vistars.stages.mission.stage import MissionStage
from ros2_vistars.stages.route.stage import RouteStage

_PEER_EVERY = 20  # the peer is timed on one frame in this many


class _Timed(NamedTuple):
    run: Repetition
    costs: Doubles  # of each frame, in units of DIS fast's CPU time during the same drive


def speed(setup: Setup) -> Iterator[Figure]:
    """Time the route and mission stages over 20 m at 30 Hz, from the first frame on."""
    seed = setup.seeds[0]
    costs = _timed(seed, setup.config, lesson(seed, setup.config, length_m=20.0), 30.0, 3).costs
    yield Figure("repeating at 30 Hz: mean frame", OURS, costs.mean(), "x DIS fast")
    yield Figure("repeating at 30 Hz: dearest frame", OURS, costs.max(), "x DIS fast")


def long_route(setup: Setup) -> Iterator[Figure]:
    """Teach and repeat 20 m and 1 km, at 10 Hz."""
    seed = setup.seeds[0]
    for length_m in (20.0, 1000.0):
        taught = lesson(seed, setup.config, length_m=length_m)
        (outcome, rms_m), costs = _timed(seed, setup.config, taught, 10.0, 1)
        with tempfile.TemporaryDirectory() as folder:
            write_route(Path(folder, "route.npz"), taught.route)
            file_bytes = Path(folder, "route.npz").stat().st_size
        what, per_kb_m = f"{length_m:g} m", 1e-3 / length_m
        yield Figure(f"{what}: finished within 0.15 m", OURS, outcome.success, "of 1")
        yield Figure(f"{what}: lateral RMS", OURS, 100 * rms_m, "cm")
        yield Figure(f"{what}: mean frame", OURS, costs.mean(), "x DIS fast")
        yield Figure(f"{what}: file", OURS, file_bytes * per_kb_m, "kB/m")
        yield Figure(f"{what}: memory", OURS, taught.route.memory_bytes * per_kb_m, "kB/m")
        snapshot_bytes = sum(snapshot.size for snapshot in taught.snapshots)
        yield Figure(f"{what}: memory", "image correlation", snapshot_bytes * per_kb_m, "kB/m")


def _timed(seed: int, config: Config, taught: Lesson, rate_hz: float, copies: int) -> _Timed:
    """Run copies of the two stages beside the drive. A frame costs what its quickest copy took."""
    rig, dis = rig_for(seed, 1, rate_hz=rate_hz), DisFlow()
    config = rig.told(config)
    warm_up(config)
    driver = PipelineDriver(config)
    twins = [
        (
            RouteStage(config.route, mushroom=config.mushroom),
            MissionStage(config.mission, config.robot),
        )
        for _ in range(copies)
    ]
    costs_s: list[float] = []
    peers_s: list[float] = []
    images: list[np.ndarray] = []

    def measure(_: Truth) -> None:
        step, took_s = driver.last, []
        for route, mission in twins:
            started_s = time.thread_time()
            cue = route.step(step.order, step.view, step.motion, step.surroundings)
            mission.step(step.order, step.view, step.surroundings, cue)
            took_s.append(time.thread_time() - started_s)
        costs_s.append(min(took_s))
        images[:] = [*images[-1:], step.view.image]
        if len(costs_s) % _PEER_EVERY == 0:
            started_s = time.thread_time()
            dis.dense(*images)
            peers_s.append(time.thread_time() - started_s)

    world = BuiltinWorld(another_day(taught.course, seed), rig)
    run = repeat(world, driver, taught.route, taught.path_m, measure)
    return _Timed(run, np.array(costs_s) / np.median(peers_s))
