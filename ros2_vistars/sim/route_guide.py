"""The person who teaches a route: they see the true pose, and drive a course by hand."""

import math
from collections.abc import Iterator

from ros2_vistars.core.pose import Pose, arc, wrap
from ros2_vistars.core.robot import STOP, Command, RobotSettings
from ros2_vistars.sim.routes import Course, Leg
from ros2_vistars.sim.world import World

_SPIN_RAD_S = 0.8  # the teacher's fastest turn


def guide(world: World, course: Course) -> Iterator[Command]:
    """Yield a command for each frame until the course is done. The caller steps the world."""
    start = course.scene.start
    yield from _pause(world, 0.3)
    for leg in course.legs:
        end = start.then(arc(leg.length_m, leg.turn_rad))
        if leg.length_m:
            yield from _drive(world, start, leg, course.teaching_m_s)
        else:
            yield from _spin(world, end.yaw_rad)
        yield from _pause(world, leg.pause_s)
        start = end
    yield from _pause(world, 0.3)


def _drive(world: World, start: Pose, leg: Leg, speed_m_s: float) -> Iterator[Command]:
    curvature, gone_m = leg.turn_rad / leg.length_m, 0.0
    speed_m_s = min(speed_m_s, _SPIN_RAD_S / max(abs(curvature), 1e-6))
    while True:
        error = world.truth.pose.since(start.then(arc(gone_m, gone_m * curvature)))
        gone_m += error.x_m
        if gone_m >= leg.length_m - 0.01:
            return
        steer = curvature - 8 * error.yaw_rad - 16 * error.y_m
        yield RobotSettings().within_wheel_limit(Command(speed_m_s, speed_m_s * steer))


def _spin(world: World, yaw_rad: float) -> Iterator[Command]:
    while abs(left_rad := wrap(yaw_rad - world.truth.pose.yaw_rad)) > 0.03:
        yield Command(0.0, math.copysign(min(_SPIN_RAD_S, 2.5 * abs(left_rad)), left_rad))


def _pause(world: World, span_s: float) -> Iterator[Command]:
    until_s = world.truth.time_s + span_s
    while world.truth.time_s < until_s:
        yield STOP
