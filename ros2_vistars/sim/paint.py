"""The renderer's colouring, one column of the panorama at a time.

Faces are painted from near to far, each taking the exact share of a pixel that it covers and that
is still free. That anti-aliases edges with no extra rays. Textures are read in batches, whose
arithmetic the compiler vectorises.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Floats, Ints
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.sim.faces import Columns, Eye

_FLOOR_TAPS = 4
_HORIZON_M = 200.0
_SKY = 0.8


class Looks(NamedTuple):
    """What is needed to colour a scene."""

    materials: Doubles  # (solids + 1, 4): grey, contrast, tile_m, start in `stacks`; floor last
    stacks: Bytes  # the patterns' blur stacks, end to end
    size: int
    shadows: Bytes  # a blur stack, empty if there are none
    shadow_size: int
    shadow_place: tuple[float, float, float]  # corner x and y, width
    ambient: float
    lamps: Doubles  # (2, 3)


class _Batch(NamedTuple):
    """Texture reads: the caller fills `tiles`, and `_read` fills `values` from -1 to 1."""

    tiles: Floats  # (2, n)
    values: Floats
    corners: np.ndarray  # (4, n) scratch


class _Floor(NamedTuple):
    """A floor pixel is far longer than wide, so it is the mean of a few taps along the ray."""

    range_m: Floats  # (taps,)
    levels: Ints  # (2, taps): start and size in the pattern's stack
    shadow_levels: Ints
    first_tap: Ints  # (rows of floor + 1,)


@kernel
def paint(solids: Doubles, found: Columns, looks: Looks, eye: Eye, panorama: Floats) -> None:
    """Fill `panorama` (columns, rows) with the light from the faces, the floor and the sky."""
    most = _FLOOR_TAPS * eye.rows
    tiles, corners = np.empty((2, most), np.float32), np.empty((4, most), np.uint32)
    batch, levels = (
        _Batch(tiles, np.zeros(most, np.float32), corners),
        np.empty((2, most), np.int32),
    )
    floor, free = _plan_floor(looks, eye), np.empty(eye.rows, np.float32)
    for column in range(eye.columns):
        out, ray = panorama[column], (found.rays[column, 0], found.rays[column, 1])
        out[:], free[:] = 0.0, 1.0
        for face in found.faces[column, : found.counts[column]]:
            first, last = _still_free(free, face["low_row"], face["high_row"])
            if first == last:
                continue
            material = looks.materials[face["solid"]]
            if material[1]:
                if face["normal"][2]:
                    place = (solids[face["solid"]], ray, first, last)
                    _aim_at_cap(place, material, looks.size, eye, batch.tiles, levels)
                else:
                    _aim_at_side(
                        face, (first, last), material, looks.size, eye, batch.tiles, levels
                    )
                _read(looks.stacks, levels, last - first, batch)
            light = material[0] * _light(
                looks, face["normal"][0], face["normal"][1], face["normal"][2]
            )
            _blend(face, (first, last), (light, light * material[1]), batch.values, out, free)
        _paint_floor(floor, looks, (eye.x_m, eye.y_m, *ray), batch, out, free)


@inlined
def _light(looks: Looks, nx: float, ny: float, nz: float) -> float:
    total, lamps = looks.ambient, looks.lamps
    for lamp in range(2):
        total += max(0.0, nx * lamps[lamp, 0] + ny * lamps[lamp, 1] + nz * lamps[lamp, 2])
    return total


@inlined
def _still_free(free: Floats, low_row: float, high_row: float) -> tuple[int, int]:
    """Return the rows that an interval touches, less those at its ends that are already full."""
    first, last = int(low_row + 0.5), min(math.ceil(high_row + 0.5), len(free))
    while first < last and free[np.uint64(first)] <= 0:
        first += 1
    while first < last and free[np.uint64(last - 1)] <= 0:
        last -= 1
    return first, max(first, last)


@inlined
def _level(size: int, pixel_tiles: float) -> tuple[int, int]:
    """Return the start and size of the level of a blur stack that suits a pixel this wide."""
    level = int(3 * math.log2(min(max(pixel_tiles * size, 1.0), size)) + 0.5)
    small = size >> level // 3
    return 4 * (size * size - small * small) + level % 3 * small * small, small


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
    start, small = _level(size, face["pixel_m"] / tile_m)
    levels[0, : last - first], levels[1, : last - first] = int(material[3]) + start, small
    tiles[0, : last - first] = face["along_m"] / tile_m + 0.382 * face["solid"] % 1
    lowest_m = eye.height_m + (eye.first_slope + first / eye.focal_px) * face["range_m"]
    lowest, rise = (
        np.float32(lowest_m / tile_m),
        np.float32(face["range_m"] / eye.focal_px / tile_m),
    )
    for at in range(last - first):
        tiles[1, at] = lowest + rise * np.float32(np.int32(at))


@kernel
def _aim_at_cap(
    place: tuple[Doubles, tuple[float, float], int, int],
    material: Doubles,
    size: int,
    eye: Eye,
    tiles: Floats,
    levels: Ints,
) -> None:
    (solid, ray, first, last), tile_m = place, material[2]
    rise_m = min(max(eye.height_m, solid[5]), solid[6]) - eye.height_m
    for at in range(last - first):
        range_m = min(abs(rise_m / (eye.first_slope + (first + at) / eye.focal_px)), _HORIZON_M)
        start, small = _level(size, range_m / eye.focal_px * max(1, range_m / abs(rise_m)) / tile_m)
        levels[0, at], levels[1, at] = int(material[3]) + start, small
        tiles[0, at] = (eye.x_m - solid[0] + range_m * ray[0]) / tile_m
        tiles[1, at] = (eye.y_m - solid[1] + range_m * ray[1]) / tile_m


@kernel
def _read(stacks: Bytes, levels: Ints, count: int, batch: _Batch) -> None:
    """Interpolate between four texels, which wrap round. `tiles` is left holding the weights."""
    (tiles, values, corners), half = batch, np.float32(0.5)
    us, vs, starts, sizes = tiles[0], tiles[1], levels[0], levels[1]
    for at in range(count):
        size = sizes[at]
        x, y = us[at] * np.float32(size) - half, vs[at] * np.float32(size) - half
        left, low = np.int32(np.floor(x)), np.int32(np.floor(y))
        us[at], vs[at] = x - np.floor(x), y - np.floor(y)
        corners[0, at] = starts[at] + (low & size - 1) * size + (left & size - 1)
        corners[1, at] = starts[at] + (low + 1 & size - 1) * size + (left & size - 1)
        corners[2, at] = (left + 1 & size - 1) - (left & size - 1)
    for at in range(count):
        below, above, right = corners[0, at], corners[1, at], corners[2, at]
        corners[0, at], corners[1, at] = stacks[below], stacks[np.uint32(below + right)]
        corners[2, at], corners[3, at] = stacks[above], stacks[np.uint32(above + right)]
    for at in range(count):
        a, b = np.float32(np.int32(corners[0, at])), np.float32(np.int32(corners[1, at]))
        c, d = np.float32(np.int32(corners[2, at])), np.float32(np.int32(corners[3, at]))
        a, c = a + (b - a) * us[at], c + (d - c) * us[at]
        values[at] = (a + (c - a) * vs[at]) / np.float32(127.5) - np.float32(1)


@inlined
def _blend(
    face: Any,
    rows: tuple[int, int],
    mean_and_swing: tuple[float, float],
    values: Floats,
    out: Floats,
    free: Floats,
) -> None:
    (first, last), half, width = rows, np.float32(0.5), face["share"]
    mean, swing = np.float32(mean_and_swing[0]), np.float32(mean_and_swing[1])
    low, high = np.float32(face["low_row"] - first), np.float32(face["high_row"] - first)
    out, free = out[first:last], free[first:last]
    for at in range(last - first):
        row = np.float32(np.int32(at))
        share = min(free[at], width * (min(high, row + half) - max(low, row - half)))
        out[at] += share * (mean + swing * values[at])
        free[at] -= share


@kernel
def _plan_floor(looks: Looks, eye: Eye) -> _Floor:
    horizon_row = (-eye.height_m / _HORIZON_M - eye.first_slope) * eye.focal_px
    rows = int(min(max(horizon_row + 1, 0), eye.rows))
    levels = np.empty((2, _FLOOR_TAPS * rows), np.int32)
    ranges_m, first_tap = np.empty(_FLOOR_TAPS * rows, np.float32), np.zeros(rows + 1, np.int32)
    floor = _Floor(ranges_m, levels, levels.copy(), first_tap)
    for row in range(rows):
        range_m = -eye.height_m / (eye.first_slope + row / eye.focal_px)
        wide_m = range_m / eye.focal_px
        long_m = wide_m * range_m / eye.height_m
        count = min(int(long_m / wide_m / 2) + 1, _FLOOR_TAPS)
        blur_m = max(wide_m, 0.7 * long_m / count)
        start, size = _level(looks.size, blur_m / looks.materials[-1, 2])
        shadow_start, shadow_size = _level(looks.shadow_size, blur_m / looks.shadow_place[2])
        first_tap[row + 1] = first_tap[row] + count
        for nth, tap in enumerate(range(first_tap[row], first_tap[row + 1])):
            ranges_m[tap] = range_m + long_m * ((nth + 0.5) / count - 0.5)
            levels[0, tap], levels[1, tap] = int(looks.materials[-1, 3]) + start, size
            floor.shadow_levels[0, tap], floor.shadow_levels[1, tap] = shadow_start, shadow_size
    return floor


@inlined
def _aim_at_floor(
    ranges_m: Floats, ray: tuple[float, ...], place: tuple[float, float, float], tiles: Floats
) -> None:
    for axis in range(2):
        origin = np.float32((ray[axis] - place[axis]) / place[2])
        step = np.float32(ray[2 + axis] / place[2])
        for tap in range(len(ranges_m)):
            tiles[axis, tap] = origin + step * ranges_m[tap]


@inlined
def _paint_floor(
    floor: _Floor, looks: Looks, ray: tuple[float, ...], batch: _Batch, out: Floats, free: Floats
) -> None:
    """`ray` is the eye's x and y, then the direction's."""
    grey, contrast, tile_m, _ = looks.materials[-1]
    first_tap, values = floor.first_tap, batch.values
    rows = _still_free(free, -0.5, len(first_tap) - 1.5)[1]
    ranges_m = floor.range_m[: first_tap[rows]]
    sky = np.float32(_SKY * looks.ambient)
    for row in range(rows, len(out)):
        out[np.uint64(row)] += free[np.uint64(row)] * sky
    if len(looks.shadows):
        _aim_at_floor(ranges_m, ray, looks.shadow_place, batch.tiles)
        _read(looks.shadows, floor.shadow_levels, len(ranges_m), batch)
        darkening = looks.lamps[0, 2] / _light(looks, 0.0, 0.0, 1.0)
        for row in range(rows):
            free[row] *= 1 - darkening * (_mean(values, first_tap, row) + 1) / 2
    if contrast:
        _aim_at_floor(ranges_m, ray, (0.0, 0.0, tile_m), batch.tiles)
        _read(looks.stacks, floor.levels, len(ranges_m), batch)
    mean = np.float32(grey * _light(looks, 0.0, 0.0, 1.0))
    swing = np.float32(mean * contrast)
    for row in range(rows):
        out[row] += free[row] * (mean + swing * _mean(values, first_tap, row))


@inlined
def _mean(values: Floats, first_tap: Ints, row: int) -> np.float32:
    tap, end, total = np.uint32(first_tap[row]), np.uint32(first_tap[row + 1]), np.float32(0)
    for nth in range(_FLOOR_TAPS):
        if tap + nth < end:
            total += values[np.uint32(tap + nth)]
    return total / np.float32(first_tap[row + 1] - first_tap[row])
