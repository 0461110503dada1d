"""Rooms with a target among three distractors, and the pictures that a user would take of it."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Bytes
from ros2_vistars.core.camera import Mount
from ros2_vistars.core.pose import Pose, wrap
from ros2_vistars.core.records import Frame
from ros2_vistars.core.robot import STOP
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.decor import Decor
from ros2_vistars.sim.rig import Flaws, Rig
from ros2_vistars.sim.scene import Material, Scene, Solid
from ros2_vistars.sim.world import World

Opener = Callable[[Scene, Rig], AbstractContextManager[World]]

_ROOM_M = ((-4.0, -4.0), (4.0, 4.0))
_PATTERNS = ("emblem", "emblem", "emblem", "checks", "dots", "stripes")
_PICTURES = 5  # of the target, taken from all round it
_APART_RAD = 0.5  # as seen from the start, so that no thing hides another
_APART_M = 0.9  # so that the robot can stop at one thing and not at its neighbour


class Hunt(NamedTuple):
    """A room, whose goal is the target's centre, and what stands in it."""

    scene: Scene
    target: Solid
    distractors: tuple[Solid, ...]


def make_hunt(seed: int, present: bool = True) -> Hunt:
    """Return four patterned things all round the start, their faces 0.5 to 3 m away.

    Odd seeds have plain walls. A low box stands in the way of a far target.
    """
    decor = Decor(np.random.default_rng([seed, 11]), seed % 2 == 0)
    things: list[Solid] = []
    for pattern in decor.rng.permutation(_PATTERNS)[:4].tolist():
        thing = _thing(decor.rng, pattern)
        while any(_crowds(thing, other) for other in things):
            thing = _thing(decor.rng, pattern)
        things.append(thing)
    target, (x_m, y_m, _) = things[0], things[0].pose
    low = Solid(Pose(x_m / 2, y_m / 2), 0.18, 0.18, 0.07, decor.patterned(("blotches",)))
    solids = [*things[not present :], *[low] * (math.hypot(x_m, y_m) > 1.8)]
    scene = replace(decor.room(*_ROOM_M, solids, (x_m, y_m)), name=f"target {seed}")
    return Hunt(scene, target, tuple(things[1:]))


def _thing(rng: np.random.Generator, pattern: str) -> Solid:
    side_m, top_m, away_m = rng.uniform((0.22, 0.22, 0.5), (0.36, 0.42, 3.0)).tolist()
    material = Material(0.5, pattern, rng.uniform(0.6, 0.9), side_m, int(rng.integers(1000)))
    place = Pose(yaw_rad=rng.uniform(-math.pi, math.pi)).to_world(away_m + side_m / 2, 0.0)
    pose = Pose(*place, rng.uniform(0, math.tau))
    return Solid(pose, side_m, side_m, top_m, material, round=bool(rng.random() < 0.3))


def _crowds(thing: Solid, other: Solid) -> bool:
    first, second = (math.atan2(each.pose.y_m, each.pose.x_m) for each in (thing, other))
    near = thing.pose.distance_m(*other.pose[:2]) < _APART_M
    return near or abs(wrap(first - second)) < _APART_RAD


def _builtin(scene: Scene, rig: Rig) -> AbstractContextManager[World]:
    return closing(BuiltinWorld(scene, rig))


def photograph(target: Solid, seed: int, cropped: bool, opener: Opener = _builtin) -> list[Bytes]:
    """Return pictures from all round the target, taken in another room and light."""
    decor = Decor(np.random.default_rng([seed, 12]), seed % 3 == 0)
    studio = decor.room((-6.0, -6.0), (6.0, 6.0), [target], None)
    rig = Rig(Mount(0.16, 0.0), flaws=Flaws(noise_grey=2.0), seed=seed)
    pictures = []
    for index in range(_PICTURES):
        away_m, off_rad = decor.rng.uniform((0.75, -0.2), (1.0, 0.2)).tolist()
        start = Pose(*target.pose[:2], math.tau * index / _PICTURES + off_rad).then(Pose(-away_m))
        with opener(replace(studio, start=start), rig) as world:
            frame = world.step(STOP).frame
        assert isinstance(frame, Frame)
        pictures.append(_crop(frame.image, target, start, rig) if cropped else frame.image)
    return pictures


def _crop(image: Bytes, target: Solid, start: Pose, rig: Rig) -> Bytes:
    corners = [start.to_body(*corner) for corner in target.outline()]
    heights_m = (rig.mount.height_m, rig.mount.height_m - target.top_m)
    rays = [(-left / ahead, down / ahead) for ahead, left in corners for down in heights_m]
    pixels = rig.lens.project(np.array(rays)).clip(0).astype(int)
    (left, top), (right, bottom) = pixels.min(axis=0), pixels.max(axis=0)
    return image[top:bottom, left:right].copy()
