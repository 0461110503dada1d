import math

import numpy as np

from ros2_vistars.core.obstacles import Occupancy
from ros2_vistars.core.pose import Pose
from ros2_vistars.stages.mission.enclosure import Enclosure

GOAL_M = (2.0, 1.0)


def after(degrees, radius_m):
    enclosure = Enclosure()
    for angle in np.radians(degrees).tolist():
        x_m, y_m = 2 + radius_m * math.cos(angle), 1 + radius_m * math.sin(angle)
        enclosure.follow(Pose(x_m, y_m), GOAL_M)
    return enclosure


def test_only_a_close_circuit_encloses_a_goal():
    assert after(range(0, -320, -5), 0.6).is_circled
    assert not after([*range(0, 200, 5), *range(200, 0, -5)], 0.6).is_circled
    assert not after(range(0, 400, 5), 3.0).is_circled


def test_only_unseen_floor_near_the_goal_is_taken_for_its_inside():
    percent = np.zeros((40, 60), np.int8)
    percent[20, 41] = percent[2, 2] = -1
    hidden_m = after(range(0, 320, 5), 0.6).hidden_m(Occupancy((0.0, 0.0), 0.05, percent))
    np.testing.assert_allclose(hidden_m, [(2.05, 1.0)], atol=1e-6)
