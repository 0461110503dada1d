"""Labelling each flow cell by where it lies on its ray, for people to look at."""

import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.obstacles import Kind, Label
from ros2_vistars.stages.segmentation import flow_cells, inference
from ros2_vistars.stages.segmentation.polar import RAYS, ROWS

_FLOOR, _OBSTACLE, _MOVER, _DROP, _OWN_BODY = map(int, tuple(Label)[1:])
_DROP_KIND = int(Kind.DROP)
_TALLEST_HEIGHTS = 5.0  # an obstacle is labelled up to this many camera heights
_SAME_RANGE = 0.3  # flow that is farther than a ray's obstacle by this share sees past it


@kernel
def label(cells: Floats, table: Floats, body_rows: Floats) -> Bytes:
    """Return a `Label` for each flow cell, given `inference`'s table of rays."""
    labels = np.zeros(cells.shape[1], np.uint8)
    for i in range(len(labels)):
        ray = min(max(int(cells[flow_cells.RAY, i] + 0.5), 0), RAYS - 1)
        dip, range_heights = cells[flow_cells.DIP, i], table[inference.OBSTACLE, ray]
        nearest = cells[flow_cells.FOOT, i] + 2 * cells[flow_cells.FOOT_SD, i]
        if body_rows[ray] < ROWS and cells[flow_cells.ROW, i] > body_rows[ray]:
            labels[i] = _OWN_BODY
        elif dip * table[inference.FREE, ray] > 1:
            labels[i] = _FLOOR
        elif table[inference.KIND, ray] == _DROP_KIND:
            labels[i] = _DROP * (dip > 0)
        elif 1 - dip * range_heights < _TALLEST_HEIGHTS:
            if table[inference.MOVING, ray] > 0.5:
                labels[i] = _MOVER
            elif not nearest * range_heights < 1 - _SAME_RANGE:
                labels[i] = _OBSTACLE
    return labels
