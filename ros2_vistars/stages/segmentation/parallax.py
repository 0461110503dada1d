"""What flow says of each cell of the polar grid, and of each range at which something may stand.

Inverse depth is written as a dip here: that of the floor at the same range. So a flow cell lies on
the floor if the two dips agree, and on an upright thing if its own equals that of the thing's foot.
"""

import math
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.lanes import WIDTH, Lanes, load, positive, store
from ros2_vistars.core.records import Flow, SelfMotion
from ros2_vistars.stages.segmentation import channels
from ros2_vistars.stages.segmentation.polar import FEET, FOOT_DIPS, RAYS, ROWS, row_at

# Planes of the table of flow cells. RAY and ROW are places on the polar grid, as fractions.
# FOOT is the inverse range as a dip, and FOOT_SD its standard deviation. MISFIT is the chi-square
# against the best still surface. STANDING is from 0 to 1, as `channels.FIXED` describes.
RAY, ROW, DIP, FOOT, FOOT_SD, MISFIT, STANDING = range(7)

# Planes of the support for something at each range. LOW is up to half the camera's height, HIGH
# from there to the robot's top, and OVER above that. BENEATH is its mirror image. Among the cells
# that it would hide, FARTHER counts those that show something behind it, and NEARER before it.
LOW, HIGH, OVER, BENEATH, FARTHER, NEARER = range(6)
SUPPORTS = 6

_PITCH_SD = 0.007  # rad: the camera shakes about its tracked pitch
_SCALE_SD = 0.04  # of a range, from the wheels and the camera's height
_USEFUL_SD = 0.2  # a cell that gives its range to this share counts for a half
_FLOW_SD_PX = 0.08  # the least error of a flow vector
_WARP_SHARE = 0.03  # and its error as a share of its length
_ASTRAY_CHI2 = 25.0  # a misfit that is as likely to be a mover as a bad match
_NEAREST_HEIGHTS = 0.6  # no still surface comes nearer than this many camera heights
_FOOT_DIPS = FOOT_DIPS[None].copy()
_FOOT_RANGES = 1 / _FOOT_DIPS


class Band(NamedTuple):
    """The heights that stop the robot, in camera heights, and how strictly flow must fit."""

    lowest: float
    highest: float
    sigmas: float


def flow_cells(flow: Flow, motion: SelfMotion, bearings: Floats) -> Floats:
    """Return the table (7, cells). FOOT is NaN where flow gives no range."""
    turn_variance = float(motion.turn_covariance.trace())
    return _flow_cells(
        (flow.xy, motion.parallax_px, flow.precision, flow.flow_px),
        (motion.inverse_depth, motion.inverse_depth_variance),
        flow.camera.pinhole,
        (motion.mount.rotation(), motion.travel_m),
        (motion.mount.height_m, turn_variance, float(motion.travel_sd_m)),
        (float(bearings[0]), float(bearings[1] - bearings[0])),
    )


@inlined
def _misfit(
    flow: tuple[float, float],
    per_inverse_depth: tuple[float, float],
    precision: tuple[float, float, float],
    nearest: float,
    slack: float,
) -> float:
    """Return the chi-square of a flow against the best inverse depth from 0 to `nearest`."""
    (u, v), (du, dv), (xx, xy, yy) = flow, per_inverse_depth, precision
    det = max(xx * yy - xy * xy, 0.0)
    scale = 1 / (1 + slack * (xx + yy) + slack * slack * det)
    xx, xy, yy = (xx + slack * det) * scale, xy * scale, (yy + slack * det) * scale
    px, py = xx * du + xy * dv, xy * du + yy * dv
    best = min(max((px * u + py * v) / (px * du + py * dv + 1e-12), 0.0), nearest)
    u, v = u - best * du, v - best * dv
    return xx * u * u + 2 * xy * u * v + yy * v * v


@kernel
def _flow_cells(
    vectors: tuple[Floats, Floats, Floats, Floats],
    depths: tuple[Floats, Floats],
    pinhole: tuple[float, ...],
    motion: tuple[Doubles, Doubles],
    scales: tuple[float, float, float],
    rays: tuple[float, float],
) -> Floats:
    (xy, parallax_px, precision, flow_px), (inverse_depth, variance) = vectors, depths
    (m, travel_m), (height_m, turn_variance, travel_sd_m) = motion, scales
    _, _, focal, cx, cy = pinhole
    rows, columns = inverse_depth.shape
    table = np.zeros((7, rows * columns), np.float32)
    for i in range(rows * columns):
        row, column = divmod(i, columns)
        x, y = (xy[row, column, 0] - cx) / focal, (xy[row, column, 1] - cy) / focal
        ahead = m[0, 0] * x + m[0, 1] * y + m[0, 2]
        left = m[1, 0] * x + m[1, 1] * y + m[1, 2]
        down = -(m[2, 0] * x + m[2, 1] * y + m[2, 2])
        per_level = 1 / math.sqrt(ahead * ahead + left * left)
        table[RAY, i] = (math.asin(left * per_level) - rays[0]) / rays[1]
        table[DIP, i], table[ROW, i] = down * per_level, row_at(down * per_level)
        table[FOOT, i] = height_m * per_level * inverse_depth[row, column]
        table[FOOT_SD, i] = height_m * per_level * math.sqrt(variance[row, column])
        xx, yy = float(precision[row, column, 0]), float(precision[row, column, 2])
        if xx + yy == 0:
            continue
        cross = float(precision[row, column, 1])
        u, v = float(parallax_px[row, column, 0]), float(parallax_px[row, column, 1])
        du = (focal * x - u) * travel_m[2] - focal * travel_m[0]
        dv = (focal * y - v) * travel_m[2] - focal * travel_m[1]
        floor = max(down, 0.0) / height_m
        slack = (turn_variance + (travel_sd_m * floor) ** 2) * focal**2 + _FLOW_SD_PX**2
        slack += _WARP_SHARE**2 * (u * u + v * v)
        nearest = max(1 / (_NEAREST_HEIGHTS * height_m), 2 * floor)
        table[MISFIT, i] = _misfit((u, v), (du, dv), (xx, cross, yy), nearest, slack)

        raw_u, raw_v = flow_px[row, column, 0], flow_px[row, column, 1]
        floor_u, floor_v = raw_u - u + floor * du, raw_v - v + floor * dv
        expected = (xx * floor_u**2 + 2 * cross * floor_u * floor_v + yy * floor_v**2) / (xx + yy)
        moved = (xx * raw_u**2 + 2 * cross * raw_u * raw_v + yy * raw_v**2) / (xx + yy)
        table[STANDING, i] = expected / (expected + 4) / (1 + (moved / 0.3**2) ** 2)
    return table


@inlined
def _above(value: Lanes, threshold: float) -> Lanes:
    """Return 0 for heights well under a threshold and 1 well over it, with a ramp between."""
    ramp = (value - threshold) * 8 + 0.5
    return positive(ramp) - positive(ramp - 1)


@inlined
def _add(sums: Floats, plane: int, ray: int, first: int, amount: Lanes) -> None:
    store(sums, plane * RAYS + ray, first, load(sums, plane * RAYS + ray, first) + amount)


@inlined
def _spread(plane: Floats, reach: float, out: Floats) -> None:
    """Share each ray's counts with the rays that the same flow cells cover."""
    out[:] = 0.0
    for shift in range(-int(reach), int(reach) + 1):
        weight = np.float32(1 - abs(shift) / reach)
        for row in range(len(out)):
            source, target = plane[row, max(shift, 0) :], out[row, max(-shift, 0) :]
            for ray in range(RAYS - abs(shift)):
                target[ray] += weight * source[ray]


@kernel
def weigh(cells: Floats, band: Band, cell_rays: float, out: Floats) -> Floats:
    """Fill in the flow channels of `out`. Return the support (SUPPORTS, feet, RAYS).

    `cell_rays` is the width of a flow cell, in rays.
    """
    sums = np.zeros((SUPPORTS * RAYS, len(FEET)), np.float32)
    planes = np.zeros((channels.COUNT, ROWS, RAYS), np.float32)
    sunken = np.zeros(cells.shape[1], np.float32)
    tolerance = band.sigmas**2 / 2
    for i in range(cells.shape[1]):
        ray, row = int(cells[RAY, i] + 1.5) - 1, int(max(cells[ROW, i], 2.0))
        if not (0 <= ray < RAYS and row < ROWS):
            continue
        dip, foot = cells[DIP, i], cells[FOOT, i]
        astray = cells[MISFIT, i] ** 2 / (cells[MISFIT, i] ** 2 + _ASTRAY_CHI2**2)
        planes[channels.ASTRAY, row, ray] += astray
        planes[channels.FIXED, row, ray] += cells[STANDING, i]
        if not cells[FOOT_SD, i] > 0:
            continue
        variance = cells[FOOT_SD, i] ** 2 + (_SCALE_SD * foot) ** 2 + 0.001**2
        floor = max(dip, 0.0)
        on_floor = 1 / (1 + (foot - floor) ** 2 / (tolerance * (variance + _PITCH_SD**2))) ** 2
        sure = (1 - astray) / (1 + variance / (_USEFUL_SD * max(floor, foot, 0.02)) ** 2)
        planes[channels.ON_FLOOR, row, ray] += sure * on_floor * (dip > 0.02)
        if foot > floor:
            planes[channels.RAISED, row, ray] += sure * (1 - on_floor)
        elif dip > 0:
            sunken[i] = sure * (1 - on_floor)
            planes[channels.SUNKEN, row, ray] += sunken[i]
            planes[channels.DISTANT, row, ray] += sunken[i] * (foot < 0.25 * dip)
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
    support = np.empty((SUPPORTS, len(FEET), RAYS), np.float32)
    for plane in range(SUPPORTS):
        _spread(sums[plane * RAYS : (plane + 1) * RAYS].T.copy(), reach, support[plane])
    for i in range(cells.shape[1]):
        if sunken[i] > 0.05 and cells[FOOT, i] > 0:
            ray, row = int(cells[RAY, i] + 1.5) - 1, int(cells[ROW, i])
            foot = min(max(FEET[0] - int(row_at(cells[FOOT, i]) + 0.5), 0), len(FEET) - 1)
            upright = support[LOW, foot, ray] + support[HIGH, foot, ray] + support[OVER, foot, ray]
            planes[channels.MIRRORED, row, ray] += sunken[i] * upright / (upright + 0.5)
    for channel in range(channels.FIRST_OF_FLOW, channels.COUNT):
        _spread(planes[channel], reach, out[channel])
    return support
