"""The spiking edge detector on a hexagonal lattice (Kerr et al. 2011).

Each site has four conductance-based integrate-and-fire neurons, excited by one side of its
neighbourhood and inhibited by the other, and an output neuron that they all excite.
Conductances are in units of the leak's, potentials in mV, and times in ms.
"""

import functools
import math

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats, Mask
from ros2_vistars.core.jit import inlined, kernel

_ROW_PITCH = math.sqrt(3) / 2  # between the rows of a hexagonal lattice, in pixels
_REST_MV = -70.0  # the resting potential, to which a spike also resets
_THRESHOLD_MV = -60.0  # for a spike
_EXCITED_MV = 0.0  # the reversal potential of excitation
_INHIBITED_MV = -75.0  # and of inhibition
# Inhibition is this much stronger than excitation, so that even light cancels.
_BALANCE = (_EXCITED_MV - _THRESHOLD_MV) / (_THRESHOLD_MV - _INHIBITED_MV)
_MEMBRANE_MS = 40.0  # the time constant of the four directional neurons
_OUTPUT_MS = 10.0  # of the output neuron
_SYNAPSE_MS = 4.0  # of the synapses between them
_WINDOW_MS = 50  # for which spikes are counted
_OUTPUT_WEIGHT = 1.0  # the conductance that one spike adds
_EXPECTED_SHARE = 0.85  # of a step, that the two sides differ by after resampling


def hexagonal(image: Bytes, faintest: float) -> Mask:
    """Return the pixels whose nearest site's output neuron fires."""
    (x, y), nearest = _lattice(*image.shape)
    light = cv2.remap(image.astype(np.float32), x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    weight = (
        (_THRESHOLD_MV - _REST_MV) / (_EXCITED_MV - _THRESHOLD_MV) / (_EXPECTED_SHARE * faintest)
    )
    return np.asarray(spike_counts(np.asarray(light * weight, np.float32))[nearest] > 0)


@functools.lru_cache(maxsize=2)
def _lattice(height: int, width: int) -> tuple[tuple[np.ndarray, ...], ...]:
    """Return each site's pixel, and each pixel's site. Odd rows lie half a pixel to the right."""
    rows, columns = np.indices((math.ceil(height / _ROW_PITCH), width), np.float32)
    y, x = np.indices((height, width))
    sites = (columns + rows % 2 / 2, rows * np.float32(_ROW_PITCH))
    return sites, (np.rint(y / _ROW_PITCH).astype(int), x)


@inlined
def rate_per_ms(excitation: float, inhibition: float) -> float:
    """Return the exact firing rate under steady light."""
    conductance = 1 + excitation + _BALANCE * inhibition
    settled = (
        _REST_MV + excitation * _EXCITED_MV + _BALANCE * inhibition * _INHIBITED_MV
    ) / conductance
    if settled <= _THRESHOLD_MV:
        return 0.0
    return conductance / (_MEMBRANE_MS * math.log((settled - _REST_MV) / (settled - _THRESHOLD_MV)))


@inlined
def _output_spikes(first_per_ms: float, second_per_ms: float) -> int:
    potential, conductance, arrived, spikes = _REST_MV, 0.0, 0, 0
    for time_ms in range(1, _WINDOW_MS + 1):
        due = int(first_per_ms * time_ms) + int(second_per_ms * time_ms)
        conductance += _OUTPUT_WEIGHT * (due - arrived) - conductance / _SYNAPSE_MS
        potential += (_REST_MV - potential + conductance * (_EXCITED_MV - potential)) / _OUTPUT_MS
        arrived = due
        if potential > _THRESHOLD_MV:
            potential, spikes = _REST_MV, spikes + 1
    return spikes


@kernel
def spike_counts(drive: Floats) -> Bytes:
    """Return each output neuron's spikes. Of two opposed neurons, only one can fire."""
    counts = np.zeros(drive.shape, np.uint8)
    for row in range(1, drive.shape[0] - 1):
        for column in range(1, drive.shape[1] - 1):
            west = column - 1 + row % 2
            up_left, up_right = drive[row - 1, west], drive[row - 1, west + 1]
            down_left, down_right = drive[row + 1, west], drive[row + 1, west + 1]
            up, down = (up_left + up_right) / 2, (down_left + down_right) / 2
            left = (2 * drive[row, column - 1] + up_left + down_left) / 4
            right = (2 * drive[row, column + 1] + up_right + down_right) / 4
            vertical = rate_per_ms(max(up, down), min(up, down))
            sideways = rate_per_ms(max(left, right), min(left, right))
            if vertical + sideways > 0:
                counts[row, column] = _output_spikes(vertical, sideways)
    return counts
