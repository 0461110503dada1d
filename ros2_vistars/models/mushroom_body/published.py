"""The network of Zhu, Mangan and Webb (2020), in continuous time and at any size.

Input spikes drive projection neurons (PN), a few of which drive each Kenyon cell (KC). All KCs
drive one output neuron (MBON). By STDP a KC learns to inhibit the output, but not the firing, of
the KCs in its lobe that fire just after it. So the MBON falls quiet when a learnt sequence comes
again. A second MBON, the control, hears the KCs uninhibited.

Within a step, potentials advance, cells fire, and their spikes add current for the next step.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ros2_vistars.core import lanes
from ros2_vistars.core.arrays import Doubles, Floats, Ints, Longs
from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.models.mushroom_body.parameters import ZHU_2020, Neuron, Parameters, Stdp
from ros2_vistars.models.mushroom_body.spikes import STEP_MS, Activity, Layer, SpikeTrains

CONTROL, LEARNER = range(2)  # the two MBONs

_FORGOTTEN_AFTER = 14  # time constants, which leave under a millionth
_BLOCK = 4 * lanes.WIDTH  # cells that are tested for a spike together
_POTENTIAL, _CURRENT, _ADAPTATION, _AWAKE = range(4)  # rows of a population's state
_TINY = 1e-12  # added to what decays, because subnormal numbers are very slow


class _Cell(NamedTuple):
    """A `Neuron` for the kernels. Potentials count from rest, and currents are in mV a step."""

    leak: float
    current_kept: float
    adaptation_kept: float
    adaptation: float
    reset: float
    threshold: float
    refractory: int


class _Synapses(NamedTuple):
    """Fixed synapses by source: those of source i run from `first[i]` up to `first[i + 1]`."""

    first: Longs
    targets: Ints
    weights_na: Floats


class MushroomBody:
    """A network that keeps what it has learnt. Each run starts with its cells at rest.

    `pn_of_kc` and `pn_kc_na` are (KCs, fan-in). `kc_kc_na[post, k]` is the learnt inhibition from
    the k-th KC of the lobe that holds `post`.
    """

    def __init__(self, parameters: Parameters = ZHU_2020) -> None:
        self.parameters, wiring = parameters, parameters.wiring
        rng = np.random.default_rng(wiring.seed)
        self.pn_of_kc = np.array(
            [rng.choice(wiring.pns, wiring.fan_in, replace=False) for _ in range(wiring.kcs)]
        )
        sizes = rng.normal(1.0, wiring.pn_kc_spread, self.pn_of_kc.shape).clip(0)
        self.pn_kc_na = (wiring.pn_kc_na * sizes).astype(np.float32)
        self.kc_kc_na = np.zeros((wiring.kcs, min(wiring.lobe, wiring.kcs)), np.float32)

    def run(
        self,
        inputs: SpikeTrains | ArrayLike,
        learn: bool | tuple[int, int] = False,
        pns: Sequence[int] = (),
        kcs: Sequence[int] = (),
    ) -> Activity:
        """Simulate input trains, or a raster (milliseconds, PNs), with or without STDP.

        `learn` may be the span of milliseconds in which STDP is on, as in the paper. The cells
        then come to that stretch in the state in which a replay of the whole input finds them.
        All spikes are returned, and the potentials in mV of both MBONs and of the PNs and KCs
        that are listed.
        """
        trains = inputs if isinstance(inputs, SpikeTrains) else SpikeTrains.from_raster(inputs)
        p, wiring = self.parameters, self.parameters.wiring
        if trains.size != wiring.pns:
            raise SettingError(f"there are {trains.size} input trains: expected {wiring.pns}")
        start_ms, end_ms = learn if isinstance(learn, tuple) else (0, trains.duration_ms * learn)
        if not 0 <= start_ms <= end_ms <= trains.duration_ms:
            raise SettingError(f"learn is {learn}: expected a span in 0 to {trains.duration_ms} ms")
        each_pn = np.arange(wiring.pns)[:, None]
        to_pns = _by_source(each_pn, np.full(each_pn.shape, wiring.input_na), wiring.pns)
        pn = _layer(p.pn, trains, [to_pns], wiring.pns, pns)
        lobe = self.kc_kc_na.shape[1]
        to_lobes = [
            _by_source(self.pn_of_kc[at : at + lobe], self.pn_kc_na[at : at + lobe], wiring.pns)
            for at in range(0, wiring.kcs, lobe)
        ]
        kc = _layer(p.kc, pn.spikes, to_lobes, wiring.kcs, kcs)
        rule, most_na = _rule(p.stdp, bool(learn))
        plastic = (int(start_ms), int(end_ms))
        heard = _axons(kc.spikes.times_ms, kc.spikes.cells, self.kc_kc_na, rule, most_na, plastic)
        return Activity(pn, kc, self._mbons(kc.spikes, heard))

    def _mbons(self, kc: SpikeTrains, heard: Doubles) -> Layer:
        """Treat each millisecond as one source, whose weights are the KC spikes that it passes."""
        steps = np.arange(kc.duration_ms, dtype=np.int32)
        passed = [np.bincount(kc.times_ms, weights, len(steps)) for weights in (None, heard)]
        weights_na = self.parameters.wiring.kc_mbon_na * np.column_stack(passed).ravel()
        targets = np.tile(np.array([CONTROL, LEARNER], np.int32), len(steps))
        synapses = _Synapses(2 * np.arange(len(steps) + 1), targets, weights_na.astype(np.float32))
        clock = SpikeTrains(steps, steps, len(steps), len(steps))
        return _layer(self.parameters.mbon, clock, [synapses], 2, (CONTROL, LEARNER))


def familiarity(activity: Activity, window_ms: int = 200) -> Doubles:
    """Return how much less the learning MBON fired than its control in each window: 0 to 1."""
    rates_hz = activity.mbon.spikes.rates_hz(window_ms)
    return (rates_hz[:, CONTROL] - rates_hz[:, LEARNER]).clip(0) / rates_hz[:, CONTROL].clip(1e-9)


def _by_source(sources: np.ndarray, weights_na: np.ndarray, source_count: int) -> _Synapses:
    """Sort synapses that are given for each target, (targets, fan-in)."""
    order = np.argsort(sources, axis=None, kind="stable")
    first = np.searchsorted(sources.ravel()[order], np.arange(source_count + 1))
    targets = (order // sources.shape[1]).astype(np.int32)
    return _Synapses(first, targets, weights_na.ravel()[order].astype(np.float32))


def _layer(
    neuron: Neuron, inputs: SpikeTrains, groups: list[_Synapses], size: int, recorded: Sequence[int]
) -> Layer:
    """Simulate a population a group at a time, so that its state stays in the cache."""
    watched = np.asarray(recorded, np.int64).ravel()
    if (wrong := watched[(watched < 0) | (watched >= size)]).size:
        raise SettingError(f"cannot record cell {wrong[0]}: expected 0 to {size - 1}")
    times_ms = (neuron.membrane_ms, neuron.synapse_ms, neuron.adaptation_ms)
    leak, current_kept, adaptation_kept = (math.exp(-STEP_MS / each) for each in times_ms)
    cell = _Cell(
        leak,
        current_kept,
        adaptation_kept,
        neuron.adaptation_na * neuron.mv_per_na,
        neuron.reset_mv - neuron.rest_mv,
        neuron.threshold_mv - neuron.rest_mv,
        neuron.refractory_ms,
    )
    starts = np.searchsorted(inputs.times_ms, np.arange(inputs.duration_ms + 1))
    potential_mv = np.empty((inputs.duration_ms, len(watched)), np.float32)
    parts, first = [], 0
    for synapses in groups:
        count = size if len(groups) == 1 else int(synapses.targets.max()) + 1
        here = (watched >= first) & (watched < first + count)
        weights = synapses.weights_na * np.float32(neuron.mv_per_na)
        spikes, potential = _integrate(
            cell, count, starts, inputs.cells, (*synapses[:2], weights), watched[here] - first
        )
        potential_mv[:, here] = potential + neuron.rest_mv
        parts.append(spikes + np.array((0, first), np.int32))
        first += count
    spikes = _in_time_order(np.concatenate(parts), inputs.duration_ms)
    return Layer(SpikeTrains(spikes[0], spikes[1], size, inputs.duration_ms), potential_mv)


def _rule(stdp: Stdp, learn: bool) -> tuple[Floats, float]:
    """Return the inhibition, potentiation and depression (3, delay in steps), and the limit."""
    times_ms = np.array([[stdp.inhibition_ms], [stdp.potentiation_ms], [stdp.depression_ms]])
    # Inhibition starts to decay only when it arrives, one step after the spike.
    inhibition = math.exp(STEP_MS / stdp.inhibition_ms) / stdp.cutting_na
    sizes = np.array([[inhibition], [stdp.potentiation * learn], [stdp.depression * learn]])
    spans_ms = STEP_MS + _FORGOTTEN_AFTER * times_ms * (sizes > 0)
    delays_ms = np.arange(0.0, spans_ms.max(), STEP_MS)
    table = sizes * np.exp(-delays_ms / times_ms) * (delays_ms < spans_ms)
    return table.astype(np.float32), stdp.most_na


@inlined
def _advance(cell: _Cell, state: Floats, first: int) -> bool:
    """Advance a block of cells by one step, and say if any is above its threshold."""
    over = lanes.zeros()
    for at in range(first, first + _BLOCK, lanes.WIDTH):
        current = drive = lanes.load(state, _CURRENT, at)
        if cell.adaptation:
            adaptation = lanes.load(state, _ADAPTATION, at)
            lanes.store(state, _ADAPTATION, at, adaptation * cell.adaptation_kept + _TINY)
            drive = current - adaptation
        before = lanes.load(state, _POTENTIAL, at)
        awake = lanes.load(state, _AWAKE, at)
        after = (before * cell.leak + drive) * awake + (1.0 - awake) * cell.reset
        lanes.store(state, _POTENTIAL, at, after)
        lanes.store(state, _CURRENT, at, current * cell.current_kept + _TINY)
        over += lanes.positive(after - cell.threshold)
    return bool(lanes.total(over) > 0)


@kernel
def _integrate(
    cell: _Cell,
    count: int,
    starts: Longs,
    sources: Ints,
    synapses: tuple[Longs, Ints, Floats],
    watched: Longs,
) -> tuple[Ints, Floats]:
    """Return the spikes (n, 2) as step and cell, and the watched cells' potentials."""
    first, targets, weights = synapses
    state = np.zeros((4, count + -count % _BLOCK), np.float32)
    state[_AWAKE] = 1.0
    potential = np.empty((len(starts) - 1, len(watched)), np.float32)
    spikes, fired, woken, step = np.empty((16 * count, 2), np.int32), 0, 0, 0
    while step < len(potential):
        # Growing the list in the inner loop would make numba count references at every step.
        while step < len(potential) and fired + count <= len(spikes):
            while woken < fired and spikes[woken, 0] + cell.refractory < step:
                state[_AWAKE, spikes[woken, 1]] = 1.0
                woken += 1
            fired_before = fired
            for block in range(0, count, _BLOCK):
                if _advance(cell, state, block):
                    for i in range(block, block + _BLOCK):
                        if state[_POTENTIAL, i] > np.float32(cell.threshold):
                            spikes[fired, 0], spikes[fired, 1] = step, i
                            fired += 1
            for k in range(len(watched)):
                potential[step, k] = state[_POTENTIAL, watched[k]]
            for k in range(fired_before, fired):
                i = spikes[k, 1]
                state[_POTENTIAL, i], state[_AWAKE, i] = cell.reset, 0.0
                state[_ADAPTATION, i] += cell.adaptation
            for k in range(starts[step], starts[step + 1]):
                for s in range(first[sources[k]], first[sources[k] + 1]):
                    state[_CURRENT, np.uint32(targets[np.uint64(s)])] += weights[np.uint64(s)]
            step += 1
        spikes = np.concatenate((spikes, np.empty_like(spikes)))
    return spikes[:fired], potential


@kernel
def _in_time_order(spikes: Ints, steps: int) -> Ints:
    """Return (2, n) from (n, 2), by a counting sort that keeps the order within a step."""
    places = np.zeros(steps + 1, np.int64)
    for k in range(len(spikes)):
        places[spikes[k, 0] + 1] += 1
    places, ordered = places.cumsum(), np.empty((2, len(spikes)), np.int32)
    for k in range(len(spikes)):
        step = spikes[k, 0]
        ordered[0, places[step]], ordered[1, places[step]] = step, spikes[k, 1]
        places[step] += 1
    return ordered


@kernel
def _axons(
    times: Ints, cells: Ints, links_na: Floats, rule: Floats, most_na: float, span: tuple[int, int]
) -> Doubles:
    """Return the share of each KC spike that reaches the MBON. Apply STDP within a span."""
    lobe = links_na.shape[1]
    heard = np.empty(len(times))
    latest = np.full(len(links_na) // lobe + 1, -1)  # each lobe's last spike
    earlier = np.empty(len(times), np.int64)  # the spike before each, in its lobe
    for k in range(len(times)):
        first = cells[k] // lobe * lobe
        earlier[k], latest[first // lobe] = latest[first // lobe], k
        inhibition, other, is_plastic = 0.0, earlier[k], span[0] <= times[k] < span[1]
        while other >= 0 and times[k] - times[other] < rule.shape[1]:
            delay = times[k] - times[other]
            if delay and cells[other] != cells[k]:
                weight = links_na[cells[k], cells[other] - first]
                inhibition += weight * rule[0, delay]
                if is_plastic and rule[1, delay]:
                    links_na[cells[k], cells[other] - first] += (most_na - weight) * rule[1, delay]
                if is_plastic and rule[2, delay]:
                    links_na[cells[other], cells[k] - first] *= 1 - rule[2, delay]
            other = earlier[other]
        heard[k] = max(1 - inhibition, 0.0)
    return heard
