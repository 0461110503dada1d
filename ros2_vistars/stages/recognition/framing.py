"""Finding the object in a picture of it, which may or may not have been cropped.

Floor and walls run across a picture. So the object is the block in the middle whose rows differ
from their own two ends.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats

_WIDTH_PX = 80  # pictures are searched at this width
_END_PX = 8  # columns at each side, which are taken for background
_RIM_PX = 1  # kept round the object, so that its outline shows
_STANDS_OUT_SIGMAS = 2.6  # a pixel that differs from its row's ends by more is the object's
_SMALLEST_SHARE = 0.12  # of a picture's side; a smaller block is a mark in the background
_QUIET = 0.3  # the most that background varies along a row, against the object
_QUIET_IN_FRAMES = 0.65  # pictures of one wide size come straight from a camera, uncropped


class _Block(NamedTuple):
    top: int
    bottom: int
    left: int
    right: int


def framed(pictures: Sequence[Bytes]) -> list[Bytes]:
    """Return the parts that show the object. Unless most have clear background, all are crops."""
    height, width = pictures[0].shape
    one_size = len(pictures) > 1 and all(each.shape == (height, width) for each in pictures)
    quiet = _QUIET_IN_FRAMES if one_size and width > 1.3 * height else _QUIET
    parts = [part for each in pictures if (part := _object_in(each, quiet)) is not None]
    return parts if 2 * len(parts) > len(pictures) else list(pictures)


def _object_in(picture: Bytes, quiet: float) -> Bytes | None:
    rows = min(max(round(_WIDTH_PX * picture.shape[0] / picture.shape[1]), 8), 4 * _WIDTH_PX)
    small = cv2.resize(picture, (_WIDTH_PX, rows), interpolation=cv2.INTER_AREA)
    level = np.log(small.astype(np.float32) + 16)
    top, bottom, left, right = _best_block(
        np.minimum(_deviations(level) - _STANDS_OUT_SIGMAS, _STANDS_OUT_SIGMAS)
    )
    share = min((bottom - top) / rows, (right - left) / _WIDTH_PX)
    if left <= _END_PX or right >= _WIDTH_PX - _END_PX or share < _SMALLEST_SHARE:
        return None
    beside = np.delete(level, slice(left - 1, right + 1), axis=1)
    ground = np.median(beside, axis=1, keepdims=True)
    if (
        np.abs(beside - ground).mean()
        > quiet * np.abs(level - ground)[top:bottom, left:right].mean()
    ):
        return None
    top, left = max(top - _RIM_PX, 0), left - _RIM_PX
    bottom, right = bottom + _RIM_PX, right + _RIM_PX
    down, across = picture.shape[0] / rows, picture.shape[1] / _WIDTH_PX
    return picture[
        round(top * down) : round(bottom * down), round(left * across) : round(right * across)
    ]


def _deviations(level: Floats) -> Floats:
    """Return by how many deviations each pixel's brightness is off that of its row's ends."""
    sides = []
    for end in (level[:, :_END_PX], level[:, -_END_PX:]):
        mean = end.mean(axis=1, keepdims=True)
        variance = cv2.blur(end.var(axis=1, keepdims=True), (1, 9))
        sides.append(np.abs(level - mean) / np.sqrt(variance + 0.03**2))
    closed = cv2.morphologyEx(np.minimum(*sides), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    return np.asarray(closed, np.float32)


def _best_block(scores: Floats) -> _Block:
    """Return the block with the highest sum, of those that span the middle column."""
    sums, middle = cv2.integral(scores), scores.shape[1] // 2
    bands = sums[None] - sums[:, None]  # (top, bottom, columns)
    totals = np.triu(bands[..., middle:].max(axis=2) - bands[..., : middle + 1].min(axis=2))
    top, bottom = map(int, np.unravel_index(totals.argmax(), totals.shape))
    band = bands[top, bottom]
    left, right = int(band[: middle + 1].argmin()), middle + int(band[middle:].argmax())
    return _Block(top, bottom, left, right)
