"""Gives each frame the odometry and gyro readings up to, and just past, its stamp.

A reading that was recorded after a frame may be stamped before it, so frames wait a little. Where
two hosts' clocks disagree, or a looping bag jumps back, the order of arrival decides.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ros2_vistars.core.records import Events, Frame, Gyro, Odometry, Sensed

_SAME_CLOCK_S = 2.0  # the most that two sensors' delays differ by
_MAX_WAITING_FRAMES = 32  # about a second; then a frame goes without its readings
_MAX_WAITING_READINGS = 10_000  # bounds memory while the camera is silent


class Arrival(NamedTuple):
    """A record, and the bag's own time for it."""

    at_s: float
    record: Frame | Events | Odometry | Gyro


def pair(
    arrivals: Iterable[Arrival], kinds: Iterable[type], lead_s: float = 0.0
) -> Iterator[Sensed]:
    """Yield each frame once readings of these `kinds` have passed its stamp plus `lead_s`."""
    queues: dict[type, _Queue] = {Odometry: _Queue(lead_s), Gyro: _Queue(lead_s)}
    awaited = [queues[kind] for kind in kinds]
    frames: deque[Any] = deque()

    def release() -> Sensed:
        frame = frames.popleft()
        return Sensed(frame.record, queues[Odometry].take(frame), queues[Gyro].take(frame))

    for arrival in arrivals:
        if type(arrival.record) not in queues:
            frames.append(arrival)
        else:
            queues[type(arrival.record)].add(arrival)
        while frames and (
            len(frames) > _MAX_WAITING_FRAMES or all(queue.covers(frames[0]) for queue in awaited)
        ):
            yield release()
    while frames:
        yield release()


class _Queue:
    """One sensor's readings that no frame has taken yet."""

    def __init__(self, lead_s: float) -> None:
        self._lead_s = lead_s
        self._waiting: deque[Arrival] = deque(maxlen=_MAX_WAITING_READINGS)
        self._newest: Arrival | None = None
        self._given: Arrival | None = None

    def add(self, reading: Arrival) -> None:
        if self._newest and reading.record.stamp_s < self._newest.record.stamp_s:
            self._given = None
        self._waiting.append(reading)
        self._newest = reading

    def covers(self, frame: Arrival) -> bool:
        return self._is_past(self._newest, frame)

    def take(self, frame: Arrival) -> tuple[Any, ...]:
        taken = []
        while self._waiting and not self._is_past(self._given, frame):
            if not _same_clock(self._waiting[0], frame) and self._waiting[0].at_s > frame.at_s:
                break
            self._given = self._waiting.popleft()
            taken.append(self._given.record)
        return tuple(taken)

    def _is_past(self, reading: Arrival | None, frame: Arrival) -> bool:
        if reading is None:
            return False
        if _same_clock(reading, frame):
            return reading.record.stamp_s >= frame.record.stamp_s + self._lead_s
        return reading.at_s > frame.at_s


def _same_clock(reading: Arrival, frame: Arrival) -> bool:
    """Say if two records took about as long from stamp to arrival, which may be decades."""
    stamped_apart_s = reading.record.stamp_s - frame.record.stamp_s
    return abs(reading.at_s - frame.at_s - stamped_apart_s) < _SAME_CLOCK_S
