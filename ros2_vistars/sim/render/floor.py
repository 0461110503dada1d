"""Painting the floor: its rugs, shadows, patches of sun, holes and gloss."""

import math
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Floats, Ints
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.sim.render.faces import Eye
from ros2_vistars.sim.render.paint import HORIZON_M, Canvas, Looks, add_light, shade, still_free
from ros2_vistars.sim.render.texels import Batch, mip_level, new_batch, read

SUN_GAIN = 1.6  # the light that a patch of sun adds, as a multiple of the room's
_PENUMBRA_M = 0.02  # the sun's half degree, from a window 2 m away
_MOST_TAPS = 4  # samples of the texture for one far pixel
_VARNISH = 0.04  # reflectance when seen from straight above, for a refractive index of 1.5
_RIPPLE = 0.5  # how much the floor's pattern breaks up a reflection

_Ray = tuple[float, float, float, float]  # the eye's x and y, then the direction's


class Ground(NamedTuple):
    """What lies in the floor's plane. Rectangles are `as_rows`."""

    rugs: Doubles  # whose looks come in the same order, followed by the floor's own
    sun_patches: Doubles
    holes: Doubles
    shadows: Bytes  # a blur stack, empty if there are none
    shadow_size: int
    shadow_place: tuple[float, float, float]  # corner x and y, width


class _Rows(NamedTuple):
    """A floor pixel is far longer than wide, so it is the mean of a few taps along the ray."""

    range_m: Floats  # (rows,)
    long_m: Floats
    fresnel: Floats
    first_tap: Ints  # (rows + 1,)
    tap_m: Floats  # (taps,)
    levels: Ints  # (rugs + 1, 2, taps): for each rug's pattern, and the floor's
    shadow_levels: Ints  # (2, rows)
    single: int  # this many of the nearest rows have one tap each


@kernel
def floor_rows(eye: Eye) -> int:
    """Return how many rows lie below the horizon."""
    horizon_row = (-eye.height_m / HORIZON_M - eye.first_slope) * eye.focal_px
    return int(min(max(horizon_row + 1, 0), eye.rows))


@kernel
def paint_floor(
    ground: Ground, looks: Looks, eye: Eye, canvas: Canvas, mirror: Floats, smear_m: float
) -> None:
    """Add the floor's light to what the faces left free. Only the holes stay free.

    `mirror` (channels, columns, rows) is what a perfect mirror would show; a matte floor ignores
    it. `smear_m` is how far the camera travels during the exposure.
    """
    plan, batch = _plan(ground, looks, eye, smear_m), new_batch(_MOST_TAPS * eye.rows)
    _paint_columns(
        ground, looks, eye, canvas, mirror, plan, batch, np.zeros((4, eye.rows), np.float32)
    )


@inlined
def _paint_columns(
    ground: Ground,
    looks: Looks,
    eye: Eye,
    canvas: Canvas,
    mirror: Floats,
    plan: _Rows,
    batch: Batch,
    scratch: Floats,
) -> None:
    lit, share, hole, greys = scratch[0], scratch[1], scratch[2], scratch[3]
    daylight, last_layer = np.float32(shade(looks, 0.0, 0.0, 1.0)), len(ground.rugs)
    for column in range(eye.columns):
        azimuth_rad = eye.first_azimuth_rad + column / eye.focal_px
        ray = (eye.x_m, eye.y_m, math.cos(azimuth_rad), math.sin(azimuth_rad))
        free = canvas.free[column]
        rows = still_free(free, -0.5, len(plan.range_m) - 1.5)[1]
        lit[:rows] = daylight
        if len(ground.shadows):
            _aim(ray, ground.shadow_place, plan.range_m, 0, rows, batch.tiles)
            read(ground.shadows, plan.shadow_levels, 0, rows, batch)
            half_sun = np.float32(looks.lamps[0, 2] / 2)
            for row in range(rows):
                lit[row] -= half_sun * (batch.values[row] + np.float32(1))
        for patch in ground.sun_patches:
            first, last = _coverage(patch, _PENUMBRA_M, ray, plan, rows, eye, share)
            for row in range(np.uint64(first), np.uint64(last)):
                lit[row] += np.float32(SUN_GAIN) * daylight * share[row]
        for patch in ground.holes:
            first, last = _coverage(patch, 0.0, ray, plan, rows, eye, share)
            for row in range(np.uint64(first), np.uint64(last)):
                hole[row] += min(free[row], share[row])
                free[row] -= min(free[row], share[row])
        for layer in range(last_layer + 1):
            first, last = 0, rows
            if layer == last_layer:
                share[:rows] = 1.0
            else:
                first, last = _coverage(ground.rugs[layer], 0.0, ray, plan, rows, eye, share)
            first, last = still_free(free, first - 0.5, last - 0.5)
            if first == last:
                continue
            grey, contrast, _, _, gloss, _ = looks.materials[layer]
            if contrast:
                _read_rows(looks, layer, ray, plan, (first, last), batch)
            mean, swing = np.float32(grey), np.float32(grey * contrast)
            for row in range(np.uint64(first), np.uint64(last)):
                share[row] = min(share[row], free[row])
                free[row] -= share[row]
                greys[row] = share[row] * lit[row] * (mean + swing * batch.values[row])
            if gloss:
                ripple = np.float32(_RIPPLE if contrast else 0.0)
                for row in range(np.uint64(first), np.uint64(last)):
                    mirrored = np.float32(gloss) * plan.fresnel[row]
                    greys[row] -= greys[row] * mirrored
                    share[row] *= mirrored * (np.float32(1) + ripple * batch.values[row])
                for channel in range(len(mirror)):
                    out, seen = canvas.light[channel, column], mirror[channel, column]
                    for row in range(np.uint64(first), np.uint64(last)):
                        out[row] += share[row] * seen[row]
            add_light(greys[first:], looks.tints, layer, canvas.light, column, (first, last))
        for row in range(rows if len(ground.holes) else 0):
            free[row], hole[row] = hole[row], 0.0


@kernel
def _plan(ground: Ground, looks: Looks, eye: Eye, smear_m: float) -> _Rows:
    rows, layers = floor_rows(eye), len(looks.materials)
    range_m, long_m, fresnel = np.empty((3, rows), np.float32)
    first_tap, tap_m = np.zeros(rows + 1, np.int32), np.empty(_MOST_TAPS * rows, np.float32)
    levels, single = np.empty((layers, 2, len(tap_m)), np.int32), 0
    shadow_levels = np.empty((2, rows), np.int32)
    for row in range(rows):
        dip = -(eye.first_slope + row / eye.focal_px)
        range_m[row] = eye.height_m / dip
        wide_m = range_m[row] / eye.focal_px
        long_m[row] = math.hypot(wide_m / dip, smear_m)
        fresnel[row] = _VARNISH + (1 - _VARNISH) * (1 - dip / math.hypot(1, dip)) ** 5  # Schlick
        count = min(int(1 / dip / 2) + 1, _MOST_TAPS)
        single += count == 1
        first, last = first_tap[row], first_tap[row] + count
        first_tap[row + 1] = last
        for nth in range(count):
            tap_m[first + nth] = range_m[row] + long_m[row] * ((nth + 0.5) / count - 0.5)
        blur_m = max(wide_m, 0.7 * long_m[row] / count)
        for layer in range(layers):
            start, size = mip_level(looks.size, blur_m / looks.materials[layer, 2])
            levels[layer, 0, first:last] = int(looks.materials[layer, 3]) + start
            levels[layer, 1, first:last] = size
        shadow_px = max(wide_m, 0.3 * long_m[row]) / ground.shadow_place[2]
        shadow_levels[0, row], shadow_levels[1, row] = mip_level(ground.shadow_size, shadow_px)
    return _Rows(range_m, long_m, fresnel, first_tap, tap_m, levels, shadow_levels, single)


@inlined
def _coverage(
    patch: Doubles, soft_m: float, ray: _Ray, plan: _Rows, rows: int, eye: Eye, share: Floats
) -> tuple[int, int]:
    """Return the rows that a rectangle may touch, and put its share of each into `share`."""
    dx, dy = patch[0] - ray[0], patch[1] - ray[1]
    ahead_m, aside_m = dx * ray[2] + dy * ray[3], dy * ray[2] - dx * ray[3]
    cos, sin = math.cos(patch[2]), math.sin(patch[2])
    along, across = ray[2] * cos + ray[3] * sin, ray[3] * cos - ray[2] * sin
    deep_m = abs(along) * patch[3] + abs(across) * patch[4] + soft_m
    wide_m = abs(across) * patch[3] + abs(along) * patch[4] + soft_m
    if ahead_m + deep_m <= 0 or abs(aside_m) > wide_m + (ahead_m + deep_m) / eye.focal_px:
        return 0, 0
    near_row = (-eye.height_m / max(ahead_m - deep_m, 1e-6) - eye.first_slope) * eye.focal_px
    far_row = (-eye.height_m / (ahead_m + deep_m) - eye.first_slope) * eye.focal_px
    first, last = int(min(max(near_row - 1, 0), rows)), int(min(max(far_row + 2, 0), rows))
    share[first:last] = 1.0
    for centre_m, step, other, half_m in (
        (dx * cos + dy * sin, along, across, patch[3]),
        (dy * cos - dx * sin, across, along, patch[4]),
    ):
        centre, slope, half = np.float32(centre_m), np.float32(step), np.float32(half_m)
        spread, soft = np.float32(abs(other) / eye.focal_px), np.float32(soft_m)
        for row in range(np.uint64(first), np.uint64(last)):
            blur = max(abs(slope) * plan.long_m[row], spread * plan.range_m[row], soft)
            low = slope * plan.range_m[row] - centre - blur * np.float32(0.5)
            share[row] *= max(min(low + blur, half) - max(low, -half), np.float32(0)) / blur
    return still_free(share, first - 0.5, last - 0.5)


@inlined
def _aim(
    ray: _Ray,
    place: tuple[float, float, float],
    range_m: Floats,
    first: int,
    last: int,
    tiles: Floats,
) -> None:
    """Find points along a ray in a texture whose corner and width are `place`."""
    for axis in range(2):
        origin = np.float32((ray[axis] - place[axis]) / place[2])
        step, out = np.float32(ray[2 + axis] / place[2]), tiles[axis]
        for tap in range(np.uint64(first), np.uint64(last)):
            out[tap] = origin + step * range_m[tap]


@inlined
def _read_rows(
    looks: Looks, layer: int, ray: _Ray, plan: _Rows, rows: tuple[int, int], batch: Batch
) -> None:
    """Put a pattern's mean over each of these rows into `batch.values`."""
    first, last, values = plan.first_tap[rows[0]], plan.first_tap[rows[1]], batch.values
    _aim(ray, (0.0, 0.0, looks.materials[layer, 2]), plan.tap_m, first, last, batch.tiles)
    read(looks.stacks, plan.levels[layer], first, last, batch)
    for row in range(np.uint64(max(plan.single, rows[0])), np.uint64(rows[1])):
        tap, end = np.uint32(plan.first_tap[row]), np.uint32(plan.first_tap[row + np.uint64(1)])
        total = np.float32(0)
        for nth in range(_MOST_TAPS):
            if tap + nth < end:
                total += values[np.uint32(tap + nth)]
        values[row] = total / np.float32(end - tap)
