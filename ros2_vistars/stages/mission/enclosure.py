"""Finding that a goal lies inside something, by having driven round it.

A camera that passes close along a face sees little of it, so the map of a box keeps gaps that look
like ways in. As in the Bug algorithms (Lumelsky and Stepanov 1987), one circuit settles it.
"""

import math

import numpy as np

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.obstacles import Occupancy
from ros2_vistars.core.pose import Pose, wrap

_CIRCUIT_RAD = math.radians(300)  # the camera sees the rest of the circle ahead of the robot
_NEAR_M = 1.5  # a wider circle may be round a room, whose door the robot has not yet found
_SAME_GOAL_M = 0.3  # a goal that moves farther is a new one
_HIDDEN_M = 0.6  # floor within this of the goal is judged


class Enclosure:
    """Adds up the angle through which the robot has gone round its goal."""

    def __init__(self) -> None:
        self._goal_m = (math.inf, math.inf)
        self._bearing_rad = self._wound_rad = 0.0
        self.is_circled = False

    def follow(self, pose: Pose, goal_m: tuple[float, float]) -> None:
        """Take the robot's latest pose."""
        bearing_rad = math.atan2(pose.y_m - goal_m[1], pose.x_m - goal_m[0])
        if math.dist(goal_m, self._goal_m) > _SAME_GOAL_M or pose.distance_m(*goal_m) > _NEAR_M:
            self._goal_m, self._wound_rad, self.is_circled = goal_m, 0.0, False
        else:
            self._wound_rad += wrap(bearing_rad - self._bearing_rad)
            self.is_circled |= abs(self._wound_rad) > _CIRCUIT_RAD
        self._bearing_rad = bearing_rad

    def hidden_m(self, seen: Occupancy) -> Floats:
        """Return the points (n, 2) round the goal that have never been seen as floor."""
        points_m = seen.origin_m + np.argwhere(seen.percent)[:, ::-1] * seen.cell_m
        is_near = np.linalg.norm(points_m - self._goal_m, axis=1) < _HIDDEN_M
        return np.asarray(points_m[is_near], np.float32)
