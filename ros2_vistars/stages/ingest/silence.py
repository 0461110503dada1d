"""Telling a still event camera from a dead one. Both are silent, so only moving can tell."""

import math

from ros2_vistars.core.faults import Fault, FaultKind
from ros2_vistars.core.pose import Pose

_UNHEARD_M = 0.025  # travel with no packet at all, after which the camera is dead
_UNSEEN_M = 0.05  # travel with only noise, after which it is in the dark
_M_PER_RAD = 0.3  # a turn moves the image about as much as this much travel does
_STILL_M_S = 0.005  # slower than this, the robot is standing
_RETRY_S = 4.0  # longer than a drive survives a fault, so that only a new order tries again


class SilenceWatch:
    """Measures how far the robot has gone since the camera last showed that it works."""

    def __init__(self) -> None:
        self._pose: Pose | None = None
        self._unheard_m = self._unseen_m = self._still_s = 0.0

    def step(self, pose: Pose | None, span_s: float, heard: bool, signal: bool) -> Fault | None:
        """Take one window, and return the fault if there is one."""
        moved_m = 0.0
        if pose and self._pose:
            step = pose.since(self._pose)
            moved_m = math.hypot(step.x_m, step.y_m) + _M_PER_RAD * abs(step.yaw_rad)
        self._pose = pose
        still = moved_m <= _STILL_M_S * span_s
        self._still_s = self._still_s + span_s if still else 0.0
        moved_m *= not still  # a gyro's drift is not motion
        self._unheard_m = 0.0 if heard else self._unheard_m + moved_m
        self._unseen_m += moved_m
        if signal or not heard or self._still_s > _RETRY_S:
            self._unseen_m = 0.0
        if self._unheard_m > _UNHEARD_M:
            return Fault(FaultKind.NO_EVENTS_WHILE_MOVING)
        return Fault(FaultKind.ONLY_NOISE_EVENTS) if self._unseen_m > _UNSEEN_M else None
