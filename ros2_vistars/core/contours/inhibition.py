"""Multilevel surround inhibition (Papari et al. 2007): Canny's ridges, less those among others."""

import math

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats, Mask
from ros2_vistars.core.contours.operators import SIGMA_PX, ridges, steps

_COARSE_PX = 3.0  # the blur of the coarse cells, at which fine texture has faded
_LONG_PX = 15  # the length of the long cells, along which only a straight edge adds up
_FLANK_PX = 13  # the side of each square that inhibits
_AWAY_PX = 10  # from the edge to that square's middle, so that it leaves the edge out
# From strict to lenient: the inhibition's strength, and the threshold as a share of the faintest.
_LEVELS = ((3.0, 1.0), (2.25, 0.75), (1.5, 0.5))


def surround_inhibition(image: Bytes, faintest: float) -> Mask:
    """Return the contours that pass the strictest level, as far as each laxer one carries them."""
    gradient = steps(image)
    crests = ridges(gradient, faintest / 2, faintest / 2)
    upright = np.abs(gradient[0]) > np.abs(gradient[1])
    strength, texture = _strength(gradient, upright), _surround(gradient, upright)
    kept, *laxer = (
        crests & (strength - alpha * texture > share * faintest) for alpha, share in _LEVELS
    )
    for level in laxer:
        count, labelled = cv2.connectedComponents(level.astype(np.uint8))
        pieces, is_joined = np.asarray(labelled, np.int32), np.zeros(count, bool)
        is_joined[pieces[kept]] = True
        kept = is_joined[pieces]
    return np.asarray(kept)


def _strength(gradient: tuple[Floats, Floats], upright: Mask) -> Floats:
    """Return the step as fine, coarse and long cells agree on it. Texture fades in the last two."""
    fine = np.hypot(*gradient)
    coarse = np.hypot(*(cv2.GaussianBlur(each, (0, 0), _COARSE_PX) for each in gradient))
    coarse *= math.hypot(_COARSE_PX, SIGMA_PX) / SIGMA_PX
    tall, wide = (
        np.hypot(*(cv2.blur(each, size) for each in gradient))
        for size in ((1, _LONG_PX), (_LONG_PX, 1))
    )
    return np.sqrt(np.sqrt(fine * coarse) * np.where(upright, tall, wide))


def _surround(gradient: tuple[Floats, Floats], upright: Mask) -> Floats:
    """Return like-oriented steps' mean on the quieter flank. A ring would hold the edge too."""
    away, flank = _AWAY_PX, (_FLANK_PX, _FLANK_PX)
    dx, dy = (np.pad(cv2.blur(np.abs(each), flank), away, mode="edge") for each in gradient)
    beside = np.minimum(dx[away:-away, : -2 * away], dx[away:-away, 2 * away :])
    over = np.minimum(dy[: -2 * away, away:-away], dy[2 * away :, away:-away])
    return np.where(upright, beside, over)
