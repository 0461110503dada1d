"""MSTd's heading templates, and the recurrent competition among them (Browning et al. 2009).

A template is the radial pattern of one direction of travel. The published model takes the largest
inner product with the flow, which halves the heading. Here a template is scored by the flow that it
cannot explain, at any depths and after its own best small rotation.
"""

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.lanes import WIDTH, load, root, store, total, zeros
from ros2_vistars.core.small_matrices import solve_symmetric
from ros2_vistars.stages.heading.cells import EX, EY, PXX, PXY, PYY, X, Y
from ros2_vistars.stages.heading.settings import HeadingSettings

_COARSE_AZIMUTHS_RAD = np.radians(np.arange(-84.0, 91.0, 6.0))  # backwards is the same pattern
_COARSE_ELEVATIONS_RAD = np.radians(np.arange(-30.0, 31.0, 15.0))
_LEAST_VARIANCE = 1e-3**2  # in rad^2: the true heading lies between templates
_OUTLIERS = (1000.0, 30.0, 4.0, 4.0)  # the chi-square that halves a cell's weight, step by step
_SHARPNESS = 12.0
_RESTING = 0.02


def directions(azimuth_rad: Doubles, elevation_rad: Doubles) -> Doubles:
    """Return the unit vectors (elevations x azimuths, 3) of a lattice, in optical axes."""
    azimuth, elevation = (grid.ravel() for grid in np.meshgrid(azimuth_rad, elevation_rad))
    level = np.cos(elevation)
    return np.column_stack([-np.sin(azimuth) * level, -np.sin(elevation), np.cos(azimuth) * level])


class TemplateSheet:
    """A coarse sheet that remembers, and a fine one that is laid round its winner."""

    def __init__(self, settings: HeadingSettings) -> None:
        self._feedback = settings.recurrence
        self._coarse = directions(_COARSE_AZIMUTHS_RAD, _COARSE_ELEVATIONS_RAD)
        self._activity = np.zeros(len(self._coarse))
        self._excitation = np.exp((np.abs(self._coarse @ self._coarse.T) - 1) / 0.15**2)
        across, down = settings.azimuth_step_deg, settings.elevation_step_deg
        self._fine = directions(
            np.radians(across * np.arange(-(4 // across), 4 // across + 1)),
            np.radians(down * np.arange(-(7 // down), 7 // down + 1)),
        )

    def compete(self, corners: Floats, turn_sd_rad: Doubles) -> Doubles:
        """Return the direction of the coarse template that wins, given the last steps' activity.

        Near neighbours excite each other faster than linearly, and all shunt all.
        """
        misfit = score(corners, self._coarse, turn_sd_rad)[:, 0]
        evidence = (misfit.min() / misfit) ** _SHARPNESS
        feedback = self._excitation @ self._activity**2
        activity = evidence * (_RESTING + self._feedback * feedback / (feedback.max() + 1e-12))
        self._activity = activity / activity.sum()
        return self._coarse[activity.argmax()]

    def choose(
        self, corners: Floats, axes: Doubles, turn_sd_rad: Doubles, heading_sd_rad: float
    ) -> Doubles:
        """Return the best fine template near `axes[2]`, as the unknowns of `refine`."""
        scores = score(corners, self._fine.dot(axes), turn_sd_rad)
        return _winner(scores, self._fine, heading_sd_rad)


@kernel
def _winner(scores: Doubles, lattice: Doubles, heading_sd_rad: float) -> Doubles:
    best, least = 0, np.inf
    for k in range(len(lattice)):
        cost = scores[k, 0] + 2 * (1 - lattice[k, 2]) / heading_sd_rad**2
        if cost < least:
            best, least = k, cost
    _, wx, wy, wz = scores[best]
    return np.array((wx, wy, wz, 0.0, lattice[best, 0], lattice[best, 1]))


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
def score(cells: Floats, lattice: Doubles, turn_sd_rad: Doubles) -> Doubles:
    """Return each template's misfit and its rotation vector, as (templates, 4)."""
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
