"""Painting the solids' faces, one column of the panorama at a time.

Faces are painted from near to far, each taking the exact share of a pixel that it covers and that
is still free. That anti-aliases edges with no extra rays.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Floats, Ints
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.sim.render.faces import Columns, Eye
from ros2_vistars.sim.render.texels import Batch, mip_level, new_batch, read

HORIZON_M = 200.0  # the floor is drawn out to this range
_CAP_TAPS = 3  # along the ray, so that a sunken floor is as sharp as the floor beside it


class Looks(NamedTuple):
    """What is needed to colour a list of surfaces."""

    materials: Doubles  # (surfaces, 6): grey, contrast, tile_m, start in `stacks`, gloss, glow
    tints: Floats  # (surfaces, channels): what each channel gets of a surface's grey
    stacks: Bytes  # the patterns' blur stacks, end to end
    size: int  # of a pattern, in texels
    ambient: float
    lamps: Doubles  # (2, 3)


class Canvas(NamedTuple):
    """A panorama that is being painted."""

    light: Floats  # (channels, columns, rows)
    free: Floats  # (columns, rows): the share of each pixel that nothing has covered yet


@kernel
def paint_faces(
    solids: Doubles, found: Columns, looks: Looks, eye: Eye, canvas: Canvas, below: bool
) -> None:
    """Add the light from the faces that are above the floor, or from those `below` it."""
    batch, levels = new_batch(_CAP_TAPS * eye.rows), np.empty((2, _CAP_TAPS * eye.rows), np.int32)
    _paint_columns(solids, found, looks, eye, canvas, below, batch, levels)


@inlined
def _paint_columns(
    solids: Doubles,
    found: Columns,
    looks: Looks,
    eye: Eye,
    canvas: Canvas,
    below: bool,
    batch: Batch,
    levels: Ints,
) -> None:
    for column in range(eye.columns):
        free, ray = canvas.free[column], (found.rays[column, 0], found.rays[column, 1])
        for place in range(found.counts[column]):
            face = found.faces[column, place]
            index = face["solid"]
            if (solids[index, 6] <= 0) != below:
                continue
            first, last = still_free(free, face["low_row"], face["high_row"])
            if first == last:
                continue
            material, rows = looks.materials[index], (first, last)
            if material[1] and face["normal"][2]:
                cap = (solids[index], ray, first, last, _CAP_TAPS if below else 1)
                _read_cap(cap, material, looks, eye, batch, levels)
            elif material[1]:
                _aim_at_side(face, rows, material, looks.size, eye, batch.tiles, levels)
                read(looks.stacks, levels, 0, last - first, batch)
            normal = face["normal"]
            mean = material[0] * shade(looks, normal[0], normal[1], normal[2]) + material[5]
            _cover(face, rows, (mean, mean * material[1]), batch.values, free)
            add_light(batch.values, looks.tints, index, canvas.light, column, rows)


@inlined
def shade(looks: Looks, nx: float, ny: float, nz: float) -> float:
    """Return the light that falls on a surface with this normal."""
    total, lamps = looks.ambient, looks.lamps
    for lamp in range(2):
        total += max(0.0, nx * lamps[lamp, 0] + ny * lamps[lamp, 1] + nz * lamps[lamp, 2])
    return total


@inlined
def still_free(free: Floats, low_row: float, high_row: float) -> tuple[int, int]:
    """Return the rows that an interval touches, less those at its ends that are already full."""
    first, last = int(low_row + 0.5), min(math.ceil(high_row + 0.5), len(free))
    while first < last and free[np.uint64(first)] <= 0:
        first += 1
    while first < last and free[np.uint64(last - 1)] <= 0:
        last -= 1
    return first, max(first, last)


@inlined
def add_light(
    greys: Floats, tints: Floats, surface: int, light: Floats, column: int, rows: tuple[int, int]
) -> None:
    """Add a run of greys to a column of every channel, in a surface's tint."""
    for channel in range(len(light)):
        out, tint = light[channel, column, rows[0] : rows[1]], tints[surface, channel]
        for at in range(len(out)):
            out[at] += tint * greys[at]


@inlined
def _aim_at_side(
    face: Any,
    rows: tuple[int, int],
    material: Doubles,
    size: int,
    eye: Eye,
    tiles: Floats,
    levels: Ints,
) -> None:
    (first, last), tile_m = rows, material[2]
    start, small = mip_level(size, face["pixel_m"] / tile_m)
    levels[0, : last - first], levels[1, : last - first] = int(material[3]) + start, small
    tiles[0, : last - first] = face["along_m"] / tile_m + 0.382 * face["solid"] % 1
    lowest_m = eye.height_m + (eye.first_slope + first / eye.focal_px) * face["range_m"]
    lowest, rise = (
        np.float32(lowest_m / tile_m),
        np.float32(face["range_m"] / eye.focal_px / tile_m),
    )
    for at in range(last - first):
        tiles[1, at] = lowest + rise * np.float32(np.int32(at))


@inlined
def _read_cap(
    place: tuple[Doubles, tuple[float, float], int, int, int],
    material: Doubles,
    looks: Looks,
    eye: Eye,
    batch: Batch,
    levels: Ints,
) -> None:
    """Put the pattern of a top or an underside, averaged over some taps, into `batch.values`."""
    (solid, ray, first, last, taps), tile_m = place, material[2]
    rise_m, count = min(max(eye.height_m, solid[5]), solid[6]) - eye.height_m, last - first
    for at in range(count):
        range_m = min(abs(rise_m / (eye.first_slope + (first + at) / eye.focal_px)), HORIZON_M)
        wide_m = range_m / eye.focal_px
        step_m = wide_m * range_m / abs(rise_m) / taps
        start, small = mip_level(looks.size, max(wide_m, 0.7 * step_m) / tile_m)
        for tap in range(taps):
            slot, tap_m = tap * count + at, range_m + step_m * (tap - (taps - 1) / 2)
            levels[0, slot], levels[1, slot] = int(material[3]) + start, small
            batch.tiles[0, slot] = (eye.x_m - solid[0] + tap_m * ray[0]) / tile_m
            batch.tiles[1, slot] = (eye.y_m - solid[1] + tap_m * ray[1]) / tile_m
    read(looks.stacks, levels, 0, taps * count, batch)
    for at in range(count):
        for tap in range(1, taps):
            batch.values[at] += batch.values[tap * count + at]
        batch.values[at] /= taps


@inlined
def _cover(
    face: Any,
    rows: tuple[int, int],
    mean_and_swing: tuple[float, float],
    values: Floats,
    free: Floats,
) -> None:
    """Take the face's share of each pixel, and turn its pattern's `values` into its light there."""
    (first, last), half, width = rows, np.float32(0.5), face["share"]
    mean, swing = np.float32(mean_and_swing[0]), np.float32(mean_and_swing[1])
    low, high = np.float32(face["low_row"] - first), np.float32(face["high_row"] - first)
    free = free[first:last]
    for at in range(last - first):
        row = np.float32(np.int32(at))
        share = min(free[at], width * (min(high, row + half) - max(low, row - half)))
        values[at] = share * (mean + swing * values[at])
        free[at] -= share
