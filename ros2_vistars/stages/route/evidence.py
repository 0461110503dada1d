"""How much a view speaks for a place, as the logarithm of a likelihood ratio, in nats.

All evidence is relative. A look is weighed against the familiarity that teaching measured at that
place with that camera, and a sweep's score against the scores of the other compartments.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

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

# For a panorama, whose floor has been fitted to the centimetre and whose skyline is then the test.
# In simulated flats a true skyline keeps half its usual familiarity on the path and 0.3 of it from
# 0.3 m aside. Over a repeat of the floor's pattern it keeps under 0.1.
_NEUTRAL_SHARES_ON_PATH = np.array([0.26, 0.27])  # for the skyline and the floor
_NEUTRAL_SHARES_ASIDE = np.array([0.15, 0.19])  # from _FAR_ASIDE_M
_FAR_ASIDE_M = 0.25  # from the taught line of sight
_MOST_FOR_A_FLOOR = 8.0  # nats, however many views agree: its pattern may repeat

_NEUTRAL_DEVIATIONS = 2.0  # above the other compartments: the best of many wrong ones gets this
_NATS_PER_DEVIATION = 1.5  # for each standard deviation above that
_MOST_SWEPT_FOR = 6.0  # nats; one view may be a look-alike
_MOST_SWEPT_AGAINST = 2.5  # nats; one view may be hidden or blurred
# A short route's compartments are all like the view, and so are no sample of wrong ones.
_HIGHEST_MIDDLE = 4.0
_SPREAD_LIMITS = (0.7, 1.0)


class Witness(NamedTuple):
    """How one compartment knew its view, as drawn from a panorama."""

    shares: Doubles  # (2,) of each lobe's usual familiarity
    telling: Doubles  # (2,) how much each lobe counts, from 0 to 1
    aside_m: float  # from the taught line of sight
    bearing_rad: float  # of that view in the panorama

    @classmethod
    def of(
        cls, response: Response, usual: Doubles, aside_m: float = 0.0, bearing_rad: float = 0.0
    ) -> "Witness":
        """Return a response, relative to what is usual at its compartment."""
        shares = response.by_lobe / np.maximum(usual, _TELLING / 2)
        return cls(shares, np.minimum(usual / _TELLING, 1.0) ** 2, aside_m, bearing_rad)

    def nats(self, neutral_shares: Doubles = _NEUTRAL_SHARE) -> Doubles:
        """Return what each lobe (2,) says, for a view that is independent of others."""
        nats = _NATS_PER_SHARE * (self.shares - neutral_shares)
        return np.clip(nats, -_MOST_AGAINST, _MOST_FOR) * self.telling


def floor_fits(witnesses: Sequence[Witness]) -> bool:
    """Say if the floor is, on the whole, familiar to some views."""
    return bool(sum(witness.nats()[1] for witness in witnesses) > 0)


def panorama_evidence(witnesses: Sequence[Witness], view_rad: float) -> float:
    """Return what many views of one panorama say. Those that overlap count for less."""
    bearings_rad = np.array([witness.bearing_rad for witness in witnesses])
    apart_rad = abs((bearings_rad[:, None] - bearings_rad + math.pi) % math.tau - math.pi)
    telling = np.array([witness.telling for witness in witnesses])
    overlaps = np.maximum(np.maximum(1 - apart_rad / view_rad, 0.0) @ telling, 1.0)
    nats = []
    for witness in witnesses:
        far = min(witness.aside_m / _FAR_ASIDE_M, 1.0)
        nats.append(witness.nats(far * _NEUTRAL_SHARES_ASIDE + (1 - far) * _NEUTRAL_SHARES_ON_PATH))
    skyline, floor = (nats / np.sqrt(overlaps)).sum(axis=0).tolist()
    return float(skyline + min(floor, _MOST_FOR_A_FLOOR))


def lobe_evidence(response: Response, usual: Doubles) -> Doubles:
    """Return what each lobe (2,) says, for a view that is independent of earlier ones."""
    return Witness.of(response, usual).nats()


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
