"""The retinotopic mushroom body against the same network in Brian2's C++ standalone mode.

    pip install . brian2 "numpy<2.3" && python benchmarks/brian2_peer.py

Both get the retinal images of a simulated 4 m run. The script prints how many spikes agree, and
Brian2's time over ours, on one thread.
Brian2's time leaves out its compiling and its set-up.
"""

import math
import tempfile
import time
from collections.abc import Callable

import brian2 as b2
import numpy as np

from ros2_vistars.config import Config
from ros2_vistars.core.route import CLUSTERS, TAPS
from ros2_vistars.evaluation.routes.mushroom_body import BURST_S, SPEED_M_S, retinal_run
from ros2_vistars.models.mushroom_body import Axons, KenyonCells, Synapses, circuit, learn
from ros2_vistars.models.mushroom_body.circuit import COLUMNS, ROWS
from ros2_vistars.models.mushroom_body.spikes import STEP_MS
from ros2_vistars.stages.route.retina import floor_row

SETTINGS = Config().updated({"mushroom.order": True}).mushroom
KINDS = SETTINGS.cells_per_cluster
GAP_M = SPEED_M_S * BURST_S
KC_COUNT = circuit.CLUSTER_COUNT * KINDS
TRIES = 3


def tau(tau_ms: float) -> b2.Quantity:
    """Return the time constant with which an Euler step decays exactly."""
    return STEP_MS / (1 - math.exp(-STEP_MS / tau_ms)) * b2.ms


def late(operation: b2.BrianObject, order: int) -> None:
    """Let a spike act within its own step, as ours do."""
    operation.when, operation.order = "after_synapses", order


def front_layers(images: list, wiring: np.ndarray) -> tuple[b2.Network, b2.NeuronGroup]:
    """Return the PNs, the KCs and the feedback inhibition."""
    levels = np.array([circuit.pn_levels(image).ravel() for image in images])
    currents = np.maximum(np.hstack([levels, -levels]), 0) * circuit.PN_CURRENT_PER_LEVEL
    burst = BURST_S * b2.second
    pns = b2.NeuronGroup(
        2 * ROWS * COLUMNS,
        "dv/dt = (current - a - v) / tau : 1\nda/dt = -a / tau_a : 1\ncurrent : 1",
        threshold="v > 1",
        reset=f"v = 0; a += {SETTINGS.pn_adaptation}",
        method="euler",
        namespace={
            "tau": tau(SETTINGS.pn_tau_ms),
            "tau_a": tau(circuit.PN_ADAPTATION_TAU_MS),
            "image": b2.TimedArray(currents, dt=burst),
        },
    )
    pns.run_regularly("v = 0; a = 0; current = image(t, i)", dt=burst)
    clusters = b2.NeuronGroup(circuit.CLUSTER_COUNT, "best : 1\nquiet : 1")
    clusters.run_regularly("best = 0")
    clusters.run_regularly("quiet = 0", dt=burst)
    kcs = b2.NeuronGroup(
        KC_COUNT,
        "dv/dt = -v / tau : 1\ntrace : 1\nfired : 1\ncut : 1\n"
        "best : 1 (linked)\nquiet : 1 (linked)",
        threshold=f"v > {SETTINGS.kc_threshold} and v >= best and quiet == 0",
        reset="fired = 1; quiet = 1",
        method="euler",
        namespace={"tau": tau(SETTINGS.kc_tau_ms), "kept": math.exp(-GAP_M / SETTINGS.stdp_span_m)},
    )
    for name in ("best", "quiet"):
        setattr(kcs, name, b2.linked_var(clusters, name, index=np.arange(KC_COUNT) // KINDS))
    kcs.run_regularly("trace = trace * kept + fired * (1 - kept); fired = 0; v = 0", dt=burst)
    late(kcs.run_regularly("best = v * int(v > best) + best * int(v <= best)"), 0)
    late(kcs.thresholder["spike"], 1)

    weights = circuit.pn_to_kc(wiring)
    sign, tap, kind = np.nonzero(weights)
    row, column = np.indices(CLUSTERS).reshape(2, -1, 1)
    y = row * circuit.ROW_STRIDE + tap // TAPS[1]
    x = column * circuit.COLUMN_STRIDE + tap % TAPS[1] * circuit.TAP_STRIDE
    inputs = b2.Synapses(pns, kcs, "w : 1", on_pre="v_post += w")
    targets = (row * CLUSTERS[1] + column) * KINDS + kind
    inputs.connect(i=((sign * ROWS + y) * COLUMNS + x).ravel(), j=targets.ravel())
    inputs.w = np.tile(weights[sign, tap, kind], circuit.CLUSTER_COUNT)
    return b2.Network(pns, clusters, kcs, inputs), kcs


def add_compartment(
    network: b2.Network, kcs: b2.NeuronGroup, synapses: Synapses, lobes: np.ndarray
) -> b2.SpikeMonitor:
    """Add one learnt compartment with its six MBONs, and return their monitor."""
    post, pre = (part.ravel().astype(int) for part in synapses)
    first = np.arange(circuit.CLUSTER_COUNT) * KINDS - 1
    links = b2.Synapses(kcs, kcs)
    links.connect(i=(first + pre)[pre > 0], j=(first + post)[pre > 0])
    cutting = f"cut_post = int(trace_pre > {SETTINGS.cutting_trace})"
    links.run_regularly(cutting, dt=BURST_S * b2.second, when="before_groups")
    mbons = b2.NeuronGroup(
        3 * circuit.LOBES,
        "dv/dt = -v / tau : 1",
        threshold=f"v > {SETTINGS.mbon_threshold}",
        reset="v = 0",
        method="euler",
        namespace={"tau": tau(circuit.MBON_TAU_MS)},
    )
    mbons.run_regularly("v = 0", dt=BURST_S * b2.second)
    late(mbons.thresholder["spike"], 3)
    outputs = b2.Synapses(
        kcs, mbons, "w : 1\ngated : 1", on_pre="v_post += w * (1 - gated * cut_pre)"
    )
    lobe = np.repeat(lobes, CLUSTERS[1] * KINDS).astype(int)
    outputs.connect(i=np.arange(KC_COUNT).repeat(3), j=(3 * lobe[:, None] + range(3)).ravel())
    weights = np.full((KC_COUNT, 3), circuit.MBON_WEIGHT)
    weights[(first + post)[post > 0], 1] = 0.0
    outputs.w, outputs.gated = weights.ravel(), np.tile([0, 0, 1], KC_COUNT)
    late(outputs.pre, 2)
    monitor = b2.SpikeMonitor(mbons, record=False)
    late(monitor, 4)
    network.add(links, mbons, outputs, monitor)
    return monitor


def start_brian() -> None:
    """Begin a fresh standalone build, with the settings that run fastest."""
    b2.set_device("cpp_standalone", build_on_run=False)
    b2.device.reinit()
    b2.device.activate(build_on_run=False)
    b2.prefs.core.default_float_dtype = np.float32
    b2.prefs.devices.cpp_standalone.extra_make_args_unix = []
    b2.BrianLogger.log_level_error()
    b2.defaultclock.dt = STEP_MS * b2.ms


def brian_time_s(network: b2.Network, duration_s: float, folder: str) -> float:
    """Run it, and return the least CPU time of its main loop."""
    network.run(duration_s * b2.second, namespace={})
    b2.device.build(directory=folder, run=False)
    times_s = []
    for _ in range(TRIES):
        b2.device.run(with_output=False)
        times_s.append(b2.device._last_run_time)
    return min(times_s)


def our_time_s(job: Callable[[], object]) -> float:
    """Return the least CPU time of a few tries."""
    times_s = []
    for _ in range(TRIES + 1):
        started_s = time.process_time()
        job()
        times_s.append(time.process_time() - started_s)
    return min(times_s)


def main() -> None:
    """Compare spikes and time, while one compartment is recalled."""
    images, _, field = retinal_run(1000, 0, Config())
    cells = KenyonCells(SETTINGS)

    kinds = np.array([cells.fire(image).kinds for image in images])
    synapses = learn(kinds, len(images) // 2, GAP_M, SETTINGS)

    def our_recall() -> list:
        axons, responses = Axons(SETTINGS, floor_row(field)), []
        for image in images:
            burst = cells.fire(image)
            responses.append(axons.respond(burst, synapses))
            axons.remember(burst, GAP_M)
        return responses

    start_brian()
    network, kcs = front_layers(images, cells.wiring)
    spikes = b2.SpikeMonitor(kcs)
    late(spikes, 4)
    network.add(spikes)
    mbons = add_compartment(network, kcs, synapses, Axons(SETTINGS, floor_row(field)).lobes)
    with tempfile.TemporaryDirectory() as folder:
        theirs_s, ours_s = (
            brian_time_s(network, len(images) * BURST_S, folder),
            our_time_s(our_recall),
        )
        compare([cells.fire(image) for image in images], spikes)
        counts = sum(response.spikes for response in our_recall()).ravel().tolist()
        print(f"MBON spikes: ours {counts}, Brian2's {mbons.count[:].tolist()}")
    each_ms = 1e3 / len(images)
    print(
        f"{theirs_s / ours_s:.1f} x Brian2 {b2.__version__} "
        f"({ours_s * each_ms:.3f} ms a burst against {theirs_s * each_ms:.3f})"
    )


def compare(bursts: list, monitor: b2.SpikeMonitor) -> None:
    """Print how many KC spikes are of the same cell at the same step."""
    ours = {
        (
            index * circuit.STEPS + int(burst.steps.flat[at]),
            at * KINDS + int(burst.kinds.flat[at]) - 1,
        )
        for index, burst in enumerate(bursts)
        for at in np.flatnonzero(burst.kinds).tolist()
    }
    steps = np.rint(monitor.t[:] / b2.defaultclock.dt).astype(int)
    theirs = set(zip(steps.tolist(), monitor.i[:].tolist(), strict=True))
    print(f"KC spikes: ours {len(ours)}, Brian2's {len(theirs)}, the same {len(ours & theirs)}")


if __name__ == "__main__":
    main()
