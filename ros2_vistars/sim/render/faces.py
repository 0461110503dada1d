"""The renderer's geometry: which faces of the solids each column of a level panorama crosses.

A column is one azimuth and a row is one slope (height over range), so an upright face is a run of
rows. Solids are the rows of a `SolidTable`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Doubles, Ints
from ros2_vistars.core.jit import inlined, kernel

FACE = np.dtype(
    [
        ("range_m", "f4"),  # of a side; of a cap's far edge, so that a table's legs come before it
        ("solid", "i4"),
        ("share", "f4"),  # of the column's width
        ("low_row", "f4"),
        ("high_row", "f4"),
        ("normal", "f4", 3),
        ("along_m", "f4"),  # the place round a side
        ("pixel_m", "f4"),  # a column's width there
    ]
)
_FACES_PER_COLUMN = 24  # the nearest that are drawn in one column of pixels
_BEFORE_A_WALL = 0.999  # a cap that ends at a wall hides the wall's foot, so it must come first


class Eye(NamedTuple):
    """Where the panorama is seen from. Columns go left from the first, and rows go up."""

    x_m: float
    y_m: float
    height_m: float
    first_azimuth_rad: float
    first_slope: float
    focal_px: float
    columns: int
    rows: int


class Columns(NamedTuple):
    """Each column's direction, and its nearest faces in order of range."""

    rays: Doubles  # (columns, 2)
    faces: np.ndarray  # (columns, places) of FACE
    counts: Ints


@kernel
def list_faces(solids: Doubles, eye: Eye) -> Columns:
    """Return what each column crosses."""
    azimuths = eye.first_azimuth_rad + np.arange(eye.columns) / eye.focal_px
    rays = np.stack((np.cos(azimuths), np.sin(azimuths)), axis=1)
    faces = np.empty((eye.columns, _FACES_PER_COLUMN + 1), FACE)
    found = Columns(rays, faces, np.zeros(eye.columns, np.int32))
    for index, solid in enumerate(solids):
        if solid[7]:
            _list_cylinder(solid, index, eye, found)
        else:
            _list_box(solid, index, eye, found)
        # A top or an underside in the floor's own plane is never seen.
        if min(max(eye.height_m, solid[5]), solid[6]) not in (eye.height_m, 0.0):
            _list_cap(solid, index, eye, found)
    return found


@inlined
def _insert(found: Columns, column: int, index: int, range_m: float, share: float) -> Any:
    """Return a new face in its place. The last place is a spare, for those that are too far."""
    faces, place = found.faces, found.counts[column]
    found.counts[column] = min(place + 1, _FACES_PER_COLUMN)
    while place > 0 and faces[column, place - 1]["range_m"] > range_m:
        faces[column, place] = faces[column, place - 1]
        place -= 1
    face = faces[column, place]
    face["solid"], face["range_m"], face["share"] = index, range_m, share
    return face


@inlined
def _row(eye: Eye, height_m: float, range_m: float) -> float:
    row = ((height_m - eye.height_m) / range_m - eye.first_slope) * eye.focal_px
    return min(max(row, -0.5), eye.rows - 0.5)


@inlined
def _stand(face: Any, solid: Doubles, eye: Eye, normal: tuple[float, float]) -> None:
    face["low_row"] = _row(eye, solid[5], face["range_m"])
    face["high_row"] = _row(eye, solid[6], face["range_m"])
    face["normal"][0], face["normal"][1], face["normal"][2] = normal[0], normal[1], 0.0


@inlined
def _span(eye: Eye, right_rad: float, width_rad: float) -> tuple[float, float]:
    """Return where an arc begins and ends in columns, on the turn that brings it most in view."""
    middle_rad = right_rad + width_rad / 2 - eye.first_azimuth_rad
    middle_rad -= math.tau * np.rint((middle_rad - eye.columns / 2 / eye.focal_px) / math.tau)
    return (middle_rad - width_rad / 2) * eye.focal_px, (middle_rad + width_rad / 2) * eye.focal_px


@inlined
def _cells(low: float, high: float, count: int) -> tuple[int, int]:
    """Return the range of columns that an interval touches."""
    return int(min(max(low + 0.5, 0.0), count)), int(min(max(high + 1.5, 0.0), count))


@inlined
def _overlap(low: float, high: float, cell: int) -> tuple[float, float]:
    """Return the share of a column that an interval covers, and the middle of that part."""
    low, high = max(low, cell - 0.5), min(high, cell + 0.5)
    return high - low, (low + high) / 2


@inlined
def _list_cylinder(solid: Doubles, index: int, eye: Eye, found: Columns) -> None:
    dx, dy, radius = solid[0] - eye.x_m, solid[1] - eye.y_m, solid[3]
    distance = math.hypot(dx, dy)
    if distance <= radius:
        return
    half_rad, towards_rad = math.asin(radius / distance), math.atan2(dy, dx)
    low, high = _span(eye, towards_rad - half_rad, 2 * half_rad)
    for column in range(*_cells(low, high, eye.columns)):
        share, middle = _overlap(low, high, column)
        off_rad = (middle - (low + high) / 2) / eye.focal_px
        sine = min(max(distance * math.sin(off_rad) / radius, -1.0), 1.0)
        facing = math.sqrt(1 - sine * sine)
        range_m = distance * math.cos(off_rad) - radius * facing
        normal_rad = towards_rad + off_rad + math.pi - math.asin(sine)
        face = _insert(found, column, index, range_m, share)
        _stand(face, solid, eye, (math.cos(normal_rad), math.sin(normal_rad)))
        # The pattern is pressed on from two sides, which leaves no seam.
        face["along_m"] = radius * abs((normal_rad - solid[2]) % math.tau - math.pi)
        face["pixel_m"] = range_m / eye.focal_px / max(facing, 0.05)


@inlined
def _list_box(solid: Doubles, index: int, eye: Eye, found: Columns) -> None:
    dx, dy = solid[0] - eye.x_m, solid[1] - eye.y_m
    for side in range(4):
        inward_rad = solid[2] + side * math.pi / 2
        cos, sin = math.cos(inward_rad), math.sin(inward_rad)
        gap_m = dx * cos + dy * sin - solid[3 + side % 2]
        if gap_m <= 0:
            continue
        centre_m, half_m = dy * cos - dx * sin, solid[4 - side % 2]
        right_rad = math.atan2(centre_m - half_m, gap_m)
        width_rad = math.atan2(centre_m + half_m, gap_m) - right_rad
        low, high = _span(eye, inward_rad + right_rad, width_rad)
        for column in range(*_cells(low, high, eye.columns)):
            share, middle = _overlap(low, high, column)
            tangent = math.tan(right_rad + (middle - low) / eye.focal_px)
            stretch = 1 + tangent * tangent
            face = _insert(found, column, index, gap_m * math.sqrt(stretch), share)
            _stand(face, solid, eye, (-cos, -sin))
            face["along_m"] = gap_m * tangent - centre_m + 0.61 * side
            face["pixel_m"] = gap_m * stretch / eye.focal_px


@inlined
def _list_cap(solid: Doubles, index: int, eye: Eye, found: Columns) -> None:
    height_m, up = (solid[6], 1.0) if eye.height_m > solid[6] else (solid[5], -1.0)
    dx, dy, radius = solid[0] - eye.x_m, solid[1] - eye.y_m, math.hypot(solid[3], solid[4])
    distance, columns = math.hypot(dx, dy), (0, eye.columns)
    if distance > radius:
        half_rad = math.asin(radius / distance)
        low, high = _span(eye, math.atan2(dy, dx) - half_rad, 2 * half_rad)
        columns = _cells(low, high, eye.columns)
    for column in range(*columns):
        dx, dy = found.rays[column, 0], found.rays[column, 1]
        near_m, far_m = _crossing(solid, eye.x_m, eye.y_m, dx, dy)
        near_m = max(near_m, 1e-6)
        if near_m < far_m:
            face = _insert(found, column, index, far_m * _BEFORE_A_WALL, 1.0)
            near, far = _row(eye, height_m, near_m), _row(eye, height_m, far_m)
            face["low_row"], face["high_row"] = min(near, far), max(near, far)
            face["normal"][0], face["normal"][1], face["normal"][2] = 0.0, 0.0, up


@inlined
def _crossing(solid: Doubles, x: float, y: float, dx: float, dy: float) -> tuple[float, float]:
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
def cast(solids: Doubles, holes: Doubles, origin: Doubles, rays: Doubles) -> tuple[Doubles, Ints]:
    """Return the multiple of each ray (n, 3) that reaches a surface, and the solid's index.

    The floor's index is -1; the sky's is -2, at infinity.
    """
    reach, hit = np.full(len(rays), np.inf), np.full(len(rays), -2, np.int32)
    for at in range(len(rays)):
        dx, dy, dz = rays[at, 0], rays[at, 1], rays[at, 2] + 1e-15
        if dz < 0:
            reach[at], hit[at] = -origin[2] / dz, -1
            for hole in holes:
                near, far = _crossing(hole, origin[0], origin[1], dx, dy)
                if near < reach[at] < far:
                    reach[at], hit[at] = np.inf, -2
        for index in range(len(solids)):
            aside = (solids[index, 0] - origin[0]) * dy - (solids[index, 1] - origin[1]) * dx
            if aside**2 > (solids[index, 3] ** 2 + solids[index, 4] ** 2) * (dx * dx + dy * dy):
                continue
            near, far = _crossing(solids[index], origin[0], origin[1], dx, dy)
            a, b = (solids[index, 5] - origin[2]) / dz, (solids[index, 6] - origin[2]) / dz
            near, far = max(near, min(a, b)), min(far, max(a, b))
            if 0 < near < far and near < reach[at] - 1e-9:  # the floor wins a tie
                reach[at], hit[at] = near, index
    return reach, hit
