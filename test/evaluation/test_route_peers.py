import numpy as np
import pytest

from ros2_vistars.config import Config
from ros2_vistars.evaluation.routes.baselines import CORRECTIONS, SnapshotDriver, seqslam
from ros2_vistars.evaluation.routes.mushroom_body import auc
from ros2_vistars.evaluation.routes.trials import lateral_rms_m, lesson, repeat
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.routes import another_day, make_course, obstructed, rig_for


def test_lateral_error_is_by_distance_not_by_time():
    taught_m = np.array([[0.0, 0.0], [4.0, 0.0]])
    driven_m = np.array([[0.0, 0.1]] * 50 + [[2.0, 0.1], [4.0, 0.1]])
    assert lateral_rms_m(taught_m, driven_m) == pytest.approx(0.1, abs=1e-3)


def test_auc_counts_a_tie_as_half():
    assert auc(np.array([1.0, 2.0, 2.0, 3.0]), np.array([False, False, True, True])) == 0.875


def test_seqslam_sees_through_a_misleading_frame():
    difference = np.random.default_rng(0).normal(1.0, 0.05, (40, 60))
    difference[np.arange(40), np.arange(40) + 10] -= 0.2
    difference[30, 3] = 0.5
    assert np.abs(seqslam(difference) - np.arange(10, 50))[10:].max() <= 1


def test_image_correlation_corrects_what_odometry_cannot():
    taught, rig, misses_m = lesson(24, Config(), length_m=4.0), rig_for(24, 1, rate_hz=10.0), {}
    for method in ("odometry", "image correlation"):
        config, correct = rig.told(Config()), CORRECTIONS[method]
        driver = SnapshotDriver(config, taught.route, taught.snapshots, correct)
        world = BuiltinWorld(another_day(taught.course, 24), rig)
        misses_m[method] = repeat(world, driver, taught.route, taught.path_m).outcome.miss_m
    assert misses_m["image correlation"] < 0.15 < misses_m["odometry"]


@pytest.mark.parametrize("seed", range(6))
def test_courses_are_as_long_as_stated_and_get_three_boxes(seed):
    course = make_course(seed)
    assert 14.5 < sum(leg.length_m for leg in course.legs) < 31
    assert (np.hypot(*course.scene.goal_m) < 0.01) == (seed % 3 == 0)
    assert len(obstructed(course, course.scene, seed).solids) == len(course.scene.solids) + 3
