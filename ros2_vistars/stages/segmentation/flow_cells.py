"""Placing each flow vector on the polar grid, with its range and its misfit to a still world.

Inverse depth is written as a dip here: that of the floor at the same range. So a flow cell lies on
the floor if the two dips agree, and on an upright thing if its own equals that of the thing's foot.
"""

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.lanes import (
    WIDTH,
    Lanes,
    angle,
    load,
    load_down,
    positive,
    root,
    store,
    where_greater,
)
from ros2_vistars.core.records import Flow, SelfMotion
from ros2_vistars.stages.segmentation.polar import rows_at

# Planes of the table of flow cells. RAY and ROW are places on the polar grid, as fractions.
# FOOT is the inverse range as a dip, and FOOT_SD its standard deviation. MISFIT is the chi-square
# against the best still surface. STANDING is from 0 to 1, as `channels.FIXED` describes.
RAY, ROW, DIP, FOOT, FOOT_SD, MISFIT, STANDING = range(7)

_FLOW_SD_PX = 0.08  # the least error of a flow vector
_WARP_SHARE = 0.03  # and its error as a share of its length
_NEAREST_HEIGHTS = 0.6  # no still surface comes nearer than this many camera heights
_VISIBLE_PX = 2.0  # floor that flows by this much would clearly be seen to
_STILL_PX = 0.3  # and a cell that flows by less than this stands still

_Pair = tuple[Lanes, Lanes]
_Precision = tuple[Lanes, Lanes, Lanes]


def locate(flow: Flow, motion: SelfMotion, bearings: Floats) -> Floats:
    """Return the table (7, cells). FOOT is NaN where flow gives no range."""
    return _locate(
        (flow.xy, motion.parallax_px, flow.precision, flow.flow_px),
        (motion.inverse_depth, motion.inverse_depth_variance),
        flow.camera.pinhole,
        (motion.mount.rotation(), motion.travel_m, motion.turn_covariance),
        (motion.mount.height_m, float(motion.travel_sd_m)),
        bearings,
    )


@inlined
def _weighted_square(vector: _Pair, precision: _Precision) -> Lanes:
    (u, v), (xx, xy, yy) = vector, precision
    return xx * u * u + 2 * xy * u * v + yy * v * v


@inlined
def _misfit(
    flow: _Pair, per_inverse_depth: _Pair, precision: _Precision, nearest: Lanes, slack: Lanes
) -> Lanes:
    """Return the chi-square of a flow against the best inverse depth from 0 to `nearest`."""
    (u, v), (du, dv), (xx, xy, yy) = flow, per_inverse_depth, precision
    det = positive(xx * yy - xy * xy)
    scale = 1 / (1 + slack * (xx + yy) + slack * slack * det)
    xx, xy, yy = (xx + slack * det) * scale, xy * scale, (yy + slack * det) * scale
    px, py = xx * du + xy * dv, xy * du + yy * dv
    best = positive((px * u + py * v) / (px * du + py * dv + 1e-12))
    best = where_greater(best, nearest, nearest, best)
    return _weighted_square((u - best * du, v - best * dv), (xx, xy, yy))


@kernel
def _locate(
    vectors: tuple[Floats, Floats, Floats, Floats],
    depths: tuple[Floats, Floats],
    pinhole: tuple[float, ...],
    motion: tuple[Doubles, Doubles, Doubles],
    scales: tuple[float, float],
    bearings: Floats,
) -> Floats:
    (m, travel_m, turn_covariance), (height_m, travel_sd_m) = motion, scales
    _, _, focal, cx, cy = pinhole
    count = depths[0].size
    xy, parallax_px = vectors[0].reshape(count, 2), vectors[1].reshape(count, 2)
    weights, flow_px = vectors[2].reshape(count, 3), vectors[3].reshape(count, 2)
    inverse_depth, variance = depths[0].reshape(1, count), depths[1].reshape(1, count)
    turn_variance = turn_covariance[0, 0] + turn_covariance[1, 1] + turn_covariance[2, 2]
    table = np.empty((7, count), np.float32)
    for first in range(0, count, WIDTH):
        i = min(first, count - WIDTH)  # the last vector overlaps the one before
        x, y = (load_down(xy, i, 0) - cx) * (1 / focal), (load_down(xy, i, 1) - cy) * (1 / focal)
        ahead = m[0, 0] * x + m[0, 1] * y + m[0, 2]
        left = m[1, 0] * x + m[1, 1] * y + m[1, 2]
        down = 0 - (m[2, 0] * x + m[2, 1] * y + m[2, 2])
        per_level = 1 / root(ahead * ahead + left * left)
        store(table, RAY, i, (angle(left, ahead) - bearings[0]) * (1 / (bearings[1] - bearings[0])))
        store(table, DIP, i, down * per_level)
        store(table, ROW, i, rows_at(down * per_level))
        store(table, FOOT, i, height_m * per_level * load(inverse_depth, 0, i))
        store(table, FOOT_SD, i, height_m * per_level * root(load(variance, 0, i)))

        precision = load_down(weights, i, 0), load_down(weights, i, 1), load_down(weights, i, 2)
        u, v = load_down(parallax_px, i, 0), load_down(parallax_px, i, 1)
        du = (focal * x - u) * travel_m[2] - focal * travel_m[0]
        dv = (focal * y - v) * travel_m[2] - focal * travel_m[1]
        floor = positive(down) * (1 / height_m)
        slack = (turn_variance + travel_sd_m**2 * floor * floor) * focal**2 + _FLOW_SD_PX**2
        slack += _WARP_SHARE**2 * (u * u + v * v)
        nearest = 2 * floor + positive(1 / (_NEAREST_HEIGHTS * height_m) - 2 * floor)
        known, misfit = (
            precision[0] + precision[2],
            _misfit((u, v), (du, dv), precision, nearest, slack),
        )
        store(table, MISFIT, i, where_greater(known, 0, misfit, 0))

        raw_u, raw_v = load_down(flow_px, i, 0), load_down(flow_px, i, 1)
        of_floor = (raw_u - u + floor * du, raw_v - v + floor * dv)
        expected = _weighted_square(of_floor, precision) / known
        moved = _weighted_square((raw_u, raw_v), precision) / (known * _STILL_PX**2)
        standing = expected / ((expected + _VISIBLE_PX**2) * (1 + moved * moved))
        store(table, STANDING, i, where_greater(known, 0, standing, 0))
    return table
