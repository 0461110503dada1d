"""Whether a scene has a way through, and what a robot that drives straight would meet."""

import math
from dataclasses import replace

import cv2
import numpy as np

from ros2_vistars.core.pose import Pose
from ros2_vistars.sim.body import Body
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Scene

CRUISE_M_S = 0.2
_CELL_M = 0.02


def has_way(scene: Scene, width_m: float) -> bool:
    """Whether a disc this wide can get from the start to the goal, past the still solids."""
    outlines = replace(scene, movers=()).outlines()
    ends = np.array([scene.start[:2], scene.goal_m or scene.start[:2]])
    points = np.concatenate([*outlines, ends])
    corner = points.min(axis=0) - width_m
    columns, rows = ((points.max(axis=0) + width_m - corner) / _CELL_M).astype(int) + 1
    floor = np.ones((rows, columns), np.uint8)
    for outline in outlines:
        cv2.fillConvexPoly(floor, np.rint((outline - corner) / _CELL_M).astype(np.int32), (0,))
    roomy = cv2.distanceTransform(floor, cv2.DIST_L2, 5) * _CELL_M >= width_m / 2
    _, regions = cv2.connectedComponents(roomy.astype(np.uint8))
    start, goal = (regions[y, x] for x, y in np.rint((ends - corner) / _CELL_M).astype(int))
    return bool(start == goal != 0)


def straight_drive(scene: Scene) -> tuple[list[tuple[float, Pose]], bool]:
    """Return times and poses, 0.1 s apart, straight to the goal, and whether contact ended them."""
    assert scene.goal_m is not None
    forward_m, left_m = scene.start.to_body(*scene.goal_m)
    aimed = scene.start.then(Pose(0.0, 0.0, math.atan2(left_m, forward_m)))
    body, track = Body(scene, Rig.mount), []
    for time_s in np.arange(0, math.hypot(forward_m, left_m) / CRUISE_M_S, 0.1).tolist():
        track.append((time_s, aimed.then(Pose(CRUISE_M_S * time_s))))
        if body.clearance_m(track[-1][1], time_s) <= 0:
            return track, True
    return track, False
