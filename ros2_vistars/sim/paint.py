"""The renderer's kernels, which paint a level, cylindrical panorama one column at a time.

A column is one azimuth and a row is one slope (height over range), so an upright face is a run of
rows. Faces are painted from near to far, each taking the exact share of a pixel that it covers and
that is still free. That anti-aliases edges with no extra rays.
"""

import math
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Floats
from ros2_vistars.core.jit import inlined, kernel

_FACES_PER_COLUMN = 24
_FLOOR_TAPS = 4
_SKY = 0.8


class Eye(NamedTuple):
    """Where the panorama is seen from. Columns go left from the first, and rows go up."""

    x_m: float
    y_m: float
    height_m: float
    first_azimuth_rad: float
    first_slope: float
    focal_px: float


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


@kernel
def paint(solids: Doubles, looks: Looks, eye: Eye, panorama: Floats) -> None:
    """Fill `panorama` (columns, rows) with the light from a `SolidTable`'s rows and the floor."""
    columns, rows = panorama.shape
    azimuths = eye.first_azimuth_rad + np.arange(columns) / eye.focal_px
    rays = np.stack((np.cos(azimuths), np.sin(azimuths)), axis=1)
    # A face is: range, solid, share of the column, light, then two numbers. On a side they are the
    # place round it and a pixel's width there; on a cap, its near range and -1.
    faces = np.empty((columns, _FACES_PER_COLUMN, 6))
    counts = np.zeros(columns, np.int64)
    for index in range(len(solids)):
        if solids[index, 7]:
            _list_cylinder(solids, index, looks, eye, faces, counts)
        else:
            _list_box(solids, index, looks, eye, faces, counts)
        if not solids[index, 5] <= eye.height_m <= solids[index, 6]:
            _list_cap(solids, index, looks, eye, rays, faces, counts)
    taps = _floor_taps(looks, eye, rows)
    free = np.empty(rows, np.float32)
    for column in range(columns):
        out, ray = panorama[column], (rays[column, 0], rays[column, 1])
        out[:], free[:] = 0.0, 1.0
        for face in faces[column, : counts[column]]:
            if face[5] < 0:
                _paint_cap(face, solids[int(face[1])], looks, eye, ray, out, free)
            else:
                _paint_side(face, solids[int(face[1])], looks, eye, out, free)
        _paint_floor(taps, looks, eye, ray, out, free)


@inlined
def _light(looks: Looks, nx: float, ny: float, nz: float) -> float:
    total, lamps = looks.ambient, looks.lamps
    for lamp in range(2):
        total += max(0.0, nx * lamps[lamp, 0] + ny * lamps[lamp, 1] + nz * lamps[lamp, 2])
    return total


@inlined
def _insert(faces: Doubles, counts: np.ndarray, column: int, face: tuple[float, ...]) -> None:
    """Keep a column's faces in order of range, dropping the farthest when it is full."""
    place = counts[column]
    counts[column] = min(place + 1, _FACES_PER_COLUMN)
    while place > 0 and faces[column, place - 1, 0] > face[0]:
        if place < _FACES_PER_COLUMN:
            for field in range(6):
                faces[column, place, field] = faces[column, place - 1, field]
        place -= 1
    if place < _FACES_PER_COLUMN:
        for field in range(6):
            faces[column, place, field] = face[field]


@inlined
def _span(eye: Eye, columns: int, right_rad: float, width_rad: float) -> tuple[float, float]:
    """Return where an arc begins and ends in columns, on the turn that brings it most in view."""
    middle_rad = right_rad + width_rad / 2 - eye.first_azimuth_rad
    middle_rad -= math.tau * np.rint((middle_rad - columns / 2 / eye.focal_px) / math.tau)
    return (middle_rad - width_rad / 2) * eye.focal_px, (middle_rad + width_rad / 2) * eye.focal_px


@inlined
def _cells(low: float, high: float, count: int) -> tuple[int, int]:
    """Return the range of pixels that an interval touches."""
    return int(min(max(low + 0.5, 0.0), count)), int(min(max(high + 1.5, 0.0), count))


@inlined
def _overlap(low: float, high: float, cell: int) -> tuple[float, float]:
    """Return the share of a pixel that an interval covers, and the middle of that part."""
    low, high = max(low, cell - 0.5), min(high, cell + 0.5)
    return high - low, (low + high) / 2


@kernel
def _list_cylinder(
    solids: Doubles, index: int, looks: Looks, eye: Eye, faces: Doubles, counts: np.ndarray
) -> None:
    dx, dy, radius = solids[index, 0] - eye.x_m, solids[index, 1] - eye.y_m, solids[index, 3]
    distance = math.hypot(dx, dy)
    if distance <= radius:
        return
    half_rad, towards_rad = math.asin(radius / distance), math.atan2(dy, dx)
    low, high = _span(eye, len(counts), towards_rad - half_rad, 2 * half_rad)
    for column in range(*_cells(low, high, len(counts))):
        if (
            counts[column] > 3
            and faces[column, 3, 0] < distance - radius
            and _hidden(solids, faces[column, : counts[column]], index, distance - radius, eye)
        ):
            continue
        share, middle = _overlap(low, high, column)
        off_rad = (middle - (low + high) / 2) / eye.focal_px
        sine = min(max(distance * math.sin(off_rad) / radius, -1.0), 1.0)
        facing = math.sqrt(1 - sine * sine)
        range_m = distance * math.cos(off_rad) - radius * facing
        normal_rad = towards_rad + off_rad + math.pi - math.asin(sine)
        light = _light(looks, math.cos(normal_rad), math.sin(normal_rad), 0.0)
        # The pattern is pressed on from two sides, which leaves no seam.
        along_m = radius * abs((normal_rad - solids[index, 2]) % math.tau - math.pi)
        pixel_m = range_m / eye.focal_px / max(facing, 0.05)
        _insert(faces, counts, column, (range_m, float(index), share, light, along_m, pixel_m))


@inlined
def _hidden(solids: Doubles, faces: Doubles, index: int, range_m: float, eye: Eye) -> bool:
    """Whether a nearer side, from the floor to as high as this solid and the eye, hides it."""
    for at in range(len(faces)):
        other = int(faces[at, 1])
        whole = faces[at, 0] < range_m and faces[at, 2] >= 1 and faces[at, 5] > 0
        tall = solids[other, 6] >= max(solids[index, 6], eye.height_m)
        if whole and tall and solids[other, 5] <= 0:
            return True
    return False


@kernel
def _list_box(
    solids: Doubles, index: int, looks: Looks, eye: Eye, faces: Doubles, counts: np.ndarray
) -> None:
    dx, dy = solids[index, 0] - eye.x_m, solids[index, 1] - eye.y_m
    for side in range(4):
        inward_rad = solids[index, 2] + side * math.pi / 2
        cos, sin = math.cos(inward_rad), math.sin(inward_rad)
        gap_m = dx * cos + dy * sin - solids[index, 3 + side % 2]
        if gap_m <= 0:
            continue
        centre_m, half_m = dy * cos - dx * sin, solids[index, 4 - side % 2]
        right_rad = math.atan2(centre_m - half_m, gap_m)
        width_rad = math.atan2(centre_m + half_m, gap_m) - right_rad
        low, high = _span(eye, len(counts), inward_rad + right_rad, width_rad)
        light = _light(looks, -cos, -sin, 0.0)
        for column in range(*_cells(low, high, len(counts))):
            share, middle = _overlap(low, high, column)
            tangent = math.tan(right_rad + (middle - low) / eye.focal_px)
            stretch = 1 + tangent * tangent
            range_m, pixel_m = gap_m * math.sqrt(stretch), gap_m * stretch / eye.focal_px
            along_m = gap_m * tangent - centre_m + 0.61 * side
            _insert(faces, counts, column, (range_m, float(index), share, light, along_m, pixel_m))


@inlined
def crossing(solid: Doubles, x: float, y: float, dx: float, dy: float) -> tuple[float, float]:
    """Return the multiples of (dx, dy) at which a line enters and leaves a solid's footprint.

    The first is the greater if it misses.
    """
    x, y = x - solid[0], y - solid[1]
    if solid[7]:
        norm = dx * dx + dy * dy
        middle = -(x * dx + y * dy) / norm
        square = middle * middle - (x * x + y * y - solid[3] ** 2) / norm
        half = math.sqrt(square) if square > 0 else -1.0
        return middle - half, middle + half
    cos, sin = math.cos(solid[2]), math.sin(solid[2])
    along, across = dx * cos + dy * sin + 1e-15, dy * cos - dx * sin + 1e-15
    a, half_a = -(x * cos + y * sin) / along, solid[3] / abs(along)
    b, half_b = -(y * cos - x * sin) / across, solid[4] / abs(across)
    return max(a - half_a, b - half_b), min(a + half_a, b + half_b)


@kernel
def _list_cap(
    solids: Doubles,
    index: int,
    looks: Looks,
    eye: Eye,
    rays: Doubles,
    faces: Doubles,
    counts: np.ndarray,
) -> None:
    """List a top or an underside at its far edge, so that a table's legs are painted before it."""
    solid = solids[index]
    light = _light(looks, 0.0, 0.0, 1.0 if eye.height_m > solid[6] else -1.0)
    for column in range(len(counts)):
        near_m, far_m = crossing(solid, eye.x_m, eye.y_m, rays[column, 0], rays[column, 1])
        near_m = max(near_m, 1e-6)
        if near_m < far_m:
            _insert(faces, counts, column, (far_m, float(index), 1.0, light, near_m, -1.0))


@inlined
def _level(size: int, pixel_tiles: float) -> tuple[int, int]:
    """Return the start and size of the level of a blur stack that suits a pixel this wide."""
    level = int(3 * math.log2(min(max(pixel_tiles * size, 1.0), size)) + 0.5)
    small = size >> level // 3
    return 4 * (size * size - small * small) + level % 3 * small * small, small


@inlined
def _sample(stacks: Bytes, start: int, size: int, u: float, v: float) -> float:
    """Return a level's value, 0 to 255, at a place given in tiles."""
    # Whole numbers in 256ths of a texel; unsigned indices spare numba's test for negative ones.
    x, y = int((u + 1024) * (size * 256) - 128), int((v + 1024) * (size * 256) - 128)
    left, right = x >> 8 & size - 1, (x >> 8) + 1 & size - 1
    low, high = start + (y >> 8 & size - 1) * size, start + ((y >> 8) + 1 & size - 1) * size
    a, b = np.int64(stacks[np.uint64(low + left)]), np.int64(stacks[np.uint64(low + right)])
    c, d = np.int64(stacks[np.uint64(high + left)]), np.int64(stacks[np.uint64(high + right)])
    below, above = (a << 8) + (b - a) * (x & 255), (c << 8) + (d - c) * (x & 255)
    return ((below << 8) + (above - below) * (y & 255)) / 65536


@inlined
def _row(eye: Eye, height_m: float, range_m: float) -> float:
    return ((height_m - eye.height_m) / range_m - eye.first_slope) * eye.focal_px


@inlined
def _paint_side(
    face: Doubles, solid: Doubles, looks: Looks, eye: Eye, out: Floats, free: Floats
) -> None:
    range_m, index, width = face[0], int(face[1]), face[2]
    grey, contrast, tile_m, first = looks.materials[index]
    low, high = _row(eye, solid[5], range_m), _row(eye, solid[6], range_m)
    start, size = _level(looks.size, face[5] / tile_m)
    u, stacks = face[4] / tile_m + 0.382 * index % 1, looks.stacks
    v, rise = (eye.height_m + eye.first_slope * range_m) / tile_m, range_m / eye.focal_px / tile_m
    darkest, step = grey * face[3] * (1 - contrast), grey * face[3] * contrast / 127.5
    for row in range(*_cells(low, high, len(out))):
        at = np.uint64(row)
        if free[at] > 0:
            share = min(free[at], width * _overlap(low, high, row)[0])
            value = _sample(stacks, int(first) + start, size, u, v + rise * row) if step else 0.0
            out[at] += share * (darkest + step * value)
            free[at] -= share


@kernel
def _paint_cap(
    face: Doubles,
    solid: Doubles,
    looks: Looks,
    eye: Eye,
    ray: tuple[float, float],
    out: Floats,
    free: Floats,
) -> None:
    grey, contrast, tile_m, first = looks.materials[int(face[1])]
    height_m = solid[6] if eye.height_m > solid[6] else solid[5]
    near, far = _row(eye, height_m, face[4]), _row(eye, height_m, face[0])
    low, high, rise_m = min(near, far), max(near, far), height_m - eye.height_m
    for row in range(*_cells(low, high, len(out))):
        if free[row] > 0:
            share, middle = _overlap(low, high, row)
            share, value = min(share, free[row]), 0.0
            if contrast:
                range_m = rise_m / (eye.first_slope + middle / eye.focal_px)
                pixel_m = range_m / eye.focal_px * max(1.0, range_m / abs(rise_m))
                start, size = _level(looks.size, pixel_m / tile_m)
                u = (eye.x_m - solid[0] + range_m * ray[0]) / tile_m
                v = (eye.y_m - solid[1] + range_m * ray[1]) / tile_m
                value = _sample(looks.stacks, int(first) + start, size, u, v) / 127.5 - 1
            out[row] += share * grey * face[3] * (1 + contrast * value)
            free[row] -= share


@kernel
def _floor_taps(looks: Looks, eye: Eye, rows: int) -> Doubles:
    """Plan each floor row, whose pixels are far longer than wide, as several samples in a line.

    A row is: first range, step, samples, then start and size of the pattern's and shadows' levels.
    """
    taps = np.zeros((_cells(0.0, _row(eye, 0.0, 200.0) - 1, rows)[1], 7))
    for row in range(len(taps)):
        range_m = min(-eye.height_m / (eye.first_slope + row / eye.focal_px), 200.0)
        wide_m = range_m / eye.focal_px
        long_m = wide_m * range_m / eye.height_m
        count = min(int(long_m / wide_m / 2) + 1, _FLOOR_TAPS)
        step_m = long_m / count
        start, size = _level(looks.size, max(wide_m, 0.7 * step_m) / looks.materials[-1, 2])
        shadow = _level(looks.shadow_size, max(wide_m, 0.7 * long_m) / looks.shadow_place[2])
        taps[row, :3] = range_m - (long_m - step_m) / 2, step_m, float(count)
        taps[row, 3:] = int(looks.materials[-1, 3]) + start, size, shadow[0], shadow[1]
    return taps


@inlined
def _paint_floor(
    taps: Doubles, looks: Looks, eye: Eye, ray: tuple[float, float], out: Floats, free: Floats
) -> None:
    grey, contrast, tile_m, _ = looks.materials[-1]
    stacks, shadows, (x0, y0, width_m) = looks.stacks, looks.shadows, looks.shadow_place
    u, v, du, dv = eye.x_m / tile_m, eye.y_m / tile_m, ray[0] / tile_m, ray[1] / tile_m
    lit, sun = _light(looks, 0.0, 0.0, 1.0), looks.lamps[0, 2]
    for row in range(len(taps)):
        if free[row] <= 0:
            continue
        first_m, step_m, count = taps[row, 0], taps[row, 1], int(taps[row, 2])
        start, size, total, light = int(taps[row, 3]), int(taps[row, 4]), 0.0, lit
        for tap in range(count if contrast else 0):
            range_m = first_m + tap * step_m
            total += _sample(stacks, start, size, u + range_m * du, v + range_m * dv)
        if len(shadows):
            range_m = first_m + step_m * (count - 1) / 2
            x, y = eye.x_m + range_m * ray[0] - x0, eye.y_m + range_m * ray[1] - y0
            start, size = int(taps[row, 5]), int(taps[row, 6])
            light -= sun / 255 * _sample(shadows, start, size, x / width_m, y / width_m)
        out[row] += free[row] * grey * light * (1 + contrast * (total / (127.5 * count) - 1))
    for row in range(len(taps), len(out)):
        out[row] += free[row] * _SKY * looks.ambient


@kernel
def cast(solids: Doubles, origin: Doubles, rays: Doubles) -> tuple[Doubles, np.ndarray]:
    """Return the multiple of each ray (n, 3) that reaches a surface, and the solid's index.

    The floor's index is -1; the sky's is -2, at infinity.
    """
    reach, hit = np.full(len(rays), np.inf), np.full(len(rays), -2, np.int32)
    for at in range(len(rays)):
        dx, dy, dz = rays[at, 0], rays[at, 1], rays[at, 2] + 1e-15
        if dz < 0:
            reach[at], hit[at] = -origin[2] / dz, -1
        for index in range(len(solids)):
            aside = (solids[index, 0] - origin[0]) * dy - (solids[index, 1] - origin[1]) * dx
            if aside**2 > (solids[index, 3] ** 2 + solids[index, 4] ** 2) * (dx * dx + dy * dy):
                continue
            near, far = crossing(solids[index], origin[0], origin[1], dx, dy)
            a, b = (solids[index, 5] - origin[2]) / dz, (solids[index, 6] - origin[2]) / dz
            near, far = max(near, min(a, b)), min(far, max(a, b))
            if 0 < near < far and near < reach[at]:
                reach[at], hit[at] = near, index
    return reach, hit
