"""The likely extent of a drop, of which the camera may have seen only one edge.

Stairs show their first edge well, by the flow beyond it. Their sides often show only a blank wall,
which anywhere else would be a strip of tape or sun. So behind a known edge, the floor is in doubt
unless the `NEAR_DROP` layer has seen it, and a likely edge in that layer widens the area.
"""

import math

import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats, Ints
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.obstacles import NEAR_DROP, Kind
from ros2_vistars.stages.memory.cells import (
    CELL_M,
    LIKELY_EDGE,
    OCCUPIED,
    SEEN_ALONG_RAD,
    SIDE,
    centre_m,
)

_DROP = int(Kind.DROP)
_UPRIGHT = int(Kind.UPRIGHT)
_SURE_EDGE = 2.0  # a fainter edge is an obstacle itself, but nothing is presumed behind it
_MISSING_M = 0.4  # the radius of the floor that is taken to be missing behind a seen edge
_DOUBTFUL_M = 0.5  # and of the floor that is in doubt behind any
_BEHIND = 0.66  # each circle's centre lies this share of its radius behind the edge, as it was seen
_BLOCK = 4  # the areas are worked out in blocks of this many cells each way
_BLOCKS = SIDE // _BLOCK
_BLOCK_M = _BLOCK * CELL_M
_DOUBTFUL = 1  # the bits of a block's state: its floor is in doubt
_MISSING = 2  # it is taken to be missing
_SPREAD_DOUBT = 4  # an edge in it has already spread its doubt
_SPREAD_MISSING = 8  # and its missing floor
_MOST_POINTS = 8192  # of each kind, which bounds the cost of a search


@inlined
def _spread(blocks: Bytes, edge_m: tuple[float, float], along_rad: float, bit: int) -> None:
    radius_m = _MISSING_M if bit == _MISSING else _DOUBTFUL_M
    x_m = edge_m[0] + _BEHIND * radius_m * math.cos(along_rad)
    y_m = edge_m[1] + _BEHIND * radius_m * math.sin(along_rad)
    span = int(radius_m / _BLOCK_M) + 1
    first_row, first_column = math.floor(y_m / _BLOCK_M), math.floor(x_m / _BLOCK_M)
    for row in range(first_row - span, first_row + span + 1):
        for column in range(first_column - span, first_column + span + 1):
            dx_m, dy_m = (column + 0.5) * _BLOCK_M - x_m, (row + 0.5) * _BLOCK_M - y_m
            if dx_m * dx_m + dy_m * dy_m < radius_m**2:
                blocks[row & (_BLOCKS - 1), column & (_BLOCKS - 1)] |= bit


@kernel
def presumed_m(cells: Floats, listed: Ints, middle: tuple[int, int]) -> tuple[Floats, Floats]:
    """Return points (n, 2), two cells apart, where floor is missing, and where it is in doubt."""
    blocks, grew, rounds = np.zeros((_BLOCKS, _BLOCKS), np.uint8), True, 0
    while grew:
        grew, rounds = False, rounds + 1
        for at in listed:
            block, along_rad = (
                (at // SIDE // _BLOCK, at % SIDE // _BLOCK),
                cells[at, SEEN_ALONG_RAD],
            )
            goes_on = blocks[block] & _DOUBTFUL and cells[at, NEAR_DROP] > LIKELY_EDGE
            is_seen = cells[at, _DROP] > max(_SURE_EDGE, cells[at, _UPRIGHT])
            if along_rad and (is_seen or goes_on):
                if not blocks[block] & _SPREAD_DOUBT:
                    _spread(blocks, centre_m(at, middle), along_rad, _DOUBTFUL)
                    blocks[block], grew = blocks[block] | _SPREAD_DOUBT, True
                if is_seen and not blocks[block] & _SPREAD_MISSING:
                    _spread(blocks, centre_m(at, middle), along_rad, _MISSING)
                    blocks[block] |= _SPREAD_MISSING

    points_m, counts = np.empty((2, _MOST_POINTS if rounds > 1 else 0, 2), np.float32), [0, 0]
    for row in range(0, SIDE if rounds > 1 else 0, 2):
        for column in range(0, SIDE, 2):
            at, state = row * SIDE + column, blocks[row // _BLOCK, column // _BLOCK]
            if state and cells[at, NEAR_DROP] > -OCCUPIED / 2:
                kind = 0 if state & _MISSING else 1
                points_m[kind, counts[kind], 0], points_m[kind, counts[kind], 1] = centre_m(
                    at, middle
                )
                counts[kind] = min(counts[kind] + 1, _MOST_POINTS - 1)
    return points_m[0, : counts[0]], points_m[1, : counts[1]]
