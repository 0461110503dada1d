"""Detects a wheel that slips, by a turn that the gyro or camera sees and the wheels do not."""

import math
from typing import NamedTuple

from ros2_vistars.core.pose import Pose
from ros2_vistars.core.self_motion import WheelSlip

_SLIP_RAD = 0.02  # a smaller disagreement, within a flow's span, is noise or drift
_WINDOW_S = 0.3  # over which the gyro's disagreement adds up: about one flow's span
_GYRO_LEEWAY = 0.7  # the camera refutes the gyro if it misses this share of the gyro's slip
_GYRO_STRIKES = 3.0  # this many recent errors, and the gyro is ignored
_DOUBTED_STRIKES = 0.5  # after this many, it needs the camera's support
_FASTEST_RAD_S = 3.0  # no slip turns a robot faster
_FORGIVE_S = 20.0  # errors fade over this time


class SeenTurn(NamedTuple):
    """How much more the camera turned left over a flow's span than expected, by vision alone.

    A sideways heading can mimic a turn, so the range covers every template that fits well.
    """

    least_rad: float
    best_rad: float
    most_rad: float


class SlipDetector:
    """Lets wheels, gyro and camera vote on each step's turn. Any two outvote the third."""

    def __init__(self, wheel_separation_m: float) -> None:
        self._separation_m = wheel_separation_m
        self.slip = WheelSlip()
        self._pending_rad = 0.0  # the wheels' recent turn less the gyro's, not yet called a slip
        self._strikes = 0.0

    @property
    def trusts_gyro(self) -> bool:
        """Whether the gyro has lately been right. One that reports degrees, say, has not."""
        return self._strikes < _GYRO_STRIKES

    def blame_gyro(self) -> None:
        """Note that the gyro disagreed with both the wheels and the camera."""
        self._strikes = min(self._strikes + 1, 2 * _GYRO_STRIKES)

    def step(
        self, wheels: Pose, gyro_rad: float, seen: SeenTurn | None, step_s: float, late_rad: float
    ) -> None:
        """Take one step's turns. `gyro_rad` is NaN with no gyro; `late_rad` allows for timing."""
        self._strikes *= math.exp(-step_s / _FORGIVE_S)
        limit_rad, expected_rad = _SLIP_RAD + late_rad, self.slip.turn_rad_s * step_s
        least_rad, best_rad, most_rad = -math.inf, 0.0, math.inf  # of this step's slip, by vision
        if seen:
            least_rad, most_rad = expected_rad - seen.most_rad, expected_rad - seen.least_rad
            best_rad = expected_rad - seen.best_rad

        slip_rad = 0.0
        if math.isfinite(gyro_rad):
            self._pending_rad *= math.exp(-step_s / _WINDOW_S)
            self._pending_rad += wheels.yaw_rad - gyro_rad
            if abs(self._pending_rad) > limit_rad:
                slip_rad, self._pending_rad = self._pending_rad, 0.0
                leeway_rad = abs(slip_rad) * _GYRO_LEEWAY
                is_possible = abs(slip_rad) < _FASTEST_RAD_S * step_s + limit_rad
                if not (is_possible and least_rad - leeway_rad < slip_rad < most_rad + leeway_rad):
                    self.blame_gyro()
                    slip_rad = math.nan
                elif seen is None and self._strikes > _DOUBTED_STRIKES:
                    slip_rad = math.nan
        if math.isnan(gyro_rad + slip_rad) or not self.trusts_gyro:
            slip_rad = best_rad if least_rad > limit_rad or most_rad < -limit_rad else 0.0

        if slip_rad or self.slip.turn_rad_s:
            slip_m, before = self._slip_m(wheels, slip_rad), self.slip
            totals = before.total_m + slip_m, before.total_rad + slip_rad
            self.slip = WheelSlip(*totals, slip_m / step_s, slip_rad / step_s)

    def _slip_m(self, wheels: Pose, slip_rad: float) -> float:
        """Return the distance that goes with a false turn. A slipping wheel reports too much."""
        sense, half_m = math.copysign(1.0, slip_rad), wheels.yaw_rad * self._separation_m / 2
        right_m = max(sense * (wheels.x_m + half_m), 0.0)  # each wheel's travel, if it is to blame
        left_m = max(-sense * (wheels.x_m - half_m), 0.0)
        return slip_rad * self._separation_m / 2 * (right_m - left_m) / (right_m + left_m or 1.0)
