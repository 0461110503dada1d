"""The records that say what is round the robot: in one view, and as remembered.

Bearings are positive to the left. An unknown number is NaN.
"""

import math
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats, Percents
from ros2_vistars.core.pose import Pose


class Label(IntEnum):
    """What one cell of the flow grid shows."""

    UNKNOWN = 0
    FLOOR = 1
    OBSTACLE = 2
    MOVER = 3
    DROP = 4
    OWN_BODY = 5


class Kind(IntEnum):
    """What can end a stretch of free floor."""

    UPRIGHT = 0  # it stands on the floor
    OVERHANG = 1  # there is a gap beneath it, too low for the robot
    DROP = 2
    MOVER = 3


# An observation has a layer of evidence for each of the first three kinds. A mover's place counts
# as an upright's. A fourth says if a place lies beyond an edge, as judged close to a known drop.
NEAR_DROP = 3
LAYERS = 4


class SeenObject(NamedTuple):
    """A run of rays that end at about the same range. Bearing and range are the camera's."""

    bearing_rad: float
    width_rad: float
    range_m: float
    ttc_s: float  # infinite if it is not closing
    box_px: tuple[float, float, float, float]  # left, top, right, bottom
    mover_probability: float = 0.0
    velocity_m_s: tuple[float, float] = (0.0, 0.0)  # over the floor: forward and left
    velocity_sd_m_s: tuple[float, float] = (math.inf, math.inf)  # infinite if flow did not show it
    range_sd_m: float = 0.0
    whole: bool = True  # not cut off by the side of the view

    @property
    def moving(self) -> bool:
        """Whether this one view suggests that it moves by itself."""
        return self.mover_probability > 0.5


@dataclass(frozen=True)
class Scan:
    """Ranges on the floor from a point `forward_m` ahead of the axle, evenly spaced in bearing."""

    forward_m: float
    bearing_rad: Floats  # (rays,) increasing
    obstacle_m: Floats  # (rays,) to the nearest obstacle or drop, NaN where none was seen
    free_m: Floats  # (rays,) how far the ray is believed to be free floor
    sigma_m: Floats  # (rays,) the standard deviation of `obstacle_m`
    kind: Bytes  # (rays,) of `Kind`, where there is an obstacle


@dataclass(frozen=True)
class Observation:
    """What one look says of each range on each ray of its scan, for memory to add up."""

    range_m: Floats  # (ranges,) increasing
    # (ranges, LAYERS, rays) log-likelihood ratios: positive for an obstacle of that kind,
    # negative for free floor, and 0 where the look cannot tell.
    evidence: Floats
    blind_m: tuple[float, ...]  # for each layer, the range within which it can be out of view
    since_s: float  # the time since the previous look
    # (rays,) the range from which each may run under something low that flow cannot range
    roof_m: Floats | None = None
    body_share: float = 0.0  # of the view, that is known to be the robot itself


@dataclass(frozen=True)
class Segments:
    """The view, split into floor and objects. It stays the same from one look to the next."""

    labels: Bytes  # (rows, columns) of `Label`
    objects: tuple[SeenObject, ...]
    scan: Scan
    ttc_s: float  # to the nearest thing in the path
    observation: Observation | None = None  # only at a step that looked


class Mover(NamedTuple):
    """A tracked object that moves by itself, in the frame of `Surroundings`."""

    x_m: float
    y_m: float
    vx_m_s: float
    vy_m_s: float
    radius_m: float


class Occupancy(NamedTuple):
    """The remembered grid, in the terms of ROS's OccupancyGrid."""

    origin_m: tuple[float, float]  # the outer corner of the first cell
    cell_m: float
    percent: Percents  # (y, x) the chance of an obstacle, or -1 where never seen


@dataclass(frozen=True)
class Surroundings:
    """What is remembered round the robot, in the frame that `pose` is given in."""

    pose: Pose
    obstacles_m: Floats  # (cells, 2) the centres of the grid's occupied cells
    movers: tuple[Mover, ...]
    seen_ahead_m: float  # how far straight ahead of the axle the floor is known to be clear
    clear_behind_m: float = 0.0  # how far straight back it is
    stalled: bool = False  # the robot is pushing against something unseen
    # (points, 2) what the latest look saw so near that its foot is below the view
    too_near_m: Floats = field(default_factory=lambda: np.empty((0, 2), np.float32))
    # (cells,) how long ago each obstacle was seen from close by; infinite if it never was
    checked_ago_s: Floats | None = None
    # (points, 2) floor that cannot be trusted: near a drop, or under something low
    doubtful_m: Floats = field(default_factory=lambda: np.empty((0, 2), np.float32))
    occupancy: Occupancy | None = None  # once a second
    nearby: Occupancy | None = None  # a coarse part of it round the robot, as of the latest look
    # (points, 2) unseen floor right behind an obstacle, where more of it may stand
    hidden_m: Floats = field(default_factory=lambda: np.empty((0, 2), np.float32))
    startled: bool = False  # something has shown close ahead where the grid had nothing
