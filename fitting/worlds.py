"""Drives through published SDF worlds in Gazebo, whose furniture and light we did not make."""

import functools
import itertools
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import rooms
from looks import Look, Recording, Scanner, labelled

from ros2_vistars.core.camera import Lens
from ros2_vistars.core.obstacles import Kind
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.robot import Command
from ros2_vistars.evaluation.drives.venue import Venue
from ros2_vistars.sim.gazebo.world import GazeboWorld
from ros2_vistars.sim.imported.flatten import read_parts
from ros2_vistars.sim.imported.scene import surfaces
from ros2_vistars.sim.imported.survey import floor_height_m, survey
from ros2_vistars.sim.oracle import Oracle
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Material, Scene

FRAMES = 300  # of one drive, which is long because Gazebo is slow to start
BEARINGS_RAD = np.linspace(-1.5, 1.5, 61)
HALF_WIDTH_M = 0.15  # of the strip ahead that must be clear
CAMERAS = 2  # each drive is seen through this many flawed cameras
FOOT_M = 0.035  # an overhang has nothing below this height
SET_BACK_M = 0.06  # for at least this far behind its face


def in_world(world: Path, seed: int) -> Iterator[list[Look]]:
    """Yield the looks of one drive, once for each camera."""
    recording = list(record(world, seed))
    for camera in range(CAMERAS):
        yield list(labelled(recording, draw_rig(seed), scanner(world), seed + camera))


def draw_rig(seed: int) -> Rig:
    """Return a robot with a lens that Gazebo can draw. A slow camera covers more ground."""
    rig = rooms.draw_rig(seed)
    if rig.lens.model == "equidistant":
        rig = replace(rig, lens=Lens.ideal(rig.lens.width, rig.lens.height, 80.0))
    return replace(rig, rate_hz=min(rig.rate_hz, 10.0))


def record(world: Path, seed: int) -> Recording:
    """Yield each frame of a drive that turns away whenever something is close ahead."""
    rig, rng = draw_rig(seed), np.random.default_rng([seed, 26])
    scene = Venue(world).scene("", seed, rig.robot, harsh=True)
    oracle, turn_rad_s, nearest_m = Oracle(scene, rig), 0.9, 0.3
    with closing(GazeboWorld(scene, rig)) as gazebo:
        for command in itertools.islice(rooms.commands(seed, rig.rate_hz), FRAMES):
            range_m = oracle.ranges_m(gazebo.truth.pose, 0.0, BEARINGS_RAD)[0].clip(max=9)
            in_path = np.abs(range_m * np.sin(BEARINGS_RAD)) < HALF_WIDTH_M
            if (range_m * np.cos(BEARINGS_RAD))[in_path].min() < nearest_m:
                command, nearest_m = Command(0.0, turn_rad_s), 0.5
            elif nearest_m == 0.5:
                turn_rad_s, nearest_m = rng.choice((-0.9, 0.9)), rng.uniform(0.18, 0.35)
            yield gazebo.step(command), gazebo.exposure
            if gazebo.truth.contact:
                return


@functools.cache
def scanner(world: Path) -> Scanner:
    """Return the truth about what can be seen, which collision shapes only roughly follow."""
    parts, rig = read_parts(world), Rig()
    floor_m = floor_height_m(*surfaces(parts, "collision"), rig.chassis.height_m)
    faces = surfaces(parts, "visual")[0] - (0.0, 0.0, floor_m)
    outlines = (survey(faces, True, height_m).walls for height_m in (rig.chassis.height_m, FOOT_M))
    whole, feet = (Oracle(Scene(walls, Material()), rig) for walls in outlines)

    def scan(pose: Pose, time_s: float, bearing_rad: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        range_m, foot_m = (o.ranges_m(pose, time_s, bearing_rad)[0] for o in (whole, feet))
        return range_m, np.where(foot_m > range_m + SET_BACK_M, Kind.OVERHANG, Kind.UPRIGHT)

    return scan
