"""The likely extent of a drop, of which the camera may have seen only one edge.

Stairs show their first edge well, by the flow beyond it. Their sides often show only a blank wall,
which anywhere else would be a strip of tape or sun. So round an obstacle that may be a
drop, the floor is taken to be
missing unless the `NEAR_DROP` layer has seen it, and an edge in that layer widens the area.
"""

import math

import numpy as np

from ros2_vistars.core.arrays import Floats, Ints, Mask
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.obstacles import NEAR_DROP
from ros2_vistars.stages.memory.cells import (
    CELL_M,
    OCCUPIED,
    SEEN_ALONG_RAD,
    SIDE,
    centre_m,
    log_odds,
)

_SURE = 2 * OCCUPIED  # the log-odds of an edge that is worth presuming more from
_BEHIND_M = 0.3  # the area's centre lies this far behind the edge, as it was seen
_RADIUS_M = 0.45  # half the width of a staircase
_BLOCK = 4  # the area is worked out in blocks of this many cells each way
_BLOCKS = SIDE // _BLOCK
_BLOCK_M = _BLOCK * CELL_M
_MOST_POINTS = 8192


@inlined
def _block_of(at: int) -> tuple[int, int]:
    return at // SIDE // _BLOCK, at % SIDE // _BLOCK


@inlined
def _stamp(area: Mask, x_m: float, y_m: float) -> None:
    span = int(_RADIUS_M / _BLOCK_M) + 1
    first_row, first_column = math.floor(y_m / _BLOCK_M), math.floor(x_m / _BLOCK_M)
    for row in range(first_row - span, first_row + span + 1):
        for column in range(first_column - span, first_column + span + 1):
            dx_m, dy_m = (column + 0.5) * _BLOCK_M - x_m, (row + 0.5) * _BLOCK_M - y_m
            if dx_m * dx_m + dy_m * dy_m < _RADIUS_M**2:
                area[row & (_BLOCKS - 1), column & (_BLOCKS - 1)] = True


@kernel
def presumed_m(cells: Floats, listed: Ints, middle: tuple[int, int]) -> Floats:
    """Return points (n, 2), two cells apart, where the floor is presumed to be missing."""
    area, done = np.zeros((_BLOCKS, _BLOCKS), np.bool_), np.zeros((_BLOCKS, _BLOCKS), np.bool_)
    grew, rounds = True, 0
    while grew:
        grew, rounds = False, rounds + 1
        for at in listed:
            block = _block_of(at)
            suspect = area[block] or log_odds(cells, at) > _SURE
            is_edge = suspect and cells[at, NEAR_DROP] > _SURE
            if is_edge and not done[block]:
                (x_m, y_m), along_rad = centre_m(at, middle), cells[at, SEEN_ALONG_RAD]
                x_m, y_m = (
                    x_m + _BEHIND_M * math.cos(along_rad),
                    y_m + _BEHIND_M * math.sin(along_rad),
                )
                _stamp(area, x_m, y_m)
                done[block] = grew = True

    points_m, count = np.empty((_MOST_POINTS if rounds > 1 else 0, 2), np.float32), 0
    for row in range(0, SIDE if rounds > 1 else 0, 2):
        for column in range(0, SIDE, 2):
            at = row * SIDE + column
            if area[row // _BLOCK, column // _BLOCK] and cells[at, NEAR_DROP] > -OCCUPIED / 2:
                points_m[count, 0], points_m[count, 1] = centre_m(at, middle)
                count = min(count + 1, _MOST_POINTS - 1)
    return points_m[:count]
