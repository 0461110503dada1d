"""Flow as MSTd sees it: on rays, with a known rotation taken out, one array row a quantity.

A still point whose derotated reference ray is (x, y) moves by exactly

    e = n (x tz - tx, y tz - ty)

where t is the unit direction of travel, and n is the distance travelled over the point's depth.
"""

import cv2
import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.lanes import WIDTH, load, store
from ros2_vistars.core.records import Flow

X, Y, EX, EY, PXX, PXY, PYY = range(7)
_WARP = 0.012  # a patch changes shape as it moves, which costs about this share of its flow


def derotated(flow: Flow, turn_rad: Doubles) -> Floats:
    """Return the (7, cells) table of a flow field, less a rotation vector.

    Tables are padded to whole vectors with cells that know nothing.
    """
    to_reference = np.asarray(cv2.Rodrigues(turn_rad)[0], float)
    return _derotated(flow.xy, flow.flow_px, flow.precision, flow.camera.pinhole, to_reference)


@kernel
def _derotated(
    xy: Floats, flow_px: Floats, precision: Floats, pinhole: tuple[float, ...], r: Doubles
) -> Floats:
    _, _, focal, cx, cy = pinhole
    count = xy.size // 2
    cells = np.zeros((7, -(-count // WIDTH) * WIDTH), np.float32)
    for first, grid in ((X, xy), (EX, flow_px), (PXX, precision)):
        parts = grid.reshape(count, -1)
        for part in range(parts.shape[1]):
            line = cells[first + part]
            for i in range(count):
                line[i] = parts[i, part]
    for i in range(0, count, WIDTH):
        x, y = (load(cells, X, i) - cx) * (1 / focal), (load(cells, Y, i) - cy) * (1 / focal)
        rx, ry = x - load(cells, EX, i) * (1 / focal), y - load(cells, EY, i) * (1 / focal)
        scale = 1 / (r[0, 2] * rx + r[1, 2] * ry + r[2, 2])
        was_x = (r[0, 0] * rx + r[1, 0] * ry + r[2, 0]) * scale
        was_y = (r[0, 1] * rx + r[1, 1] * ry + r[2, 1]) * scale
        u, v = x - was_x, y - was_y
        trace = (load(cells, PXX, i) + load(cells, PYY, i)) * focal**2
        trust = focal**2 / (1 + trace * (_WARP**2 / 2) * (u * u + v * v))
        for row, lanes in enumerate((was_x, was_y, u, v)):
            store(cells, row, i, lanes)
        for row in range(PXX, PYY + 1):
            store(cells, row, i, load(cells, row, i) * trust)
    return cells


@kernel
def corners(cells: Floats, rows: int, columns: int, blocks: int) -> Floats:
    """Return a smaller table: from each block of cells, the best at knowing both directions."""
    side = max(int(np.sqrt(rows * columns / blocks) + 0.5), 1)
    chosen = np.empty(cells.shape[1], np.intp)
    count = 0
    for top in range(0, rows, side):
        for left in range(0, columns, side):
            best = 0.0
            for row in range(top, min(top + side, rows)):
                for i in range(row * columns + left, row * columns + min(left + side, columns)):
                    xx, xy, yy = cells[PXX, i], cells[PXY, i], cells[PYY, i]
                    weakest = (xx * yy - xy * xy) / (xx + yy + 1) - 1e-4 * (xx + yy)
                    if weakest > best:
                        best, chosen[count] = weakest, i
            count += best > 0
    table = np.zeros((7, -(-count // WIDTH) * WIDTH), np.float32)
    for part in range(7):
        for index in range(count):
            table[part, index] = cells[part, chosen[index]]
    return table
