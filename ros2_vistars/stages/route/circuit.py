"""The cells' constants, and the wiring from projection neurons (PN) to Kenyon cells (KC).

Each retinal pixel has an ON and an OFF PN. Every cluster of KCs is wired alike, which is what
lets one pass over the retina stand for every shift of the view.
"""

import functools
import math

import cv2
import numpy as np

from ros2_vistars.core.arrays import Floats, Ints
from ros2_vistars.core.route import CLUSTERS, KINDS, TAPS

STEP_MS, STEPS = 1.0, 25  # of one burst
SKYLINE, FLOOR = range(2)  # the lobes, by what their clusters look at
LOBES = 2

# Potentials rest at 0 and are in units of a PN's threshold. A spike resets its cell to rest.
PN_TAU_MS, PN_ADAPTATION, PN_ADAPTATION_TAU_MS = 20.0, 0.5, 20.0
PN_LEVELS, PN_CURRENT_PER_LEVEL, LEVELS_PER_CONTRAST = 64, 0.3, 20.0
KC_TAU_MS, KC_THRESHOLD = 10.0, 2.4
MBON_TAU_MS, MBON_THRESHOLD, MBON_WEIGHT = 16.0, 1.0, 0.06

# A KC's axon keeps a trace of its firing, which fades with the clock: metres on a route.
TRACE_SPAN_M = 0.2
CUTTING_TRACE = 0.15  # above this, it cuts the output of the KCs that it has learnt to inhibit
LEAST_LINK = 0.25  # weaker links are pruned

# Where the clusters and their taps lie on the retina.
FIRST_ROW, FIRST_COLUMN = 2, 4
ROW_STRIDE, COLUMN_STRIDE, TAP_STRIDE = 2, 3, 2
CLUSTER_COUNT = CLUSTERS[0] * CLUSTERS[1]

_INPUTS_PER_SIGN = 6


def draw_wiring(seed: int = 0) -> Floats:
    """Return random weights (KINDS / 2, *TAPS). Each also serves a twin with ON and OFF swapped.

    A kind listens to the peaks and troughs of a smooth random field, unlike those before it.
    """
    rng = np.random.default_rng(seed)
    kinds: list[Floats] = []
    while len(kinds) < KINDS // 2:
        order = cv2.GaussianBlur(rng.normal(size=TAPS), (0, 0), 0.8).ravel().argsort()
        sizes = rng.uniform(0.7, 1.3, (2, _INPUTS_PER_SIGN))
        weights = np.zeros(order.size, np.float32)
        weights[order[:_INPUTS_PER_SIGN]] = -0.3 * sizes[0] / sizes[0].mean()
        weights[order[-_INPUTS_PER_SIGN:]] = 0.3 * sizes[1] / sizes[1].mean()
        if all(abs(weights @ other) < 0.4 * (weights @ weights) for other in kinds):
            kinds.append(weights)
    return np.reshape(kinds, (-1, *TAPS))


def pn_to_kc(wiring: Floats) -> Floats:
    """Return the weights (ON or OFF, taps, KINDS). Kind 2k has wiring k, and 2k + 1 is its twin."""
    signed = np.stack([wiring, -wiring], axis=1).reshape(KINDS, -1).T
    return np.maximum([signed, -signed], 0)


@functools.cache
def pn_trains() -> Floats:
    """Return a PN's spikes (PN_LEVELS, STEPS) at each level of input, as ones among zeros.

    A burst starts from rest and holds its input, so an adaptive PN's train follows from that alone.
    """
    leak, fading = math.exp(-STEP_MS / PN_TAU_MS), math.exp(-STEP_MS / PN_ADAPTATION_TAU_MS)
    trains = np.zeros((PN_LEVELS, STEPS), np.float32)
    for level, train in enumerate(trains):
        potential = adaptation = 0.0
        for step in range(STEPS):
            potential = potential * leak + (1 - leak) * (level * PN_CURRENT_PER_LEVEL - adaptation)
            adaptation *= fading
            if potential > 1:
                train[step], potential, adaptation = 1.0, 0.0, adaptation + PN_ADAPTATION
    return trains


def pn_levels(contrast: Floats) -> Ints:
    """Return each pixel's input level: positive to its ON PN, and negative to its OFF PN."""
    levels = np.rint(contrast * LEVELS_PER_CONTRAST).clip(1 - PN_LEVELS, PN_LEVELS - 1)
    levels[np.isnan(levels)] = 0
    return levels.astype(np.int32)
