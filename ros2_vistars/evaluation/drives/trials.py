"""The benchmark's drives: what names one, and running many at once."""

import functools
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import cv2
from joblib import Parallel, delayed, parallel_config

from ros2_vistars.config import Config
from ros2_vistars.core.camera import Lens
from ros2_vistars.core.plugins import construct, load_class
from ros2_vistars.evaluation.drives.baselines import BalanceDriver, BlindDriver
from ros2_vistars.evaluation.drives.drivers import PipelineDriver
from ros2_vistars.evaluation.drives.range_baseline import RangeDriver
from ros2_vistars.evaluation.drives.venue import Venue
from ros2_vistars.evaluation.episode import Driver, Outcome, run_episode
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.event_world import fitted, sensing
from ros2_vistars.sim.gazebo.world import GazeboWorld
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Scene
from ros2_vistars.sim.world import RiggedWorld

SIMULATORS: dict[str, Callable[[Scene, Rig], RiggedWorld]] = {
    "builtin": BuiltinWorld,
    "gazebo": GazeboWorld,
}
DRIVERS: dict[str, Callable[[Config, RiggedWorld], Driver]] = {
    "vistars": lambda config, _: PipelineDriver(config),
    "blind": lambda config, _: BlindDriver(config),
    "balance": lambda config, _: BalanceDriver(config),
    "range": RangeDriver,
}
# Each of these drivers is the whole chain with some settings changed.
ABLATIONS = {
    "no-templates": {"heading.templates": "false"},
    "with-competition": {"heading.recurrence": "0.2"},
    "no-pose-correction": {"heading.correct_pose": "false"},
    "no-brake": {"looming.brake": "false"},
    "no-differential-motion": {"segmentation.differential_motion": "false"},
    "no-obstacle-term": {"steering.obstacle_weight": "0"},
    "no-mover-term": {"steering.mover_weight": "0"},
    "short-memory": {"memory.fade_m": "0.5"},
    "no-search": {"mission.search": "false"},
}
LENSES = {"pi": Rig.lens, "fisheye": Lens.ideal(320, 240, 182.0, fisheye=True)}


class Trial(NamedTuple):
    """One drive. The seed picks both the scene and the robot."""

    suite: str
    driver: str
    seed: int


@dataclass(frozen=True)
class Conditions:
    """All that a trial's outcome depends on, but for the code itself."""

    config: Config = Config()
    simulator: str = "builtin"
    flaws: bool = True
    lens: str = "pi"
    venue: Venue = Venue()
    sensor: str = "frames"
    harsh: bool = True  # the looks of real rooms and cameras, at random


def driver_named(name: str) -> Callable[[Config, RiggedWorld], Driver]:
    """Return what builds one of our drivers, or a user's `module:Class`, which sees no world."""
    if name in DRIVERS:
        return DRIVERS[name]
    if name in ABLATIONS:
        return lambda config, _: PipelineDriver(config.updated(ABLATIONS[name]))
    kind = load_class(name, "the driver", "step")
    return lambda config, _: construct(kind, config)


def run_trial(trial: Trial, conditions: Conditions) -> Outcome:
    """Run one drive in this process."""
    robot, lens = conditions.config.robot, LENSES[conditions.lens]
    scene = conditions.venue.scene(trial.suite, trial.seed, robot, conditions.harsh)
    rig = Rig.draw(trial.seed, conditions.flaws, lens, harsh=conditions.harsh, robot=robot)
    rig = fitted(conditions.venue.rig(rig, conditions.config.camera), conditions.sensor)
    with closing(SIMULATORS[conditions.simulator](scene, rig)) as world:
        driver = driver_named(trial.driver)(rig.told(conditions.config), world)
        return run_episode(sensing(world, conditions.sensor), driver)


def run_trials(
    trials: Sequence[Trial], conditions: Conditions, jobs: int
) -> Iterator[tuple[Trial, Outcome]]:
    """Yield outcomes as they come from `jobs` workers, each of which uses one thread."""
    jobs = min(jobs, len(trials) or 1)
    with (
        tempfile.TemporaryDirectory(prefix="vistars-", ignore_cleanup_errors=True) as scratch,
        parallel_config("loky", inner_max_num_threads=1),
    ):
        work = (delayed(_work)(trial, conditions, os.getpid(), scratch) for trial in trials)
        yield from Parallel(jobs, return_as="generator_unordered", batch_size=1)(work)


def _work(
    trial: Trial, conditions: Conditions, bench_pid: int, scratch: str
) -> tuple[Trial, Outcome]:
    cv2.setNumThreads(1)
    if os.getpid() != bench_pid:
        _serve(bench_pid, scratch)
    return trial, run_trial(trial, conditions)


@functools.cache
def _serve(bench_pid: int, scratch: str) -> None:
    """Make this worker leave nothing behind, whichever of it and the benchmark is killed."""

    def watch() -> None:
        while os.getppid() == bench_pid:
            time.sleep(0.5)
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    tempfile.tempdir = scratch
    threading.Thread(target=watch, daemon=True).start()
