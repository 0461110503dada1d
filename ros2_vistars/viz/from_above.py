"""What the robot remembers and plans at one step, from above, with its front at the top."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ros2_vistars.core.arrays import Bytes, Doubles
from ros2_vistars.core.obstacles import Surroundings
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Cue, Intent
from ros2_vistars.viz import canvas, palette

_WIDTH_RADII = 32  # of the robot, across the panel: 4 m for a Burger
_AXLE_DOWN = 0.72  # the axle's place, as a share of the height, since more is known ahead
_MOVER_AHEAD_S = 1.0  # a mover's line shows where it will be after this long
_KEY = {
    "obstacles": palette.OBSTACLE,
    "movers": palette.MOVER,
    "plan": palette.DROP,
    "route": palette.HEADING,
}


def draw_from_above(
    around: Surroundings, intent: Intent, cue: Cue, radius_m: float, size_px: int
) -> Bytes:
    """Return a square BGR picture, with a ring at each metre from the robot."""
    panel, scale = canvas.blank(size_px, size_px), size_px / (_WIDTH_RADII * radius_m)
    axle = np.array([0.5, _AXLE_DOWN]) * size_px

    def pixels(points_m: ArrayLike, robot: Pose = around.pose) -> Doubles:
        cos, sin = math.cos(robot.yaw_rad), math.sin(robot.yaw_rad)
        offsets_m = np.reshape(points_m, (-1, 2)) - np.array(robot[:2])
        return np.asarray(axle + scale * offsets_m @ [[sin, -cos], [-cos, -sin]])

    for range_m in range(1, math.ceil(_WIDTH_RADII * radius_m)):
        canvas.ring(panel, axle, range_m * scale, palette.RULE, 1)
    if cue.path and cue.pose:
        canvas.lines(panel, [pixels(cue.path.points_m, cue.pose)], _KEY["route"])
    canvas.dots(panel, pixels(around.obstacles_m), _KEY["obstacles"], 3)
    for mover in around.movers:
        now_m, velocity_m_s = np.array(mover[:2]), np.array(mover[2:4])
        track = pixels([now_m, now_m + _MOVER_AHEAD_S * velocity_m_s])
        canvas.ring(panel, track[0], mover.radius_m * scale, _KEY["movers"])
        canvas.lines(panel, [track], _KEY["movers"])
    if intent.path_m is not None and len(intent.path_m):
        canvas.lines(panel, [pixels(intent.path_m)], _KEY["plan"], 2)
    canvas.ring(panel, axle, radius_m * scale, palette.INK)
    canvas.lines(panel, [[axle, axle - (0, radius_m * scale)]], palette.INK)

    x = 6 + canvas.text(panel, "from above, 1 m rings:", 6, 15, palette.MUTED, backed=True)
    for name, colour in _KEY.items():
        x += 8 + canvas.text(panel, name, x + 8, 15, colour, backed=True)
    return panel
