"""The kernels against a slow simulation of every cell at every step."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.route import CLUSTERS
from ros2_vistars.models.mushroom_body import Axons, KenyonCells, MushroomSettings, circuit, learn
from ros2_vistars.models.mushroom_body.circuit import COLUMNS, ROWS, STEPS

DEFAULT, GAP_M = MushroomSettings(order=True), 0.1
OTHER = MushroomSettings(
    40, 8, 3, pn_tau_ms=15.0, pn_adaptation=1.0, kc_tau_ms=6.0, kc_threshold=2.0, order=True
)
CELLS = KenyonCells(DEFAULT)


def pattern(seed, contrast=1.0):
    noise = np.random.default_rng(seed).normal(size=(ROWS, COLUMNS))
    smooth = cv2.GaussianBlur(noise, (0, 0), 1.2)
    return (contrast * smooth / smooth.std()).astype(np.float32)


def bursts_of(seeds):
    return [CELLS.fire(pattern(seed)) for seed in seeds]


def learnt(bursts, settings=DEFAULT):
    kinds = np.array([burst.kinds for burst in bursts])
    return [learn(kinds, index, GAP_M, settings) for index in range(len(kinds))]


def slow_links(kinds, gap_m):
    """Pair every spike with every other."""
    kept, links = math.exp(-gap_m / DEFAULT.stdp_span_m), np.zeros_like(kinds)
    for burst, row, column in zip(*np.nonzero(kinds), strict=True):
        weights = np.zeros(DEFAULT.cells_per_cluster + 1)
        for other, kind in enumerate(kinds[:, row, column]):
            if kind not in (0, kinds[burst, row, column]):
                weights[kind] += (
                    np.sign(burst - other) * (1 - kept) * kept ** (abs(burst - other) - 1)
                )
        links[burst, row, column] = weights.argmax() * (weights.max() > DEFAULT.least_link)
    return links


def play(bursts, synapses):
    axons, responses = Axons(DEFAULT), []
    for burst, compartment in zip(bursts, synapses, strict=True):
        responses.append(axons.respond(burst, compartment))
        axons.remember(burst, GAP_M)
    return responses


@pytest.mark.parametrize(
    ("contrast", "settings"),
    [(0.0, DEFAULT), (0.5, DEFAULT), (1.0, DEFAULT), (4.0, DEFAULT), (1.0, OTHER)],
)
def test_kenyon_cells_match_spike_for_spike(contrast, settings):
    image, cells = pattern(1, contrast), KenyonCells(settings)
    image[3, 5], image[20, 40], image[30, 7] = np.nan, np.inf, -np.inf
    burst, slow = cells.fire(image), cells.record(image).kc
    clusters, kinds = np.divmod(slow.spikes.cells, settings.cells_per_cluster)
    assert sorted(clusters) == np.flatnonzero(burst.kinds).tolist()
    assert np.array_equal(burst.steps.ravel()[clusters], slow.spikes.times_ms)
    ours = slow.spikes.cells - kinds + burst.kinds.ravel()[clusters] - 1
    potentials = (slow.potential[slow.spikes.times_ms, each] for each in (ours, slow.spikes.cells))
    assert np.allclose(*potentials, atol=1e-5)  # saturated inputs can charge two KCs alike
    assert (len(clusters) > 500) == (contrast >= 1)


def test_a_projection_neuron_charges_fires_and_adapts():
    pn = CELLS.record(np.full((ROWS, COLUMNS), 1.0, np.float32)).pn
    current, first = 20 * circuit.PN_CURRENT_PER_LEVEL, pn.spikes.times_ms[0]
    assert pn.potential[: first + 1, 0] == pytest.approx(
        current * -np.expm1(-np.arange(1, first + 2) / 20)
    )
    gaps_ms = np.diff(pn.spikes.times_ms[pn.spikes.cells == 0], prepend=-1)
    assert gaps_ms[-1] > gaps_ms[0] and pn.spikes.cells.max() < ROWS * COLUMNS


@pytest.mark.parametrize(
    "change",
    [{"fan_in": 6}, {"seed": 1}, {"kc_threshold": 4.0}, {"kc_tau_ms": 3.0}, {"spiking": False}],
)
def test_parameters_take_effect(change):
    kinds = KenyonCells(replace(DEFAULT, **change)).fire(pattern(1)).kinds
    assert kinds.any() and np.mean(kinds != CELLS.fire(pattern(1)).kinds) > 0.05


def test_learning_matches_all_pairs_stdp():
    bursts = bursts_of(range(7))
    kinds, links = np.moveaxis(learnt(bursts), 1, 0)
    assert np.array_equal(kinds, [burst.kinds for burst in bursts])
    assert np.array_equal(links, slow_links(kinds, GAP_M))
    assert not links[0].any() and links[3].any()
    assert not learnt(bursts, replace(DEFAULT, order=False))[3].inhibitors.any()


def test_output_neurons_match_spike_for_spike():
    bursts = bursts_of(range(3))
    synapses = learnt(bursts)
    response, (kinds, steps) = play(bursts, synapses)[1], bursts[1]
    known, inhibitors = kinds == synapses[1].depressed, synapses[1].inhibitors
    cut = known & (inhibitors > 0) & (inhibitors == bursts[0].kinds)
    for lobe, cell in np.ndindex(2, 3):
        heard = (
            (kinds > 0)
            & (Axons(DEFAULT).lobes[:, None] == lobe)
            & ~[known & False, known, cut][cell]
        )
        level = 0.0
        for step in range(STEPS):
            level = level * math.exp(-1 / circuit.MBON_TAU_MS) + circuit.MBON_WEIGHT * np.sum(
                steps[heard] == step
            )
            assert response.potential[lobe, cell, step] == pytest.approx(level)
            level *= level <= 1
    assert (
        response.spikes[:, 1].sum() == 0 < response.spikes[:, 2].sum() < response.spikes[:, 0].sum()
    )


def test_place_ignores_order_and_inhibition_needs_it():
    bursts = bursts_of(range(6))
    synapses = learnt(bursts)
    forward, backward = play(bursts, synapses)[3], play(bursts[::-1], synapses[::-1])[3]
    other = play(bursts_of(range(10, 16)), synapses)[3]
    assert forward.familiarity == backward.familiarity == 1 and other.familiarity < 0.05
    assert forward.order > 0.9 and backward.order < -0.7 and abs(other.order) < 0.1


def test_a_blank_view_and_level_stripes_are_not_familiar():
    stripes = np.repeat(pattern(0)[:, :1], COLUMNS, axis=1) + pattern(1, 0.0)
    for image in (0 * stripes, stripes):
        burst = CELLS.fire(image)
        assert Axons(DEFAULT).respond(burst, learnt([burst])[0]).familiarity == 0


def test_wrong_shapes_and_values_are_refused_by_name():
    with pytest.raises(SettingError, match=r"\(4, 4\).*\(44, 96\)"):
        CELLS.fire(np.zeros((4, 4), np.float32))
    with pytest.raises(SettingError, match=r"\(2, 3, 3\)"):
        learn(np.zeros((2, 3, 3), np.uint8), 0, GAP_M, DEFAULT)
    with pytest.raises(SettingError, match="up to 99"):
        Axons(DEFAULT).remember(
            bursts_of([0])[0]._replace(kinds=np.full(CLUSTERS, 99, np.uint8)), 1
        )
    with pytest.raises(SettingError, match="fan_in is 7"):
        MushroomSettings(fan_in=7)
