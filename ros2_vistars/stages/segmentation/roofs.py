"""Finding a blank sofa, bed or shelf by the legs that hold it up.

An edge at the camera's own height has no flow, whichever way the robot drives. But a leg has a
foot, which gives its range, and it ends at that edge in a T-junction. Everything along the edge
then hangs low, and may be nearer than the leg by the depth of a piece of furniture.
"""

import math

import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Floats
from ros2_vistars.core.camera import Camera
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.obstacles import Scan
from ros2_vistars.stages.segmentation.polar import RAYS

# The band round the horizon that is searched:
_ROWS = 39  # counted from the top
_HORIZON_ROW = 26  # most of the band is above the horizon, where a face would be
_ROW_DIP = 0.006  # the step in slope from row to row, which is about a pixel and a half
_PER_RAY = 2  # columns, so that a thin leg falls on one
_COLUMNS = _PER_RAY * RAYS  # counted from the right

_WIDEST_LEG_M = 0.12  # a wider upright is a side or a wall
_FARTHEST_LEG_M = 1.8  # from farther off, the robot has time for another look
_DEEPEST_M = 0.9  # a sofa's far legs are this far behind its front
_NEAREST_M = 0.25  # the presumed front is never put on the robot itself
_LEG_ROWS = 6  # of leg that must show beneath the edge
_FACE_ROWS = 7  # and of blank face above it
_BLUR_ROWS = 2  # to each side of an edge belong to neither surface
_CONTRAST = 0.05  # in log brightness: the least of a leg or an edge, and the most within a face
_GAP_COLUMNS = 3  # the edge may be lost for this many
_STEEPER = 1.2  # and moves to the next row only if the step there is this many times as large
_FIRST_EDGE = _FACE_ROWS + _BLUR_ROWS  # the highest row that leaves room for a face above it
_LAST_EDGE = _ROWS - _LEG_ROWS - _BLUR_ROWS  # and the lowest that leaves room for a leg
_DARK_GREY = 24  # grey levels added before the logarithm, so that noise in the dark is no edge
_LOG = np.log(np.arange(4 * 255 + 1) / 4 + _DARK_GREY).astype(np.float32)  # by a sum of 4 pixels


def find_roofs(
    image: Bytes, camera: Camera, to_body: Doubles, scan: Scan, heights_m: tuple[float, float]
) -> Floats:
    """Return the range (RAYS,) from which each ray may run under something low, or infinity.

    `heights_m` are the camera's height, and the height that the robot needs.
    """
    band = _sample(image, camera.pinhole, to_body, scan.bearing_rad)
    ray_rad = float(scan.bearing_rad[1] - scan.bearing_rad[0])
    return _roofs_m(band, scan.obstacle_m, ray_rad, heights_m)


@kernel
def _sample(image: Bytes, pinhole: tuple[float, ...], m: Doubles, bearings: Floats) -> Floats:
    """Return the log brightness (columns, rows) of the band, which is NaN outside the picture."""
    width, height, focal, cx, cy = pinhole
    band = np.full((_COLUMNS, _ROWS), np.nan, np.float32)
    for column in range(_COLUMNS):
        bearing_rad = bearings[0] + (column - 0.5) / _PER_RAY * (bearings[1] - bearings[0])
        cos, sin = math.cos(bearing_rad), math.sin(bearing_rad)
        x, y, z = (
            cos * m[0, 0] + sin * m[1, 0],
            cos * m[0, 1] + sin * m[1, 1],
            cos * m[0, 2] + sin * m[1, 2],
        )
        for row in range(_ROWS):
            dip = (row - _HORIZON_ROW) * _ROW_DIP
            scale = focal / (z - dip * m[2, 2])
            u, v = cx + (x - dip * m[2, 0]) * scale, cy + (y - dip * m[2, 1]) * scale
            if 0 <= u < width - 1 and 0 <= v < height - 1:
                i, j = int(v), int(u)
                band[column, row] = _LOG[
                    np.int32(image[i, j]) + image[i, j + 1] + image[i + 1, j] + image[i + 1, j + 1]
                ]
    return band


@inlined
def _mean(band: Floats, column: int, first: int, rows: int) -> float:
    total = 0.0
    for row in range(first, first + rows):
        total += band[column, row]
    return total / rows


@inlined
def _face(band: Floats, column: int, edge: int) -> float:
    """Return the brightness above an edge, or NaN unless that is blank."""
    first = edge - _BLUR_ROWS - _FACE_ROWS
    mean = _mean(band, column, first, _FACE_ROWS)
    for row in range(first, first + _FACE_ROWS):
        if abs(band[column, row] - mean) > _CONTRAST / 2:
            return math.nan
    return mean


@inlined
def _ridge(band: Floats, right: int, leg: int, left: int, edge: int) -> float:
    """Return by how much a leg is lighter, or darker, than both its sides in every row."""
    lighter = darker = math.inf
    for row in range(edge + _BLUR_ROWS, edge + _BLUR_ROWS + _LEG_ROWS):
        lighter = min(lighter, band[leg, row] - max(band[right, row], band[left, row]))
        darker = min(darker, min(band[right, row], band[left, row]) - band[leg, row])
    return max(lighter, darker)


@inlined
def _step(band: Floats, column: int, edge: int) -> float:
    return abs(
        _mean(band, column, edge - _BLUR_ROWS - 1, 2)
        - _mean(band, column, edge + _BLUR_ROWS - 1, 2)
    )


@inlined
def _junction(band: Floats, leg: int, reach: int, edge: int) -> float:
    """Return how clearly a leg ends at an edge with one blank face above it, or 0."""
    right, left = max(leg - reach, 0), min(leg + reach, _COLUMNS - 1)
    ridge, face = _ridge(band, right, leg, left, edge), _face(band, leg, edge)
    uneven = abs(face - _face(band, right, edge)) + abs(face - _face(band, left, edge))
    step = min(_step(band, right, edge), _step(band, left, edge))
    return step if ridge > _CONTRAST > uneven and step > _CONTRAST else 0.0


@inlined
def _follow(band: Floats, column: int, edge: int, way: int) -> int:
    """Return the last column, going one way, in which the face still has its lower edge."""
    last, face = column, _face(band, column, edge)
    while 0 <= column + way < _COLUMNS and abs(column - last) < _GAP_COLUMNS:
        column += way
        above, below = max(edge - 1, _FIRST_EDGE), min(edge + 1, _LAST_EDGE)
        for row in (above, below):
            edge = row if _step(band, column, row) > _STEEPER * _step(band, column, edge) else edge
        if abs(_face(band, column, edge) - face) < _CONTRAST < 2 * _step(band, column, edge):
            last, face = column, _face(band, column, edge)
    return last


@kernel
def _roofs_m(
    band: Floats, obstacle_m: Floats, ray_rad: float, heights_m: tuple[float, float]
) -> Floats:
    (camera_m, robot_m), roof_m = heights_m, np.full(RAYS, np.inf, np.float32)
    for leg in range(2, _COLUMNS - 2):
        range_m = obstacle_m[leg // _PER_RAY]
        if not range_m < _FARTHEST_LEG_M:
            continue
        reach = int(_WIDEST_LEG_M / 2 / range_m / ray_rad * _PER_RAY) + 2
        best, edge = 0.0, 0
        for row in range(_FIRST_EDGE, _LAST_EDGE + 1):
            is_low = camera_m - (row - _HORIZON_ROW) * _ROW_DIP * range_m < robot_m
            clearness = _junction(band, leg, reach, row) if is_low else 0.0
            if clearness > best:
                best, edge = clearness, row
        if best:
            first, last = _follow(band, leg, edge, -1), _follow(band, leg, edge, 1)
            for ray in range(first // _PER_RAY, last // _PER_RAY + 1):
                roof_m[ray] = min(roof_m[ray], max(range_m - _DEEPEST_M, _NEAREST_M))
    return roof_m
