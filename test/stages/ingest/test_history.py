import math

import pytest

from ros2_vistars.core.pose import Pose, arc
from ros2_vistars.core.records import Gyro, Odometry
from ros2_vistars.stages.ingest.history import PoseHistory

START = Pose(3.0, -1.0, math.pi - 0.25)


def true_pose(t):
    return START.then(arc(0.2 * t, 0.5 * t))


def history():
    made = PoseHistory()
    for i in range(21):
        made.add_odometry(Odometry(i / 20, true_pose(i / 20)))
    return made


@pytest.mark.parametrize("t", [0.013, 0.48, 0.52, 1.04])
def test_pose_and_rates_hold_across_half_a_turn_and_past_the_end(t):
    pose, speed, turn, _ = history().at(t)
    assert pose.since(true_pose(t)) == pytest.approx((0, 0, 0), abs=5e-4)
    assert (speed, turn) == pytest.approx((0.2, 0.5), abs=1e-3)


def test_the_gyro_shows_a_turn_that_odometry_has_not_yet_reported():
    made = history()
    for i in range(209):
        made.add_gyro(Gyro(i / 200, 0.5 if i <= 200 else -1.0))
    assert made.at(1.04).pose.since(true_pose(1.0)).yaw_rad == pytest.approx(-0.04, abs=0.005)


def test_a_stamp_far_from_every_reading_has_no_pose():
    assert history().at(2.0) is None
    assert history().at(-1.0) is None


@pytest.mark.parametrize(
    ("reading", "jumps"),
    [
        (Odometry(1.05, Pose()), 1),
        (Odometry(0.0, START), 1),
        (Odometry(1.05, Pose(math.nan)), 0),
        (Odometry(1.0, true_pose(1.0)), 0),
        (Odometry(2.0, true_pose(2.0)), 0),
    ],
)
def test_only_a_reset_or_a_rewind_is_a_jump(reading, jumps):
    made = history()
    made.add_odometry(reading)
    assert made.jumps == jumps
