"""Time to contact with a mover in the path, from its own expansion.

The expansion map assumes a still world, and traffic biases the heading that it is read through.
So the flow over the mover is fitted with a focus of its own, which needs neither.
"""

import math

import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.stages.segmentation.labels import DIP, MOVER, SIDE

_SEEDS = 4
_OUTLIERS = (100.0, 20.0, 6.0, 6.0, 6.0)
_CORE = 0.6  # of the path's width: a window that the thing is likely to fill
_SHIFT_SD_PX = 1.0
_BEST_PX = 0.05  # the sharpest edges are outlines, which mix in the background's flow
_WILD = 0.3  # of the time that a missing rate is waited for, a wild one is
_DRIFT_PER_S2 = 0.01  # how fast an expansion rate departs from that of a steady approach


@inlined
def _fit(cells: Doubles, growth: float) -> tuple[float, float]:
    """Fit flow = growth * position + shift, robustly. Return the growth and its variance,
    which is infinite unless most cells agree."""
    shift_x = shift_y = variance = 0.0
    for outlier in _OUTLIERS:
        gg = gx = gy = xy = g = x = y = agreed = 0.0
        xx = yy = _SHIFT_SD_PX**-2
        for px, py, u, v, pxx, pxy, pyy in cells:
            du, dv = u - growth * px - shift_x, v - growth * py - shift_y
            weight = (1 + (pxx * du * du + 2 * pxy * du * dv + pyy * dv * dv) / outlier) ** -2
            agreed += weight
            a, b, c = weight * pxx, weight * pxy, weight * pyy
            ax, ay = a * px + b * py, b * px + c * py
            gg, gx, gy, g = gg + ax * px + ay * py, gx + ax, gy + ay, g + ax * u + ay * v
            xx, xy, yy, x, y = xx + a, xy + b, yy + c, x + a * u + b * v, y + b * u + c * v
        det = xx * yy - xy * xy
        kx, ky = (yy * gx - xy * gy) / det, (xx * gy - xy * gx) / det
        variance = 1 / (gg - kx * gx - ky * gy)
        growth = (g - kx * x - ky * y) * variance
        shift_x = (yy * x - xy * y) / det - kx * growth
        shift_y = (xx * y - xy * x) / det - ky * growth
    return growth, variance if agreed > 0.45 * len(cells) else math.inf


@kernel
def measure(
    flow: tuple[Floats, Floats, Floats],
    labels: Bytes,
    places: Floats,
    focus_px: tuple[float, float],
    height_m: float,
    half_width_m: float,
) -> tuple[float, float, float]:
    """Return the nearest mover's range, and its growth over the flow's span with a variance."""
    xy, parallax_px, precision = flow
    rows, columns = labels.shape
    ranges_m, found = np.empty(labels.size), 0
    for row in range(rows):
        for column in range(columns):
            range_m = height_m / places[DIP, row, column]  # the farthest that it can be
            in_path = abs(places[SIDE, row, column]) * range_m < _CORE * half_width_m
            if labels[row, column] == MOVER and range_m > 0 and in_path:
                ranges_m[found], found = range_m, found + 1
    if found < _SEEDS:
        return math.inf, math.nan, math.nan
    nearest_m = np.sort(ranges_m[:found])[_SEEDS - 1]

    cells, growths, count = np.empty((labels.size, 7)), np.empty(labels.size), 0
    for row in range(rows):
        for column in range(columns):
            dip, side = places[DIP, row, column], abs(places[SIDE, row, column])
            xx, yy = precision[row, column, 0], precision[row, column, 2]
            inside = side * nearest_m < _CORE * half_width_m and 0 < dip * nearest_m / height_m < 1
            if not inside or xx + yy == 0:
                continue
            u, v = parallax_px[row, column, 0], parallax_px[row, column, 1]
            x, y = xy[row, column, 0] - u - focus_px[0], xy[row, column, 1] - v - focus_px[1]
            trust = 1 / (1 + (xx + yy) * _BEST_PX**2)
            cell = cells[count]
            cell[0], cell[1], cell[2], cell[3] = x, y, u, v
            cell[4], cell[5], cell[6] = xx * trust, precision[row, column, 1] * trust, yy * trust
            growths[count], count = (u * x + v * y) / (x * x + y * y + 1), count + 1
    if count < _SEEDS:
        return math.inf, math.nan, math.nan
    growth, variance = _fit(cells[:count], np.sort(growths[:count])[count // 2])
    return nearest_m, growth, variance


class LoomingFilter:
    """A Kalman filter on the expansion rate, which starts afresh when that jumps or is lost."""

    def __init__(self) -> None:
        self._rate, self._variance, self._coasted_s = 0.0, math.inf, 0.0

    def __call__(self, rate: float, variance: float, step_s: float, coast_s: float = 0.0) -> float:
        """Take a measured rate in 1/s, NaN if there is none, and return the time to contact.

        For up to `coast_s`, a steady approach is believed in place of a missing or a wild rate.
        """
        expected = self._rate / max(1 - self._rate * step_s, 0.5)
        doubt = self._variance + _DRIFT_PER_S2**2 * step_s + (0.15 * expected) ** 2 * step_s
        known = math.isfinite(doubt)
        if known and abs(rate - expected) <= 0.25 * abs(rate):
            gain = doubt / (doubt + variance)
            self._rate, self._variance = expected + gain * (rate - expected), (1 - gain) * doubt
            self._coasted_s = max(self._coasted_s - 2 * step_s, 0.0)
        elif known and self._coasted_s < coast_s * (1 if math.isnan(rate) else _WILD):
            self._rate, self._variance = expected, doubt
            self._coasted_s += step_s
        elif math.isfinite(rate):
            self._rate, self._variance, self._coasted_s = rate, variance, coast_s * _WILD
        else:
            self._rate, self._variance = 0.0, math.inf
        return 1 / self._rate if self._rate > 0 else math.nan
