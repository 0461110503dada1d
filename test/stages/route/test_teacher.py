from dataclasses import replace

import numpy as np
import pytest
from routes import taught, world_and_driver

from ros2_vistars.core.errors import RouteError
from ros2_vistars.core.records import Odometry, Order, State, Task
from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.stages.route.survey import alike_stretches, bland_stretches

AHEAD, BACK = Command(0.2, 0.0), Command(-0.2, 0.0)


def teaching(commands, alter=lambda index, sensed: sensed):
    world, driver = world_and_driver(taught().course.scene, 0)
    for index, command in enumerate(commands):
        request, status = driver.step(alter(index, world.step(command)), Order(1, Task.TEACH))
    assert request == STOP and status.state is State.TEACHING
    return driver.pipeline.taught().routes[0]


def test_speed_and_stops_do_not_matter():
    quick = teaching([AHEAD] * 50)
    slow = teaching([Command(0.1, 0.0)] * 50 + [STOP] * 30 + [Command(0.1, 0.0)] * 50)
    assert quick.outward.along_m[:5] == pytest.approx(slow.outward.along_m[:5], abs=0.05)
    assert slow.length_m == pytest.approx(quick.length_m, abs=0.02)


def test_backing_up_unlearns_what_is_backed_over():
    route = teaching([AHEAD] * 50 + [BACK] * 25 + [AHEAD] * 10)
    assert route.length_m == pytest.approx(0.7, abs=0.06)
    assert (np.diff(route.path.points_m[:, 0]) >= 0).all() and (
        np.diff(route.outward.poses[:, 0]) > 0
    ).all()


def test_a_jump_in_odometry_leaves_the_path_whole():
    def reset(index, sensed):
        moved = (Odometry(t, pose._replace(x_m=pose.x_m + 3)) for t, pose in sensed.odometry)
        return replace(sensed, odometry=tuple(moved)) if index >= 20 else sensed

    assert teaching([AHEAD] * 50, reset).length_m == pytest.approx(1.0, abs=0.08)


def test_a_full_route_ends_where_it_filled(monkeypatch):
    monkeypatch.setattr("ros2_vistars.stages.route.teacher.MOST_COMPARTMENTS", 3)
    route = teaching([AHEAD] * 50)
    assert len(route.outward.poses) == 3 and route.length_m == pytest.approx(0.46, abs=0.04)


def test_standing_still_teaches_nothing():
    with pytest.raises(RouteError, match="too short"):
        teaching([STOP] * 5)


def test_the_survey_finds_bland_and_alike_stretches():
    route = taught().route.routes[0]
    assert bland_stretches(route) == alike_stretches(route) == []
    kinds, last = route.outward.kinds.copy(), len(route.outward.poses) - 1
    kinds[3:6], kinds[last] = 0, kinds[1]
    route = replace(route, outward=replace(route.outward, kinds=kinds))
    assert bland_stretches(route) == [(3, 5)]
    assert alike_stretches(route) == [((1, 1), last), ((last, last), 1)]
