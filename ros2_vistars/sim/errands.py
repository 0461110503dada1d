"""A start and a goal in a user's own world, given or drawn, and the shortest way between them."""

import logging
import math
from dataclasses import replace

import cv2
import numpy as np

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.sim.scene import Point, Scene
from ros2_vistars.sim.ways import CRUISE_M_S, FloorPlan

_LOG = logging.getLogger(__name__)
WAY_M = (4.0, 15.0)  # the length of a drawn errand
_ELBOW_ROOM_M = 0.25  # round the robot at a drawn start or goal, and in the passages between them
_SQUEEZE_M = 0.1  # the least that a way must be wider than the robot, to count as one
_OPEN_FLOOR_M = 3.0  # round the things of a world that has no walls
_LEAST_AREA_M2 = 4.0  # with less open floor between the walls, the floor outside is used too
_CANDIDATES = 200  # goals that are tried for each start
_DRAWS = 10  # starts that are tried


def with_errand(
    scene: Scene, robot: RobotSettings, seed: int, start: Pose | None, goal_m: Point | None
) -> Scene:
    """Return the scene with this start and goal. One that is None is drawn by the seed."""
    scene = replace(scene, start=start or Pose(), goal_m=goal_m)
    plan, rng = FloorPlan(scene, robot.height_m, _OPEN_FLOOR_M), np.random.default_rng([seed, 8])
    width_m = 2 * robot.radius_m + _SQUEEZE_M
    if start and plan.clearance_at_m(start[:2]) < robot.radius_m:
        spots_m = _open_spots(scene, plan, robot, None)
        x_m, y_m = spots_m[np.linalg.norm(spots_m - start[:2], axis=1).argmin()]
        raise SettingError(
            f"a robot at {start.x_m:g},{start.y_m:g} touches something in {scene.name}: "
            f"try --start {x_m:.2f},{y_m:.2f},0"
        )
    if start is None or goal_m is None:
        known_m = start[:2] if start else goal_m
        spots_m = _open_spots(scene, plan, robot, known_m)
        first_m, second_m = _far_apart(plan, rng, spots_m, known_m, width_m)
        start_m, goal_m = (second_m, goal_m) if goal_m else (first_m, second_m)
        start = start or Pose(*start_m, rng.uniform(-math.pi, math.pi))
    shortest_m = float(plan.way_lengths_m(start[:2], np.array([goal_m]), width_m)[0])
    if math.isinf(shortest_m):
        _LOG.info(f"no way {width_m:.2f} m wide leads to the goal: the right ending is `blocked`")
        return replace(scene, start=start, goal_m=goal_m, shut=True, time_limit_s=400.0)
    limit_s = 60 + 3 * shortest_m / CRUISE_M_S
    return replace(scene, start=start, goal_m=goal_m, shortest_m=shortest_m, time_limit_s=limit_s)


def _open_spots(
    scene: Scene, plan: FloorPlan, robot: RobotSettings, near_m: Point | None
) -> Doubles:
    """Return points (n, 2) with room to spare, in the largest room or the one nearest a point."""
    regions = plan.regions(2 * robot.radius_m + _ELBOW_ROOM_M)
    roomy, indoors = plan.clearance_m >= robot.radius_m + _ELBOW_ROOM_M, np.zeros_like(regions)
    if outlines := replace(scene, movers=()).outlines():
        cv2.fillConvexPoly(indoors, cv2.convexHull(plan.cells(np.concatenate(outlines))), (1,))
    if (roomy & (indoors > 0)).sum() * plan.cell_m**2 >= _LEAST_AREA_M2:
        roomy &= indoors > 0
    if not roomy.any():
        raise SettingError(f"{scene.name} has no open floor: give both --start and --goal")
    spots_m, labels = plan.points_m(np.argwhere(roomy)[:, ::-1]), regions[roomy]
    if near_m is None:
        return spots_m[labels == np.bincount(labels).argmax()]
    return spots_m[labels == labels[np.linalg.norm(spots_m - near_m, axis=1).argmin()]]


def _far_apart(
    plan: FloorPlan,
    rng: np.random.Generator,
    spots_m: Doubles,
    known_m: Point | None,
    width_m: float,
) -> tuple[Point, Point]:
    """Return two points whose way is within `WAY_M`, or as near to that as was found."""
    pairs = []
    for _ in range(1 if known_m else _DRAWS):
        drawn_m, *others_m = map(tuple, rng.choice(spots_m, _CANDIDATES).round(2).tolist())
        lengths_m = plan.way_lengths_m(known_m or drawn_m, np.array(others_m), width_m)
        outside_m = np.abs(lengths_m - lengths_m.clip(*WAY_M))
        pairs.append((outside_m.min(), known_m or drawn_m, others_m[outside_m.argmin()]))
        if not outside_m.min():
            break
    return min(pairs)[1:]
