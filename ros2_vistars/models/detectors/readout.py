"""MT: from opponent signals to a velocity, by intersecting their constraints under a slow prior."""

import math

import numpy as np

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.jit import kernel

_REACH_PX = 1.5  # past this, no detector's signal still grows with speed


@kernel
def velocity(signals: Floats, gains: Floats, found_px: Floats, prior: float) -> Floats:
    """Return the likeliest velocity (cells, 2), of which `found_px` has already been cancelled.

    `gains` (2, cells, channels) is each signal's growth with speed along x and y. With A its Gram
    matrix, the evidence is M = sqrt(A), which for the gradient model is the structure tensor.
    `prior` is the precision of the belief that nothing moves, in the same unit.
    """
    result_px = np.empty_like(found_px)
    for cell in range(len(signals)):
        xx = yy = 1e-12
        xy = bx = by = 0.0
        for channel in range(signals.shape[1]):
            gx, gy = float(gains[0, cell, channel]), float(gains[1, cell, channel])
            xx, xy, yy = xx + gx * gx, xy + gx * gy, yy + gy * gy
            bx, by = bx + gx * signals[cell, channel], by + gy * signals[cell, channel]
        xx, yy = xx + 1e-5 * yy, yy + 1e-5 * xx  # a pure grating leaves A singular
        root = math.sqrt(xx * yy - xy * xy)
        pull = prior / math.sqrt(xx + yy + 2 * root)
        pxx, pxy, pyy = pull * (xx + root), pull * xy, pull * (yy + root)
        u, v = found_px[cell, 0], found_px[cell, 1]
        bx, by = bx - pxx * u - pxy * v, by - pxy * u - pyy * v
        xx, xy, yy = xx + pxx, xy + pxy, yy + pyy
        scale = 1 / (xx * yy - xy * xy)
        du, dv = (yy * bx - xy * by) * scale, (xx * by - xy * bx) * scale
        share = _REACH_PX / max(math.sqrt(du * du + dv * dv), _REACH_PX)
        result_px[cell, 0], result_px[cell, 1] = u + share * du, v + share * dv
    return result_px
