"""One taught route, as the stages, the route file and the report all see it."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Floats
from ros2_vistars.core.camera import Camera
from ros2_vistars.core.pose import Pose

CLUSTERS = (20, 30)  # Kenyon cells stand in clusters on this grid over the retina
TAPS = (5, 5)  # the retinal pixels that feed one cluster
DEPTHS = (10, 15)  # the grid of a compartment's inverse ranges
NEARNESS_PER_M = 0.025  # the inverse range that one count in that grid stands for
PATH_STEP_M = 0.04  # between the stored points of a path
MOST_COMPARTMENTS = 100_000  # in one file: about 18 km, or that many frames with no odometry


class Field(NamedTuple):
    """The part of a level, forward-facing cylinder that the retina covers."""

    half_width_rad: float
    top_slope: float  # rise over range
    bottom_slope: float


class Burst(NamedTuple):
    """The Kenyon cells' spikes for one image: at most one in each cluster."""

    kinds: Bytes  # CLUSTERS: the kind that fired, from 1, or 0
    steps: Bytes  # CLUSTERS: when, in milliseconds


@dataclass(frozen=True, eq=False)
class Compartments:
    """What the mushroom body learnt of each stretch, in the order of travel."""

    kinds: Bytes  # (n, *CLUSTERS) the Kenyon cell that fired in each cluster, from 1, or 0
    nearness: Bytes  # (n, *DEPTHS) inverse range to what was seen
    usual: Bytes  # (n, 2) each lobe's familiarity half a stretch on, in per cent; 0 if unmeasured
    poses: Floats  # (n, 3) of the robot, in the route's frame
    along_m: Floats  # (n,) distance along the route's path

    @classmethod
    def joined(cls, parts: Sequence["Compartments"]) -> "Compartments":
        """Return several runs of compartments, or none, as one."""
        columns = zip(*(part.arrays().values() for part in (_NONE, *parts)), strict=True)
        return cls(*map(np.concatenate, columns))

    def arrays(self) -> dict[str, Any]:
        """Return the arrays by name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __len__(self) -> int:
        return len(self.kinds)

    def __getitem__(self, which: slice | np.ndarray) -> "Compartments":
        return Compartments(*(array[which] for array in self.arrays().values()))


_NONE = Compartments(
    np.empty((0, *CLUSTERS), np.uint8),
    np.empty((0, *DEPTHS), np.uint8),
    np.empty((0, 2), np.uint8),
    np.empty((0, 3), np.float32),
    np.empty(0, np.float32),
)


@dataclass(frozen=True, eq=False)
class RoutePath:
    """A line to drive along, and the heading to end with."""

    points_m: Floats  # (points, 2), at least two, PATH_STEP_M apart but for the last
    end_yaw_rad: float | None = None

    @functools.cached_property
    def length_m(self) -> float:
        """The length of the line."""
        return (len(self.points_m) - 2) * PATH_STEP_M + math.dist(*self.points_m[-2:].tolist())

    def stretch_m(self, from_m: float, length_m: float) -> Doubles:
        """Return the points (n, 2), from the last one at or before a distance along the line."""
        first = min(max(int(from_m / PATH_STEP_M), 0), len(self.points_m) - 1)
        return self.points_m[first : first + round(length_m / PATH_STEP_M) + 1].astype(float)

    def at_m(self, along_m: Doubles) -> Doubles:
        """Return the points (n, 2) at these distances along the line."""
        marks_m = np.minimum(np.arange(len(self.points_m)) * PATH_STEP_M, self.length_m)
        return np.column_stack([np.interp(along_m, marks_m, each) for each in self.points_m.T])


@dataclass(frozen=True, eq=False)
class Route:
    """What one teaching learnt. Its frame is the robot's pose when the teaching began."""

    camera: Camera
    path: RoutePath
    outward: Compartments  # as taught; `along_m` never decreases
    homeward: Compartments = _NONE  # learnt on the way back; `along_m` never increases
    spacing_m: float = 0.22  # the travel that one compartment stands for
    by_frames: bool = False  # taught with no odometry: a compartment is a frame
    duration_s: float = 0.0  # of the teaching

    @property
    def length_m(self) -> float:
        """The length of the path."""
        return self.path.length_m

    @property
    def end(self) -> Pose:
        """Where the teaching ended."""
        x_m, y_m = self.path.points_m[-1].tolist()
        return Pose(x_m, y_m, self.path.end_yaw_rad or 0.0)

    @property
    def extent(self) -> str:
        """The route's size, in words."""
        if self.by_frames:
            return f"{len(self.outward)} frames"
        return f"{self.length_m:.1f} m in {len(self.outward)} compartments"
