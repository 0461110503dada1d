"""How much a view speaks for a place, as the logarithm of a likelihood ratio, in nats.

All evidence is relative. A look is weighed against the familiarity that teaching measured at that
place with that camera, and a sweep's score against the scores of the other compartments.
"""

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.models.mushroom_body import Response

# For the skyline and the floor. The walls of one building look much alike, so the skyline can
# only say a little for a place. One floor may be laid in many rooms, so it cannot settle it alone.
_NEUTRAL_SHARE = np.array([0.25, 0.3])  # of the usual familiarity, which says nothing either way
_NATS_PER_SHARE = np.array([12.0, 16.0])
_MOST_FOR = np.array([2.5, 4.0])
_MOST_AGAINST = np.array([3.0, 2.5])  # something new may hide either lobe
_MOST_WITHOUT = 4.0  # for a new place whose skyline says nothing either way
_SAME_FLOOR = -0.5  # for one whose floor is familiar, but not its skyline
_TELLING = 0.3  # a lobe whose usual familiarity is lower counts for less: it is bland or noisy
_NATS_PER_ORDER = 8.0  # KC-KC inhibition shows that the views come in the taught order
_CREDIBLE_SHARE = 0.27  # of the usual familiarity; a less familiar view corrects no pose
LEAST_CREDIBLE = 0.08  # a scan of any view finds about this much

_NEUTRAL_DEVIATIONS = 2.0  # above the other compartments: the best of many wrong ones gets this
_NATS_PER_DEVIATION = 1.5
_MOST_SWEPT_FOR = 6.0  # nats; one view may be a look-alike
_MOST_SWEPT_AGAINST = 2.5  # nats; one view may be hidden or blurred
# A short route's compartments are all like the view, and so are no sample of wrong ones.
_HIGHEST_MIDDLE = 4.0
_SPREAD_LIMITS = (0.7, 1.0)


def lobe_evidence(response: Response, usual: Doubles) -> Doubles:
    """Return what each lobe (2,) says, for a view that is independent of earlier ones."""
    share = response.by_lobe / np.maximum(usual, _TELLING / 2)
    nats = np.clip(_NATS_PER_SHARE * (share - _NEUTRAL_SHARE), -_MOST_AGAINST, _MOST_FOR)
    return nats * np.minimum(usual / _TELLING, 1.0) ** 2


def look_evidence(response: Response, usual: Doubles, is_known: bool = False) -> float:
    """Return what the whole network says of such a view.

    Unless the robot `is_known` to have come here, a strange skyline may be another room's.
    """
    skyline, floor = lobe_evidence(response, usual).tolist()
    nats = min(skyline + floor + _NATS_PER_ORDER * max(response.order, 0.0), _MOST_FOR.sum())
    return float(nats if is_known else min(nats, max(_MOST_WITHOUT + 2 * skyline, _SAME_FLOOR)))


def is_credible(response: Response, usual: Doubles) -> bool:
    """Say if the scan that led to a response has found the taught view."""
    return response.familiarity > max(_CREDIBLE_SHARE * usual.mean(), LEAST_CREDIBLE)


def is_decisive(response: Response, usual: Doubles) -> bool:
    """Say if both lobes know the view so well that the scan has surely found its peak."""
    return bool((lobe_evidence(response, usual) > _MOST_FOR / 2).all())


def is_bland(usual: Doubles) -> bool:
    """Say if a compartment is too plain or too noisy to be recognised."""
    return bool(usual.max() < _TELLING)


def sweep_evidence(scores: Floats, sample: Floats) -> Doubles:
    """Return what a sweep's scores say, given those of an even sample of all the compartments."""
    middle, upper = np.percentile(sample, (50, 84))
    middle = min(middle, _HIGHEST_MIDDLE)
    deviations = (scores - middle) / np.clip(upper - middle, *_SPREAD_LIMITS)
    nats = _NATS_PER_DEVIATION * (deviations - _NEUTRAL_DEVIATIONS)
    # All are lowered together, so that the best of several good matches still stands out.
    return np.maximum(nats - max(nats.max() - _MOST_SWEPT_FOR, 0.0), -_MOST_SWEPT_AGAINST)
