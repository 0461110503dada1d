"""A Kalman filter on the expansion rate, which is the inverse of time to contact."""

import math

_JERK_PER_S = 0.4  # how fast the closing acceleration changes, as a share of speed in a second
_FIRST_ACCELERATION_PER_S = 0.1  # the closing speed's likely change in a second, as a share
_JUMP = 0.25  # a rate that changes by this share in one step, beyond its error, is another thing's
_PATIENCE_S = 0.15  # for which a jump is taken for a bad measurement
_COAST_S = 0.6  # for which an approach is believed to go on unseen


class RateFilter:
    """Tracks closing speed and acceleration, each over the distance. A new thing restarts it."""

    def __init__(self) -> None:
        self._rate = self._acceleration = math.nan  # in 1/s and 1/s^2
        self._covariance = (0.0, 0.0, 0.0)  # its upper triangle
        self._unseen_s = 0.0

    def forget(self) -> None:
        """Drop the thing that was tracked."""
        self._rate = math.nan

    def step(self, rate: float, variance: float, step_s: float) -> float:
        """Take a measured rate in 1/s, or NaN. Return the time to contact, NaN unless closing."""
        self._predict(step_s)
        rr, ra, aa = self._covariance
        error = rate - self._rate
        if abs(error) < _JUMP * abs(rate) + math.sqrt(variance):
            gain, trend = rr / (rr + variance), ra / (rr + variance)
            self._rate += gain * error
            self._acceleration += trend * error
            self._covariance = (rr - gain * rr, ra - gain * ra, aa - trend * ra)
            self._unseen_s = 0.0
        elif math.isnan(rate):
            self._acceleration = 0.0
            if self._unseen_s > _COAST_S:
                self.forget()
        elif math.isnan(self._rate) or self._unseen_s > _PATIENCE_S:
            self._rate, self._acceleration, self._unseen_s = rate, 0.0, _PATIENCE_S
            self._covariance = (variance, 0.0, (_FIRST_ACCELERATION_PER_S * rate) ** 2)
        return 1 / self._rate if self._rate > 0 else math.nan

    def _predict(self, step_s: float) -> None:
        nearer = 1 / max(1 - self._rate * step_s, 0.5)
        self._rate = (self._rate + self._acceleration * step_s) * nearer
        self._acceleration *= nearer
        rr, ra, aa = self._covariance
        self._covariance = (
            rr + 2 * ra * step_s + aa * step_s**2,
            ra + aa * step_s,
            aa + (_JERK_PER_S * self._rate) ** 2 * step_s,
        )
        self._unseen_s += step_s
