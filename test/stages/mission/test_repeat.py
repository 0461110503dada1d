"""Whole repeats in the built-in simulator, with flawed sensors and a new odometry origin."""

from dataclasses import replace

import pytest
from routes import BEND, SEED, repeated, taught, world_and_driver

from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Order, Sensed, State, Task
from ros2_vistars.core.robot import STOP
from ros2_vistars.evaluation.routes.trials import teach
from ros2_vistars.sim.routes import Leg, another_day, furnished
from ros2_vistars.sim.scene import Material, Solid, wall

SHAPES = {
    "there and back": (Leg(1.3), Leg(0.0, 3.14), Leg(1.3)),
    "loop": (Leg(0.5), Leg(1.3, 3.14), Leg(0.8), Leg(1.3, 3.14), Leg(0.3)),
    "crossing": (Leg(1.0), Leg(1.9, 4.71), Leg(1.0)),
}


def day(start):
    return replace(another_day(taught().course, SEED), start=start)


def test_a_displaced_start_in_other_light_is_soon_on_the_path():
    outcome, rms_m = repeated(taught(), day(Pose(-0.1, 0.22, -0.26)))
    assert outcome.success and outcome.miss_m < 0.08 and rms_m < 0.07


@pytest.mark.parametrize("shape", SHAPES)
def test_no_short_cut_is_taken(shape):
    lesson = taught(SHAPES[shape])
    outcome, rms_m = repeated(lesson, replace(lesson.course.scene, start=Pose(-0.1)))
    assert outcome.success and rms_m < 0.03
    assert outcome.distance_m > 0.93 * sum(leg.length_m for leg in SHAPES[shape])


def test_a_new_box_is_driven_round():
    lesson = taught((Leg(3.5),))
    scene, box = (
        lesson.course.scene,
        Solid(Pose(1.8), 0.25, 0.25, 0.4, Material(0.5, "blotches", 0.5)),
    )
    outcome, rms_m = repeated(lesson, replace(scene, solids=(*scene.solids, box)))
    assert outcome.success and rms_m > 0.1


def test_a_hairpin_inside_a_new_box_is_cut_off():
    lesson = taught((Leg(2.0), Leg(0.0, 2.95), Leg(2.0)))
    scene, box = lesson.course.scene, Solid(Pose(1.9), 0.4, 0.4, 0.4, Material(0.8))
    outcome, _ = repeated(lesson, replace(scene, solids=(*scene.solids, box)))
    assert outcome.success and outcome.time_s < 25


def test_a_box_that_half_hides_the_start_is_driven_round():
    lesson = taught((Leg(3.5),), seed=3005)
    scene, box = another_day(lesson.course, 3005), Solid(Pose(1.0), 0.3, 0.5, 0.1, Material(0.6))
    outcome, _ = repeated(lesson, replace(scene, solids=(*scene.solids, box)), seed=3005)
    assert outcome.success


def test_a_walled_in_route_is_never_arrived_at():
    lesson, bricks = taught((Leg(3.5),)), Material(0.5, "bricks", 0.5)
    scene = replace(lesson.course.scene, time_limit_s=150.0)
    shut = replace(scene, solids=(*scene.solids, wall((2.0, -1.3), (2.0, 1.3), 1.0, bricks)))
    assert repeated(lesson, shut).outcome.ending in ("blocked", "lost")


def test_joining_part_way_while_facing_away():
    start = Pose(*taught().course.poses()[-60]).then(Pose(0.0, 0.05, 2.5))
    outcome, _ = repeated(taught(), day(start))
    assert outcome.success and outcome.distance_m < 1.6


def test_a_repeat_at_the_end_stays_there():
    outcome, _ = repeated(taught(), day(taught().end))
    assert outcome.success and outcome.distance_m < 0.15


def test_a_repeat_does_not_set_off_on_a_black_view():
    world, driver = world_and_driver(day(Pose()), 1)
    for _ in range(10):  # it knows where it is, and would set off at once
        driver.step(world.step(STOP), Order(1, route=taught().route))
    for _ in range(10):
        sensed = world.step(STOP)
        black = replace(sensed, frame=replace(sensed.frame, image=sensed.frame.image * 0))
        command, status = driver.step(black, Order(2, Task.REPEAT, route=taught().route))
        assert (command, status.state) == (STOP, State.BLIND)


def test_another_room_is_lost_without_a_step():
    outcome, _ = repeated(taught(), furnished(SEED + 3, BEND))
    assert outcome.ending == "lost" and outcome.distance_m < 0.05


def test_a_knocked_camera_still_finds_the_way():
    assert repeated(taught(), day(Pose()), pitch_rad=0.03, yaw_rad=0.02).outcome.success


def test_another_room_with_the_same_floor_is_not_the_route():
    scene = replace(furnished(SEED + 1, BEND), floor=taught().course.scene.floor)
    outcome, _ = repeated(taught(), scene)
    assert outcome.ending == "lost" and outcome.distance_m < 1.5


def test_a_route_taught_with_no_odometry_can_be_driven():
    lesson = taught((Leg(1.0), Leg(0.8, 0.8)))
    world, driver = world_and_driver(lesson.course.scene, 0)
    with_odometry = world.step
    world.step = lambda command: Sensed(with_odometry(command).frame)
    teach(world, lesson.course, driver)
    lesson = lesson._replace(route=driver.pipeline.taught())
    assert (
        lesson.route.routes[0].by_frames and repeated(lesson, lesson.course.scene).outcome.success
    )
