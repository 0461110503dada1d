"""Kernels that settle self-motion between templates (18.4), and read depth through the winner.

The six unknowns are a small rotation (3), the shear of a rolling shutter, and the heading's offset
along `axes[0]` and `axes[1]` from `axes[2]`. Each cell's depth is marginalised out. Cells are
taken eight at a time.
"""

import math

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.lanes import WIDTH, Lanes, load, positive, root, store, total, zeros
from ros2_vistars.core.small_matrices import invert_in_place
from ros2_vistars.models.mstd.cells import EX, EY, PXX, PXY, PYY, X, Y

UNKNOWNS = 6  # as listed above
_SHARED_ERROR = 4.0  # neighbouring cells err together, so the fit is less sure than it seems
_OUTLIERS = (100.0, 12.0, 6.0, 6.0, 6.0)  # the chi-square that halves a cell's weight, step by step
_SETTLED = 0.3  # at the last of those, a step of under this many sigmas ends the fit
_SLANT_SD_RAD = 0.02  # of an edge's direction in the picture
_SLANT_PER_GROWTH = 0.3  # in rad: an edge's direction changes as its surface comes nearer
_ROUNDING = 1e-6  # a pure edge must not gain a second direction from it


@inlined
def _unpacked(unknowns: Doubles, axes: Doubles) -> tuple[float, ...]:
    """Return the rotation and shear, then the unit direction of travel."""
    right, down = unknowns[4], unknowns[5]
    scale = 1 / math.sqrt(1 + right * right + down * down)
    tx = (axes[2, 0] + right * axes[0, 0] + down * axes[1, 0]) * scale
    ty = (axes[2, 1] + right * axes[0, 1] + down * axes[1, 1]) * scale
    tz = (axes[2, 2] + right * axes[0, 2] + down * axes[1, 2]) * scale
    return unknowns[0], unknowns[1], unknowns[2], unknowns[3], tx, ty, tz


@inlined
def _remainder(cells: Floats, i: int, state: tuple[float, ...]) -> tuple[Lanes, ...]:
    """Return the flow less rotation, the template vector d, precision times d, and d times that."""
    x, y = load(cells, X, i), load(cells, Y, i)
    xx, xy, yy = load(cells, PXX, i), load(cells, PXY, i), load(cells, PYY, i)
    wx, wy, wz, shear, tx, ty, tz = state
    u = x * y * wx - (1 + x * x) * wy + y * (wz + shear)
    v = (1 + y * y) * wx - x * y * wy - x * wz
    dx, dy = (x + u) * tz - tx, (y + v) * tz - ty
    px, py = xx * dx + xy * dy, xy * dx + yy * dy
    known = px * dx + py * dy + _ROUNDING * ((xx + yy) * (dx * dx + dy * dy) + _ROUNDING)
    return load(cells, EX, i) - u, load(cells, EY, i) - v, dx, dy, px, py, known


@inlined
def _slopes(
    cells: Floats, i: int, nx: Lanes, ny: Lanes, near: Lanes, axes: Doubles
) -> tuple[Lanes, ...]:
    """Return how the flow along (nx, ny) changes with each unknown."""
    x, y = load(cells, X, i), load(cells, Y, i)
    outward = nx * x + ny * y
    return (
        outward * y + ny,
        0 - outward * x - nx,
        nx * y - ny * x,
        nx * y,
        near * (outward * axes[0, 2] - nx * axes[0, 0] - ny * axes[0, 1]),
        near * (outward * axes[1, 2] - nx * axes[1, 0] - ny * axes[1, 1]),
    )


@inlined
def _add_equations(sums: Floats, slopes: tuple[Lanes, ...], error: Lanes, weight: Lanes) -> None:
    """Add to the normal equations: row 8 j + k is for unknowns j and k, and k = 6 the error."""
    for j in range(UNKNOWNS):
        weighted = weight * slopes[j]
        for k in range(j + 1):
            store(sums, 8 * j + k, 0, load(sums, 8 * j + k, 0) + weighted * slopes[k])
        store(sums, 8 * j + UNKNOWNS, 0, load(sums, 8 * j + UNKNOWNS, 0) + weighted * error)


@kernel
def refine(
    cells: Floats, axes: Doubles, start: Doubles, mean: Doubles, sd: Doubles, near_sd: float
) -> tuple[Doubles, Doubles, float]:
    """Return the unknowns, their covariance and the misfit, by robust Gauss-Newton steps.

    `mean` and `sd` are the unknowns' prior. Flow across the template is error. Flow along it is
    travel over depth, which only its own prior, `near_sd`, resists.
    """
    unknowns, stiffness = start.copy(), near_sd**-2
    matrix, pull = np.empty((UNKNOWNS, UNKNOWNS)), np.empty(UNKNOWNS)
    for outlier in _OUTLIERS:
        state, misfit = _unpacked(unknowns, axes), zeros()
        sums = np.zeros((8 * UNKNOWNS, WIDTH), np.float32)
        for i in range(0, cells.shape[1], WIDTH):
            u, v, dx, dy, px, py, known = _remainder(cells, i, state)
            xx, xy, yy = load(cells, PXX, i), load(cells, PXY, i), load(cells, PYY, i)
            across = positive(xx * yy - xy * xy - _ROUNDING * (xx + yy) * (xx + yy)) / known
            along = stiffness / (known + stiffness) / known
            off, on = dx * v - dy * u, px * u + py * v
            chi2 = across * off * off + along * on * on
            weight, near = outlier / (outlier + chi2), on / (known + stiffness)
            misfit += weight * chi2
            if outlier == _OUTLIERS[-1]:
                weight = weight * weight  # so that a large mover ends with no say at all
            _add_equations(sums, _slopes(cells, i, 0 - dy, dx, near, axes), off, weight * across)
            _add_equations(sums, _slopes(cells, i, px, py, near, axes), on, weight * along)
        for j in range(UNKNOWNS):
            for k in range(j + 1):
                matrix[j, k] = matrix[k, j] = total(load(sums, 8 * j + k, 0)) / _SHARED_ERROR
            matrix[j, j] = matrix[j, j] * (1 + _ROUNDING) + sd[j] ** -2
            pull[j] = total(load(sums, 8 * j + UNKNOWNS, 0)) / _SHARED_ERROR
            pull[j] += (mean[j] - unknowns[j]) / sd[j] ** 2
        invert_in_place(matrix)
        chi2_of_step = 0.0
        for j in range(UNKNOWNS):
            for k in range(UNKNOWNS):
                unknowns[j] += matrix[j, k] * pull[k]
                chi2_of_step += pull[j] * matrix[j, k] * pull[k]
        if outlier == _OUTLIERS[-1] and chi2_of_step < UNKNOWNS * _SETTLED**2:
            break
    return unknowns, matrix, total(misfit)


@kernel
def read(
    cells: Floats, base_rad: Doubles, axes: Doubles, unknowns: Doubles, covariance: Doubles
) -> tuple[Doubles, Doubles, Floats]:
    """Return the rotation vector, the unit heading, and four maps as (4, cells).

    The maps are travel over depth (18.14), its variance, and the flow less rotation. The variance
    counts the uncertainty of rotation and heading, so that neither can make a false obstacle.
    """
    out = np.empty((4, cells.shape[1]), np.float32)
    state = _unpacked(unknowns, axes)
    for i in range(0, cells.shape[1], WIDTH):
        u, v, dx, dy, px, py, known = _remainder(cells, i, state)
        variance = 1 / known + 0 * root(known - 1)  # NaN where next to nothing is known
        near = (px * u + py * v) * variance
        slopes = _slopes(cells, i, px * variance, py * variance, near, axes)
        # An edge that runs along the flow tells depth only as well as its slant is known.
        strongest = (load(cells, PXX, i) + load(cells, PYY, i)) * (dx * dx + dy * dy)
        slant = near * (_SLANT_SD_RAD + _SLANT_PER_GROWTH * positive(near))
        variance += slant * slant * positive(strongest / known - 2)
        for j in range(UNKNOWNS):
            spread = slopes[j] * covariance[j, j]
            for k in range(j):
                spread += slopes[k] * (2 * covariance[j, k])
            variance += slopes[j] * spread
        for row, lanes in enumerate((near, variance, u, v)):
            store(out, row, i, lanes)
    turn_rad, direction = np.empty(3), np.empty(3)
    for j in range(3):
        turn_rad[j], direction[j] = base_rad[j] + state[j], state[4 + j]
    return turn_rad, direction, out
