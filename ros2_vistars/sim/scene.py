"""Scenes as plain data, which both simulators load. Everything in one stands upright."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.pose import Pose

Point = tuple[float, float]
WALL_M = 0.06  # the thickness of a wall
LUMA = (0.299, 0.587, 0.114)  # the shares of red, green and blue in grey (BT.601)


@dataclass(frozen=True)
class Material:
    """A surface, which reflects `grey * (1 + contrast * pattern)` of the light."""

    grey: float = 0.5
    pattern: str = "plain"  # or a name in `textures.PATTERNS`
    contrast: float = 0.0
    tile_m: float = 1.5  # the pattern repeats after this
    seed: int = 0
    tint: tuple[float, float, float] = (1.0, 1.0, 1.0)  # red, green, blue; only their ratios count
    gloss: float = 0.0  # of the floor or a rug, from matte at 0 to varnish at 1
    glow: float = 0.0  # the light that a lamp or window gives off; a lit white wall gives about 1

    def rgb(self) -> Doubles:
        """Return the tint, scaled so that a grey camera sees it as 1."""
        return np.divide(self.tint, np.dot(self.tint, LUMA))


@dataclass(frozen=True)
class Solid:
    """A box, or a cylinder whose diameter is `length_m`. The length lies along the pose's yaw.

    It lies either above the floor, or below it, where it is seen through a hole.
    """

    pose: Pose
    length_m: float
    width_m: float
    top_m: float
    material: Material = Material()
    bottom_m: float = 0.0
    round: bool = False
    casts_shadow: bool = True

    def outline(self) -> Doubles:
        """Return the footprint as an anticlockwise polygon (n, 2)."""
        if self.round:
            unit = [(math.cos(a), math.sin(a)) for a in np.arange(24) * math.tau / 24]
        else:
            unit = [(1, -1), (1, 1), (-1, 1), (-1, -1)]
        return np.array(
            [self.pose.to_world(x * self.length_m / 2, y * self.width_m / 2) for x, y in unit]
        )


def patch(pose: Pose, length_m: float, width_m: float, material: Material = Material()) -> Solid:
    """Return a rectangle in the floor's plane: a rug, a patch of sun or a hole."""
    return Solid(pose, length_m, width_m, 0.0, material)


def cylinder(centre_m: Point, diameter_m: float, top_m: float, material: Material) -> Solid:
    """Return a cylinder that stands on the floor."""
    return Solid(Pose(*centre_m), diameter_m, diameter_m, top_m, material, round=True)


def wall(start_m: Point, end_m: Point, top_m: float, material: Material) -> Solid:
    """Return a wall between two points."""
    (x0, y0), (x1, y1) = start_m, end_m
    pose = Pose((x0 + x1) / 2, (y0 + y1) / 2, math.atan2(y1 - y0, x1 - x0))
    return Solid(pose, math.dist(start_m, end_m), WALL_M, top_m, material)


@dataclass(frozen=True)
class Walker:
    """A solid that moves straight to `end_m`, heeding nothing, and then stands.

    With a stride it is a leg, which stops and overtakes the body once in each stride.
    """

    solid: Solid
    end_m: Point
    speed_m_s: float
    stride_m: float = 0.0  # negative for the leg that stands while the other swings

    def progress(self, time_s: float) -> float:
        """Return the metres that it has gone by this time."""
        gone_m = min(self.speed_m_s * time_s, self.solid.pose.distance_m(*self.end_m))
        if self.stride_m:
            gone_m += self.stride_m / math.tau * math.sin(math.tau * gone_m / abs(self.stride_m))
        return gone_m

    def at(self, time_s: float) -> Solid:
        """Return the solid where it is at this time."""
        (x0, y0, yaw_rad), (x1, y1) = self.solid.pose, self.end_m
        done = self.progress(time_s) / max(math.hypot(x1 - x0, y1 - y0), 1e-9)
        return replace(self.solid, pose=Pose(x0 + (x1 - x0) * done, y0 + (y1 - y0) * done, yaw_rad))


@dataclass(frozen=True)
class Door:
    """A solid that swings about its rear end, to the left if the angle is positive."""

    solid: Solid
    swing_rad: float
    swing_s: float = 1.5

    def progress(self, time_s: float) -> float:
        """Return the radians that it has swung by this time."""
        return self.swing_rad * min(time_s / self.swing_s, 1)

    def at(self, time_s: float) -> Solid:
        """Return the solid where it is at this time."""
        half_m, angle_rad = self.solid.length_m / 2, self.progress(time_s)
        hinge = self.solid.pose.then(Pose(-half_m, 0.0, angle_rad))
        return replace(self.solid, pose=hinge.then(Pose(half_m)))


@dataclass(frozen=True)
class Cue:
    """What the movers wait for: the axle coming this near to a point, or else `blocked`."""

    point_m: Point = (0.0, 0.0)
    within_m: float = 0.0  # with 0, they wait until the driver reports `blocked`


@dataclass(frozen=True)
class Light:
    """A sun, a weak fill from another side, and ambient light. Angles point at the sun."""

    azimuth_rad: float = 2.5
    elevation_rad: float = 0.9
    level: float = 1.0
    shadows: bool = False  # whether the sun casts them on the floor

    @property
    def ambient(self) -> float:
        """The light that every face gets."""
        return 0.45 * self.level

    def lamps(self) -> Doubles:
        """Return the sun and the fill (2, 3), as vectors towards them as long as their strength."""
        lamps = (
            (0.6, self.azimuth_rad, self.elevation_rad),
            (0.18, self.azimuth_rad + 2.4, 0.4),
        )
        return self.level * np.array(
            [
                np.multiply(strength, (np.cos(up) * np.cos(a), np.cos(up) * np.sin(a), np.sin(up)))
                for strength, a, up in lamps
            ]
        )


@dataclass(frozen=True)
class Scene:
    """A world and the job to do in it. With no goal, the job is to wander until the time limit."""

    solids: tuple[Solid, ...]
    floor: Material
    goal_m: Point | None = None
    start: Pose = Pose()
    movers: tuple[Walker | Door, ...] = ()
    light: Light = Light()
    time_limit_s: float = 120.0
    shut: bool = False  # there is no way to the goal, so the right ending is `blocked`
    name: str = "scene"
    rugs: tuple[Solid, ...] = ()  # and tape; each is a `patch`, and the first lies on top
    sun_patches: tuple[Solid, ...] = ()
    holes: tuple[Solid, ...] = ()  # in the floor; solids below the floor give them sides and steps
    cue: Cue | None = None  # with none, the movers start at once
    shortest_m: float | None = None  # the way to time a drive against, if not the straight line
    sdf: str = ""  # an imported world, which Gazebo shows; the solids are then only its outline
    retries: int = 0  # how often the goal is given again after `blocked`
    stop_within_m: float = math.inf  # of the goal, for `blocked` to be right in a shut scene

    def solids_at(self, time_s: float) -> tuple[Solid, ...]:
        """Return the still solids, then the movers. A solid's place in this is its id."""
        return (*self.solids, *(mover.at(time_s) for mover in self.movers))

    def outlines(self, time_s: float = 0.0, below_m: float = 0.2) -> list[Doubles]:
        """Return the footprints of the holes, and of the solids that stop a robot this high."""
        low = [s for s in self.solids_at(time_s) if s.bottom_m < below_m and s.top_m > 0]
        return [solid.outline() for solid in (*self.holes, *low)]


def as_rows(solids: Iterable[Solid]) -> Doubles:
    """Return solids as rows for kernels: x, y, yaw, half length, half width, bottom, top, round."""
    return np.array(
        [(*s.pose, s.length_m / 2, s.width_m / 2, s.bottom_m, s.top_m, s.round) for s in solids],
        float,
    ).reshape(-1, 8)


class SolidTable:
    """A scene's solids `as_rows`. The array is reused, so it holds only the time last asked for."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._rows = as_rows(scene.solids_at(0.0))

    def at(self, time_s: float) -> Doubles:
        """Return the rows (solids, 8), with the movers where they are at this time."""
        for index, mover in enumerate(self._scene.movers, len(self._scene.solids)):
            self._rows[index, :3] = mover.at(time_s).pose
        return self._rows
