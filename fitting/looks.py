"""Running the stages before segmentation on a drive, and labelling each ray from the truth."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import flaws
import numpy as np
import rooms

from ros2_vistars.config import Config
from ros2_vistars.core.camera import Mount
from ros2_vistars.core.obstacles import Kind
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Flow, Frame, SelfMotion, Sensed, View
from ros2_vistars.core.robot import Command
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.event_world import fitted, sensing
from ros2_vistars.sim.oracle import DROP, Oracle
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Scene
from ros2_vistars.sim.sensor import Exposure
from ros2_vistars.stages.flow.stage import FlowStage
from ros2_vistars.stages.heading.stage import HeadingStage
from ros2_vistars.stages.ingest.stage import IngestStage
from ros2_vistars.stages.segmentation import polar

DRIVE_S = 3.5

Recording = Iterable[tuple[Sensed, Exposure]]
# From a pose, the movers' time and bearings, to ranges and the `Kind` at each.
Scanner = Callable[[Pose, float, np.ndarray], tuple[np.ndarray, np.ndarray]]


class Look(NamedTuple):
    """What segmentation is given, and the truth of each ray."""

    view: View
    flow: Flow
    motion: SelfMotion
    foot: np.ndarray  # (RAYS,) the index into `polar.FEET` at which it ends; past the last if not
    kind: np.ndarray


def in_room(seed: int, sensor: str) -> Iterator[Look]:
    """Yield the looks of one short drive through a random room."""
    scene, rig = rooms.draw_scene(seed), fitted(rooms.draw_rig(seed), sensor)
    rig = replace(rig, rate_hz=20.0) if sensor == "events" else rig
    oracle, kinds = Oracle(scene, rig), _kinds(scene)

    def scan(pose: Pose, time_s: float, bearing_rad: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        range_m, solid = oracle.ranges_m(pose, time_s, bearing_rad)
        return range_m, kinds[solid]

    return labelled(_record(BuiltinWorld(scene, rig), oracle, seed, sensor), rig, scan, seed)


def labelled(recording: Recording, rig: Rig, scan: Scanner, seed: int) -> Iterator[Look]:
    """Yield ten looks a second. The seed chooses how the camera and the wheels are spoilt."""
    config = rig.told(Config())
    camera, wheels = flaws.CheapCamera(seed, rig.lens), flaws.PoorOdometry(seed)
    ingest, flows = IngestStage(config.camera, config.events), FlowStage(config.flow)
    heading, motion = HeadingStage(config.heading, config.robot), None
    for count, (sensed, exposure) in enumerate(recording):
        frame = camera(sensed.frame) if isinstance(sensed.frame, Frame) else sensed.frame
        view = ingest.step(Sensed(frame, tuple(map(wheels, sensed.odometry)), sensed.gyro))
        flow = flows.step(view, motion)
        motion = heading.step(flow, view)
        if not view.fault and count % max(round(rig.rate_hz / 10), 1) == 0:
            yield Look(view, flow, motion, *_truth(scan, exposure, rig.mount, view, motion.mount))


def _record(world: BuiltinWorld, oracle: Oracle, seed: int, sensor: str) -> Recording:
    """Yield each frame of a drive that turns away when it comes too near to anything."""
    sensors, rate_hz = sensing(world, sensor), world.rig.rate_hz
    ahead_m, bearings = np.inf, np.linspace(-0.5, 0.5, 7)
    for command in itertools.islice(
        rooms.commands(seed, rate_hz), round(DRIVE_S * max(rate_hz, 8))
    ):
        if world.truth.clearance_m < 0.02:
            return
        sensed = sensors.step(command if ahead_m > 0.16 + seed % 5 * 0.03 else Command(0, 0.9))
        yield sensed, world.exposure
        ahead_m = oracle.ranges_m(world.exposure.pose, world.exposure.mover_s, bearings)[0].min()


def _kinds(scene: Scene) -> np.ndarray:
    """Return the `Kind` of each solid, as the oracle numbers them."""
    stacked = {(s.pose, s.top_m) for s in scene.solids}
    still = [
        Kind.OVERHANG if s.bottom_m > 0 and (s.pose, s.bottom_m) not in stacked else Kind.UPRIGHT
        for s in scene.solids
    ]
    kinds = np.array([*still, *[Kind.MOVER] * len(scene.movers), 0, 0, 0])
    kinds[DROP] = Kind.DROP
    return kinds


def _truth(
    scan: Scanner, exposure: Exposure, true_mount: Mount, view: View, mount: Mount
) -> tuple[np.ndarray, np.ndarray]:
    """Return where each ray ends, as seen through the mount that the stack believes, and why."""
    shake = cv2.Rodrigues(np.array(exposure.shake_rad, float))[0]
    to_true = shake @ true_mount.rotation() @ mount.rotation().T
    bearings = polar.ray_bearings(view.camera, mount)
    across = (bearings[:, None] + (bearings[1] - bearings[0]) * np.array([-0.33, 0, 0.33])).ravel()
    x, y, _ = to_true @ [np.cos(across), np.sin(across), np.full(across.size, -0.15)]
    true_rad = np.arctan2(y, x)
    range_m, kind = scan(exposure.pose.then(Pose(true_mount.forward_m)), exposure.mover_s, true_rad)
    nearest = 3 * np.arange(polar.RAYS) + range_m.reshape(-1, 3).argmin(axis=1)
    true_rad, range_m = true_rad[nearest], range_m[nearest]
    x, y, z = to_true.T @ [np.cos(true_rad), np.sin(true_rad), -true_mount.height_m / range_m]
    rows = np.interp(-z / np.hypot(x, y), polar.DIPS, np.arange(len(polar.DIPS)))
    return np.maximum(polar.FEET[0] - np.rint(rows), 0).astype(int), kind[nearest]
