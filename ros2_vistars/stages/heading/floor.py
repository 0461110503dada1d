"""What the floor's flow says: its plane, how far the camera travelled, and whether it did."""

import math

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.small_matrices import solve_symmetric
from ros2_vistars.models.mstd.cells import EX, EY, X, Y

_LOWEST_DIP = 0.05  # nearer the horizon, floor and wall expand alike
_DEPTH_ERROR = 0.02  # no cell measures its inverse depth to better than this share
_DIP_ERROR_RAD = 0.002  # a cell's error grows towards the horizon, as this over its dip
_TOLERANCES = (0.05, 0.02, 0.008, 0.004, 0.004)  # of the plane's error in dip, fit by fit
_TOO_NEAR_CHI2 = 1.5  # a cell that is too near is soon doubted, since things stand on the floor
_TOO_FAR_CHI2 = 4.0
_START_INFORMATION = 25.0  # holds the fit where the cells say nothing, as 0.2 rad would

_CLEAR_SIGMAS = 5.0  # flow this far from zero is surely flow
_ROOM_HEIGHTS = 40.0  # most things indoors are nearer than this many camera heights
_OWN_BODY_SHARE = 1 / 3  # of the picture's rows, at the bottom, may show the robot itself
_FEWEST_STILL = 6  # cells
_STILL_PER_MOVING = 6.0  # a passer-by moves a few cells of a view that is otherwise still


@kernel
def fit_plane(
    cells: Floats, inverse_depth: Floats, variance: Floats, start: Doubles
) -> tuple[Doubles, Doubles]:
    """Return the plane that most low cells near the plane `start` lie on, and its information.

    A plane's dot product with a ray is the inverse depth, in the units of `inverse_depth`.
    """
    plane, matrix = start.copy(), np.zeros((3, 3))
    for tolerance in _TOLERANCES:
        xx = xy = xz = yy = yz = zz = bx = by = bz = 0.0
        for i in range(cells.shape[1]):
            x, y = cells[X, i] + cells[EX, i], cells[Y, i] + cells[EY, i]
            dip = start[0] * x + start[1] * y + start[2]
            if not (dip > _LOWEST_DIP and variance[i] > 0):
                continue
            noise = variance[i] + (_DEPTH_ERROR * dip) ** 2 + (_DIP_ERROR_RAD / dip) ** 2
            error = inverse_depth[i] - (plane[0] * x + plane[1] * y + plane[2])
            outlier = _TOO_NEAR_CHI2 if error > 0 else _TOO_FAR_CHI2
            weight = 1 / (1 + error**2 / (outlier * (noise + tolerance**2))) ** 2 / noise
            wx, wy, excess = weight * x, weight * y, inverse_depth[i] - dip
            xx, xy, xz, yy, yz = xx + wx * x, xy + wx * y, xz + wx, yy + wy * y, yz + wy
            zz, bx, by, bz = zz + weight, bx + wx * excess, by + wy * excess, bz + weight * excess
        matrix[0, 0], matrix[0, 1], matrix[0, 2] = xx, xy, xz
        matrix[1, 0], matrix[1, 1], matrix[1, 2] = xy, yy, yz
        matrix[2, 0], matrix[2, 1], matrix[2, 2] = xz, yz, zz
        xx, yy, zz = xx + _START_INFORMATION, yy + _START_INFORMATION, zz + _START_INFORMATION
        step = solve_symmetric((xx, xy, xz, yy, yz, zz), (bx, by, bz))
        for j in range(3):
            plane[j] = start[j] + step[j]
    return plane, matrix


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
def stands_still(cells: Floats, maps: Floats, floor: Doubles, count: int) -> bool:
    """Return whether the view stands still, though the travel that was assumed would move it.

    Reflections move slowly, but they move. The robot's own body does not, so the bottom of the
    picture can show motion but never its absence. `maps` is a fit's, `floor` is the plane times the
    travel, and `count` is the number of cells, less padding.
    """
    growth, variance = maps[0], maps[1]
    farthest = math.sqrt(floor[0] ** 2 + floor[1] ** 2 + floor[2] ** 2) / _ROOM_HEIGHTS
    moving = still = 0
    for i in range(count):
        sigma = math.sqrt(variance[i])
        least = max(floor[0] * cells[X, i] + floor[1] * cells[Y, i] + floor[2], farthest)
        if growth[i] > max(_CLEAR_SIGMAS * sigma, farthest / 2):
            moving += 1
        elif least > _CLEAR_SIGMAS * sigma and i < count * (1 - _OWN_BODY_SHARE):
            still += abs(growth[i]) < max(2 * sigma, farthest / 4)
    return still >= _FEWEST_STILL + _STILL_PER_MOVING * moving
