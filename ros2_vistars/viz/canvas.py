"""Smooth lines and text on a BGR image."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ros2_vistars.core.arrays import Bytes, Ints
from ros2_vistars.viz.palette import PANEL, bgr

_SHIFT = 4  # OpenCV takes fractions of a pixel as fixed point
_FAR_PX = 10_000  # points are clipped to this, so that fixed point cannot overflow


def blank(width: int, height: int) -> Bytes:
    """Return an empty panel."""
    image = np.empty((height, width, 3), np.uint8)
    cv2.rectangle(image, (0, 0), (width, height), bgr(PANEL), cv2.FILLED)
    return image


def lines(
    image: Bytes, paths: ArrayLike, colour: str, width: int = 1, closed: bool = False
) -> None:
    """Draw paths of shape (paths, points, 2)."""
    cv2.polylines(image, list(_fixed(paths)), closed, bgr(colour), width, cv2.LINE_AA, _SHIFT)


def polygon(image: Bytes, corners: ArrayLike, colour: str) -> None:
    """Fill a polygon of shape (points, 2)."""
    cv2.fillPoly(image, [_fixed(corners)], bgr(colour), cv2.LINE_AA, _SHIFT)


def dots(image: Bytes, centres: ArrayLike, colour: str, width: int) -> None:
    """Draw a dot at each of (points, 2)."""
    lines(image, np.repeat(np.reshape(centres, (-1, 1, 2)), 2, axis=1), colour, width)


def ring(image: Bytes, centre: ArrayLike, radius_px: float, colour: str, width: int = 2) -> None:
    """Draw a circle."""
    radius = round(radius_px * 2**_SHIFT)
    cv2.circle(image, _fixed(centre).tolist(), radius, bgr(colour), width, cv2.LINE_AA, _SHIFT)


def text(image: Bytes, words: str, x: float, y: float, colour: str, backed: bool = False) -> int:
    """Write from a point on the baseline, and return the width taken."""
    font, scale, left, base = cv2.FONT_HERSHEY_SIMPLEX, 0.42, round(x), round(y)
    (width, height), _ = cv2.getTextSize(words, font, scale, 1)
    if backed and words:
        corners = (left - 2, base - height - 1), (left + width + 2, base + 3)
        cv2.rectangle(image, *corners, bgr(PANEL), cv2.FILLED)
    cv2.putText(image, words, (left, base), font, scale, bgr(colour), 1, cv2.LINE_AA)
    return width


def _fixed(points: ArrayLike) -> Ints:
    return (np.clip(np.nan_to_num(points), -_FAR_PX, _FAR_PX) * 2**_SHIFT).astype(np.int32)
