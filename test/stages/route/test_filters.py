import numpy as np
import pytest

from ros2_vistars.core.pose import Pose
from ros2_vistars.stages.route.belief import Belief
from ros2_vistars.stages.route.pose_filter import PoseFilter

SMALL = Pose(0.01, 0.01, 0.01)


def fix(pose_filter, true):
    pose_filter.measure(true.since(pose_filter.pose), SMALL)


def test_the_belief_is_never_certain_and_moves_on_with_no_odometry():
    belief = Belief(10)
    belief.assume(2, 0.5)
    for _ in range(100):
        belief.weigh(2, 6.0)
    belief.weigh(2, -20.0)
    assert belief.off > 0.99
    belief.assume(8, 0.9)
    belief.spread(np.array([0.0, 0.0, 0.5, 0.5]), 0.0, 0.0)
    assert belief.mass[9] == pytest.approx(0.9) and belief.mass.sum() + belief.off == pytest.approx(
        1
    )


def test_odometry_is_learnt_only_from_motion_within_limits_and_unlearnt():
    pose_filter = PoseFilter(Pose(), Pose(0.2, 0.2, 0.2))
    for _ in range(20):
        pose_filter.predict(Pose())
        fix(pose_filter, Pose(0.1, -0.1, 0.1))
    assert not pose_filter.calibration.any()
    for _ in range(400):  # the wheels slip, so the robot travels a fifth of what they say
        true = pose_filter.pose.then(Pose(0.01))
        pose_filter.predict(Pose(0.05))
        fix(pose_filter, true)
    assert pose_filter.is_at_limit and pose_filter.calibration[0] == pytest.approx(-0.25)
    for _ in range(4000):
        pose_filter.predict(Pose(0.05))
        pose_filter.distrust(0.05)
    assert abs(pose_filter.calibration).max() < 1e-3 and pose_filter.sigma_m < 1.5


def test_a_late_fix_corrects_the_poses_pinned_on_the_way():
    pose_filter, true, truths = PoseFilter(Pose(), SMALL), Pose(yaw_rad=3.1 * 1.03), []
    pose_filter.predict(Pose(yaw_rad=3.1))
    for _ in range(10):
        pose_filter.predict(Pose(0.2))
        pose_filter.pin()
        truths.append(true := true.then(Pose(0.2)))
    assert pose_filter.pins[4].distance_m(*truths[4][:2]) > 0.09
    fix(pose_filter, true)
    assert (
        np.abs(
            [pin.since(each) for pin, each in zip(pose_filter.unpin(10), truths, strict=True)]
        ).max()
        < 0.02
    )
