"""The mushroom body that learns routes: retinotopic, and simulated event by event.

One image drives one burst. PN spikes charge leaky KCs, and the first KC of a cluster to reach
threshold fires and, through feedback inhibition, silences the cluster. KC spikes then drive three
output neurons (MBON) in each lobe of a compartment:

- the control hears every KC;
- the place MBON does not hear the KCs that fired when the compartment was taught;
- the sequence MBON is the paper's: it does not hear a KC whose output another KC has cut.

docs/mushroom_body.md lists the departures from Zhu, Mangan and Webb (2020).
"""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ros2_vistars.core import lanes
from ros2_vistars.core.arrays import Bytes, Doubles, Floats, Ints
from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.mushroom import MushroomSettings
from ros2_vistars.core.route import CLUSTERS, TAPS, Burst
from ros2_vistars.models.mushroom_body import circuit
from ros2_vistars.models.mushroom_body.circuit import COLUMNS, LOBES, ROWS, STEPS
from ros2_vistars.models.mushroom_body.plasticity import Synapses
from ros2_vistars.models.mushroom_body.spikes import STEP_MS, Activity, Layer, SpikeTrains

CONTROL, PLACE, SEQUENCE = range(3)

FEWEST_SPIKES = 80  # a view that excites fewer cannot be fully familiar
_FEWEST_LINKS = 40  # likewise for order
_MBON_LEAK = math.exp(-STEP_MS / circuit.MBON_TAU_MS)
_RACERS = 2 * lanes.WIDTH  # KCs that are integrated together
_TAP_COUNT = TAPS[0] * TAPS[1]
_HALF_TAPS = _TAP_COUNT // 2  # spikes are packed as bits, and a float32 holds only 24


class Response(NamedTuple):
    """What the MBONs of one compartment made of a burst."""

    heard: Ints  # (LOBES, 3): KC spikes that reached the control, place and sequence MBON
    potential: Doubles  # (LOBES, 3, STEPS), before any reset; above 1 is a spike
    chance: Doubles  # (LOBES,) spikes that would meet a depressed synapse, with each row shuffled
    links: int  # KC-KC links in the compartment
    linked: int  # spikes of the KCs that they inhibit, whether cut or not

    @property
    def familiarity(self) -> float:
        """How much less the place MBONs heard than their controls, beyond chance: from 0 to 1.

        Level edges, such as the foot of a wall, match anywhere. Chance takes them out.
        """
        return float(_familiarity(self.heard.sum(axis=0), self.chance.sum()))

    @property
    def by_lobe(self) -> Doubles:
        """The familiarity (LOBES,) of the skyline and of the floor."""
        return _familiarity(self.heard.T, self.chance)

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
        return (self.potential > 1).sum(axis=-1, dtype=np.int32)


def _familiarity(heard: Ints, chance: Doubles) -> Doubles:
    beyond = np.maximum(heard[CONTROL] - heard[PLACE] - chance, 0.0)
    return beyond / np.maximum(heard[CONTROL] - chance, FEWEST_SPIKES)


class KenyonCells:
    """The PN and KC layers, which learn nothing. With no `wiring`, one is drawn."""

    def __init__(self, settings: MushroomSettings, wiring: Floats | None = None) -> None:
        self.settings = settings
        self.wiring = circuit.draw_wiring(settings) if wiring is None else wiring
        if self.wiring.shape != (expected := (settings.cells_per_cluster // 2, *TAPS)):
            raise SettingError(f"the wiring is {self.wiring.shape}: expected {expected}")
        self._weights = circuit.pn_to_kc(self.wiring).reshape(2 * _TAP_COUNT, -1)
        self._pn_potentials = circuit.pn_potentials(settings)
        self._leak = math.exp(-STEP_MS / settings.kc_tau_ms)
        spare = -settings.cells_per_cluster % _RACERS
        self._padded = np.ascontiguousarray(np.pad(self._weights, ((0, 0), (0, spare))))
        trains = (self._pn_potentials > 1).astype(np.float32)
        self._trains = np.pad(trains, ((0, 0), (0, -STEPS % lanes.WIDTH)))

    def fire(self, contrast: Floats) -> Burst:
        """Simulate one burst, for an image (ROWS, COLUMNS) of contrasts about 1 in size."""
        levels, threshold = _levels(contrast), self.settings.kc_threshold
        if self.settings.spiking:
            return Burst(*_fire(levels, self._trains, self._padded, self._leak, threshold))
        rates = self._trains.sum(axis=1)[np.maximum([levels, -levels], 0)] / STEPS
        charge = circuit.tapped(rates) @ self._weights * (1 - self._leak**STEPS) / (1 - self._leak)
        kinds = (charge.argmax(axis=-1) + 1) * (charge.max(axis=-1) > threshold)
        return Burst(kinds.astype(np.uint8), np.zeros(CLUSTERS, np.uint8))

    def record(self, contrast: Floats, response: Response | None = None) -> Activity:
        """Simulate every cell at every step of a burst, which is slow, and return all potentials.

        PNs are numbered by (ON or OFF, row, column), KCs by (*CLUSTERS, kind), and the MBONs of
        a `response` to this image by (lobe, CONTROL or PLACE or SEQUENCE).
        """
        levels = _levels(contrast)
        pn = np.moveaxis(self._pn_potentials[np.maximum([levels, -levels], 0)], -1, 0)
        kc = np.zeros((STEPS, *CLUSTERS, self.settings.cells_per_cluster), np.float32)
        fired = np.zeros(kc.shape, bool)
        silenced = np.zeros((*CLUSTERS, 1), bool)
        for step in range(STEPS):
            charge = kc[step - 1] * self._leak + circuit.tapped(pn[step] > 1) @ self._weights
            kc[step] = charge * ~silenced
            is_highest = np.arange(kc.shape[-1]) == kc[step].argmax(axis=-1, keepdims=True)
            fired[step] = is_highest & (kc[step] > self.settings.kc_threshold)
            silenced |= fired[step].any(axis=-1, keepdims=True)
        mbon = np.moveaxis(response.potential, -1, 0) if response else np.empty((STEPS, 0))
        return Activity(_layer(pn > 1, pn), _layer(fired, kc), _layer(mbon > 1, mbon))


class Axons:
    """The KCs' axons, with the traces through which they inhibit each other, and the MBONs.

    Clusters that look at the retina's `floor_row` or below are the floor lobe.
    """

    def __init__(self, settings: MushroomSettings, floor_row: int = ROWS // 2) -> None:
        centres = circuit.FIRST_ROW + circuit.ROW_STRIDE * np.arange(CLUSTERS[0])
        self.lobes = (centres >= floor_row).astype(np.uint8)  # of each row of clusters
        self._settings = settings
        self._traces = np.zeros((*CLUSTERS, settings.cells_per_cluster + 1), np.float32)

    def respond(self, burst: Burst, synapses: Synapses) -> Response:
        """Return what a compartment's MBONs do, given the bursts that went before."""
        self._check(burst.kinds, *synapses)
        weight = circuit.MBON_WEIGHT / self._settings.mbon_threshold
        cutting = self._settings.cutting_trace
        heard, potential = _respond(burst, synapses, self._traces, self.lobes, cutting, weight)
        links = synapses.inhibitors > 0
        linked = np.count_nonzero(links & (synapses.depressed == burst.kinds))
        chance = _chance(burst.kinds, synapses.depressed, self.lobes)
        return Response(heard, potential, chance, int(np.count_nonzero(links)), int(linked))

    def remember(self, burst: Burst, gap_m: float) -> None:
        """Let a burst stand for this much travel."""
        self._check(burst.kinds)
        _trace(self._traces, burst.kinds, math.exp(-gap_m / self._settings.stdp_span_m))

    def _check(self, *grids: Bytes) -> None:
        most = self._settings.cells_per_cluster
        for kinds in grids:
            if kinds.shape != CLUSTERS or kinds.dtype != np.uint8 or kinds.max() > most:
                raise SettingError(
                    f"the kinds are {kinds.dtype} {kinds.shape} up to {kinds.max(initial=0)}: "
                    f"expected uint8 {CLUSTERS} up to {most}"
                )


def _levels(contrast: Floats) -> Ints:
    if contrast.shape != (ROWS, COLUMNS):
        raise SettingError(f"the image is {contrast.shape}: the retina is {(ROWS, COLUMNS)}")
    return circuit.pn_levels(contrast)


def _layer(fired: np.ndarray, potential: np.ndarray) -> Layer:
    shape = (STEPS, fired[0].size)
    spikes = SpikeTrains.from_raster(fired.reshape(shape))
    return Layer(spikes, potential.reshape(shape).astype(np.float32))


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
def _race(
    levels: Ints,
    trains: Floats,
    weights: Floats,
    kind: int,
    cell: tuple[float, float],
    inbox: Floats,
) -> tuple[int, int, float]:
    """Integrate `_RACERS` kinds from this one until a KC crosses threshold.

    Return its kind, the step and its potential. Of several in one step, the highest crossed first.
    """
    leak, threshold = cell
    low = high = lanes.zeros()
    for step in range(STEPS):
        slot = step & (lanes.WIDTH - 1)
        if slot == 0:
            _gather(levels, step, trains, inbox)
        spikes = np.uint64(np.int64(inbox[0, slot]) | np.int64(inbox[1, slot]) << _HALF_TAPS)
        low, high = low * leak, high * leak
        if not spikes:
            continue
        while spikes:
            tap: int = trailing_zeros(spikes)  # type: ignore[call-arg]
            source = np.uint32(np.int64(tap) + _TAP_COUNT * (levels[tap] < 0))
            low += lanes.load(weights, source, kind)
            high += lanes.load(weights, source, kind + lanes.WIDTH)
            spikes &= spikes - np.uint64(1)
        over = lanes.positive(low - threshold)
        if lanes.total(over + lanes.positive(high - threshold)) > 0:
            lanes.store(inbox, 0, 0, low)
            lanes.store(inbox, 0, lanes.WIDTH, high)
            first, highest = 0, inbox[0, 0]
            for racer in range(1, _RACERS):
                first = racer if inbox[0, racer] > highest else first
                highest = max(highest, inbox[0, racer])
            return kind + first + 1, step, float(highest)
    return 0, STEPS, 0.0


@kernel
def _fire(
    levels: Ints, trains: Floats, weights: Floats, leak: float, threshold: float
) -> tuple[Bytes, Bytes]:
    kinds, steps = np.zeros(CLUSTERS, np.uint8), np.zeros(CLUSTERS, np.uint8)
    taps, inbox = np.empty(_TAP_COUNT, np.int32), np.empty((2, 2 * lanes.WIDTH), np.float32)
    for row in range(CLUSTERS[0]):
        for column in range(CLUSTERS[1]):
            top, left = row * circuit.ROW_STRIDE, column * circuit.COLUMN_STRIDE
            for y in range(TAPS[0]):
                for x in range(TAPS[1]):
                    taps[y * TAPS[1] + x] = levels[top + y, left + x * circuit.TAP_STRIDE]
            earliest, highest = STEPS, 0.0
            for first in range(0, weights.shape[1], _RACERS):
                kind, step, potential = _race(
                    taps, trains, weights, first, (leak, threshold), inbox
                )
                if step < earliest or (step == earliest and potential > highest):
                    kinds[row, column], steps[row, column] = kind, step
                    earliest, highest = step, potential
    return kinds, steps


@kernel
def _respond(
    burst: Burst, synapses: Synapses, traces: Floats, lobes: Bytes, cutting: float, weight: float
) -> tuple[Ints, Doubles]:
    kinds, steps = burst
    depressed, inhibitors = synapses
    arrivals = np.zeros((LOBES, 3, STEPS), np.int32)
    for row in range(CLUSTERS[0]):
        for column in range(CLUSTERS[1]):
            if kinds[row, column]:
                lobe, step = lobes[row], min(steps[row, column], STEPS - 1)
                learnt = kinds[row, column] == depressed[row, column]
                cut = traces[row, column, inhibitors[row, column]] > cutting
                arrivals[lobe, CONTROL, step] += 1
                arrivals[lobe, PLACE, step] += not learnt
                arrivals[lobe, SEQUENCE, step] += not (learnt and cut)
    heard, potential = np.zeros((LOBES, 3), np.int32), np.empty((LOBES, 3, STEPS))
    for lobe in range(LOBES):
        for cell in range(3):
            level = 0.0
            for step in range(STEPS):
                level = level * _MBON_LEAK + weight * arrivals[lobe, cell, step]
                potential[lobe, cell, step] = level
                heard[lobe, cell] += arrivals[lobe, cell, step]
                level = 0.0 if level > 1 else level
    return heard, potential


@kernel
def _chance(kinds: Bytes, depressed: Bytes, lobes: Bytes) -> Doubles:
    pairs, fired = np.zeros(LOBES), np.empty(256, np.int64)
    for row in range(CLUSTERS[0]):
        fired[:] = 0
        for column in range(CLUSTERS[1]):
            fired[kinds[row, column]] += kinds[row, column] > 0
        for column in range(CLUSTERS[1]):
            pairs[lobes[row]] += fired[depressed[row, column]]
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
