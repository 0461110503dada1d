"""A* through the remembered obstacles, which gives the goal's bearing round a dead end.

Unseen floor counts as open. Obstacles are dear but not forbidden, so when every way is shut the
path leads to the thinnest barrier that has not had a close look, which either clears it or confirms
it. Once only confirmed barriers are left, the path leads to the free spot nearest the goal.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats, Ints, Mask
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.pose import Pose

_CELL_M = 0.05
_SIDE = 256
_HORIZON_M = 5.0  # a farther goal is drawn in to this
_GOAL_CELLS = 2.0  # the search ends this near the goal
_HORIZON_CELLS = 14.0  # or this near a goal that was drawn in, which may lie in an obstacle
_SIGHT_CELLS = 50  # the farthest that the robot steers straight for
# Costs, for each cell of travel over open floor:
_BARRIER = 30.0  # squeezing through an obstacle
_CONFIRMED = 8.0  # times this, if it has had a close look
_CROWDING = 3.0  # brushing past one
_HABIT = 0.8  # following the previous path, so that the robot does not dither
_GREED = 1.1  # the heuristic's weight, which trades a little length for a much quicker search
_DETOUR_WORTH = 0.1  # a dead end is worth ten times its length in detour, to get nearer the goal
_SQUEEZE = 0.85  # a gap is a barrier if it leaves less than this share of the robot's radius
_FAMILIAR, _REACHED, _EXPANDED, _BEHIND_BARRIER = 1, 2, 4, 8  # bits of a cell's state
_STEPS = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1))


class Way(NamedTuple):
    """The result of a search."""

    waypoint_m: tuple[float, float]  # the farthest point of the path in plain sight
    length_m: float
    barrier_m: float  # along the path to where it is shut; infinite if it is open
    dead_end: bool = False  # it ends short of the goal, as near as confirmed obstacles allow
    path_m: Floats | None = None  # (points, 2)


class Searcher:
    """Searches again and again, favouring its last path."""

    def __init__(self, radius_m: float, berth_m: float) -> None:
        self._radii = (radius_m / _CELL_M, (radius_m + berth_m) / _CELL_M)
        self._path = np.empty((0, 2), np.int32)  # in cells
        self._grids = np.empty((3, _SIDE, _SIDE), np.float32)

    def __call__(
        self, obstacles_m: Floats, confirmed: Mask, pose: Pose, goal_m: tuple[float, float]
    ) -> Way:
        """Return the way from a pose to a goal. `confirmed` marks obstacles seen from close by."""
        share = min(_HORIZON_M / max(pose.distance_m(*goal_m), 1e-6), 1.0)
        end_m = [a + share * (b - a) for a, b in zip(pose[:2], goal_m, strict=True)]
        start = (round(pose.x_m / _CELL_M), round(pose.y_m / _CELL_M))
        end = (round(end_m[0] / _CELL_M), round(end_m[1] / _CELL_M))
        slack = _GOAL_CELLS if share == 1 else _HORIZON_CELLS
        self._path, sight, barrier, dead_end = _search(
            self._grids, (obstacles_m, confirmed), self._path, start, end, slack, self._radii
        )
        path_m = self._path.astype(np.float32) * np.float32(_CELL_M)
        direct = sight == len(path_m) - 1 and share == 1 and not dead_end
        waypoint_m = goal_m if direct else tuple((self._path[sight] * _CELL_M).tolist())
        return Way(waypoint_m, len(path_m) * _CELL_M, barrier * _CELL_M, dead_end, path_m)


@inlined
def _stamp(room2: Floats, x: float, y: float, reach: float) -> None:
    """Lower each cell's squared distance to the nearest obstacle, out to `reach` from this one."""
    span = int(reach) + 1
    if span <= x < _SIDE - span - 1 and span <= y < _SIDE - span - 1:
        for row in range(int(x) - span + 1, int(x) + span + 1):
            line, across2 = room2[row, int(y) - span + 1 :], np.float32((row - x) ** 2)
            first = np.float32(int(y) - span + 1 - y)
            for k in range(2 * span):
                line[k] = min(line[k], across2 + (first + np.float32(k)) ** 2)


@inlined
def _toll(room2: float, confirmed2: float, tight: float, easy: float) -> float:
    room = math.sqrt(room2)
    barrier = _BARRIER * (1.3 - room / tight) if room < tight else 0.0
    if confirmed2 < (_SQUEEZE * tight) ** 2:
        barrier *= _CONFIRMED
    return 1 + _CROWDING * (max(easy - room, 0.0) / (easy - tight)) ** 2 + barrier


@inlined
def _enters(room2: Floats, was: tuple[int, int], now: tuple[int, int], tight: float) -> bool:
    """Say if a step leads into a barrier. A step out of a tight spot does not."""
    return bool(room2[now] < min((_SQUEEZE * tight) ** 2, room2[was]))


@inlined
def _in_sight(room2: Floats, path: Ints, index: int, wanted2: float) -> bool:
    for k in range(2, index):
        x = path[0, 0] + (path[index, 0] - path[0, 0]) * k / index
        y = path[0, 1] + (path[index, 1] - path[0, 1]) * k / index
        if room2[int(x + 0.5), int(y + 0.5)] < min(wanted2, room2[path[k, 0], path[k, 1]]):
            return False
    return True


@kernel
def _path_to(came: Bytes, first: tuple[int, int], last: tuple[int, int]) -> Ints:
    x, y = last
    cells = [(x, y)]
    while (x, y) != first:
        x, y = x - _STEPS[came[x, y]][0], y - _STEPS[came[x, y]][1]
        cells.append((x, y))
    path = np.empty((len(cells), 2), np.int32)
    for i in range(len(cells)):
        path[i, 0], path[i, 1] = cells[len(cells) - 1 - i]
    return path


@inlined
def _first_barrier(room2: Floats, path: Ints, tight: float) -> float:
    for i in range(1, len(path)):
        if _enters(room2, (path[i - 1, 0], path[i - 1, 1]), (path[i, 0], path[i, 1]), tight):
            return float(i)
    return math.inf


@kernel
def _search(
    grids: Floats,
    obstacles: tuple[Floats, Mask],
    habit: Ints,
    start: tuple[int, int],
    end: tuple[int, int],
    slack: float,
    radii: tuple[float, float],
) -> tuple[Ints, int, float, bool]:
    """Return the path's cells, the index of the last in sight, that of the first barrier, and
    whether the path is a dead end."""
    (tight, easy), (obstacles_m, confirmed) = radii, obstacles
    origin = ((start[0] + end[0] - _SIDE) // 2, (start[1] + end[1] - _SIDE) // 2)
    room2, confirmed2, cost = grids[0], grids[1], grids[2]
    grids[:2].ravel().fill(easy * easy)
    for i in range(len(obstacles_m)):
        at_x, at_y = (
            obstacles_m[i, 0] / _CELL_M - origin[0],
            obstacles_m[i, 1] / _CELL_M - origin[1],
        )
        _stamp(room2, at_x, at_y, easy)
        if confirmed[i]:
            _stamp(confirmed2, at_x, at_y, tight)
    state = np.zeros((_SIDE, _SIDE), np.uint8)
    for i in range(len(habit)):
        x, y = habit[i, 0] - origin[0], habit[i, 1] - origin[1]
        if 2 <= x < _SIDE - 2 and 2 <= y < _SIDE - 2:
            for row in range(x - 2, x + 3):
                for column in range(y - 2, y + 3):
                    state[row, column] = _FAMILIAR

    came = np.empty((_SIDE, _SIDE), np.uint8)
    first = nearest = x, y = start[0] - origin[0], start[1] - origin[1]
    end_x, end_y = end[0] - origin[0], end[1] - origin[1]
    cost[x, y], least = 0.0, math.inf
    queue = [(0.0, x * _SIDE + y)]
    while queue:
        x, y = divmod(heapq.heappop(queue)[1], _SIDE)
        short = math.sqrt((x - end_x) ** 2 + (y - end_y) ** 2)
        if short <= slack:
            break
        if state[x, y] & _EXPANDED:
            continue
        state[x, y] |= _EXPANDED
        if not state[x, y] & _BEHIND_BARRIER and short + _DETOUR_WORTH * cost[x, y] < least:
            nearest, least = (x, y), short + _DETOUR_WORTH * cost[x, y]
        for way, (dx, dy) in enumerate(_STEPS):
            nx, ny = x + dx, y + dy
            if 0 <= nx < _SIDE and 0 <= ny < _SIDE and not state[nx, ny] & _EXPANDED:
                length = math.sqrt(2.0) if dx and dy else 1.0
                length *= _HABIT if state[nx, ny] & _FAMILIAR else 1.0
                total = cost[x, y] + length * _toll(room2[nx, ny], confirmed2[nx, ny], tight, easy)
                if not state[nx, ny] & _REACHED or total < cost[nx, ny]:
                    cost[nx, ny], came[nx, ny] = total, way
                    behind = state[x, y] & _BEHIND_BARRIER or _enters(
                        room2, (x, y), (nx, ny), tight
                    )
                    state[nx, ny] &= _FAMILIAR
                    state[nx, ny] |= _REACHED | (_BEHIND_BARRIER if behind else 0)
                    left = math.sqrt((nx - end_x) ** 2 + (ny - end_y) ** 2)
                    heapq.heappush(queue, (total + _GREED * _HABIT * left, nx * _SIDE + ny))

    path = _path_to(came, first, (x, y))
    barrier, dead_end = _first_barrier(room2, path, tight), False
    if barrier < math.inf and _first_barrier(confirmed2, path, tight) < barrier + tight:
        path, dead_end = _path_to(came, first, nearest), True
        barrier = float(len(path))
    sight = min(3, len(path) - 1)
    for i in range(sight + 1, int(min(barrier, _SIGHT_CELLS, len(path) - 1)) + 1):
        if _in_sight(room2, path, i, (0.8 * easy) ** 2):
            sight = i
    for i in range(len(path)):
        path[i, 0], path[i, 1] = path[i, 0] + origin[0], path[i, 1] + origin[1]
    return path, sight, barrier, dead_end
