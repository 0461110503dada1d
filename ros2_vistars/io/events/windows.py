"""Gathering packets into the windows that the chain steps on."""

import math
from collections.abc import Iterator

from ros2_vistars.core.arrays import Longs
from ros2_vistars.core.camera import Lens
from ros2_vistars.core.errors import RecordingError
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.records import EventArray, Events
from ros2_vistars.core.spikes import joined, part
from ros2_vistars.io.events.clock import SensorClock
from ros2_vistars.io.events.packet import Packet, Size, guess_size, told_size
from ros2_vistars.stages.ingest.settings import EventsSettings

_DISORDER_US = 10_000  # events may be this much out of order; more is time running backwards
_LONGEST_SILENCE_US = 3_000_000  # a longer silence is not filled with empty windows
_MOST_EVENTS = 3_000_000  # held for one window
_MOST_JUMPS = 200  # of time; with more, the events are not sorted
_JUMPS_PER_MILLION = 100  # further jumps that are allowed, for each million events
_NEARLY_FULL = 0.8  # a window with this share of its span does not wait for another packet


class _Gatherer:
    """Holds the events of the window that is open. Set `lens` as soon as it is known."""

    def __init__(self, settings: EventsSettings) -> None:
        self.lens: Lens | None = None
        self._window_us = round(settings.window_s * 1e6)
        self._settings = settings
        self._claimed: Size | None = None
        self._guessed: Size = (0, 0)
        self._clock = SensorClock()
        self._parts: list[EventArray] = []
        self._lost = 0

    def _note(self, packet: Packet) -> None:
        self._clock.see(packet)
        self._lost += packet.lost
        self._claimed = packet.size or self._claimed
        if not (self._claimed or told_size(self._settings, self.lens)) and len(packet.spikes.x):
            self._guessed = guess_size(packet.spikes, self._guessed)

    def _close(self, end_us: int, span_us: int, heard: bool = True) -> Events:
        spikes, lost, self._parts, self._lost = joined(self._parts), self._lost, [], 0
        size = self._claimed or told_size(self._settings, self.lens)
        width, height = size or guess_size(part(spikes, slice(0)), self._guessed)
        stamp_s = end_us / 1e6 + self._clock.offset_s
        return Events(stamp_s, span_us / 1e6, end_us, width, height, spikes, self.lens, heard, lost)


class RecordedWindows(_Gatherer):
    """Cuts at even steps from the first event, so that packets' sizes make no difference."""

    def __init__(self, settings: EventsSettings) -> None:
        super().__init__(settings)
        self._start_us: int | None = None
        self._last_us = self._jumps = self._events = 0

    def add(self, packet: Packet) -> Iterator[Events]:
        """Yield the windows that a packet completes."""
        spikes = packet.spikes
        self._events += len(spikes.x)
        if len(spikes.x) and self._jumps_to(int(spikes.t_us[0])):
            yield from self._jump()
        self._note(packet)
        while len(spikes.x):
            if self._jumps_to(int(spikes.t_us[0])):
                yield from self._jump()
                self._clock.see(packet)
            if self._start_us is None:
                self._start_us = self._last_us = int(spikes.t_us[0])
            yield from self._run_to(int(spikes.t_us[0]))
            end_us = self._start_us + self._window_us
            count, self._last_us = _run_length(spikes.t_us, self._last_us, end_us)
            self._parts.append(part(spikes, slice(count)))
            spikes = part(spikes, slice(count, None))
            if sum(len(each.x) for each in self._parts) > _MOST_EVENTS:
                yield from self.finish()

    def finish(self) -> Iterator[Events]:
        """Yield the last, partial window."""
        if self._start_us is not None and self._parts:
            yield self._close(self._last_us, max(self._last_us - self._start_us, 1))
        self._start_us = None

    def _run_to(self, t_us: int) -> Iterator[Events]:
        while self._start_us is not None and t_us >= self._start_us + self._window_us:
            self._start_us += self._window_us
            yield self._close(self._start_us, self._window_us)

    def _jumps_to(self, t_us: int) -> bool:
        step_us = t_us - self._last_us
        return self._start_us is not None and not -_DISORDER_US <= step_us <= _LONGEST_SILENCE_US

    def _jump(self) -> Iterator[Events]:
        yield from self.finish()
        self._clock.forget()
        self._jumps += 1
        if self._jumps > _MOST_JUMPS + self._events // 10**6 * _JUMPS_PER_MILLION:
            raise RecordingError(
                "the events' times keep jumping: sort them by time, check events.time_unit, "
                "or copy the recording again"
            )


class LiveWindows(_Gatherer):
    """Hands on all that has come as soon as it spans a window, so that no backlog can form."""

    def __init__(self, settings: EventsSettings) -> None:
        super().__init__(settings)
        self._start_us: int | None = None
        self._end_us = 0
        self._heard = False
        self._closed_s = math.nan  # by ROS's clock

    def add(self, packet: Packet) -> None:
        """Take a packet."""
        t_us = packet.spikes.t_us
        if len(t_us) and self._start_us is not None:
            behind_us = self._end_us - int(t_us[-1])
            if not -_LONGEST_SILENCE_US < behind_us < 5 * self._window_us + _DISORDER_US:
                self._start_us, self._parts = None, []
                self._clock.forget()
        self._note(packet)
        self._heard = True
        self._parts.append(packet.spikes)
        if len(t_us):
            if self._start_us is None:
                self._start_us = self._end_us = int(t_us[0])
            self._end_us = max(self._end_us, int(t_us[-1]))

    def take(self, now_s: float) -> Events | None:
        """Return a window if one is due. A silent camera gets empty ones, timed by `now_s`."""
        waited_s = now_s - self._closed_s
        if not waited_s >= 0:
            self._closed_s, waited_s = now_s, 0.0
        start_us = self._end_us if self._start_us is None else self._start_us
        if self._end_us - start_us >= _NEARLY_FULL * self._window_us:
            self._closed_s = now_s
        elif waited_s * 1e6 >= 2.5 * self._window_us:
            self._closed_s = now_s - self._window_us / 1e6  # stay behind packets that are under way
            if self._start_us is None:
                start_us = round((now_s - waited_s - self._clock.offset_s) * 1e6)
            self._end_us = start_us + round(waited_s * 1e6) - self._window_us
        else:
            return None
        heard, self._heard = self._heard, False
        if self._start_us is not None:
            self._start_us = self._end_us
        return self._close(self._end_us, self._end_us - start_us, heard)


@kernel
def _run_length(t_us: Longs, last_us: int, end_us: int) -> tuple[int, int]:
    """Return how many events come before `end_us` or a jump back, and the latest of their times."""
    for i in range(len(t_us)):
        if t_us[i] >= end_us or t_us[i] < last_us - _DISORDER_US:
            return i, last_us
        last_us = max(last_us, t_us[i])
    return len(t_us), last_us
