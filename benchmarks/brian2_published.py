"""The published mushroom body against the same network in Brian2's C++ standalone mode.

    pip install . brian2 && python benchmarks/brian2_published.py [KCS ...]

Both learn two seconds of Poisson input, and then hear it again with two more that are new. For
each number of Kenyon cells the script prints how many spikes agree, Brian2's time over ours on one
thread, and our time for each spike. Brian2's time leaves out its compiling and its set-up.
"""

import math
import sys
import tempfile
from dataclasses import replace

import brian2 as b2
import numpy as np
from brian2_peer import brian_time_s, late, our_time_s, start_brian

from ros2_vistars.models.mushroom_body import ZHU_2020, MushroomBody, Neuron, SpikeTrains

LOBE = 1000  # about as many contacts for each KC as the authors' release has
PART_MS = 2000
INPUT_HZ = 10.0  # with the weights below, a KC fires about twice a second


def population(size: int, neuron: Neuron, more: str = "") -> b2.NeuronGroup:
    """Return cells that are integrated exactly, step by step. Potentials count from rest."""
    times_ms = (neuron.membrane_ms, neuron.synapse_ms, neuron.adaptation_ms)
    leak, current_kept, adaptation_kept = (math.exp(-1 / each) for each in times_ms)
    reset = neuron.reset_mv - neuron.rest_mv
    cells = b2.NeuronGroup(
        size,
        f"v : 1\ncurrent : 1\na : 1\n{more}",
        threshold=f"v > {neuron.threshold_mv - neuron.rest_mv}",
        reset=f"v = {reset}; a += {neuron.adaptation_na * neuron.mv_per_na}",
        refractory=(neuron.refractory_ms + 1) * b2.ms,
    )
    adapting = f"; a *= {adaptation_kept}" * bool(neuron.adaptation_na)
    charge = f"v * {leak} + current{' - a' * bool(adapting)}"
    step = f"v = int(not_refractory) * ({charge}) + int(not not_refractory) * {reset}"
    cells.run_regularly(f"{step}; current *= {current_kept}{adapting}", when="groups", order=1)
    return cells


def brian_network(body: MushroomBody, inputs: SpikeTrains, learn: bool) -> tuple:
    """Return the network, with monitors of its KCs and MBONs and its KC-KC synapses."""
    p, wiring, stdp = body.parameters, body.parameters.wiring, body.parameters.stdp
    source = b2.SpikeGeneratorGroup(wiring.pns, inputs.cells, inputs.times_ms * b2.ms)
    pns, mbons = population(wiring.pns, p.pn), population(2, p.mbon)
    kcs = population(wiring.kcs, p.kc, "inhibition : 1\nbefore : 1\nafter : 1")
    to_pns = b2.Synapses(source, pns, on_pre=f"current_post += {wiring.input_na * p.pn.mv_per_na}")
    to_pns.connect(j="i")
    to_kcs = b2.Synapses(pns, kcs, "w : 1", on_pre="current_post += w")
    to_kcs.connect(i=body.pn_of_kc.ravel(), j=np.arange(wiring.kcs).repeat(wiring.fan_in))
    to_kcs.w = body.pn_kc_na.ravel() * np.float32(p.kc.mv_per_na)
    heard = f"clip(1 - j * inhibition_pre / {stdp.cutting_na}, 0, 1)"
    weight = wiring.kc_mbon_na * p.mbon.mv_per_na
    to_mbons = b2.Synapses(kcs, mbons, on_pre=f"current_post += {weight} * {heard}")
    to_mbons.connect()
    fade = kcs.run_regularly(f"inhibition *= {math.exp(-1 / stdp.inhibition_ms)}")
    late(fade, 0)

    post, pre = np.indices(body.kc_kc_na.shape).reshape(2, -1)
    pre += post // LOBE * LOBE
    on_pre, on_post = "inhibition_post += w", None
    if learn:
        on_pre += f"; w *= 1 - {stdp.depression} * after_post"
        on_post = f"w += ({stdp.most_na} - w) * {stdp.potentiation} * before_pre"
        kept = (math.exp(-1 / each) for each in (stdp.potentiation_ms, stdp.depression_ms))
        traces = "before = (before + fired) * {}; after = (after + fired) * {}"
        kcs.run_regularly("fired = int(t == lastspike); " + traces.format(*kept), when="end")
    links = b2.Synapses(kcs, kcs, "w : 1", on_pre=on_pre, on_post=on_post)
    links.connect(i=pre[pre != post], j=post[pre != post])
    links.w = body.kc_kc_na.ravel()[pre != post]
    late(links.pre, 1)
    monitors = b2.SpikeMonitor(kcs), b2.SpikeMonitor(mbons)
    groups = (source, pns, kcs, mbons, to_pns, to_kcs, to_mbons, links)
    return b2.Network(*groups, *monitors), *monitors, links


def agreement(ours: SpikeTrains, monitor: b2.SpikeMonitor) -> str:
    """Say how many spikes are of the same cell at the same step."""
    steps = np.rint(monitor.t[:] / b2.ms).astype(int)
    theirs = set(zip(steps.tolist(), monitor.i[:].tolist(), strict=True))
    same = theirs & set(zip(ours.times_ms.tolist(), ours.cells.tolist(), strict=True))
    return f"{len(same)} of our {len(ours)} and its {len(theirs)}"


def compare(kcs: int) -> None:
    """Learn and then recall at one size."""
    wiring = replace(ZHU_2020.wiring, kcs=kcs, lobe=LOBE, pn_kc_na=0.08, kc_mbon_na=200 / kcs)
    body, rng = MushroomBody(replace(ZHU_2020, wiring=wiring)), np.random.default_rng(0)
    whole = SpikeTrains.from_raster(rng.random((2 * PART_MS, wiring.pns)) < INPUT_HZ / 1000)
    for learn, inputs in ((True, whole.between(0, PART_MS)), (False, whole)):
        start_brian()
        network, kc, mbon, links = brian_network(body, inputs, learn)
        ours = body.run(inputs, learn)
        spare = MushroomBody(body.parameters)
        spare.kc_kc_na[:] = body.kc_kc_na
        with tempfile.TemporaryDirectory() as folder:
            theirs_s = brian_time_s(network, inputs.duration_ms / 1000, folder)
            ours_s = our_time_s(lambda: spare.run(inputs, learn))  # noqa: B023
            print(
                f"{kcs} KCs, {'learning' if learn else 'recalling'}: "
                f"KC spikes {agreement(ours.kc.spikes, kc)}; "
                f"MBON {agreement(ours.mbon.spikes, mbon)}; "
                f"weights {body.kc_kc_na.sum(dtype=float):.2f} "
                f"and {links.w[:].sum(dtype=float):.2f} nA; "
                f"{theirs_s / ours_s:.1f} x Brian2 {b2.__version__}; "
                f"{1e6 * ours_s / len(ours.kc.spikes):.2f} us a KC spike",
                flush=True,
            )


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or (4000, 10_000, 40_000)):
        compare(size)
