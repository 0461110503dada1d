"""Time to contact, on rendered approaches and on KITTI's approach to a car."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ros2_vistars.config import Config
from ros2_vistars.core.records import Order, Sensed
from ros2_vistars.core.robot import Command
from ros2_vistars.evaluation.perception.footage import film
from ros2_vistars.evaluation.studies import Figure, Setup
from ros2_vistars.io.recording import open_recording
from ros2_vistars.pipeline import Pipeline
from ros2_vistars.sim.oracle import Oracle
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.sensor import Exposure
from ros2_vistars.sim.suites import make_scene

_SPEED_M_S = 0.2  # a Burger's cruising speed
_WITHIN_M = 1.5  # only things that are this near are judged
_BEARINGS_RAD = np.linspace(-0.6, 0.6, 600)  # the rays that find the true range


def study(setup: Setup) -> Iterator[Figure]:
    """Yield median relative errors. A frame with no answer counts as wholly wrong."""
    for suite in ("textured", "plain", "wall"):
        ratios = [row for seed in setup.seeds for row in _rendered(setup.config, suite, seed)]
        for method, column in zip(
            ("with odometry", "image alone"), np.transpose(ratios), strict=True
        ):
            yield Figure(f"Time to contact error, {suite}", method, median_percent(column), "%")
    if folder := setup.data("ttc/kitti_approach"):
        error = median_percent(kitti_ratios(setup.config, folder))
        yield Figure("Time to contact error, KITTI", "image alone", error, "%")


def median_percent(ratios: np.ndarray) -> float:
    """Return the median distance from 1, of which NaN is the whole."""
    return 100 * float(np.median(np.nan_to_num(np.abs(ratios - 1), nan=1.0)))


def path_ahead_m(oracle: Oracle, exposure: Exposure, config: Config) -> float:
    """Return the true distance from the axle to the nearest thing in the robot's path."""
    ranges_m = oracle.ranges_m(exposure.pose, exposure.time_s, _BEARINGS_RAD)[0]
    in_path = np.abs(ranges_m * np.sin(_BEARINGS_RAD)) < config.robot.half_width_m
    return float((ranges_m * np.cos(_BEARINGS_RAD))[in_path].min(initial=np.inf))


def _rendered(config: Config, suite: str, seed: int) -> Iterator[tuple[float, float]]:
    """Drive straight on, and yield measured over true times while something is near in the path."""
    scene, rig = make_scene(suite, seed), Rig.draw(seed)
    aided, unaided, oracle = (
        Pipeline(rig.told(config)),
        Pipeline(rig.told(config)),
        Oracle(scene, rig),
    )
    for index, (sensed, exposure) in enumerate(film(scene, rig, Command(_SPEED_M_S, 0.0), 400)):
        steps = aided.step(sensed, Order()), unaided.step(Sensed(sensed.frame), Order())
        ahead_m = path_ahead_m(oracle, exposure, config) - rig.mount.forward_m
        if index >= 10 and ahead_m < _WITHIN_M:
            first, second = (step.segments.ttc_s * _SPEED_M_S / ahead_m for step in steps)
            yield first, second


def kitti_ratios(config: Config, folder: Path) -> np.ndarray:
    """Return measured over true time to contact, for each frame with a true one."""
    truth = np.genfromtxt(folder / "lead_car.csv", delimiter=",", names=True)
    truth = truth[np.isfinite(truth["ttc_s"])]
    pipeline = Pipeline(config)
    with open_recording(folder, config, fps=10.0) as recording:
        ttc_s = np.array([pipeline.step(sensed, Order()).looming.ttc_s for sensed in recording])
    return ttc_s[truth["frame"].astype(int)] / truth["ttc_s"]
