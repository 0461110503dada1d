"""What the chain reads from events: rotation on recordings, and heading and time to contact."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ros2_vistars.config import Config
from ros2_vistars.core.records import Order, Sensed
from ros2_vistars.core.robot import Command
from ros2_vistars.evaluation.perception.footage import motions
from ros2_vistars.evaluation.perception.ttc_error import median_percent, path_ahead_m
from ros2_vistars.evaluation.studies import Figure, Setup
from ros2_vistars.io.recording import open_recording
from ros2_vistars.models.mstd.templates import angles_rad
from ros2_vistars.pipeline import Pipeline
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.decor import Decor
from ros2_vistars.sim.event_world import EventWorld, fitted
from ros2_vistars.sim.oracle import Oracle
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Scene
from ros2_vistars.sim.suites import make_scene

# By offline contrast maximisation over each whole excerpt of the Event-Camera Dataset.
ROTATIONS_RAD_S = {
    "boxes_rotation": (0.589, -1.231, 0.079),
    "shapes_rotation": (-0.070, 0.662, -0.126),
}
_SPEED_M_S = 0.2  # a Burger's cruising speed
_NEAREST_M = 0.12  # a drive ends this near to anything
_WITHIN_M = 1.0  # time to contact is judged for things that are this near
_SETTLING_STEPS = 10  # are not judged, since the robot is still gathering speed
_HEADING_STEPS = 90  # of a drive: 4.5 s
_APPROACH_STEPS = 400  # enough to reach the first obstacle
_WEAVE_RAD_S = 0.4  # the quickest turn of a weaving drive
_WEAVE_S = 4.0  # and its period
_SUITES = ("textured wall", "textured", "plain")
_METHODS = {"with odometry": True, "events alone": False}


class _Window(NamedTuple):
    """One window of events, with its truth."""

    sensed: Sensed
    heading_rad: tuple[float, float]  # azimuth and elevation
    ahead_m: float  # from the camera to the nearest thing in the path


def rotation(setup: Setup) -> Iterator[Figure]:
    """Yield the error of the mean angular velocity over a recording's windows, with no gyro."""
    for name, reference in ROTATIONS_RAD_S.items():
        if folder := setup.data(f"events/{name}"):
            with open_recording(folder, setup.config) as recording:
                rates = [motion.rotation_rad_s for motion in motions(setup.config, recording)]
            error = math.dist(np.mean(rates, axis=0), reference) / math.hypot(*reference)
            yield Figure(f"Angular velocity error, {name}", "events alone", 100 * error, "%")


def heading(setup: Setup) -> Iterator[Figure]:
    """Yield the median error over short drives. A step with no answer counts as wholly wrong."""
    for suite, weaves in (*((suite, False) for suite in _SUITES), ("textured", True)):
        drives = [_drive(setup.config, suite, seed, _HEADING_STEPS, weaves) for seed in setup.seeds]
        for method, has_odometry in _METHODS.items():
            errors_rad = [e for drive in drives for e in _heading_errors_rad(*drive, has_odometry)]
            error_deg = math.degrees(np.median(np.nan_to_num(errors_rad, nan=math.pi)))
            yield Figure(f"Heading error, {suite}{', weaving' * weaves}", method, error_deg, "deg")


def _heading_errors_rad(config: Config, windows: list[_Window], has_odometry: bool) -> list[float]:
    """Return each step's error, once the robot has gathered speed."""
    found = motions(config, _inputs(windows, has_odometry))
    return [
        math.dist((motion.azimuth_rad, motion.elevation_rad), window.heading_rad)
        for motion, window in zip(found, windows, strict=True)
    ][_SETTLING_STEPS:]


def approach(setup: Setup) -> Iterator[Figure]:
    """Yield median errors on straight drives. A step with no answer counts as wholly wrong."""
    for suite in _SUITES:
        drives = [_drive(setup.config, suite, seed, _APPROACH_STEPS) for seed in setup.seeds]
        for method, has_odometry in _METHODS.items():
            near = np.array([r for drive in drives for r in _ttc_ratios(*drive, has_odometry)])
            what = f"Time to contact within {_WITHIN_M:g} m, {suite}"
            given = near[np.isfinite(near)]
            yield Figure(f"{what}: error", method, median_percent(near), "%")
            yield Figure(f"{what}: steps with an answer", method, 100 * len(given) / len(near), "%")
            yield Figure(f"{what}: error of those", method, median_percent(given), "%")


def _ttc_ratios(config: Config, windows: list[_Window], has_odometry: bool) -> Iterator[float]:
    pipeline = Pipeline(config)
    for index, (sensed, window) in enumerate(
        zip(_inputs(windows, has_odometry), windows, strict=True)
    ):
        ttc_s = pipeline.step(sensed, Order()).segments.ttc_s
        if index >= _SETTLING_STEPS and window.ahead_m < _WITHIN_M:
            yield ttc_s * _SPEED_M_S / window.ahead_m


def _inputs(windows: list[_Window], has_odometry: bool) -> list[Sensed]:
    return [each.sensed if has_odometry else Sensed(each.sensed.frame) for each in windows]


def _textured_wall(seed: int) -> Scene:
    """Return an empty room that ends 1.8 m ahead, as in published trials of time to contact."""
    decor = Decor(np.random.default_rng([seed, 46]), textured=True)
    return decor.room((-1.0, -2.0), (1.8, 2.0), [], None)


def _drive(
    config: Config, suite: str, seed: int, steps: int, weaves: bool = False
) -> tuple[Config, list[_Window]]:
    """Return what the robot is told of its camera, and the windows of one drive."""
    scene = _textured_wall(seed) if suite == "textured wall" else make_scene(suite, seed)
    rig, windows = fitted(Rig.draw(seed), "events"), []
    world, oracle = EventWorld(BuiltinWorld(scene, rig)), Oracle(scene, rig)
    for _ in range(steps):
        was_m = oracle.camera_pose(world.inner.exposure)[0]
        turn_rad_s = weaves * _WEAVE_RAD_S * math.sin(math.tau * world.truth.time_s / _WEAVE_S)
        sensed = world.step(config.robot.within_wheel_limit(Command(_SPEED_M_S, turn_rad_s)))
        if world.truth.clearance_m < _NEAREST_M:
            break
        position_m, to_scene = oracle.camera_pose(world.inner.exposure)
        ahead_m = path_ahead_m(oracle, world.inner.exposure, config) - rig.mount.forward_m
        windows.append(_Window(sensed, angles_rad((position_m - was_m) @ to_scene), ahead_m))
    return rig.told(config), windows
