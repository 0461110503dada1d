"""Zhu, Mangan and Webb's network against a slow simulation of every cell at every step."""

import math
from dataclasses import replace

import numpy as np
import pytest

from ros2_vistars.core.errors import SettingError
from ros2_vistars.models.mushroom_body import (
    ZHU_2020,
    MushroomBody,
    Neuron,
    Parameters,
    SpikeTrains,
    Stdp,
    Wiring,
    familiarity,
)

SMALL = Parameters(Wiring(30, 150, 64, pn_kc_na=0.07, kc_mbon_na=0.3), Stdp(depression_ms=2.0))


def poisson(seed, duration_ms, size, rate_hz=60):
    return np.random.default_rng(seed).poisson(rate_hz / 1000, (duration_ms, size))


def slow_layer(neuron, currents_na):
    v, current, adaptation, rest = np.zeros((4, currents_na.shape[1]))
    potentials = []
    for arriving in currents_na:
        v = v * math.exp(-1 / neuron.membrane_ms) + (current - adaptation) * neuron.mv_per_na
        v[rest > 0] = neuron.reset_mv - neuron.rest_mv
        potentials.append(v + neuron.rest_mv)
        fired = potentials[-1] > neuron.threshold_mv
        v[fired], rest = (
            neuron.reset_mv - neuron.rest_mv,
            np.where(fired, neuron.refractory_ms, rest - 1),
        )
        current = current * math.exp(-1 / neuron.synapse_ms) + arriving
        adaptation = adaptation * math.exp(-1 / neuron.adaptation_ms) + neuron.adaptation_na * fired
    return np.array(potentials)


def slow_run(body, raster, links_na, learn):
    p, stdp = body.parameters, body.parameters.stdp
    pn = slow_layer(p.pn, raster * p.wiring.input_na)
    kc = slow_layer(p.kc, ((pn > p.pn.threshold_mv)[:, body.pn_of_kc] * body.pn_kc_na).sum(axis=2))
    lobes = np.arange(p.wiring.kcs) // p.wiring.lobe
    linked = (lobes[:, None] == lobes) & ~np.eye(len(lobes), dtype=bool)
    heard, spikes = np.zeros((len(kc), 2)), np.argwhere(kc > p.kc.threshold_mv)
    for step, post in spikes:
        inhibition = 0.0
        for then, pre in spikes[(spikes[:, 0] < step) & (spikes[:, 0] > step - 30)][::-1]:
            if linked[post, pre]:
                inhibition += links_na[post, pre] * math.exp((then + 1 - step) / stdp.inhibition_ms)
                gain = learn * stdp.potentiation * math.exp((then - step) / stdp.potentiation_ms)
                links_na[post, pre] += gain * (stdp.most_na - links_na[post, pre])
                links_na[pre, post] *= 1 - learn * stdp.depression * math.exp(
                    (then - step) / stdp.depression_ms
                )
        heard[step] += 1, max(1 - inhibition / stdp.cutting_na, 0)
    return pn, kc, slow_layer(p.mbon, heard * p.wiring.kc_mbon_na)


def test_potentials_and_spikes_match_the_slow_simulation():
    body, raster, links_na = MushroomBody(SMALL), poisson(0, 400, 30), np.zeros((150, 150))
    for learn in (True, False):
        activity = body.run(raster, learn, pns=range(30), kcs=range(150))
        slow = slow_run(body, raster, links_na, learn)
        for layer, potential, cell in zip(
            activity, slow, (SMALL.pn, SMALL.kc, SMALL.mbon), strict=True
        ):
            assert np.allclose(layer.potential, potential, atol=0.01)
            fired = np.nonzero(potential > cell.threshold_mv)
            assert np.array_equal((layer.spikes.times_ms, layer.spikes.cells), fired) and len(
                fired[0]
            )
    assert body.kc_kc_na.sum() == pytest.approx(links_na.sum(), rel=1e-3)


def test_the_mbon_falls_quiet_on_the_learnt_stretch_only():
    body = MushroomBody(Parameters(Wiring(210, 4000, 1000, pn_kc_na=0.08, kc_mbon_na=0.05)))
    run = SpikeTrains.from_raster(poisson(1, 3000, 210, rate_hz=10))
    assert familiarity(body.run(run), 1000).max() == 0
    body.run(run.between(0, 1000), learn=True)
    learnt, *others = familiarity(body.run(run), 1000)
    assert learnt > 0.5 and max(others) < 0.1


def test_events_and_images_become_trains():
    trains = SpikeTrains.from_events([5000, 7500, 5100], [0, 39, 10], [0, 19, 0], (40, 20), (4, 2))
    assert (trains.times_ms.tolist(), trains.cells.tolist(), trains.size) == (
        [0, 0, 2],
        [0, 1, 7],
        8,
    )
    assert trains.reversed().cells.tolist() == [7, 0, 1]
    images = np.full((2, 20, 40), 42, np.uint8)
    images[1, :10, 30:] = 92  # twice as bright, with the dark level
    trains = SpikeTrains.from_images(images, 10.0, (4, 2))
    assert trains.cells.tolist() == [3] * int(math.log(2) / 0.1) and trains.duration_ms == 100


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: MushroomBody(SMALL).run(np.zeros((10, 7))), "7 input trains: expected 30"),
        (lambda: MushroomBody(SMALL).run(np.zeros(10)), r"\(10,\): expected \(milliseconds"),
        (
            lambda: MushroomBody(SMALL).run(np.zeros((5, 30)), kcs=[150]),
            "cell 150: expected 0 to 149",
        ),
        (lambda: SpikeTrains.from_times([1, math.nan], [0, 0], 3), "time in ms is nan"),
        (lambda: SpikeTrains.from_times([1], [3], 3), "cell is 3: expected at least 0 and under 3"),
        (lambda: Wiring(kcs=0), "wiring.kcs is 0: use a whole number from 1"),
        (lambda: Wiring(kcs=900_000), "lobe is 886"),
        (lambda: Neuron(threshold_mv=-85.0), "threshold_mv is -85"),
    ],
)
def test_a_wrong_value_is_named_with_what_was_expected(make, words):
    with pytest.raises(SettingError, match=words):
        make()


def test_only_the_span_that_was_plastic_is_familiar():
    wiring = replace(ZHU_2020.wiring, kcs=4000, lobe=1000, pn_kc_na=0.08, kc_mbon_na=0.05)
    body = MushroomBody(replace(ZHU_2020, wiring=wiring))
    raster = np.random.default_rng(0).poisson(0.01, (3000, 210))
    body.run(raster, learn=(1000, 2000))
    before, during, after = familiarity(body.run(raster), 1000)
    assert during > 0.5 and max(before, after) < during / 2
    with pytest.raises(SettingError, match="0 to 3000 ms"):
        body.run(raster, learn=(2000, 4000))
