"""Names, removal and planning, on a made-up square with a diagonal."""

import math
from dataclasses import replace

import numpy as np
import pytest
from routes import taught

from ros2_vistars.core.errors import RouteError
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.route import PATH_STEP_M, RoutePath
from ros2_vistars.core.route_graph import Junction, Spot
from ros2_vistars.stages.route.journey import Leg, nearest_to, plan

# Each route is straight along its own x. They lead from (0, 0) to (4, 0), on to (4, 3), and back.
LENGTHS_M, TURNS_RAD = (
    (4.0, 3.0, 5.0),
    (math.pi / 2, math.pi - math.atan2(4, 3), math.pi - math.atan2(3, 4)),
)


def on(route, along_m, yaw_rad=0.0):
    return Spot(route, along_m, Pose(along_m, 0.0, yaw_rad))


@pytest.fixture
def triangle():
    graph = taught().route
    lines = (np.arange(0, length_m + 0.01, PATH_STEP_M)[:, None] * (1, 0) for length_m in LENGTHS_M)
    routes = tuple(
        replace(graph.routes[0], path=RoutePath(line.astype(np.float32))) for line in lines
    )
    corners = (
        Junction(on(i, LENGTHS_M[i], TURNS_RAD[i]), on((i + 1) % 3, 0.0), 0.01, 0.01)
        for i in range(3)
    )
    graph = replace(graph, routes=routes, junctions=tuple(corners))
    return graph.with_place("desk", on(0, 1.0)).with_place("küche", on(1, 2.0))


def test_the_shortest_way_is_taken_in_either_direction_or_else_another(triangle):
    desk, kitchen = triangle.find("desk"), triangle.find("küche")
    there, back = plan(triangle, desk, kitchen, True), plan(triangle, kitchen, on(0, 3.0), False)
    assert there.path.length_m == pytest.approx(5.0, abs=0.02)
    assert back.path.length_m == pytest.approx(3.0, abs=0.02) and back.path.end_yaw_rad is None
    assert (*there.path.points_m[-1], there.path.end_yaw_rad) == pytest.approx((4, 2, math.pi / 2))
    round_about = plan(triangle, desk, kitchen, True, [Leg(0, 2.0, 2.5)])
    assert [leg[:3] for leg in round_about.legs] == [(0, 1, 0), (2, 5, 0), (1, 3, 2)]
    assert round_about.path.points_m[-1] == pytest.approx((4, 2), abs=1e-4)
    assert plan(triangle, desk, kitchen, True, [Leg(0, 2.0, 2.5), Leg(2, 1.0, 2.0)]) is None
    assert plan(replace(triangle, junctions=()), desk, kitchen, True) is None
    assert plan(triangle, desk, desk, True).path.length_m == 0


def test_a_goal_off_the_network_is_left_for_at_the_nearest_point(triangle):
    desk = triangle.find("desk")
    goal = nearest_to(triangle, desk, Pose(4.0, 1.0))
    assert goal[:2] == (1, pytest.approx(1.0))
    path = plan(triangle, desk, goal, False).path
    assert path.length_m == pytest.approx(5.0, abs=0.03) and path.points_m[-1] == pytest.approx(
        (5, 1)
    )


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda graph: graph.find("dsek"), "no place 'dsek': did you mean desk"),
        (lambda graph: graph.with_place("Desk", on(0, 2.0)), "already a place desk"),
        (lambda graph: graph.with_place("ku\u0308che ", on(0, 2.0)), "already a place küche"),
        (lambda graph: graph.with_place("living room", on(0, 2.0)), "cannot be a place's frame"),
        (lambda graph: graph.with_place("odom", on(0, 2.0)), "cannot be a place's frame"),
        (lambda graph: graph.with_place("", on(0, 2.0)), "cannot be a place's frame"),
        (
            lambda graph: graph.with_place("far", Spot(0, 2.0, Pose(2.0, -1.0))),
            "no route reaches far",
        ),
        (lambda graph: graph.with_place_renamed("desk", "küche"), "already a place"),
        (lambda graph: graph.without_place("home"), "not a marked place"),
        (lambda graph: graph.without_route(0), "no other route reaches desk"),
        (lambda graph: graph.without_route(3), "no route 4"),
        (
            lambda graph: replace(graph, junctions=graph.junctions[1:]).without_route(2),
            "reaches desk from küche",
        ),
    ],
)
def test_a_wrong_change_is_refused(triangle, change, words):
    with pytest.raises(RouteError, match=words):
        change(triangle)


def test_a_place_on_a_removed_route_moves_to_one_that_passes_it(triangle):
    graph = triangle.without_place("desk").with_place("corner", on(0, 3.9)).without_route(0)
    assert graph.find("küche") == on(0, 2.0) and len(graph.junctions) == 1
    assert graph.find("corner").pose == pytest.approx((0.0, 0.1, -math.pi / 2))
    assert list(dict(graph.with_place_renamed("küche", "kitchen").places)) == ["kitchen", "corner"]
