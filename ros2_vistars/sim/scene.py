"""Scenes as plain data, which both simulators load. Everything in one stands upright."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.pose import Pose

Point = tuple[float, float]


@dataclass(frozen=True)
class Material:
    """A matte surface, which reflects `grey * (1 + contrast * pattern)` of the light."""

    grey: float = 0.5
    pattern: str = "plain"  # or a name in `textures.PATTERNS`
    contrast: float = 0.0
    tile_m: float = 1.5  # the pattern repeats after this
    seed: int = 0


@dataclass(frozen=True)
class Solid:
    """A box, or a cylinder whose diameter is `length_m`. The length lies along the pose's yaw."""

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


def cylinder(centre_m: Point, diameter_m: float, top_m: float, material: Material) -> Solid:
    """Return a cylinder that stands on the floor."""
    return Solid(Pose(*centre_m), diameter_m, diameter_m, top_m, material, round=True)


def wall(start_m: Point, end_m: Point, top_m: float, material: Material) -> Solid:
    """Return a wall 6 cm thick between two points."""
    (x0, y0), (x1, y1) = start_m, end_m
    pose = Pose((x0 + x1) / 2, (y0 + y1) / 2, math.atan2(y1 - y0, x1 - x0))
    return Solid(pose, math.dist(start_m, end_m), 0.06, top_m, material)


@dataclass(frozen=True)
class Walker:
    """A solid that slides straight to `end_m` from time 0, heeding nothing, and then stands."""

    solid: Solid
    end_m: Point
    speed_m_s: float

    def at(self, time_s: float) -> Solid:
        """Return the solid where it is at this time."""
        (x0, y0, yaw_rad), (x1, y1) = self.solid.pose, self.end_m
        done = min(self.speed_m_s * time_s / max(math.hypot(x1 - x0, y1 - y0), 1e-9), 1.0)
        return replace(self.solid, pose=Pose(x0 + (x1 - x0) * done, y0 + (y1 - y0) * done, yaw_rad))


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
    movers: tuple[Walker, ...] = ()
    light: Light = Light()
    time_limit_s: float = 120.0
    shut: bool = False  # there is no way to the goal, so the right ending is `blocked`
    name: str = "scene"

    def solids_at(self, time_s: float) -> tuple[Solid, ...]:
        """Return the still solids, then the movers. A solid's place in this is its id."""
        return (*self.solids, *(mover.at(time_s) for mover in self.movers))

    def outlines(self, time_s: float = 0.0, below_m: float = 0.2) -> list[Doubles]:
        """Return the footprints of the solids that a robot of this height cannot pass under."""
        return [solid.outline() for solid in self.solids_at(time_s) if solid.bottom_m < below_m]


class SolidTable:
    """A scene's solids as rows for kernels: x, y, yaw, half length, half width, bottom, top, round.

    The array is reused, so it holds only the time last asked for.
    """

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._rows = np.array([self._row(s) for s in scene.solids_at(0.0)]).reshape(-1, 8)

    def at(self, time_s: float) -> Doubles:
        """Return the rows (solids, 8), with the movers where they are at this time."""
        for index, mover in enumerate(self._scene.movers, len(self._scene.solids)):
            self._rows[index] = self._row(mover.at(time_s))
        return self._rows

    @staticmethod
    def _row(s: Solid) -> tuple[float, ...]:
        return (*s.pose, s.length_m / 2, s.width_m / 2, s.bottom_m, s.top_m, float(s.round))
