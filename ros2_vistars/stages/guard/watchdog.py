"""Staleness, judged by when messages arrive and never by their stamps."""

import math
from collections import deque
from typing import NamedTuple

from ros2_vistars.stages.guard.settings import GuardSettings

_GAPS_FORGIVEN = 2.5  # one lost message, and the next one late
_QUICKEST_SHARE = 0.8  # of the timeout: an input that is usually quick is given up sooner


class Instant(NamedTuple):
    """Now, on a steady clock, and on `/clock` when a simulator sets the pace."""

    steady_s: float
    sim_s: float | None = None

    def since(self, earlier: "Instant") -> float:
        """Return the time gone by, on whichever clock ran faster."""
        return max(self.steady_s - earlier.steady_s, self.sim_since(earlier))

    def sim_since(self, earlier: "Instant") -> float:
        """Return the simulated time gone by, which is none without a simulator."""
        return 0.0 if self.sim_s is None or earlier.sim_s is None else self.sim_s - earlier.sim_s


class Watchdog:
    """Whether one input has gone quiet.

    A simulator may run slower than real time, or in lockstep. The timeout then counts on its
    clock, while real time allows a few of the input's usual gaps: a pause still goes stale.
    """

    def __init__(self, settings: GuardSettings) -> None:
        self._settings = settings
        self._gaps_s: deque[float] = deque(maxlen=9)
        self._patience_s = settings.timeout_s
        self._last: Instant | None = None

    @property
    def ever_heard(self) -> bool:
        """Whether anything has arrived yet."""
        return self._last is not None

    def hear(self, now: Instant) -> None:
        """Note an arrival."""
        if self._last is not None:
            self._gaps_s.append(now.steady_s - self._last.steady_s)
            usual_s = sorted(self._gaps_s)[(len(self._gaps_s) - 1) // 2]
            timeout_s = self._settings.timeout_s
            slow_s = 0.0 if now.sim_s is None else self._settings.slow_simulator_s
            wanted_s = max(_GAPS_FORGIVEN * usual_s, _QUICKEST_SHARE * timeout_s)
            self._patience_s = min(wanted_s, max(timeout_s, slow_s))
        self._last = now

    def hear_clock(self, now: Instant) -> None:
        """Note an arrival if a simulator's clock has moved."""
        if now.sim_s is not None and now.sim_s != (self._last.sim_s if self._last else 0.0):
            self.hear(now)

    def left_s(self, now: Instant) -> float:
        """Return the real time until the input goes stale, which is negative once it has."""
        if self._last is None or now.sim_since(self._last) > self._settings.timeout_s:
            return -math.inf
        return self._last.steady_s + self._patience_s - now.steady_s

    def stale(self, now: Instant) -> bool:
        """Return whether the input has been quiet for too long, or was never heard."""
        return self.left_s(now) <= 0
