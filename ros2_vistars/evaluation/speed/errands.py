"""What an errand costs in time and memory: in one flat, and with 2 km of other routes beside it."""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ros2_vistars.config import Config
from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Order, Task
from ros2_vistars.core.route_graph import Place, RouteGraph
from ros2_vistars.evaluation.drives.drivers import PipelineDriver
from ros2_vistars.evaluation.routes.driving import OURS
from ros2_vistars.evaluation.routes.errands import TaughtFlat, taught_flat, visit
from ros2_vistars.evaluation.studies import Figure, Setup
from ros2_vistars.io.route_file import write_route
from ros2_vistars.pipeline import Pipeline, Step, warm_up
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.routes import relit, rig_for
from ros2_vistars.stages.flow.opencv import DisFlow

NETWORK_M = 2000.0  # the total length of the large network's routes
NETWORK_PLACES = 200  # and its number of places

_RATE_HZ = 30.0  # a Pi camera's frame rate
_WAKES_AT = 60  # of the tours' poses, 2 cm apart
_WAKES_ASIDE = Pose(0.0, 0.1, 2.0)
_PEER_EVERY = 10  # frames
_REPLAYS = 2  # a frame costs what its quicker replay took, which leaves out interruptions


class _Timed(NamedTuple):
    is_exact: bool
    found_s: float  # from the order until the robot sets off
    costs: Doubles  # of each frame's whole chain, in units of DIS fast's CPU time
    is_driving: np.ndarray


def study(setup: Setup) -> Iterator[Figure]:
    """Wake up beside a route and go to the desk. The other routes are copies of the next flat's."""
    seed = setup.seeds[0]
    taught, other = (taught_flat(each, setup.config) for each in (seed, seed + 1))
    warm_up(setup.config)
    for graph in (taught.graph, enlarged(taught.graph, other.graph)):
        what = f"{graph.length_m:.0f} m and {len(graph.places)} places"
        timed = _timed(seed, setup.config, taught._replace(graph=graph))
        yield Figure(f"{what}: arrived", OURS, timed.is_exact, "of 1")
        yield Figure(f"{what}: found after", OURS, timed.found_s, "s")
        for phase, frames in (("driving", timed.is_driving), ("waking", ~timed.is_driving)):
            if frames.any():
                costs = timed.costs[frames]
                yield Figure(f"{what}, {phase}: mean frame", OURS, costs.mean(), "x DIS fast")
                yield Figure(f"{what}, {phase}: worst frame", OURS, costs.max(), "x DIS fast")
    for what, size in (("file", _file_bytes(taught.graph)), ("memory", taught.graph.memory_bytes)):
        yield Figure(f"one flat: {what}", OURS, size / 1000 / taught.graph.length_m, "kB/m")


def enlarged(graph: RouteGraph, other: RouteGraph) -> RouteGraph:
    """Return a graph with copies of another's routes, junctions and places, up to 2 km."""
    routes = tuple(replace(route, camera=graph.routes[0].camera) for route in other.routes)
    while graph.length_m < NETWORK_M:
        first = len(graph.routes)
        junctions = [
            junction._replace(
                here=junction.here._replace(route=first + junction.here.route),
                there=junction.there._replace(route=first + junction.there.route),
            )
            for junction in other.junctions
        ]
        places = [
            Place(f"{name}{first}", spot._replace(route=first + spot.route))
            for name, spot in other.places
        ]
        graph = replace(
            graph,
            routes=graph.routes + routes,
            junctions=(*graph.junctions, *junctions),
            places=(*graph.places, *places)[:NETWORK_PLACES],
        )
    return graph


def _file_bytes(graph: RouteGraph) -> int:
    with tempfile.TemporaryDirectory() as folder:
        write_route(Path(folder, "route.npz"), graph)
        return Path(folder, "route.npz").stat().st_size


def _timed(seed: int, config: Config, taught: TaughtFlat) -> _Timed:
    """Drive once, and then time replays of that drive, in which the simulator takes no part."""
    flat, graph, places = taught
    rig, dis = rig_for(seed, 1, rate_hz=_RATE_HZ), DisFlow()
    start = Pose(*flat.poses()[_WAKES_AT].tolist()).then(_WAKES_ASIDE)
    world = BuiltinWorld(replace(relit(flat.scene, seed), start=start), rig)
    driver, steps = PipelineDriver(rig.told(config)), list[Step]()
    order = Order(1, Task.VISIT, route=graph, yaw_rad=0.0, place="desk")
    errand = visit(world, driver, order, places["desk"], lambda _: steps.append(driver.last))
    costs_s, peers_s = np.empty((_REPLAYS, len(steps))), []
    for took_s in costs_s:
        pipeline = Pipeline(rig.told(config))
        for index, step in enumerate(steps):
            started_s = time.thread_time()
            pipeline.step(step.sensed, order)
            took_s[index] = time.thread_time() - started_s
            if index % _PEER_EVERY == 1:
                started_s = time.thread_time()
                dis.dense(steps[index - 1].view.image, step.view.image)
                peers_s.append(time.thread_time() - started_s)
    is_driving = np.maximum.accumulate([step.command.linear_m_s > 0 for step in steps])
    has_set_off = [step.cue.path is not None and step.cue.turn_rad is None for step in steps]
    found_s = has_set_off.index(True) / _RATE_HZ if any(has_set_off) else np.nan
    return _Timed(errand.is_exact, found_s, costs_s.min(axis=0) / np.median(peers_s), is_driving)
