"""A recording's sensors on the topics, at the pace of their stamps."""

import time
from collections.abc import Iterable

from ros2_vistars.core.records import Sensed
from ros2_vistars.ros.session import Session
from ros2_vistars.ros.tools.robot_port import SensorPublisher, readings

_TICK_S = 0.02  # of the clock, between readings
_LONGEST_PAUSE_S = 10.0  # a longer gap in the stamps is a clock's step, and is not sat through
_SETTLE_S = 0.3  # for subscribers to be matched, so that they miss no message


class Player:
    """It has no publisher of `cmd_vel`, which would drive any robot in earshot."""

    def __init__(self, session: Session, rate: float, sensor: str = "frames") -> None:
        self._session = session
        self._rate = rate
        self._sensors = SensorPublisher(session.node("vistars_play"), sensor)
        self._clock_s = self._due_s = 0.0

    def await_viewer(self, patience_s: float) -> None:
        """Wait until the camera has a subscriber, so that the first frames are not lost."""
        deadline_s = time.monotonic() + patience_s
        while self._session.alive and not self._sensors.watched and time.monotonic() < deadline_s:
            self._session.wait()
            time.sleep(0.05)
        time.sleep(_SETTLE_S)

    def play(self, recording: Iterable[Sensed]) -> int:
        """Publish it once, and return the number of frames."""
        frames = 0
        for sensed in recording:
            if not self._session.alive:
                break
            end_s = sensed.frame.stamp_s
            if not frames or not 0 <= end_s - self._clock_s <= _LONGEST_PAUSE_S:
                self._clock_s, self._due_s = end_s, time.monotonic()
            for reading in readings(sensed):
                self._run_clock(min(reading.stamp_s, end_s))
                self._sensors.send(reading)
            self._session.wait()
            frames += 1
        time.sleep(_TICK_S * 2)  # for the last frame to leave
        return frames

    def _run_clock(self, until_s: float) -> None:
        while self._session.alive:
            step_s = min(max(until_s - self._clock_s, 0.0), _TICK_S * self._rate)
            self._clock_s += step_s
            self._due_s = max(self._due_s + step_s / self._rate, time.monotonic() - _TICK_S)
            time.sleep(max(0.0, self._due_s - time.monotonic()))
            self._sensors.tick(self._clock_s)
            if self._clock_s >= until_s - 1e-6:
                return
