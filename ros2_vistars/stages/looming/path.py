"""Kernels that find the nearest thing in the robot's path on the flow grid.

The floor expands faster than most obstacles, so a still obstacle is expansion beyond the floor's on
the same ray. Distances are in body axes, from the point of the floor under the camera.
"""

import math
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.lanes import WIDTH, Lanes, load, load_down, positive, store, where_greater

# The planes of a survey. The first three are a cell's ray, for each metre along the optical axis.
AHEAD, LEFT, DOWN, KIND, INVERSE_RANGE, VARIANCE = range(6)
# The kinds of cell. A moving one has flow that no still surface on or above the floor explains.
BLANK, TEXTURED, RAISED, MOVING = range(4)

_RAISED_SIGMAS = 3.5  # how surely a raised cell must expand faster than the floor
_LOWEST_HEIGHTS = 0.15  # a lower thing, in camera heights, is part of the floor
_FARTHEST_HEIGHTS = 60.0  # flow cannot range anything farther
_DIP_SD_RAD = 0.007  # the camera shakes about its tracked pitch
_DEPTH_SD = 0.03  # as a share: no cell measures depth or flow better
_FLOW_SD_PX = 0.08  # no cell measures flow better than this
_MOVING_CHI2 = 16.0  # flow four sigmas from a still surface's is a mover's
_SLOWEST_FLOOR = 0.85  # of the floor's expected flow; the mount's error explains that much
_SAME_SURFACE = 0.08  # ranges that differ by this share, plus their errors, are one surface
_MEAN_SHIFTS = 4  # steps from a surface's nearest cells, which noise chose, to its middle
_NEAR_SIGMAS = 2.0  # a point this near to a surface belongs to it
_SLANT_SD = 0.7  # of a face: metres ahead for each metre across
_FEWEST_CELLS = 3  # make a surface; fewer may be bad matches


class Corridor(NamedTuple):
    """The space that the robot will sweep if it drives straight on."""

    half_width_m: float
    top_m: float
    camera_height_m: float


@inlined
def _misfit(u: Lanes, v: Lanes, precision: tuple[Lanes, ...], slack_px2: Lanes) -> Lanes:
    """Return the chi-square of a flow error, whose covariance is widened by `slack_px2`."""
    xx, xy, yy = precision
    det = positive(xx * yy - xy * xy)
    square = xx * u * u + 2 * xy * u * v + yy * v * v + slack_px2 * det * (u * u + v * v)
    return square / (1 + slack_px2 * (xx + yy) + slack_px2 * slack_px2 * det)


@kernel
def survey(
    flow: tuple[Floats, Floats, Floats],
    depth: tuple[Floats, Floats],
    pinhole: tuple[float, ...],
    to_body: Doubles,
    travel_m: Doubles,
    turn_variance: float,
    height_m: float,
) -> Floats:
    """Return (6, rows, columns): each cell's ray and kind, and its inverse distance ahead.

    `flow` is position, parallax and precision. `depth` is inverse depth and its variance.
    """
    _, _, focal, cx, cy = pinhole
    count, m, (tx, ty, tz) = depth[0].size, to_body, travel_m
    xy, parallax_px = flow[0].reshape(count, 2), flow[1].reshape(count, 2)
    precision = flow[2].reshape(count, 3)
    inverse_depth, depth_variance = depth[0].reshape(1, count), depth[1].reshape(1, count)
    out = np.zeros((6, count), np.float32)
    for first in range(0, count if count >= WIDTH else 0, WIDTH):
        i = min(first, count - WIDTH)  # the last vector overlaps the one before
        x, y = (load_down(xy, i, 0) - cx) * (1 / focal), (load_down(xy, i, 1) - cy) * (1 / focal)
        ahead = m[0, 0] * x + m[0, 1] * y + m[0, 2]
        left = m[1, 0] * x + m[1, 1] * y + m[1, 2]
        down = 0 - m[2, 0] * x - m[2, 1] * y - m[2, 2]
        near, variance = load(inverse_depth, 0, i), load(depth_variance, 0, i)

        # A cell is raised if it is nearer than the floor, surely, and within range.
        on_floor = positive(down) * (1 / height_m)
        spread2 = variance + _DEPTH_SD**2 * on_floor * on_floor + (_DIP_SD_RAD / height_m) ** 2
        excess = near - on_floor
        kind = where_greater(near * (1 - _LOWEST_HEIGHTS), on_floor, RAISED, TEXTURED)
        kind = where_greater(excess * excess, _RAISED_SIGMAS**2 * spread2, kind, TEXTURED)
        kind = where_greater(near * (height_m * _FARTHEST_HEIGHTS), 1, kind, TEXTURED)

        # It moves if the best still surface on or above the floor does not explain its flow.
        least = positive(_SLOWEST_FLOOR * on_floor - 2 * _DIP_SD_RAD / height_m)
        still = where_greater(near, least, near, least)
        u, v = load_down(parallax_px, i, 0), load_down(parallax_px, i, 1)
        du = u - still * ((focal * x - u) * tz - focal * tx)
        dv = v - still * ((focal * y - v) * tz - focal * ty)
        slack_px2 = turn_variance * focal**2 + _FLOW_SD_PX**2 + _DEPTH_SD**2 * (u * u + v * v)
        known = load_down(precision, i, 0), load_down(precision, i, 1), load_down(precision, i, 2)
        kind = where_greater(_misfit(du, dv, known, slack_px2), _MOVING_CHI2, MOVING, kind)
        kind = where_greater(known[0] + known[2], 0, kind, BLANK)
        planes = ahead, left, down, kind, near / ahead, variance / (ahead * ahead)
        for plane, lanes in enumerate(planes):
            store(out, plane, i, lanes)
    return out.reshape(6, *depth[0].shape)


@inlined
def _has_support(cells: Floats, row: int, column: int) -> bool:
    """Return whether enough raised neighbours are at the same range."""
    here, count = cells[INVERSE_RANGE, row, column], 0
    for y in range(max(row - 1, 0), min(row + 2, cells.shape[1])):
        for x in range(max(column - 1, 0), min(column + 2, cells.shape[2])):
            gap = abs(cells[INVERSE_RANGE, y, x] - here) - _SAME_SURFACE * here
            noise = cells[VARIANCE, y, x] + cells[VARIANCE, row, column]
            count += cells[KIND, y, x] == RAISED and gap * abs(gap) < 2 * noise
    return count >= _FEWEST_CELLS


@kernel
def _raised_points(cells: Floats, corridor: Corridor) -> Doubles:
    """Return (points, 3) of still surfaces in the corridor: 1 / ahead, its variance, and left."""
    points, count = np.empty((cells[0].size, 3)), 0
    for row in range(cells.shape[1]):
        for column in range(cells.shape[2]):
            if cells[KIND, row, column] != RAISED:
                continue
            inverse, variance = cells[INVERSE_RANGE, row, column], cells[VARIANCE, row, column]
            per_m = cells[AHEAD, row, column] * inverse
            left_m = cells[LEFT, row, column] / per_m
            above_m = corridor.camera_height_m - cells[DOWN, row, column] / per_m
            inside = abs(left_m) < corridor.half_width_m and above_m < corridor.top_m
            if inside and _has_support(cells, row, column):
                points[count, 0], points[count, 1], points[count, 2] = inverse, variance, left_m
                count += 1
    return points[:count]


@kernel
def _foot_points(cells: Floats, corridor: Corridor) -> Doubles:
    """Return the same for blank surfaces that span the horizon, which the floor cannot do.

    Such a surface has no flow. It stands at the first contour or texture beneath it.
    """
    rows, columns = cells.shape[1:]
    points, count = np.empty((columns, 3)), 0
    for column in range(columns):
        row = 0
        while row < rows and cells[DOWN, row, column] < 0:
            row += 1
        if row == rows or cells[KIND, row, column] + cells[KIND, max(row - 1, 0), column] != BLANK:
            continue
        while row < rows and cells[KIND, row, column] == BLANK:
            row += 1
        if row == rows or cells[KIND, row, column] != TEXTURED:
            continue
        inverse = cells[DOWN, row, column] / cells[AHEAD, row, column] / corridor.camera_height_m
        left_m = cells[LEFT, row, column] / cells[AHEAD, row, column] / inverse
        if abs(left_m) < corridor.half_width_m:
            variance = (_DIP_SD_RAD / corridor.camera_height_m) ** 2
            points[count, 0], points[count, 1], points[count, 2] = inverse, variance, left_m
            count += 1
    return points[:count]


@kernel
def _nearest_m(points: Doubles) -> float:
    """Return the distance to the nearest surface among some points, or infinity if none."""
    seed = 0.0
    for inverse, variance, _ in points:
        surely = inverse - math.sqrt(variance)
        if surely > seed and _pooled(points, surely)[1] >= _FEWEST_CELLS - 1:
            seed = surely
    if not seed:
        return math.inf
    for _ in range(_MEAN_SHIFTS):
        seed = _pooled(points, seed)[0]
    return 1 / _nearest_end(points, seed)


@inlined
def _is_near(points: Doubles, i: int, centre: float) -> tuple[bool, float]:
    """Return whether a point may be at this inverse range, and the weight of its own."""
    noise = points[i, 1] + (_DEPTH_SD * centre) ** 2
    return (points[i, 0] - centre) ** 2 < _NEAR_SIGMAS**2 * noise, 1 / noise


@inlined
def _nearest_end(points: Doubles, centre: float) -> float:
    """Fit a slanted face to the points near `centre`. Return the inverse range of its near end."""
    sw = sx = sy = sxx = sxy = 0.0
    right_m, left_m = math.inf, -math.inf
    for i in range(len(points)):
        is_near, weight = _is_near(points, i, centre)
        if is_near:
            x, y = points[i, 2], points[i, 0]
            sw, sx, sy = sw + weight, sx + weight * x, sy + weight * y
            sxx, sxy = sxx + weight * x * x, sxy + weight * x * y
            right_m, left_m = min(right_m, x), max(left_m, x)
    slope = (sxy - sx * sy / sw) / (sxx - sx * sx / sw + (_SLANT_SD * centre**2) ** -2)
    return sy / sw + slope * ((left_m if slope > 0 else right_m) - sx / sw)


@inlined
def _pooled(points: Doubles, centre: float) -> tuple[float, int]:
    """Return the mean inverse range of the points that are near `centre`, and their number."""
    weights = weighted = 0.0
    count = 0
    for i in range(len(points)):
        is_near, weight = _is_near(points, i, centre)
        if is_near:
            weights, weighted = weights + weight, weighted + weight * points[i, 0]
            count += 1
    return weighted / weights, count


@kernel
def nearest_still(cells: Floats, corridor: Corridor) -> tuple[Doubles, float, float]:
    """Return the raised points, the range of the nearest, and that of any still surface."""
    raised = _raised_points(cells, corridor)
    raised_m = _nearest_m(raised)
    return raised, raised_m, min(raised_m, _nearest_m(_foot_points(cells, corridor)))


@kernel
def movers(cells: Floats, corridor: Corridor) -> tuple[float, float]:
    """Return the range of the nearest moving thing in the corridor, and the share of the view's
    textured cells that move. The range is the farthest that it can be, standing on the floor."""
    range_m, inside, moving, textured = math.inf, 0, 0, 0
    for kind in cells[KIND].reshape(-1):
        textured, moving = textured + (kind != BLANK), moving + (kind == MOVING)
    for row in range(cells.shape[1] - 1 if moving > _FEWEST_CELLS else -1, -1, -1):
        for column in range(cells.shape[2]):
            if cells[KIND, row, column] != MOVING:
                continue
            depth_m = corridor.camera_height_m / cells[DOWN, row, column]
            if depth_m > 0 and abs(cells[LEFT, row, column]) * depth_m < corridor.half_width_m:
                inside += 1
                if inside == _FEWEST_CELLS + 1:
                    range_m = depth_m * cells[AHEAD, row, column]
    return range_m, moving / max(textured, 1)
