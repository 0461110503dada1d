"""A Kalman filter that finds how far the wheels' heading has drifted, from the gyro and the camera.

Each of the three sensors has its own slow errors: the wheels veer and misjudge turns, the gyro has
a bias, and the camera's turn depends on its focal length. The filter adds up the gyro's and the
camera's disagreement with the wheels, and learns all of these errors from the two sums.
"""

import math
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.jit import inlined, kernel

# The state has one block for each sensor. These are a block's parts: the heading error so far; the
# error for each metre, each radian and each second; and how late the sensor's stamps are.
_ERROR, _PER_M, _PER_RAD, _PER_S, _LATE, _PARTS = range(6)
_WHEELS, _GYRO, _CAMERA = 0, _PARTS, 2 * _PARTS
_FIRST_SD = np.array(
    [
        [0.0, 0.02, 0.03, 0.0, 0.0],  # the wheels, whose stamps are the reference
        [0.0, 0.01, 0.005, 0.005, 0.03],  # the gyro
        [0.0, 0.001, 0.02, 0.0, 0.04],  # the camera
    ]
).ravel()
_FORGET_M = 100.0  # floors and tyres change, so what was learned fades over this distance
_WHEELS_RAD2_PER_M = 0.002**2  # the random walk of the wheels' heading
_WHEELS_RAD2_PER_RAD = 0.003**2  # and for each radian turned
_GYRO_RAD2_PER_S = 0.001**2  # the random walk of the gyro's sum
_GYRO_SD_RAD = 0.002  # of the gyro's sum at any one moment, from sampling
_CAMERA_SD_RAD = 0.004  # and of the camera's, from shake
_SLIP_SD = 0.3  # of a slip, as a share of it
_UNSEEN_SD_RAD = 0.03  # is added to a sensor's error for a step that it missed
_OUTLIER_SIGMAS = 5.0  # a reading this far from the prediction is the sensor's fault


class Turns(NamedTuple):
    """One step. The gyro's and the camera's turns are less the wheels', and NaN if unknown."""

    length_m: float
    wheels_rad: float
    step_s: float
    slip_rad: float  # that was taken off the wheels' turn lately
    gyro_rad: float
    camera_rad: float
    camera_variance: float
    span_turn_rad_s: float  # the mean turn rate over the flow's span


class DriftFilter:
    """Estimates the error of the wheels' heading."""

    def __init__(self) -> None:
        self._state, self._covariance = np.zeros(len(_FIRST_SD)), np.diag(_FIRST_SD**2)
        self._sums = np.zeros(2)

    def step(self, turns: Turns) -> tuple[float, bool]:
        """Return the correction to this step's turn, and whether the gyro's reading was wild."""
        return _step(self._state, self._covariance, self._sums, *turns)


@inlined
def _accumulate(state: Doubles, covariance: Doubles, block: int, part: int, amount: float) -> None:
    """Add `amount` times one part of a block to its error."""
    state[block] += amount * state[block + part]
    for i in range(len(state)):
        covariance[block, i] += amount * covariance[block + part, i]
    for i in range(len(state)):
        covariance[i, block] += amount * covariance[i, block + part]


@inlined
def _measure(
    state: Doubles, covariance: Doubles, spread: Doubles, block: int, seen: tuple[float, ...]
) -> bool:
    """Take a sensor's sum: its error less the wheels', less the turn that it has yet to see.

    Return whether that was wild, in which case the sensor's own error takes it all.
    """
    total_rad, turn_rad_s, sd_rad = seen
    late = block + _LATE
    for i in range(len(state)):
        spread[i] = covariance[i, block] - covariance[i, _WHEELS] - turn_rad_s * covariance[i, late]
    variance = spread[block] - spread[_WHEELS] - turn_rad_s * spread[late] + sd_rad**2
    error = total_rad - (state[block] - state[_WHEELS] - turn_rad_s * state[late])
    if error**2 > _OUTLIER_SIGMAS**2 * variance:
        state[block] += error
        covariance[block, block] += error**2
        return True
    for i in range(len(state)):
        gain = spread[i] / variance
        state[i] += gain * error
        for j in range(len(state)):
            covariance[i, j] -= gain * spread[j]
    return False


@kernel
def _step(
    state: Doubles,
    covariance: Doubles,
    sums: Doubles,
    length_m: float,
    wheels_rad: float,
    step_s: float,
    slip_rad: float,
    gyro_rad: float,
    camera_rad: float,
    camera_variance: float,
    span_turn_rad_s: float,
) -> tuple[float, bool]:
    before_rad, spread = state[_WHEELS], np.empty(len(state))
    for block in (_WHEELS, _GYRO, _CAMERA):
        _accumulate(state, covariance, block, _PER_M, length_m)
        _accumulate(state, covariance, block, _PER_RAD, wheels_rad)
        _accumulate(state, covariance, block, _PER_S, step_s)
    for i in range(_CAMERA):
        covariance[i, i] += _FIRST_SD[i] ** 2 * abs(length_m) / _FORGET_M
    covariance[_WHEELS, _WHEELS] += (
        _WHEELS_RAD2_PER_M * abs(length_m)
        + _WHEELS_RAD2_PER_RAD * abs(wheels_rad)
        + (_SLIP_SD * slip_rad) ** 2
    )

    wild = False
    if math.isnan(gyro_rad):
        covariance[_GYRO, _GYRO] += _UNSEEN_SD_RAD**2
    else:
        covariance[_GYRO, _GYRO] += _GYRO_RAD2_PER_S * step_s
        sums[0] += gyro_rad
        seen = (sums[0], wheels_rad / step_s, _GYRO_SD_RAD)
        wild = _measure(state, covariance, spread, _GYRO, seen)
    if math.isnan(camera_rad):
        covariance[_CAMERA, _CAMERA] += _UNSEEN_SD_RAD**2
    else:
        covariance[_CAMERA, _CAMERA] += camera_variance
        sums[1] += camera_rad
        _measure(state, covariance, spread, _CAMERA, (sums[1], span_turn_rad_s, _CAMERA_SD_RAD))
    return before_rad - state[_WHEELS], wild
