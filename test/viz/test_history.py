import math
from dataclasses import replace

import numpy as np
import pytest

from ros2_vistars.core.pose import Pose
from ros2_vistars.viz.history import MAX_MOMENTS, MAX_SAMPLES, History


def test_a_long_run_is_thinned_evenly_from_end_to_end(drive):
    history, step = History(), drive[-1][0]
    for index in range(9_002):
        view = replace(step.view, stamp_s=100.0 + index)
        history.add(replace(step, view=view), None, clearance_m=abs(index - 4_321))
    moments = [moment.sample for moment in history.moments()]
    moments.pop([sample.frame for sample in moments].index(4_321))  # the closest pass is kept too
    for samples, most in ((history.samples(), MAX_SAMPLES), (moments, MAX_MOMENTS)):
        times_s = [sample.t_s for sample in samples]
        assert most / 2 <= len(times_s) <= most
        assert (times_s[0], times_s[-1]) == (0, 9_001) and len(set(np.diff(times_s[:-1]))) == 1


def test_remembered_obstacles_are_placed_round_the_true_pose(drive):
    step = drive[-1][0]
    ahead_m = np.array([[1.0, 3.0]], np.float32)
    around = replace(step.surroundings, pose=Pose(1, 1, math.pi / 2), obstacles_m=ahead_m)
    history = History()
    history.add(replace(step, surroundings=around), Pose(5, 0, math.pi))
    assert history.moments()[0].obstacles_m[0] == pytest.approx([3, 0])
