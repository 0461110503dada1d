import numpy as np
import pytest
from event_recordings import SIZE, scattered, window

from ros2_vistars.core.camera import Lens
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Odometry, Sensed, State
from ros2_vistars.core.spikes import from_columns, joined, room_for
from ros2_vistars.stages.ingest.event_filter import EventFilter
from ros2_vistars.stages.ingest.settings import CameraSettings
from ros2_vistars.stages.ingest.stage import IngestStage

LENS = Lens.ideal(*SIZE, 67.0)


def edge(index):
    """A vertical edge that moves two pixels in each window."""
    y, x = np.indices((200, 2)).reshape(2, -1)
    return from_columns(np.full(400, 50_000 * index), 100 + 2 * index + x, 30 + y, 1 + x)


@pytest.mark.parametrize("shift", [0, 1])
def test_counts_match_a_plain_loop(shift):
    spikes, expected = scattered(5000, size=(400, 300)), np.zeros((2, 260 >> shift, 346 >> shift))
    for x, y, on in zip(*spikes[1:], strict=True):
        if x < 346 and y < 260:
            expected[on, y >> shift, x >> shift] += 1
    counts, tally = EventFilter(*SIZE, shift).count(spikes, 10**6)
    assert np.array_equal(counts, expected)
    assert tally == {"events": 5000, "outside": 5000 - expected.sum(), "shed": 0}


def test_a_flood_is_shed_evenly_and_keeps_its_weight():
    counts = EventFilter(*SIZE, 0)(scattered(400_000), 0.05, budget=50_000)
    assert counts.tally["shed"] == 350_000
    quarters = counts.total.reshape(2, 130, 2, 173).sum(axis=(1, 3))
    assert quarters == pytest.approx(100_000, rel=0.03)


def test_an_edge_passes_but_noise_and_hot_pixels_do_not():
    counter = EventFilter(*SIZE, 0)
    for index in range(20):
        hot = from_columns(np.zeros(4), np.array([7, 7, 8, 8]), np.full(4, 9), np.ones(4))
        counts = counter(joined([edge(index), scattered(900, seed=index), hot]), 0.05, 10**6)
    assert counts.supported[30:230, 138:140].sum() > 380
    assert counts.supported.sum() < 430
    assert counts.tally["hot"] == 4 and not counts.total[9, 7:9].any()
    assert counts.surplus > 10 > 3 > counter(scattered(20_000), 0.05, 10**6).surplus


def test_time_that_runs_backwards_resets_the_filters():
    used, fresh = IngestStage(CameraSettings()), IngestStage(CameraSettings())
    for index in range(5):
        used.step(Sensed(window(edge(index), index, LENS)))
    again, first = (stage.step(Sensed(window(edge(9), 0, LENS))) for stage in (used, fresh))
    assert not first.is_brightness and first.image.any()
    assert np.array_equal(again.image, first.image)
    assert np.array_equal(again.trace.contrast, first.trace.contrast)


def faults(script):
    """Run (windows, speed, what the camera sends), and return the fault after each part."""
    stage, index, x_m, found = IngestStage(CameraSettings()), 0, 0.0, []
    for count, speed_m_s, sends in script:
        for _ in range(count):
            x_m += 0.05 * speed_m_s
            spikes = {"edge": edge(index % 50), "noise": scattered(500, seed=index)}
            events = window(spikes.get(sends, room_for(0)), index, LENS, heard=bool(sends))
            view = stage.step(Sensed(events, (Odometry(events.stamp_s, Pose(x_m)),)))
            index += 1
        assert view.fault is None or view.fault.state is State.BLIND
        found.append(view.fault and view.fault.reason.split()[4])
    return found


def test_silence_is_a_fault_only_once_the_robot_has_moved():
    script = [(100, 0.0, ""), (4, 0.08, ""), (10, 0.2, "edge"), (3, 0.2, ""), (100, 0.0, "")]
    assert faults([*script, (1, 0.0, "noise")]) == [None, None, None, "silent", "silent", None]


def test_a_capped_lens_ends_a_drive_but_allows_another_try():
    script = [(20, 0.0, "noise"), (8, 0.2, "noise"), (70, 0.0, "noise"), (20, 0.0, "noise")]
    assert faults(script) == [None, "only", "only", None]
