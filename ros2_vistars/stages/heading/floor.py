"""What the floor's flow says: its plane, how far the camera travelled, and whether it did."""

import math

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.lanes import WIDTH, load, root, store, total, where_greater, zeros
from ros2_vistars.core.small_matrices import solve_symmetric
from ros2_vistars.models.mstd.cells import EX, EY, X, Y

_LOWEST_DIP = 0.05  # nearer the horizon, floor and wall expand alike
_DEPTH_ERROR = 0.02  # no cell measures its inverse depth to better than this share
_DIP_ERROR_RAD = 0.002  # a cell's error grows towards the horizon, as this over its dip
_TOLERANCES = (0.05, 0.02, 0.008, 0.004, 0.004)  # of the plane's error in dip, fit by fit
_TOO_NEAR_CHI2 = 1.5  # halves the weight of a cell that is too near, as an obstacle is
_TOO_FAR_CHI2 = 4.0  # the same for a cell that is too far
_START_INFORMATION = 25.0  # holds the fit where the cells say nothing, as 0.2 rad would

_BINS = 400  # of the vote on the distance travelled, evenly spaced in its logarithm
_BINS_PER_E = 25.0  # so that each is 4 % wide
_SHORTEST_M = 1e-5  # the first bin's distance

_CLEAR_SIGMAS = 5.0  # flow this far from zero is surely flow
_ROOM_HEIGHTS = 40.0  # most things indoors are nearer than this many camera heights
_OWN_BODY_SHARE = 1 / 3  # of the picture's rows, at the bottom, may show the robot itself
_FEWEST_STILL = 6  # cells must stand still, since fewer may be dirt on the lens
_STILL_PER_MOVING = 6.0  # a passer-by moves a few cells of a view that is otherwise still


@kernel
def fit_plane(cells: Floats, maps: Floats, scale: float, start: Doubles) -> tuple[Doubles, Doubles]:
    """Return the plane that most low cells near the plane `start` lie on, and its information.

    A plane's dot product with a ray is the inverse depth, which is `scale` times a fit's growth.
    """
    plane, matrix = start.copy(), np.zeros((3, 3))
    for tolerance in _TOLERANCES:
        xx = xy = xz = yy = yz = zz = bx = by = bz = zeros()
        for i in range(0, cells.shape[1], WIDTH):
            x, y = load(cells, X, i) + load(cells, EX, i), load(cells, Y, i) + load(cells, EY, i)
            dip, variance = start[0] * x + start[1] * y + start[2], load(maps, 1, i) * scale**2
            noise = variance + _DEPTH_ERROR**2 * dip * dip + _DIP_ERROR_RAD**2 / (dip * dip)
            inverse_depth = where_greater(variance, 0, load(maps, 0, i) * scale, 0)
            error = inverse_depth - (plane[0] * x + plane[1] * y + plane[2])
            limit = where_greater(error, 0, _TOO_NEAR_CHI2, _TOO_FAR_CHI2) * (noise + tolerance**2)
            trust = limit / (limit + error * error)
            weight = where_greater(variance, 0, trust * trust / noise, 0)
            weight = where_greater(dip, _LOWEST_DIP, weight, 0)
            wx, wy, excess = weight * x, weight * y, inverse_depth - dip
            xx, xy, xz, yy, yz = xx + wx * x, xy + wx * y, xz + wx, yy + wy * y, yz + wy
            zz, bx, by, bz = zz + weight, bx + wx * excess, by + wy * excess, bz + weight * excess
        a, b, c, d, e, f = total(xx), total(xy), total(xz), total(yy), total(yz), total(zz)
        for j, value in enumerate((a, b, c, b, d, e, c, e, f)):
            matrix[j // 3, j % 3] = value
        normal = a + _START_INFORMATION, b, c, d + _START_INFORMATION, e, f + _START_INFORMATION
        step = solve_symmetric(normal, (total(bx), total(by), total(bz)))
        for j in range(3):
            plane[j] = start[j] + step[j]
    return plane, matrix


@kernel
def floor_travel_m(cells: Floats, maps: Floats, sense: int, floor: Doubles) -> tuple[float, float]:
    """Return the travel that most cells below the horizon imply if they are floor (NaN if none),
    and its share of the votes that a view of bare floor would give.

    `maps` is a fit's, and `sense` is 1 for travel along its direction or -1 for against it.
    """
    ballots, possible = np.empty((2, cells.shape[1]), np.float32), zeros()
    lowest = _LOWEST_DIP * math.sqrt(floor[0] ** 2 + floor[1] ** 2 + floor[2] ** 2)
    for i in range(0, cells.shape[1], WIDTH):
        x, y = load(cells, X, i) + load(cells, EX, i), load(cells, Y, i) + load(cells, EY, i)
        on_floor, growth = floor[0] * x + floor[1] * y + floor[2], load(maps, 0, i) * sense
        vote = on_floor / (1 + 4 * x * x)  # low and ahead is most surely floor
        possible += where_greater(vote, 0, vote, 0)
        vote = where_greater(growth, _CLEAR_SIGMAS * root(load(maps, 1, i)), vote, 0)
        store(ballots, 0, i, where_greater(on_floor, lowest, vote, 0))
        store(ballots, 1, i, growth / on_floor)

    votes, sums = np.zeros(_BINS), np.zeros(_BINS)
    for i in range(cells.shape[1]):
        if ballots[0, i] > 0:
            index = int(_BINS_PER_E * math.log(ballots[1, i] * np.float32(1 / _SHORTEST_M)))
            if 0 <= index < _BINS:
                votes[index] += ballots[0, i]
                sums[index] += ballots[0, i] * ballots[1, i]
    best, travel_m = 0.0, math.nan
    for index in range(1, _BINS - 1):
        near_by = votes[index - 1] + votes[index] + votes[index + 1]
        if near_by > best:
            best, travel_m = near_by, (sums[index - 1] + sums[index] + sums[index + 1]) / near_by
    return travel_m, best / (total(possible) + 1e-9)


@kernel
def stands_still(cells: Floats, maps: Floats, floor: Doubles, travel_m: float) -> bool:
    """Return whether the view stands still, though travel of `travel_m` would move it.

    Reflections move slowly, but they move. The robot's own body does not, so the bottom of the
    picture can show motion but never its absence. `maps` is a fit's.
    """
    farthest = math.sqrt(floor[0] ** 2 + floor[1] ** 2 + floor[2] ** 2) * travel_m / _ROOM_HEIGHTS
    moving = still = zeros()
    for i in range(0, cells.shape[1], WIDTH):
        growth, sigma = load(maps, 0, i), root(load(maps, 1, i))
        clear = _CLEAR_SIGMAS * sigma
        moving += where_greater(growth, clear, where_greater(growth, farthest / 2, 1, 0), 0)
        if i < cells.shape[1] * (1 - _OWN_BODY_SHARE):
            least = (
                floor[0] * load(cells, X, i) + floor[1] * load(cells, Y, i) + floor[2]
            ) * travel_m
            least = where_greater(least, farthest, least, farthest)
            noise = where_greater(2 * sigma, farthest / 4, 2 * sigma, farthest / 4)
            is_still = where_greater(noise * noise, growth * growth, 1, 0)
            still += where_greater(least, clear, is_still, 0)
    return bool(total(still) >= _FEWEST_STILL + _STILL_PER_MOVING * total(moving))
