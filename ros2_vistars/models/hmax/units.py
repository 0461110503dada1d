"""View-tuned units for one size of window: learning them from pictures, and their responses."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats, Ints
from ros2_vistars.models.hmax import layers
from ros2_vistars.models.hmax.layers import CELL_PX, PART

_LOG = np.log(np.arange(256, dtype=np.float32) + 16)
_LEAST_MARGIN = 0.25  # between a part's response to its picture and to clutter

# From the C1 maps of the pictures and the parts cut from them, to the S2 prototypes.
Dictionary = Callable[[Sequence[Floats], Floats], Floats]


class Unit(NamedTuple):
    """One view of the object. `afferents` and `tuning` are as `layers.view_tuned` takes them."""

    size: tuple[int, int]  # rows and columns, in cells
    afferents: Ints
    tuning: Floats


def log_level(image: Bytes, width: int, height: int) -> Floats:
    """Return the logarithm of an image, at another size."""
    way = cv2.INTER_AREA if width < image.shape[1] else cv2.INTER_LINEAR
    return np.asarray(cv2.LUT(cv2.resize(image, (width, height), interpolation=way), _LOG))


class Units:
    """The object as a window of about `cells` by `cells` shows it."""

    def __init__(
        self, pictures: Sequence[Bytes], cells: int, slide: int, filters: Floats, learn: Dictionary
    ) -> None:
        self.cells, self._slide, self._filters = cells, slide, filters
        views = [layers.c1(_window(picture, cells), filters) for picture in pictures]
        places = [_places(view) for view in views]
        parts = [layers.patches(view)[tuple(at.T)] for view, at in zip(views, places, strict=True)]
        self._prototypes = learn(views, np.concatenate(parts))
        chance = self._c2(layers.c1(_clutter(), filters)).mean(axis=(1, 2))
        self.units = [self._tuned(*each, chance) for each in zip(views, places, parts, strict=True)]

    def respond(self, level: Floats) -> Floats:
        """Return each unit's response (units, rows, columns) to a log image.

        A unit at row 0 and column 0 is centred `PART / 2` cells into the image.
        """
        pooled = self._c2(layers.c1(level, self._filters))
        return np.array([layers.view_tuned(pooled, *unit[1:]) for unit in self.units])

    def _c2(self, maps: Floats) -> Floats:
        return layers.c2(layers.s2(maps, self._prototypes), self._slide)

    def _tuned(self, view: Floats, places: Ints, parts: Floats, chance: Floats) -> Unit:
        """Wire each place to the prototype that its part excites most."""
        chosen = (parts @ self._prototypes.T).argmax(axis=1)
        best = np.maximum(self._c2(view)[(chosen, *places.T)], chance[chosen] + _LEAST_MARGIN)
        weight = np.linalg.norm(parts, axis=1) * (best - chance[chosen]) + 1e-6
        offsets = places - (np.array(view.shape[1:]) - PART) // 2
        return Unit(
            (view.shape[1], view.shape[2]),
            np.column_stack([chosen, offsets]).astype(np.int32),
            np.column_stack([weight / weight.sum(), chance[chosen], best]).astype(np.float32),
        )


def unit_length(vectors: Floats) -> Floats:
    """Return each row less its mean, and scaled to a length of 1."""
    centred = vectors - vectors.mean(axis=1, keepdims=True)
    return (centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-6)).astype(np.float32)


def _window(picture: Bytes, cells: int) -> Floats:
    stretch = math.sqrt(min(max(picture.shape[1] / picture.shape[0], 1 / 5), 5))
    width, height = (CELL_PX * max(round(n), PART) for n in (cells * stretch, cells / stretch))
    return log_level(picture, width, height)


def _places(view: Floats) -> Ints:
    """Return the corners (parts, 2) of fields that cover a view, overlapping a little."""
    rows, columns = (
        np.linspace(0, side - PART, round((side - PART) / (PART - 1)) + 1).round()
        for side in view.shape[1:]
    )
    return np.array([(row, column) for row in rows for column in columns], np.int32)


@functools.cache
def _clutter() -> Floats:
    """Return a heap of discs and slabs, whose edges stand for those of any room."""
    rng, image = np.random.default_rng(0), np.full((256, 256), 128, np.uint8)
    for index in range(400):
        (x, y, grey), size = rng.integers(20, 236, 3).tolist(), int(5 / (rng.random() + 0.08))
        if index % 2:
            cv2.circle(image, (x, y), size, (grey,), cv2.FILLED)
        else:
            cv2.rectangle(image, (x - size, y - size), (x + size, y + size), (grey,), cv2.FILLED)
    return log_level(image, 112, 112)
