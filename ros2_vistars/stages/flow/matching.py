"""Kernels that match 8x8 patches between two log images, at one scale.

Each cell tries a few likely flows, keeps the best, and polishes it by inverse-compositional
Lucas-Kanade steps. Patches are compared less their means, so exposure does not matter.
"""

import math

import numpy as np

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.lanes import Lanes, load, store, total, zeros

PATCH = 8
LOG_SCALE = 128  # one unit of the log image is one grey level at mid grey
_AREA = PATCH * PATCH
_GX, _GY, _RAMP = PATCH, 2 * PATCH, 3 * PATCH  # rows of the scratch patch, after its brightness

_QUANTISATION = 6.0  # the least squared error of a patch, in the log image's units
_NOISE_TEXTURE = 0.7  # noise alone makes about this much gradient energy for each unit of error
_BLANK = 16.0  # a blank patch has less gradient energy than this, per unit of pixel variance
_BLANK_IN_ONE_DIRECTION = 0.9
_STAIRCASE = 0.015  # and a straight edge this much along itself, for each unit across
_SAMPLES_PER_NOISE = 4.0  # blurring makes neighbouring pixels share their noise
_BEST_VARIANCE_PX2 = 0.025**2
_SETTLED_PX2 = 0.12**2
_GOOD, _FAIR = 0.2, 0.5  # error for each unit of gradient energy, at which the search stops
_SAME_PX = 0.7
_TRUSTED = 3  # later guesses must fit clearly better, the more so the farther they leap


@inlined
def _cut(image: Floats, top: int, left: int, patch: Floats) -> tuple[float, ...]:
    """Copy a patch with its gradients. Return their structure tensor, means and centroid."""
    sx = sy = sxx = sxy = syy = energy_y = zeros()
    for row in range(PATCH):
        y = top + row
        gx = (load(image, y, left + 1) - load(image, y, left - 1)) * 0.5
        gy = (load(image, y + 1, left) - load(image, y - 1, left)) * 0.5
        store(patch, row, 0, load(image, y, left))
        store(patch, _GX + row, 0, gx)
        store(patch, _GY + row, 0, gy)
        sx, sy = sx + gx, sy + gy
        sxx, sxy, syy = sxx + gx * gx, sxy + gx * gy, syy + gy * gy
        energy_y += (gx * gx + gy * gy) * row
    mx, my = total(sx) / _AREA, total(sy) / _AREA
    xx, xy, yy = total(sxx), total(sxy), total(syy)
    middle, energy = (PATCH - 1) / 2, xx + yy + 1
    cx = (total((sxx + syy) * load(patch, _RAMP, 0)) + middle) / energy
    cy = (total(energy_y) + middle) / energy
    return xx - _AREA * mx * mx, xy - _AREA * mx * my, yy - _AREA * my * my, mx, my, cx, cy


@inlined
def _between(image: Floats, row: int, left: int, share: float) -> Lanes:
    here = load(image, row, left)
    return here + (load(image, row, left + 1) - here) * share


@inlined
def _compare(image: Floats, x: float, y: float, patch: Floats) -> tuple[float, ...]:
    """Return the squared error of the patch at (x, y), and the residual's sums: 1, gx, gy."""
    if not (0 <= x < image.shape[1] - PATCH and 0 <= y < image.shape[0] - PATCH):
        return math.inf, 0.0, 0.0, 0.0
    left, top = int(x), int(y)
    plain = squared = along_x = along_y = zeros()
    above = _between(image, top, left, x - left)
    for row in range(PATCH):
        below = _between(image, top + row + 1, left, x - left)
        residual = above + (below - above) * (y - top) - load(patch, row, 0)
        plain += residual
        squared += residual * residual
        along_x += residual * load(patch, _GX + row, 0)
        along_y += residual * load(patch, _GY + row, 0)
        above = below
    offset = total(plain)
    error = max(total(squared) - offset * offset / _AREA, 0.0) + _QUANTISATION
    return error, offset, total(along_x), total(along_y)


@inlined
def _precision(
    xx: float, xy: float, yy: float, error: float, blank: float
) -> tuple[float, float, float]:
    """Return the inverse covariance of a match, less what noise alone would seem to tell."""
    spread = math.sqrt((xx - yy) ** 2 / 4 + xy * xy) + 1e-9
    strong, weak = (xx + yy) / 2 + spread, (xx + yy) / 2 - spread
    noise = error * _SAMPLES_PER_NOISE / _AREA
    false = max(_NOISE_TEXTURE * error, _BLANK_IN_ONE_DIRECTION * blank)
    weak = max(weak - false - _STAIRCASE * strong, 0.0)
    strong = max(strong - false, 0.0)
    strong /= noise + strong * _BEST_VARIANCE_PX2
    weak /= noise + weak * _BEST_VARIANCE_PX2
    mean, tilt = (strong + weak) / 2, (strong - weak) / (2 * spread)
    return mean + tilt * (xx - yy) / 2, tilt * xy, mean - tilt * (xx - yy) / 2


@inlined
def _candidate(
    guesses: Floats, found: Floats, row: int, column: int, index: int
) -> tuple[float, float]:
    """Return a cell's guesses in turn, then what its left and upper neighbours found."""
    if index < len(guesses):
        return guesses[index, row, column, 0], guesses[index, row, column, 1]
    if index == len(guesses):
        column = max(column - 1, 0)
    else:
        row = max(row - 1, 0)
    return found[row, column, 0], found[row, column, 1]


@kernel
def match(
    reference: Floats,
    current: Floats,
    noise: float,
    guesses_px: Floats,
    expected_px: Floats,
    steps: int,
) -> tuple[Floats, Floats, Floats]:
    """Return the place, flow and precision of patches spread evenly over `current`.

    `guesses_px` is (guesses, rows, columns, 2). A cell that shows only pixel `noise` keeps
    `expected_px`. With no `steps`, the first guess is only judged.
    """
    rows, columns = expected_px.shape[:2]
    xy = np.empty((rows, columns, 2), np.float32)
    flow = expected_px.copy()
    precision = np.zeros((rows, columns, 3), np.float32)
    patch = np.empty((_RAMP + 1, PATCH), np.float32)
    for lane in range(PATCH):
        patch[_RAMP, lane] = lane
    pitch_y = (current.shape[0] - PATCH - 2) / max(rows - 1, 1)
    pitch_x = (current.shape[1] - PATCH - 2) / max(columns - 1, 1)
    for row in range(rows):
        top = 1 + int(row * pitch_y + 0.5)
        for column in range(columns):
            left = 1 + int(column * pitch_x + 0.5)
            xx, xy_, yy, mx, my, cx, cy = _cut(current, top, left, patch)
            xy[row, column, 0], xy[row, column, 1] = left + cx, top + cy
            dimness = math.exp(-2 * patch[PATCH // 2, PATCH // 2] / LOG_SCALE)
            blank = _BLANK * noise**2 * dimness
            if xx + yy < blank + 2 * _QUANTISATION:
                continue

            u, v = _candidate(guesses_px, flow, row, column, 0)
            fit = _compare(reference, left - u, top - v, patch)
            for index in range(1, len(guesses_px) + 2 if steps else 0):
                if fit[0] < (_GOOD if index < _TRUSTED else _FAIR) * (xx + yy):
                    break
                other_u, other_v = _candidate(guesses_px, flow, row, column, index)
                leap_px = abs(other_u - u) + abs(other_v - v)
                if leap_px > _SAME_PX:
                    other = _compare(reference, left - other_u, top - other_v, patch)
                    handicap = 1.2 if index < _TRUSTED else 1.2 + min(0.2 * leap_px, 1.5)
                    if other[0] * handicap < fit[0]:
                        u, v, fit = other_u, other_v, other

            for _ in range(steps):
                error, offset, along_x, along_y = fit
                if error == math.inf:
                    break
                damping = 0.05 * error + 0.002 * (xx + yy)
                a, d = xx + damping, yy + damping
                bx, by = along_x - mx * offset, along_y - my * offset
                scale = 1 / (a * d - xy_ * xy_)
                du, dv = (d * bx - xy_ * by) * scale, (a * by - xy_ * bx) * scale
                if du * du + dv * dv < _SETTLED_PX2:
                    u, v = u + du, v + dv
                    break
                other = _compare(reference, left - u - du, top - v - dv, patch)
                if other[0] > 1.1 * error:
                    break
                u, v, fit = u + du, v + dv, other

            if fit[0] < math.inf:
                pxx, pxy, pyy = _precision(xx, xy_, yy, fit[0], blank)
                precision[row, column, 0], precision[row, column, 2] = pxx, pyy
                precision[row, column, 1] = pxy
                flow[row, column, 0], flow[row, column, 1] = u, v
    return xy, flow, precision
