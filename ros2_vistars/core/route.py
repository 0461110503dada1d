"""A taught route, as the stages, the route file and the report all see it."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Floats
from ros2_vistars.core.camera import Camera

# Kenyon cells stand in clusters on a grid over the retina. Each cluster has one of every kind.
CLUSTERS = (20, 30)
KINDS = 14
TAPS = (5, 5)  # the retinal pixels that feed one cluster
DEPTHS = (10, 15)  # the grid of a compartment's nearness
NEARNESS_PER_M = 0.025  # of one count in that grid
PATH_STEP_M = 0.04
MOST_COMPARTMENTS = 100_000  # about 18 km, or that many frames with no odometry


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
class Route:
    """What teaching learnt: one compartment of the mushroom body for each stretch, and the path.

    Poses and points are in the frame of the robot as it stood when teaching began.
    """

    camera: Camera
    field: Field
    wiring: Floats  # (KINDS / 2, *TAPS): positive from the ON cell, negative from the OFF cell
    # (compartments, *CLUSTERS). The low four bits name the kind whose synapse was depressed, and
    # the high four the kind that learnt to inhibit it. Kinds count from 1, and 0 is none.
    synapses: Bytes
    nearness: Bytes  # (compartments, *DEPTHS)
    poses: Floats  # (compartments, 3)
    along_m: Floats  # (compartments,) never decreasing
    path_m: Floats  # (points, 2), PATH_STEP_M apart but for the last
    by_frames: bool = False  # taught with no odometry: a compartment is a frame
    duration_s: float = 0.0  # of the teaching
    contours: tuple[str, float] | None = None  # the detector and threshold, if taught from one
    name: str = "the route"  # for messages: its file's

    @functools.cached_property
    def length_m(self) -> float:
        """The length of the path."""
        last_m = np.linalg.norm(self.path_m[-1] - self.path_m[-2]) if len(self.path_m) > 1 else 0.0
        return max(len(self.path_m) - 2, 0) * PATH_STEP_M + float(last_m)

    @property
    def extent(self) -> str:
        """The route's size, in words."""
        if self.by_frames:
            return f"{len(self.poses)} frames"
        return f"{self.length_m:.1f} m in {len(self.poses)} compartments"

    @property
    def memory_bytes(self) -> int:
        """What the route's arrays take while it is repeated."""
        arrays = (self.wiring, self.synapses, self.nearness, self.poses, self.along_m, self.path_m)
        return sum(array.nbytes for array in arrays)

    def stretch_m(self, from_m: float, length_m: float) -> Doubles:
        """Return the path's points (n, 2), from the last one at or before a distance along it."""
        first = min(max(int(from_m / PATH_STEP_M), 0), len(self.path_m) - 1)
        return self.path_m[first : first + round(length_m / PATH_STEP_M) + 1].astype(float)
