"""Multilevel surround inhibition (Papari et al. 2007): Canny's ridges, less those among others."""

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats, Mask
from ros2_vistars.core.contours.operators import ridges, steps

_FLANK_PX, _AWAY_PX = 13, 10  # the side of a flank, and how far off its middle is
# From strict to lenient: the inhibition's strength, and the threshold as a share of the faintest.
_LEVELS = ((2.0, 1.0), (1.5, 0.75), (1.0, 0.5))


def surround_inhibition(image: Bytes, faintest: float) -> Mask:
    """Return the contours that pass the strictest level, as far as each laxer one carries them."""
    gradient = steps(image)
    crests = ridges(gradient, faintest / 2, faintest / 2)
    strength = np.hypot(*gradient)
    texture = _surround(strength, np.abs(gradient[0]) > np.abs(gradient[1]))
    kept, *laxer = (
        crests & (strength - alpha * texture > share * faintest) for alpha, share in _LEVELS
    )
    for level in laxer:
        count, pieces = cv2.connectedComponents(level.astype(np.uint8))
        is_joined = np.zeros(count, bool)
        is_joined[pieces[kept]] = True
        kept = is_joined[pieces]
    return np.asarray(kept)


def _surround(strength: Floats, upright: Mask) -> Floats:
    """Return the mean strength on an edge's quieter flank. A whole ring would hold the edge too."""
    away = _AWAY_PX
    mean = np.pad(cv2.blur(strength, (_FLANK_PX, _FLANK_PX)), away, mode="edge")
    beside = np.minimum(mean[away:-away, : -2 * away], mean[away:-away, 2 * away :])
    over = np.minimum(mean[: -2 * away, away:-away], mean[2 * away :, away:-away])
    return np.where(upright, beside, over)
