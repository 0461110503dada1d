import numpy as np
import pytest
from event_recordings import SIZE, rows, scattered

from ros2_vistars.core.errors import RecordingError
from ros2_vistars.core.spikes import joined, part, room_for
from ros2_vistars.io.events.clock import SensorClock
from ros2_vistars.io.events.packet import Packet, guess_size
from ros2_vistars.io.events.windows import LiveWindows, RecordedWindows
from ros2_vistars.stages.guard.settings import GuardSettings
from ros2_vistars.stages.ingest.settings import EventsSettings


def cut(spikes, piece):
    windows = RecordedWindows(EventsSettings())
    packets = (
        Packet(part(spikes, slice(i, i + piece)), SIZE) for i in range(0, len(spikes.x), piece)
    )
    return [*(each for packet in packets for each in windows.add(packet)), *windows.finish()]


def test_windows_lose_nothing_and_do_not_depend_on_packets():
    spikes = joined([scattered(500, span_us=120_000), scattered(100, 310_000, 20_000)])
    whole, pieces = cut(spikes, 1000), cut(spikes, 7)
    assert [(w.end_us, rows(w.spikes)) for w in whole] == [
        (w.end_us, rows(w.spikes)) for w in pieces
    ]
    assert rows(joined([w.spikes for w in whole])) == rows(spikes)
    assert [len(w.spikes.x) > 0 for w in whole] == [True] * 3 + [False] * 3 + [True]
    assert [w.span_s for w in whole[:-1]] == [0.05] * 6
    assert whole[-1].end_us == spikes.t_us[-1]


def test_time_that_runs_back_or_leaps_starts_a_new_window():
    runs = [scattered(50, start_us, 30_000) for start_us in (900_000, 1000, 10**12)]
    assert [rows(w.spikes) for w in cut(joined(runs), 1000)] == list(map(rows, runs))


def test_shuffled_times_are_refused_quickly():
    spikes = scattered(100_000, span_us=10**9)
    with pytest.raises(RecordingError, match="sort them by time"):
        cut(part(spikes, np.random.default_rng(0).permutation(100_000)), 100_000)


def test_the_clock_follows_the_least_delay_through_drift_and_a_step():
    clock, rng = SensorClock(), np.random.default_rng(0)
    for index in range(3000):
        true_s = 1000 + 1e-4 * index / 100 + 5 * (index >= 2000)
        spikes = scattered(1, index * 10_000, 1)
        clock.see(Packet(spikes, SIZE, index / 100 + true_s + rng.exponential(0.01), True))
        if index in (1999, 2999):
            assert clock.offset_s == pytest.approx(true_s, abs=0.001)


def test_a_backlog_becomes_one_window():
    windows = LiveWindows(EventsSettings())
    for index in range(40):
        windows.add(Packet(scattered(10, index * 10_000, 10_000), SIZE, lost=1))
    taken = windows.take(0.4)
    assert (len(taken.spikes.x), taken.lost_packets) == (400, 40)
    assert taken.stamp_s == pytest.approx(0.4, abs=0.005)
    assert windows.take(0.4) is None


def test_a_silent_camera_gets_empty_windows_that_join_up_with_its_events():
    windows, taken = LiveWindows(EventsSettings()), []
    for index in range(100, 400):
        if 200 <= index < 300:
            windows.add(Packet(scattered(10, (index - 1) * 10_000, 10_000), SIZE))
        elif index >= 350:
            windows.add(Packet(room_for(0), SIZE))
        taken += filter(None, [windows.take(index / 100)])
    assert np.diff([w.stamp_s for w in taken]).min() > 0
    assert np.diff([w.stamp_s for w in taken]).max() < GuardSettings().timeout_s
    assert sum(len(w.spikes.x) for w in taken) == 1000
    assert taken[-1].stamp_s == pytest.approx(4.0, abs=0.2)
    assert not taken[0].heard and taken[-1].heard


@pytest.mark.parametrize("size", [(240, 180), (346, 260), (640, 480), (160, 120), (1280, 720)])
def test_a_size_is_guessed_past_stray_coordinates(size):
    spikes = scattered(20_000, size=size)
    spikes.x[:50] = 60_000
    assert guess_size(spikes) == size
