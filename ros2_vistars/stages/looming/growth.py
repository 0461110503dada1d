"""Kernels that measure how fast one surface grows in the picture, about a focus of its own.

This needs no heading and no still world, so it holds for a thing that moves, and in traffic. The
flow gives a first fit and says which cells are one surface. Their pixels are then aligned with the
previous picture, which is more exact than the flow, and lags less.
"""

import math
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.small_matrices import invert_in_place, solve_symmetric
from ros2_vistars.stages.looming.path import AHEAD, BLANK, DOWN, KIND, LEFT, Corridor

# The columns of a table of cells: position, parallax, precision, and agreement with the fit.
X, Y, U, V, XX, XY, YY, AGREEMENT = range(8)

_FEWEST_CELLS = 4  # for a fit of three unknowns
_FACE = 0.75  # of the way from the horizon to the foot: lower down are shadows and floor
_OUTLIER_CHI2 = (100.0, 20.0, 6.0, 6.0, 6.0)  # that halves a cell's weight, step by step
_BEST_PX = 0.05  # the sharpest edges are outlines, which mix in the background's flow
_ONE_SURFACE = 0.45  # of the cells must agree

_PIXEL_OUTLIER_CHI2 = (1e3, 100.0, 10.0, 3.0, 3.0)  # likewise, for a pixel
_PIXEL_VARIANCE = 4.0  # grey levels squared
_WARP_VARIANCE_PX2 = 0.01  # a real surface is not flat, so its pixels stray this far from the fit
_CELL_PX = 8  # the side of a cell of the flow grid
_MOST_PIXELS = 2500  # a larger surface is sampled
_PIXELS_PER_SAMPLE = 4.0  # after blurring, about this many neighbours share their error


class Growth(NamedTuple):
    """Flow = rate * (position - centre) + shift. The variance is infinite if there is no fit."""

    rate: float
    variance: float
    centre_px: tuple[float, float]
    shift_px: tuple[float, float]


@kernel
def face_cells(
    flow: tuple[Floats, Floats, Floats], cells: Floats, corridor: Corridor, range_m: float
) -> Doubles:
    """Return the textured cells below the horizon of a face across the corridor at this range."""
    xy, parallax_px, precision = flow
    table, count = np.empty((cells[0].size, 8)), 0
    for row in range(cells.shape[1]):
        for column in range(cells.shape[2]):
            depth_m = range_m / cells[AHEAD, row, column]
            if (
                cells[KIND, row, column] != BLANK
                and abs(cells[LEFT, row, column]) * depth_m < corridor.half_width_m
                and 0 < cells[DOWN, row, column] * depth_m < _FACE * corridor.camera_height_m
            ):
                trust = 1 / (
                    1 + (precision[row, column, 0] + precision[row, column, 2]) * _BEST_PX**2
                )
                for axis in range(2):
                    table[count, X + axis] = xy[row, column, axis]
                    table[count, U + axis] = parallax_px[row, column, axis]
                for part in range(3):
                    table[count, XX + part] = precision[row, column, part] * trust
                count += 1
    return table[:count]


@kernel
def fit_flow(table: Doubles) -> Growth:
    """Fit the cells' flow robustly, and write each one's agreement with it into the table."""
    if len(table) < _FEWEST_CELLS:
        return Growth(math.nan, math.inf, (0.0, 0.0), (0.0, 0.0))
    cx, cy = table[:, X].mean(), table[:, Y].mean()
    shift_x, shift_y = np.sort(table[:, U])[len(table) // 2], np.sort(table[:, V])[len(table) // 2]
    rate = variance = 0.0
    for outlier in _OUTLIER_CHI2:
        gg = gx = gy = xy = g = bx = by = 0.0
        xx = yy = 1e-3  # edges of one direction leave the shift along them free
        for cell in table:
            x, y, u, v = cell[X] - cx, cell[Y] - cy, cell[U], cell[V]
            du, dv = u - rate * x - shift_x, v - rate * y - shift_y
            chi2 = cell[XX] * du * du + 2 * cell[XY] * du * dv + cell[YY] * dv * dv
            weight = cell[AGREEMENT] = (1 + chi2 / outlier) ** -2
            a, b, c = weight * cell[XX], weight * cell[XY], weight * cell[YY]
            ax, ay = a * x + b * y, b * x + c * y
            gg, gx, gy, g = gg + ax * x + ay * y, gx + ax, gy + ay, g + ax * u + ay * v
            xx, xy, yy, bx, by = xx + a, xy + b, yy + c, bx + a * u + b * v, by + b * u + c * v
        rate, shift_x, shift_y = solve_symmetric((gg, gx, gy, xx, xy, yy), (g, bx, by))
        variance = solve_symmetric((gg, gx, gy, xx, xy, yy), (1.0, 0.0, 0.0))[0]
    if not table[:, AGREEMENT].mean() > _ONE_SURFACE:
        variance = math.inf
    return Growth(rate, variance, (cx, cy), (shift_x, shift_y))


@inlined
def _sample(image: Floats, x: float, y: float) -> float:
    """Return the brightness between pixels, or NaN outside the image."""
    if not (0 <= x < image.shape[1] - 1 and 0 <= y < image.shape[0] - 1):
        return math.nan
    column, row = int(x), int(y)
    above = image[row, column] + (image[row, column + 1] - image[row, column]) * (x - column)
    below = image[row + 1, column]
    below += (image[row + 1, column + 1] - below) * (x - column)
    return float(above + (below - above) * (y - row))


@kernel
def _pixels(image: Floats, table: Doubles, centre_px: tuple[float, float]) -> Doubles:
    """Return rows for the cells' pixels: the slopes of five unknowns, x, y, and a weight.

    The unknowns are the growth, the shift across and down, and the exposure's offset and gain.
    """
    step = int(math.sqrt(len(table) * _CELL_PX**2 / _MOST_PIXELS)) + 1
    pixels, count = np.empty((len(table) * _CELL_PX**2, 8)), 0
    for cell in table:
        left = min(max(int(cell[X]) + 1 - _CELL_PX // 2, 1), image.shape[1] - _CELL_PX - 1)
        top = min(max(int(cell[Y]) + 1 - _CELL_PX // 2, 1), image.shape[0] - _CELL_PX - 1)
        weight = math.sqrt(cell[AGREEMENT])  # an outline's cell is still partly the surface
        for y in range(top, top + _CELL_PX, step):
            for x in range(left, left + _CELL_PX, step):
                gx = (image[y, x + 1] - image[y, x - 1]) / 2
                gy = (image[y + 1, x] - image[y - 1, x]) / 2
                outward = gx * (x - centre_px[0]) + gy * (y - centre_px[1])
                row = (outward, gx, gy, 1.0, 1.0 * image[y, x], float(x), float(y), weight)
                for k in range(8):
                    pixels[count, k] = row[k]
                count += 1
    return pixels[:count]


@kernel
def align(before: Floats, now: Floats, table: Doubles, start: Growth) -> Growth:
    """Return the growth between two blurred pictures, by Lucas-Kanade steps on the cells."""
    cx, cy = start.centre_px
    pixels = _pixels(now, table, start.centre_px)
    unknowns = np.array([start.rate, start.shift_px[0], start.shift_px[1], 0.0, 0.0])
    variance = math.inf
    for outlier in _PIXEL_OUTLIER_CHI2:
        rate, shift_x, shift_y, offset, gain = unknowns
        matrix, pull, misfit, weights = np.eye(5) * 1e-6, np.zeros(5), 0.0, 0.0
        for pixel in pixels:
            _, gx, gy, _, grey, x, y, agreement = pixel
            was = _sample(before, x - rate * (x - cx) - shift_x, y - rate * (y - cy) - shift_y)
            error = was - grey * (1 + gain) - offset
            if math.isnan(error):
                continue
            noise = _PIXEL_VARIANCE + _WARP_VARIANCE_PX2 * (gx * gx + gy * gy)
            weight = agreement / (noise + error * error / outlier)
            misfit, weights = misfit + weight * error * error, weights + agreement
            for j in range(5):
                pull[j] += weight * pixel[j] * error
                for k in range(5):
                    matrix[j, k] += weight * pixel[j] * pixel[k]
        invert_in_place(matrix)
        for j in range(5):
            for k in range(5):
                unknowns[j] += matrix[j, k] * pull[k]
        variance = matrix[0, 0] * _PIXELS_PER_SAMPLE * misfit / weights
    return Growth(unknowns[0], variance, start.centre_px, (unknowns[1], unknowns[2]))
