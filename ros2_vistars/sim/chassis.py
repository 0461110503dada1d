"""The simulated robot's true shape and wheels, from the `robot.*` settings."""

import functools
import math
from typing import NamedTuple

from ros2_vistars.core.robot import RobotSettings

WHEEL_RADIUS_M = 0.033  # a Burger's
BURGER = RobotSettings()

_SPARE_HEIGHT_M = 0.008  # the setting allows this much over the true height
_SERVO_MARGIN = 1.0485  # a Burger's servos refuse 0.2097 m/s, and its setting is 0.2
_ROUND_WITHIN = 1.1  # a robot whose radius is within this of its half width is a disc
_DISC_BOXES = 8  # a round robot's outline is made of this many rectangles


class Box(NamedTuple):
    """A rectangle on the robot's centre line."""

    ahead_m: float  # of the axle
    half_length_m: float
    half_width_m: float


_BURGER_BODY = Box(-0.032, 0.07, 0.07)
_BURGER_CASTER = 0.794  # how far back it is, as a share of the way to the body's rear


class Chassis(NamedTuple):
    """A disc about the axle, or else a Burger stretched to the settings' width and radius."""

    body: tuple[Box, ...]
    wheels: Box
    caster_m: float  # behind the axle
    height_m: float
    separation_m: float
    servo_limit_m_s: float

    @property
    def front_m(self) -> float:
        """How far the body reaches ahead of the axle."""
        return max(box.ahead_m + box.half_length_m for box in self.body)


@functools.cache
def chassis_of(robot: RobotSettings) -> Chassis:
    """Return the robot that these settings describe."""
    radius_m, half_width_m = max(robot.radius_m, robot.half_width_m), robot.half_width_m
    if radius_m < _ROUND_WITHIN * half_width_m:
        angles = ((nth + 0.5) / _DISC_BOXES * math.pi / 2 for nth in range(_DISC_BOXES))
        body = tuple(Box(0.0, radius_m * math.cos(a), radius_m * math.sin(a)) for a in angles)
    else:
        side_m = _BURGER_BODY.half_width_m * half_width_m / BURGER.half_width_m
        stretch = math.sqrt(
            (radius_m**2 - side_m**2) / (BURGER.radius_m**2 - _BURGER_BODY.half_width_m**2)
        )
        body = (Box(stretch * _BURGER_BODY.ahead_m, stretch * _BURGER_BODY.half_length_m, side_m),)
    return Chassis(
        body,
        Box(0.0, WHEEL_RADIUS_M, half_width_m),
        _BURGER_CASTER * (body[0].half_length_m - body[0].ahead_m),
        robot.height_m - _SPARE_HEIGHT_M,
        robot.wheel_separation_m,
        _SERVO_MARGIN * robot.wheel_limit_m_s,
    )
