"""Kernels that settle self-motion between templates (18.4), and read depth through the winner.

The six unknowns are a small rotation (3), the shear of a rolling shutter, and the heading's offset
along `axes[0]` and `axes[1]` from `axes[2]`. Each cell's depth is marginalised out.
"""

import math

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.stages.heading.cells import EX, EY, PXX, PXY, PYY, X, Y

UNKNOWNS = 6
_OUTLIER = 4.0
_SHARED_ERROR = 4.0  # neighbouring cells err together, so the fit is less sure than it seems
_TOLERANCES = (40.0, 6.0, 1.0, 1.0)


@inlined
def _remainder(cells: Floats, i: int, state: Floats) -> tuple[float, ...]:
    """Return a cell's flow less the rotation, its template vector d, and precision times d."""
    x, y, one = cells[X, i], cells[Y, i], np.float32(1)
    wx, wy, wz, shear, tx, ty, tz = (
        state[0], state[1], state[2], state[3], state[4], state[5], state[6],
    )  # fmt: skip
    u = x * y * wx - (one + x * x) * wy + y * (wz + shear)
    v = (one + y * y) * wx - x * y * wy - x * wz
    dx, dy = (x + u) * tz - tx, (y + v) * tz - ty
    px, py = cells[PXX, i] * dx + cells[PXY, i] * dy, cells[PXY, i] * dx + cells[PYY, i] * dy
    return cells[EX, i] - u, cells[EY, i] - v, dx, dy, px, py


@inlined
def _slopes(
    cells: Floats, i: int, nx: float, ny: float, near: float, axes: Floats
) -> tuple[float, ...]:
    """Return how a cell's flow along (nx, ny) changes with each unknown."""
    x, y, one = cells[X, i], cells[Y, i], np.float32(1)
    return (
        nx * x * y + ny * (one + y * y),
        -nx * (one + x * x) - ny * x * y,
        nx * y - ny * x,
        nx * y,
        near * (nx * (x * axes[0, 2] - axes[0, 0]) + ny * (y * axes[0, 2] - axes[0, 1])),
        near * (nx * (x * axes[1, 2] - axes[1, 0]) + ny * (y * axes[1, 2] - axes[1, 1])),
    )


@inlined
def _unpack(unknowns: Doubles, axes: Doubles, state: Floats) -> None:
    """Write the rotation and shear, then the unit direction of travel."""
    scale = 1 / math.sqrt(1 + unknowns[4] ** 2 + unknowns[5] ** 2)
    for k in range(4):
        state[k] = unknowns[k]
    for k in range(3):
        state[4 + k] = (axes[2, k] + unknowns[4] * axes[0, k] + unknowns[5] * axes[1, k]) * scale


@inlined
def _invert(matrix: Doubles) -> None:
    """Invert a positive definite matrix in place, by Gauss-Jordan elimination."""
    size = len(matrix)
    for k in range(size):
        pivot, matrix[k, k] = 1 / matrix[k, k], 1.0
        for column in range(size):
            matrix[k, column] *= pivot
        for row in range(size):
            if row != k:
                factor, matrix[row, k] = matrix[row, k], 0.0
                for column in range(size):
                    matrix[row, column] -= factor * matrix[k, column]


@inlined
def _whitened(
    cells: Floats, state: Floats, axes: Floats, stiffness: float, tolerance: float, rows: Floats
) -> float:
    """Fill `rows` with two weighted equations for each cell, and return the robust misfit.

    Flow across the template is error. Flow along it is depth, which only `stiffness` resists.
    """
    count, tiny = cells.shape[1], np.float32(1e-6)
    misfit = np.float32(0)
    for i in range(count):
        u, v, dx, dy, px, py = _remainder(cells, i, state)
        trace = cells[PXX, i] + cells[PYY, i]  # a pure edge must not gain a rank by rounding
        known = px * dx + py * dy + tiny * (trace * (dx * dx + dy * dy) + tiny)
        det = cells[PXX, i] * cells[PYY, i] - cells[PXY, i] * cells[PXY, i] - tiny * trace * trace
        near = (px * u + py * v) / (known + stiffness)
        across = math.sqrt(max(det, np.float32(0)) / known)
        along = math.sqrt(stiffness / (known * (known + stiffness)))
        off, on = across * (dx * v - dy * u), along * (px * u + py * v)
        weight = tolerance / (tolerance + off * off + on * on)
        misfit += weight * (off * off + on * on)
        root = math.sqrt(weight)
        first = _slopes(cells, i, -dy * across * root, dx * across * root, near, axes)
        second = _slopes(cells, i, px * along * root, py * along * root, near, axes)
        for k in range(UNKNOWNS):
            rows[k, i], rows[k, count + i] = first[k], second[k]
        rows[UNKNOWNS, i], rows[UNKNOWNS, count + i] = off * root, on * root
    return misfit


@kernel
def refine(
    cells: Floats, axes: Doubles, start: Doubles, mean: Doubles, sd: Doubles, near_sd: float
) -> tuple[Doubles, Doubles, float]:
    """Return the unknowns, their covariance and the misfit, by robust Gauss-Newton steps.

    `mean` and `sd` are the unknowns' prior, and `near_sd` that of travel over depth.
    """
    unknowns, narrow_axes = start.copy(), axes.astype(np.float32)
    state = np.empty(7, np.float32)
    rows = np.empty((UNKNOWNS + 1, 2 * cells.shape[1]), np.float32)
    matrix, pull = np.empty((UNKNOWNS, UNKNOWNS)), np.empty(UNKNOWNS)
    stiffness, misfit = np.float32(near_sd**-2), 0.0
    for tolerance in _TOLERANCES:
        _unpack(unknowns, axes, state)
        misfit = _whitened(
            cells, state, narrow_axes, stiffness, np.float32(tolerance * _OUTLIER), rows
        )
        for j in range(UNKNOWNS):
            for k in range(UNKNOWNS - j + 1):
                product = np.float32(0)
                for i in range(rows.shape[1]):
                    product += rows[j, i] * rows[j + k, i]
                if j + k < UNKNOWNS:
                    matrix[j, j + k] = matrix[j + k, j] = product / _SHARED_ERROR
                else:
                    pull[j] = product / _SHARED_ERROR + (mean[j] - unknowns[j]) / sd[j] ** 2
            matrix[j, j] = matrix[j, j] * (1 + 1e-6) + sd[j] ** -2
        _invert(matrix)
        for j in range(UNKNOWNS):
            for k in range(UNKNOWNS):
                unknowns[j] += matrix[j, k] * pull[k]
    return unknowns, matrix, misfit


@kernel
def read(cells: Floats, axes: Doubles, unknowns: Doubles, covariance: Doubles) -> Floats:
    """Return (4, cells): travel over depth (18.14), its variance, and the flow less rotation.

    The variance counts the doubt about rotation and heading, so neither can make a phantom.
    """
    out = np.empty((4, cells.shape[1]), np.float32)
    state, narrow_axes = np.empty(7, np.float32), axes.astype(np.float32)
    doubt = covariance.astype(np.float32)
    _unpack(unknowns, axes, state)
    for i in range(cells.shape[1]):
        u, v, dx, dy, px, py = _remainder(cells, i, state)
        known = px * dx + py * dy
        variance = np.float32(1) / known if known > 1 else np.float32(np.nan)
        near = (px * u + py * v) * variance
        slopes = _slopes(cells, i, px * variance, py * variance, near, narrow_axes)
        for j in range(UNKNOWNS):
            for k in range(UNKNOWNS):
                variance += slopes[j] * doubt[j, k] * slopes[k]
        out[0, i], out[1, i], out[2, i], out[3, i] = near, variance, u, v
    return out
