"""Learns the camera's true mount while the robot drives, starting from the one that was given.

The floor's flow shows travel over height, so the height that is learned is in odometry's metres:
an error in the wheels' scale is absorbed by it, and ranges stay consistent with the pose.
"""

import math

import numpy as np

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.camera import Mount
from ros2_vistars.core.faults import Fault, FaultKind

ANGLE_LIMIT_RAD = 0.2  # a mount that is further than this from the given one was not measured
HEIGHT_LIMIT = 2.0  # likewise, as a factor either way
_PLAUSIBLE = 1.6  # a plane that is this many times past the limits is not the floor at all

# Standard deviations of the floor's plane: roll (rad), height (as a share) and pitch (rad).
_GIVEN_SD = np.array([0.03, 0.12, 0.04])  # a mount measured with a ruler
_DRIFT_SD = np.array([3e-4, 1.5e-3, 4e-4])  # from one measurement to the next
_FRAME_SD = np.array([0.025, 0.05, 0.012])  # what all the cells of one frame get wrong together
_GIVEN_YAW_SD_RAD = 0.04
_YAW_DRIFT_SD_RAD = 6e-4
_GENTLE_CURVE = 0.04  # camera height over the path's radius at which a frame counts for half

_OUTLIER_CHI2 = 6.0  # a measurement this surprising counts for half
_BIAS_MEASUREMENTS = 12.0  # an error that lasts for about this many means that the state is wrong


class _Filter:
    """A Kalman filter that doubts a single surprise, and doubts itself when surprises persist."""

    def __init__(self, mean: Doubles, covariance: Doubles, drift: Doubles) -> None:
        self.mean, self.covariance = mean, covariance
        self._widest, self._drift = covariance.trace(), drift
        self._bias = np.zeros_like(mean)

    def update(self, innovation: Doubles, information: Doubles) -> None:
        """Take a measurement less the mean, with the inverse of its covariance."""
        identity = np.eye(len(self.mean))
        prior = self.covariance
        if prior.trace() < self._widest:
            prior = prior + self._drift + np.outer(self._bias, self._bias) / _BIAS_MEASUREMENTS
        weights = np.linalg.solve(identity + information @ prior, information)
        trust = 1 / (1 + innovation @ weights @ innovation / _OUTLIER_CHI2)
        gain = prior @ np.linalg.solve(identity + trust * information @ prior, trust * information)
        self.mean = self.mean + gain @ innovation
        self.covariance = prior - gain @ prior
        # Keep only the part of the innovation that was measured well, and limit its size.
        measured = self._widest * information / _BIAS_MEASUREMENTS
        error = np.linalg.solve(identity + measured, measured @ innovation)
        error /= max(math.sqrt(error @ error / self._widest), 1.0)
        self._bias += (error - self._bias) / _BIAS_MEASUREMENTS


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
        shared = np.eye(3) + information @ self._frame_covariance * turning
        self._floor.update(plane - self.plane, np.linalg.solve(shared, information))
        self._apply_limits()

    def see_level(self, direction: Doubles, variance: float) -> None:
        """Learn from a direction of travel, which lies along the floor and so shows the pitch."""
        dip = direction @ self.plane
        level = direction - self.plane * (dip / (self.plane @ self.plane))
        self._floor.update(-dip * level / (level @ level), np.outer(level, level) / variance)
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
        angles = (abs(a - b) for a, b in zip(mount[2:], self.given[2:], strict=True))
        return max(height, max(angles) / ANGLE_LIMIT_RAD)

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
