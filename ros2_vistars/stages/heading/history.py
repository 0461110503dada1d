"""What the last second's flow says of the motion, which takes odometry's place where there is none.

One noisy flow field can hardly tell a sideways heading from a turn. Heading changes slowly, so its
recent estimates are pooled, and the pool is the prior for a second fit.
"""

import math

import numpy as np

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.models.mstd.fitting import Fit, Prior

_ROTATION_S = 0.2  # the rate of rotation is averaged over this time, which takes out the shake
_HEADING_S = 1.0  # the heading is pooled over this time
_SURE_RAD = 0.008  # a heading with a smaller error needs no second fit
_EMPTY_RAD = 0.1  # a pool with a larger error is no guide
_OUTLIER_RAD = 0.1  # a heading this far from the pool's counts for half
_WANDER_RAD = 0.01  # of the true heading about its recent mean, on a steady course
_SWING_S = 0.3  # a turn swings the heading by its rate times this: 6 cm from the axle, at 0.2 m/s
_TURN_SD_RAD = np.array([0.005, 0.02, 0.005])  # over one span; a ground robot mostly yaws


class MotionHistory:
    """Pools the rotation and the heading of recent fits."""

    def __init__(self) -> None:
        self.rotation_rad_s = np.zeros(3)
        self._pool = np.zeros(3)  # the sum of unit headings, each times its precision
        self._usual_yaw_rad_s = 0.0  # over the time that the pool covers

    def add_rotation(self, rotation_rad_s: Doubles, step_s: float) -> None:
        """Take the rate of rotation that was settled on."""
        self.rotation_rad_s += _share(step_s, _ROTATION_S) * (rotation_rad_s - self.rotation_rad_s)
        change_rad_s = rotation_rad_s.item(1) - self._usual_yaw_rad_s
        self._usual_yaw_rad_s += _share(step_s, _HEADING_S) * change_rad_s

    def add_heading(self, fit: Fit | None, step_s: float) -> None:
        """Take a fit that had no prior from this pool, which would otherwise confirm itself."""
        self._pool *= 1 - _share(step_s, _HEADING_S)
        if fit is None or not (sense := fit.sense()):
            return
        heading, variance = sense * fit.direction, _variance(fit) + _WANDER_RAD**2
        if (precision := math.hypot(*self._pool.tolist())) > _EMPTY_RAD**-2:
            gap_rad = math.dist(heading.tolist(), (self._pool / precision).tolist())
            variance *= 1 + (gap_rad / math.hypot(_OUTLIER_RAD, self._swing_rad())) ** 2
        self._pool += heading / variance

    def prior(self, fit: Fit | None, span_s: float) -> Prior | None:
        """Return the prior for a second fit, unless the first is sure or the pool is empty."""
        precision = math.hypot(*self._pool.tolist())
        if precision < _EMPTY_RAD**-2 or (fit and fit.travels and _variance(fit) < _SURE_RAD**2):
            return None
        sd_rad = math.hypot(precision**-0.5, _WANDER_RAD, self._swing_rad())
        return Prior(self.rotation_rad_s * span_s, _TURN_SD_RAD, self._pool / precision, sd_rad)

    def _swing_rad(self) -> float:
        return _SWING_S * abs(self.rotation_rad_s.item(1) - self._usual_yaw_rad_s)


def _share(step_s: float, over_s: float) -> float:
    """Return the weight of one step in a running mean."""
    return 1 - math.exp(-step_s / over_s)


def _variance(fit: Fit) -> float:
    return max(fit.covariance.item(4, 4), fit.covariance.item(5, 5))
