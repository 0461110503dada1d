"""What each cell of the occupancy grid holds, and where it lies.

The grid wraps round, so that it follows the robot at no cost: cells that fall behind on one side
are wiped, and serve again on the other. Log-odds are counted from "nothing is known", which is 0.
"""

import math

from ros2_vistars.core.arrays import Floats, Ints
from ros2_vistars.core.jit import inlined
from ros2_vistars.core.obstacles import LAYERS, NEAR_DROP

CELL_M = 0.025  # the side of a cell, which is less than a chair's leg is wide
SIDE = 512  # cells, so the grid covers 12.8 m

# A cell starts with the log-odds of each of an observation's layers. These fields follow.
SEEN_FROM_M = LAYERS  # the range from which an obstacle was last seen there
SEEN_ALONG_RAD = LAYERS + 1  # the direction in which flow last showed a drop there; else 0
CHECKED_S = LAYERS + 2  # the time at which it was last seen from close by
FLOOR_UNTIL_M = LAYERS + 3  # the robot's travel up to which it counts as seen floor
LISTED = LAYERS + 4  # whether it is in the list of occupied cells
FIELDS = LAYERS + 5

OCCUPIED = 1.0  # log-odds above which a cell is an obstacle
LIKELY_EDGE = 2.0  # and above which, in the `NEAR_DROP` layer, it widens a drop
CERTAIN = 4.0  # log-odds stay within this, so that a room can change
FLOOR_KEPT_M = 3.0  # after this much travel, odometry has drifted too far to trust seen floor


@inlined
def index(x_m: float, y_m: float) -> int:
    """Return the cell that holds a point."""
    row, column = math.floor(y_m / CELL_M), math.floor(x_m / CELL_M)
    return (row & (SIDE - 1)) * SIDE + (column & (SIDE - 1))


@inlined
def centre_m(at: int, middle: tuple[int, int]) -> tuple[float, float]:
    """Return a cell's centre, when the grid's middle is at these whole numbers of cells."""
    first_x, first_y = middle[0] - SIDE // 2, middle[1] - SIDE // 2
    x, y = (at - first_x) & (SIDE - 1), (at // SIDE - first_y) & (SIDE - 1)
    return (first_x + x + 0.5) * CELL_M, (first_y + y + 0.5) * CELL_M


@inlined
def log_odds(cells: Floats, at: int) -> float:
    """Return the log-odds of the likeliest kind of obstacle."""
    return max(cells[at, 0], cells[at, 1], cells[at, 2])


@inlined
def is_worth_listing(cells: Floats, at: int) -> bool:
    """Say if a cell is occupied, or is an edge that a known drop could spread through."""
    return bool(log_odds(cells, at) > OCCUPIED or cells[at, NEAR_DROP] > LIKELY_EDGE)


@inlined
def add_to_list(cells: Floats, occupied: Ints, count: int, at: int) -> int:
    """List a cell unless it is listed, or the list is full. Return the list's length."""
    if cells[at, LISTED] or count == len(occupied):
        return count
    cells[at, LISTED], occupied[count] = 1.0, at
    return count + 1
