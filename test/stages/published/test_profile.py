"""The published profile sees obstacles by expansion, and drives with no map."""

import math

import numpy as np
import pytest
from rooms import box, room, watch

from ros2_vistars.config import Config
from ros2_vistars.core.pose import Pose
from ros2_vistars.evaluation.drives.trials import Conditions, Trial, run_trial
from ros2_vistars.sim.rig import Rig

PUBLISHED = {"model.profile": "published"}


def nearest_m(step):
    return np.nan_to_num(step.segments.scan.obstacle_m, nan=math.inf).min()


def test_a_face_is_ranged_by_the_published_templates():
    step, exposure = watch(room(box(0.9)), settings=PUBLISHED)
    true_m = 0.9 - exposure.pose.x_m - Rig.draw(1).mount.forward_m
    assert step.motion.cells.activity.shape == (9, 91)
    assert nearest_m(step) == pytest.approx(true_m, rel=0.25)
    assert step.segments.ttc_s == pytest.approx(true_m / 0.2, rel=0.25)


def test_an_empty_floor_is_no_obstacle():
    assert not len(watch(room(), settings=PUBLISHED)[0].surroundings.obstacles_m)


@pytest.mark.parametrize("is_on", [True, False])
def test_only_differential_motion_finds_what_is_below_the_horizon(is_on):
    low = box(0.75, 0.12, 0.15, top_m=0.8 * Rig.draw(1).mount.height_m)
    step, _ = watch(room(low), settings=PUBLISHED | {"model.differential_motion": is_on})
    assert bool(len(step.surroundings.obstacles_m)) == is_on


@pytest.mark.parametrize("persistence_m", [0.0, 0.6])
def test_an_object_that_has_left_the_view_is_kept_only_by_persistence(persistence_m):
    settings = PUBLISHED | {"model.persistence_m": persistence_m}
    around = watch(room(box(0.7, 0.4, 0.3)), frames=75, settings=settings)[0].surroundings
    distances_m = [Pose.distance_m(around.pose, *point) for point in around.obstacles_m]
    assert (min(distances_m, default=math.inf) < 0.5) == (persistence_m > 0)


def test_a_setting_that_the_user_changed_holds():
    step, _ = watch(room(), frames=3, settings=PUBLISHED | {"heading.azimuth_step_deg": 3})
    assert step.motion.cells.activity.shape == (9, 31)


def test_it_drives_between_boxes():
    outcome = run_trial(Trial("textured", "vistars", 101), Conditions(Config().updated(PUBLISHED)))
    assert outcome.ending == "arrived", outcome
