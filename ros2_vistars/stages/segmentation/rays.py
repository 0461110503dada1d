"""Collapsing labelled cells and contours into ranges along bearings."""

import math

import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats, Ints
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.stages.segmentation.contours import ENDLESS
from ros2_vistars.stages.segmentation.labels import DIP, DOUBT, FLOOR, OBSTACLE, RANGE, SIDE

# Rows of the table of rays. Where a thing meets the floor, its FOOT, is a dip: that does not
# depend on its standing still, as the range from its flow does. FOOT_SD is the doubt about it.
# RISE is how far above the camera the obstacle was seen, at its most level.
NEAREST, FREE, RISE, FOOT, FOOT_SD = range(5)
_CONTOUR_SD = 0.006
_WALLED_SHARE = 0.3


@kernel
def ray_of_cells(places: Floats, bearings: Floats) -> Ints:
    """Return, for each cell, the first of the two rays that it lies between."""
    rays = np.empty(places.shape[1:], np.int32)
    sines = np.sin(bearings)
    for row in range(rays.shape[0]):
        ray = len(bearings) - 2
        for column in range(rays.shape[1]):  # bearing falls from left to right
            while ray > 0 and sines[ray] > places[SIDE, row, column]:
                ray -= 1
            rays[row, column] = ray
    return rays


@inlined
def _from_cells(labels: Bytes, places: Floats, rays: Ints, out: Floats, work: Floats) -> None:
    """Fill in each ray's nearest obstacle and lowest foreign cell, and the floor beneath that."""
    weights, sums, floor_dips = work[0], work[1], work[2]
    for sweep in range(2):
        for row in range(labels.shape[0]):
            for column in range(labels.shape[1]):
                kind = labels[row, column]
                if not kind:
                    continue
                range_m, dip = places[RANGE, row, column], places[DIP, row, column]
                doubt = places[DOUBT, row, column]
                for ray in range(rays[row, column], rays[row, column] + 2):
                    if sweep == 0:
                        if kind == OBSTACLE:
                            out[NEAREST, ray] = min(out[NEAREST, ray], range_m * (1 + doubt))
                        if kind != FLOOR:
                            out[FOOT, ray] = max(out[FOOT, ray], dip)
                    elif kind == OBSTACLE and range_m < 1.12 * out[NEAREST, ray]:
                        weight = 1 / (doubt**2 + 0.02**2)
                        weights[ray] += weight
                        sums[ray] += weight * range_m
                        if abs(dip * range_m) < abs(out[RISE, ray]):
                            out[RISE, ray] = -dip * range_m
                    elif kind == FLOOR and dip > out[FOOT, ray]:
                        floor_dips[ray] = min(floor_dips[ray], dip)


@inlined
def _fill_between(dips: Floats, height_m: float, out: Floats) -> None:
    """Take a blank stretch under the horizon as upright if obstacles stand at both its ends."""
    count, start = out.shape[1], 0
    for ray in range(count + 1):
        if (
            ray < count
            and dips[1, ray] < ENDLESS
            and not out[NEAREST, ray] * dips[1, ray] < 1.25 * height_m
        ):
            if ray == start or abs(dips[1, ray] - dips[1, ray - 1]) < 0.03:
                continue
        if 0 < start < ray < count:
            first = out[NEAREST, start - 1] * dips[1, start] / height_m
            last = out[NEAREST, ray] * dips[1, ray - 1] / height_m
            if 0.7 < first < 1.3 and 0.7 < last < 1.3:
                for inside in range(start, ray):
                    out[NEAREST, inside], out[RISE, inside] = height_m / dips[1, inside], 0.0
                    out[FREE, inside] = min(out[FREE, inside], out[NEAREST, inside])
        start = ray + 1


@inlined
def _wall_off(dips: Floats, height_m: float, out: Floats) -> None:
    """A wide blank that runs off the bottom of the view is a wall, nearer than any floor in it."""
    count, start = out.shape[1], 0
    for ray in range(count + 1):
        if ray < count and dips[0, ray] == ENDLESS and out[FREE, ray] == 0:
            continue
        if ray - start > _WALLED_SHARE * count:
            for inside in range(start, ray):
                if not out[NEAREST, inside] < height_m / dips[2, inside]:
                    out[NEAREST, inside], out[RISE, inside] = height_m / dips[2, inside], 0.0
        start = ray + 1


@kernel
def collapse(
    labels: Bytes, places: Floats, rays: Ints, dips: Floats, height_m: float, cell_rad: float
) -> Floats:
    """Return the table (5, rays). `dips` are the feet of blank stretches."""
    count = dips.shape[1]
    out, work = np.zeros((5, count), np.float32), np.zeros((3, count), np.float32)
    out[NEAREST], out[RISE], out[FOOT], work[2] = math.inf, math.inf, -math.inf, math.inf
    _from_cells(labels, places, rays, out, work)
    for ray in range(count):
        nearest_m, floor_dip, lowest = work[1, ray] / work[0, ray], work[2, ray], out[FOOT, ray]
        foot, foot_sd = lowest + 0.6 * cell_rad, 0.6 * cell_rad
        if (
            foot < height_m / nearest_m < floor_dip + 1.5 * cell_rad
            or abs(height_m / nearest_m - foot) < cell_rad
        ):
            foot = height_m / nearest_m  # no floor shows beneath it, so it may well stand there
        free_m = height_m / floor_dip
        if dips[3, ray] > max(lowest - cell_rad, 0.0):
            free_m = max(free_m, height_m / max(dips[3, ray], 0.03))

        contour = dips[0, ray]
        if contour < floor_dip + cell_rad and contour < ENDLESS:
            blank_m = height_m / contour
            if lowest < contour + cell_rad:
                foot, foot_sd, free_m = contour, _CONTOUR_SD, blank_m
            if not nearest_m < 0.85 * blank_m:
                nearest_m, out[RISE, ray] = blank_m, 0.0
        out[NEAREST, ray] = nearest_m
        out[FREE, ray] = nearest_m if nearest_m < free_m else free_m
        out[FOOT, ray], out[FOOT_SD, ray] = (foot if foot > 0.015 else math.nan), foot_sd
    _fill_between(dips, height_m, out)
    _wall_off(dips, height_m, out)
    return out
