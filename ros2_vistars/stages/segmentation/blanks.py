"""Rays whose lower part is one blank surface, so that no feature says anything of it.

That is either a blank floor, or a wall close by. The neighbouring rays decide: it is floor if no
contour parts it from floor along the bottom of the view. If not, a view that is mostly blank from
top to bottom is a wall.
"""

import math

import numpy as np

from ros2_vistars.core.arrays import Floats, Mask
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.obstacles import Kind
from ros2_vistars.stages.segmentation import channels
from ros2_vistars.stages.segmentation.polar import RAYS, ROWS

_BLOCK_ROWS = 4  # brightness is averaged over so many rows, to get under the noise
_NEAR_ROW = 32  # the rows from this one down show the floor within 6.7 camera heights
_BLANK = 0.045  # a blank ray's log brightness varies by less than this along it
_NO_CONTOUR = 0.02  # and by less than this from the next ray's, or from one look to the next
_FREE_ODDS = 0.3  # a ray shows floor if its odds of a near obstacle sum to less than this
_FLOOR_LOG_ODDS = -5.5  # those of any obstacle on a blank floor
_WALL_LOG_ODDS = 2.0
_WALL_SHARE = 0.6  # blank rays that fill so much of the view, and are not floor, are a wall
_WALL_FEET = 3  # which is put this many ranges nearer than the nearest floor in view


class BlankRays:
    """Remembers whether the blank was floor, for when it fills the whole view."""

    def __init__(self) -> None:
        self._floor_brightness = math.nan

    def settle(self, log_odds: Floats, planes: Floats, first_in_view: int) -> None:
        """Overrule the log-odds (feet, kinds, RAYS) of the blank rays."""
        is_blank, brightness = _find(planes, _NEAR_ROW)
        was, self._floor_brightness = self._floor_brightness, math.nan
        if not is_blank.any():
            return
        near, is_empty = log_odds[: first_in_view + 2], _find(planes, 0)[0]
        is_floor = ~is_empty & (np.exp(near).sum((0, 1)) < _FREE_ODDS)
        is_floor |= is_blank & (np.abs(brightness - was) < 2 * _NO_CONTOUR)
        for rays in (range(1, RAYS), range(RAYS - 2, -1, -1)):
            for ray in rays:
                joins = abs(brightness[ray] - brightness[ray - rays.step]) < _NO_CONTOUR
                is_floor[ray] |= is_blank[ray] and joins and is_floor[ray - rays.step]
        floor, wall = is_blank & is_floor, is_empty & ~is_floor
        if floor.any():
            self._floor_brightness = float(brightness[floor].mean())
            near[..., floor] = np.minimum(near[..., floor], _FLOOR_LOG_ODDS)
        if wall.mean() > _WALL_SHARE:
            log_odds[max(first_in_view - _WALL_FEET, 0), Kind.UPRIGHT, wall] = _WALL_LOG_ODDS


@kernel
def _find(planes: Floats, top_row: int) -> tuple[Mask, Floats]:
    """Return which rays are blank from a row down, and the log brightness at the bottom of each."""
    least, most = np.full(RAYS, np.inf, np.float32), np.full(RAYS, -np.inf, np.float32)
    bottom = np.zeros(RAYS, np.float32)
    for first in range(top_row, ROWS, _BLOCK_ROWS):
        for ray in range(RAYS):
            mean, seen = np.float32(0), np.float32(1)
            for row in range(first, first + _BLOCK_ROWS):
                mean += planes[channels.BRIGHTNESS, row, ray] / np.float32(_BLOCK_ROWS)
                seen *= planes[channels.SEEN, row, ray]
            if seen:
                least[ray], most[ray], bottom[ray] = (
                    min(least[ray], mean),
                    max(most[ray], mean),
                    mean,
                )
    return np.abs(most - least) < _BLANK, bottom
