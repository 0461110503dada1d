"""A* through the remembered obstacles, which gives the goal's bearing round a dead end.

Unseen floor counts as open. Obstacles are dear but not forbidden, so when every way is shut the
path leads to the thinnest barrier, where a closer look either clears it or confirms it.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Floats, Ints
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.pose import Pose

_CELL_M, _SIDE = 0.05, 256
_HORIZON_M = 5.0  # a farther goal is drawn in to this
_SIGHT_CELLS = 50
_BARRIER, _CROWDING, _HABIT, _GREED = 80.0, 3.0, 0.8, 1.1
_FAMILIAR, _REACHED, _EXPANDED = 1, 2, 4  # bits of a cell's state
_STEPS = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1))


class Way(NamedTuple):
    """The result of a search."""

    waypoint_m: tuple[float, float]  # the farthest point of the path in plain sight
    length_m: float
    barrier_m: float  # along the path to where it squeezes through obstacles; infinite if open


class Searcher:
    """Searches again and again, favouring its last path so that it does not dither."""

    def __init__(self, radius_m: float, berth_m: float) -> None:
        self._radii = (radius_m / _CELL_M, (radius_m + berth_m) / _CELL_M)
        self._path = np.empty((0, 2), np.int32)  # in cells of odometry's frame
        self._grids = np.empty((2, _SIDE, _SIDE), np.float32)

    def __call__(self, obstacles_m: Floats, pose: Pose, goal_m: tuple[float, float]) -> Way:
        """Return the way from a pose to a goal."""
        share = min(_HORIZON_M / max(pose.distance_m(*goal_m), 1e-6), 1.0)
        end_m = [a + share * (b - a) for a, b in zip(pose[:2], goal_m, strict=True)]
        start = (round(pose.x_m / _CELL_M), round(pose.y_m / _CELL_M))
        end = (round(end_m[0] / _CELL_M), round(end_m[1] / _CELL_M))
        slack = 2.0 if share == 1 else 14.0
        self._path, sight, barrier = _search(
            self._grids, obstacles_m, self._path, start, end, slack, self._radii
        )
        x, y = self._path[sight].tolist()
        direct = sight == len(self._path) - 1 and share == 1
        waypoint_m = goal_m if direct else (x * _CELL_M, y * _CELL_M)
        return Way(waypoint_m, len(self._path) * _CELL_M, barrier * _CELL_M)


@inlined
def _stamp(room2: Floats, obstacles_m: Floats, origin: tuple[int, int], reach: float) -> None:
    """Lower each cell's squared distance to the nearest obstacle, out to `reach`."""
    span = int(reach) + 1
    for i in range(len(obstacles_m)):
        x, y = obstacles_m[i, 0] / _CELL_M - origin[0], obstacles_m[i, 1] / _CELL_M - origin[1]
        if span <= x < _SIDE - span - 1 and span <= y < _SIDE - span - 1:
            for row in range(int(x) - span + 1, int(x) + span + 1):
                line, across2 = room2[row, int(y) - span + 1 :], np.float32((row - x) ** 2)
                first = np.float32(int(y) - span + 1 - y)
                for k in range(2 * span):
                    line[k] = min(line[k], across2 + (first + np.float32(k)) ** 2)


@inlined
def _toll(room2: float, tight: float, easy: float) -> float:
    room = math.sqrt(room2)
    barrier = _BARRIER * (1.3 - room / tight) if room < tight else 0.0
    return 1 + _CROWDING * (max(easy - room, 0.0) / (easy - tight)) ** 2 + barrier


@inlined
def _in_sight(room2: Floats, path: Ints, index: int, wanted2: float) -> bool:
    for k in range(2, index):
        x = path[0, 0] + (path[index, 0] - path[0, 0]) * k / index
        y = path[0, 1] + (path[index, 1] - path[0, 1]) * k / index
        if room2[int(x + 0.5), int(y + 0.5)] < min(wanted2, room2[path[k, 0], path[k, 1]]):
            return False
    return True


@kernel
def _search(
    grids: Floats,
    obstacles_m: Floats,
    habit: Ints,
    start: tuple[int, int],
    end: tuple[int, int],
    slack: float,
    radii: tuple[float, float],
) -> tuple[Ints, int, float]:
    """Return the path's cells, the index of the last in sight, and that of the first barrier."""
    tight, easy = radii
    origin = ((start[0] + end[0] - _SIDE) // 2, (start[1] + end[1] - _SIDE) // 2)
    room2, cost = grids[0], grids[1]
    room2.ravel().fill(easy * easy)
    state = np.zeros((_SIDE, _SIDE), np.uint8)
    _stamp(room2, obstacles_m, origin, easy)
    for i in range(len(habit)):
        x, y = habit[i, 0] - origin[0], habit[i, 1] - origin[1]
        if 2 <= x < _SIDE - 2 and 2 <= y < _SIDE - 2:
            for row in range(x - 2, x + 3):
                for column in range(y - 2, y + 3):
                    state[row, column] = _FAMILIAR

    came = np.empty((_SIDE, _SIDE), np.int8)
    first_x, first_y = x, y = start[0] - origin[0], start[1] - origin[1]
    end_x, end_y = end[0] - origin[0], end[1] - origin[1]
    cost[x, y] = 0.0
    queue = [(0.0, x * _SIDE + y)]
    while queue:
        x, y = divmod(heapq.heappop(queue)[1], _SIDE)
        if (x - end_x) ** 2 + (y - end_y) ** 2 <= slack**2:
            break
        if state[x, y] & _EXPANDED:
            continue
        state[x, y] |= _EXPANDED
        for way, (dx, dy) in enumerate(_STEPS):
            nx, ny = x + dx, y + dy
            if 0 <= nx < _SIDE and 0 <= ny < _SIDE and not state[nx, ny] & _EXPANDED:
                length = math.sqrt(2.0) if dx and dy else 1.0
                length *= _HABIT if state[nx, ny] & _FAMILIAR else 1.0
                total = cost[x, y] + length * _toll(room2[nx, ny], tight, easy)
                if not state[nx, ny] & _REACHED or total < cost[nx, ny]:
                    cost[nx, ny], came[nx, ny] = total, way
                    state[nx, ny] |= _REACHED
                    left = math.sqrt((nx - end_x) ** 2 + (ny - end_y) ** 2)
                    heapq.heappush(queue, (total + _GREED * _HABIT * left, nx * _SIDE + ny))

    cells = [(x, y)]
    while x != first_x or y != first_y:
        x, y = x - _STEPS[came[x, y]][0], y - _STEPS[came[x, y]][1]
        cells.append((x, y))
    path = np.empty((len(cells), 2), np.int32)
    for i in range(len(cells)):
        path[i, 0], path[i, 1] = cells[len(cells) - 1 - i]

    sight, barrier, leaving = min(3, len(path) - 1), math.inf, True
    for i in range(1, len(path)):
        here2 = room2[path[i, 0], path[i, 1]]
        leaving = leaving and here2 < tight**2 and here2 >= room2[path[i - 1, 0], path[i - 1, 1]]
        if here2 < (0.85 * tight) ** 2 and not leaving:
            barrier = min(barrier, i)
        if sight < i <= min(barrier, _SIGHT_CELLS) and _in_sight(room2, path, i, (0.8 * easy) ** 2):
            sight = i
    for i in range(len(path)):
        path[i, 0], path[i, 1] = path[i, 0] + origin[0], path[i, 1] + origin[1]
    return path, sight, barrier
