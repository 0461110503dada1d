"""Labelling each flow cell, with the floor as the surround.

The floor expands faster than most obstacles, so an obstacle is expansion beyond the floor's on
the same ray. A mover is flow that no still surface on or above the floor explains.
"""

import math
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.obstacles import Label
from ros2_vistars.stages.segmentation.differential import SPEED_THRESHOLD

UNKNOWN, FLOOR, OBSTACLE, MOVER = map(int, Label)
# Planes of `places`. SIDE is the sine of the bearing and DIP the tangent below the horizon.
# RANGE is along the floor from the camera, were the cell still, and DOUBT its relative error.
# MISFIT is the chi-square of its flow against that of any still surface.
SIDE, DIP, RANGE, DOUBT, MISFIT = range(5)

_DIP_SD = 0.007  # the camera shakes about its tracked pitch
_SCALE_SD = 0.03
_FARTHEST_HEIGHTS = 60.0
_UNEXPLAINED = 25.0


class Limits(NamedTuple):
    """The settings that labelling needs, in the kernel's terms."""

    sigmas: float
    lowest: float  # share of the camera's height
    highest_m: float
    height_m: float
    turn_variance: float
    travel_sd_m: float


@inlined
def _unexplained(
    e: tuple[float, float],
    d: tuple[float, float],
    p: tuple[float, ...],
    low: float,
    high: float,
    slack: float,
) -> tuple[float, float]:
    """Fit flow `e` by `d` times a nearness in a range. Return the chi-square and the nearness."""
    det = max(p[0] * p[2] - p[1] * p[1], 0.0)
    scale = 1 / (1 + slack * (p[0] + p[2]) + slack * slack * det)
    xx, xy, yy = (p[0] + slack * det) * scale, p[1] * scale, (p[2] + slack * det) * scale
    px, py = xx * d[0] + xy * d[1], xy * d[0] + yy * d[1]
    near = min(max((px * e[0] + py * e[1]) / (px * d[0] + py * d[1] + 1e-12), low), high)
    u, v = e[0] - near * d[0], e[1] - near * d[1]
    return xx * u * u + 2 * xy * u * v + yy * v * v, near


@kernel
def label(
    flow: tuple[Floats, Floats, Floats],
    depth: tuple[Floats, Floats, Floats],
    pinhole: tuple[float, ...],
    to_body: Doubles,
    travel_m: Doubles,
    limits: Limits,
) -> tuple[Bytes, Floats, Floats]:
    """Return each cell's label, its place (5, rows, columns), and the likeliest flow if still.

    `flow` is position, parallax and precision. `depth` is nearness, its variance, and contrast.
    """
    xy, parallax_px, precision = flow
    nearness, variance, contrast = depth
    _, _, focal, cx, cy = pinhole
    rows, columns = nearness.shape
    labels = np.zeros((rows, columns), np.uint8)
    places, still_px = np.zeros((5, rows, columns), np.float32), parallax_px.copy()
    m, height_m = to_body, limits.height_m
    for row in range(rows):
        for column in range(columns):
            x, y = (xy[row, column, 0] - cx) / focal, (xy[row, column, 1] - cy) / focal
            ahead = m[0, 0] * x + m[0, 1] * y + m[0, 2]
            left = m[1, 0] * x + m[1, 1] * y + m[1, 2]
            down = -(m[2, 0] * x + m[2, 1] * y + m[2, 2])
            level = math.sqrt(ahead * ahead + left * left)
            near, sd = float(nearness[row, column]), math.sqrt(variance[row, column])
            places[SIDE, row, column] = left / level
            places[DIP, row, column] = down / level
            places[RANGE, row, column] = level / near
            places[DOUBT, row, column] = sd / abs(near)
            p = (
                float(precision[row, column, 0]),
                float(precision[row, column, 1]),
                float(precision[row, column, 2]),
            )
            if p[0] + p[2] == 0:
                continue

            on_floor = max(down, 0.0) / height_m
            spread = math.sqrt(sd * sd + (_SCALE_SD * on_floor) ** 2 + (_DIP_SD / height_m) ** 2)
            e = (float(parallax_px[row, column, 0]), float(parallax_px[row, column, 1]))
            d = (
                (focal * x - e[0]) * travel_m[2] - focal * travel_m[0],
                (focal * y - e[1]) * travel_m[2] - focal * travel_m[1],
            )
            slack = (
                (limits.turn_variance + (limits.travel_sd_m * on_floor) ** 2) * focal**2
                + 0.08**2
                + 0.03**2 * (e[0] ** 2 + e[1] ** 2)
            )
            low = max(0.85 * on_floor - 2 * _DIP_SD / height_m, 0.0)
            odd, best = _unexplained(e, d, p, low, max(1.2 / height_m, 2 * on_floor), slack)
            places[MISFIT, row, column] = odd
            still_px[row, column, 0], still_px[row, column, 1] = best * d[0], best * d[1]
            stands_out = contrast[row, column, 0] > SPEED_THRESHOLD
            if odd > _UNEXPLAINED:
                labels[row, column] = MOVER
            elif near - on_floor > spread * limits.sigmas * (0.8 if stands_out else 1.0):
                above_m = height_m - down / near
                in_reach = near * height_m * _FARTHEST_HEIGHTS > 1
                at_most_m = height_m - down / (near - 2 * sd)
                if in_reach and limits.lowest * height_m < above_m and at_most_m < limits.highest_m:
                    labels[row, column] = OBSTACLE
            elif abs(near - on_floor) < 2 * spread and spread < 0.15 * on_floor:
                labels[row, column] = FLOOR
    return labels, places, still_px


@kernel
def confirm(labels: Bytes, places: Floats) -> tuple[Bytes, Floats]:
    """Keep the obstacle and mover cells that two neighbours agree with, and pool their ranges."""
    rows, columns = labels.shape
    kept, pooled = labels.copy(), places.copy()
    for row in range(rows):
        for column in range(columns):
            kind = labels[row, column]
            if kind < OBSTACLE:
                continue
            range_m, doubt = places[RANGE, row, column], places[DOUBT, row, column]
            count, weights, near = 0, 0.0, 0.0
            for y in range(max(row - 1, 0), min(row + 2, rows)):
                for x in range(max(column - 1, 0), min(column + 2, columns)):
                    if labels[y, x] != kind:
                        continue
                    gap = abs(range_m / places[RANGE, y, x] - 1)
                    if kind == MOVER or gap < 0.1 + doubt + places[DOUBT, y, x]:
                        weight = places[RANGE, y, x] ** 2 / (places[DOUBT, y, x] ** 2 + 1e-4)
                        count, weights = count + 1, weights + weight
                        near += weight / places[RANGE, y, x]
            for y in range(max(row - 3, 0), row if kind == MOVER and count < 6 else 0):
                count *= labels[y, column] != FLOOR  # a scrap with floor above is a bad match
            if count < 3:
                kept[row, column] = UNKNOWN
            pooled[RANGE, row, column] = weights / near
    return kept, pooled
