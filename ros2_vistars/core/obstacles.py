"""The records that say what is round the robot: in one view, and as remembered."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats
from ros2_vistars.core.pose import Pose


class Label(IntEnum):
    """What one cell of the flow grid shows."""

    UNKNOWN = 0
    FLOOR = 1
    OBSTACLE = 2
    MOVER = 3


class SeenObject(NamedTuple):
    """A group of cells that stands out from the floor. Bearing and range are the camera's."""

    bearing_rad: float
    width_rad: float
    range_m: float
    ttc_s: float  # infinite if it is not closing
    foe_px: tuple[float, float]  # its own focus of expansion
    box_px: tuple[float, float, float, float]  # left, top, right, bottom
    moving: bool = False
    velocity_m_s: tuple[float, float] = (0.0, 0.0)  # over the floor: forward and left
    on_collision_course: bool = False
    whole: bool = True  # not cut off by the side of the view


@dataclass(frozen=True)
class Scan:
    """Ranges on the floor from a point `forward_m` ahead of the axle, evenly spaced in bearing."""

    forward_m: float
    bearing_rad: Floats  # (rays,) increasing
    obstacle_m: Floats  # (rays,) to the nearest obstacle, NaN where none was seen
    free_m: Floats  # (rays,) how far flow showed floor, perhaps under an obstacle; else 0
    open_m: Floats  # (rays,) the same, with blank stretches presumed to be floor
    rise_m: Floats  # (rays,) how far above the camera the obstacle was seen


@dataclass(frozen=True)
class Segments:
    """The view, split into floor and objects."""

    labels: Bytes  # (rows, columns) of `Label`
    objects: tuple[SeenObject, ...]
    scan: Scan
    ttc_s: float  # to the nearest thing in the path


class Mover(NamedTuple):
    """A tracked object that moves by itself, in odometry's frame."""

    x_m: float
    y_m: float
    vx_m_s: float
    vy_m_s: float
    radius_m: float


@dataclass(frozen=True)
class Surroundings:
    """What is remembered round the robot, in odometry's frame."""

    pose: Pose  # the origin, with no odometry
    obstacles_m: Floats  # (points, 2)
    movers: tuple[Mover, ...]
    seen_ahead_m: float  # how far straight ahead of the axle the floor is known to be clear
    clear_behind_m: float = 0.0  # how far straight back it is
    stalled: bool = False  # the robot is pushing against something unseen
    # (points, 2) just behind near obstacles, where the floor was never seen: their likely bulk
    hidden_m: Floats = field(default_factory=lambda: np.empty((0, 2), np.float32))
