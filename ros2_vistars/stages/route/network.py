"""The spiking mushroom body (Zhu, Mangan and Webb 2020), simulated event by event.

One image drives one burst. PN spikes charge leaky KCs, and the first KC of a cluster to reach
threshold fires and, through feedback inhibition, silences the cluster. KC spikes then drive three
output neurons (MBON) in each lobe of a compartment:

- the control hears every KC;
- the place MBON does not hear the KCs that fired when the compartment was taught;
- the sequence MBON is the paper's: it does not hear a KC whose output another KC has cut.

docs/routes.md lists the departures from the paper.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ros2_vistars.core import lanes
from ros2_vistars.core.arrays import Bytes, Doubles, Floats, Ints
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.route import CLUSTERS, KINDS, TAPS, Burst, Field
from ros2_vistars.stages.route import circuit
from ros2_vistars.stages.route.circuit import FLOOR, LOBES, SKYLINE, STEPS
from ros2_vistars.stages.route.retina import COLUMNS, ROWS, floor_row

CONTROL, PLACE, SEQUENCE = range(3)

_FEWEST_SPIKES = 80  # a view that excites fewer cannot be fully familiar
_FEWEST_LINKS = 40
_KC_LEAK = math.exp(-circuit.STEP_MS / circuit.KC_TAU_MS)
_MBON_LEAK = math.exp(-circuit.STEP_MS / circuit.MBON_TAU_MS)
_TAP_COUNT = TAPS[0] * TAPS[1]
_HALF_TAPS = _TAP_COUNT // 2  # a float32 holds only 24 bits


class Response(NamedTuple):
    """What the MBONs of one compartment made of a burst."""

    heard: Ints  # (LOBES, 3): KC spikes that reached the control, place and sequence MBON
    potential: Doubles  # (LOBES, 3, STEPS), before any reset: above threshold is a spike
    chance: Doubles  # (LOBES,) spikes that would meet a depressed synapse, with each row shuffled
    links: int  # KC-KC links in the compartment
    linked: int  # spikes of the KCs that they inhibit, whether cut or not

    @property
    def is_telling(self) -> bool:
        """Whether enough KCs fired for the view to count as unfamiliar, and not just blank."""
        return bool(self.heard[:, CONTROL].sum() > _FEWEST_SPIKES)

    @property
    def familiarity(self) -> float:
        """How much less the place MBONs heard than their controls, beyond chance: from 0 to 1.

        Level edges, such as the foot of a wall, match anywhere. Chance takes them out.
        """
        return _familiarity(self.heard.sum(axis=0), self.chance.sum())

    @property
    def skyline(self) -> float:
        """The familiarity of the lobe that looks above the floor; unknown if that is blank."""
        is_blank = self.heard[SKYLINE, CONTROL] <= _FEWEST_SPIKES
        return math.nan if is_blank else _familiarity(self.heard[SKYLINE], self.chance[SKYLINE])

    @property
    def floor(self) -> float:
        """The familiarity of the other lobe."""
        return _familiarity(self.heard[FLOOR], self.chance[FLOOR])

    @property
    def order(self) -> float:
        """The share of links that cut a spike, less the share whose spike came unheralded.

        It is positive in the taught order, about 0 on another route, and negative in reverse.
        """
        control, _, sequence = self.heard.sum(axis=0).tolist()
        cut = control - sequence
        return float((cut - (self.linked - cut)) / max(self.links, _FEWEST_LINKS))

    @property
    def spikes(self) -> Ints:
        """How often each MBON (LOBES, 3) fired."""
        return (self.potential > circuit.MBON_THRESHOLD).sum(axis=-1, dtype=np.int32)


def _familiarity(heard: Ints, chance: float) -> float:
    beyond = max(heard[CONTROL] - heard[PLACE] - chance, 0.0)
    return float(beyond / max(heard[CONTROL] - chance, _FEWEST_SPIKES))


class KenyonCells:
    """The PN and KC layers, which learn nothing."""

    def __init__(self, wiring: Floats) -> None:
        self._weights = np.zeros((2 * _TAP_COUNT, 2 * lanes.WIDTH), np.float32)
        self._weights[:, :KINDS] = circuit.pn_to_kc(wiring).reshape(-1, KINDS)
        self._trains = np.pad(circuit.pn_trains(), ((0, 0), (0, -STEPS % lanes.WIDTH)))

    def fire(self, contrast: Floats) -> Burst:
        """Simulate one burst."""
        if contrast.shape != (ROWS, COLUMNS):
            raise ValueError(f"the retina is {ROWS}x{COLUMNS}, not {contrast.shape}")
        return Burst(*_fire(circuit.pn_levels(contrast), self._trains, self._weights))


class Axons:
    """The KCs' axons, with the traces through which they inhibit each other, and the MBONs."""

    def __init__(self, field: Field) -> None:
        centres = circuit.FIRST_ROW + circuit.ROW_STRIDE * np.arange(CLUSTERS[0])
        self.lobes = (centres >= floor_row(field)).astype(np.uint8)  # of each row of clusters
        self._traces = np.zeros((*CLUSTERS, KINDS + 1), np.float32)

    def respond(self, burst: Burst, synapses: Bytes) -> Response:
        """Return what a compartment's MBONs do, given the bursts that went before."""
        heard, potential = _respond(burst.kinds, burst.steps, synapses, self._traces, self.lobes)
        links = synapses > 15
        linked = np.count_nonzero(links & (synapses & 15 == burst.kinds))
        chance = _chance(burst.kinds, synapses, self.lobes)
        return Response(heard, potential, chance, int(np.count_nonzero(links)), int(linked))

    def remember(self, burst: Burst, gap_m: float) -> None:
        """Let a burst stand for this much of the clock."""
        _trace(self._traces, burst.kinds, math.exp(-gap_m / circuit.TRACE_SPAN_M))


@inlined
def _gather(levels: Ints, first_step: int, trains: Floats, inbox: Floats) -> None:
    """Note which taps spike in each of the next eight steps, a bit for each, in two rows."""
    early = late = lanes.zeros()
    for tap in range(_HALF_TAPS):
        early += lanes.load(trains, np.uint32(abs(levels[tap])), first_step) * (1 << tap)
    for tap in range(_TAP_COUNT - _HALF_TAPS):
        level = np.uint32(abs(levels[_HALF_TAPS + tap]))
        late += lanes.load(trains, level, first_step) * (1 << tap)
    lanes.store(inbox, 0, 0, early)
    lanes.store(inbox, 1, 0, late)


@inlined
def _race(levels: Ints, trains: Floats, weights: Floats, inbox: Floats) -> tuple[int, int]:
    """Integrate until a KC crosses threshold. Of several in one step, the highest crossed first."""
    low = high = lanes.zeros()
    for step in range(STEPS):
        slot = step & (lanes.WIDTH - 1)
        if slot == 0:
            _gather(levels, step, trains, inbox)
        spikes = np.uint64(np.int64(inbox[0, slot]) | np.int64(inbox[1, slot]) << _HALF_TAPS)
        low, high = low * _KC_LEAK, high * _KC_LEAK
        if not spikes:
            continue
        while spikes:
            tap: int = trailing_zeros(spikes)  # type: ignore[call-arg]
            source = np.uint32(np.int64(tap) + _TAP_COUNT * (levels[tap] < 0))
            low += lanes.load(weights, source, 0)
            high += lanes.load(weights, source, lanes.WIDTH)
            spikes &= spikes - np.uint64(1)
        over = lanes.positive(low - circuit.KC_THRESHOLD)
        if lanes.total(over + lanes.positive(high - circuit.KC_THRESHOLD)) > 0:
            lanes.store(inbox, 0, 0, low)
            lanes.store(inbox, 0, lanes.WIDTH, high)
            first, highest = 0, inbox[0, 0]
            for kind in range(1, KINDS):
                first = kind if inbox[0, kind] > highest else first
                highest = max(highest, inbox[0, kind])
            return first + 1, step
    return 0, 0


@kernel
def _fire(levels: Ints, trains: Floats, weights: Floats) -> tuple[Bytes, Bytes]:
    kinds, steps = np.zeros(CLUSTERS, np.uint8), np.zeros(CLUSTERS, np.uint8)
    taps, inbox = np.empty(_TAP_COUNT, np.int32), np.empty((2, 2 * lanes.WIDTH), np.float32)
    for row in range(CLUSTERS[0]):
        for column in range(CLUSTERS[1]):
            top, left = row * circuit.ROW_STRIDE, column * circuit.COLUMN_STRIDE
            for y in range(TAPS[0]):
                for x in range(TAPS[1]):
                    taps[y * TAPS[1] + x] = levels[top + y, left + x * circuit.TAP_STRIDE]
            kinds[row, column], steps[row, column] = _race(taps, trains, weights, inbox)
    return kinds, steps


@kernel
def _respond(
    kinds: Bytes, steps: Bytes, synapses: Bytes, traces: Floats, lobes: Bytes
) -> tuple[Ints, Doubles]:
    arrivals = np.zeros((LOBES, 3, STEPS), np.int32)
    for row in range(CLUSTERS[0]):
        for column in range(CLUSTERS[1]):
            if kinds[row, column]:
                lobe, step = lobes[row], steps[row, column]
                learnt = kinds[row, column] == synapses[row, column] & 15
                cut = traces[row, column, synapses[row, column] >> 4] > circuit.CUTTING_TRACE
                arrivals[lobe, CONTROL, step] += 1
                arrivals[lobe, PLACE, step] += not learnt
                arrivals[lobe, SEQUENCE, step] += not (learnt and cut)
    heard, potential = np.zeros((LOBES, 3), np.int32), np.empty((LOBES, 3, STEPS))
    for lobe in range(LOBES):
        for cell in range(3):
            level = 0.0
            for step in range(STEPS):
                level = level * _MBON_LEAK + circuit.MBON_WEIGHT * arrivals[lobe, cell, step]
                potential[lobe, cell, step] = level
                heard[lobe, cell] += arrivals[lobe, cell, step]
                level = 0.0 if level > circuit.MBON_THRESHOLD else level
    return heard, potential


@kernel
def _chance(kinds: Bytes, synapses: Bytes, lobes: Bytes) -> Doubles:
    pairs, fired = np.zeros(LOBES), np.empty(16, np.int64)
    for row in range(CLUSTERS[0]):
        fired[:] = 0
        for column in range(CLUSTERS[1]):
            fired[kinds[row, column]] += kinds[row, column] > 0
        for column in range(CLUSTERS[1]):
            pairs[lobes[row]] += fired[synapses[row, column] & 15]
    return pairs / CLUSTERS[1]


@kernel
def _trace(traces: Floats, kinds: Bytes, kept: float) -> None:
    flat = traces.ravel()
    for i in range(len(flat)):
        flat[i] = flat[i] * np.float32(kept) if flat[i] > 1e-6 else 0.0
    for row in range(CLUSTERS[0]):
        for column in range(CLUSTERS[1]):
            if kinds[row, column]:
                traces[row, column, kinds[row, column]] += 1 - kept
