"""MSTd's heading templates, and the recurrent competition among them (Browning et al. 2009).

A template is the radial pattern of one direction of travel. The published model takes the largest
inner product with the flow, which halves the heading. Here a template is scored by the flow that it
cannot explain, at any depths and after its own best small rotation.
"""

import math

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.stages.heading.cells import EX, EY, PXX, PXY, PYY, X, Y
from ros2_vistars.stages.heading.settings import HeadingSettings

_COARSE_AZIMUTHS_RAD = np.radians(np.arange(-84.0, 91.0, 6.0))  # backwards is the same pattern
_COARSE_ELEVATIONS_RAD = np.radians(np.arange(-30.0, 31.0, 15.0))
_LEAST_VARIANCE = np.float32(1e-3**2)  # in rad^2: the true heading lies between templates
_OUTLIER = np.float32(4.0)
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
    ) -> tuple[Doubles, Doubles]:
        """Return the best fine template near `axes[2]`, and the rotation that it leaves."""
        lattice = self._fine @ axes
        scores = score(corners, lattice, turn_sd_rad)
        best = np.argmin(scores[:, 0] + 2 * (1 - self._fine[:, 2]) / heading_sd_rad**2)
        return lattice[best], scores[best, 1:]


@inlined
def _solve(m: tuple[float, ...], b: tuple[float, ...]) -> tuple[float, float, float]:
    """Solve a symmetric 3x3 system, given as its upper triangle."""
    xx, xy, xz, yy, yz, zz = m
    cx, cy, cz = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
    cyy, cyz, czz = xx * zz - xz * xz, xy * xz - xx * yz, xx * yy - xy * xy
    scale = 1 / (xx * cx + xy * cy + xz * cz)
    return (
        (cx * b[0] + cy * b[1] + cz * b[2]) * scale,
        (cy * b[0] + cyy * b[1] + cyz * b[2]) * scale,
        (cz * b[0] + cyz * b[1] + czz * b[2]) * scale,
    )


@kernel
def score(cells: Floats, lattice: Doubles, turn_sd_rad: Doubles) -> Doubles:
    """Return each template's misfit and its rotation vector, as (templates, 4)."""
    count = cells.shape[1]
    scores = np.empty((len(lattice), 4))
    rows = np.empty((4, count), np.float32)  # flow across the template, and per unit of rotation
    one, nought = np.float32(1), np.float32(0)
    for k in range(len(lattice)):
        tx, ty, tz = np.float32(lattice[k, 0]), np.float32(lattice[k, 1]), np.float32(lattice[k, 2])
        for i in range(count):
            x, y, pxx, pxy, pyy = (
                cells[X, i],
                cells[Y, i],
                cells[PXX, i],
                cells[PXY, i],
                cells[PYY, i],
            )
            dx, dy = x * tz - tx, y * tz - ty
            variance = (pxx * dx * dx + (pxy + pxy) * dx * dy + pyy * dy * dy) / (
                pxx * pyy - pxy * pxy
            )
            whiten = one / math.sqrt(
                variance + _LEAST_VARIANCE * (dx * dx + dy * dy + _LEAST_VARIANCE)
            )
            nx, ny = -dy * whiten, dx * whiten
            rows[0, i] = nx * x * y + ny * (one + y * y)
            rows[1, i] = -nx * (one + x * x) - ny * x * y
            rows[2, i] = nx * y - ny * x
            rows[3, i] = nx * cells[EX, i] + ny * cells[EY, i]
        wx = wy = wz = misfit = nought
        for tolerance in (np.float32(1e3), np.float32(30), _OUTLIER, _OUTLIER):
            xx = xy = xz = yy = yz = zz = bx = by = bz = misfit = nought
            for i in range(count):
                a, b, c, e = rows[0, i], rows[1, i], rows[2, i], rows[3, i]
                left = e - a * wx - b * wy - c * wz
                weight = tolerance / (tolerance + left * left)
                misfit += weight * left * left
                wa, wb, wc = weight * a, weight * b, weight * c
                xx, xy, xz, bx = xx + wa * a, xy + wa * b, xz + wa * c, bx + wa * e
                yy, yz, zz, by, bz = yy + wb * b, yz + wb * c, zz + wc * c, by + wb * e, bz + wc * e
            px, py, pz = turn_sd_rad[0] ** -2, turn_sd_rad[1] ** -2, turn_sd_rad[2] ** -2
            normal = (xx + px, np.float64(xy), np.float64(xz), yy + py, np.float64(yz), zz + pz)
            turn = _solve(normal, (bx, by, bz))
            wx, wy, wz = np.float32(turn[0]), np.float32(turn[1]), np.float32(turn[2])
        scores[k, 0] = misfit + px * wx * wx + py * wy * wy + pz * wz * wz + 1e-3
        scores[k, 1], scores[k, 2], scores[k, 3] = wx, wy, wz
    return scores
