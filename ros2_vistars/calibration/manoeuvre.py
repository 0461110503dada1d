"""The drive that calibration asks for, steered by odometry alone."""

import math
from typing import NamedTuple

from ros2_vistars.core.errors import SetupError
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.robot import STOP, Command

_TURN_RAD_S = 0.8  # quick enough to time the camera, and slow enough not to blur
_SPEED_M_S = 0.15  # three quarters of a Burger's limit
_SWING_RAD = 0.6  # to each side; about half the view
_PAUSE_S = 0.5  # between legs, for the robot to come to rest


class _Leg(NamedTuple):
    command: Command
    lasts_s: float  # at that command's pace


class Manoeuvre:
    """Swings left and right twice, faces ahead again, and drives straight. It sees no obstacle."""

    def __init__(self, distance_m: float = 1.0) -> None:
        swings = [
            _Leg(Command(0.0, math.copysign(_TURN_RAD_S, n)), abs(n) * _SWING_RAD / _TURN_RAD_S)
            for n in (1, -2, 2, -2, 1)
        ]
        pause, ahead = _Leg(STOP, _PAUSE_S), _Leg(Command(_SPEED_M_S, 0.0), distance_m / _SPEED_M_S)
        self._legs = [pause, *swings, pause, ahead, pause]
        self._began_s: float | None = None
        self._pose: Pose | None = None
        self._done_s = 0.0  # of this leg, by odometry; a swing makes up for the last one's excess

    def step(self, now_s: float, pose: Pose) -> Command | None:
        """Return what to ask of the wheels, or None once it is over."""
        moved, self._pose = pose.since(self._pose or pose), pose
        if self._began_s is None:
            self._began_s = now_s
        if not self._legs:
            return None
        (speed_m_s, turn_rad_s), lasts_s = self._legs[0]
        if turn_rad_s:
            self._done_s += moved.yaw_rad / turn_rad_s
        elif speed_m_s:
            self._done_s += math.hypot(moved.x_m, moved.y_m) / speed_m_s
        else:
            self._done_s = now_s - self._began_s
        if self._done_s >= lasts_s:
            self._legs.pop(0)
            self._began_s, self._done_s = now_s, (lasts_s - self._done_s) * bool(turn_rad_s)
        elif now_s - self._began_s > 1.25 * lasts_s + 1.0:
            raise SetupError(
                "odometry does not follow the commands: check that the motors are on and free, "
                "and that nothing else publishes cmd_vel"
            )
        return self._legs[0].command if self._legs else STOP
