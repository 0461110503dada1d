"""What a match between two traces is worth. A trace is noisier than a frame, and errs differently.

Its noise stays on the sensor while the scene moves on, and matches itself at no flow at all. So a
vector counts only where fresh events made it, and a vector near zero counts for little.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.records import NEWS_SCALE, Flow
from ros2_vistars.stages.flow.matching import PATCH

REACH = 1.6  # the reference is this much farther back than a frame's

_LEAST_NEWS = 0.13  # events for each pixel of a cell, over the span
_GAIN = 3.0  # a trace changes shape as it moves, so the matcher's residual overstates its error
_BEST_PX = 0.12  # the least error of a vector
_SHARE = 0.03  # and its error as a share of its length
_STUCK_PX = 0.8  # flow under this may be noise that matches itself
_STUCK_SD_PX = 0.5  # and then errs by this


def weighed(flow: Flow, news: Sequence[Bytes]) -> Flow:
    """Return flow with the precision that it deserves, given the news of each step in its span."""
    total = functools.reduce(cv2.add, news)  # type: ignore[arg-type]
    by_cell = cv2.resize(cv2.blur(total, (PATCH, PATCH)), flow.xy.shape[1::-1])
    events = np.asarray(by_cell, np.float32) / np.float32(NEWS_SCALE)
    precision = _weighed(flow.flow_px, flow.precision, events)
    known = np.count_nonzero(precision[..., 0] + precision[..., 2])
    return replace(flow, precision=precision, noise_misfit=float(known))


@kernel
def _weighed(flow_px: Floats, precision: Floats, news: Floats) -> Floats:
    out = np.zeros_like(precision)
    for row in range(news.shape[0]):
        for column in range(news.shape[1]):
            if news[row, column] < _LEAST_NEWS:
                continue
            xx, xy = _GAIN * precision[row, column, 0], _GAIN * precision[row, column, 1]
            yy = _GAIN * precision[row, column, 2]
            moved2 = flow_px[row, column, 0] ** 2 + flow_px[row, column, 1] ** 2
            slack = _BEST_PX**2 + _SHARE**2 * moved2
            slack += _STUCK_SD_PX**2 * math.exp(-moved2 / _STUCK_PX**2)
            det = max(xx * yy - xy * xy, 0.0)
            scale = 1 / (1 + slack * (xx + yy) + slack * slack * det)
            out[row, column, 0] = (xx + slack * det) * scale
            out[row, column, 1] = xy * scale
            out[row, column, 2] = (yy + slack * det) * scale
    return out
