"""Kernels that match 8x8 patches between two log images, at one scale.

Each cell tries a few likely flows, keeps the best, and polishes it by inverse-compositional
Lucas-Kanade steps. Patches are compared less their means, so exposure does not matter.

One cell's work is a long chain of steps that wait for each other. So a row's cells take each step
together, which lets the processor overlap them.
"""

import math

import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Floats, Words
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.lanes import Lanes, load, store, total, zeros

PATCH = 8  # the side of a patch in pixels, which is one vector
_AREA = PATCH * PATCH
_GX, _GY = _AREA, 2 * _AREA  # in a row of the patches, after the brightness
_RAMP = np.arange(PATCH, dtype=np.float32)[None]

# One unit of the log image is one grey level at mid grey. An offset tames noise in the dark.
_MID = 128
_LOG = (_MID * np.log((np.arange(256) + 8) / _MID)).astype(np.float32)
_DARKEST = -360
_NOISE_GAIN = np.exp(
    -np.arange(_DARKEST, 256) * 2 / _MID
)  # of a pixel's variance, at each log level

# Rows of the table of a row's cells: a patch's place, structure tensor and mean gradient, the least
# texture that counts, the best flow so far, its Lucas-Kanade step, its error, and the error that
# the step would leave.
_LEFT, _XX, _XY, _YY, _MX, _MY, _NOISY, _U, _V, _DU, _DV, _ERROR, _LASTING = range(13)
_NEXT_U, _NEXT_V, _LIMIT, _FIELDS = range(13, 17)  # the flow to try, and the error to beat

_QUANTISATION = 6.0  # the least squared error of a patch, in the log image's units
_NOISE_TEXTURE = 0.7  # noise alone makes about this much gradient energy for each unit of error
_BLANK = 16.0  # a blank patch has less gradient energy than this, per unit of pixel variance
_BLANK_IN_ONE_DIRECTION = 0.9  # the share of that energy which is discounted in each direction
_STAIRCASE = 0.015  # and a straight edge this much along itself, for each unit across
_SAMPLES_PER_NOISE = 4.0  # blurring makes neighbouring pixels share their noise
_BEST_VARIANCE_PX2 = 0.025**2
_SETTLED_PX2 = 0.12**2
_GOOD = 0.2  # a match with less error for each unit of gradient energy ends the search
_FAIR = 0.7  # and once the likely guesses have been tried, so does this
_SAME_PX = 0.7  # a guess this near to one that was tried is skipped
_TRUSTED = 3  # later guesses must fit clearly better, the more so the farther they leap

_Row = tuple[Floats, int, Floats, Doubles]  # the reference, the row's top, its patches, its table


@kernel
def log_image(image: Bytes) -> Floats:
    """Return the lightly blurred logarithm, in which a change of exposure is an offset."""
    rows, columns = image.shape
    out = np.empty((rows, columns), np.float32)
    tall, blurred = np.empty(columns + 2, np.uint16), np.empty(columns, np.uint8)
    for row in range(rows):
        above, below = image[abs(row - 1)], image[rows - 1 - abs(rows - 2 - row)]
        here, line = image[row], out[row]
        for x in range(columns):
            tall[x + 1] = above[x] + 2 * here[x] + below[x]
        tall[0], tall[-1] = tall[2], tall[-3]
        for x in range(columns):
            blurred[x] = np.uint16(tall[x] + 2 * tall[x + 1] + tall[x + 2] + 8) >> 4
        for x in range(columns):
            line[x] = _LOG[blurred[x]]
    return out


@inlined
def _cut(image: Floats, top: int, left: int, patches: Floats, cell: int) -> tuple[float, ...]:
    """Copy a patch with its gradients. Return their structure tensor, means and centroid."""
    sx = sy = sxx = sxy = syy = energy_y = zeros()
    for row in range(PATCH):
        y = top + row
        gx = (load(image, y, left + 1) - load(image, y, left - 1)) * 0.5
        gy = (load(image, y + 1, left) - load(image, y - 1, left)) * 0.5
        store(patches, cell, PATCH * row, load(image, y, left))
        store(patches, cell, PATCH * row + _GX, gx)
        store(patches, cell, PATCH * row + _GY, gy)
        sx, sy = sx + gx, sy + gy
        sxx, sxy, syy = sxx + gx * gx, sxy + gx * gy, syy + gy * gy
        energy_y += (gx * gx + gy * gy) * row
    mx, my = total(sx) / _AREA, total(sy) / _AREA
    xx, xy, yy = total(sxx), total(sxy), total(syy)
    middle, energy = (PATCH - 1) / 2, xx + yy + 1
    cx = (total((sxx + syy) * load(_RAMP, 0, 0)) + middle) / energy
    cy = (total(energy_y) + middle) / energy
    return xx - _AREA * mx * mx, xy - _AREA * mx * my, yy - _AREA * my * my, mx, my, cx, cy


@inlined
def _between(image: Floats, row: int, left: int, share: float) -> Lanes:
    here = load(image, row, left)
    return here + (load(image, row, left + 1) - here) * share


@inlined
def _try(row: _Row, i: int) -> bool:
    """Compare a patch with where its next flow says it was, and keep that if within the limit."""
    image, patch_top, patches, cells = row
    u, v, limit = cells[_NEXT_U, i], cells[_NEXT_V, i], cells[_LIMIT, i]
    x, y = cells[_LEFT, i] - u, patch_top - v
    if not (0 <= x < image.shape[1] - PATCH and 0 <= y < image.shape[0] - PATCH):
        return False
    left, top = int(x), int(y)
    plain = squared = along_x = along_y = zeros()
    above = _between(image, top, left, x - left)
    for line in range(PATCH):
        below = _between(image, top + line + 1, left, x - left)
        residual = above + (below - above) * (y - top) - load(patches, i, PATCH * line)
        plain += residual
        squared += residual * residual
        along_x += residual * load(patches, i, PATCH * line + _GX)
        along_y += residual * load(patches, i, PATCH * line + _GY)
        above = below
    offset = total(plain)
    error = max(total(squared) - offset * offset / _AREA, 0.0) + _QUANTISATION
    if error < limit:
        bx, by = total(along_x) - cells[_MX, i] * offset, total(along_y) - cells[_MY, i] * offset
        damping = 0.05 * error + 0.002 * (cells[_XX, i] + cells[_YY, i])
        xx, xy, yy = cells[_XX, i] + damping, cells[_XY, i], cells[_YY, i] + damping
        scale = 1 / (xx * yy - xy * xy)
        du, dv = (yy * bx - xy * by) * scale, (xx * by - xy * bx) * scale
        cells[_U, i], cells[_V, i], cells[_DU, i], cells[_DV, i] = u, v, du, dv
        cells[_ERROR, i], cells[_LASTING, i] = error, error - bx * du - by * dv
    return error < limit


@inlined
def _polish(row: _Row, count: int, steps: int, todo: Words) -> None:
    """Take Lucas-Kanade steps, each for the cells that have not settled."""
    cells = row[3]
    for i in range(count):
        todo[i] = i
    for _ in range(steps):
        moving = 0
        for i in todo[:count]:
            du, dv = cells[_DU, i], cells[_DV, i]
            cells[_NEXT_U, i], cells[_NEXT_V, i] = cells[_U, i] + du, cells[_V, i] + dv
            settled = du * du + dv * dv < _SETTLED_PX2
            cells[_U, i], cells[_V, i] = cells[_U, i] + settled * du, cells[_V, i] + settled * dv
            cells[_LIMIT, i], todo[moving] = 1.1 * cells[_ERROR, i], i
            moving += not settled
        count = 0
        for i in todo[:moving]:
            todo[count] = i
            count += _try(row, i)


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
def _search(row: _Row, count: int, guesses: Floats, at: Words, todo: Words) -> None:
    """Try the other guesses (guesses, columns, 2), then the left neighbour's flow."""
    cells, unsure, novel = row[3], todo[0], todo[1]
    for i in range(count):
        unsure[i] = i
    for index in range(1, len(guesses) + 1):
        bar, listed, count, leaps = _GOOD if index < _TRUSTED else _FAIR, count, 0, 0
        for i in unsure[:listed]:
            if index < len(guesses):
                u, v = guesses[index, at[i], 0], guesses[index, at[i], 1]
            else:
                u, v = cells[_U, max(i - 1, 0)], cells[_V, max(i - 1, 0)]
            leap_px = abs(u - cells[_U, i]) + abs(v - cells[_V, i])
            from_first_px = abs(u - guesses[0, at[i], 0]) + abs(v - guesses[0, at[i], 1])
            handicap = 1.2 if index < _TRUSTED else 1.2 + min(0.2 * leap_px, 1.5)
            cells[_NEXT_U, i], cells[_NEXT_V, i] = u, v
            cells[_LIMIT, i] = cells[_ERROR, i] / handicap
            poor = cells[_LASTING, i] >= bar * (cells[_XX, i] + cells[_YY, i])
            unsure[count] = novel[leaps] = i
            count, leaps = count + poor, leaps + (poor & (min(leap_px, from_first_px) > _SAME_PX))
        for i in novel[:leaps]:
            _try(row, i)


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
    patches, cells = np.empty((columns, 3 * _AREA), np.float32), np.zeros((_FIELDS, columns))
    at, todo = np.empty(columns, np.uint16), np.empty((2, columns), np.uint16)
    pitch_y = (current.shape[0] - PATCH - 2) / max(rows - 1, 1)
    pitch_x = (current.shape[1] - PATCH - 2) / max(columns - 1, 1)
    for row in range(rows):
        top, count = 1 + int(row * pitch_y + 0.5), 0
        for column in range(columns):
            left = 1 + int(column * pitch_x + 0.5)
            xx, xy_, yy, mx, my, cx, cy = _cut(current, top, left, patches, count)
            xy[row, column, 0], xy[row, column, 1] = left + cx, top + cy
            level = int(current[top + PATCH // 2, left + PATCH // 2]) - _DARKEST
            blank = _BLANK * noise**2 * _NOISE_GAIN[min(max(level, 0), len(_NOISE_GAIN) - 1)]
            for field, value in enumerate((float(left), xx, xy_, yy, mx, my, blank)):
                cells[field, count] = value
            at[count] = column
            count += xx + yy >= blank + 2 * _QUANTISATION

        work = (reference, top, patches, cells)
        for i in range(count):
            cells[_U, i] = cells[_NEXT_U, i] = guesses_px[0, row, at[i], 0]
            cells[_V, i] = cells[_NEXT_V, i] = guesses_px[0, row, at[i], 1]
            cells[_ERROR, i] = cells[_LASTING, i] = cells[_LIMIT, i] = math.inf
            _try(work, i)
        if steps:
            _search(work, count, guesses_px[:, row], at, todo)
            _polish(work, count, steps, todo[0])

        for i in range(count):
            if cells[_ERROR, i] < math.inf:
                xx, xy_, yy = cells[_XX, i], cells[_XY, i], cells[_YY, i]
                for part, known in enumerate(
                    _precision(xx, xy_, yy, cells[_ERROR, i], cells[_NOISY, i])
                ):
                    precision[row, at[i], part] = known
                flow[row, at[i], 0], flow[row, at[i], 1] = cells[_U, i], cells[_V, i]
    return xy, flow, precision
