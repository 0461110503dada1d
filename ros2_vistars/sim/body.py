"""How near the robot's body is to touching something, or to falling."""

import math

import numpy as np

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.camera import Mount
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.sim.chassis import BURGER, Box, chassis_of
from ros2_vistars.sim.scene import Scene, SolidTable, as_rows


class Body:
    """The chassis, the wheels, and the camera where it sticks out in front."""

    def __init__(self, scene: Scene, mount: Mount, robot: RobotSettings = BURGER) -> None:
        chassis = chassis_of(robot)
        self._solids = SolidTable(scene)
        self._holes = as_rows(scene.holes)
        camera = Box(mount.forward_m - 0.01, 0.012, 0.0125)
        self._parts = np.array([*chassis.body, chassis.wheels, camera])
        self._height_m, half_m = float(chassis.height_m), chassis.separation_m / 2
        self._feet = np.array([(0.0, half_m), (0.0, -half_m), (-chassis.caster_m, 0.0)])

    def clearance_m(self, pose: Pose, time_s: float) -> float:
        """Return the gap to the nearest edge, or solid too low to pass under; 0 at contact."""
        x_m, y_m, yaw_rad = map(float, pose)
        gap_m = _clearance(
            self._solids.at(time_s), self._parts, self._height_m, (x_m, y_m, yaw_rad)
        )
        return max(min(gap_m, self.edge_m(pose)), 0.0)

    def edge_m(self, pose: Pose) -> float:
        """Return how near a wheel or the caster is to a hole in the floor; 0 once it is over."""
        x_m, y_m, yaw_rad = map(float, pose)
        return _to_holes(self._holes, self._feet, (x_m, y_m, yaw_rad))


_Rectangle = tuple[float, float, float, float, float, float]  # x, y, cos, sin, half sizes


@kernel
def _clearance(
    solids: Doubles, parts: Doubles, height_m: float, pose: tuple[float, float, float]
) -> float:
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    least, reach = math.inf, np.abs(parts).sum(axis=1).max()
    for x, y, yaw, half_length, half_width, bottom, top, is_round in solids:
        at_least = math.hypot(x - pose[0], y - pose[1]) - half_length - half_width - reach
        if bottom >= height_m or top <= 0 or at_least > least:
            continue
        box = (x, y, math.cos(yaw), math.sin(yaw), half_length, half_width)
        for ahead, part_length, part_width in parts:
            part = (pose[0] + ahead * cos, pose[1] + ahead * sin, cos, sin, part_length, part_width)
            if is_round:
                least = min(least, _to_point(part, x, y) - half_length)
            elif _separated(part, box) or _separated(box, part):
                least = min(least, _to_corners(part, box), _to_corners(box, part))
            else:
                return 0.0
    return least


@kernel
def _to_holes(holes: Doubles, feet: Doubles, pose: tuple[float, float, float]) -> float:
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    least = math.inf
    for x, y, yaw, half_length, half_width, _, _, _ in holes:
        hole = (x, y, math.cos(yaw), math.sin(yaw), half_length, half_width)
        for ahead, left in feet:
            foot = (pose[0] + ahead * cos - left * sin, pose[1] + ahead * sin + left * cos)
            least = min(least, _to_point(hole, *foot))
    return least


@inlined
def _to_point(rectangle: _Rectangle, x: float, y: float) -> float:
    x0, y0, cos, sin, half_length, half_width = rectangle
    along = abs((x - x0) * cos + (y - y0) * sin) - half_length
    across = abs((y - y0) * cos - (x - x0) * sin) - half_width
    return math.hypot(max(along, 0.0), max(across, 0.0))


@inlined
def _to_corners(rectangle: _Rectangle, other: _Rectangle) -> float:
    x, y, cos, sin, half_length, half_width = other
    least = math.inf
    for a in (-half_length, half_length):
        for b in (-half_width, half_width):
            least = min(least, _to_point(rectangle, x + a * cos - b * sin, y + a * sin + b * cos))
    return least


@inlined
def _separated(rectangle: _Rectangle, other: _Rectangle) -> bool:
    """Whether one of the first rectangle's sides has all of the other beyond it."""
    x, y, cos, sin, half_length, half_width = rectangle
    dx, dy = other[0] - x, other[1] - y
    along, across = abs(cos * other[2] + sin * other[3]), abs(cos * other[3] - sin * other[2])
    return (
        abs(dx * cos + dy * sin) > half_length + other[4] * along + other[5] * across
        or abs(dy * cos - dx * sin) > half_width + other[4] * across + other[5] * along
    )
