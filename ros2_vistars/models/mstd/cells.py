"""Flow as MSTd sees it: on rays, with a known rotation taken out, one array row a quantity.

A still point whose derotated reference ray is (x, y) moves by exactly

    e = n (x tz - tx, y tz - ty)

where t is the unit direction of travel, and n is the distance travelled over the point's depth.
"""

import cv2
import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.lanes import WIDTH, load, load_down, padded, store
from ros2_vistars.core.records import Flow

X, Y, EX, EY, PXX, PXY, PYY = range(7)
_WARP = 0.012  # a patch changes shape as it moves, which costs about this share of its flow
_EDGE_RATIO = 1e-4  # a cell whose two precisions differ by more is an edge, and no corner


def derotated(flow: Flow, turn_rad: Doubles) -> Floats:
    """Return the (7, cells) table of a flow field, less a rotation vector.

    Tables are padded to whole vectors with cells that know nothing.
    """
    to_reference = np.asarray(cv2.Rodrigues(turn_rad)[0], float)
    return _derotated(flow.xy, flow.flow_px, flow.precision, flow.camera.pinhole, to_reference)


@kernel
def _derotated(
    xy_px: Floats, flow_px: Floats, precision: Floats, pinhole: tuple[float, ...], r: Doubles
) -> Floats:
    _, _, focal, cx, cy = pinhole
    count = xy_px.size // 2
    cells = np.empty((7, padded(count)), np.float32)
    places, vectors = xy_px.reshape(count, 2), flow_px.reshape(count, 2)
    weights = precision.reshape(count, 3)
    for i in range(0, count, WIDTH):
        x = (load_down(places, i, 0) - cx) * (1 / focal)
        y = (load_down(places, i, 1) - cy) * (1 / focal)
        rx = x - load_down(vectors, i, 0) * (1 / focal)
        ry = y - load_down(vectors, i, 1) * (1 / focal)
        xx, xy, yy = load_down(weights, i, 0), load_down(weights, i, 1), load_down(weights, i, 2)
        scale = 1 / (r[0, 2] * rx + r[1, 2] * ry + r[2, 2])
        was_x = (r[0, 0] * rx + r[1, 0] * ry + r[2, 0]) * scale
        was_y = (r[0, 1] * rx + r[1, 1] * ry + r[2, 1]) * scale
        u, v = x - was_x, y - was_y
        trust = focal**2 / (1 + (xx + yy) * (focal**2 * _WARP**2 / 2) * (u * u + v * v))
        for row, lanes in enumerate((was_x, was_y, u, v, xx * trust, xy * trust, yy * trust)):
            store(cells, row, i, lanes)
    for i in range(count, cells.shape[1]):
        cells[PXX, i] = cells[PXY, i] = cells[PYY, i] = 0.0
    return cells


@kernel
def corners(cells: Floats, shape: tuple[int, ...], blocks: int) -> Floats:
    """Return a smaller table: from each block of cells, the best at knowing both directions."""
    rows, columns = shape[:2]
    side = max(int(np.sqrt(rows * columns / blocks) + 0.5), 1)
    chosen = np.empty(cells.shape[1] + 1, np.intp)
    weakest = np.empty((1, cells.shape[1]), np.float32)  # about the smaller of two precisions
    for i in range(0, cells.shape[1], WIDTH):
        xx, xy, yy = load(cells, PXX, i), load(cells, PXY, i), load(cells, PYY, i)
        store(weakest, 0, i, (xx * yy - xy * xy) / (xx + yy + 1) - _EDGE_RATIO * (xx + yy))
    count = 0
    for top in range(0, rows, side):
        for left in range(0, columns, side):
            best, index = np.float32(0), 0
            for row in range(top, min(top + side, rows)):
                for i in range(row * columns + left, row * columns + min(left + side, columns)):
                    is_better = weakest[0, i] > best
                    best, index = (weakest[0, i], i) if is_better else (best, index)
            chosen[count] = index
            count += int(best > 0)
    table = np.zeros((7, padded(count)), np.float32)
    for part in range(7):
        for k in range(count):
            table[part, k] = cells[part, chosen[k]]
    return table
