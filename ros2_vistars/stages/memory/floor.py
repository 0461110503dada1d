"""Where the floor was lately seen clear, or driven over. Everywhere else is unknown."""

import math

import numpy as np

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.obstacles import Scan
from ros2_vistars.core.pose import Pose

# The grid wraps round. A cell expires before the robot can travel to where it is used again.
_CELL_M, _SIDE = 0.05, 128
_REACH_M, _KEPT_M = 1.2, 3.0


class SeenFloor:
    """A small wrapping grid that holds the travel at which each cell was last known clear."""

    def __init__(self, radius_m: float, half_width_m: float) -> None:
        self._body = (radius_m, half_width_m)
        self._when_m = np.full((_SIDE, _SIDE), -math.inf, np.float32)

    def see(
        self, scan: Scan, pose: Pose, travelled_m: float, advancing: bool = True
    ) -> tuple[float, float]:
        """Mark a scan, and return how far the robot's track is clear ahead and behind.

        With no flow to gainsay it, a blur that fills the view would pass for blank floor. So a
        blank counts only while the robot is `advancing`.
        """
        clear_m = scan.open_m if advancing else scan.free_m
        rays = (scan.bearing_rad, np.fmin(clear_m, scan.obstacle_m))
        at = (float(pose.x_m), float(pose.y_m), float(pose.yaw_rad))
        return _see(self._when_m, rays, float(scan.forward_m), at, self._body, travelled_m)

    def unseen(self, points_m: Floats, travelled_m: float) -> Floats:
        """Return those of some points (n, 2) at which the floor is unknown."""
        return _unseen(self._when_m, points_m, travelled_m)


@inlined
def _cell(x_m: float, y_m: float) -> tuple[int, int]:
    return math.floor(x_m / _CELL_M) & (_SIDE - 1), math.floor(y_m / _CELL_M) & (_SIDE - 1)


@kernel
def _unseen(when_m: Floats, points_m: Floats, travelled_m: float) -> Floats:
    unseen, found = np.empty_like(points_m), 0
    for x_m, y_m in points_m:
        unseen[found, 0], unseen[found, 1] = x_m, y_m
        found += not travelled_m - when_m[_cell(x_m, y_m)] < _KEPT_M
    return unseen[:found]


@kernel
def _see(
    when_m: Floats,
    rays: tuple[Floats, Floats],
    forward_m: float,
    pose: tuple[float, float, float],
    body: tuple[float, float],
    travelled_m: float,
) -> tuple[float, float]:
    (bearings, free_m), (x, y, yaw), (radius_m, half_width_m) = rays, pose, body
    cos, sin = math.cos(yaw), math.sin(yaw)
    for ray in range(len(bearings)):
        dx, dy = math.cos(yaw + bearings[ray]) * _CELL_M, math.sin(yaw + bearings[ray]) * _CELL_M
        for step in range(math.ceil(min(free_m[ray], _REACH_M) / _CELL_M)):
            when_m[_cell(x + forward_m * cos + step * dx, y + forward_m * sin + step * dy)] = (
                travelled_m
            )
    for back_m in (0.0, radius_m / 2):
        for left_m in (-half_width_m / 2, 0.0, half_width_m / 2):
            when_m[_cell(x - back_m * cos - left_m * sin, y - back_m * sin + left_m * cos)] = (
                travelled_m
            )

    ahead_m = behind_m = radius_m
    while ahead_m < _REACH_M:
        known = 0
        for left_m in (-half_width_m / 2, 0.0, half_width_m / 2):
            at = _cell(x + ahead_m * cos - left_m * sin, y + ahead_m * sin + left_m * cos)
            known += travelled_m - when_m[at] < _KEPT_M
        if known < 2:
            break
        ahead_m += _CELL_M
    while behind_m < _REACH_M:
        if not travelled_m - when_m[_cell(x - behind_m * cos, y - behind_m * sin)] < _KEPT_M:
            break
        behind_m += _CELL_M
    return ahead_m, behind_m
