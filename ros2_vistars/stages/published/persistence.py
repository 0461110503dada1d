"""What the published profile has in place of a map: the last moment's objects, and no more."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.obstacles import Segments, Surroundings
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import View
from ros2_vistars.stages.published.settings import ModelSettings

_FARTHEST_M = 2.0  # a farther object is too roughly ranged, and too far to steer for
_MOST_VIEWS = 200  # bounds the cost for a robot that creeps
_NO_POINTS = np.empty((0, 2), np.float32)


class _Seen(NamedTuple):
    travelled_m: float
    points_m: Floats


class Persistence:
    """Keeps each object active for a short travel, since it leaves a narrow view before the robot
    has passed it. Nothing is known of the floor, and nothing is ever confirmed or cleared."""

    def __init__(self, settings: ModelSettings) -> None:
        self._persistence_m = settings.persistence_m
        self._seen: deque[_Seen] = deque(maxlen=_MOST_VIEWS)
        self._pose, self._epoch, self._travelled_m = Pose(), 0, 0.0

    def step(self, view: View, segments: Segments) -> Surroundings:
        """Return the objects of this view and of the last few."""
        pose, scan = view.pose or Pose(), segments.scan
        self._travelled_m += pose.distance_m(self._pose.x_m, self._pose.y_m)
        if view.epoch != self._epoch or view.pose is None:
            self._seen.clear()
        self._pose, self._epoch = pose, view.epoch
        while self._seen and self._travelled_m - self._seen[0].travelled_m >= self._persistence_m:
            self._seen.popleft()
        if (near := scan.obstacle_m < _FARTHEST_M).any():
            angle_rad = pose.yaw_rad + scan.bearing_rad[near]
            offsets_m = scan.obstacle_m[near] * [np.cos(angle_rad), np.sin(angle_rad)]
            points_m = offsets_m.T + pose.to_world(scan.forward_m, 0.0)
            self._seen.append(_Seen(self._travelled_m, points_m.astype(np.float32)))
        points_m = np.concatenate([_NO_POINTS, *(seen.points_m for seen in self._seen)])
        return Surroundings(pose, np.ascontiguousarray(points_m), (), seen_ahead_m=math.inf)
