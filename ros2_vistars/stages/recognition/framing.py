"""Finding the object in a picture of it, which may or may not have been cropped.

Floor and walls run across a picture. So the object is the block in the middle whose rows differ
from their own two ends.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats

_WIDTH = 80
_END = 8  # columns at each side, which are taken for background
_RIM = 1  # kept round the object, so that its outline shows
_STANDS_OUT = 2.6
_SMALLEST_SHARE = 0.12
_QUIET = 0.3  # the most that background varies along a row, against the object
_QUIET_IN_FRAMES = 0.65  # pictures of one wide size come straight from a camera, uncropped


def framed(pictures: Sequence[Bytes]) -> list[Bytes]:
    """Return the parts that show the object. Unless most have clear background, all are crops."""
    height, width = pictures[0].shape
    one_size = len(pictures) > 1 and all(each.shape == (height, width) for each in pictures)
    quiet = _QUIET_IN_FRAMES if one_size and width > 1.3 * height else _QUIET
    parts = [part for each in pictures if (part := _object_in(each, quiet)) is not None]
    return parts if 2 * len(parts) > len(pictures) else list(pictures)


def _object_in(picture: Bytes, quiet: float) -> Bytes | None:
    rows = min(max(round(_WIDTH * picture.shape[0] / picture.shape[1]), 8), 4 * _WIDTH)
    small = cv2.resize(picture, (_WIDTH, rows), interpolation=cv2.INTER_AREA)
    level = np.log(small.astype(np.float32) + 16)
    top, bottom, left, right = _best_block(np.minimum(_oddness(level) - _STANDS_OUT, _STANDS_OUT))
    share = min((bottom - top) / rows, (right - left) / _WIDTH)
    if left <= _END or right >= _WIDTH - _END or share < _SMALLEST_SHARE:
        return None
    beside = np.delete(level, slice(left - 1, right + 1), axis=1)
    ground = np.median(beside, axis=1, keepdims=True)
    if (
        np.abs(beside - ground).mean()
        > quiet * np.abs(level - ground)[top:bottom, left:right].mean()
    ):
        return None
    top, left = max(top - _RIM, 0), left - _RIM
    bottom, right = bottom + _RIM, right + _RIM
    down, across = picture.shape[0] / rows, picture.shape[1] / _WIDTH
    return picture[
        round(top * down) : round(bottom * down), round(left * across) : round(right * across)
    ]


def _oddness(level: Floats) -> Floats:
    """Return by how many deviations each pixel's brightness is off that of its row's ends."""
    sides = []
    for end in (level[:, :_END], level[:, -_END:]):
        mean = end.mean(axis=1, keepdims=True)
        variance = cv2.blur(end.var(axis=1, keepdims=True), (1, 9))
        sides.append(np.abs(level - mean) / np.sqrt(variance + 0.03**2))
    closed = cv2.morphologyEx(np.minimum(*sides), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    return np.asarray(closed, np.float32)


def _best_block(worth: Floats) -> tuple[int, int, int, int]:
    """Return the top, bottom, left and right of the richest block that spans the middle column."""
    sums, middle = cv2.integral(worth), worth.shape[1] // 2
    bands = sums[None] - sums[:, None]  # (top, bottom, columns)
    totals = np.triu(bands[..., middle:].max(axis=2) - bands[..., : middle + 1].min(axis=2))
    top, bottom = map(int, np.unravel_index(totals.argmax(), totals.shape))
    band = bands[top, bottom]
    return top, bottom, int(band[: middle + 1].argmin()), middle + int(band[middle:].argmax())
