"""The camera's flaws, which turn either simulator's clean picture into a frame."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Floats
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.pose import Pose
from ros2_vistars.sim.rig import Rig

_METERED_GREY = 118.0
_METERING_S = 1.0
_NUDGE_RAD = 1e-4


class Exposure(NamedTuple):
    """The truth about one frame, at the moment of its middle row."""

    time_s: float
    pose: Pose
    turn_rad_s: float = 0.0
    shake_rad: tuple[float, float, float] = (0.0, 0.0, 0.0)  # a rotation vector in body axes


class Sensor:
    """Lens, shake, rolling shutter, exposure and noise, in one pass over the pixels.

    `locate` says where rays (..., 3) in the body's axes lie in the clean picture, as (x, y).
    """

    def __init__(self, rig: Rig, locate: Callable[[Doubles], Doubles]) -> None:
        self._rig = rig
        self._rng = np.random.default_rng([rig.seed, 2])
        rays = rig.body_rays()
        place = locate(rays)
        slopes = [
            (locate(rays + np.cross(axis, rays)) - place) / _NUDGE_RAD
            for axis in np.eye(3) * _NUDGE_RAD
        ]
        maps = np.stack([place, *slopes]).transpose(1, 3, 0, 2)
        self._maps = np.ascontiguousarray(maps, np.float32)
        self._row_delay_s = rig.row_delay_s(np.arange(rig.lens.height, dtype=float))
        self._pixels = rig.lens.width * rig.lens.height
        self._noise = self._rng.standard_normal(3 * self._pixels, np.float32) * rig.flaws.noise_grey
        self._hunting_phase_rad = self._rng.uniform(0, math.tau)
        self._metered = math.nan

    def expose(self, time_s: float, pose: Pose, turn_rad_s: float, driving: bool) -> Exposure:
        """Draw the next frame's shake."""
        roll, pitch, yaw = self._rng.normal(0.0, self._rig.flaws.shake_rad * driving, 3).tolist()
        return Exposure(time_s, pose, turn_rad_s, (roll, pitch, yaw))

    def develop(self, clean: Floats, exposure: Exposure) -> Bytes:
        """Return the frame that the camera delivers."""
        image = np.zeros((self._rig.lens.height, self._rig.lens.width), np.uint8)
        gain = self._gain(clean, exposure.time_s)
        if self._rng.random() >= self._rig.flaws.black_share:
            roll, pitch, yaw = exposure.shake_rad
            yaws = yaw + exposure.turn_rad_s * self._row_delay_s
            noise = self._noise[self._rng.integers(2 * self._pixels) :]
            _resample(clean, self._maps, (roll, pitch, gain), yaws, noise, image)
        return image

    def _gain(self, clean: Floats, time_s: float) -> float:
        """Meter the first frame. A hunting camera goes on metering, and swings about the result."""
        hunting = self._rig.flaws.hunting
        mean = max(float(clean[::12, ::12].mean()), 1e-3)
        if math.isnan(self._metered):
            self._metered = mean
        elif hunting:
            self._metered += (mean - self._metered) / max(_METERING_S * self._rig.rate_hz, 1.0)
        swing = math.sin(math.tau * time_s / 1.7 + self._hunting_phase_rad)
        return _METERED_GREY / self._metered * (1 + hunting * (swing + 0.1 * self._rng.normal()))


@kernel
def _resample(
    clean: Floats,
    maps: Floats,
    roll_pitch_gain: tuple[float, float, float],
    yaws: Doubles,
    noise: Floats,
    image: Bytes,
) -> None:
    """`maps` is (rows, x or y, 4, columns): a place in `clean`, and its change with each angle."""
    rows, columns = image.shape
    roll, pitch, gain = [np.float32(value) for value in roll_pitch_gain]
    flat, stride = clean.ravel(), np.uint32(clean.shape[1])
    whole, part = np.empty((2, columns), np.uint32), np.empty((2, columns), np.float32)
    light, one = np.empty(columns, np.float32), np.uint32(1)
    for row in range(rows):
        yaw = np.float32(yaws[row])
        for axis in range(2):
            terms, last = maps[row, axis], np.float32(clean.shape[1 - axis] - 1.01)
            for x in range(columns):
                place = terms[0, x] + roll * terms[1, x] + pitch * terms[2, x] + yaw * terms[3, x]
                place = min(max(place, np.float32(0)), last)
                whole[axis, x] = np.int32(place)
                part[axis, x] = place - np.float32(np.int32(place))
        for x in range(columns):
            at = whole[1, x] * stride + whole[0, x]
            above = flat[at] + (flat[at + one] - flat[at]) * part[0, x]
            at += stride
            below = flat[at] + (flat[at + one] - flat[at]) * part[0, x]
            light[x] = above + (below - above) * part[1, x]
        grain = noise[row * columns :]
        for x in range(columns):
            grey = light[x] * gain + grain[x] + np.float32(0.5)
            image[row, x] = np.int32(min(max(grey, np.float32(0)), np.float32(255)))
