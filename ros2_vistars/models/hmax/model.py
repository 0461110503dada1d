"""HMAX (Riesenhuber and Poggio 1999), with S2 prototypes imprinted from the target's pictures.

A coarse set of view-tuned units searches every place and scale near the horizon. A finer set
then attends to the best few, if they are large enough.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats
from ros2_vistars.core.errors import SettingError
from ros2_vistars.models.hmax import layers
from ros2_vistars.models.hmax.layers import CELL_PX, PART
from ros2_vistars.models.hmax.units import Units, log_level, unit_length

_COARSE = (12, 2)  # a window's side, and how far its parts may slide, in cells
_FINE = (21, 4)  # the same for the fine units
_SCALE_STEP = 2**0.25  # four sizes to an octave
_SMALLEST_PX = 22.0  # of a window that is searched
_CLOSE_PX = 48.0  # a smaller match is too coarse for the fine units
_ABOVE = 1.4  # the band that is searched, in windows above the horizon
_BELOW = 1.3  # and below it
_MOST_VIEWS = 8  # of the pictures are learned, since each costs time in every look
_MATCHES = 3  # places that one look reports


class Match(NamedTuple):
    """A place in the view that resembles the target."""

    likeness: float  # 1 is enough to be the target
    x_px: float  # of its middle
    y_px: float
    width_px: float
    height_px: float
    close: bool = False  # it was large enough to be told from things like it


class Hmax:
    """The standard model: fixed Gabor filters, and prototypes that are pieces of the pictures."""

    _enough = 0.52  # the response that counts as a likeness of 1

    def __init__(self, pictures: Sequence[Bytes]) -> None:
        """Learn from grey uint8 pictures, each of which the object fills."""
        if not len(pictures) or any(each.ndim != 2 or each.dtype != np.uint8 for each in pictures):
            given = [(each.shape, str(each.dtype)) for each in pictures]
            raise SettingError(f"the pictures are {given}: give one or more, grey and uint8")
        kept = np.linspace(0, len(pictures) - 1, min(len(pictures), _MOST_VIEWS))
        views = [pictures[round(index)] for index in kept]
        filters = self._filters(views)
        self._coarse = Units(views, *_COARSE, filters, self._prototypes)
        self._fine = Units(views, *_FINE, filters, self._prototypes)

    def look(self, image: Bytes, horizon_px: float) -> list[Match]:
        """Return the likeliest few places, the best first."""
        found = [m for size in _sizes_px(image) for m in self._search(image, horizon_px, size)]
        apart: list[Match] = []
        for match in sorted(found, reverse=True):
            if all(abs(match.x_px - m.x_px) > max(match.width_px, m.width_px) / 2 for m in apart):
                apart.append(match)
        return sorted((self._attend(image, match) for match in apart[:_MATCHES]), reverse=True)

    def _filters(self, pictures: Sequence[Bytes]) -> Floats:
        return layers.gabors()

    def _prototypes(self, views: Sequence[Floats], parts: Floats) -> Floats:
        return unit_length(parts)

    def _search(self, image: Bytes, horizon_px: float, size_px: float) -> Iterator[Match]:
        top_px, bottom_px = horizon_px - _ABOVE * size_px, horizon_px + _BELOW * size_px
        area_px = (0.0, top_px, float(image.shape[1]), bottom_px)
        return self._peaks(self._coarse, image, area_px, size_px, _MATCHES)

    def _attend(self, image: Bytes, match: Match) -> Match:
        size_px = (match.width_px * match.height_px) ** 0.5
        if size_px < _CLOSE_PX:
            return match
        _, x, y, width, height, _ = match
        area_px = (x - 0.75 * width, y - 0.7 * height, x + 0.75 * width, y + 0.7 * height)
        sizes_px = (size_px * _SCALE_STEP**step for step in (-0.7, 0.0, 0.7))
        found = [m for size in sizes_px for m in self._peaks(self._fine, image, area_px, size, 1)]
        if not found:
            return match
        return max(found)._replace(
            likeness=(match.likeness + 2 * max(found).likeness) / 3, close=True
        )

    def _peaks(
        self, units: Units, image: Bytes, area_px: tuple[float, ...], size_px: float, count: int
    ) -> Iterator[Match]:
        """Yield the best windows of one size, side by side within (left, top, right, bottom)."""
        left, top, right, bottom = (max(round(edge), 0) for edge in area_px)
        area, cell_px = image[top:bottom, left:right], size_px / units.cells
        height, width = (round(side * CELL_PX / cell_px) for side in area.shape)
        if min(height, width) < CELL_PX * (PART + 1):
            return
        responses = units.respond(log_level(area, width, height))
        for _ in range(count):
            unit, row, column = map(int, np.unravel_index(responses.argmax(), responses.shape))
            rows, columns = units.units[unit].size
            x_px, y_px = left + (column + PART / 2) * cell_px, top + (row + PART / 2) * cell_px
            likeness = float(responses[unit, row, column]) / self._enough
            if likeness > 0:
                yield Match(likeness, x_px, y_px, columns * cell_px, rows * cell_px)
            responses[:, :, max(column - columns, 0) : column + columns] = 0


def _sizes_px(image: Bytes) -> Iterator[float]:
    size_px = _SMALLEST_PX
    while size_px < 1.3 * min(image.shape):
        yield size_px
        size_px *= _SCALE_STEP
