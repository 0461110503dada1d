"""An event camera's pixels: each fires whenever its log brightness has moved by its threshold."""

from dataclasses import dataclass

import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats, Longs, Words
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.records import EventArray
from ros2_vistars.core.spikes import room_for

# The rows of a camera's state: the brightness at each pixel's last event, and its two thresholds.
_LEVEL, _ON_STEP, _OFF_STEP = range(3)
_TICK_BITS = 7  # times are whole multiples of 128 us after each look
_MOST_PER_PIXEL = 8  # in one look, on average


@dataclass(frozen=True)
class PixelFlaws:
    """The threshold, its mismatch and the refractory period are v2e's defaults."""

    threshold: float = 0.2
    mismatch: float = 0.03  # deviation of each pixel's two thresholds
    refractory_s: float = 0.0005
    noise_hz: float = 0.1  # for each pixel
    hot_pixels: int = 20
    hot_hz: float = 300.0


IDEAL_PIXELS = PixelFlaws(mismatch=0.0, refractory_s=0.0, noise_hz=0.0, hot_pixels=0)


class EventCamera:
    """Takes log brightness to change evenly between one look and the next."""

    def __init__(self, first: Floats, time_s: float, flaws: PixelFlaws, seed: int) -> None:
        self._flaws, self._rng = flaws, np.random.default_rng([seed, 5])
        self._width, count = first.shape[1], first.size
        steps = self._rng.normal(flaws.threshold, flaws.mismatch, (2, count))
        steps = steps.clip(flaws.threshold / 4)
        level = first.ravel() + flaws.threshold * self._rng.uniform(-0.25, 0.25, count)
        self._pixels = np.vstack([level, steps]).astype(np.float32)
        self._ready_us = np.full(count, -(2**62), np.int64)
        self._hot = self._rng.integers(count, size=flaws.hot_pixels)
        self._fired = np.empty(_MOST_PER_PIXEL * count, np.int64)
        self._seen, self._time_us = first.ravel(), round(time_s * 1e6)

    def look(self, brightness: Floats, time_s: float) -> EventArray:
        """Return the events since the last look, in order of time."""
        start_us, self._time_us = self._time_us, round(time_s * 1e6)
        before, self._seen = self._seen, brightness.ravel()
        span_us, rest_us = self._time_us - start_us, round(self._flaws.refractory_s * 1e6)
        times_us = (start_us, span_us, rest_us)
        count = _fire(before, self._seen, self._pixels, self._ready_us, times_us, self._fired)
        spikes = room_for(count + len(spurious := self._spurious(span_us)))
        _in_order((self._fired[:count], spurious), start_us, span_us, self._width, *spikes)
        return spikes

    def _spurious(self, span_us: int) -> Longs:
        """Return background noise and hot pixels, packed as `_fire` packs events."""
        rng, flaws, count = self._rng, self._flaws, len(self._seen)
        noise = rng.integers(2 * count, size=rng.poisson(flaws.noise_hz * count * span_us / 1e6))
        hot = np.repeat(
            2 * self._hot + 1, rng.poisson(flaws.hot_hz * span_us / 1e6, len(self._hot))
        )
        both = np.concatenate([noise, hot])
        return rng.integers(max(span_us, 1), size=len(both)) << 32 | both


@kernel
def _fire(
    before: Floats,
    after: Floats,
    pixels: Floats,
    ready_us: Longs,
    times_us: tuple[int, int, int],
    fired: Longs,
) -> int:
    """Fill `fired` with time << 32 | pixel << 1 | polarity, and return how many there are.

    A crossing within a pixel's refractory period is lost, as on the chip.
    """
    start_us, span_us, rest_us = times_us
    crossing, crossings, count = np.empty(len(after) + 1, np.uint32), 0, 0
    for pixel in range(len(after)):
        change = after[pixel] - pixels[_LEVEL, pixel]
        crossing[crossings] = pixel
        crossings += (change >= pixels[_ON_STEP, pixel]) | (-change >= pixels[_OFF_STEP, pixel])
    for pixel in crossing[:crossings]:
        level, now = pixels[_LEVEL, pixel], after[pixel]
        on = now > level
        step = pixels[_OFF_STEP - on, pixel] * (2 * on - 1)
        for _ in range(int((now - level) / step)):
            level += step
            share = (level - before[pixel]) / (now - before[pixel] + 1e-12)
            at_us = int(min(max(share, 0.0), 0.9999) * span_us)
            if start_us + at_us >= ready_us[pixel] and count < len(fired):
                ready_us[pixel] = start_us + at_us + rest_us
                fired[count], count = at_us << 32 | pixel << 1 | on, count + 1
        pixels[_LEVEL, pixel] = level
    return count


@kernel
def _in_order(
    parts: tuple[Longs, Longs],
    start_us: int,
    span_us: int,
    width: int,
    t_us: Longs,
    x: Words,
    y: Words,
    on: Bytes,
) -> None:
    """Unpack events by a counting sort on ticks of the readout's clock."""
    places = np.zeros((span_us >> _TICK_BITS) + 2, np.int64)
    for part in parts:
        for packed in part:
            places[(packed >> 32 + _TICK_BITS) + 1] += 1
    places = np.cumsum(places)
    for part in parts:
        for packed in part:
            tick, pixel = packed >> 32 + _TICK_BITS, np.uint32(packed) >> np.uint32(1)
            i, row = places[tick], int((pixel + 0.5) / width)
            t_us[i], on[i] = start_us + (tick << _TICK_BITS), packed & 1
            x[i], y[i], places[tick] = pixel - row * width, row, i + 1
