"""Kernels that move flow between grids: predicting it, filling it in, and changing its scale."""

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.jit import kernel


@kernel
def predict(
    pinhole: tuple[float, ...],
    to_reference: Doubles,
    travel_m: Doubles,
    floor: Doubles,
    nearness: Floats,
) -> Floats:
    """Return three flows for each cell: at its last known depth, on the floor, and far away.

    `pinhole` is width, height, focal length, cx and cy. `to_reference` rotates this view's axes
    into the reference's, and `floor` is `Mount.floor()`.
    """
    width, height, focal, cx, cy = pinhole
    rows, columns = nearness.shape
    guesses = np.empty((3, rows, columns, 2), np.float32)
    r = to_reference
    tx = r[0, 0] * travel_m[0] + r[0, 1] * travel_m[1] + r[0, 2] * travel_m[2]
    ty = r[1, 0] * travel_m[0] + r[1, 1] * travel_m[1] + r[1, 2] * travel_m[2]
    tz = r[2, 0] * travel_m[0] + r[2, 1] * travel_m[1] + r[2, 2] * travel_m[2]
    for row in range(rows):
        y = ((row + 0.5) * height / rows - 0.5 - cy) / focal
        for column in range(columns):
            x = ((column + 0.5) * width / columns - 0.5 - cx) / focal
            far_x = r[0, 0] * x + r[0, 1] * y + r[0, 2]
            far_y = r[1, 0] * x + r[1, 1] * y + r[1, 2]
            far_z = r[2, 0] * x + r[2, 1] * y + r[2, 2]
            on_floor = max(floor[0] * x + floor[1] * y + floor[2], 0.0)
            last = float(nearness[row, column])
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
def inherit(
    coarse_px: Floats, guesses_px: Floats, shrink: float, rows: int, columns: int
) -> Floats:
    """Return guesses for a finer grid: the full-size `guesses_px` divided by `shrink`, with the
    nearest coarse flow, doubled, in second place, and that of two more neighbours last."""
    out = np.empty((3 + len(guesses_px), rows, columns, 2), np.float32)
    last_row, last_column = coarse_px.shape[0] - 1, coarse_px.shape[1] - 1
    for row in range(rows):
        y = row * last_row / max(rows - 1, 1)
        near_y = int(y + 0.5)
        next_y = min(max(near_y + (1 if y > near_y else -1), 0), last_row)
        guess_y = int((row + 0.5) * guesses_px.shape[1] / rows)
        for column in range(columns):
            x = column * last_column / max(columns - 1, 1)
            near_x = int(x + 0.5)
            next_x = min(max(near_x + (1 if x > near_x else -1), 0), last_column)
            guess_x = int((column + 0.5) * guesses_px.shape[2] / columns)
            for axis in range(2):
                out[min(len(guesses_px), 1), row, column, axis] = (
                    2 * coarse_px[near_y, near_x, axis]
                )
                out[-2, row, column, axis] = 2 * coarse_px[next_y, near_x, axis]
                out[-1, row, column, axis] = 2 * coarse_px[near_y, next_x, axis]
                for index in range(len(guesses_px)):
                    guess = guesses_px[index, guess_y, guess_x, axis]
                    out[index + (index > 0), row, column, axis] = guess / shrink
    return out
