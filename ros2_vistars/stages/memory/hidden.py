"""Where something may be that the camera cannot range: behind a face, or under a roof.

A camera that passes a box never sees its far side, and a blank sofa may show only its far legs.
Neither is evidence of an obstacle, so they are kept apart from the occupancy grid, in coarser
cells. The search keeps away from them where it can.
"""

import cmath
import math

import numpy as np

from ros2_vistars.core.arrays import Floats, Mask
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.obstacles import NEAR_DROP, Kind
from ros2_vistars.core.pose import Pose
from ros2_vistars.stages.memory.rays import Look, Rays

_OVERHANG, _DROP = int(Kind.OVERHANG), int(Kind.DROP)
_CELL_M = 0.1  # the side of a cell
_SIDE = 128  # cells; like the occupancy grid, this one wraps round
_KEPT_M = 4.0  # of travel, which is too little for a cell to have wrapped round
_DEPTH_M = 0.5  # most things that a robot passes are no deeper than this
_STAIRS_M = 1.6  # but a flight of six steps is this long
_ASIDE_CELLS = 3  # this far behind a face, floor is hidden as far again to each side
_NEAR_CELLS = 18  # what is farther from the robot does not yet decide its way
_CLEARED_M = 0.2  # of travel over which an odd cell must have looked like the floor, to be open
_ODD_EVIDENCE = 1.3  # in the `NEAR_DROP` layer, above which a surface is odd
_GOES_ON_M = 0.3  # a cable or a shelf is seen in parts, and is taken to go on this far to each side
_EXTENDS = 3.0  # and farther by this many times half the length that is seen
_LONGEST_M = 1.0  # up to this, from its middle
_STRIP_M = 0.7  # what shows suddenly, with no good range, is doubted this far to each side
_NARROWEST_RAYS = 5  # a narrower overhang is more likely the blurred side of an upright
_AGAINST = -0.25  # the vote of a look that shows none, since a roof is easy to miss
_VOTES_NEEDED = 3.0  # looks that show a roof; a chance junction passes sooner
# A cell holds the robot's travel up to which it counts as each of the first four. An odd cell does
# not look like the floor. The last counts the looks that show a roof, less those that do not.
_OPEN, _BEHIND, _ODD, _ROOFED, _VOTES = range(5)


class HiddenSpace:
    """Remembers which cells were seen to be open, and which were hidden."""

    def __init__(self) -> None:
        self._cells = np.zeros((_SIDE * _SIDE, 5), np.float32)

    def add(self, rays: Rays, look: Look) -> tuple[Floats, Floats]:
        """Take one look. Return the points (n, 2) behind a face, and those under a roof."""
        voted = np.zeros(len(self._cells), np.bool_)
        _extend_overhangs(self._cells, rays, look, voted)
        _mark(self._cells, rays, look, voted)
        return _points_m(self._cells, look)

    def doubt(self, pose: Pose, ahead_m: float, travelled_m: float) -> None:
        """Doubt a strip across the path, where something has shown that looks could not range."""
        along_m, left_m = np.mgrid[0:_CELL_M:2j, -_STRIP_M : _STRIP_M : _CELL_M / 2]
        x_m, y_m = pose.to_world(ahead_m + along_m, left_m)
        columns, rows = np.floor(np.array([x_m, y_m]) / _CELL_M).astype(int) % _SIDE
        self._cells[rows * _SIDE + columns, _ROOFED] = travelled_m + _KEPT_M


@inlined
def _cell(column: int, row: int) -> int:
    return row % _SIDE * _SIDE + column % _SIDE


@inlined
def _index(x_m: float, y_m: float) -> int:
    return _cell(math.floor(x_m / _CELL_M), math.floor(y_m / _CELL_M))


@inlined
def _vote(cells: Floats, at: int, vote: float, kept_m: float, voted: Mask) -> None:
    """Count one look for or against a roof over a cell. Each look counts once."""
    if not voted[at]:
        cells[at, _VOTES] = min(max(cells[at, _VOTES] + vote, 0.0), _VOTES_NEEDED)
        if cells[at, _VOTES] == _VOTES_NEEDED:
            cells[at, _ROOFED] = kept_m
        voted[at] = True


@inlined
def _mean_end(rays: Rays, first: int, last: int) -> complex:
    total = 0j
    for ray in range(first, last):
        total += cmath.rect(rays.obstacle_m[ray], rays.bearing_rad[ray])
    return total / (last - first)


@kernel
def _extend_overhangs(cells: Floats, rays: Rays, look: Look, voted: Mask) -> None:
    """Nothing hangs in the air, so a cable or a shelf goes on beyond the part that is seen.

    The longer that part, the surer its direction, and the farther it is followed.
    """
    first, turn = 0, cmath.rect(1.0, look.yaw_rad)
    for last in range(len(rays.kind) + 1):
        if last < len(rays.kind) and rays.kind[last] == _OVERHANG:
            continue
        if last - first >= _NARROWEST_RAYS:
            right = _mean_end(rays, first, (first + last) // 2)
            left = _mean_end(rays, (first + last) // 2, last)
            middle = (left + right) / 2
            along = left - right + 1j * middle / abs(middle) * _CELL_M / 2
            steps = int(min(_GOES_ON_M + _EXTENDS * abs(left - right), _LONGEST_M) / _CELL_M * 2)
            for step in range(-steps, steps + 1):
                offset = (middle + along / abs(along) * step * _CELL_M / 2) * turn
                at = _index(look.x_m + offset.real, look.y_m + offset.imag)
                _vote(cells, at, 1.0, look.travelled_m + _KEPT_M, voted)
        first = last + 1


@kernel
def _mark(cells: Floats, rays: Rays, look: Look, voted: Mask) -> None:
    kept_m = look.travelled_m + _KEPT_M
    for ray in range(0, len(rays.bearing_rad), 2):
        angle_rad, obstacle_m = look.yaw_rad + rays.bearing_rad[ray], rays.obstacle_m[ray]
        dx, dy = math.cos(angle_rad), math.sin(angle_rad)
        open_m, foot = min(rays.free_m[ray], look.reach_m), 0
        depth_m = _STAIRS_M if rays.kind[ray] == _DROP else _DEPTH_M
        if obstacle_m < look.reach_m:  # a glancing look hides little of what stands round a corner
            for step in range(-_ASIDE_CELLS, _ASIDE_CELLS + 1):
                x_m, y_m = obstacle_m + _ASIDE_CELLS * _CELL_M, step * _CELL_M
                at = _index(look.x_m + x_m * dx - y_m * dy, look.y_m + x_m * dy + y_m * dx)
                cells[at, _BEHIND] = kept_m
        last_m = obstacle_m + depth_m if obstacle_m < look.reach_m else open_m
        for step in range(2, int(2 * last_m / _CELL_M)):
            along_m = step * _CELL_M / 2
            at = _index(look.x_m + along_m * dx, look.y_m + along_m * dy)
            while foot < len(rays.range_m) - 1 and rays.range_m[foot + 1] < along_m:
                foot += 1
            if along_m > open_m:
                cells[at, _BEHIND] = kept_m
            elif along_m < rays.blind_m[0]:
                pass  # floor below the view is neither open nor odd
            elif rays.evidence[foot, NEAR_DROP, ray] > _ODD_EVIDENCE:
                cells[at, _ODD] = kept_m
            else:
                cells[at, _OPEN] = kept_m
            if along_m < open_m:
                _vote(cells, at, 1.0 if along_m > rays.roof_m[ray] else _AGAINST, kept_m, voted)


@kernel
def _points_m(cells: Floats, look: Look) -> tuple[Floats, Floats]:
    """An odd surface that adjoins a hidden cell may be more of the same thing, so it is hidden too.

    The blank side of a stairwell, for one, has just the flow of a rug.
    """
    points_m = np.empty((2, (2 * _NEAR_CELLS + 1) ** 2, 2), np.float32)
    counts, now_m = np.zeros(2, np.int32), look.travelled_m
    x, y = math.floor(look.x_m / _CELL_M), math.floor(look.y_m / _CELL_M)
    for row in range(y - _NEAR_CELLS, y + _NEAR_CELLS + 1):
        for column in range(x - _NEAR_CELLS, x + _NEAR_CELLS + 1):
            at = _cell(column, row)
            if cells[at, _ODD] > now_m >= cells[at, _BEHIND]:
                for beside in range(9):
                    other = _cell(column + beside % 3 - 1, row + beside // 3 - 1)
                    if _is_hidden(cells, other, now_m):
                        cells[at, _BEHIND] = cells[other, _BEHIND]
            kind = int(cells[at, _ROOFED] > now_m)
            if kind or _is_hidden(cells, at, now_m):
                points_m[kind, counts[kind], 0] = (column + 0.5) * _CELL_M
                points_m[kind, counts[kind], 1] = (row + 0.5) * _CELL_M
                counts[kind] += 1
    return points_m[0, : counts[0]], points_m[1, : counts[1]]


@inlined
def _is_hidden(cells: Floats, at: int, travelled_m: float) -> bool:
    is_open = cells[at, _OPEN] > max(travelled_m, cells[at, _ODD] + _CLEARED_M)
    return bool(cells[at, _BEHIND] > travelled_m and not is_open)
