"""The floor's flow, which tracks the camera's mount and gives travel its scale."""

import math

import cv2
import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.camera import Mount
from ros2_vistars.core.jit import kernel
from ros2_vistars.stages.heading.cells import EX, EY, X, Y

_LOWEST_DIP = 0.05  # nearer the horizon, floor and wall expand alike
_FIRST_SD = np.array([0.03, 0.12, 0.04])  # of the plane: roll, relative height, pitch
_DRIFT_SD = np.array([2e-4, 1e-3, 3e-4])
_FRAME_SD = np.array([0.01, 0.04, 0.008])  # what every cell of one frame gets wrong together
_YAW_SD_RAD = 0.04
_IDENTITY = np.eye(3)


class MountTracker:
    """A Kalman filter on the floor's plane, in units of the mount that the user gave.

    The floor's nearness corrects pitch, roll and height. So does the heading, which lies in that
    plane, and which also shows how the camera is panned.
    """

    def __init__(self, told: Mount) -> None:
        self.told = self.mount = told
        self._plane = told.floor() * told.height_m
        level = told.rotation()[[1, 2, 0]]
        self._covariance, self._drift, self._shared = (
            level.T * sd**2 @ level for sd in (_FIRST_SD, _DRIFT_SD, _FRAME_SD)
        )
        self._yaw_variance = _YAW_SD_RAD**2

    @property
    def sd_rad(self) -> float:
        """How far off the mount's angles may still be."""
        return math.sqrt(self._yaw_variance)

    def see_floor(self, cells: Floats, nearness: Floats, variance: Floats) -> None:
        """Learn from a map of inverse depth."""
        self._covariance = self._covariance + self._drift
        information, pull = _floor_equations(
            cells, nearness, variance, self.told.height_m, self._plane, self._covariance
        )
        doubt = self._covariance + self._shared
        gain = self._covariance.dot(cv2.invert(_IDENTITY + information.dot(doubt))[1])
        self._covariance = self._covariance - gain.dot(information).dot(self._covariance)
        self._move(gain.dot(pull), 0.0)

    def see_heading(self, direction: Doubles, left_rad: float, variance: float) -> None:
        """Learn from a direction of travel that is `left_rad` from where the mount puts it."""
        dip = direction.dot(self._plane)
        level = direction - self._plane * (dip / self._plane.dot(self._plane))
        spread = self._covariance.dot(level)
        gain = spread / (level.dot(spread) + variance)
        self._covariance = self._covariance - gain[:, None] * spread
        share = self._yaw_variance / (self._yaw_variance + variance)
        self._yaw_variance = (1 - share) * self._yaw_variance + _DRIFT_SD[2] ** 2
        self._move(gain * -dip, -share * left_rad)

    def _move(self, plane_step: Doubles, yaw_step_rad: float) -> None:
        self._plane = self._plane + plane_step
        x, y, z = self._plane.tolist()
        self.mount = Mount(
            self.told.height_m / math.hypot(x, y, z),
            self.told.forward_m,
            math.atan2(z, math.hypot(x, y)),
            math.atan2(x, y),
            float(self.mount.yaw_rad + yaw_step_rad),
        )


@kernel
def _floor_equations(
    cells: Floats, nearness: Floats, variance: Floats, unit_m: float, plane: Doubles, doubt: Doubles
) -> tuple[Doubles, Doubles]:
    """Return the normal equations for a step of the plane, from the cells that seem to lie on it.

    Nothing lies beneath the floor, so a cell that is too near is dropped sooner than one too far.
    """
    information, pull = np.zeros((3, 3)), np.zeros(3)
    for i in range(cells.shape[1]):
        ray = (cells[X, i] + cells[EX, i], cells[Y, i] + cells[EY, i], np.float32(1))
        dip = plane[0] * ray[0] + plane[1] * ray[1] + plane[2]
        if not (dip > _LOWEST_DIP and variance[i] > 0):
            continue
        noise = variance[i] * unit_m**2 + (0.02 * dip) ** 2 + (0.002 / dip) ** 2
        allowed = noise + doubt[0, 0] * ray[0] ** 2 + doubt[1, 1] * ray[1] ** 2 + doubt[2, 2]
        excess = nearness[i] * unit_m - dip
        weight = 1 / (1 + excess**2 / (allowed * (2 if excess > 0 else 4))) ** 2 / noise
        for j in range(3):
            pull[j] += weight * ray[j] * excess
            for k in range(3):
                information[j, k] += weight * ray[j] * ray[k]
    return information, pull


@kernel
def floor_travel_m(
    cells: Floats, near: Floats, variance: Floats, floor: Doubles
) -> tuple[float, float]:
    """Return the travel that most cells below the horizon imply if they are floor (NaN if none),
    and its share of the votes that a view of bare floor would give.

    `near` is travel over depth. Only cells that measure it to a fifth get a vote.
    """
    bins, bins_per_e, smallest_m = 400, 25.0, 1e-5
    votes, sums, possible = np.zeros(bins), np.zeros(bins), 1e-9
    lowest = _LOWEST_DIP * math.sqrt(floor[0] ** 2 + floor[1] ** 2 + floor[2] ** 2)
    for i in range(cells.shape[1]):
        x, y = cells[X, i] + cells[EX, i], cells[Y, i] + cells[EY, i]
        on_floor = floor[0] * x + floor[1] * y + floor[2]
        vote = on_floor / (1 + (2 * x) ** 2)  # low and ahead is most surely floor
        possible += max(vote, 0.0)
        if on_floor > lowest and near[i] > 5 * math.sqrt(variance[i]):
            index = int(bins_per_e * math.log(near[i] / on_floor / smallest_m))
            if 0 <= index < bins:
                votes[index] += vote
                sums[index] += vote * near[i] / on_floor
    best, travel_m = 0.0, math.nan
    for index in range(1, bins - 1):
        near_by = votes[index - 1] + votes[index] + votes[index + 1]
        if near_by > best:
            best, travel_m = near_by, (sums[index - 1] + sums[index] + sums[index + 1]) / near_by
    return travel_m, best / possible


@kernel
def still_share(cells: Floats, nearness: Floats, variance: Floats, floor: Doubles) -> float:
    """Return the share of cells that stand still where even the floor would clearly flow."""
    clear = still = 0
    for i in range(cells.shape[1]):
        on_floor = floor[0] * cells[X, i] + floor[1] * cells[Y, i] + floor[2]
        if on_floor > 6 * math.sqrt(variance[i]):
            clear += 1
            still += abs(nearness[i]) < 0.15 * on_floor
    return still / (clear + 3)
