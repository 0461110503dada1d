"""The kernels against a slow simulation of every cell at every step."""

import math

import cv2
import numpy as np
import pytest

from ros2_vistars.core.route import CLUSTERS, KINDS, TAPS, Field
from ros2_vistars.stages.route import circuit as c
from ros2_vistars.stages.route.network import Axons, KenyonCells
from ros2_vistars.stages.route.plasticity import learn
from ros2_vistars.stages.route.retina import COLUMNS, ROWS

WIRING, FIELD, GAP_M = c.draw_wiring(), Field(0.54, 0.4, -0.4), 0.1


def pattern(seed, contrast=1.0):
    noise = np.random.default_rng(seed).normal(size=(ROWS, COLUMNS))
    smooth = cv2.GaussianBlur(noise, (0, 0), 1.2)
    return (contrast * smooth / smooth.std()).astype(np.float32)


def bursts_of(seeds):
    return [KenyonCells(WIRING).fire(pattern(seed)) for seed in seeds]


def slow_burst(image):
    levels = c.pn_levels(image)
    current = np.maximum([levels, -levels], 0) * c.PN_CURRENT_PER_LEVEL
    pn, adaptation = np.zeros((2, *current.shape))
    kc, weights = np.zeros((*CLUSTERS, KINDS)), c.pn_to_kc(WIRING)
    kinds, steps = np.zeros((2, *CLUSTERS), int)
    tied = np.zeros(CLUSTERS, bool)
    leak = math.exp(-1 / c.PN_TAU_MS)
    for step in range(c.STEPS):
        pn = pn * leak + (1 - leak) * (current - adaptation)
        spikes = pn > 1
        adaptation = adaptation * math.exp(-1 / c.PN_ADAPTATION_TAU_MS) + c.PN_ADAPTATION * spikes
        pn[spikes] = 0
        kc *= math.exp(-1 / c.KC_TAU_MS)
        for sign, y, x in np.ndindex(2, *TAPS):
            heard = spikes[sign, y :: c.ROW_STRIDE, x * c.TAP_STRIDE :: c.COLUMN_STRIDE]
            kc += heard[: CLUSTERS[0], : CLUSTERS[1], None] * weights[sign, y * TAPS[1] + x]
        fires = (kc.max(axis=-1) > c.KC_THRESHOLD) & (kinds == 0)
        kinds[fires], steps[fires] = kc.argmax(axis=-1)[fires] + 1, step
        tied |= fires & (np.ptp(np.sort(kc)[..., -2:], axis=-1) < 1e-6)
    return kinds, steps, tied


def slow_links(kinds, gap_m):
    """Pair every spike with every other."""
    kept, links = math.exp(-gap_m / c.TRACE_SPAN_M), np.zeros_like(kinds)
    for burst, row, column in zip(*np.nonzero(kinds), strict=True):
        weights = np.zeros(KINDS + 1)
        for other, kind in enumerate(kinds[:, row, column]):
            if kind not in (0, kinds[burst, row, column]):
                weights[kind] += (
                    np.sign(burst - other) * (1 - kept) * kept ** (abs(burst - other) - 1)
                )
        links[burst, row, column] = weights.argmax() * (weights.max() > c.LEAST_LINK)
    return links


def play(bursts, synapses):
    axons, responses = Axons(FIELD), []
    for burst, compartment in zip(bursts, synapses, strict=True):
        responses.append(axons.respond(burst, compartment))
        axons.remember(burst, GAP_M)
    return responses


@pytest.mark.parametrize("contrast", [0.0, 0.3, 0.5, 1.0, 4.0])
def test_kenyon_cells_match_spike_for_spike(contrast):
    image = pattern(1, contrast)
    image[3, 5], image[20, 40], image[30, 7] = np.nan, np.inf, -np.inf
    burst, (kinds, steps, tied) = KenyonCells(WIRING).fire(image), slow_burst(image)
    assert np.array_equal(burst.steps, steps)
    assert ((burst.kinds == kinds) | tied).all()  # saturated inputs can charge two KCs alike
    assert tied.mean() <= 0.03 * (contrast > 1)
    assert (np.count_nonzero(kinds) > 500) == (contrast >= 1)


def test_learning_matches_all_pairs_stdp():
    kinds = np.array([burst.kinds for burst in bursts_of(range(7))])
    synapses = learn(kinds, np.full(7, GAP_M))
    assert np.array_equal(synapses & 15, kinds)
    assert np.array_equal(synapses >> 4, slow_links(kinds, GAP_M))
    assert not (synapses[0] >> 4).any() and (synapses[3] >> 4).any()


def test_output_neurons_match_spike_for_spike():
    bursts = bursts_of(range(3))
    synapses = learn(np.array([burst.kinds for burst in bursts]), np.full(3, GAP_M))
    response, (kinds, steps) = play(bursts, synapses)[1], bursts[1]
    learnt = kinds == synapses[1] & 15
    cut = learnt & (synapses[1] > 15) & (synapses[1] >> 4 == bursts[0].kinds)
    for lobe, cell in np.ndindex(2, 3):
        heard = (
            (kinds > 0)
            & (Axons(FIELD).lobes[:, None] == lobe)
            & ~[learnt & False, learnt, cut][cell]
        )
        level = 0.0
        for step in range(c.STEPS):
            level = level * math.exp(-1 / c.MBON_TAU_MS) + c.MBON_WEIGHT * np.sum(
                steps[heard] == step
            )
            assert response.potential[lobe, cell, step] == pytest.approx(level)
            level *= level <= c.MBON_THRESHOLD
    assert (
        response.spikes[:, 1].sum() == 0 < response.spikes[:, 2].sum() < response.spikes[:, 0].sum()
    )


def test_place_ignores_order_and_inhibition_needs_it():
    bursts = bursts_of(range(6))
    synapses = learn(np.array([burst.kinds for burst in bursts]), np.full(6, GAP_M))
    forward, backward = play(bursts, synapses)[3], play(bursts[::-1], synapses[::-1])[3]
    other = play(bursts_of(range(10, 16)), synapses)[3]
    assert forward.familiarity == backward.familiarity == 1 and other.familiarity < 0.05
    assert forward.order > 0.9 and backward.order < -0.7 and abs(other.order) < 0.1


def test_a_blank_view_and_level_stripes_are_not_familiar():
    stripes = np.repeat(pattern(0)[:, :1], COLUMNS, axis=1) + pattern(1, 0.0)
    for image in (0 * stripes, stripes):
        burst = KenyonCells(WIRING).fire(image)
        assert Axons(FIELD).respond(burst, burst.kinds).familiarity == 0


def test_wrong_shapes_are_refused():
    with pytest.raises(ValueError, match="retina"):
        KenyonCells(WIRING).fire(np.zeros((4, 4), np.float32))
    with pytest.raises(ValueError, match="burst"):
        learn(np.zeros((2, 3, 3), np.uint8), np.ones(2))
