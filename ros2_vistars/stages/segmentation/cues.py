"""The five cues to an object that moves by itself (18.5-18.9, rebuilt from the chapter's prose).

Each cue is a property of the object's flow less the same property of its background's. Here the
background is the flow that a still surface would give in the object's place, so a still obstacle
shows no cue at all. Derivatives of flow are noisy, so the cues only decide doubtful cells.
"""

import math

from ros2_vistars.core.arrays import Bytes, Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.stages.segmentation.differential import ANGLE_THRESHOLD_RAD, SPEED_THRESHOLD
from ros2_vistars.stages.segmentation.labels import MOVER, UNKNOWN

_DOUBTFUL = 8.0  # chi-square against a still surface
# Accretion in px, expansion and acceleration as shares, and the curvatures in 1/px.
_THRESHOLDS = (0.3, 0.02, 0.1, 0.01, 0.05)
_VOTES = 3


@inlined
def _properties(
    now: Floats, before: Floats, row: int, column: int, cell_px: float
) -> tuple[float, ...]:
    """Return a flow's divergence, change of speed, and curvatures in space and in time."""
    up, down = max(row - 1, 0), min(row + 1, now.shape[0] - 1)
    left, right = max(column - 1, 0), min(column + 1, now.shape[1] - 1)
    per_x, per_y = 1 / (cell_px * (right - left)), 1 / (cell_px * (down - up))
    u, v = now[row, column, 0], now[row, column, 1]
    ux, vx = (
        (now[row, right, 0] - now[row, left, 0]) * per_x,
        (now[row, right, 1] - now[row, left, 1]) * per_x,
    )
    uy, vy = (
        (now[down, column, 0] - now[up, column, 0]) * per_y,
        (now[down, column, 1] - now[up, column, 1]) * per_y,
    )
    ut, vt = u - before[row, column, 0], v - before[row, column, 1]
    speed = math.sqrt(u * u + v * v) + 0.1
    return (
        ux + vy,
        (u * ut + v * vt) / speed**2,
        (u * u * vx - v * v * uy + u * v * (vy - ux)) / speed**3,
        (u * vt - v * ut) / speed**3,
    )


@inlined
def cues(
    seen: tuple[Floats, Floats],
    still: tuple[Floats, Floats],
    precision: Floats,
    cell: tuple[int, int],
    cell_px: float,
) -> tuple[float, ...]:
    """Return accretion, expansion, acceleration, spatial curvature and temporal curvature.

    `seen` and `still` are each a flow grid now and one step before.
    """
    row, column = cell
    xx, xy, yy = precision[row, column, 0], precision[row, column, 1], precision[row, column, 2]
    normal_rad = math.atan2(2 * xy, xx - yy) / 2  # across the cell's strongest edge
    du = still[0][row, column, 0] - seen[0][row, column, 0]
    dv = still[0][row, column, 1] - seen[0][row, column, 1]
    own = _properties(seen[0], seen[1], row, column, cell_px)
    back = _properties(still[0], still[1], row, column, cell_px)
    accretion = du * math.cos(normal_rad) + dv * math.sin(normal_rad)
    return accretion, own[0] - back[0], own[1] - back[1], own[2] - back[2], own[3] - back[3]


@kernel
def promote(
    labels: Bytes,
    misfit: Floats,
    contrast: Floats,
    seen: tuple[Floats, Floats],
    still: tuple[Floats, Floats],
    precision: Floats,
    cell_px: float,
) -> None:
    """Label as movers the doubtful cells that enough cues, or differential motion, vouch for."""
    for row in range(labels.shape[0]):
        for column in range(labels.shape[1]):
            if labels[row, column] != UNKNOWN or not misfit[row, column] > _DOUBTFUL:
                continue
            faster, angle_rad = contrast[row, column, 0], contrast[row, column, 1]
            votes = int(faster > SPEED_THRESHOLD and angle_rad > ANGLE_THRESHOLD_RAD)  # 18.13
            for index, cue in enumerate(cues(seen, still, precision, (row, column), cell_px)):
                votes += abs(cue) > _THRESHOLDS[index]
            if votes >= _VOTES:
                labels[row, column] = MOVER
