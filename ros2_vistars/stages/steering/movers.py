"""The steering field's mover term: how soon and how closely each course would meet a mover."""

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Mover

_HORIZON_S = 7.0
_MARGIN_M = 0.18
_LEAST_RADIUS_M = 0.12


class Encounter:
    """One mover in the robot's frame, with points and velocities as complex numbers."""

    def __init__(self, mover: Mover, pose: Pose, radius_m: float) -> None:
        self._at = complex(*pose.to_body(mover.x_m, mover.y_m))
        self._velocity = complex(*Pose(yaw_rad=pose.yaw_rad).to_body(mover.vx_m_s, mover.vy_m_s))
        self._touching_m = radius_m + max(mover.radius_m, _LEAST_RADIUS_M)

    def threat(self, bearing_rad: Floats | Doubles, speed_m_s: float, turn_rad_s: float) -> Doubles:
        """Return the push on each bearing, for a robot that first turns to it and then drives."""
        delay_s = np.abs(bearing_rad) / (2 * turn_rad_s)
        at = self._at + self._velocity * delay_s
        closing = self._velocity - speed_m_s * np.exp(1j * bearing_rad) + 1e-9
        nearest_s = np.clip(-(at / closing).real, 0.0, _HORIZON_S)
        miss_m = np.abs(at + closing * nearest_s)
        depth = np.maximum(1 - (miss_m - self._touching_m) / _MARGIN_M, 0.0)
        approaching = (nearest_s > 0) | (miss_m < abs(self._at))
        return approaching * depth * np.log((_HORIZON_S + 2) / (nearest_s + delay_s + 1)).clip(0)

    def passes_by(self) -> bool:
        """Say if it would miss a robot that stood still. Yielding is then enough."""
        return bool(self.threat(np.zeros(1), 0.0, 1.0)[0] < 0.2)
