"""Scanning in software: from where would this view excite a compartment's KCs most?

A KC fires the sooner the more its summed input exceeds its twin's, so that difference ranks KCs
with no simulation. Turning shifts every KC alike. Stepping aside or ahead shifts each by the
nearness of what it saw, which is what tells the three apart.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from ros2_vistars.core import lanes
from ros2_vistars.core.arrays import Bytes, Doubles, Floats, Ints
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.route import CLUSTERS, NEARNESS_PER_M, TAPS, Field
from ros2_vistars.models.mushroom_body.circuit import (
    CLUSTER_COUNT,
    COLUMN_STRIDE,
    COLUMNS,
    FIRST_COLUMN,
    FIRST_ROW,
    ROW_STRIDE,
    ROWS,
    TAP_STRIDE,
)
from ros2_vistars.stages.route.retina import floor_row, sight_lines

SHIFT_BLOCK = 2 * lanes.WIDTH  # turns that are summed together, a retinal column apart
WIDEST_SHIFTS = 64  # the number of turns that the widest scan tries, a retinal column apart
MOST_TILT_ROWS = 4  # up or down, by which the camera may have tilted since teaching

_PAD = WIDEST_SHIFTS  # columns on each side of the drive, so that no shift leaves it
_FEWEST_CELLS = 120  # a compartment with fewer learnt KCs in sight cannot score fully
_QUIET_DRIVE = 0.5  # a weaker drive is not amplified
_PHASES = 2  # a step of several centimetres moves far floor by only a row, so half rows count too
_STRIPS = 3  # of the view, side by side; in a sweep each may slide on its own, for parallax
_SLACK = 2  # by this many columns
_SLIDING_COST = 0.05  # of what a slide gains, so that the turn which needs none wins a tie


class Compartment(NamedTuple):
    """What a scan needs of one compartment."""

    kinds: Bytes
    nearness: Bytes
    rise_m: float = 0.0  # of today's camera above the one that taught it


class Scanner:
    """Scans the compartments that were learnt through one field and wiring."""

    def __init__(self, field: Field, wiring: Floats) -> None:
        self._wiring = wiring
        self.skyline_rows = int(
            np.sum(floor_row(field) > np.arange(FIRST_ROW, ROWS - 2, ROW_STRIDE))
        )
        self.column_rad = 2 * field.half_width_rad / COLUMNS
        row_slope = (field.top_slope - field.bottom_slope) / ROWS
        self._grid = (field.half_width_rad, self.column_rad, field.top_slope, row_slope)
        rows, columns = np.indices((ROWS, COLUMNS), dtype=float)
        azimuth_rad, slope = sight_lines(field, rows, columns)
        lines = np.array([np.cos(azimuth_rad), np.sin(azimuth_rad), slope, azimuth_rad], np.float32)
        self._pixel_lines = lines.reshape(4, -1)
        centres = lines[:, FIRST_ROW::ROW_STRIDE, FIRST_COLUMN::COLUMN_STRIDE]
        self._cluster_lines = centres[:, : CLUSTERS[0], : CLUSTERS[1]].reshape(4, -1).copy()

    def as_taught(self, contrast: Floats, taught: Compartment, eye: Pose) -> Floats:
        """Return the contrast as it would look from the compartment's own viewpoint.

        `eye` is a guess at the camera's pose, as seen from where it was when teaching.
        """
        rows, columns = self.pixels_from(taught, eye)
        return np.asarray(cv2.remap(contrast, columns, rows, cv2.INTER_LINEAR), np.float32)

    def pixels_from(self, taught: Compartment, eye: Pose, arm_m: float = 0.0) -> Floats:
        """Return the row and column (2, ROWS, COLUMNS) at which `eye` sees each taught pixel.

        With `arm_m`, the camera swings round `eye` at that distance to face each of them.
        """
        cells = (self._pixel_lines, _nearness(taught, (ROWS, COLUMNS)))
        x_m, y_m, yaw_rad = map(float, eye)
        maps = np.empty((2, ROWS * COLUMNS), np.float32)
        _project(cells, self._grid, (x_m, y_m, yaw_rad, taught.rise_m, float(arm_m)), maps)
        return maps.reshape(2, ROWS, COLUMNS)

    def around(
        self, as_taught: Floats, taught: Compartment, eye: Pose, offsets_m: Doubles, shifts: int
    ) -> Floats:
        """Return the summed drive (offsets, shifts) of the compartment's KCs that `eye` sees.

        Offsets (n, 2) are from `eye`, in its axes. Shift k is a turn of `k - shifts / 2` columns.
        """
        if shifts % SHIFT_BLOCK or not 0 < shifts <= WIDEST_SHIFTS:
            raise ValueError(f"cannot scan {shifts} shifts")
        drive = _drive(as_taught, self._wiring, _PHASES)
        cells = (self._cluster_lines, _nearness(taught, CLUSTERS))
        x_m, y_m, yaw_rad = map(float, eye)
        guess = (x_m, y_m, yaw_rad)
        return _around(drive, taught.kinds.ravel(), cells, self._grid, offsets_m, guess, shifts)

    def tilts(self, as_taught: Floats, taught: Compartment) -> Floats:
        """Return the skyline's best mean drive with the view from MOST_TILT_ROWS high to as low."""
        return _tilts(_drive(as_taught, self._wiring, 1), taught.kinds, self.skyline_rows)

    def sweep(
        self, contrast: Floats, kinds: Bytes, which: Ints, rows: int = CLUSTERS[0]
    ) -> tuple[Floats, Floats]:
        """Return some compartments' peaks of drive over turns alone, and the turns there.

        Only the top `rows` of clusters count. The drive is over the root of their number.
        """
        scores, shifts = _sweep(_drive(contrast, self._wiring, 1), kinds, which, rows)
        return scores, shifts * np.float32(self.column_rad)


def _nearness(taught: Compartment, shape: tuple[int, int]) -> Floats:
    coarse = taught.nearness * np.float32(NEARNESS_PER_M)
    return np.asarray(cv2.resize(coarse, shape[::-1]), np.float32).ravel()


_Grid = tuple[float, float, float, float]  # left azimuth, a column's; top slope, a row's


@kernel
def _drive(contrast: Floats, wiring: Floats, phases: int) -> Floats:
    """Return (pairs * ROWS * phases, padded columns): about 1 for the KC that would fire first.

    Each row of the retina gives this many, evenly spaced.
    """
    rows, pairs = ROWS * phases, len(wiring)
    drive = np.zeros((pairs * rows, COLUMNS + 2 * _PAD), np.float32)
    for left in range(0, COLUMNS - 2 * FIRST_COLUMN, lanes.WIDTH):
        at = _PAD + FIRST_COLUMN + left
        for row in range(FIRST_ROW, ROWS - FIRST_ROW):
            for pair in range(pairs):
                summed = lanes.zeros()
                for y in range(TAPS[0]):
                    for x in range(TAPS[1]):
                        seen = lanes.load(contrast, row - FIRST_ROW + y, left + x * TAP_STRIDE)
                        summed += seen * wiring[pair, y, x]
                line = pair * rows + row * phases
                above = lanes.load(drive, line - phases, at)
                for back in range(phases):
                    lanes.store(drive, line - back, at, summed + (above - summed) * (back / phases))
        for row in range(FIRST_ROW * phases, (ROWS - FIRST_ROW) * phases):
            power = lanes.zeros()
            for line in range(row, pairs * rows, rows):
                power += lanes.load(drive, line, at) * lanes.load(drive, line, at)
            scale = 1.0 / lanes.root(power * (3.0 / pairs) + _QUIET_DRIVE**2)
            for line in range(row, pairs * rows, rows):
                lanes.store(drive, line, at, lanes.load(drive, line, at) * scale)
    return drive


@kernel
def _project(
    cells: tuple[Floats, Floats], grid: _Grid, place: tuple[float, ...], maps: Floats
) -> None:
    """Fill in the rows and columns at which sight lines, with their nearness, show from a place.

    That is ahead, left, yaw, rise and the arm on which the camera swings.
    """
    lines, nearness = cells
    x, y, one = np.float32(place[0]), np.float32(place[1]), np.float32(1)
    left, per_rad = np.float32(grid[0] + place[2]), np.float32(1 / grid[1])
    top, per_slope, half = np.float32(grid[2]), np.float32(1 / grid[3]), np.float32(0.5)
    for i in range(len(nearness)):
        along = max(one - nearness[i] * (x * lines[0, i] + y * lines[1, i]), np.float32(0.05))
        across = nearness[i] * (x * lines[1, i] - y * lines[0, i])
        reach = np.sqrt(along * along + across * across)
        turn = np.float32(3) * across / (reach + reach + along)  # nearly atan2(across, along)
        reach = max(reach - np.float32(place[4]) * nearness[i], np.float32(0.05))
        slope = (lines[2, i] - np.float32(place[3]) * nearness[i]) / reach
        maps[0, i] = (top - slope) * per_slope - half
        maps[1, i] = (left - lines[3, i] - turn) * per_rad - half


@inlined
def _add_up(drive: Floats, cells: Ints, count: int, sums: Floats, index: int) -> None:
    """Sum `cells`' rows of drive, each given as a line, a first column and a sign."""
    for shift in range(0, sums.shape[1], SHIFT_BLOCK):
        low = high = lanes.zeros()
        for i in range(count):
            line, first = np.uint32(cells[0, i]), np.uint32(cells[1, i] + shift)
            low += lanes.load(drive, line, first) * cells[2, i]
            high += lanes.load(drive, line, first + lanes.WIDTH) * cells[2, i]
        lanes.store(sums, index, shift, low)
        lanes.store(sums, index, shift + lanes.WIDTH, high)


@kernel
def _around(
    drive: Floats,
    learnt: Bytes,
    cells: tuple[Floats, Floats],
    grid: _Grid,
    offsets_m: Doubles,
    guess: tuple[float, float, float],
    shifts: int,
) -> Floats:
    maps = np.empty((2, CLUSTER_COUNT), np.float32)
    _project(cells, grid, (*guess, 0.0, 0.0), maps)
    # Cells at the rim would slip out of sight on one side only, and pull the peak to the other.
    rim = FIRST_COLUMN + 2 if shifts == SHIFT_BLOCK else -shifts // 4
    used = [
        i
        for i in range(CLUSTER_COUNT)
        if learnt[i]
        and abs(maps[0, i] - (ROWS - 1) / 2) < ROWS / 2 - FIRST_ROW - 1
        and abs(maps[1, i] - (COLUMNS - 1) / 2) < COLUMNS / 2 - rim
    ]
    kept = (np.empty((4, len(used)), np.float32), np.empty(len(used), np.float32))
    kinds, rows = np.empty(len(used), np.int32), np.empty((3, len(used)), np.int32)
    for i, cell in enumerate(used):
        for line in range(4):
            kept[0][line, i] = cells[0][line, cell]
        kept[1][i], kinds[i] = cells[1][cell], learnt[cell] - 1
        rows[2, i] = 1 - 2 * (kinds[i] & 1)
    sums = np.empty((len(offsets_m), shifts), np.float32)
    cos, sin = math.cos(guess[2]), math.sin(guess[2])
    for index in range(len(offsets_m)):
        x, y = offsets_m[index, 0], offsets_m[index, 1]
        _project(kept, grid, (cos * x - sin * y, sin * x + cos * y, 0.0, 0.0, 0.0), maps)
        for i in range(len(used)):
            row = np.int32(maps[0, i] * np.float32(_PHASES) + np.float32(0.5))
            row = min(max(row, np.int32(0)), np.int32(ROWS * _PHASES - 1))
            first = np.int32(maps[1, i] + np.float32(_PAD + 0.5 - shifts // 2))
            rows[0, i] = (kinds[i] >> 1) * ROWS * _PHASES + row
            rows[1, i] = min(max(first, np.int32(0)), np.int32(COLUMNS + _PAD))
        _add_up(drive, rows, len(used), sums, index)
    return sums


@inlined
def _list_cells(kinds: Bytes, rows: int, columns: tuple[int, int], tilt: int, cells: Ints) -> int:
    """Fill in `_add_up`'s cells for the widest turns of part of a compartment, and count them."""
    count = 0
    for row in range(rows):
        line = min(max(FIRST_ROW + row * ROW_STRIDE + tilt, 0), ROWS - 1)
        for column in range(columns[0], columns[1]):
            kind = np.int32(kinds[row, column]) - 1
            cells[0, count] = (kind >> 1) * ROWS + line
            cells[1, count] = _PAD - WIDEST_SHIFTS // 2 + FIRST_COLUMN + column * COLUMN_STRIDE
            cells[2, count] = 1 - 2 * (kind & 1)
            count += int(kind >= 0)
    return count


@kernel
def _tilts(drive: Floats, kinds: Bytes, rows: int) -> Floats:
    scores = np.empty(2 * MOST_TILT_ROWS + 1, np.float32)
    cells, sums = np.empty((3, CLUSTER_COUNT), np.int32), np.empty((1, WIDEST_SHIFTS), np.float32)
    for tilt in range(-MOST_TILT_ROWS, MOST_TILT_ROWS + 1):
        count = _list_cells(kinds, rows, (0, CLUSTERS[1]), tilt, cells)
        _add_up(drive, cells, count, sums, 0)
        scores[tilt + MOST_TILT_ROWS] = sums.max() / max(count, _FEWEST_CELLS)
    return scores


@kernel
def _sweep(drive: Floats, kinds: Bytes, which: Ints, rows: int) -> tuple[Floats, Floats]:
    scores, shifts = np.empty(len(which), np.float32), np.empty(len(which), np.float32)
    cells, strip = np.empty((3, CLUSTER_COUNT), np.int32), np.empty((1, WIDEST_SHIFTS), np.float32)
    padded = np.full(WIDEST_SHIFTS + 2 * _SLACK, -1e9, np.float32)
    sums = np.empty(WIDEST_SHIFTS, np.float32)
    turns = np.arange(WIDEST_SHIFTS) - WIDEST_SHIFTS // 2
    in_sight, width = np.sqrt(1 - np.abs(turns) / COLUMNS), CLUSTERS[1] // _STRIPS
    for index, compartment in enumerate(which):
        sums[:], total = 0.0, 0
        for left in range(0, CLUSTERS[1], width):
            count = _list_cells(kinds[compartment], rows, (left, left + width), 0, cells)
            _add_up(drive, cells, count, strip, 0)
            total += count
            for shift in range(WIDEST_SHIFTS):
                padded[shift + _SLACK] = strip[0, shift]
            for shift in range(WIDEST_SHIFTS):
                highest = padded[shift]
                for slide in range(1, 2 * _SLACK + 1):
                    highest = padded[shift + slide] if padded[shift + slide] > highest else highest
                sums[shift] += highest + _SLIDING_COST * (padded[shift + _SLACK] - highest)
        best, usual = -math.inf, max(sums.mean(), 0.0)  # level edges match at every turn
        for shift in range(WIDEST_SHIFTS):
            score = (sums[shift] - usual) / in_sight[shift]
            if score > best:
                best, shifts[index] = score, turns[shift]
        scores[index] = best / math.sqrt(max(total, _FEWEST_CELLS / 2))
    return scores, shifts
