"""Kernels that move flow between grids: predicting it, filling it in, and changing its scale."""

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats, Words
from ros2_vistars.core.jit import inlined, kernel

_SURE = 10.0  # a cell counts towards the recentring with this precision both ways, in 1/px^2
_FEWEST_CELLS = 12  # fewer such cells shift nothing


@kernel
def predict(
    pinhole: tuple[float, ...],
    to_reference: Doubles,
    travel_m: Doubles,
    floor: Doubles,
    inverse_depth: Floats,
) -> Floats:
    """Return three flows for each cell: at its last known depth, on the floor, and far away.

    `pinhole` is width, height, focal length, cx and cy. `to_reference` rotates this view's axes
    into the reference's, and `floor` is `Mount.floor()`.
    """
    width, height, focal, cx, cy = pinhole
    rows, columns = inverse_depth.shape
    guesses = np.empty((3, rows, columns, 2), np.float32)
    r = to_reference
    tx = r[0, 0] * travel_m[0] + r[0, 1] * travel_m[1] + r[0, 2] * travel_m[2]
    ty = r[1, 0] * travel_m[0] + r[1, 1] * travel_m[1] + r[1, 2] * travel_m[2]
    tz = r[2, 0] * travel_m[0] + r[2, 1] * travel_m[1] + r[2, 2] * travel_m[2]
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz), (fx, fy, fz) = r[0], r[1], r[2], floor
    for row in range(rows):
        y = ((row + 0.5) * height / rows - 0.5 - cy) / focal
        for column in range(columns):
            x = ((column + 0.5) * width / columns - 0.5 - cx) / focal
            far_x, far_y, far_z = xx * x + xy * y + xz, yx * x + yy * y + yz, zx * x + zy * y + zz
            on_floor = max(fx * x + fy * y + fz, 0.0)
            last = float(inverse_depth[row, column])
            for index, near in enumerate((last if last > on_floor else on_floor, on_floor, 0.0)):
                scale = 1 / max(far_z + near * tz, 0.2)
                guesses[index, row, column, 0] = focal * (x - (far_x + near * tx) * scale)
                guesses[index, row, column, 1] = focal * (y - (far_y + near * ty) * scale)
    return guesses


@kernel
def fill_in(flow_px: Floats, precision: Floats, stiffness: float, sweeps: int) -> Floats:
    """Draw each vector towards its neighbours, in the directions where it knows little.

    A neighbour pulls less the more it differs, which keeps motion boundaries sharp.
    """
    rows, columns = flow_px.shape[:2]
    filled = flow_px.copy()
    for sweep in range(sweeps):
        for i in range(rows):
            row = rows - 1 - i if sweep % 2 == 0 else i
            for j in range(columns):
                column = columns - 1 - j if sweep % 2 == 0 else j
                u, v = filled[row, column, 0], filled[row, column, 1]
                pull = pull_u = pull_v = 0.0
                for y, x in (
                    (max(row - 1, 0), column),
                    (min(row + 1, rows - 1), column),
                    (row, max(column - 1, 0)),
                    (row, min(column + 1, columns - 1)),
                ):
                    known = precision[y, x, 0] + precision[y, x, 2]
                    gap = abs(filled[y, x, 0] - u) + abs(filled[y, x, 1] - v)
                    weight = stiffness * (known + 1) / ((known + 10) * (1 + gap))
                    pull += weight
                    pull_u += weight * filled[y, x, 0]
                    pull_v += weight * filled[y, x, 1]
                xx, xy = precision[row, column, 0], precision[row, column, 1]
                yy = precision[row, column, 2]
                pull_u += xx * flow_px[row, column, 0] + xy * flow_px[row, column, 1]
                pull_v += xy * flow_px[row, column, 0] + yy * flow_px[row, column, 1]
                scale = 1 / ((xx + pull) * (yy + pull) - xy * xy)
                filled[row, column, 0] = ((yy + pull) * pull_u - xy * pull_v) * scale
                filled[row, column, 1] = ((xx + pull) * pull_v - xy * pull_u) * scale
    return filled


@kernel
def recentre(
    guesses_px: Floats, tried_px: Floats, flow_px: Floats, precision: Floats, scale: float
) -> None:
    """Shift full-size guesses by what a level, `scale` times smaller, found its own to be out.

    A shaking camera moves the whole view alike, by more than a match can absorb in one step.
    """
    count, du, dv = 0, 0.0, 0.0
    for row in range(flow_px.shape[0]):
        for column in range(flow_px.shape[1]):
            xx, xy, yy = (
                precision[row, column, 0],
                precision[row, column, 1],
                precision[row, column, 2],
            )
            u = flow_px[row, column, 0] - tried_px[row, column, 0]
            v = flow_px[row, column, 1] - tried_px[row, column, 1]
            agrees = (xx * yy - xy * xy > _SURE * (xx + yy)) & (u * u + v * v < 1)
            count, du, dv = count + agrees, du + (u if agrees else 0.0), dv + (v if agrees else 0.0)
    pairs = guesses_px.reshape(-1, 2)
    for i in range(len(pairs) if count >= _FEWEST_CELLS else 0):
        pairs[i, 0] += np.float32(scale * du / count)
        pairs[i, 1] += np.float32(scale * dv / count)


@kernel
def inherit(
    coarse_px: Floats, guesses_px: Floats, shrink: float, rows: int, columns: int
) -> Floats:
    """Return guesses for a finer grid: the full-size `guesses_px` divided by `shrink`, with the
    nearest coarse flow, doubled, in second place, and that of two more neighbours last."""
    out = np.empty((3 + len(guesses_px), rows, columns, 2), np.float32)
    ys = _sources(rows, coarse_px.shape[0], guesses_px.shape[1])
    xs = _sources(columns, coarse_px.shape[1], guesses_px.shape[2])
    for index in range(len(guesses_px)):
        _spread(guesses_px[index], ys[2], xs[2], 1 / shrink, out[index + (index > 0)])
    _spread(coarse_px, ys[0], xs[0], 2.0, out[min(len(guesses_px), 1)])
    _spread(coarse_px, ys[1], xs[0], 2.0, out[-2])
    _spread(coarse_px, ys[0], xs[1], 2.0, out[-1])
    return out


@kernel
def _sources(count: int, coarse: int, guessed: int) -> Words:
    """Return, along one axis, each cell's nearest coarse cell, the next nearest, and its guess."""
    sources = np.empty((3, count), np.uint16)
    for i in range(count):
        place = i * (coarse - 1) / max(count - 1, 1)
        nearest = sources[0, i] = int(place + 0.5)
        sources[1, i] = min(max(nearest + (1 if place > nearest else -1), 0), coarse - 1)
        sources[2, i] = int((i + 0.5) * guessed / count)
    return sources


@inlined
def _spread(flow_px: Floats, ys: Words, xs: Words, scale: float, out: Floats) -> None:
    for row in range(len(ys)):
        for column in range(len(xs)):
            for axis in range(2):
                out[row, column, axis] = flow_px[ys[row], xs[column], axis] * np.float32(scale)
