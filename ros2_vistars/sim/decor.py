"""Seeded materials, light and furniture, from which the suites build their rooms."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ros2_vistars.core.pose import Pose
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.sim.chassis import BURGER
from ros2_vistars.sim.scene import Light, Material, Point, Scene, Solid, cylinder, wall

LEG_M = 0.036  # the diameter of a chair's or table's leg
_SPARE_M = 0.25  # in a passage, beyond the circle that the robot sweeps
_VARIANTS = 3  # of each pattern; few, so that their blur stacks stay cached


class Decor:
    """One seed's choices. Solids are `textured` or plain; the floor is textured.

    The rooms fit the robot: a way through them is at least `passage_m` wide.
    """

    def __init__(
        self, rng: np.random.Generator, textured: bool, robot: RobotSettings = BURGER
    ) -> None:
        self.robot, self.passage_m = robot, 2 * robot.radius_m + _SPARE_M
        self.rng, self.textured = rng, textured
        self.floor = self.flooring(("clouds", "blotches", "grain"))
        self.light = Light(
            rng.uniform(-math.pi, math.pi), rng.uniform(0.7, 1.2), rng.uniform(0.7, 1.1)
        )
        self._palette = [
            self.patterned(("clouds", "blotches", "grain", "bricks")) for _ in range(4)
        ]

    def patterned(self, patterns: tuple[str, ...]) -> Material:
        """Return a material with one of these patterns."""
        rng = self.rng
        grey, contrast, tile_m = rng.uniform((0.35, 0.3, 1.0), (0.6, 0.65, 1.8)).tolist()
        pattern = patterns[rng.integers(len(patterns))]
        return Material(grey, pattern, contrast, tile_m, int(rng.integers(_VARIANTS)))

    def flooring(self, patterns: tuple[str, ...]) -> Material:
        """Return a darker `patterned` material, since a floor gets more light than a side."""
        material = self.patterned(patterns)
        return replace(material, grey=0.7 * material.grey)

    def plain(self) -> Material:
        """Return a blank grey. One in four looks, on a typical side, much like the floor."""
        if self.rng.random() < 0.25:
            return Material(self.floor.grey * self.rng.uniform(1.3, 1.8))
        return Material(self.rng.uniform(0.12, 0.95))

    def material(self) -> Material:
        """Return a material of this decor's kind."""
        return self._palette[self.rng.integers(4)] if self.textured else self.plain()

    def box(self, centre_m: Point) -> list[Solid]:
        """Return a box, or one time in five a bin. One in six is lower than most cameras."""
        rng = self.rng
        top_m = rng.uniform(0.08, 0.15) if rng.random() < 1 / 6 else rng.uniform(0.2, 0.7)
        length_m, width_m = rng.uniform(0.2, 0.55, 2).tolist()
        if rng.random() < 0.2:
            return [cylinder(centre_m, min(length_m, width_m), top_m, self.material())]
        pose = Pose(*centre_m, rng.uniform(0, math.pi))
        return [Solid(pose, length_m, width_m, top_m, self.material())]

    def chair(self, centre_m: Point) -> list[Solid]:
        """Return a seat on four legs, one of which stands on the given point."""
        side_m, yaw_rad = self.rng.uniform(0.36, 0.46), self.rng.uniform(0, math.tau)
        pose = Pose(*centre_m, yaw_rad).then(Pose(side_m / 2, side_m / 2))
        return self.table(pose, side_m, side_m, 0.42)

    def table(self, pose: Pose, length_m: float, width_m: float, under_m: float) -> list[Solid]:
        """Return a top on four legs, which are `length_m` and `width_m` apart."""
        material = self.material()
        top = Solid(pose, length_m + 0.06, width_m + 0.06, under_m + 0.04, material, under_m)
        feet = Solid(pose, length_m, width_m, under_m).outline().tolist()
        return [top, *(cylinder((x, y), LEG_M, under_m, material) for x, y in feet)]

    def walls(self, corners_m: list[Point], top_m: float) -> list[Solid]:
        """Return walls of one material along a line of corners."""
        material = self.material()
        return [wall(start, end, top_m, material) for start, end in pairwise(corners_m)]

    def room(self, low_m: Point, high_m: Point, solids: list[Solid], goal_m: Point | None) -> Scene:
        """Return a scene with these solids inside four walls."""
        (x0, y0), (x1, y1) = low_m, high_m
        walls = self.walls([(x0, y0), (x1, y0), (x1, y1), (x0, y1), (x0, y0)], 2.0)
        outer = [replace(solid, casts_shadow=False) for solid in walls]
        return Scene((*outer, *solids), self.floor, goal_m, light=self.light)
