"""How fast another planner may drive the robot forwards."""

import math

from ros2_vistars.core.looming import Looming
from ros2_vistars.core.obstacles import Surroundings
from ros2_vistars.core.robot import RobotSettings

_BRAKING_S = 0.9  # the robot may cover the room that is left in no less than this
_MARGIN_M = 0.04  # left between the body and an obstacle, for the error of a range


def safe_speed_m_s(around: Surroundings, looming: Looming, robot: RobotSettings) -> float:
    """Return the speed at which the robot can still stop.

    The time-to-contact brake needs no map. Memory adds what has left the view, and what stands in
    front of a robot that is at rest.
    """
    points = (around.obstacles_m - around.pose[:2]) @ (1, 1j)
    points = points * complex(math.cos(around.pose.yaw_rad), -math.sin(around.pose.yaw_rad))
    in_path = (points.real > 0) & (abs(points.imag) < robot.half_width_m)
    ahead_m = float(points.real[in_path].min(initial=math.inf))
    room_m = max(ahead_m - robot.radius_m - _MARGIN_M, 0.0)
    return float(min(room_m / _BRAKING_S, looming.speed_limit_m_s, robot.wheel_limit_m_s))
