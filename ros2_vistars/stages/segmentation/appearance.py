"""What each cell looks like, and how like the floor that is.

The floor's looks are learned while driving, from cells whose flow says that they are floor.
"""

import math
from typing import Any

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.lanes import WIDTH, load, log, store
from ros2_vistars.stages.segmentation import channels, polar
from ros2_vistars.stages.segmentation.polar import RAYS, ROWS

_BLACK = 8.0  # grey levels added before a logarithm, so that the dark is not all noise
_CLIPPING = np.float32(225)  # above this grey level, a cell is partly clipped
_SMOOTHEST = 1.5  # added to texture before its logarithm, for the same reason
_MIDDLING = 40.0  # grey levels are divided by this, to lie within the range of `lanes.log`
_BINS = 32  # on each axis of a histogram
# For each axis: its channel, its lowest value, and its bins for each unit. They go in pairs.
_AXES = (
    (channels.BRIGHTNESS, 2.0, 9.0),
    (channels.TEXTURE, -1.0, 5.0),
    (channels.REDNESS, -1.0, 16.0),
    (channels.BLUENESS, -1.5, 13.0),
)
_USUAL = 0.002  # a bin that holds this share of the floor is half way to being usual
_LESSON_CELLS = 400.0  # so many cells of confirmed floor count as much as all earlier ones
_FASTEST_LEARNING = 0.25  # the largest share of a histogram that one look replaces
_NEAREST_ROWS = 4  # with no flow to say so, the lowest rows of the view are the likeliest floor
_NEAREST_WEIGHT = 0.05  # and each of their cells counts for this, against 1 for flow's
_AT_REST = 0.1  # times this while the robot does not advance, since it may be facing a wall


class Appearance:
    """Fills in the picture's channels, and keeps the floor's histograms and the previous look."""

    def __init__(self, faintest_contour: float) -> None:
        self._faintest = faintest_contour
        self._floor = np.zeros((_BINS, _BINS, 2), np.float32)
        self._before = np.zeros((2, ROWS, RAYS), np.float32)

    def describe(
        self, planes: Floats, noise: float, turned_rays: float, advances: bool, out: Floats
    ) -> None:
        """Write the channels of `polar.sample`'s planes to `out`, whose flow channels are ready.

        `noise` is in grey levels. `turned_rays` is the turn to the left since the last call.
        """
        _describe(planes, noise, self._faintest, out)
        _compare(out, self._before, turned_rays)
        bins, lesson, cells = _lesson(out, _NEAREST_WEIGHT * (1.0 if advances else _AT_REST))
        share = min(cells / (cells + _LESSON_CELLS), _FASTEST_LEARNING)
        if not self._floor.any():
            share = 1.0
        smooth = cv2.GaussianBlur(lesson, (3, 3), 0)
        cv2.addWeighted(self._floor, 1 - share, smooth, share / (cells or 1), 0.0, self._floor)
        _look_up(self._floor, bins, out)


@inlined
def _take_logs(planes: Floats, noise: float, logs: Floats) -> None:
    """Take the logarithm of all but the first plane. Both arrays are (planes, cells)."""
    for plane in range(polar.GREY, len(planes)):
        is_texture = plane == polar.ROUGHNESS
        gain, offset = (_BLACK / 2 / (noise + 1), _SMOOTHEST) if is_texture else (1.0, _BLACK)
        for i in range(0, planes.shape[1], WIDTH):
            scaled = (load(planes, plane, i) * gain + offset) * (1 / _MIDDLING)
            store(logs, plane, i, log(scaled) + math.log(_MIDDLING))


@inlined
def _saturated(value: float, half: Any) -> float:
    """Map 0 to 0, `half` to a half and infinity to 1."""
    return value * value / (value * value + half * half)


@kernel
def _describe(planes: Floats, noise: float, faintest: float, out: Floats) -> None:
    logs = np.empty_like(planes)
    _take_logs(planes.reshape(len(planes), -1), noise, logs.reshape(len(planes), -1))
    seen, grey, bright = planes[polar.SEEN], planes[polar.GREY], logs[polar.GREY]
    for row in range(ROWS):
        above = max(row - 1, 0)
        for ray in range(RAYS):
            green = logs[polar.GREEN, row, ray]
            out[channels.SEEN, row, ray] = seen[row, ray]
            out[channels.BRIGHTNESS, row, ray] = bright[row, ray]
            out[channels.REDNESS, row, ray] = logs[polar.RED, row, ray] - green
            out[channels.BLUENESS, row, ray] = logs[polar.BLUE, row, ray] - green
            out[channels.TEXTURE, row, ray] = logs[polar.ROUGHNESS, row, ray] - np.float32(1.4)
        for ray in range(RAYS):
            least = np.float32(faintest) * (np.float32(0.5) + grey[row, ray] / np.float32(160))
            step = _saturated(grey[row, ray] - grey[above, ray], least)
            out[channels.CLIPPED, row, ray] = max(grey[row, ray] - _CLIPPING, np.float32(0)) / (
                255 - _CLIPPING
            )
            out[channels.STEP, row, ray] = step * seen[above, ray]
        for ray in range(RAYS):
            right = max(ray - 1, 0) if seen[row, max(ray - 1, 0)] else ray
            left = min(ray + 1, RAYS - 1) if seen[row, min(ray + 1, RAYS - 1)] else ray
            slope = bright[row, left] - bright[row, right]
            out[channels.SLOPE, row, ray] = slope / (abs(slope) + np.float32(0.1))
            right = max(ray - 2, 0) if seen[row, max(ray - 2, 0)] else ray
            left = min(ray + 2, RAYS - 1) if seen[row, min(ray + 2, RAYS - 1)] else ray
            to_left = bright[row, ray] - bright[row, left]
            to_right = bright[row, ray] - bright[row, right]
            ridge = max(min(to_left, to_right), min(max(to_left, to_right), np.float32(0)))
            out[channels.RIDGE, row, ray] = ridge / (abs(ridge) + np.float32(0.1))


@kernel
def _compare(out: Floats, before: Floats, turned_rays: float) -> None:
    """Measure the change in brightness since `before`, less the turn and any change of exposure."""
    seen, bright, change = out[channels.SEEN], out[channels.BRIGHTNESS], out[channels.CHANGE]
    whole = math.floor(turned_rays)
    part = np.float32(turned_rays - whole)
    first, last = min(max(-whole, 0), RAYS), max(min(RAYS - 1 - whole, RAYS), 0)
    change[:] = 0.0
    known = np.zeros((ROWS, RAYS), np.float32)
    summed, count = np.float32(0), np.float32(1)
    for row in range(ROWS):
        for ray in range(first, last):
            at = ray + whole
            was = before[0, row, at] + part * (before[0, row, at + 1] - before[0, row, at])
            known[row, ray] = seen[row, ray] * before[1, row, at] * before[1, row, at + 1]
            change[row, ray] = bright[row, ray] - was
            summed, count = summed + known[row, ray] * change[row, ray], count + known[row, ray]
    for row in range(ROWS):
        for ray in range(RAYS):
            changed = _saturated(change[row, ray] - summed / count, np.float32(0.12))
            change[row, ray] = known[row, ray] * changed
            before[0, row, ray], before[1, row, ray] = bright[row, ray], seen[row, ray]


@kernel
def _lesson(out: Floats, nearest_weight: float) -> tuple[Bytes, Floats, float]:
    """Return each cell's bins (4, ROWS, RAYS), this look's floor histograms, and their weight."""
    bins = np.empty((len(_AXES), ROWS, RAYS), np.uint8)
    for axis, (channel, lowest, per_unit) in enumerate(_AXES):
        for row in range(ROWS):
            for ray in range(RAYS):
                place = (out[channel, row, ray] - np.float32(lowest)) * np.float32(per_unit)
                bins[axis, row, ray] = min(max(place, np.float32(0)), np.float32(_BINS - 1))
    lesson, cells = np.zeros((_BINS, _BINS, 2), np.float32), 0.0
    for ray in range(RAYS):
        rows_up = 0
        for row in range(ROWS - 1, polar.FEET[-1], -1):
            if out[channels.SEEN, row, ray]:
                weight = out[channels.ON_FLOOR, row, ray]
                weight += nearest_weight * (rows_up < _NEAREST_ROWS)
                lesson[bins[0, row, ray], bins[1, row, ray], 0] += weight
                lesson[bins[2, row, ray], bins[3, row, ray], 1] += weight
                cells, rows_up = cells + weight, rows_up + 1
    return bins, lesson, cells


@kernel
def _look_up(floor: Floats, bins: Bytes, out: Floats) -> None:
    usual = floor / (floor + np.float32(_USUAL))
    for row in range(ROWS):
        for ray in range(RAYS):
            out[channels.FLOOR_GREY, row, ray] = usual[bins[0, row, ray], bins[1, row, ray], 0]
            out[channels.FLOOR_COLOUR, row, ray] = usual[bins[2, row, ray], bins[3, row, ray], 1]
