"""Sweeping all of a route's compartments for the present view, a slice at each frame."""

import math
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.pose import Pose
from ros2_vistars.stages.route.scan import Scanner

_SLICE, _KEPT = 250, 12
_PROMISING_DRIVE = 0.1


class _Sighting(NamedTuple):
    drive: float
    compartment: int
    yaw_rad: float
    odometry: Pose


class Sweeper:
    """Nominates places at which the robot may be."""

    def __init__(self, scanner: Scanner, compartments: int) -> None:
        self._scanner, self._count = scanner, compartments
        self._next = 0
        self._sightings: list[_Sighting] = []
        self.ticks = math.inf  # of the distance clock, since the last whole sweep
        self.has_swept = False

    def sweep(self, contrast: Floats, odometry: Pose) -> list[tuple[int, Pose]]:
        """Scan a slice. After the last, return the best compartments and the pose from each."""
        which = np.arange(self._next, min(self._next + _SLICE, self._count), dtype=np.int32)
        drives, yaws_rad = self._scanner.sweep(contrast, which)
        self._sightings += [
            _Sighting(drives[i], int(which[i]), float(yaws_rad[i]), odometry)
            for i in drives.argsort()[-_KEPT:]
            if drives[i] > _PROMISING_DRIVE
        ]
        self._next = (int(which[-1]) + 1) % self._count
        if self._next:
            return []
        best = sorted(self._sightings, reverse=True)[:_KEPT]
        self._sightings, self.ticks, self.has_swept = [], 0.0, True
        return [
            (seen.compartment, Pose(yaw_rad=seen.yaw_rad).then(odometry.since(seen.odometry)))
            for seen in best
        ]
