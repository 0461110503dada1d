"""The steering field's mover term: how soon and how closely each course would meet a mover."""

import cmath
import math

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.obstacles import Mover
from ros2_vistars.core.pose import Pose

_HORIZON_S = 7.0  # an encounter that is farther ahead in time pushes little
_MARGIN_M = 0.18  # the room that the robot prefers beside a mover
_LEAST_RADIUS_M = 0.12  # a mover may be only partly seen, as one leg of a person is


class Encounter:
    """One mover in the robot's frame, with points and velocities as complex numbers."""

    def __init__(self, mover: Mover, pose: Pose, radius_m: float) -> None:
        self._at = complex(*pose.to_body(mover.x_m, mover.y_m))
        self._velocity = complex(*Pose(yaw_rad=pose.yaw_rad).to_body(mover.vx_m_s, mover.vy_m_s))
        self._touching_m = radius_m + max(mover.radius_m, _LEAST_RADIUS_M)

    def threat(self, bearing_rad: Floats | Doubles, speed_m_s: float, turn_rad_s: float) -> Doubles:
        """Return the push on each bearing, for a robot that first turns to it and then drives."""
        mover = (self._at, self._velocity, float(self._touching_m))
        return _threat(np.asarray(bearing_rad, float), mover, float(speed_m_s), float(turn_rad_s))

    def passes_by(self) -> bool:
        """Say if it would miss a robot that stood still. Yielding is then enough."""
        return bool(self.threat(np.zeros(1), 0.0, 1.0)[0] < 0.2)


@kernel
def _threat(
    bearings: Doubles, mover: tuple[complex, complex, float], speed_m_s: float, turn_rad_s: float
) -> Doubles:
    now, velocity, touching_m = mover
    push = np.zeros(len(bearings))
    for i, bearing_rad in enumerate(bearings):
        delay_s = abs(bearing_rad) / (2 * turn_rad_s)
        at = now + velocity * delay_s
        closing = velocity - cmath.rect(speed_m_s, bearing_rad)
        towards = -(at * closing.conjugate()).real / (closing.real**2 + closing.imag**2 + 1e-18)
        nearest_s = min(max(towards, 0.0), _HORIZON_S)
        miss_m = abs(at + closing * nearest_s)
        depth = 1 - (miss_m - touching_m) / _MARGIN_M
        if depth > 0 and (nearest_s > 0 or miss_m < abs(now)):
            push[i] = depth * max(math.log((_HORIZON_S + 2) / (nearest_s + delay_s + 1)), 0.0)
    return push
