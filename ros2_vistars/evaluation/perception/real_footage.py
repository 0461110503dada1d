"""Segmentation on real footage from small ground robots, scored by where they went on to drive."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.obstacles import Scan
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Order, Task
from ros2_vistars.evaluation.studies import Figure, Setup
from ros2_vistars.io.config_file import load_config
from ros2_vistars.io.recording import open_recording
from ros2_vistars.pipeline import Pipeline, Step

_PATH_M = 0.5  # of the way that the robot went on to drive
_BESIDE_M = 0.06  # an obstacle this near to that way is a phantom
_FREE_M = 0.4  # this much of it should be believed free
_MOVER_M = 0.8  # a mover within this of the axle counts as a false one
_WALL_ERROR = 0.3  # as a share of the wall's range
_AHEAD_RAD = 0.04  # the rays within this of the camera's axis range the wall


class Verdict(NamedTuple):
    """What one frame got right or wrong: 1, 0, or NaN where the truth does not say."""

    phantom: float
    free: float
    mover: float
    wall: float


MEASURES = (
    "Frames with an obstacle on the path that was driven",
    "Frames in which that path is believed free",
    "Frames with a mover nearby, in a still scene",
    "Frames in which the wall ahead is ranged to 30 %",
)


def study(setup: Setup) -> Iterator[Figure]:
    """Yield each measure for each folder under `footage` that has a bag, a config and a truth."""
    root = setup.data("footage")
    for truth in sorted(root.glob("*/truth.csv")) if root else ():
        verdicts = np.array([verdict for _, verdict in judged(truth.parent, setup)])
        for what, column in zip(MEASURES, verdicts.T, strict=True):
            if np.isfinite(column).any():
                yield Figure(what, truth.parent.name, 100 * float(np.nanmean(column)), "%")


def judged(folder: Path, setup: Setup) -> Iterator[tuple[Step, Verdict]]:
    """Replay one recording, and yield each step with its verdict."""
    config = load_config(folder / "config.yaml").updated(setup.config.overrides())
    truth = np.genfromtxt(folder / "truth.csv", delimiter=",", names=True)
    poses = [Pose(*row) for row in truth[["x_m", "y_m", "yaw_rad"]].tolist()]
    camera_m = np.array([pose.to_world(config.camera.forward_m, 0.0) for pose in poses]) @ (1, 1j)
    pipeline = Pipeline(config)
    with open_recording(folder / "drive", config) as recording:
        for frame, sensed in enumerate(recording):
            step = pipeline.step(sensed, Order(1, Task.WANDER))
            path = (camera_m[frame:] - camera_m[frame]) * np.exp(-1j * poses[frame].yaw_rad)
            scan, around = step.segments.scan, step.surroundings
            near = any(around.pose.distance_m(*mover[:2]) < _MOVER_M for mover in around.movers)
            wall = _ranges_wall(scan, float(truth["wall_m"][frame]))
            yield step, Verdict(*_along_path(scan, path), float(near), wall)


def _along_path(scan: Scan, path: Doubles) -> tuple[float, float]:
    """Return whether the path, as complex points from the camera, holds a phantom, and is free."""
    along_m = np.concatenate([[0.0], np.abs(np.diff(path)).cumsum()])
    if along_m[-1] < _PATH_M:
        return math.nan, math.nan
    wanted_m = np.arange(0.01, _PATH_M, 0.01)
    points = np.interp(wanted_m, along_m, path)
    obstacles = scan.obstacle_m * np.exp(1j * scan.bearing_rad)
    phantom = (np.abs(points[:, None] - obstacles) < _BESIDE_M).any()
    points = points[wanted_m <= _FREE_M]
    free_m = np.interp(np.angle(points), scan.bearing_rad, scan.free_m, np.inf, np.inf)
    return float(phantom), float((free_m >= np.abs(points)).all())


def _ranges_wall(scan: Scan, wall_m: float) -> float:
    if math.isnan(wall_m):
        return math.nan
    ahead_m = scan.obstacle_m[np.abs(scan.bearing_rad) < _AHEAD_RAD]
    return float(abs(np.median(np.nan_to_num(ahead_m, nan=np.inf)) / wall_m - 1) < _WALL_ERROR)
