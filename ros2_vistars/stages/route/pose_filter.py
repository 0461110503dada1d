"""A Kalman filter over the robot's pose in a route's frame, and over the errors of its odometry."""

import math

import numpy as np

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.pose import Pose

# The state's errors: ahead, aside and yaw in the robot's own axes, then odometry's three.
_SIZE = 6
_SCALE, _VEER, _TURN_SCALE = range(3, _SIZE)
# Odometry's share of error in distance, its veer in rad/m, and its share of error in turning.
_CALIBRATION_SIGMA = np.array([0.03, 0.02, 0.02])
_CALIBRATION_LIMIT = np.array([0.25, 0.15, 0.15])  # a sound base is never so wrong
_NOISE_PER_M = np.array([3e-4, 1e-4, 3e-4, 1e-5, 1e-5, 0.0])  # variances
_NOISE_PER_RAD = np.array([2e-5, 2e-5, 8e-4, 0.0, 0.0, 1e-6])
_MISLED_NOISE_PER_M = np.array([2e-3, 2e-3, 1e-3, 1e-4, 1e-4, 1e-4])
_MOST_SIGMA = np.array([1.0, 1.0, 0.7, *2 * _CALIBRATION_SIGMA])  # beyond it, nothing is known
_UNLEARNING_M = 3.0  # of unfamiliar views, over which odometry's errors are forgotten
# A path that was measured by the floor's flow, with no odometry, is much rougher.
_ROUGH_NOISE = 16.0
_ROUGH_SCALE_LIMIT = 1.0  # on a route taught with no odometry, distance may be out by a factor of 2


class PoseFilter:
    """Odometry predicts and scans correct. Poses that were pinned earlier are corrected too."""

    def __init__(self, pose: Pose, sigma: Pose, is_rough: bool = False) -> None:
        self.pose, self.is_rough = pose, is_rough
        self.calibration = np.zeros(3)
        self._covariance = np.diag([*sigma, *_CALIBRATION_SIGMA]) ** 2
        self.pins: list[Pose] = []
        self._pin_covariance = np.empty((0, _SIZE))  # of each pin's three errors with the state

    @property
    def covariance(self) -> Doubles:
        """Of the pose (3, 3), in its own axes."""
        return self._covariance[:3, :3]

    @property
    def sigma_m(self) -> float:
        """The standard deviation of the position."""
        return math.sqrt(self._covariance[0, 0] + self._covariance[1, 1])

    @property
    def is_at_limit(self) -> bool:
        """Whether odometry seems as wrong as it is ever allowed to be."""
        return not self.is_rough and bool((abs(self.calibration) >= _CALIBRATION_LIMIT).any())

    def predict(self, step: Pose, is_taught: bool = False) -> None:
        """Follow one step of odometry.

        A turn that `is_taught` was measured by the same wheels then, so their error cancels.
        """
        scale, veer_per_m, turn_scale = self.calibration.tolist()
        scaled_rad = 0.0 if is_taught else step.yaw_rad
        turn_rad = step.yaw_rad + turn_scale * scaled_rad + veer_per_m * step.x_m
        self.pose = self.pose.then(Pose(step.x_m * (1 + scale), step.y_m, turn_rad))
        roughness = _ROUGH_NOISE if self.is_rough else 1.0
        _predict(
            self._covariance, self._pin_covariance, (step.x_m, turn_rad, scaled_rad), roughness
        )

    def correct(self, mean: Doubles, spread: Doubles) -> None:
        """Take the posterior mean (3,) and covariance of the pose's error, as a scan found them."""
        prior, inverse = self.covariance.copy(), np.linalg.inv(self.covariance)
        gain, pin_gain = self._covariance[:, :3] @ inverse, self._pin_covariance[:, :3] @ inverse
        change = gain @ mean
        self.pose = self.pose.then(Pose(*change[:3].tolist()))
        self.calibration = np.clip(self.calibration + change[3:], *self._limits())
        self._covariance += gain @ (spread - prior) @ gain.T
        if self.pins:
            steps = (pin_gain @ mean).reshape(-1, 3).tolist()
            self.pins = [pin.then(Pose(*step)) for pin, step in zip(self.pins, steps, strict=True)]
            self._pin_covariance += pin_gain @ (spread - prior) @ gain.T

    def measure(self, step: Pose, sigma: Pose) -> None:
        """Take a measurement of the step from `pose` to the true pose."""
        prior = self.covariance
        gain = prior @ np.linalg.inv(prior + np.diag(sigma) ** 2)
        self.correct(gain @ step, prior - gain @ prior)

    def distrust(self, gone_m: float) -> None:
        """Allow that the filter was misled, since this much travel has looked unfamiliar."""
        self._covariance.flat[:: _SIZE + 1] += gone_m * _MISLED_NOISE_PER_M
        self.calibration *= math.exp(-gone_m / _UNLEARNING_M)

    def widen(self, sigma: Pose) -> None:
        """Add to the pose's uncertainty. Each route has its own veer, so that is doubted too."""
        self._covariance.flat[: 3 * _SIZE : _SIZE + 1] += np.square(sigma)
        self._covariance[_VEER, _VEER] += _CALIBRATION_SIGMA[1] ** 2
        self.predict(Pose())

    def pin(self) -> None:
        """Keep the present pose in `pins`, where later corrections will improve it."""
        self.pins.append(self.pose)
        self._pin_covariance = np.vstack([self._pin_covariance, self._covariance[:3]])

    def unpin(self, count: int) -> list[Pose]:
        """Return the oldest pins, and stop correcting them."""
        taken, self.pins = self.pins[:count], self.pins[count:]
        self._pin_covariance = self._pin_covariance[3 * count :]
        return taken

    def _limits(self) -> tuple[Doubles, Doubles]:
        low, high = -_CALIBRATION_LIMIT, _CALIBRATION_LIMIT.copy()
        if self.is_rough:
            low[0], high[0] = 1 / (1 + _ROUGH_SCALE_LIMIT) - 1, _ROUGH_SCALE_LIMIT
        return low, high


@inlined
def _move(errors: Doubles, motion: tuple[float, float, float]) -> None:
    """Apply the motion's Jacobian to each row."""
    length_m, turn_rad, scaled_rad = motion
    cos, sin = math.cos(turn_rad), math.sin(turn_rad)
    for i in range(len(errors)):
        ahead, aside, yaw = errors[i, 0], errors[i, 1], errors[i, 2]
        errors[i, 0] = cos * ahead + sin * aside + length_m * errors[i, _SCALE]
        errors[i, 1] = cos * aside - sin * ahead + length_m * yaw
        errors[i, 2] = yaw + length_m * errors[i, _VEER] + scaled_rad * errors[i, _TURN_SCALE]


@kernel
def _predict(
    covariance: Doubles, pins: Doubles, motion: tuple[float, float, float], roughness: float
) -> None:
    length_m, turn_rad, _ = motion
    _move(pins, motion)
    _move(covariance, motion)
    _move(covariance.T, motion)
    for i in range(_SIZE):
        covariance[i, i] += roughness * abs(length_m) * _NOISE_PER_M[i]
        covariance[i, i] += abs(turn_rad) * _NOISE_PER_RAD[i]
        limit = _MOST_SIGMA[i] * (math.sqrt(roughness) if i == _SCALE else 1.0)
        shrink = limit / math.sqrt(covariance[i, i])
        if shrink < 1:
            for k in range(_SIZE):
                covariance[i, k] *= shrink
                covariance[k, i] *= shrink
            for k in range(len(pins)):
                pins[k, i] *= shrink
