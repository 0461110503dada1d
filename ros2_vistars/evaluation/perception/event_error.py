"""What the chain reads from events: rotation on recordings, and heading and time to contact."""

import math
from collections.abc import Iterator

import numpy as np

from ros2_vistars.config import Config
from ros2_vistars.core.records import Order, Sensed
from ros2_vistars.core.robot import Command
from ros2_vistars.evaluation.perception.ttc_error import median_percent, path_ahead_m
from ros2_vistars.evaluation.studies import Figure, Setup
from ros2_vistars.io.recording import open_recording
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


def rotation(setup: Setup) -> Iterator[Figure]:
    """Yield the error of the mean angular velocity over a recording's windows, with no gyro."""
    for name, reference in ROTATIONS_RAD_S.items():
        if folder := setup.data(f"events/{name}"):
            pipeline = Pipeline(setup.config)
            with open_recording(folder, setup.config) as recording:
                rates = [pipeline.step(each, Order()).motion.rotation_rad_s for each in recording]
            error = math.dist(np.mean(rates, axis=0), reference) / math.hypot(*reference)
            yield Figure(f"Angular velocity error, {name}", "events alone", 100 * error, "%")


def approach(setup: Setup) -> Iterator[Figure]:
    """Yield median errors on straight drives. A step with no answer counts as wholly wrong."""
    for suite in ("textured wall", "textured", "plain"):
        table = np.array([row for seed in setup.seeds for row in _drive(setup.config, suite, seed)])
        for column, method in enumerate(("with odometry", "events alone")):
            ranges_m, ratios, errors_rad = table[:, column].T
            heading_deg = math.degrees(np.median(np.nan_to_num(errors_rad, nan=math.pi)))
            yield Figure(f"Heading error, {suite}", method, heading_deg, "deg")
            near = ratios[ranges_m < _WITHIN_M]
            what = f"Time to contact within {_WITHIN_M:g} m, {suite}"
            given = near[np.isfinite(near)]
            yield Figure(f"{what}: error", method, median_percent(near), "%")
            yield Figure(f"{what}: steps with an answer", method, 100 * len(given) / len(near), "%")
            yield Figure(f"{what}: error of those", method, median_percent(given), "%")


def _textured_wall(seed: int) -> Scene:
    """Return an empty room that ends 1.8 m ahead, as in published trials of time to contact."""
    decor = Decor(np.random.default_rng([seed, 46]), textured=True)
    return decor.room((-1.0, -2.0), (1.8, 2.0), [], None)


def _drive(config: Config, suite: str, seed: int) -> Iterator[list[tuple[float, float, float]]]:
    """Yield the range ahead, measured over true time, and the heading's error, for two methods."""
    scene = _textured_wall(seed) if suite == "textured wall" else make_scene(suite, seed)
    rig = fitted(Rig.draw(seed), "events")
    world, oracle = EventWorld(BuiltinWorld(scene, rig)), Oracle(scene, rig)
    aided, unaided = Pipeline(rig.told(config)), Pipeline(rig.told(config))
    for index in range(400):
        was_m = oracle.camera_pose(world.inner.exposure)[0]
        sensed = world.step(Command(_SPEED_M_S, 0.0))
        if world.truth.clearance_m < _NEAREST_M:
            return
        steps = aided.step(sensed, Order()), unaided.step(Sensed(sensed.frame), Order())
        position_m, to_scene = oracle.camera_pose(world.inner.exposure)
        x, y, z = (position_m - was_m) @ to_scene
        truth_rad = math.atan2(-x, z), math.atan2(-y, math.hypot(x, z))
        ahead_m = path_ahead_m(oracle, world.inner.exposure, config) - rig.mount.forward_m
        if index >= _SETTLING_STEPS:
            yield [
                (
                    ahead_m,
                    step.segments.ttc_s * _SPEED_M_S / ahead_m,
                    math.dist((step.motion.azimuth_rad, step.motion.elevation_rad), truth_rad),
                )
                for step in steps
            ]
