"""The robot's pose at any recent instant, from odometry and a gyro."""

import math
from bisect import bisect_right
from operator import itemgetter
from typing import NamedTuple

from ros2_vistars.core.pose import Pose, wrap
from ros2_vistars.core.records import Gyro, Odometry

_KEPT_S = 3.0  # longer than any camera is late
_REACH_S = 0.25  # how far past either end a pose is still extrapolated
_RATE_SPAN_S = 0.04  # rates over less than this would be mostly timing jitter
_JITTER_M = 0.06  # a step that late or bunched readings can show
_JITTER_RAD = 0.25  # and a turn
_SUDDEN_M_S = 0.5  # the most speed that a base gains between two readings
_FASTEST_M_S = 50.0  # while the speed is still unknown; a recording may be from a car
_FASTEST_RAD_S = 3.0  # a Burger's limit is 2.84
_SPEED_READINGS = 5  # over which the recent speed is taken
_GYRO_AGREES_RAD_S = 0.5  # a gyro that is further from the wheels does not shape their turn
_stamp = itemgetter(0)


class Moving(NamedTuple):
    """A pose with its rates."""

    pose: Pose
    speed_m_s: float
    turn_rad_s: float
    gyro_rad: float = math.nan  # the gyro's integral, from any start


class PoseHistory:
    """Interpolates odometry, and lets the gyro shape the turn between its samples.

    Rates come from pose differences, since a Burger's reported twist spikes at half a turn.
    """

    def __init__(self) -> None:
        self.jumps = 0
        self._poses: list[Odometry] = []
        self._turned: list[tuple[float, float, float]] = []  # stamp, integral of the gyro, rate

    def __bool__(self) -> bool:
        return bool(self._poses)

    def add_odometry(self, reading: Odometry) -> None:
        """Take a reading. One that no wheels could have produced starts the history afresh."""
        if not reading.is_sound:
            return
        if self._poses and -_REACH_S < reading.stamp_s - self._poses[-1].stamp_s <= 0:
            return
        if self._poses and self._is_jump(reading):
            self.jumps += 1
            self._poses.clear()
        self._poses.append(reading)
        del self._poses[: bisect_right(self._poses, reading.stamp_s - _KEPT_S, key=_stamp)]

    def add_gyro(self, reading: Gyro) -> None:
        """Take a reading."""
        if not reading.is_sound:
            return
        stamp_s, turned_rad, rate = self._turned[-1] if self._turned else (-math.inf, 0.0, 0.0)
        if 0 <= reading.stamp_s - stamp_s < _REACH_S:
            turned_rad += (reading.stamp_s - stamp_s) * (rate + reading.yaw_rad_s) / 2
        else:
            self._turned.clear()
        self._turned.append((reading.stamp_s, turned_rad, reading.yaw_rad_s))
        del self._turned[: bisect_right(self._turned, reading.stamp_s - _KEPT_S, key=_stamp)]

    def lag_s(self, stamp_s: float) -> float:
        """Return how far the newest reading is behind a stamp."""
        return stamp_s - self._poses[-1].stamp_s

    def at(self, stamp_s: float) -> Moving | None:
        """Return the pose at a stamp, or None if no reading is near it."""
        poses = self._poses
        if not poses or self.lag_s(stamp_s) > _REACH_S or stamp_s < poses[0].stamp_s - _REACH_S:
            return None
        if len(poses) == 1:
            return Moving(poses[0].pose, 0.0, 0.0)
        after = min(max(bisect_right(poses, stamp_s, key=_stamp), 1), len(poses) - 1)
        end = poses[after]
        start = poses[max(bisect_right(poses, end.stamp_s - _RATE_SPAN_S, key=_stamp) - 1, 0)]
        span_s = end.stamp_s - start.stamp_s
        share = (stamp_s - start.stamp_s) / span_s
        step = end.pose.since(start.pose)
        turn_rad, now = share * step.yaw_rad, math.nan
        if self._turned and -_KEPT_S < stamp_s - self._turned[-1][0] < _REACH_S:
            first, now, last = map(self._gyro_rad, (start.stamp_s, stamp_s, end.stamp_s))
            if abs(last - first - step.yaw_rad) < _GYRO_AGREES_RAD_S * span_s:
                turn_rad += now - first - share * (last - first)
        pose = start.pose.then(Pose(share * step.x_m, share * step.y_m, turn_rad))
        return Moving(pose, step.x_m / span_s, step.yaw_rad / span_s, now)

    def _gyro_rad(self, stamp_s: float) -> float:
        index = max(bisect_right(self._turned, stamp_s, key=_stamp) - 1, 0)
        since_s, turned_rad, rate = self._turned[index]
        if index + 1 < len(self._turned):
            rate = (rate + self._turned[index + 1][2]) / 2
        return turned_rad + (stamp_s - since_s) * rate

    def _is_jump(self, reading: Odometry) -> bool:
        last = self._poses[-1]
        gap_s = reading.stamp_s - last.stamp_s
        if gap_s < 0:
            return True
        moved_m = last.pose.distance_m(*reading.pose[:2])
        if len(self._poses) < 2:
            return moved_m > _JITTER_M + _FASTEST_M_S * gap_s
        before = self._poses[max(len(self._poses) - _SPEED_READINGS, 0)]
        speed_m_s = last.pose.distance_m(*before.pose[:2]) / (last.stamp_s - before.stamp_s)
        turned_rad = abs(wrap(reading.pose.yaw_rad - last.pose.yaw_rad))
        return (
            moved_m > _JITTER_M + (2 * speed_m_s + _SUDDEN_M_S) * gap_s
            or turned_rad > _JITTER_RAD + _FASTEST_RAD_S * gap_s
        )
