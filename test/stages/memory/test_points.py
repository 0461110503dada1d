import math

import numpy as np
import pytest

from ros2_vistars.core.obstacles import Scan
from ros2_vistars.core.pose import Pose
from ros2_vistars.stages.memory.floor import SeenFloor
from ros2_vistars.stages.memory.points import Look, PointMemory

BEARINGS = np.linspace(-0.5, 0.5, 80, dtype=np.float32)
LOOK = Look(0.0, 0.0, 0.0, -0.4, 0.4, 0.1, True, 2.0, 1.0, False, 0.0)


def scan(obstacle_m=math.nan, free_m=0.0, open_m=None):
    rays = (obstacle_m, free_m, free_m if open_m is None else open_m, 0.0)
    return Scan(0.0, BEARINGS, *(np.full(80, value, np.float32) for value in rays))


def see(memory, seen, times, look=LOOK):
    return [memory.see(seen, look) for _ in range(times)][-1]


@pytest.fixture
def memory():
    made = PointMemory()
    see(made, scan(0.2, 0.2), 20)
    return made


def test_one_glimpse_is_not_believed_but_several_are():
    memory = PointMemory()
    assert len(see(memory, scan(0.6), 1)) == 0
    points = see(memory, scan(0.6), 4)
    assert len(points) > 10
    np.testing.assert_allclose(np.hypot(*points.T), 0.6, atol=0.01)


@pytest.mark.parametrize(
    ("seen", "look", "kept"),
    [
        (scan(free_m=1.5), LOOK, False),
        (scan(free_m=1.5), LOOK._replace(yaw_rad=2.0), True),
        (scan(free_m=1.5), LOOK._replace(advancing=False), True),
        (scan(open_m=1.5), LOOK, True),
        (scan(), LOOK, True),
        (scan(math.inf), LOOK._replace(yaw_rad=2.0, faded=0.05), False),
    ],
    ids=["seen floor", "out of view", "standing", "presumed floor", "unknown", "long travel"],
)
def test_only_seen_floor_or_travel_clears_a_near_obstacle(memory, seen, look, kept):
    points = see(memory, seen, 30, look)
    assert (np.abs(points[:, 1]) < 0.08).any() == kept


@pytest.mark.parametrize(("looks", "kept"), [(5, False), (30, True)])
def test_a_fickle_view_drops_what_it_only_glimpsed(looks, kept):
    memory, look = PointMemory(), LOOK._replace(fickle=True)
    assert len(see(memory, scan(0.6), looks, look))
    assert bool(len(see(memory, scan(), 30, look))) == kept


def test_floor_seen_beneath_a_shelf_does_not_soon_clear_it():
    memory = PointMemory()
    see(memory, scan(0.5, free_m=1.5), 20)
    assert len(see(memory, scan(free_m=1.5), 30)) > 10


def test_endless_clutter_fills_the_memory_no_further():
    memory = PointMemory()
    for i in range(600):
        points = see(memory, scan(0.7), 4, LOOK._replace(x_m=float(i)))
    assert 1000 < len(points) <= 6000
    assert points[:, 0].max() > 599


def test_floor_is_known_where_it_was_seen_or_driven_and_nowhere_else():
    floor = SeenFloor(0.125, 0.089)
    assert floor.see(scan(), Pose(), 0.0) == (0.125, 0.125)
    assert floor.see(scan(free_m=0.7), Pose(), 0.0)[0] == pytest.approx(0.7, abs=0.06)
    assert floor.see(scan(), Pose(0.5), 0.5)[1] == pytest.approx(0.6, abs=0.08)
    assert floor.see(scan(), Pose(6.4), 6.4)[0] == 0.125


def test_a_blank_passes_for_floor_only_while_the_robot_advances():
    floor, blank = SeenFloor(0.125, 0.089), scan(open_m=0.7)
    assert floor.see(blank, Pose(), 0.0, advancing=False)[0] == 0.125
    assert floor.see(blank, Pose(), 0.0, advancing=True)[0] > 0.6


def test_the_unseen_floor_behind_a_near_obstacle_is_its_likely_bulk(memory):
    floor, behind_m = SeenFloor(0.125, 0.089), memory.behind(Pose(0.3))
    assert set(np.hypot(*behind_m.T.astype(float)).round(2)) == {0.34, 0.48, 0.62}
    assert len(floor.unseen(behind_m, 0.0)) == len(behind_m)
    floor.see(scan(free_m=1.0), Pose(), 0.0)
    assert len(floor.unseen(behind_m, 0.0)) == 0
    assert len(memory.behind(Pose(-1.0))) == 0
