"""Poses on the floor: x forward, y left, yaw positive to the left."""

import math
from typing import NamedTuple


def wrap(angle_rad: float) -> float:
    """Return the same angle between -pi and pi."""
    return math.remainder(angle_rad, math.tau)


class Pose(NamedTuple):
    """Where a body is, and which way it faces."""

    x_m: float = 0.0
    y_m: float = 0.0
    yaw_rad: float = 0.0

    def to_world(self, forward_m: float, left_m: float) -> tuple[float, float]:
        """Return a point of this body's frame in the frame that the pose is given in."""
        cos, sin = math.cos(self.yaw_rad), math.sin(self.yaw_rad)
        return self.x_m + cos * forward_m - sin * left_m, self.y_m + sin * forward_m + cos * left_m

    def to_body(self, x_m: float, y_m: float) -> tuple[float, float]:
        """Return a point as (forward, left) of this body."""
        cos, sin = math.cos(self.yaw_rad), math.sin(self.yaw_rad)
        dx, dy = x_m - self.x_m, y_m - self.y_m
        return cos * dx + sin * dy, cos * dy - sin * dx

    def then(self, step: "Pose") -> "Pose":
        """Return the pose after a step that is given in this body's frame."""
        return Pose(*self.to_world(step.x_m, step.y_m), wrap(self.yaw_rad + step.yaw_rad))

    def since(self, earlier: "Pose") -> "Pose":
        """Return the step from `earlier` to here, in the earlier body's frame."""
        return Pose(*earlier.to_body(self.x_m, self.y_m), wrap(self.yaw_rad - earlier.yaw_rad))

    def distance_m(self, x_m: float, y_m: float) -> float:
        """Return the distance to a point."""
        return math.hypot(x_m - self.x_m, y_m - self.y_m)


def arc(length_m: float, turn_rad: float) -> Pose:
    """Return the step that rolls `length_m` along a circle while turning by `turn_rad`."""
    half = turn_rad / 2
    chord_m = length_m * (math.sin(half) / half if half else 1.0)
    return Pose(chord_m * math.cos(half), chord_m * math.sin(half), turn_rad)
