"""Drives over a route graph in the built-in simulator, with flawed sensors."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from routes import SEED, branched, taught, world_and_driver

from ros2_vistars.config import Config
from ros2_vistars.core.errors import RouteError
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Order, State, Task
from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.evaluation.drives.drivers import PipelineDriver
from ros2_vistars.evaluation.episode import first_order, run_episode
from ros2_vistars.evaluation.routes.errands import visit
from ros2_vistars.evaluation.routes.trials import teach
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.event_world import EventWorld, fitted
from ros2_vistars.sim.routes import Course, Leg, furnished, relit, rig_for
from ros2_vistars.sim.scene import Material, Solid, wall

SERIALS = itertools.count(1)


def to(place, graph, goal_m=(0.0, 0.0)):
    return Order(next(SERIALS), Task.VISIT, goal_m, graph, yaw_rad=0.0, place=place)


def robot_at(start, lesson=None, solids=()):
    scene = relit((lesson or taught()).course.scene, SEED)
    return world_and_driver(replace(scene, start=start, solids=(*scene.solids, *solids)), 1)


def test_the_first_way_home_looks_back_and_the_second_need_not():
    lesson, reasons = taught((Leg(3.5),)), [set(), set()]
    graph = lesson.route
    for said in reasons:
        world, driver = robot_at(lesson.end, lesson)
        watch = lambda _: said.add(driver.last.intent.status.reason.split(", ")[-1])  # noqa: B023, E731
        assert visit(world, driver, to("home", graph), Pose(), watch).is_exact
        graph = driver.pipeline.routes.graph
    assert "looking back" in reasons[0] - reasons[1]
    assert 12 < len(graph.routes[0].homeward) < 25


def test_on_events_a_look_back_drives_a_little_and_so_finds_the_way_home():
    legs = (Leg(2.6),)
    course = Course(furnished(SEED, legs), legs)
    rigs = [fitted(rig_for(SEED, day, rate_hz=10.0), "events") for day in (0, 1)]
    world, driver = (
        EventWorld(BuiltinWorld(course.scene, rigs[0])),
        PipelineDriver(rigs[0].told(Config())),
    )
    teach(world, course, driver)
    graph, end, advances = driver.pipeline.taught(), world.truth.pose, []
    world, driver = (
        EventWorld(BuiltinWorld(course.scene, rigs[1])),
        PipelineDriver(rigs[1].told(Config())),
    )
    assert visit(world, driver, to("end", graph), end).miss_m < 0.1
    back = visit(
        world,
        driver,
        to("home", graph),
        Pose(),
        lambda _: advances.append(driver.last.cue.advances),
    )
    assert back.outcome.success and back.miss_m < 0.1 and any(advances)


def test_it_wakes_beside_a_branch_and_crosses_the_junction():
    graph, desk = branched()
    world, driver = robot_at(Pose(*taught().course.poses()[-45]).then(Pose(0.0, 0.33, 2.0)))
    errand = visit(world, driver, to("desk", graph), desk)
    assert errand.is_exact and errand.outcome.distance_m < 3.8


def test_a_goal_beside_a_place_is_reached_off_the_route():
    world, driver = robot_at(Pose())
    assert (
        visit(world, driver, to("home", taught().route, (1.2, -0.6)), Pose(1.2, -0.6)).miss_m < 0.1
    )


def carry(world, to):
    """Neither the wheels nor the gyro feel it."""
    world.truth = world.truth._replace(pose=to)


def test_a_robot_that_was_carried_between_orders_finds_itself_again():
    lesson = taught()
    world, driver = robot_at(Pose(0.1))
    assert visit(world, driver, to("home", lesson.route, (0.5, 0.0)), Pose(0.5)).is_exact
    carry(world, Pose(*lesson.course.poses()[-40]).then(Pose(0.0, 0.1, 1.0)))
    errand = visit(world, driver, to("end", lesson.route), lesson.end)
    assert errand.is_exact and errand.outcome.distance_m < 1.1


def test_a_robot_that_was_carried_off_the_routes_stays_put():
    graph = taught().route
    world, driver = robot_at(Pose(0.1))
    facing_away = replace(to("home", graph, (0.5, 0.0)), yaw_rad=3.0)
    assert visit(world, driver, facing_away, Pose(0.5, 0.0, 3.0)).is_exact
    carry(world, Pose(-0.6, -0.7, 1.0))
    outcome = visit(world, driver, to("end", graph), taught().end).outcome
    assert outcome.ending == "lost" and outcome.distance_m < 0.02


def test_a_robot_that_is_moved_along_its_route_in_mid_drive_recovers():
    lesson = taught((Leg(6.0),))
    (world, driver), moved = robot_at(Pose(), lesson), []

    def watch(truth):
        if truth.pose.x_m > 1.5 and not moved:
            moved.append(carry(world, Pose(0.7, 0.1)))

    assert visit(world, driver, to("end", lesson.route), lesson.end, watch).is_exact and moved


def test_a_place_on_a_route_that_is_not_joined_is_refused():
    world, driver = robot_at(Pose(1.2, 0.3, 1.5))
    outcome = visit(world, driver, to("desk", replace(branched()[0], junctions=())), Pose()).outcome
    assert "no route reaches desk" in outcome.reason and outcome.distance_m == 0


def test_a_shut_way_is_given_up_for_another():
    lesson = taught(
        (
            Leg(2.4),
            Leg(0.0, 1.57),
            Leg(1.6),
            Leg(0.0, 1.57),
            Leg(2.4),
            Leg(0.0, 1.57),
            Leg(1.6),
            Leg(0.0, 1.57),
            Leg(0.8),
        )
    )
    route, bricks = lesson.route.routes[0], Material(0.5, "bricks", 0.5)
    corner = np.abs(route.outward.along_m - 3.2).argmin()
    spot = lesson.route.find("home")._replace(
        along_m=3.2, pose=Pose(*route.outward.poses[corner].tolist())
    )
    world, driver = robot_at(Pose(), lesson, [wall((1.5, -1.3), (1.5, 0.9), 0.12, bricks)])
    errand = visit(world, driver, to("side", lesson.route.with_place("side", spot)), Pose(2.4, 0.8))
    assert errand.outcome.ending in ("arrived", "missed") and errand.miss_m < 0.25


def test_a_changed_view_is_relearnt_only_by_a_drive_that_arrives():
    def repeat(graph):  # the screen hides too much for a robot that expects no start to wake here
        return Order(next(SERIALS), Task.REPEAT, route=graph)

    lesson = taught((Leg(3.5),))
    screen = Solid(Pose(4.1), 0.1, 2.2, 1.5, Material(0.5, "blotches", 0.6, seed=2))
    graph, familiarities = lesson.route, []
    world, driver = robot_at(Pose(), lesson, [screen])
    world.scene = replace(world.scene, time_limit_s=12.0)
    assert visit(world, driver, repeat(graph), lesson.end).outcome.ending == "timeout"
    assert driver.pipeline.routes.graph is graph
    for _ in range(2):
        (world, driver), seen = robot_at(Pose(), lesson, [screen]), []
        watch = lambda _: seen.append(driver.last.cue.familiarity)  # noqa: B023, E731
        assert visit(world, driver, repeat(graph), lesson.end, watch).is_exact
        graph = driver.pipeline.routes.graph
        familiarities.append(np.nanmean(seen))
    changed = (graph.routes[0].outward.kinds != lesson.route.routes[0].outward.kinds).mean(
        axis=(1, 2)
    )
    assert familiarities[1] > familiarities[0] + 0.02 and 0 < changed.max() < 0.55


def test_it_learns_and_is_marked_while_it_drives_to_a_goal():
    world, driver = world_and_driver(replace(taught().course.scene, goal_m=(1.1, 0.0)), 0)
    driver.pipeline.routes.begin_teaching()
    driver.pipeline.routes.mark("dock")
    assert run_episode(
        world, driver, order=replace(first_order(world), serial=0, teaching=True)
    ).success
    graph = driver.pipeline.taught()
    assert graph.length_m == pytest.approx(1.05, abs=0.1) and graph.find("dock").along_m == 0


def test_a_place_is_marked_on_a_known_route_but_not_elsewhere():
    world, driver = robot_at(Pose(0.1))
    order = Order(1, route=taught().route)
    driver.step(world.step(STOP), order)
    with pytest.raises(RouteError, match="no known route reaches hall"):
        driver.pipeline.routes.mark("hall")
    while world.truth.pose.x_m < 0.9:
        _, status = driver.step(world.step(Command(0.2, 0.0)), order)
    driver.pipeline.routes.mark("hall")
    spot = driver.pipeline.routes.graph.find("hall")
    assert status.state is State.IDLE and spot.along_m == pytest.approx(0.9, abs=0.06)
