"""What flow says of each cell of the polar grid, and of each range at which something may stand."""

from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.lanes import WIDTH, Lanes, load, load_down, positive, store
from ros2_vistars.stages.segmentation import channels
from ros2_vistars.stages.segmentation.flow_cells import (
    DIP,
    FOOT,
    FOOT_SD,
    MISFIT,
    RAY,
    ROW,
    STANDING,
)
from ros2_vistars.stages.segmentation.lines import MARGIN, PADDED, spread
from ros2_vistars.stages.segmentation.polar import FEET, FOOT_DIPS, RAYS, ROWS, row_at

# Planes of the support for something at each range. LOW is up to half the camera's height, HIGH
# from there to the robot's top, and OVER above that. BENEATH is its mirror image. Among the cells
# that it would hide, FARTHER counts those that show something behind it, and NEARER before it.
LOW, HIGH, OVER, BENEATH, FARTHER, NEARER = range(6)
SUPPORTS = 6

_PITCH_SD = 0.007  # rad: the camera shakes about its tracked pitch
_SCALE_SD = 0.04  # of a range, from the wheels and the camera's height
_USEFUL_SD = 0.2  # a cell that gives its range to this share counts for a half
_ASTRAY_CHI2 = 25.0  # a misfit that is as likely to be a mover as a bad match
_SHARED_SD = 0.1  # of a range: the error that does not average out over a surface's cells
_CHANNELS = channels.COUNT - channels.FIRST_OF_FLOW  # the flow's, which are counted from 0 here
_ON_FLOOR, _RAISED, _SUNKEN, _DISTANT, _MIRRORED, _ASTRAY, _FIXED, _PRECISION, _INVERSE_RANGE = (
    range(_CHANNELS)
)
_FOOT_DIPS = FOOT_DIPS[None].copy()
_FOOT_RANGES = 1 / _FOOT_DIPS


class Band(NamedTuple):
    """The heights that stop the robot, in camera heights, and how strictly flow must fit."""

    lowest: float
    highest: float
    sigmas: float


@inlined
def _above(value: Lanes, threshold: float) -> Lanes:
    """Return 0 for heights well under a threshold and 1 well over it, with a ramp between."""
    ramp = (value - threshold) * 8 + 0.5
    return positive(ramp) - positive(ramp - 1)


@inlined
def _add(sums: Floats, plane: int, ray: int, first: int, amount: Lanes) -> None:
    store(sums, plane * RAYS + ray, first, load(sums, plane * RAYS + ray, first) + amount)


@kernel
def weigh(cells: Floats, band: Band, cell_rays: float, out: Floats) -> Floats:
    """Fill in the flow channels of `out`. Return the support (SUPPORTS, feet, RAYS).

    `cell_rays` is the width of a flow cell, in rays.
    """
    sums = np.zeros((SUPPORTS * RAYS, len(FEET)), np.float32)
    counts = np.zeros((_CHANNELS, ROWS, PADDED), np.float32)
    sunken = np.zeros(cells.shape[1], np.float32)
    tolerance = band.sigmas**2 / 2
    for i in range(cells.shape[1]):
        ray, row = int(cells[RAY, i] + 1.5) - 1, int(max(cells[ROW, i], 2.0))
        if not (0 <= ray < RAYS and row < ROWS):
            continue
        dip, foot = cells[DIP, i], cells[FOOT, i]
        astray = cells[MISFIT, i] ** 2 / (cells[MISFIT, i] ** 2 + _ASTRAY_CHI2**2)
        counts[_ASTRAY, row, MARGIN + ray] += astray
        counts[_FIXED, row, MARGIN + ray] += cells[STANDING, i]
        if not cells[FOOT_SD, i] > 0:
            continue
        variance = cells[FOOT_SD, i] ** 2 + (_SCALE_SD * foot) ** 2 + 0.001**2
        floor = max(dip, 0.0)
        on_floor = 1 / (1 + (foot - floor) ** 2 / (tolerance * (variance + _PITCH_SD**2))) ** 2
        sure = (1 - astray) / (1 + variance / (_USEFUL_SD * max(floor, foot, 0.02)) ** 2)
        counts[_ON_FLOOR, row, MARGIN + ray] += sure * on_floor * (dip > 0.02)
        precision = (1 - astray) / (variance + (_SHARED_SD * foot) ** 2 + _PITCH_SD**2)
        counts[_PRECISION, row, MARGIN + ray] += precision
        counts[_INVERSE_RANGE, row, MARGIN + ray] += precision * foot
        if foot > floor:
            counts[_RAISED, row, MARGIN + ray] += sure * (1 - on_floor)
        elif dip > 0:
            sunken[i] = sure * (1 - on_floor)
            counts[_SUNKEN, row, MARGIN + ray] += sunken[i]
            counts[_DISTANT, row, MARGIN + ray] += sunken[i] * (foot < 0.25 * dip)
        for first in range(0, len(FEET), WIDTH):
            per_dip = load(_FOOT_RANGES, 0, first)
            height, excess = 1 - dip * per_dip, foot - load(_FOOT_DIPS, 0, first)
            fit = 1 / (1 + excess * excess * (1 / (tolerance * variance)))
            sharp = (1 - astray) / (1 + per_dip * per_dip * (variance / _USEFUL_SD**2))
            support = fit * fit * sharp * (1 - on_floor)
            raised, tall = _above(height, band.lowest), _above(height, band.highest)
            middle = _above(height, 0.5)
            _add(sums, LOW, ray, first, support * positive(raised - middle))
            _add(sums, HIGH, ray, first, support * (middle - tall))
            _add(sums, OVER, ray, first, support * tall)
            _add(sums, BENEATH, ray, first, support * (1 - _above(height, -band.lowest)))
            against, nearer = (
                (1 - fit) * (1 - fit) * sharp * (raised - tall),
                _above(excess * 99, 0),
            )
            _add(sums, FARTHER, ray, first, against * (1 - nearer))
            _add(sums, NEARER, ray, first, against * nearer)

    reach = max(cell_rays, 1.0) + 0.4
    by_foot = np.zeros((SUPPORTS * len(FEET), PADDED), np.float32)
    for line in range(len(by_foot)):
        plane, at = divmod(line, len(FEET))
        for ray in range(0, RAYS, WIDTH):
            store(by_foot, line, MARGIN + ray, load_down(sums, plane * RAYS + ray, at))
    support = np.empty((SUPPORTS, len(FEET), RAYS), np.float32)
    spread(by_foot, reach, support.reshape(-1, RAYS))
    for i in range(cells.shape[1]):
        if sunken[i] > 0.05 and cells[FOOT, i] > 0:
            ray, row = int(cells[RAY, i] + 1.5) - 1, int(cells[ROW, i])
            at = min(max(FEET[0] - int(row_at(cells[FOOT, i]) + 0.5), 0), len(FEET) - 1)
            upright = support[LOW, at, ray] + support[HIGH, at, ray] + support[OVER, at, ray]
            counts[_MIRRORED, row, MARGIN + ray] += sunken[i] * upright / (upright + 0.5)
    spread(counts.reshape(-1, PADDED), reach, out[channels.FIRST_OF_FLOW :].reshape(-1, RAYS))
    return support
