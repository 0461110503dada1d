"""The retinotopic network's layout, and its wiring from projection neurons to Kenyon cells.

Each retinal pixel has an ON and an OFF projection neuron (PN). Kenyon cells (KC) stand in clusters,
and a cluster has one KC of each kind. Every cluster is wired alike, which lets one pass over
the retina stand for every shift of the view. Potentials rest at 0, in units of a PN's threshold.
"""

import math

import cv2
import numpy as np

from ros2_vistars.core.arrays import Floats, Ints
from ros2_vistars.core.mushroom import MushroomSettings
from ros2_vistars.core.route import CLUSTERS, TAPS
from ros2_vistars.models.mushroom_body.spikes import STEP_MS

ROWS = 44  # of the retina
COLUMNS = 96  # of the retina
STEPS = 25  # of one burst
SKYLINE, FLOOR = range(2)  # the lobes, by what their clusters look at
LOBES = 2  # one for the skyline, and one for the floor

PN_ADAPTATION_TAU_MS = 20.0  # the time constant in which a PN's adaptation fades
PN_LEVELS = 64  # of input; a PN's train for each is simulated once and then looked up
PN_CURRENT_PER_LEVEL = 0.3  # a PN's input current for each level of contrast
LEVELS_PER_CONTRAST = 20.0  # contrast is rounded to levels, this many to its unit
MBON_TAU_MS = 16.0  # the time constant of an MBON's membrane
MBON_WEIGHT = 0.06  # of one KC spike

# Where the clusters and their taps lie on the retina, in pixels.
FIRST_ROW = 2  # the margin above the first cluster, in retinal pixels
FIRST_COLUMN = 4  # and the margin to its left
ROW_STRIDE = 2  # retinal rows from one cluster to the next
COLUMN_STRIDE = 3  # and retinal columns
TAP_STRIDE = 2  # retinal columns between the PNs that one cluster reads
CLUSTER_COUNT = CLUSTERS[0] * CLUSTERS[1]

_WEIGHT_OF_EACH_SIGN = 1.8  # summed over a KC's inputs, whatever their number
_MOST_ALIKE = 0.4  # correlation between two kinds
_DRAWS = 200  # after this many failures to find an unlike kind, a more alike one will do


def draw_wiring(settings: MushroomSettings) -> Floats:
    """Return random weights (kinds / 2, *TAPS). Each also serves a twin with ON and OFF swapped.

    A kind listens to the peaks and troughs of a smooth random field, unlike those before it.
    """
    rng, per_sign = np.random.default_rng(settings.seed), settings.fan_in // 2
    kinds: list[Floats] = []
    failures = 0
    while len(kinds) < settings.cells_per_cluster // 2:
        order = cv2.GaussianBlur(rng.normal(size=TAPS), (0, 0), 0.8).ravel().argsort()
        sizes = rng.uniform(0.7, 1.3, (2, per_sign))
        sizes *= _WEIGHT_OF_EACH_SIGN / sizes.sum(axis=1, keepdims=True)
        weights = np.zeros(order.size, np.float32)
        weights[order[:per_sign]], weights[order[-per_sign:]] = -sizes[0], sizes[1]
        most = (_MOST_ALIKE + 0.05 * (failures // _DRAWS)) * (weights @ weights)
        if all(abs(weights @ other) < most for other in kinds):
            kinds.append(weights)
        else:
            failures += 1
    return np.reshape(kinds, (-1, *TAPS))


def pn_to_kc(wiring: Floats) -> Floats:
    """Return the weights (ON or OFF, taps, kinds). Kind 2k has wiring k, and 2k + 1 is its twin."""
    signed = np.stack([wiring, -wiring], axis=1).reshape(2 * len(wiring), -1).T
    return np.maximum([signed, -signed], 0)


def pn_potentials(settings: MushroomSettings) -> Floats:
    """Return a PN's potential (PN_LEVELS, STEPS) at each level of input. Above 1 is a spike.

    A burst starts from rest and holds its input, so a PN's course follows from that alone.
    """
    leak, fading = (math.exp(-STEP_MS / tau) for tau in (settings.pn_tau_ms, PN_ADAPTATION_TAU_MS))
    current = PN_CURRENT_PER_LEVEL * np.arange(PN_LEVELS)
    potential, adaptation = np.zeros((2, PN_LEVELS))
    course = np.empty((PN_LEVELS, STEPS), np.float32)
    for step in range(STEPS):
        course[:, step] = potential = potential * leak + (1 - leak) * (current - adaptation)
        adaptation = adaptation * fading + settings.pn_adaptation * (potential > 1)
        potential[potential > 1] = 0.0
    return course


def pn_levels(contrast: Floats) -> Ints:
    """Return each pixel's input level: positive to its ON PN, and negative to its OFF PN."""
    levels = np.rint(contrast * LEVELS_PER_CONTRAST).clip(1 - PN_LEVELS, PN_LEVELS - 1)
    levels[np.isnan(levels)] = 0
    return levels.astype(np.int32)


def tapped(pns: np.ndarray) -> np.ndarray:
    """Return, from values (2, ROWS, COLUMNS) of the PNs, each cluster's (*CLUSTERS, 2 * taps)."""
    span = (TAPS[0], TAP_STRIDE * (TAPS[1] - 1) + 1)
    windows = np.lib.stride_tricks.sliding_window_view(pns, span, axis=(1, 2))
    taps = windows[:, ::ROW_STRIDE, ::COLUMN_STRIDE, :, ::TAP_STRIDE]
    return np.moveaxis(taps, 0, 2).reshape(*CLUSTERS, -1)
