"""Learning in the retinotopic network. A compartment starts with no depression and no inhibition.

The KCs that fire while a compartment is taught lose their synapse on its place MBON. By STDP, a
KC of the same cluster that fired shortly before gains inhibition over such a KC's output, and
loses it for firing shortly after. The strongest link to each is kept. The links follow wholly from
the taught sequence of bursts, so only that sequence needs storing.
"""

import math
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Bytes
from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.mushroom import MushroomSettings
from ros2_vistars.core.route import CLUSTERS

_FORGOTTEN_AFTER = 7  # spans of the trace, which leave under a thousandth


class Synapses(NamedTuple):
    """What one compartment has learnt. Kinds count from 1, and 0 is none."""

    depressed: Bytes  # CLUSTERS: the KC whose synapse on the place MBON is depressed
    inhibitors: Bytes  # CLUSTERS: the KC that inhibits its output


def learn(kinds: Bytes, index: int, gap_m: float, settings: MushroomSettings) -> Synapses:
    """Return the compartment for one of a sequence of bursts (n, *CLUSTERS), `gap_m` apart."""
    if kinds.shape[1:] != CLUSTERS or kinds.dtype != np.uint8 or not 0 <= index < len(kinds):
        raise SettingError(
            f"the bursts are {kinds.dtype} {kinds.shape}: expected uint8 (n, {CLUSTERS[0]}, "
            f"{CLUSTERS[1]}) with n above {index}"
        )
    if not gap_m > 0:
        raise SettingError(f"gap_m is {gap_m}: expected a positive distance")
    reach = math.ceil(_FORGOTTEN_AFTER * settings.stdp_span_m / gap_m) * settings.order
    first, kept = max(index - reach, 0), math.exp(-gap_m / settings.stdp_span_m)
    near = np.ascontiguousarray(kinds[first : index + reach + 1])
    return Synapses(kinds[index], _strongest_links(near, index - first, kept, settings.least_link))


@kernel
def _strongest_links(kinds: Bytes, index: int, kept: float, least: float) -> Bytes:
    changes = np.empty(len(kinds))
    for burst in range(len(kinds)):
        changes[burst] = (
            np.sign(index - burst) * (1 - kept) * kept ** max(abs(index - burst) - 1, 0)
        )
    links, weights = np.zeros(CLUSTERS, np.uint8), np.zeros(256)
    for row in range(CLUSTERS[0]):
        for column in range(CLUSTERS[1]):
            fired, strongest = kinds[index, row, column], least
            if not fired:
                continue
            for burst in range(len(kinds)):
                weights[kinds[burst, row, column]] += changes[burst]
            weights[0] = weights[fired] = 0.0
            for burst in range(len(kinds)):
                kind = kinds[burst, row, column]
                if weights[kind] > strongest:
                    strongest, links[row, column] = weights[kind], kind
                weights[kind] = 0.0
    return links
