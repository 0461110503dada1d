"""Rays whose lower part is one blank surface, so that no feature says anything of it.

That is either a blank floor, or a wall close by. The neighbouring rays decide: it is floor if no
contour parts it from floor along the bottom of the view. If not, a view that is mostly blank from
top to bottom is a wall.
"""

import math

import numpy as np

from ros2_vistars.core.arrays import Floats, Mask
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.obstacles import Kind
from ros2_vistars.stages.segmentation import channels
from ros2_vistars.stages.segmentation.polar import RAYS, ROWS

_UPRIGHT = int(Kind.UPRIGHT)
_BLOCK_ROWS = 4  # brightness is averaged over so many rows, to get under the noise
_NEAR_ROW = 32  # the rows from this one down show the floor within 6.7 camera heights
_BLANK = 0.045  # a blank ray's log brightness varies by less than this along it
_NO_CONTOUR = 0.02  # and by less than this from the next ray's, or from one look to the next
_EXPOSURE_STEP = 0.15  # automatic exposure changes it by less than this between two looks
_FREE_ODDS = 0.3  # a ray shows floor if its odds of a near obstacle sum to less than this
_FLOOR_LOG_ODDS = -5.5  # those of any obstacle on a blank floor
_WALL_LOG_ODDS = 2.0  # and those of a blank wall close by
_WALL_SHARE = 0.6  # blank rays that fill so much of the view, and are not floor, are a wall
_LEARNING = 0.15  # the weight of one look, in the share of rays whose floor is blank
_SMOOTH = 0.2  # in the texture channel, where pixel noise alone gives about 0
_SELDOM = 0.15  # below this share, the floor has a texture
_CORNER_FEET = 5  # the picture's lower corners show floor about this many ranges farther off
_WALL_FEET = 3  # which is put this many ranges nearer than the nearest floor in view


class BlankRays:
    """Remembers whether the blank was floor, for when it fills the whole view."""

    def __init__(self) -> None:
        self._floor = (math.nan, 1.0)

    def settle(self, log_odds: Floats, planes: Floats, first_in_view: int) -> None:
        """Overrule the log-odds (feet, kinds, RAYS) of the blank rays."""
        self._floor = _settle(log_odds, planes, first_in_view, self._floor)


@kernel
def _settle(
    log_odds: Floats, planes: Floats, first_in_view: int, floor: tuple[float, float]
) -> tuple[float, float]:
    """Return the brightness of the blank floor, or NaN, and how often the floor is blank.

    `floor` is the same from the last look. If the floor has a texture, no empty ray is floor.
    If no contour parts the blank rays, a change in all of them together is the exposure's.
    """
    (is_blank, brightness), is_empty = _find(planes, _NEAR_ROW), _find(planes, 0)[0]
    was, usually_blank = floor
    for ray in range(RAYS):
        if not is_empty[ray]:
            is_smooth = is_blank[ray] or _nearest_texture(planes, ray) < _SMOOTH
            usually_blank += _LEARNING / RAYS * (is_smooth - usually_blank)
    near, is_floor = log_odds[: first_in_view + 2].reshape(-1, RAYS), np.zeros(RAYS, np.bool_)
    one_surface = np.abs(brightness[1:] - brightness[:-1]).max() < _NO_CONTOUR
    change = _EXPOSURE_STEP if one_surface else 2 * _NO_CONTOUR
    for ray in range(RAYS):
        if (is_blank[ray] or one_surface) and abs(brightness[ray] - was) < change:
            is_floor[ray] = True
        elif not is_empty[ray] and is_blank[max(ray - 1, 0) : ray + 2].any():
            odds = 0.0
            for value in near[:, ray]:
                odds += math.exp(value)
            is_floor[ray] = odds < _FREE_ODDS
    for first, end, step in ((1, RAYS, 1), (RAYS - 2, -1, -1)):
        for ray in range(first, end, step):
            joins = abs(brightness[ray] - brightness[ray - step]) < _NO_CONTOUR
            is_floor[ray] |= is_blank[ray] and joins and is_floor[ray - step]
    floors, walls, summed = 0, 0, 0.0
    for ray in range(RAYS):
        is_floor[ray] &= usually_blank > _SELDOM or not is_empty[ray]
        walls += is_empty[ray] and not is_floor[ray]
    for ray in range(RAYS):
        if (is_blank[ray] or one_surface) and is_floor[ray]:
            floors, summed = floors + 1, summed + brightness[ray]
            for foot in range(min(first_in_view + _CORNER_FEET * is_blank[ray], len(log_odds))):
                for kind in range(log_odds.shape[1]):
                    log_odds[foot, kind, ray] = min(log_odds[foot, kind, ray], _FLOOR_LOG_ODDS)
        if is_empty[ray] and not is_floor[ray] and walls > _WALL_SHARE * RAYS:
            log_odds[max(first_in_view - _WALL_FEET, 0), _UPRIGHT, ray] = _WALL_LOG_ODDS
    return summed / floors if floors else math.nan, usually_blank


@inlined
def _nearest_texture(planes: Floats, ray: int) -> float:
    row = ROWS - 1
    while row and not planes[channels.SEEN, row, ray]:
        row -= 1
    return float(planes[channels.TEXTURE, row, ray])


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
