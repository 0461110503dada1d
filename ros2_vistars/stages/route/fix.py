"""From a scan round the expected viewpoint to a correction of the pose, with its covariance."""

import math
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.pose import Pose
from ros2_vistars.stages.route.scan import (
    MOST_TILT_ROWS,
    SHIFT_BLOCK,
    WIDEST_SHIFTS,
    Compartment,
    Scanner,
)

_SHARPNESS = 0.05  # nats for each unit of summed drive
_SDS = 2.4  # standard deviations of the prior that a scan covers
_LEAST_REACH_M = 0.02  # a scan reaches at least this far from the expected pose
_MOST_REACH_M = 0.4  # from farther off, one view shares too little with the taught one
_FINE_M = 0.018  # near floor looks different from this far away
_STAGGER = np.array([0.7549, 0.5698])  # steps that fill a square evenly
_CLEAR_SKYLINE = 0.22  # of mean drive
BAND_M = 0.09  # the width of steps aside that one warped view can stand for
_FEWEST_STEPS = 2  # to each side
_MOST_STEPS = 8  # of a scan to each side, which bounds its cost


class Fix(NamedTuple):
    """What one view says of the camera's pose."""

    likeliest: Pose  # as seen from the compartment's viewpoint
    mean: Doubles  # (3,) the step to it from the expected pose
    spread: Doubles  # (3, 3)
    is_coarse: bool = False  # the scan was too wide for `mean` to do the floor justice


def locate(
    scanner: Scanner, contrast: Floats, taught: Compartment, eye: Pose, prior: Doubles, look: int
) -> Fix:
    """Return the fix, given the expected pose and its covariance, in its own axes.

    A wide scan can step over the floor's narrow peak, so each look staggers its grid anew.
    """
    stagger = (look * _STAGGER + 0.5) % 1 - 0.5
    fix, cell_m = _scan(scanner, contrast, taught, eye, prior, stagger)
    if cell_m > _FINE_M:
        close = np.diag([cell_m / _SDS, cell_m / _SDS, 2 * scanner.column_rad]) ** 2
        refined, _ = _scan(scanner, contrast, taught, fix.likeliest, close, np.zeros(2))
        return fix._replace(likeliest=refined.likeliest, is_coarse=True)
    return fix


def find_tilt(scanner: Scanner, contrast: Floats, taught: Compartment, eye: Pose) -> float:
    """Return how many rows lower the skyline lies than when taught, or 0 if it does not show."""
    drives = scanner.tilts(scanner.as_taught(contrast, taught, eye), taught)
    best = min(max(int(drives.argmax()), 1), 2 * MOST_TILT_ROWS - 1)
    above, peak, below = drives[best - 1 : best + 2].tolist()
    if peak < _CLEAR_SKYLINE:
        return 0.0
    between = (below - above) / max(2 * (2 * peak - above - below), 1e-6)
    return best - MOST_TILT_ROWS + min(max(between, -1.0), 1.0)


def _scan(
    scanner: Scanner,
    contrast: Floats,
    taught: Compartment,
    eye: Pose,
    prior: Doubles,
    stagger: Doubles,
) -> tuple[Fix, float]:
    sds = np.sqrt(prior.diagonal())
    reach_m = np.clip(_SDS * sds[:2], _LEAST_REACH_M, _MOST_REACH_M)
    ahead, aside = np.clip(np.ceil(reach_m / _FINE_M), _FEWEST_STEPS, _MOST_STEPS).astype(int)
    cell = np.array([*reach_m / (ahead, aside), scanner.column_rad])
    offsets_m = np.mgrid[-aside : aside + 1, -ahead : ahead + 1][::-1].reshape(2, -1).T * cell[:2]
    offsets_m += stagger * cell[:2]
    shifts = min(
        SHIFT_BLOCK * math.ceil(6 * sds[2] / scanner.column_rad / SHIFT_BLOCK), WIDEST_SHIFTS
    )
    # A step aside shears the floor's pattern, so each band of offsets gets its own warped view.
    bands = []
    for band in np.array_split(
        offsets_m.reshape(2 * aside + 1, -1, 2), math.ceil(2 * reach_m[1] / BAND_M)
    ):
        left_m = float(band[:, 0, 1].mean())
        within_m = np.ascontiguousarray(band.reshape(-1, 2) - (0.0, left_m))
        shifted = eye.then(Pose(0.0, left_m))
        warped = scanner.as_taught(contrast, taught, shifted)
        bands.append(scanner.around(warped, taught, shifted, within_m, shifts))
    drive = np.concatenate(bands)
    graininess = np.diag(cell**2 / 12)
    best, mean, spread = _moments(
        drive, np.ascontiguousarray(offsets_m), cell[2], np.linalg.inv(prior + graininess)
    )
    return Fix(eye.then(Pose(*best.tolist())), mean, spread + graininess), float(cell[:2].max())


@kernel
def _moments(
    drive: Floats, offsets_m: Doubles, column_rad: float, precision: Doubles
) -> tuple[Doubles, Doubles, Doubles]:
    """Return the mode, mean and covariance of the prior times the scan's likelihood."""
    count, shifts = drive.shape
    belief, peak, best = np.empty((count, shifts)), -math.inf, np.zeros(3)
    for i in range(count):
        x, y = offsets_m[i, 0], offsets_m[i, 1]
        flat = x * x * precision[0, 0] + 2 * x * y * precision[0, 1] + y * y * precision[1, 1]
        tilt = 2 * (x * precision[0, 2] + y * precision[1, 2])
        for k in range(shifts):
            yaw = (k - shifts // 2) * column_rad
            belief[i, k] = (
                _SHARPNESS * drive[i, k] - (flat + yaw * (tilt + yaw * precision[2, 2])) / 2
            )
            if belief[i, k] > peak:
                peak, best[0], best[1], best[2] = belief[i, k], x, y, yaw
    total, mean, spread = 0.0, np.zeros(3), np.zeros((3, 3))
    for i in range(count):
        for k in range(shifts):
            if belief[i, k] > peak - 10:
                weight = math.exp(belief[i, k] - peak)
                step = (offsets_m[i, 0], offsets_m[i, 1], (k - shifts // 2) * column_rad)
                total += weight
                for a in range(3):
                    mean[a] += weight * step[a]
                    for b in range(3):
                        spread[a, b] += weight * step[a] * step[b]
    for a in range(3):
        for b in range(3):
            spread[a, b] = (spread[a, b] - mean[a] * mean[b] / total) / total
    return best, mean / total, spread
