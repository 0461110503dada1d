"""Scanning in software: from where would this view excite a compartment's KCs most?

A KC fires the sooner the more its summed input exceeds its twin's, so that difference ranks KCs
with no simulation. Turning shifts every KC alike. Stepping aside or ahead shifts each by the
nearness of what it saw, which is what tells the three apart.
"""

import math

import cv2
import numpy as np

from ros2_vistars.core import lanes
from ros2_vistars.core.arrays import Bytes, Doubles, Floats, Ints
from ros2_vistars.core.camera import Camera
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.route import CLUSTERS, KINDS, NEARNESS_PER_M, TAPS, Route
from ros2_vistars.stages.route.circuit import (
    CLUSTER_COUNT,
    COLUMN_STRIDE,
    FIRST_COLUMN,
    FIRST_ROW,
    ROW_STRIDE,
    TAP_STRIDE,
)
from ros2_vistars.stages.route.retina import COLUMNS, ROWS, floor_row, sight_lines

SHIFT_BLOCK, WIDEST_SHIFTS = 2 * lanes.WIDTH, 64
MOST_NOD = 4

_PAD = WIDEST_SHIFTS
_CLUSTER_ROWS = FIRST_ROW + ROW_STRIDE * np.arange(CLUSTERS[0])[:, None]
_PAIRS = KINDS // 2
_FEWEST_CELLS = 120  # a compartment with fewer learnt KCs in sight cannot score fully
_QUIET_DRIVE = 0.5
_PHASES = 2


class Scanner:
    """Scans the compartments of one route."""

    def __init__(self, route: Route, camera: Camera) -> None:
        field, self._route = route.field, route
        self._rise_m = float(camera.mount.height_m - route.camera.mount.height_m)
        self._skyline = floor_row(field) > _CLUSTER_ROWS
        self.column_rad = 2 * field.half_width_rad / COLUMNS
        row_slope = (field.top_slope - field.bottom_slope) / ROWS
        self._grid = (field.half_width_rad, self.column_rad, field.top_slope, row_slope)
        rows, columns = np.indices((ROWS, COLUMNS), dtype=float)
        azimuth_rad, slope = sight_lines(field, rows, columns)
        lines = np.array([np.cos(azimuth_rad), np.sin(azimuth_rad), slope, azimuth_rad], np.float32)
        self._pixel_lines = lines.reshape(4, -1)
        centres = lines[:, FIRST_ROW::ROW_STRIDE, FIRST_COLUMN::COLUMN_STRIDE]
        self._cluster_lines = centres[:, : CLUSTERS[0], : CLUSTERS[1]].reshape(4, -1).copy()

    def around(
        self, contrast: Floats, compartment: int, eye: Pose, offsets_m: Doubles, shifts: int
    ) -> Floats:
        """Return the summed drive (offsets, shifts) of a compartment's KCs.

        `eye` is a guess at the camera's pose, seen from where it was when teaching. Offsets
        (n, 2) are from there, in its axes, and shift k is a turn of `k - shifts / 2` columns.
        """
        if shifts % SHIFT_BLOCK or not 0 < shifts <= WIDEST_SHIFTS:
            raise ValueError(f"cannot scan {shifts} shifts")
        # A step of several centimetres moves far floor by only a row, so half rows count too.
        drive = _drive(self.as_taught(contrast, compartment, eye), self._route.wiring, _PHASES)
        cells = (self._cluster_lines, self._nearness(compartment, CLUSTERS))
        kinds = self._route.synapses[compartment].ravel()
        x_m, y_m, yaw_rad = map(float, eye)
        return _around(drive, kinds, cells, self._grid, offsets_m, (x_m, y_m, yaw_rad), shifts)

    def nods(self, contrast: Floats, compartment: int, eye: Pose) -> Floats:
        """Return the skyline's best mean drive with the view from MOST_NOD rows high to as low."""
        drive = _drive(self.as_taught(contrast, compartment, eye), self._route.wiring, 1)
        synapses = self._route.synapses[compartment] * self._skyline
        return _nods(drive, synapses)

    def sweep(self, contrast: Floats, compartments: Ints) -> tuple[Floats, Floats]:
        """Return each compartment's peak of mean drive over turns alone, and the turn there."""
        drive = _drive(contrast, self._route.wiring, 1)
        scores, shifts = _sweep(drive, self._route.synapses, compartments)
        return scores, shifts * np.float32(self.column_rad)

    def as_taught(self, contrast: Floats, compartment: int, eye: Pose) -> Floats:
        """Return the contrast as it would look from the compartment's own viewpoint."""
        cells = (self._pixel_lines, self._nearness(compartment, (ROWS, COLUMNS)))
        x_m, y_m, yaw_rad = map(float, eye)
        maps = np.empty((2, ROWS * COLUMNS), np.float32)
        _project(cells, self._grid, (x_m, y_m, yaw_rad, self._rise_m), maps)
        rows, columns = maps.reshape(2, ROWS, COLUMNS)
        return np.asarray(cv2.remap(contrast, columns, rows, cv2.INTER_LINEAR), np.float32)

    def _nearness(self, compartment: int, shape: tuple[int, int]) -> Floats:
        coarse = self._route.nearness[compartment] * np.float32(NEARNESS_PER_M)
        return np.asarray(cv2.resize(coarse, shape[::-1]), np.float32).ravel()


_Grid = tuple[float, float, float, float]  # left azimuth, a column's; top slope, a row's


@kernel
def _drive(contrast: Floats, wiring: Floats, phases: int) -> Floats:
    """Return (pairs * ROWS * phases, padded columns): about 1 for the KC that would fire first.

    Each row of the retina gives this many, evenly spaced.
    """
    rows = ROWS * phases
    drive = np.zeros((_PAIRS * rows, COLUMNS + 2 * _PAD), np.float32)
    for left in range(0, COLUMNS - 2 * FIRST_COLUMN, lanes.WIDTH):
        at = _PAD + FIRST_COLUMN + left
        for row in range(FIRST_ROW, ROWS - FIRST_ROW):
            for pair in range(_PAIRS):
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
            for line in range(row, _PAIRS * rows, rows):
                power += lanes.load(drive, line, at) * lanes.load(drive, line, at)
            scale = 1.0 / lanes.root(power * (3.0 / _PAIRS) + _QUIET_DRIVE**2)
            for line in range(row, _PAIRS * rows, rows):
                lanes.store(drive, line, at, lanes.load(drive, line, at) * scale)
    return drive


@kernel
def _project(
    cells: tuple[Floats, Floats], grid: _Grid, place: tuple[float, ...], maps: Floats
) -> None:
    """Fill in the rows and columns at which sight lines, with their nearness, show from a place.

    That is ahead, left, yaw and rise.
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
        maps[0, i] = (
            top - (lines[2, i] - np.float32(place[3]) * nearness[i]) / reach
        ) * per_slope - half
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
    synapses: Bytes,
    cells: tuple[Floats, Floats],
    grid: _Grid,
    offsets_m: Doubles,
    guess: tuple[float, float, float],
    shifts: int,
) -> Floats:
    maps = np.empty((2, CLUSTER_COUNT), np.float32)
    _project(cells, grid, (*guess, 0.0), maps)
    # Cells at the rim would slip out of sight on one side only, and pull the peak to the other.
    rim = FIRST_COLUMN + 2 if shifts == SHIFT_BLOCK else -shifts // 4
    used = [
        i
        for i in range(CLUSTER_COUNT)
        if synapses[i] & 15
        and abs(maps[0, i] - (ROWS - 1) / 2) < ROWS / 2 - FIRST_ROW - 1
        and abs(maps[1, i] - (COLUMNS - 1) / 2) < COLUMNS / 2 - rim
    ]
    kept = (np.empty((4, len(used)), np.float32), np.empty(len(used), np.float32))
    kinds, rows = np.empty(len(used), np.int32), np.empty((3, len(used)), np.int32)
    for i, cell in enumerate(used):
        for line in range(4):
            kept[0][line, i] = cells[0][line, cell]
        kept[1][i], kinds[i] = cells[1][cell], (synapses[cell] & 15) - 1
        rows[2, i] = 1 - 2 * (kinds[i] & 1)
    sums = np.empty((len(offsets_m), shifts), np.float32)
    cos, sin = math.cos(guess[2]), math.sin(guess[2])
    for index in range(len(offsets_m)):
        x, y = offsets_m[index, 0], offsets_m[index, 1]
        _project(kept, grid, (cos * x - sin * y, sin * x + cos * y, 0.0, 0.0), maps)
        for i in range(len(used)):
            row = np.int32(maps[0, i] * np.float32(_PHASES) + np.float32(0.5))
            row = min(max(row, np.int32(0)), np.int32(ROWS * _PHASES - 1))
            first = np.int32(maps[1, i] + np.float32(_PAD + 0.5 - shifts // 2))
            rows[0, i] = (kinds[i] >> 1) * ROWS * _PHASES + row
            rows[1, i] = min(max(first, np.int32(0)), np.int32(COLUMNS + _PAD))
        _add_up(drive, rows, len(used), sums, index)
    return sums


@inlined
def _list_cells(synapses: Bytes, nod: int, rows: Ints) -> int:
    """Fill in `_add_up`'s cells for the widest turns of one compartment, and count them."""
    count = 0
    for row in range(CLUSTERS[0]):
        line = min(max(FIRST_ROW + row * ROW_STRIDE + nod, 0), ROWS - 1)
        for column in range(CLUSTERS[1]):
            kind = (synapses[row, column] & 15) - 1
            rows[0, count] = (kind >> 1) * ROWS + line
            rows[1, count] = _PAD - WIDEST_SHIFTS // 2 + FIRST_COLUMN + column * COLUMN_STRIDE
            rows[2, count] = 1 - 2 * (kind & 1)
            count += kind >= 0
    return count


@kernel
def _nods(drive: Floats, synapses: Bytes) -> Floats:
    scores = np.empty(2 * MOST_NOD + 1, np.float32)
    rows, sums = np.empty((3, CLUSTER_COUNT), np.int32), np.empty((1, WIDEST_SHIFTS), np.float32)
    for nod in range(-MOST_NOD, MOST_NOD + 1):
        count = _list_cells(synapses, nod, rows)
        _add_up(drive, rows, count, sums, 0)
        scores[nod + MOST_NOD] = sums.max() / max(count, _FEWEST_CELLS)
    return scores


@kernel
def _sweep(drive: Floats, synapses: Bytes, compartments: Ints) -> tuple[Floats, Floats]:
    scores = np.empty(len(compartments), np.float32)
    shifts = np.empty(len(compartments), np.float32)
    rows, sums = np.empty((3, CLUSTER_COUNT), np.int32), np.empty((1, WIDEST_SHIFTS), np.float32)
    for index, compartment in enumerate(compartments):
        count = _list_cells(synapses[compartment], 0, rows)
        _add_up(drive, rows, count, sums, 0)
        best, usual = -math.inf, max(sums.mean(), 0.0)  # level edges match at every turn
        for shift in range(WIDEST_SHIFTS):
            in_sight = 1 - abs(shift - WIDEST_SHIFTS // 2) / COLUMNS
            score = (sums[0, shift] - usual) / (max(count, _FEWEST_CELLS) * math.sqrt(in_sight))
            if score > best:
                best, shifts[index] = score, shift - WIDEST_SHIFTS // 2
        scores[index] = best
    return scores, shifts
