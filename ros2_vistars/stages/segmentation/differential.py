"""MT's differential motion cells: centre minus surround, space-variant (18.10-18.13, rebuilt).

A flow cell is the centre (the chapter has 5x5 px) and 7x7 cells are the surround (49x49 px).
Dividing speed by the distance from the focus of expansion makes it nearness, so that is compared.
"""

import math

import cv2
import numpy as np

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.records import Flow, SelfMotion

_SURROUND = (7, 7)
SPEED_THRESHOLD = 0.25  # of the surround's nearness
ANGLE_THRESHOLD_RAD = 0.5


def contrast(flow: Flow, motion: SelfMotion) -> Floats:
    """Return (rows, columns, 2): how much nearer than its surround each cell is, as a share,
    and the angle between their flows. Each is zero where it is unknown."""
    centre = _weighted(
        motion.nearness, motion.nearness_variance, motion.parallax_px, flow.precision
    )
    return _difference(centre, np.asarray(cv2.blur(centre, _SURROUND), np.float32))


@kernel
def _weighted(nearness: Floats, variance: Floats, parallax_px: Floats, precision: Floats) -> Floats:
    """Return each cell's weight, weighted nearness, and flow where its direction is known."""
    out = np.zeros((*nearness.shape, 4), np.float32)
    for row in range(nearness.shape[0]):
        for column in range(nearness.shape[1]):
            if variance[row, column] > 0:
                weight = 1 / (1 + variance[row, column] * 25)
                out[row, column, 0], out[row, column, 1] = weight, weight * nearness[row, column]
            xx, xy, yy = (
                precision[row, column, 0],
                precision[row, column, 1],
                precision[row, column, 2],
            )
            u, v = parallax_px[row, column, 0], parallax_px[row, column, 1]
            if (xx * yy - xy * xy) * (u * u + v * v) > 25 * (xx + yy):
                out[row, column, 2], out[row, column, 3] = u, v
    return out


@kernel
def _difference(centre: Floats, surround: Floats) -> Floats:
    out = np.zeros((centre.shape[0], centre.shape[1], 2), np.float32)
    for row in range(centre.shape[0]):
        for column in range(centre.shape[1]):
            if centre[row, column, 0] > 0:
                here = centre[row, column, 1] / centre[row, column, 0]
                around = max(surround[row, column, 1] / surround[row, column, 0], 0.1)
                out[row, column, 0] = max(here / around - 1, 0.0)
            u, v = centre[row, column, 2], centre[row, column, 3]
            su, sv = surround[row, column, 2], surround[row, column, 3]
            dot, cross = u * su + v * sv, abs(u * sv - v * su)
            if cross > 0.25 * dot:  # smaller angles matter to nobody, and arctangents are dear
                out[row, column, 1] = math.atan2(cross, dot)
    return out
