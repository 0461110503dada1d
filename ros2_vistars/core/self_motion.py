"""Small records that `SelfMotion` carries."""

from typing import NamedTuple

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.pose import Pose, arc


class HeadingCells(NamedTuple):
    """MSTd's population. Each cell prefers one direction of travel, in the body's axes."""

    azimuth_rad: Doubles  # (azimuths,) positive left
    elevation_rad: Doubles  # (elevations,) positive up
    activity: Floats  # (elevations, azimuths), summing to 1 once there has been flow


class WheelSlip(NamedTuple):
    """How much more the wheels have reported than the body moved, in slips that turned it."""

    total_m: float = 0.0
    total_rad: float = 0.0
    speed_m_s: float = 0.0  # in the latest step
    turn_rad_s: float = 0.0

    def after(self, span_s: float) -> "WheelSlip":
        """Return the slip that is expected a moment later, if it goes on."""
        if not self.turn_rad_s:
            return self
        total_m = self.total_m + self.speed_m_s * span_s
        return self._replace(total_m=total_m, total_rad=self.total_rad + self.turn_rad_s * span_s)

    def taken_from(self, step: Pose, earlier: "WheelSlip") -> Pose:
        """Return a short step of odometry, less the slip since its start."""
        if self.total_rad == earlier.total_rad:
            return step
        length_m = step.x_m - (self.total_m - earlier.total_m)
        return arc(length_m, step.yaw_rad - (self.total_rad - earlier.total_rad))
