"""The ways through a scene, and what a robot that drives straight would meet."""

import math
from dataclasses import replace

import cv2
import numpy as np
from scipy.sparse import csgraph, csr_matrix

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.pose import Pose
from ros2_vistars.sim.body import Body
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Point, Scene

CRUISE_M_S = 0.2  # the speed against which a drive is timed
_CELL_M = 0.02  # the resolution of a floor plan
_MOST_CELLS = 4e6  # a larger plan gets coarser cells
_COARSENESS = 3  # shortest ways are searched on every third cell
# Sixteen directions, each given once, overstate a straight line by 3 % at most.
_MOVES = ((0, 1), (1, 0), (1, 1), (1, -1), (1, 2), (2, 1), (1, -2), (2, -1))


class FloorPlan:
    """How far each spot of a scene is from the holes, and from the still solids below a height."""

    def __init__(self, scene: Scene, below_m: float = 0.2, margin_m: float = 1.0) -> None:
        outlines = replace(scene, movers=()).outlines(below_m=below_m)
        points = np.concatenate([*outlines, [scene.start[:2], scene.goal_m or scene.start[:2]]])
        self._corner_m = points.min(axis=0) - margin_m
        size_m = points.max(axis=0) + margin_m - self._corner_m
        self.cell_m = max(_CELL_M, math.sqrt(size_m.prod() / _MOST_CELLS))
        floor = np.ones((size_m / self.cell_m).astype(int)[::-1] + 1, np.uint8)
        for outline in outlines:
            cv2.fillConvexPoly(floor, self.cells(outline), (0,))
        self.clearance_m = cv2.distanceTransform(floor, cv2.DIST_L2, 5) * self.cell_m

    def cells(self, points_m: Doubles | Point) -> np.ndarray:
        """Return the column and row of each point."""
        return np.rint((points_m - self._corner_m) / self.cell_m).astype(np.int32)

    def points_m(self, cells: np.ndarray) -> Doubles:
        """Return the place of each column and row."""
        return self._corner_m + self.cell_m * cells

    def clearance_at_m(self, point_m: Point) -> float:
        """Return how far a point is from anything."""
        column, row = self.cells(point_m)
        return float(self.clearance_m[row, column])

    def regions(self, width_m: float) -> np.ndarray:
        """Number each part of the floor that a disc this wide can roam. The rest is 0."""
        return cv2.connectedComponents((self.clearance_m >= width_m / 2).astype(np.uint8))[1]

    def way_lengths_m(self, start_m: Point, goals_m: Doubles, width_m: float) -> Doubles:
        """Return the shortest way of a disc this wide to each goal, or infinity."""
        roomy = np.pad(self.clearance_m[::_COARSENESS, ::_COARSENESS] >= width_m / 2, 2)
        ends = np.rint(self.cells(np.vstack([start_m, goals_m])) / _COARSENESS).astype(int) + 2
        start, *goals = np.ravel_multi_index(tuple(ends.T[::-1]), roomy.shape)
        free = roomy.ravel()
        free[[start, *goals]] = True
        nodes = np.flatnonzero(free)
        targets = nodes + np.dot(_MOVES, (roomy.shape[1], 1))[:, None]
        moves, at = np.nonzero(free[targets])
        lengths_m = np.hypot(*np.transpose(_MOVES))[moves] * _COARSENESS * self.cell_m
        graph = csr_matrix((lengths_m, (nodes[at], targets[moves, at])), (len(free),) * 2)
        return csgraph.dijkstra(graph, directed=False, indices=start)[goals]


def has_way(scene: Scene, width_m: float, below_m: float = 0.2) -> bool:
    """Whether a disc this wide can get from the start to the goal, past the still solids."""
    plan = FloorPlan(scene, below_m)
    regions, ends = plan.regions(width_m), (scene.start[:2], scene.goal_m or scene.start[:2])
    start, goal = (regions[y, x] for x, y in plan.cells(np.array(ends)))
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
