"""Sweeping all the compartments for the present view, a slice at each frame."""

import math

import numpy as np

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.route_graph import Spot
from ros2_vistars.stages.route.atlas import Atlas

_SLICE = 250  # compartments
_KEPT = 6  # the best spots of a sweep that are proposed
_PROMISING = 2.5  # a sweep's score; unrelated views seldom reach it


class Sweeper:
    """Names spots at which the robot may be."""

    def __init__(self, atlas: Atlas) -> None:
        self._atlas = atlas
        self._next = 0
        self._sightings: list[tuple[float, Spot, Pose]] = []  # with the score, and odometry then
        self.ticks = math.inf  # of the distance clock, since the last whole sweep
        self.has_swept = False

    def sweep(self, contrast: Floats, odometry: Pose) -> list[Spot]:
        """Scan a slice. After the last, return the best spots, as the robot has moved on."""
        atlas = self._atlas
        which = np.arange(self._next, min(self._next + _SLICE, len(atlas)), dtype=np.int32)
        scores, yaws_rad = atlas.scanner.sweep(contrast, atlas.table.kinds, which)
        for i in scores.argsort()[-_KEPT:]:
            if scores[i] > _PROMISING:
                spot = atlas.spot(int(which[i]))
                turned = spot.pose.then(Pose(yaw_rad=float(yaws_rad[i])))
                self._sightings.append((float(scores[i]), spot._replace(pose=turned), odometry))
        self._next = (int(which[-1]) + 1) % len(atlas)
        if self._next:
            return []
        best = sorted(self._sightings, reverse=True)[:_KEPT]
        self._sightings, self.ticks, self.has_swept = [], 0.0, True
        return [spot._replace(pose=spot.pose.then(odometry.since(then))) for _, spot, then in best]
