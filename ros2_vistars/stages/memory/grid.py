"""The occupancy grid: the log-odds of each kind of obstacle, in cells round the robot."""

import math
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Floats, Ints, Mask, Percents
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.obstacles import LAYERS, NEAR_DROP, Kind, Mover, Occupancy
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.stages.memory import cells as c
from ros2_vistars.stages.memory import drops, rays, update
from ros2_vistars.stages.memory.cells import CELL_M, OCCUPIED, SIDE, centre_m, index, log_odds
from ros2_vistars.stages.memory.rays import Look

_DROP = int(Kind.DROP)
_MOST_OBSTACLES = 32768  # occupied cells that can be listed: an eighth of the grid
_RECENTRE_CELLS = 8  # the robot may move this far from the grid's middle before the grid follows
_LOOKS_PER_S = 4.0  # a second of looks is worth about this many independent ones
_TRACK_RADII = 10.0  # how far the floor ahead and behind is checked, in robot radii
_TRAIL_S = 2.0  # how long a mover's trail can be


class Obstacles(NamedTuple):
    """What the grid holds, as `Surroundings` describes it."""

    centres_m: Floats
    checked_ago_s: Floats
    doubtful_m: Floats


class OccupancyGrid:
    """Adds up observations. The cost of one follows the area in view, not the area remembered."""

    def __init__(self, robot: RobotSettings, pose: Pose) -> None:
        self._robot = robot
        self._cells = np.zeros((SIDE * SIDE, c.FIELDS), np.float32)
        self._percent = np.full(SIDE * SIDE, -1, np.int8)
        self._slots = np.zeros(SIDE * SIDE, np.int32)  # room for `rays.cross` to work in
        self._occupied, self._count = np.empty(_MOST_OBSTACLES, np.int32), 0
        self._middle = _whole_cells(pose)

    def follow(self, pose: Pose) -> None:
        """Keep the robot at the middle, and wipe the cells that are about to serve again."""
        middle = _whole_cells(pose)
        if math.dist(middle, self._middle) > _RECENTRE_CELLS:
            _wipe(self._cells, self._percent, self._middle, middle)
            self._middle = middle

    def add(self, fan: rays.Rays, since_s: float, look: Look) -> Mask:
        """Weigh one look, `since_s` after the last. Return the rays that end below the view."""
        radius_m, weight = self._robot.radius_m, _LOOKS_PER_S * since_s
        too_near = rays.too_near(self._cells, fan, look)
        crossing = rays.cross(self._cells, self._slots, fan, too_near, look, radius_m)
        grid = (self._cells, self._percent, self._occupied, self._count)
        self._count = update.weigh(grid, crossing, fan.blind_m, look, weight, radius_m)
        return too_near

    def bump(self, pose: Pose, ahead_m: float, time_s: float) -> None:
        """Remember something unseen across the robot's path, which only a look from afar clears."""
        half_m = self._robot.half_width_m
        for left_m in np.arange(-half_m, half_m, CELL_M).tolist():
            at = index(*pose.to_world(ahead_m, left_m))
            self._cells[at, [0, c.SEEN_FROM_M, c.CHECKED_S]] = c.CERTAIN, math.inf, time_s
            self._count = c.add_to_list(self._cells, self._occupied, self._count, at)

    def erase(self, mover: Mover) -> None:
        """Forget the uprights on a mover's trail."""
        _erase(self._cells, self._occupied[: self._count], self._middle, mover)

    def obstacles(self, faded: float, time_s: float) -> Obstacles:
        """Fade the obstacles by a share of their certainty, and return them."""
        grid = (self._cells, self._percent, self._occupied, self._count)
        self._count, centres_m, ago_s = _obstacles(grid, self._middle, faded, time_s)
        listed = self._occupied[: self._count]
        missing_m, doubtful_m = drops.presumed_m(self._cells, listed, self._middle)
        if len(missing_m):
            centres_m = np.concatenate([centres_m, missing_m])
            ago_s = np.concatenate([ago_s, np.full(len(missing_m), np.inf, np.float32)])
        return Obstacles(centres_m, ago_s, doubtful_m)

    def track_m(self, pose: Pose, travelled_m: float) -> tuple[float, float]:
        """Mark the floor under the robot as seen. Return how far floor is known ahead and back."""
        at = (float(pose.x_m), float(pose.y_m), float(pose.yaw_rad))
        body = (self._robot.radius_m, self._robot.half_width_m)
        return _track_m((self._cells, self._percent), at, body, travelled_m)

    def occupancy(self, side: int = SIDE, every: int = 1) -> Occupancy:
        """Return a square of the grid round its middle, with one in `every` of its cells."""
        x, y = (middle - side * every // 2 for middle in self._middle)
        percent = _window(self._percent, x, y, side, every)
        return Occupancy((x * CELL_M, y * CELL_M), every * CELL_M, percent)


def warm_up_grid(robot: RobotSettings) -> None:
    """Compile or load the kernels that only a long drive, a bump or a mover needs."""
    grid = OccupancyGrid(robot, Pose())
    grid.follow(Pose(1.0))
    grid.bump(Pose(), 0.0, 0.0)
    grid.erase(Mover(0.0, 0.0, 0.0, 0.0, 0.0))


def _whole_cells(pose: Pose) -> tuple[int, int]:
    return math.floor(pose.x_m / CELL_M), math.floor(pose.y_m / CELL_M)


@kernel
def _window(percent: Percents, x: int, y: int, side: int, every: int) -> Percents:
    window = np.empty((side, side), np.int8)
    for row in range(side):
        line = percent[((y + row * every) & (SIDE - 1)) * SIDE :]
        for column in range(side):
            window[row, column] = line[np.uint32((x + column * every) & (SIDE - 1))]
    return window


@kernel
def _wipe(cells: Floats, percent: Percents, old: tuple[int, int], new: tuple[int, int]) -> None:
    for axis, stride, across in ((0, 1, SIDE), (1, SIDE, 1)):
        first = min(old[axis], new[axis]) + SIDE // 2
        for line in range(first, first + min(abs(new[axis] - old[axis]), SIDE)):
            for i in range(SIDE):
                at = (line & (SIDE - 1)) * stride + i * across
                for field in range(c.LISTED):
                    if cells[at, field]:  # writing to a cell that was never used would cost memory
                        cells[at, field] = 0.0
                percent[at] = -1


@kernel
def _erase(cells: Floats, occupied: Ints, middle: tuple[int, int], mover: Mover) -> None:
    vx, vy = mover.vx_m_s, mover.vy_m_s
    for at in occupied:
        x_m, y_m = centre_m(at, middle)
        dx, dy = x_m - mover.x_m, y_m - mover.y_m
        ago_s = min(max(-(dx * vx + dy * vy) / (vx * vx + vy * vy + 1e-9), 0.0), _TRAIL_S)
        if math.hypot(dx + ago_s * vx, dy + ago_s * vy) < mover.radius_m + 2 * CELL_M:
            cells[at, 0] = 0.0


@kernel
def _obstacles(
    grid: tuple[Floats, Percents, Ints, int], middle: tuple[int, int], faded: float, time_s: float
) -> tuple[int, Floats, Floats]:
    cells, percent, occupied, count = grid
    centres_m, ago_s = np.empty((count, 2), np.float32), np.empty(count, np.float32)
    kept = found = 0
    for at in occupied[:count]:
        for layer in range(LAYERS):
            cells[at, layer] -= faded * max(cells[at, layer] - OCCUPIED / 2, 0.0)
        if log_odds(cells, at) > OCCUPIED:
            centres_m[found, 0], centres_m[found, 1] = centre_m(at, middle)
            ago_s[found] = time_s - cells[at, c.CHECKED_S] if cells[at, c.CHECKED_S] else math.inf
            percent[at] = 100 / (1 + math.exp(-log_odds(cells, at)))
            found += 1
        else:
            percent[at] = 0 if cells[at, c.FLOOR_UNTIL_M] else -1
        cells[at, c.LISTED] = c.is_worth_listing(cells, at)
        if cells[at, c.LISTED]:
            occupied[kept] = at
            kept += 1
    return kept, centres_m[:found], ago_s[:found]


@kernel
def _track_m(
    grid: tuple[Floats, Percents],
    pose: tuple[float, float, float],
    body: tuple[float, float],
    travelled_m: float,
) -> tuple[float, float]:
    (cells, percent), (x_m, y_m, yaw_rad), (radius_m, half_width_m) = grid, pose, body
    cos, sin = math.cos(yaw_rad), math.sin(yaw_rad)
    span = int(half_width_m / CELL_M)
    for row in range(-span, span + 1):
        for column in range(-span, span + 1):
            if (row * row + column * column) * CELL_M**2 < half_width_m**2:
                at = index(x_m + column * CELL_M, y_m + row * CELL_M)
                cells[at, c.FLOOR_UNTIL_M], percent[at] = travelled_m + c.FLOOR_KEPT_M, 0
                cells[at, _DROP] = cells[at, NEAR_DROP] = -c.CERTAIN

    clear_m = [radius_m, radius_m]
    for end, sign in enumerate((1.0, -1.0)):
        while clear_m[end] < _TRACK_RADII * radius_m:
            along_m, known = sign * clear_m[end], 0
            for left_m in (-half_width_m / 2, 0.0, half_width_m / 2):
                at = index(x_m + along_m * cos - left_m * sin, y_m + along_m * sin + left_m * cos)
                known += cells[at, c.FLOOR_UNTIL_M] > travelled_m
            if known < 2:
                break
            clear_m[end] += CELL_M
    return clear_m[0], clear_m[1]
