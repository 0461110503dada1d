"""Collapsing labelled cells and contours into ranges along bearings."""

import math

import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats, Ints
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.stages.segmentation.contours import BOTTOM, ENDLESS, FAR, LOW, TALL
from ros2_vistars.stages.segmentation.labels import DIP, DOUBT, FLOOR, MOVER, OBSTACLE, RANGE, SIDE

# Rows of the table of rays. The first four are those of a `Scan`. FOOT is the dip at which a thing
# meets the floor, which gives its range even if it moves. GROUNDED says that floor leads up to it.
NEAREST, FREE, OPEN, RISE, FOOT, FOOT_SD, GROUNDED = range(7)
CONTOUR_SD = 0.006
_VAGUE_DIP = 0.08  # flow cannot vouch for floor nearer the horizon than this
_TALL_CELLS = 3
_WALLED_SHARE, _WIDEST_FACE_M = 0.6, 0.45


@kernel
def ray_of_cells(places: Floats, bearings: Floats) -> Ints:
    """Return, for each cell, the first of the two rays that it lies between."""
    rays = np.empty((places.shape[1], places.shape[2]), np.int32)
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
    weights, sums, floor_dips, astir, floor_cells = work[0], work[1], work[2], work[3], work[4]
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
                        astir[ray] += kind == MOVER and dip < _VAGUE_DIP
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
                        floor_cells[ray] += 1


@inlined
def _fill_between(dips: Floats, floor_cells: Floats, height_m: float, out: Floats) -> None:
    """Place the blanks that end at the horizon: plain floor, or a face as high as the camera.

    One is a face if obstacles stand at its ends, or if the floor that leads up to it is textured.
    """
    count, start = out.shape[1], 0
    for ray in range(count + 1):
        foot = dips[LOW, ray] if ray < count else ENDLESS
        joins = foot < ENDLESS and (ray == start or abs(foot - dips[LOW, ray - 1]) < 0.015)
        if joins and not out[NEAREST, ray] * foot < 1.25 * height_m:
            continue
        flanked = 0
        for end, outward in ((start, -1), (ray - 1, 1)):
            if start < ray:
                flanked += 0.7 < _edge_m(out, end, outward) * dips[LOW, end] / height_m < 1.3
        flanked += flanked and (start == 0 or ray == count)
        for inside in range(start, ray):
            range_m = height_m / dips[LOW, inside]
            led_up_to = floor_cells[inside] >= 4 and out[FREE, inside] < 1.2 * range_m
            clear_cut = ray - start >= 8 and dips[LOW, inside] > 1.5 * _VAGUE_DIP
            if flanked >= 2 or (led_up_to and clear_cut):
                out[NEAREST, inside], out[RISE, inside] = range_m, -height_m / 4
        start = ray + 1


@inlined
def _edge_m(out: Floats, ray: int, outward: int) -> float:
    """Return the nearest obstacle on the three rays from this one outward, else infinity."""
    nearest_m = math.inf
    for each in range(ray, ray + 3 * outward, outward):
        if 0 <= each < out.shape[1] and out[NEAREST, each] < nearest_m:
            nearest_m = out[NEAREST, each]
    return nearest_m


@inlined
def _wall_off(dips: Floats, height_m: float, ray_rad: float, out: Floats) -> None:
    """Place the blanks that have no foot, as they run from the horizon off the bottom of the view.

    A narrow one is a face as grey as the floor, which stands with the edge beside it. A wide one
    is a wall, nearer than any floor in view.
    """
    count, start = out.shape[1], 0
    for ray in range(count + 1):
        if ray < count and dips[TALL, ray] == ENDLESS and out[OPEN, ray] == 0:
            continue
        edge_m = min(_edge_m(out, start, -1), _edge_m(out, ray - 1, 1))
        bounded = start > 0 and ray < count
        is_face = (ray - start) * ray_rad * edge_m < _WIDEST_FACE_M / (1 if bounded else 2)
        if is_face or ray - start > _WALLED_SHARE * count:
            for inside in range(start, ray):
                range_m = edge_m if is_face else height_m / dips[BOTTOM, inside]
                if not out[NEAREST, inside] < range_m:
                    out[NEAREST, inside], out[RISE, inside] = range_m, 0.0
        start = ray + 1


@kernel
def vet(dips: Floats, places: Floats, rays: Ints, height_m: float, cell_rad: float) -> None:
    """Drop the feet of blank stretches that are only lulls in a faint texture.

    A true foot lines up with its neighbours', and no flow above it shows something farther off.
    """
    feet = dips[TALL].copy()
    for ray in range(len(feet)):
        lined_up = 0
        for side in (-1, 1):
            other = ray
            while 0 <= other + side < len(feet) and abs(other - ray) < 2:
                if not abs(feet[other + side] - feet[other]) < 0.006 + 0.05 * feet[other]:
                    break
                other, lined_up = other + side, lined_up + 1
        if lined_up < 2 and feet[ray] < ENDLESS:
            dips[TALL, ray] = math.nan
    against = np.zeros(len(feet), np.int32)
    for row in range(rays.shape[0]):
        for column in range(rays.shape[1]):
            near = 1 / places[RANGE, row, column]
            nearest = near + 2 * abs(near) * places[DOUBT, row, column]
            for ray in range(rays[row, column], rays[row, column] + 2):
                if -feet[ray] < places[DIP, row, column] < feet[ray] - cell_rad / 2:
                    against[ray] += 0 < nearest * height_m < 0.8 * feet[ray]
    for ray in range(len(feet)):
        if against[ray] > 1 and feet[ray] < ENDLESS:
            dips[TALL, ray] = math.nan


@kernel
def collapse(
    labels: Bytes, places: Floats, rays: Ints, dips: Floats, height_m: float, cell_rad: float
) -> Floats:
    """Return the table (7, rays). `dips` are the feet of blank stretches."""
    count = dips.shape[1]
    out, work = np.zeros((7, count), np.float32), np.zeros((5, count), np.float32)
    out[NEAREST], out[RISE], out[FOOT], work[2] = math.inf, math.inf, -math.inf, math.inf
    _from_cells(labels, places, rays, out, work)
    for ray in range(count):
        nearest_m, floor_dip, lowest = work[1, ray] / work[0, ray], work[2, ray], out[FOOT, ray]
        foot, foot_sd = lowest + 0.6 * cell_rad, 0.6 * cell_rad
        standing = height_m / nearest_m
        if foot - cell_rad < standing < max(floor_dip + 1.5 * cell_rad, foot + cell_rad):
            foot = standing  # no floor shows beneath it, so it may well stand there
        if work[3, ray] >= _TALL_CELLS and foot > 2 * _VAGUE_DIP and not standing > foot:
            nearest_m, out[RISE, ray] = height_m / foot, 0.0  # a mover, perhaps only a sliver
        open_dip = (
            min(floor_dip, dips[FAR, ray]) if dips[FAR, ray] > lowest - cell_rad else floor_dip
        )

        contour = dips[TALL, ray]
        if contour < min(floor_dip + cell_rad, ENDLESS):
            if lowest < contour + cell_rad:
                foot, foot_sd = contour, CONTOUR_SD
                if open_dip < max(contour, _VAGUE_DIP) + 1.5 * cell_rad:
                    open_dip = contour
            if not nearest_m * contour < 0.85 * height_m:
                nearest_m, out[RISE, ray] = height_m / contour, 0.0
        out[NEAREST, ray], out[FREE, ray] = nearest_m, height_m / floor_dip
        out[OPEN, ray] = height_m / max(open_dip, 0.03)
        out[FOOT, ray], out[FOOT_SD, ray] = (foot if foot > 0.015 else math.nan), foot_sd
        out[GROUNDED, ray] = open_dip < max(foot, _VAGUE_DIP) + 2 * cell_rad
    _fill_between(dips, work[4], height_m, out)
    _wall_off(dips, height_m, cell_rad / 2, out)
    return out


@kernel
def depth_ahead_m(obstacle_m: Floats, bearings: Floats, half_width_m: float) -> float:
    """Return the mean depth of the rays that meet the nearest obstacle in the path, else NaN."""
    depth_m = np.full(len(bearings), math.inf)
    for ray, bearing in enumerate(bearings):
        if abs(obstacle_m[ray] * math.sin(bearing)) < half_width_m:
            depth_m[ray] = obstacle_m[ray] * math.cos(bearing)
    nearest_m = math.inf
    for ray in range(len(bearings) - 1):
        nearest_m = min(nearest_m, max(depth_m[ray], depth_m[ray + 1]))
    summed_m, count = 0.0, 0
    for each_m in depth_m:
        if each_m < 1.04 * nearest_m:
            summed_m, count = summed_m + each_m, count + 1
    return summed_m / count
