"""The studies of repeating: clear routes, peers, new obstacles, untaught routes and joining."""

import itertools
import logging
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from ros2_vistars.core.pose import Pose
from ros2_vistars.evaluation.drives.drivers import PipelineDriver
from ros2_vistars.evaluation.drives.trials import SIMULATORS
from ros2_vistars.evaluation.episode import Driver
from ros2_vistars.evaluation.routes.baselines import CORRECTIONS, SnapshotDriver
from ros2_vistars.evaluation.routes.trials import Lesson, Repetition, lesson, repeat
from ros2_vistars.evaluation.studies import Figure, Setup
from ros2_vistars.sim.event_world import fitted, sensing
from ros2_vistars.sim.routes import another_day, elsewhere, make_course, obstructed, rig_for
from ros2_vistars.sim.scene import Scene

OURS = "mushroom body"

_UNTAUGHT = 50  # trials of each kind, away from any taught route
_LOST_WITHIN_M = 1.5  # the robot must say `lost` before it has driven this far
_log = logging.getLogger(__name__)


def clear(setup: Setup) -> Iterator[Figure]:
    """Repeat each seed's route on another day."""
    yield from _on_another_day(setup, OURS)


def peers(setup: Setup) -> Iterator[Figure]:
    """Repeat the same routes by each peer."""
    for method in CORRECTIONS:
        yield from _on_another_day(setup, method)


def obstacles(setup: Setup) -> Iterator[Figure]:
    """Repeat them with three new boxes on the way."""
    runs = []
    for seed, taught in _lessons(setup):
        scene = obstructed(taught.course, another_day(taught.course, seed), seed)
        runs.append(_repeat(setup, seed, taught, scene, OURS))
    yield from _counts("routes with new obstacles", OURS, runs)


def untaught(setup: Setup) -> Iterator[Figure]:
    """Order a repeat in a room that was never taught, then in the taught room but off the route."""
    lessons = list(itertools.islice(itertools.cycle(_lessons(setup)), _UNTAUGHT))
    rooms = {
        "another room": [make_course(setup.seeds.stop + i).scene for i in range(_UNTAUGHT)],
        "the same room": [elsewhere(taught.course, i) for i, (_, taught) in enumerate(lessons)],
    }
    for name, scenes in rooms.items():
        outcomes = [
            _repeat(setup, seed, taught, scene, OURS).outcome
            for (seed, taught), scene in zip(lessons, scenes, strict=True)
        ]
        lost = sum(o.ending == "lost" and o.distance_m < _LOST_WITHIN_M for o in outcomes)
        of = f"of {len(outcomes)}"
        yield Figure(f"put in {name}: lost within 1.5 m", OURS, lost, of)
        for ending in ("arrived", "missed", "contact"):
            count = sum(outcome.ending == ending for outcome in outcomes)
            yield Figure(f"put in {name}: {ending}", OURS, count, of)


def joining(setup: Setup) -> Iterator[Figure]:
    """Start 4 m from the end, up to 0.1 m aside and facing any way."""
    runs = []
    for seed, taught in _lessons(setup):
        aside_m, turn_rad = np.random.default_rng(seed).uniform((-0.1, -np.pi), (0.1, np.pi))
        start = Pose(*taught.course.poses()[-200].tolist()).then(Pose(0.0, aside_m, turn_rad))
        scene = replace(another_day(taught.course, seed), start=start)
        runs.append(_repeat(setup, seed, taught, scene, OURS))
    yield from _counts("joining part-way", OURS, runs)


def _lessons(setup: Setup) -> Iterator[tuple[int, Lesson]]:
    return (
        (seed, lesson(seed, setup.config, setup.simulator, setup.route_m, setup.sensor))
        for seed in setup.seeds
    )


def _on_another_day(setup: Setup, method: str) -> Iterator[Figure]:
    runs = [
        _repeat(setup, seed, taught, another_day(taught.course, seed), method)
        for seed, taught in _lessons(setup)
    ]
    yield from _counts("routes", method, runs)
    errors_cm = [100 * run.lateral_rms_m for run in runs]
    yield Figure("routes: lateral RMS, all", method, np.sqrt(np.mean(np.square(errors_cm))), "cm")
    yield Figure("routes: lateral RMS, median route", method, float(np.median(errors_cm)), "cm")
    yield Figure("routes: lateral RMS, worst route", method, max(errors_cm), "cm")


def _counts(what: str, method: str, runs: list[Repetition]) -> Iterator[Figure]:
    outcomes, of = [run.outcome for run in runs], f"of {len(runs)}"
    yield Figure(f"{what}: finished within 0.15 m", method, sum(o.success for o in outcomes), of)
    yield Figure(f"{what}: contact", method, sum(o.contact for o in outcomes), of)
    if misses_m := [o.miss_m or 0.0 for o in outcomes if o.ending in ("arrived", "missed")]:
        yield Figure(f"{what}: farthest stop from the end", method, 100 * max(misses_m), "cm")


def _repeat(setup: Setup, seed: int, taught: Lesson, scene: Scene, method: str) -> Repetition:
    rig = fitted(rig_for(seed, 1), setup.sensor)
    config = rig.told(setup.config)
    driver: Driver = PipelineDriver(config)
    if method != OURS:
        driver = SnapshotDriver(config, taught.route, taught.snapshots, CORRECTIONS[method])
    with closing(SIMULATORS[setup.simulator](scene, rig)) as world:
        run = repeat(sensing(world, setup.sensor), driver, taught.route, taught.path_m)
    ending, gone_m, off_cm = run.outcome.ending, run.outcome.distance_m, 100 * run.lateral_rms_m
    _log.info("route %d, %s: %s after %.1f m, %.1f cm RMS", seed, method, ending, gone_m, off_cm)
    return run
