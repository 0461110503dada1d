"""A whole drive's odometry, to be asked about many instants at once."""

import math

import numpy as np
from numpy.typing import NDArray

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.records import Gyro, Sensed
from ros2_vistars.stages.ingest.history import PoseHistory

_LONGEST_GAP_S = 0.5  # odometry is not interpolated over more
_RATE_SPAN_S = 0.06  # a little over the period of a Burger's odometry
_TURNING_RAD_S = 0.15  # slower turns are too noisy to compare the gyro with


class Track:
    """Odometry and gyro readings, of which any that step back in time are dropped."""

    def __init__(self) -> None:
        self._history = PoseHistory()
        self._rows: list[tuple[float, ...]] = []  # stamp, x, y, unwrapped yaw, breaks so far
        self._gyro: list[Gyro] = []
        self._table = np.zeros((5, 0))

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, sensed: Sensed) -> None:
        """Take one frame's readings."""
        for reading in sensed.odometry:
            stamp_s, (x_m, y_m, yaw_rad) = reading
            last_s, _, _, last_rad, breaks = self._rows[-1] if self._rows else (-math.inf, *[0] * 4)
            if stamp_s > last_s and reading.is_sound:
                jumps = self._history.jumps
                self._history.add_odometry(reading)
                breaks += self._history.jumps > jumps or stamp_s - last_s > _LONGEST_GAP_S
                yaw_rad = last_rad + math.remainder(yaw_rad - last_rad, math.tau)
                self._rows.append((stamp_s, x_m, y_m, yaw_rad, breaks))
        for gyro in sensed.gyro:
            if gyro.is_sound and (not self._gyro or gyro.stamp_s > self._gyro[-1].stamp_s):
                self._gyro.append(gyro)

    def covers(self, from_s: Doubles, to_s: Doubles) -> NDArray[np.bool_]:
        """Return which spans have odometry throughout, with no gap and no reset."""
        if not self._rows:
            return np.zeros(len(from_s), bool)
        stamps_s, breaks = self._columns()[[0, 4]]
        first = np.interp(from_s, stamps_s, breaks, left=np.nan)
        return np.asarray(first == np.interp(to_s, stamps_s, breaks, right=np.nan))

    def steps(self, from_s: Doubles, to_s: Doubles) -> Doubles:
        """Return each span's travel forward and left, and its turn, as three rows."""
        stamps_s, *pose = self._columns()[:4]
        start, end = (
            np.array([np.interp(at_s, stamps_s, part) for part in pose]) for at_s in (from_s, to_s)
        )
        (dx, dy, turn), cos, sin = end - start, np.cos(start[2]), np.sin(start[2])
        return np.array([cos * dx + sin * dy, cos * dy - sin * dx, turn])

    def rates(self, at_s: Doubles) -> Doubles:
        """Return the same for each second, about some instants."""
        return self.steps(at_s - _RATE_SPAN_S / 2, at_s + _RATE_SPAN_S / 2) / _RATE_SPAN_S

    def gyro_ratio(self) -> float:
        """Return how far the gyro turns for each radian of odometry's, or NaN if neither says."""
        if len(self._gyro) < 10:
            return math.nan
        at_s, gyro = np.array(self._gyro).T
        before, wheels, after = (self.rates(at_s + lead_s)[2] for lead_s in (-0.1, 0.0, 0.1))
        steady = self.covers(at_s - 0.15, at_s + 0.15) & (abs(after - before) < 0.1)
        turning = steady & (abs(wheels) > _TURNING_RAD_S)
        if turning.sum() < 10 or not gyro.any():
            return math.nan
        straight = steady & (abs(wheels) < 0.02)
        bias = np.median((gyro - wheels)[straight]) if straight.sum() > 5 else 0.0
        return float(np.median((gyro - bias)[turning] / wheels[turning]))

    def peak_rates(self) -> tuple[float, float]:
        """Return nearly the quickest turn that the gyro and odometry each report, in rad/s."""
        if len(self._gyro) < 10 or not self._rows:
            return math.nan, math.nan
        at_s, gyro = np.array(self._gyro).T
        return float(np.percentile(abs(gyro), 90)), float(
            np.percentile(abs(self.rates(at_s)[2]), 90)
        )

    def _columns(self) -> Doubles:
        if self._table.shape[1] != len(self._rows):
            self._table = np.array(self._rows).T.copy()
        return self._table
