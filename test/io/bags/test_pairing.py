import itertools

import pytest

from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Frame, Odometry
from ros2_vistars.io.bags.pairing import Arrival, pair


def stream(count, late_s=0.0, offset_s=0.0, stamp=lambda t_s: t_s, odometry_until_s=1e9):
    """Frames at 8 Hz and odometry at 16 Hz, whose x is its true time."""
    frames = [Arrival(n / 8, Frame(stamp(n / 8), None)) for n in range(count)]
    times_s = [t_s for n in range(2 * count) if (t_s := n / 16 + 1 / 32) < odometry_until_s]
    readings = [
        Arrival(t_s + late_s, Odometry(stamp(t_s) + offset_s, Pose(t_s))) for t_s in times_s
    ]
    return sorted(frames + readings, key=lambda arrival: arrival.at_s)


def newest_leads_s(paired):
    return [sensed.odometry[-1].pose.x_m - n / 8 for n, sensed in enumerate(paired) if n]


@pytest.mark.parametrize("late_s", [-1.0, 0.0, 0.4])
def test_each_frame_gets_one_reading_past_its_stamp(late_s):
    paired = list(pair(stream(40, late_s), [Odometry]))
    assert newest_leads_s(paired) == [1 / 32] * 39
    given = [reading.stamp_s for sensed in paired for reading in sensed.odometry]
    assert given == [n / 16 + 1 / 32 for n in range(79)]


def test_a_frame_stamped_before_its_exposure_waits_longer():
    assert newest_leads_s(pair(stream(9), [Odometry], lead_s=1 / 16)) == [3 / 32] * 8


@pytest.mark.parametrize("offset_s", [-1e9, 10.0])
def test_arrival_decides_when_clocks_disagree(offset_s):
    assert newest_leads_s(pair(stream(40, offset_s=offset_s), [Odometry])) == [-1 / 32] * 39


def test_a_looping_bag_pairs_again():
    leads_s = newest_leads_s(pair(stream(80, stamp=lambda t_s: t_s % 5), [Odometry]))
    assert leads_s == [1 / 32] * 79


def test_frames_do_not_pile_up_once_odometry_falls_silent():
    arrivals = iter(stream(500, odometry_until_s=1.0))
    assert len(list(itertools.islice(pair(arrivals, [Odometry]), 100))) == 100
    assert len(list(arrivals)) > 350
