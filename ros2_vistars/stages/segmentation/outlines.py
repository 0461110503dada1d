"""Filling in blank surfaces in a view that shows only edges.

There, faint floor far away is as black as a blank box. What tells the box is the way its black
ends: at once, in a long and strong line, where floor fades in by specks.
"""

import math

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Floats
from ros2_vistars.stages.segmentation.contours import ENDLESS, FAR, LOW, TALL, blank_feet

_FAINT, _STRONG = 30, 70
_LINE_PX = 11
_SUDDEN_PX = 2.5
_HALF_WIDTH_PX = 1.0  # of a line, whose near side is what a scan meets


def outline_feet(
    edges: Bytes, pinhole: tuple[float, ...], to_body: Doubles, bearings: Floats
) -> Floats:
    """Return what `blank_feet` does for a picture."""
    thick = cv2.dilate(edges, np.ones((2, 1), np.uint8))
    lines = cv2.erode(thick, np.ones((1, _LINE_PX), np.uint8))
    dips, strong = (
        blank_feet(
            np.asarray(mask, np.uint8) * np.uint8(100), pinhole, to_body, bearings, 30.0, 0.0
        )
        for mask in (cv2.blur(edges, (5, 1)) > _FAINT, lines > _STRONG)
    )
    focal_px = pinhole[2]
    for kind in (TALL, LOW):
        foot = np.where(dips[kind] < ENDLESS, dips[kind], math.nan)
        sudden = np.abs(strong[kind] - foot) < _SUDDEN_PX / focal_px
        dips[kind] = np.where(sudden, strong[kind] + _HALF_WIDTH_PX / focal_px, math.nan)
    dips[FAR] = math.nan  # silence does not vouch for floor
    return dips
