"""The floor from above: the scene, the path and the goal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles
from ros2_vistars.viz import canvas, palette
from ros2_vistars.viz.history import MAX_SAMPLES, Moment, Sample

_MARGIN_M = 1.0  # shown round the path
_ROBOT_M = np.array([(0.14, 0.0), (-0.1, 0.1), (-0.05, 0.0), (-0.1, -0.1)])  # an arrowhead


@dataclass(frozen=True)
class Plan:
    """What is fixed in the view from above."""

    path: Doubles  # (points, 3): time, x and y; empty with no odometry
    outlines: Sequence[Doubles]
    goal_m: tuple[float, float] | None
    taught_m: Doubles  # (points, 2); empty with no route

    @classmethod
    def of(
        cls,
        samples: list[Sample],
        outlines: Sequence[Doubles],
        goal_m: tuple[float, float] | None,
        taught_m: Doubles | None = None,
    ) -> "Plan":
        """Make one from the samples that have a pose."""
        path = np.array([(sample.t_s, *sample.pose[:2]) for sample in samples]).reshape(-1, 3)
        taught_m = np.empty((0, 2)) if taught_m is None else taught_m
        thinned_m = np.vstack([taught_m[:: len(taught_m) // MAX_SAMPLES + 1], taught_m[-1:]])
        return cls(path[np.isfinite(path).all(axis=1)], outlines, goal_m, thinned_m)

    def bounds_m(self) -> Doubles:
        """Return the low and the high corner of a box round the path and the goal."""
        points = np.vstack(
            [self.path[:, 1:], self.taught_m, *([self.goal_m] if self.goal_m else [])]
        )
        return np.array([points.min(axis=0) - _MARGIN_M, points.max(axis=0) + _MARGIN_M])

    def draw(self, moment: Moment, width: int, height: int) -> Bytes:
        """Return a BGR picture of the drive so far, with what the robot remembers."""
        low, high = self.bounds_m()
        scale = min((width, height) / (high - low))

        def pixels(points_m: Doubles) -> Doubles:
            return (points_m - (low + high) / 2) * (scale, -scale) + (width / 2, height / 2)

        panel = canvas.blank(width, height)
        for outline in self.outlines:
            canvas.lines(panel, [pixels(outline)], palette.MUTED, closed=True)
        if len(self.taught_m):
            canvas.lines(panel, [pixels(self.taught_m)], palette.HEADING)
        if self.goal_m:
            canvas.ring(panel, pixels(np.array(self.goal_m)), 7, palette.FLOOR)
        canvas.dots(panel, pixels(moment.obstacles_m), palette.OBSTACLE, 2)
        canvas.dots(panel, pixels(moment.movers_m), palette.MOVER, 9)
        if len(moment.planned_m):
            canvas.lines(panel, [pixels(moment.planned_m)], palette.DROP)
        so_far = self.path[self.path[:, 0] <= moment.sample.t_s, 1:]
        if len(so_far):
            canvas.lines(panel, [pixels(so_far)], palette.PATH, 2)
        body_m = _ROBOT_M * max(1.0, 60 / scale)
        robot_m = np.array([moment.sample.pose.to_world(*corner) for corner in body_m])
        if np.isfinite(robot_m).all():
            canvas.polygon(panel, pixels(robot_m), palette.INK)
        canvas.text(panel, f"{moment.sample.t_s:.1f} s", 8, 15, palette.MUTED, backed=True)
        return panel
