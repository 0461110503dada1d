"""Learns the camera's true mount while the robot drives, starting from the one that was given.

The floor's flow shows travel over height, so the height that is learned is in odometry's metres:
an error in the wheels' scale is absorbed by it, and ranges stay consistent with the pose.
"""

import math
import operator

import cv2
import numpy as np

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.camera import Mount
from ros2_vistars.core.faults import Fault, FaultKind
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.small_matrices import invert_in_place

ANGLE_LIMIT_RAD = 0.2  # a mount that is further than this from the given one was not measured
HEIGHT_LIMIT = 2.0  # likewise, as a factor either way
_PLAUSIBLE = 1.6  # a plane that is this many times past the limits is not the floor at all

# Standard deviations of the floor's plane: roll (rad), height (as a share) and pitch (rad).
_GIVEN_SD = np.array([0.03, 0.12, 0.04])  # a mount measured with a ruler
_DRIFT_SD = np.array([3e-4, 1.5e-3, 4e-4])  # from one measurement to the next
_FRAME_SD = np.array([0.025, 0.05, 0.012])  # what all the cells of one frame get wrong together
_GIVEN_YAW_SD_RAD = 0.04  # of a camera that was aimed by eye
_YAW_DRIFT_SD_RAD = 6e-4  # from one measurement to the next
_GENTLE_CURVE = 0.04  # camera height over the path's radius at which a frame counts for half

_OUTLIER_CHI2 = 6.0  # a measurement this surprising counts for half
_BIAS_MEASUREMENTS = 12.0  # an error that lasts for about this many means that the state is wrong
_IDENTITY = np.eye(3)


class _Filter:
    """A Kalman filter that discounts one outlier, but widens its covariance if errors persist."""

    def __init__(self, mean: Doubles, covariance: Doubles, drift: Doubles) -> None:
        self.mean, self.covariance = mean, np.ascontiguousarray(covariance)
        self._widest, self._drift = float(covariance.trace()), np.ascontiguousarray(drift)
        self._bias = np.zeros_like(mean)

    def update(self, innovation: Doubles, information: Doubles) -> None:
        """Take a measurement less the mean, with the inverse of its covariance."""
        state = self.mean, self.covariance, self._bias
        _update(*state, self._drift, self._widest, innovation, information)


@kernel
def _update(
    mean: Doubles,
    covariance: Doubles,
    bias: Doubles,
    drift: Doubles,
    widest: float,
    innovation: Doubles,
    information: Doubles,
) -> None:
    """Change the first three in place. `bias` is the mean of the recent innovations."""
    size, spread = len(mean), 0.0
    for i in range(size):
        spread += covariance[i, i]
    prior, identity = covariance.copy(), np.zeros((size, size))
    for i in range(size):
        identity[i, i] = 1.0
        for j in range(size if spread < widest else 0):
            prior[i, j] += drift[i, j] + bias[i] * bias[j] / _BIAS_MEASUREMENTS
    invert_in_place(prior)  # which is now the prior's information

    # The measurement's chi-square decides how far it is trusted.
    step, chi2 = _fuse(prior, information, 1.0, innovation, covariance), 0.0
    for i in range(size):
        for j in range(size):
            chi2 += innovation[i] * prior[i, j] * step[j]
    step = _fuse(prior, information, 1 / (1 + chi2 / _OUTLIER_CHI2), innovation, covariance)

    # The bias takes only the part of the innovation that was measured well, limited in size.
    error = _fuse(identity, information, widest / _BIAS_MEASUREMENTS, innovation, prior)
    square = 0.0
    for i in range(size):
        square += error[i] ** 2
    for i in range(size):
        mean[i] += step[i]
        bias[i] += (error[i] / max(math.sqrt(square / widest), 1.0) - bias[i]) / _BIAS_MEASUREMENTS


@kernel
def _fuse(
    prior: Doubles, information: Doubles, weight: float, innovation: Doubles, covariance: Doubles
) -> Doubles:
    """Add weighted information to a prior's. Write the covariance, and return the mean's step."""
    size = len(innovation)
    pull, step = np.zeros(size), np.zeros(size)
    for i in range(size):
        for j in range(size):
            covariance[i, j] = prior[i, j] + weight * information[i, j]
            pull[i] += weight * information[i, j] * innovation[j]
    invert_in_place(covariance)
    for i in range(size):
        for j in range(size):
            step[i] += covariance[i, j] * pull[j]
    return step


class MountTracker:
    """Tracks pitch, roll, height and yaw. `at_limit` says that the given mount must be wrong.

    `plane` is the floor in optical axes: its dot product with a ray is the given height over the
    ray's depth.
    """

    def __init__(self, given: Mount) -> None:
        self.given = self.mount = given
        self.at_limit = False
        level = given.rotation()[[1, 2, 0]]
        first, drift, self._frame_covariance = (
            level.T * sd**2 @ level for sd in (_GIVEN_SD, _DRIFT_SD, _FRAME_SD)
        )
        self._floor = _Filter(given.floor() * given.height_m, first, drift)
        self._yaw = _Filter(
            np.array([given.yaw_rad]),
            np.array([[_GIVEN_YAW_SD_RAD**2]]),
            np.array([[_YAW_DRIFT_SD_RAD**2]]),
        )

    @property
    def plane(self) -> Doubles:
        """The floor, as now believed."""
        return self._floor.mean

    @property
    def fault(self) -> Fault | None:
        """The fault to report while the mount is at a limit."""
        return Fault(FaultKind.MOUNT_AT_LIMIT) if self.at_limit else None

    @property
    def sd_rad(self) -> float:
        """How far off the direction of travel may be, because of the mount."""
        return math.sqrt(self._yaw.covariance[0, 0])

    def see_floor(self, plane: Doubles, information: Doubles, curvature_per_m: float) -> None:
        """Learn from a plane fitted to one frame's depths, unless it cannot be the floor.

        In a turn, the body leans and any error in the rotation tilts the plane, so it counts less.
        """
        if not self._excess(self._mount_of(plane)) < _PLAUSIBLE:
            return
        turning = 1 + (curvature_per_m * self.given.height_m / _GENTLE_CURVE) ** 2
        shared = _IDENTITY + information.dot(self._frame_covariance) * turning
        self._floor.update(plane - self.plane, np.asarray(cv2.solve(shared, information)[1], float))
        self._apply_limits()

    def see_level(self, direction: Doubles, variance: float) -> None:
        """Learn from a direction of travel, which lies along the floor and so shows the pitch."""
        dip = direction.dot(self.plane)
        level = direction - self.plane * (dip / self.plane.dot(self.plane))
        self._floor.update(level * (-dip / level.dot(level)), level[:, None] * (level / variance))
        self._apply_limits()

    def see_yaw(self, right_rad: float, variance: float) -> None:
        """Learn from a direction of travel that is `right_rad` from where the mount puts it."""
        self._yaw.update(np.array([right_rad]), np.array([[1 / variance]]))
        self._apply_limits()

    def _mount_of(self, plane: Doubles) -> Mount:
        x, y, z = plane.tolist()
        return Mount(
            height_m=self.given.height_m / (math.hypot(x, y, z) or math.nan),
            forward_m=self.given.forward_m,
            pitch_rad=math.atan2(z, math.hypot(x, y)),
            roll_rad=math.atan2(x, y),
            yaw_rad=float(self._yaw.mean[0]),
        )

    def _excess(self, mount: Mount) -> float:
        """Return how far a mount is from the given one, as a share of the nearest limit."""
        height = abs(math.log(mount.height_m / self.given.height_m)) / math.log(HEIGHT_LIMIT)
        angle_rad = max(map(abs, map(operator.sub, mount[2:], self.given[2:])))
        return float(max(height, angle_rad / ANGLE_LIMIT_RAD))

    def _apply_limits(self) -> None:
        self.mount = self._mount_of(self.plane)
        self.at_limit = self._excess(self.mount) >= 1
        if self.at_limit:
            given = np.array(self.given)
            low, high = given - ANGLE_LIMIT_RAD, given + ANGLE_LIMIT_RAD
            low[0], high[0] = given[0] / HEIGHT_LIMIT, given[0] * HEIGHT_LIMIT
            self.mount = Mount(*np.clip(self.mount, low, high).tolist())
            self._floor.mean = self.mount.floor() * self.given.height_m
            self._yaw.mean = np.array([self.mount.yaw_rad])
