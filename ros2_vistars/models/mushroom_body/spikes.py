"""Spike trains: what goes into a mushroom body, and what comes out of each of its layers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ros2_vistars.core.arrays import Doubles, Floats, Ints
from ros2_vistars.core.errors import SettingError

STEP_MS = 1.0  # of every simulation here, as in the paper
LONGEST_MS = 3_600_000  # one hour; a longer input is probably in the wrong unit

_DARKEST_GREY = 8.0  # added before the logarithm, so that noise in black makes no spikes


@dataclass(frozen=True, eq=False)
class SpikeTrains:
    """The spikes of a population, in order of time. Make one with a `from_` method."""

    times_ms: Ints  # (spikes,)
    cells: Ints  # (spikes,) which cell fired, from 0
    size: int  # cells in the population
    duration_ms: int

    @classmethod
    def from_times(
        cls, times_ms: ArrayLike, cells: ArrayLike, size: int, duration_ms: int | None = None
    ) -> "SpikeTrains":
        """Return the trains for a list of spikes in any order. Times are rounded down."""
        times, indices = np.asarray(times_ms, float), np.asarray(cells, float)
        if times.ndim != 1 or times.shape != indices.shape:
            raise SettingError(
                f"the spikes' times are {times.shape} and their cells {indices.shape}: "
                "give two flat arrays of one length"
            )
        _check_range("a spike's cell", indices, size)
        _check_range("a spike's time in ms", times, min(duration_ms or LONGEST_MS, LONGEST_MS))
        order = np.lexsort((indices, np.floor(times)))
        duration_ms = duration_ms or int(times.max(initial=-1)) + 1
        return cls(
            times[order].astype(np.int32), indices[order].astype(np.int32), size, duration_ms
        )

    @classmethod
    def from_raster(cls, raster: ArrayLike) -> "SpikeTrains":
        """Return the trains for an array (milliseconds, cells) of spike counts."""
        counts = np.asarray(raster)
        if counts.ndim != 2:
            raise SettingError(f"the raster is {counts.shape}: expected (milliseconds, cells)")
        _check_range("a raster's count", counts, 1000)
        times_ms, cells = np.nonzero(counts)
        repeats = counts[times_ms, cells].astype(int)
        return cls.from_times(times_ms.repeat(repeats), cells.repeat(repeats), *counts.shape[::-1])

    @classmethod
    def from_events(
        cls,
        t_us: ArrayLike,
        x: ArrayLike,
        y: ArrayLike,
        sensor: tuple[int, int],
        grid: tuple[int, int],
    ) -> "SpikeTrains":
        """Pool a camera's events into cells, with no polarity. Sizes are (columns, rows)."""
        stamps_us, columns, rows = np.asarray(t_us), np.asarray(x, int), np.asarray(y, int)
        _check_range("an event's x", columns, sensor[0])
        _check_range("an event's y", rows, sensor[1])
        cells = rows * grid[1] // sensor[1] * grid[0] + columns * grid[0] // sensor[0]
        first_us = stamps_us.min() if stamps_us.size else 0
        return cls.from_times((stamps_us - first_us) / 1000, cells, grid[0] * grid[1])

    @classmethod
    def from_images(
        cls,
        images: Iterable[ArrayLike],
        rate_hz: float,
        grid: tuple[int, int],
        contrast: float = 0.1,
    ) -> "SpikeTrains":
        """Return what an event camera of (columns, rows) would make of grey images, 0 to 255.

        A cell fires whenever the logarithm of its brightness has changed by `contrast`.
        """
        if not (rate_hz > 0 and contrast > 0):
            raise SettingError(f"rate_hz is {rate_hz} and contrast {contrast}: use positive values")
        levels = np.array([_log_brightness(image, grid) for image in images]) / contrast
        if len(levels) < 2:
            raise SettingError(f"there are {len(levels)} images: give at least 2")
        frame_ms = 1000 / rate_hz
        raster = np.zeros((int((len(levels) - 1) * frame_ms), levels.shape[1]), np.uint8)
        reference = levels[0].copy()
        for time_ms, counts in enumerate(raster):
            frame, share = divmod(time_ms / frame_ms, 1)
            level = (1 - share) * levels[int(frame)] + share * levels[int(frame) + 1]
            change = np.trunc(level - reference)
            reference += change
            counts[:] = np.minimum(np.abs(change), 255)
        return cls.from_raster(raster)

    def __len__(self) -> int:
        return len(self.times_ms)

    def between(self, start_ms: int, end_ms: int) -> "SpikeTrains":
        """Return the spikes of a span of time, which then starts at 0."""
        kept = (self.times_ms >= start_ms) & (self.times_ms < end_ms)
        times_ms = self.times_ms[kept] - start_ms
        return self.from_times(times_ms, self.cells[kept], self.size, end_ms - start_ms)

    def reversed(self) -> "SpikeTrains":
        """Return the spikes played backwards."""
        times_ms = self.duration_ms - 1 - self.times_ms
        return self.from_times(times_ms, self.cells, self.size, self.duration_ms)

    def rates_hz(self, window_ms: int) -> Doubles:
        """Return each cell's firing rate (windows, cells), in whole windows."""
        windows = self.duration_ms // window_ms
        bins = self.times_ms.astype(int) // window_ms * self.size + self.cells
        counts = np.bincount(bins, minlength=windows * self.size)[: windows * self.size]
        return counts.reshape(windows, self.size).astype(np.float64) * (1000 / window_ms)


class Layer(NamedTuple):
    """What one population did."""

    spikes: SpikeTrains
    potential: Floats  # (milliseconds, recorded cells), before any reset


class Activity(NamedTuple):
    """What the projection neurons, the Kenyon cells and the output neurons did."""

    pn: Layer
    kc: Layer
    mbon: Layer


def _log_brightness(image: ArrayLike, grid: tuple[int, int]) -> Floats:
    grey = np.asarray(image, np.float32)
    if grey.ndim != 2 or not grey.size:
        raise SettingError(f"an image is {grey.shape}: expected a grey one, (rows, columns)")
    _check_range("a pixel", grey, 256)
    pooled = np.asarray(cv2.resize(grey, grid, interpolation=cv2.INTER_AREA), np.float32)
    return np.log(pooled.ravel() + np.float32(_DARKEST_GREY))


def _check_range(what: str, values: np.ndarray, limit: int) -> None:
    outside = values[~((values >= 0) & (values < limit))]
    if outside.size:
        raise SettingError(f"{what} is {outside[0]:g}: expected at least 0 and under {limit}")
