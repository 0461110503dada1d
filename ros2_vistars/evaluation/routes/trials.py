"""Teaching a simulated course and repeating it, scored from the truth."""

import functools
import math
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

import numpy as np

from ros2_vistars.config import Config
from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Order, Task
from ros2_vistars.core.route_graph import RouteGraph
from ros2_vistars.evaluation.drives.drivers import PipelineDriver
from ros2_vistars.evaluation.drives.trials import SIMULATORS
from ros2_vistars.evaluation.episode import Driver, Outcome, run_episode
from ros2_vistars.evaluation.routes.baselines import patch_normalised
from ros2_vistars.sim.event_world import fitted, sensing
from ros2_vistars.sim.route_guide import guide
from ros2_vistars.sim.routes import Course, make_course, rig_for
from ros2_vistars.sim.world import Truth, World

TEACHING_HZ = 10.0  # half of the repeat's, which the distance clock makes no matter

_NEAR_POINTS = 300  # of the taught path are searched to each side of the last nearest


class Lesson(NamedTuple):
    """A course, and what teaching it gave."""

    course: Course
    route: RouteGraph
    path_m: Doubles  # (n, 2) where the robot truly went
    snapshots: list[Floats]  # for the peers
    end: Pose = Pose()  # where the robot truly stopped


class Repetition(NamedTuple):
    """How a repeat went."""

    outcome: Outcome
    lateral_rms_m: float  # from the truly taught path, by distance, the displaced start included


def teach(
    world: World,
    course: Course,
    driver: Driver,
    watch: Callable[[Truth], None] | None = None,
    graph: RouteGraph | None = None,
) -> Doubles:
    """Drive a course by hand while a driver learns it, and return the true path."""
    path_m = [world.truth.pose[:2]]
    for command in guide(world, course):
        driver.step(world.step(command), Order(1, Task.TEACH, route=graph))
        path_m.append(world.truth.pose[:2])
        if watch:
            watch(world.truth)
    return np.array(path_m)


@functools.lru_cache(maxsize=64)
def lesson(
    seed: int,
    config: Config,
    simulator: str = "builtin",
    length_m: float | None = None,
    sensor: str = "frames",
    loops: bool = True,
) -> Lesson:
    """Teach a seed's course. The studies of one run share the result."""
    course = make_course(seed, length_m, loops)
    rig = fitted(rig_for(seed, 0, rate_hz=TEACHING_HZ), sensor)
    driver, snapshots = PipelineDriver(rig.told(config)), []

    def keep_snapshot(_: Truth) -> None:
        if driver.last.cue.spikes:
            snapshots.append(patch_normalised(driver.last.view.image))

    with closing(SIMULATORS[simulator](course.scene, rig)) as world:
        path_m = teach(sensing(world, sensor), course, driver, keep_snapshot)
    return Lesson(course, driver.pipeline.taught(), path_m, snapshots, world.truth.pose)


def repeat(
    world: World,
    driver: Driver,
    route: RouteGraph,
    taught_m: Doubles,
    watch: Callable[[Truth], None] | None = None,
) -> Repetition:
    """Repeat a route whose true path is known."""
    driven_m = [world.truth.pose[:2]]

    def follow(truth: Truth) -> None:
        driven_m.append(truth.pose[:2])
        if watch:
            watch(truth)

    outcome = run_episode(world, driver, follow, Order(1, Task.REPEAT, route=route))
    return Repetition(outcome, lateral_rms_m(taught_m, np.array(driven_m)))


def lateral_rms_m(taught_m: Doubles, driven_m: Doubles) -> float:
    """Return the driven path's distance from the stretch of the taught one that it is on."""
    taught, nearest, squares = _evenly(taught_m, 0.005), 0, []
    for point in _evenly(driven_m, 0.02):
        first = max(nearest - _NEAR_POINTS, 0)
        gaps_m = np.abs(taught[first : nearest + _NEAR_POINTS] - point)
        nearest = max(nearest, first + int(gaps_m.argmin()))
        squares.append(gaps_m.min() ** 2)
    return math.sqrt(np.mean(squares))


def _evenly(path_m: Doubles, step_m: float) -> np.ndarray:
    points = path_m @ (1, 1j)
    along_m = np.abs(np.diff(points, prepend=points[0])).cumsum()
    return np.interp(np.arange(0.0, along_m[-1] + step_m, step_m), along_m, points)
