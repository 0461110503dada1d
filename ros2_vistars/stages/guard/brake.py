"""How fast another planner may drive the robot forwards."""

import math

from ros2_vistars.core.obstacles import Surroundings
from ros2_vistars.core.robot import RobotSettings

_BRAKING_S = 0.9  # the robot may cover the room that is left in no less than this
_MARGIN_M = 0.04  # left between the body and an obstacle, for the error of a range
_MOVING_M_S = 0.02  # any slower, and a time to contact says little about distance


def safe_speed_m_s(
    around: Surroundings, ttc_s: float, speed_m_s: float, robot: RobotSettings
) -> float:
    """Return the speed at which the robot can still stop.

    The time to contact needs no map. Memory keeps the brake on once the robot has stopped, when
    there is no time to contact any more.
    """
    points = (around.obstacles_m - around.pose[:2]) @ (1, 1j)
    points = points * complex(math.cos(around.pose.yaw_rad), -math.sin(around.pose.yaw_rad))
    in_path = (points.real > 0) & (abs(points.imag) < robot.half_width_m)
    ahead_m = float(points.real[in_path].min(initial=math.inf))
    if speed_m_s > _MOVING_M_S and ttc_s > 0:
        ahead_m = min(ahead_m, ttc_s * speed_m_s)
    return min(max(ahead_m - robot.radius_m - _MARGIN_M, 0.0) / _BRAKING_S, robot.wheel_limit_m_s)
