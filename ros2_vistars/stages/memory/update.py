"""Adding one look's evidence to the cells of the occupancy grid."""

from ros2_vistars.core.arrays import Floats, Ints, Percents
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.obstacles import LAYERS, NEAR_DROP, Kind
from ros2_vistars.stages.memory import cells as c
from ros2_vistars.stages.memory.cells import CELL_M, OCCUPIED, log_odds
from ros2_vistars.stages.memory.rays import BEARING, RANGE, Look

_UPRIGHT = int(Kind.UPRIGHT)
_AGREEMENT = 1.3  # however many looks agree, they make a cell at most this much surer than one
_SEEN_FLOOR = -0.4  # evidence below this shows that a cell was really in view
_CLOSE_RADII = 7.0  # a look from within this range shows whether the robot fits through a gap
_CLOSE_BLINDS = 1.6  # or, for a high camera, from within this many times the nearest floor in view

# How much a look counts against an obstacle, if it could easily have missed it:
_TALL_SHARE = 0.5  # when an upright's foot is below the view
_CHECKED_SHARE = 0.15  # the same, if the upright was seen from close by
_AT_REST = 0.05  # when there is no flow, and flow or a close look showed the obstacle


@inlined
def _updated(before: float, evidence: float, weight: float) -> float:
    """Add one look's evidence. Looks err together, so repeating one soon stops adding anything."""
    bound = min(max(_AGREEMENT * evidence, -c.CERTAIN), c.CERTAIN)
    if evidence > 0:
        return max(before, min(max(before, 0.0) + weight * evidence, bound))
    return min(before, max(before + weight * evidence, bound))


@inlined
def _trust(
    cells: Floats, at: int, layer: int, blinds: float, along_m: float, advances: bool
) -> float:
    """Return how much a look counts that sees nothing at a cell, `blinds` blind ranges away.

    What was seen from farther away may since have left the view, over its top or bottom.
    """
    share = 1.0
    if blinds < 1 and (layer == NEAR_DROP or along_m < cells[at, c.SEEN_FROM_M] - CELL_M):
        tall = _CHECKED_SHARE if cells[at, c.CHECKED_S] else _TALL_SHARE
        share = tall * blinds**2 if layer == _UPRIGHT else 0.0
    if not advances and (layer != _UPRIGHT or cells[at, c.CHECKED_S]):
        share *= _AT_REST
    return share


@kernel
def weigh(
    grid: tuple[Floats, Percents, Ints, int],
    crossing: tuple[Ints, Floats],
    blind_m: tuple[float, ...],
    look: Look,
    weight: float,
    radius_m: float,
) -> int:
    """Add a crossing's evidence to the cells, their percentages and the list; return its length."""
    (cells, percent, occupied, count), (crossed, seen) = grid, crossing
    for slot, at in enumerate(crossed):
        along_m = seen[slot, RANGE]
        for layer in range(LAYERS):
            share = 1.0
            if seen[slot, layer] < 0 or layer == NEAR_DROP:
                share = _trust(cells, at, layer, along_m / blind_m[layer], along_m, look.advances)
            cells[at, layer] = _updated(cells[at, layer], seen[slot, layer], share * weight)
        if log_odds(seen, slot) > OCCUPIED / _AGREEMENT:
            cells[at, c.SEEN_FROM_M] = along_m
            if blind_m[0] < along_m < max(_CLOSE_RADII * radius_m, _CLOSE_BLINDS * blind_m[0]):
                cells[at, c.CHECKED_S] = look.time_s
        if seen[slot, NEAR_DROP] > 0 and look.advances:
            cells[at, c.SEEN_ALONG_RAD] = seen[slot, BEARING]
        if c.is_worth_listing(cells, at):
            count = c.add_to_list(cells, occupied, count, at)
        if log_odds(cells, at) > OCCUPIED:
            cells[at, c.FLOOR_UNTIL_M] = 0.0
        elif log_odds(cells, at) <= 0 and seen[slot, 0] < _SEEN_FLOOR:
            percent[at] = 0 if cells[at, NEAR_DROP] < OCCUPIED else -1
            if along_m > blind_m[0]:
                cells[at, c.FLOOR_UNTIL_M] = look.travelled_m + c.FLOOR_KEPT_M
    return count
