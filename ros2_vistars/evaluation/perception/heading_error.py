"""Heading and path curvature with no odometry, against the truth and against two peers."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ros2_vistars.config import Config
from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.records import Frame, SelfMotion, Sensed
from ros2_vistars.core.robot import Command
from ros2_vistars.evaluation.perception.footage import film, frame_of, motions
from ros2_vistars.evaluation.studies import Figure, Setup
from ros2_vistars.io.recording import open_recording
from ros2_vistars.models.mstd.templates import directions
from ros2_vistars.sim.oracle import Oracle
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Scene, Walker, cylinder
from ros2_vistars.sim.suites import make_scene

_DRIVES = {
    "straight": Command(0.2, 0.0),
    "turning at 30 deg/s": Command(0.15, math.radians(30)),
    "in reverse": Command(-0.15, 0.0),
}
_FRAMES = 60  # of each drive: three seconds


class Clip(NamedTuple):
    """Frames, each with the camera's true position and its rotation into the world."""

    config: Config
    frames: list[Frame]
    poses: list[tuple[Doubles, Doubles]]


def study(setup: Setup) -> Iterator[Figure]:
    """Yield median errors. A frame with no answer counts as wholly wrong."""
    rooms = [(make_scene("textured", seed), seed) for seed in setup.seeds]
    sets = {
        f"rendered, {name}": [rendered_clip(setup.config, *room, command) for room in rooms]
        for name, command in _DRIVES.items()
    }
    sets["rendered, a mover crossing the focus"] = [
        rendered_clip(setup.config, _crossed(scene), seed, _DRIVES["straight"])
        for scene, seed in rooms
    ]
    if folder := setup.data("heading/kitti_straight"):
        sets["KITTI"] = [_kitti(setup.config, folder)]
    for what, clips in sets.items():
        for method in ("mstd", "least_squares", "five_point"):
            errors = [error for clip in clips for error in errors_deg(clip, method)]
            yield Figure(f"Heading error, {what}", method, float(np.median(errors)), "deg")

    curve = _DRIVES["turning at 30 deg/s"]
    read = [
        m.curvature_per_m for clip in sets["rendered, turning at 30 deg/s"] for m in _motions(clip)
    ]
    share = np.nan_to_num(np.abs(np.multiply(read, curve[0] / curve[1]) - 1), nan=1.0)
    yield Figure(
        "Curvature error, rendered", "spiral templates", 100 * float(np.median(share)), "%"
    )


def five_point(first: Frame, second: Frame) -> Doubles:
    """Return the direction of travel by Lucas-Kanade tracks and five-point RANSAC, NaN if none."""
    lens, unknown = first.lens, np.full(3, math.nan)
    corners = cv2.goodFeaturesToTrack(first.image, 300, 0.01, 7)
    if lens is None or corners is None:
        return unknown
    moved, found, _ = cv2.calcOpticalFlowPyrLK(first.image, second.image, corners, corners.copy())
    if found.sum() < 8:
        return unknown
    matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
    distortion = np.array(lens.distortion or [0.0] * 4)
    a, b = (cv2.undistortPoints(p[found.ravel() > 0], matrix, distortion) for p in (corners, moved))
    essential, inliers = cv2.findEssentialMat(a, b, np.eye(3), cv2.RANSAC, 0.999, 0.5 / lens.fx)
    if essential is None:
        return unknown
    pose = cv2.recoverPose(essential[:3], a, b, np.eye(3), distanceThresh=1e4, mask=inliers)
    return -np.asarray(pose[2], float).ravel()


def _crossed(scene: Scene) -> Scene:
    start = scene.start
    solid = cylinder(start.to_world(0.95, 0.25), 0.24, 0.6, replace(scene.floor, seed=1))
    return replace(scene, movers=(Walker(solid, start.to_world(0.95, -1.0), 0.17),))


def rendered_clip(config: Config, scene: Scene, seed: int, command: Command) -> Clip:
    """Film a drive, with the camera's true poses."""
    rig = Rig.draw(seed)
    shots, oracle = list(film(scene, rig, command, _FRAMES))[3:], Oracle(scene, rig)
    poses = [oracle.camera_pose(shot.exposure) for shot in shots]
    return Clip(rig.told(config), [shot.frame for shot in shots], poses)


def _kitti(config: Config, folder: Path) -> Clip:
    with open_recording(folder, config, fps=10.0) as recording:
        frames = [frame_of(sensed) for sensed in recording]
    poses = np.loadtxt(folder / "poses.txt").reshape(-1, 3, 4)
    return Clip(config, frames, [(pose[:, 3], pose[:, :3]) for pose in poses])


def _motions(clip: Clip, method: str = "mstd") -> Sequence[SelfMotion]:
    return list(motions(clip.config.updated({"heading.method": method}), map(Sensed, clip.frames)))[
        1:
    ]


def errors_deg(clip: Clip, method: str) -> Iterator[float]:
    """Yield each frame's error, by a `heading.method` or by `five_point`."""
    _, frames, poses = clip
    found: Iterable[Doubles]
    if method == "five_point":
        found = map(five_point, frames, frames[1:])
    else:
        found = (
            directions(np.array([m.azimuth_rad]), np.array([m.elevation_rad]))[0]
            for m in _motions(clip, method)
        )
    for direction, (before, _), (now, rotation) in zip(found, poses, poses[1:], strict=False):
        true = rotation.T @ (now - before)
        cosine = np.nan_to_num(direction @ true / np.linalg.norm(true), nan=-1.0)
        yield math.degrees(math.acos(min(max(cosine, -1.0), 1.0)))
