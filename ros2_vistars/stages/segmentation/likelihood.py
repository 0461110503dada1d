"""How likely each kind of obstacle is at each range, given that the ray is free up to there.

Two small networks of rectified linear units give the log-odds. The first weighs one look's features
at one place. The second corrects that by the context. `fitting/fit_likelihoods.py` fits both on
simulated drives, once for frames and once for events.
"""

import functools
from importlib import resources
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.lanes import load, positive, store, zeros
from ros2_vistars.stages.segmentation.polar import RAYS


class Network(NamedTuple):
    """Each layer is (outputs, inputs + 1), with the biases last."""

    first: Floats
    second: Floats
    last: Floats  # gives the log-odds of each `Kind` against free floor


class Weights(NamedTuple):
    """All that is fitted for one kind of sensor."""

    local: Network
    in_context: Network
    prior: Floats  # (kinds,) the log-odds before any evidence


@functools.cache
def fitted(sensor: str) -> Weights:
    """Return the weights for `frames` or `events`."""
    with (resources.files(__package__) / f"{sensor}.npz").open("rb") as file:
        *layers, prior = np.load(file).values()
    return Weights(Network(*layers[:3]), Network(*layers[3:]), prior)


@inlined
def _layer(weights: Floats, inputs: Floats, out: Floats, rectify: bool) -> None:
    """Apply one layer to all 48 rays at once, which is six vectors."""
    last = weights.shape[1] - 1
    for unit in range(len(weights)):
        a = b = c = d = e = f = zeros() + weights[unit, last]
        for i in range(last):
            weight = weights[unit, i]
            a, b = a + load(inputs, i, 0) * weight, b + load(inputs, i, 8) * weight
            c, d = c + load(inputs, i, 16) * weight, d + load(inputs, i, 24) * weight
            e, f = e + load(inputs, i, 32) * weight, f + load(inputs, i, 40) * weight
        for index, sums in enumerate((a, b, c, d, e, f)):
            store(out, unit, 8 * index, positive(sums) if rectify else sums)


@kernel
def log_odds(features: Floats, network: Network) -> Floats:
    """Return (feet, kinds, RAYS) from features (feet, features, RAYS)."""
    first = np.empty((len(network.first), RAYS), np.float32)
    second = np.empty((len(network.second), RAYS), np.float32)
    out = np.empty((len(features), len(network.last), RAYS), np.float32)
    for foot in range(len(features)):
        _layer(network.first, features[foot], first, True)
        _layer(network.second, first, second, True)
        _layer(network.last, second, out[foot], False)
    return out
