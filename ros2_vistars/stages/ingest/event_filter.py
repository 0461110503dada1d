"""From a window of events to images of their counts, less strays, hot pixels and noise.

Only the first pass touches events. All else costs the same at any event rate.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats, Ints, Words
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.records import EventArray

_RATE_S = 1.0  # over which a pixel's rate is averaged
_HOT_RATIO = 10.0  # a hot pixel fires this many times as often as the 7x7 round it
_HOT_COUNT = 6.0  # and has at least this many recent events
_HOT_FOR_S = 10.0  # how long such a pixel is then ignored
_ELSEWHERE_PX = (37, 53)  # a shift to unrelated pixels, which measures agreement by chance
_MARGIN = 1.15  # agreement must exceed this many times that of chance
_SUPPORT = 2.0  # like-signed events among the eight neighbours, in this window and the last


class Counts(NamedTuple):
    """Events for each pixel of the sensor, averaged over bins."""

    net: Floats  # brighter less darker
    total: Floats
    supported: Floats  # the size of `net` where its neighbours agree, else 0
    surplus: float  # supported events beyond what chance would give, in standard deviations
    tally: dict[str, int]


class EventFilter:
    """Counts one sensor's events, in square bins `2 ** shift` pixels wide."""

    def __init__(self, width: int, height: int, shift: int) -> None:
        self._sensor = (width, height, shift)
        self._shape = (height >> shift, width >> shift)
        self._rate = np.zeros(self._shape, np.float32)
        self._hot_s = np.zeros(self._shape, np.float32)  # how much longer each is left out
        self._last_net = np.zeros(self._shape, np.float32)

    def count(self, spikes: EventArray, budget: int) -> tuple[Words, dict[str, int]]:
        """Return (2, rows, columns) of darker and brighter events, and what was left out.

        Past the budget only every so many are taken, which thins all parts of the image alike.
        """
        stride = max(math.ceil(len(spikes.x) / budget), 1)
        counts = np.zeros((2, *self._shape), np.uint16)
        taken, outside = _scatter(spikes.x, spikes.y, spikes.on, self._sensor, stride, counts)
        shed = len(spikes.x) - taken - outside
        return counts, {"events": len(spikes.x), "outside": outside, "shed": shed}

    def __call__(self, spikes: EventArray, span_s: float, budget: int) -> Counts:
        """Take the next window."""
        counts, tally = self.count(spikes, budget)
        weight = max(math.ceil(len(spikes.x) / budget), 1) / 4 ** self._sensor[2]
        _add_to_rate(self._rate, math.exp(-span_s / _RATE_S), counts)
        usual = np.asarray(cv2.blur(self._rate, (7, 7)), np.float32)
        net, total, hot = _cool(counts, self._rate, usual, self._hot_s, span_s)
        recent, self._last_net = net + self._last_net, net
        around = np.asarray(cv2.boxFilter(recent, -1, (3, 3), normalize=False), np.float32)
        around -= recent
        supported, sums = _support(net, around, np.roll(around, _ELSEWHERE_PX, (0, 1)))
        agreeing, by_chance, kept = sums.tolist()
        tally |= {
            "hot": hot,
            "noise": tally["events"] - tally["outside"] - tally["shed"] - hot - kept,
        }
        surplus = (agreeing - _MARGIN * by_chance) / math.sqrt(agreeing + by_chance + 1)
        if weight != 1:
            net, total, supported = net * weight, total * weight, supported * weight
        return Counts(net, total, supported, surplus, tally)

    def without_hot(self, counts: Words) -> Floats:
        """Return the net of what `count` gave, less the hot pixels that are known."""
        return np.subtract(counts[1], counts[0], dtype=np.float32) * (self._hot_s <= 0)


@kernel
def _scatter(
    x: Words, y: Words, on: Bytes, sensor: tuple[int, int, int], stride: int, counts: Words
) -> tuple[int, int]:
    """Return how many events were counted, and how many lay outside the sensor."""
    width, height, shift = np.uint16(sensor[0]), np.uint16(sensor[1]), sensor[2]
    count, taken, outside = min(len(x), len(y), len(on)), 0, np.uint32(0)
    for i in range(count):
        outside = np.uint32(outside + ((x[i] >= width) | (y[i] >= height)))
    for step in range(-(-count // stride)):
        at = np.uint64(step * stride)
        if x[at] < width and y[at] < height:
            counts[on[at] & np.uint8(1), np.uint32(y[at] >> shift), np.uint32(x[at] >> shift)] += 1
            taken += 1
    return taken, int(outside)


@kernel
def _add_to_rate(rate: Floats, kept: float, counts: Words) -> None:
    for row in range(rate.shape[0]):
        for column in range(rate.shape[1]):
            fired = np.float32(counts[0, row, column]) + np.float32(counts[1, row, column])
            rate[row, column] = rate[row, column] * np.float32(kept) + fired


@kernel
def _cool(
    counts: Words, rate: Floats, usual: Floats, hot_s: Floats, span_s: float
) -> tuple[Floats, Floats, int]:
    """Return the net and total counts of all but hot pixels, and the events that those fired."""
    net, total, hot = np.empty_like(rate), np.empty_like(rate), np.float32(0)
    for row in range(rate.shape[0]):
        for column in range(rate.shape[1]):
            limit = np.float32(_HOT_RATIO) * usual[row, column] + np.float32(_HOT_COUNT)
            left_s = max(hot_s[row, column] - np.float32(span_s), np.float32(0))
            left_s = np.float32(_HOT_FOR_S) if rate[row, column] > limit else left_s
            hot_s[row, column], kept = left_s, np.float32(left_s <= 0)
            darker, brighter = (
                np.float32(counts[0, row, column]),
                np.float32(counts[1, row, column]),
            )
            net[row, column] = (brighter - darker) * kept
            total[row, column] = (brighter + darker) * kept
            hot += (brighter + darker) * (np.float32(1) - kept)
    return net, total, int(hot)


@kernel
def _support(net: Floats, around: Floats, elsewhere: Floats) -> tuple[Floats, Ints]:
    """Return the supported counts, and three sums: pixels supported, by chance, and events kept.

    Chance is the support that a pixel would get from the neighbours of one `elsewhere`.
    """
    supported = np.empty_like(net)
    agreeing = by_chance = kept = np.float32(0)
    for row in range(net.shape[0]):
        for column in range(net.shape[1]):
            size = abs(net[row, column])
            least = max(np.float32(_SUPPORT) * size, np.float32(1))
            agrees = np.float32(net[row, column] * around[row, column] >= least)
            by_chance += np.float32(net[row, column] * elsewhere[row, column] >= least)
            supported[row, column] = size * agrees
            agreeing, kept = agreeing + agrees, kept + size * agrees
    return supported, np.array([agreeing, by_chance, kept]).astype(np.int32)
