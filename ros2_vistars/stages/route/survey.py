"""The stretches of a route on which the mushroom body is of least help."""

import numpy as np

from ros2_vistars.core.arrays import Mask
from ros2_vistars.core.route import Route

_BLAND_CELLS = 100  # of 600 clusters
_ALIKE_SHARE = 0.4  # of their KCs, which two compartments have in common
_APART_M = 1.5  # nearer compartments are expected to look alike
_APART_FRAMES = 30  # the same, on a route with no odometry
_BLOCK = 512  # compartments that are compared with all the others at once

Stretch = tuple[int, int]  # the first and last compartment


def bland_stretches(route: Route) -> list[Stretch]:
    """Return where too few KCs fired to be recognised, so that the robot must go by odometry."""
    return _runs(np.count_nonzero(route.outward.kinds, axis=(1, 2)) < _BLAND_CELLS)


def alike_stretches(route: Route) -> list[tuple[Stretch, int]]:
    """Return each stretch that shares its KCs with a distant compartment, and one such."""
    kinds = route.outward.kinds.reshape(len(route.outward), -1)
    counts = np.maximum(np.count_nonzero(kinds, axis=1), _BLAND_CELLS)
    place = (
        np.arange(len(kinds)) / _APART_FRAMES
        if route.by_frames
        else route.outward.along_m / _APART_M
    )
    twins, shares = np.zeros(len(kinds), int), np.zeros(len(kinds))
    for first in range(0, len(kinds), _BLOCK):
        block = slice(first, first + _BLOCK)
        shared = np.zeros((len(kinds[block]), len(kinds)), np.float32)
        for kind in range(1, int(kinds.max()) + 1):
            fired = (kinds == kind).astype(np.float32)
            shared += fired[block] @ fired.T
        shared *= (np.abs(place[block, None] - place) > 1) / np.maximum(counts[block, None], counts)
        twins[block], shares[block] = shared.argmax(axis=1), shared.max(axis=1)
    return [(run, int(twins[run[0]])) for run in _runs(shares > _ALIKE_SHARE)]


def _runs(flagged: Mask) -> list[Stretch]:
    edges = np.flatnonzero(np.diff(flagged, prepend=False, append=False))
    return [(first, end - 1) for first, end in edges.reshape(-1, 2).tolist()]
