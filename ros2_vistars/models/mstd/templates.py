"""MSTd's heading templates: the radial pattern of flow for each direction of travel.

There are two ways to score one. `inner_product` is the published rule. `residual` measures the flow
that a template cannot explain, at any depths and after its own best small rotation.
"""

import math

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.lanes import WIDTH, load, root, store, total, zeros
from ros2_vistars.core.small_matrices import solve_symmetric
from ros2_vistars.models.mstd.cells import EX, EY, PXX, PXY, PYY, X, Y

_LEAST_VARIANCE = 1e-3**2  # in rad^2: the true heading lies between templates
_OUTLIERS = (1000.0, 30.0, 4.0, 4.0)  # the chi-square that halves a cell's weight, step by step
_FOCUS_RAD = 0.04  # keeps a vector at a template's very focus from having all the weight
WORST_MISFIT = _OUTLIERS[-1]  # that one cell can add to a template's residual


def directions(azimuth_rad: Doubles, elevation_rad: Doubles) -> Doubles:
    """Return the unit vectors (elevations x azimuths, 3) of a lattice, in optical axes."""
    azimuth, elevation = (grid.ravel() for grid in np.meshgrid(azimuth_rad, elevation_rad))
    level = np.cos(elevation)
    return np.column_stack([-np.sin(azimuth) * level, -np.sin(elevation), np.cos(azimuth) * level])


def angles_rad(direction: Doubles) -> tuple[float, float]:
    """Return a direction's azimuth, positive left, and its elevation, positive up."""
    x, y, z = direction.tolist()
    return math.atan2(-x, z), math.atan2(-y, math.hypot(x, z))


def axes_about(direction: Doubles) -> Doubles:
    """Return three rows: right of a unit direction, below it, and itself."""
    x, y, z = direction.tolist()
    level = math.hypot(x, z) or 1.0
    return np.array(
        [[z / level, 0.0, -x / level], [-x * y / level, level, -z * y / level], [x, y, z]]
    )


@kernel
def inner_product(cells: Floats, lattice: Doubles, turn_sd_rad: Doubles) -> Doubles:
    """Return (templates, 4) as `residual` does, with no rotation.

    Each vector is divided by its distance from the template's focus, which makes it an expansion
    rate. The match is the inner product with the template's unit vectors, over the sum of the
    magnitudes, and the misfit is one less that. Contraction matches as expansion does.
    """
    scores = np.zeros((len(lattice), 4))
    for k in range(len(lattice)):
        match = energy = zeros()
        for i in range(0, cells.shape[1], WIDTH):
            u, v = load(cells, EX, i), load(cells, EY, i)
            dx = load(cells, X, i) * lattice[k, 2] - lattice[k, 0]
            dy = load(cells, Y, i) * lattice[k, 2] - lattice[k, 1]
            distance = root(dx * dx + dy * dy + 1e-9)
            weight = 1 / (distance + _FOCUS_RAD)
            match += weight * (u * dx + v * dy) / distance
            energy += weight * root(u * u + v * v)
        scores[k, 0] = 1 + 1e-4 - abs(total(match)) / (total(energy) + 1e-12)
    return scores


@inlined
def _across(cells: Floats, tx: float, ty: float, tz: float, rows: Floats) -> None:
    """Write the flow across a template, in sigmas: for each unit of rotation, then as measured."""
    for i in range(0, cells.shape[1], WIDTH):
        x, y = load(cells, X, i), load(cells, Y, i)
        xx, xy, yy = load(cells, PXX, i), load(cells, PXY, i), load(cells, PYY, i)
        dx, dy = x * tz - tx, y * tz - ty
        det, along = xx * yy - xy * xy, xx * dx * dx + 2 * xy * dx * dy + yy * dy * dy
        whiten = root(det / (along + det * _LEAST_VARIANCE * (dx * dx + dy * dy) + 1e-3))
        nx, ny = 0 - dy * whiten, dx * whiten
        store(rows, 0, i, nx * x * y + ny * (1 + y * y))
        store(rows, 1, i, 0 - nx * (1 + x * x) - ny * x * y)
        store(rows, 2, i, nx * y - ny * x)
        store(rows, 3, i, nx * load(cells, EX, i) + ny * load(cells, EY, i))


@kernel
def residual(cells: Floats, lattice: Doubles, turn_sd_rad: Doubles) -> Doubles:
    """Return (templates, 4): each one's robust chi-square, and its best rotation vector."""
    scores = np.empty((len(lattice), 4))
    rows = np.empty((4, cells.shape[1]), np.float32)
    px, py, pz = turn_sd_rad[0] ** -2, turn_sd_rad[1] ** -2, turn_sd_rad[2] ** -2
    for k in range(len(lattice)):
        _across(cells, lattice[k, 0], lattice[k, 1], lattice[k, 2], rows)
        wx = wy = wz = 0.0
        for outlier in _OUTLIERS:
            xx = xy = xz = yy = yz = zz = bx = by = bz = misfit = zeros()
            for i in range(0, cells.shape[1], WIDTH):
                a, b, c, e = load(rows, 0, i), load(rows, 1, i), load(rows, 2, i), load(rows, 3, i)
                left = e - a * wx - b * wy - c * wz
                weight = outlier / (outlier + left * left)
                misfit += weight * left * left
                wa, wb, wc = weight * a, weight * b, weight * c
                xx, xy, xz, bx = xx + wa * a, xy + wa * b, xz + wa * c, bx + wa * e
                yy, yz, zz = yy + wb * b, yz + wb * c, zz + wc * c
                by, bz = by + wb * e, bz + wc * e
            normal = (
                total(xx) + px,
                total(xy),
                total(xz),
                total(yy) + py,
                total(yz),
                total(zz) + pz,
            )
            wx, wy, wz = solve_symmetric(normal, (total(bx), total(by), total(bz)))
        scores[k, 0] = total(misfit) + px * wx * wx + py * wy * wy + pz * wz * wz + 1e-3
        scores[k, 1], scores[k, 2], scores[k, 3] = wx, wy, wz
    return scores


SCORING = {"residual": residual, "inner_product": inner_product}
