"""A* through the remembered obstacles, which gives the goal's bearing round a dead end.

Unseen floor counts as open, but is dear beside an obstacle. Obstacles are dearer still, but not
forbidden. So when every way is shut, the path leads to the thinnest barrier that has not had a
close look, which either clears it or confirms it. Once only confirmed barriers are left, the path
leads to the free spot nearest the goal.
"""

import heapq
import math
from collections import deque
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats, Ints, Mask, Percents
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.obstacles import Occupancy, Surroundings

_CELL_M = 0.05  # the same as that of `Surroundings.nearby`
_SIDE = 256  # of the searched square, in cells
_HORIZON_M = 5.0  # a farther goal is drawn in to this
_GOAL_CELLS = 2.0  # the search ends this near the goal
_HORIZON_CELLS = 14.0  # or this near a goal that was drawn in, which may lie in an obstacle
_NEAREST_CELLS = 3  # the robot steers straight for a point of the path at least this far on
_SIGHT_CELLS = 50  # and at most this far
_BESIDE_CELLS = 12  # floor within this range is close to the robot, or to the goal
_TRAIL_PLACES = 8  # that the robot has passed, half that range apart, count as close too
_SHORT_CUT = 0.8  # a straight line to that point keeps this share of the room that is preferred
_SQUEEZE = 0.85  # a gap is a barrier if it leaves less than this share of the robot's radius
_WARY = 1.8  # on unseen floor, the robot prefers this many times the room
_HIDDEN = 0.4  # hidden floor is as dear as passing an obstacle with this share of the berth
# Costs, for each cell of travel over open floor:
_BARRIER = 10.0  # squeezing through an obstacle
_CONFIRMED = 24.0  # times this, if it has had a close look
_FALL = 3.0  # or times this, if it is floor that may be missing
_CROWDING = 3.0  # brushing past one
_UNKNOWN = 0.6  # unseen floor, which may well be shut
_DOUBT = 5.0  # and on top, close to an obstacle, since a wall or a drop is likely to go on
_TURNING = 12.0  # unseen floor close beside the robot, which must stop and turn to look at it
_RETURNING = 4.0  # and beside its trail, to which it must first go back
_HABIT = 0.8  # following the previous path, so that the robot does not dither
_GREED = 1.3  # the heuristic's weight, which trades a little length for a much quicker search
_DETOUR_WORTH = 0.1  # a dead end is worth ten times its length in detour, to get nearer the goal
# The bits of a cell's state.
_FAMILIAR = 1  # it is near the previous path
_UNSEEN = 2  # its floor was never seen
_BESIDE = 4  # it is unseen and close to the robot
_PASSED = 64  # or to its trail
_REACHED = 8  # the search has given it a cost
_EXPANDED = 16  # and has tried its neighbours
_BEHIND_BARRIER = 32  # the way to it leads through an obstacle
_STEPS = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1))
_ALL_SEEN = Occupancy((0.0, 0.0), _CELL_M, np.zeros((0, 0), np.int8))

Cell = tuple[int, int]


class Way(NamedTuple):
    """The result of a search."""

    waypoint_m: tuple[float, float]  # the farthest point of the path in plain sight
    length_m: float
    barrier_m: float  # along the path to where it is shut; infinite if it is open
    dead_end: bool = False  # it ends short of the goal, as near as confirmed obstacles allow
    path_m: Floats | None = None  # (points, 2)


class _Field(NamedTuple):
    """The grids of one search. Distances are in cells."""

    room2: Floats  # the squared distance to the nearest obstacle or doubtful floor
    solid2: Floats  # to the nearest obstacle
    confirmed2: Floats  # and to the nearest confirmed one
    cost: Floats
    state: Bytes
    came: Bytes  # the index in `_STEPS` by which each cell was reached
    tight: float  # the robot's radius
    easy: float  # the room that it prefers


class Searcher:
    """Searches again and again, favouring its last path."""

    def __init__(self, radius_m: float, berth_m: float) -> None:
        room2, solid2, confirmed2, cost = np.empty((4, _SIDE, _SIDE), np.float32)
        state, came = np.empty((2, _SIDE, _SIDE), np.uint8)
        radii = (radius_m / _CELL_M, (radius_m + berth_m) / _CELL_M)
        self._field = _Field(room2, solid2, confirmed2, cost, state, came, *radii)
        self._path = np.empty((0, 2), np.int32)  # in cells
        self._trail: deque[Cell] = deque(maxlen=_TRAIL_PLACES)

    def __call__(self, around: Surroundings, confirmed: Mask, goal_m: tuple[float, float]) -> Way:
        """Return the way from the robot to a goal. `confirmed` marks obstacles seen from close."""
        pose, seen = around.pose, around.nearby or _ALL_SEEN
        share = min(_HORIZON_M / max(pose.distance_m(*goal_m), 1e-6), 1.0)
        end_m = [a + share * (b - a) for a, b in zip(pose[:2], goal_m, strict=True)]
        origin = (
            round((pose.x_m + end_m[0]) / 2 / _CELL_M) - _SIDE // 2,
            round((pose.y_m + end_m[1]) / 2 / _CELL_M) - _SIDE // 2,
        )

        def cell(x_m: float, y_m: float) -> Cell:
            return round(x_m / _CELL_M) - origin[0], round(y_m / _CELL_M) - origin[1]

        _measure_room(self._field, around.obstacles_m, confirmed, around.doubtful_m, origin)
        _crowd(self._field, around.hidden_m, origin)
        robot = cell(pose.x_m, pose.y_m)
        trail = self._trail_to((robot[0] + origin[0], robot[1] + origin[1]))
        _mark(self._field.state, self._path, origin, seen.percent, cell(*seen.origin_m), trail)
        slack = _GOAL_CELLS if share == 1 else _HORIZON_CELLS
        ends = _search(self._field, robot, cell(*end_m), slack)
        self._path, sight, barrier, dead_end = _choose(self._field, ends, origin)
        path_m = self._path.astype(np.float32) * np.float32(_CELL_M)
        direct = sight == len(path_m) - 1 and share == 1 and not dead_end
        waypoint_m = goal_m if direct else tuple((self._path[sight] * _CELL_M).tolist())
        return Way(waypoint_m, len(path_m) * _CELL_M, barrier * _CELL_M, dead_end, path_m)

    def _trail_to(self, robot: Cell) -> Ints:
        """Return the places that the robot has lately passed, and last its own."""
        if not self._trail or math.dist(robot, self._trail[-1]) > _BESIDE_CELLS / 2:
            self._trail.append(robot)
        return np.array([*self._trail, robot], np.int32)


@inlined
def _stamp(room2: Floats, x: float, y: float, reach: float, least: float = 0.0) -> None:
    """Lower each cell's squared distance to the nearest obstacle, out to `reach` from this one.

    No distance is made less than `least`.
    """
    span = int(reach) + 1
    if span <= x < _SIDE - span - 1 and span <= y < _SIDE - span - 1:
        for row in range(int(x) - span + 1, int(x) + span + 1):
            line, across2 = room2[row, int(y) - span + 1 :], np.float32((row - x) ** 2)
            first = np.float32(int(y) - span + 1 - y)
            for k in range(2 * span):
                line[k] = min(
                    line[k], max(across2 + (first + np.float32(k)) ** 2, np.float32(least**2))
                )


@kernel
def _measure_room(
    field: _Field, obstacles_m: Floats, confirmed: Mask, doubtful_m: Floats, origin: Cell
) -> None:
    """Of several obstacles in one cell, the first stands for all beyond the robot's own radius."""
    field.room2.fill((_WARY * field.easy) ** 2)
    field.solid2.fill(field.easy**2)
    field.confirmed2.fill(field.easy**2)
    field.state.fill(0)
    field.came.fill(0)
    for i in range(len(obstacles_m) + len(doubtful_m)):
        is_solid = i < len(obstacles_m)
        point_m = obstacles_m[i] if is_solid else doubtful_m[i - len(obstacles_m)]
        x, y = point_m[0] / _CELL_M - origin[0], point_m[1] / _CELL_M - origin[1]
        if 0 <= x < _SIDE and 0 <= y < _SIDE:
            reach = field.tight if field.came[int(x), int(y)] else _WARY * field.easy
            _stamp(field.room2, x, y, reach)
            field.came[int(x), int(y)] = 1
            if is_solid:
                _stamp(field.solid2, x, y, field.tight)
            if is_solid and confirmed[i]:
                _stamp(field.confirmed2, x, y, field.tight)


@kernel
def _crowd(field: _Field, hidden_m: Floats, origin: Cell) -> None:
    """Make hidden floor and its surroundings dear, but never a barrier."""
    for point_m in hidden_m:
        x, y = point_m[0] / _CELL_M - origin[0], point_m[1] / _CELL_M - origin[1]
        _stamp(field.room2, x, y, field.easy, field.tight + _HIDDEN * (field.easy - field.tight))


@kernel
def _mark(
    state: Bytes, habit: Ints, origin: Cell, percent: Percents, corner: Cell, trail: Ints
) -> None:
    """Mark the cells near the previous path, and those that `percent` says were never seen."""
    for i in range(len(habit)):
        x, y = habit[i, 0] - origin[0], habit[i, 1] - origin[1]
        if 2 <= x < _SIDE - 2 and 2 <= y < _SIDE - 2:
            for row in range(x - 2, x + 3):
                for column in range(y - 2, y + 3):
                    state[row, column] = _FAMILIAR
    for x in range(max(corner[0], 0), min(corner[0] + len(percent), _SIDE)):
        for y in range(max(corner[1], 0), min(corner[1] + len(percent), _SIDE)):
            state[x, y] |= _UNSEEN * (percent[y - corner[1], x - corner[0]] < 0)
    for i in range(len(trail)):
        bit = _BESIDE if i == len(trail) - 1 else _PASSED
        at_x, at_y = trail[i, 0] - origin[0], trail[i, 1] - origin[1]
        for x in range(max(at_x - _BESIDE_CELLS + 1, 0), min(at_x + _BESIDE_CELLS, _SIDE)):
            reach = int(math.sqrt(_BESIDE_CELLS**2 - (x - at_x) ** 2))
            for y in range(max(at_y - reach, 0), min(at_y + reach + 1, _SIDE)):
                state[x, y] |= bit * (state[x, y] & _UNSEEN > 0)


@inlined
def _toll(field: _Field, cell: Cell, to_goal: float) -> float:
    """Return the cost of a cell's length of travel there.

    What stands close round the goal all counts as confirmed. So if the goal is inside it, the robot
    looks at one side, and not at each in turn.
    """
    room, tight, easy = math.sqrt(field.room2[cell]), field.tight, field.easy
    toll = 1 + _CROWDING * (max(easy - room, 0.0) / (easy - tight)) ** 2
    if field.state[cell] & _UNSEEN:
        toll += _UNKNOWN + _DOUBT * (1 - room / (_WARY * easy)) ** 2
    if field.state[cell] & (_BESIDE | _PASSED) and to_goal > _BESIDE_CELLS:
        toll += _TURNING if field.state[cell] & _BESIDE else _RETURNING
    if room < tight:
        is_sure = field.confirmed2[cell] < (_SQUEEZE * tight) ** 2 or to_goal < _BESIDE_CELLS
        is_solid = field.solid2[cell] < tight**2
        weight = _CONFIRMED if is_sure else 1.0 if is_solid else _FALL
        toll += _BARRIER * (1.3 - room / tight) * weight
    return toll * (_HABIT if field.state[cell] & _FAMILIAR else 1.0)


@inlined
def _enters(room2: Floats, was: Cell, now: Cell, tight: float) -> bool:
    """Say if a step leads into a barrier. A step out of a tight spot does not."""
    return bool(room2[now] < min((_SQUEEZE * tight) ** 2, room2[was]))


@kernel
def _search(field: _Field, first: Cell, end: Cell, slack: float) -> tuple[Cell, Cell, Cell]:
    """Return the first cell, the one that reached the goal, and the best before any barrier."""
    cost, state = field.cost, field.state
    nearest = x, y = first
    cost[x, y], least = 0.0, math.inf
    queue = [(0.0, x * _SIDE + y)]
    while queue:
        x, y = divmod(heapq.heappop(queue)[1], _SIDE)
        short = math.sqrt((x - end[0]) ** 2 + (y - end[1]) ** 2)
        if short <= slack:
            break
        if state[x, y] & _EXPANDED:
            continue
        state[x, y] |= _EXPANDED
        behind = state[x, y] & _BEHIND_BARRIER
        if not behind and short + _DETOUR_WORTH * cost[x, y] < least:
            nearest, least = (x, y), short + _DETOUR_WORTH * cost[x, y]
        for way, (dx, dy) in enumerate(_STEPS):
            cell = nx, ny = x + dx, y + dy
            if 0 <= nx < _SIDE and 0 <= ny < _SIDE and not state[cell] & _EXPANDED:
                total = cost[x, y] + (math.sqrt(2.0) if dx and dy else 1.0) * _toll(
                    field, cell, short
                )
                if not state[cell] & _REACHED or total < cost[cell]:
                    cost[cell], field.came[cell] = total, way
                    shut = behind or _enters(field.solid2, (x, y), cell, field.tight)
                    state[cell] &= _FAMILIAR | _UNSEEN | _BESIDE | _PASSED
                    state[cell] |= _REACHED | (_BEHIND_BARRIER if shut else 0)
                    left = math.sqrt((nx - end[0]) ** 2 + (ny - end[1]) ** 2)
                    heapq.heappush(queue, (total + _GREED * _HABIT * left, nx * _SIDE + ny))
    return first, (x, y), nearest


@kernel
def _path_to(came: Bytes, first: Cell, last: Cell) -> Ints:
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


@inlined
def _in_sight(field: _Field, path: Ints, index: int) -> bool:
    """Say if the straight line to a cell of the path has enough room, or as much as the path."""
    for k in range(2, index):
        x = int(path[0, 0] + (path[index, 0] - path[0, 0]) * k / index + 0.5)
        y = int(path[0, 1] + (path[index, 1] - path[0, 1]) * k / index + 0.5)
        wanted = (
            _SHORT_CUT * field.easy * (_SHORT_CUT * _WARY if field.state[x, y] & _UNSEEN else 1.0)
        )
        if field.room2[x, y] < min(wanted**2, field.room2[path[k, 0], path[k, 1]]):
            return False
    return True


@kernel
def _choose(
    field: _Field, ends: tuple[Cell, Cell, Cell], origin: Cell
) -> tuple[Ints, int, float, bool]:
    """Return the path, its last index in sight, its first in a barrier, and if it is a dead end."""
    (first, goal, nearest), tight = ends, field.tight
    path = _path_to(field.came, first, goal)
    barrier, dead_end = _first_barrier(field.solid2, path, tight), False
    if barrier < math.inf and _first_barrier(field.confirmed2, path, tight) < barrier + tight:
        path, dead_end = _path_to(field.came, first, nearest), True
        barrier = float(len(path))
    # From close to a barrier, the robot faces it, since only a look can clear it.
    looks_at = int(barrier + tight) if barrier < 2 * tight + 1 else _NEAREST_CELLS
    sight = min(looks_at, len(path) - 1)
    for i in range(sight + 1, int(min(barrier, _SIGHT_CELLS, len(path) - 1)) + 1):
        if _in_sight(field, path, i):
            sight = i
    for i in range(len(path)):
        path[i, 0], path[i, 1] = path[i, 0] + origin[0], path[i, 1] + origin[1]
    return path, sight, barrier, dead_end
