"""Learning. A compartment's synapses start with no depression and no KC-KC inhibition.

The KCs that fire while a compartment is taught lose their synapse on its place MBON. By STDP, a
KC of the same cluster that fired shortly before gains inhibition over such a KC's output, and
loses it for firing shortly after. The strongest link to each is kept.
"""

import math

import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.route import CLUSTERS, KINDS
from ros2_vistars.stages.route.circuit import CLUSTER_COUNT, LEAST_LINK, TRACE_SPAN_M

_BLOCK = 30  # clusters learnt together, so that their traces stay in the cache


def learn(kinds: Bytes, gaps_m: Doubles) -> Bytes:
    """Return `Route.synapses` for bursts (n, *CLUSTERS), each of which stands for its gap."""
    if kinds.shape != (len(gaps_m), *CLUSTERS) or kinds.max(initial=0) > KINDS:
        raise ValueError(f"{kinds.shape} is not one burst for each of {len(gaps_m)} gaps")
    flat = np.ascontiguousarray(kinds).reshape(len(kinds), CLUSTER_COUNT)
    return _learn(flat, np.asarray(gaps_m, float)).reshape(kinds.shape)


@inlined
def _fire(traces: Floats, kinds: Bytes, kept: float) -> None:
    for kind in range(KINDS + 1):
        for i in range(_BLOCK):
            faded = traces[kind, i] * np.float32(kept) if traces[kind, i] > 1e-6 else np.float32(0)
            traces[kind, i] = faded + np.float32(1 - kept) * (kinds[i] == kind)


@kernel
def _learn(kinds: Bytes, gaps_m: Doubles) -> Bytes:
    count = len(kinds)
    synapses = kinds.copy()
    kept = np.array([math.exp(-gap_m / TRACE_SPAN_M) for gap_m in gaps_m])
    after = np.empty((count, KINDS + 1, _BLOCK), np.float32)
    best, link = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.int32)
    for first in range(0, CLUSTER_COUNT, _BLOCK):
        traces = np.zeros((KINDS + 1, _BLOCK), np.float32)
        for burst in range(count - 1, -1, -1):
            for kind in range(KINDS + 1):
                for i in range(_BLOCK):
                    after[burst, kind, i] = traces[kind, i]
            _fire(traces, kinds[burst, first:], kept[burst])
        traces[:] = 0.0
        for burst in range(count):
            fired = kinds[burst, first:]
            best[:], link[:] = LEAST_LINK, 0
            for kind in range(1, KINDS + 1):
                for i in range(_BLOCK):
                    weight = traces[kind, i] - after[burst, kind, i]
                    stronger = (weight > best[i]) & (fired[i] != kind) & (fired[i] != 0)
                    best[i], link[i] = (weight, kind) if stronger else (best[i], link[i])
            for i in range(_BLOCK):
                synapses[burst, first + i] |= link[i] << 4
            _fire(traces, fired, kept[burst])
    return synapses
