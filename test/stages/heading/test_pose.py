"""The corrected pose, against the simulator's truth."""

import functools
import math
from dataclasses import replace

import pytest
from rooms import AHEAD, box, room

from ros2_vistars.config import Config
from ros2_vistars.core.records import Order, Task
from ros2_vistars.core.robot import STOP
from ros2_vistars.evaluation.drives.drivers import PipelineDriver
from ros2_vistars.evaluation.perception.footage import motions
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.rig import Rig, Slip
from ros2_vistars.stages.heading.drift import DriftFilter, Turns

ONE_WHEEL, BOTH_WHEELS = Slip(0.7, 1.0, 0.0, 1.0), Slip(0.7, 1.0, 0.0, 0.0)


def world_with(**flaws):
    rig = Rig.draw(1)
    return BuiltinWorld(room(box(2.0, 1.0)), replace(rig, flaws=replace(rig.flaws, **flaws)))


@functools.cache
def drive(frames, **flaws):
    world = world_with(**flaws)
    start = world.truth.odometry
    return world, start, [world.step(AHEAD) for _ in range(frames)]


def error(frames, gyro_gain=1.0, settings=None, **flaws):
    world, start, sensed = drive(frames, **flaws)

    def with_gyro(each):
        gyro = tuple(g._replace(yaw_rad_s=g.yaw_rad_s * gyro_gain) for g in each.gyro)
        return replace(each, gyro=gyro if gyro_gain else ())

    *_, motion = motions(world.rig.told(Config()).updated(settings or {}), map(with_gyro, sensed))
    miss = motion.pose.since(start).since(world.truth.pose)
    return math.hypot(miss.x_m, miss.y_m), abs(miss.yaw_rad)


@pytest.mark.parametrize("gyro_gain", [1.0, 0.0, 57.3, -1.0], ids=str)
def test_a_slipping_wheel_is_corrected_with_a_good_gyro_a_bad_one_or_none(gyro_gain):
    miss_m, miss_rad = error(50, gyro_gain, slip=ONE_WHEEL)
    assert miss_m < 0.03
    assert miss_rad < 0.04


def test_wheels_that_both_spin_move_the_pose_nowhere():
    assert error(50, slip=BOTH_WHEELS)[0] < 0.04


def test_without_the_correction_the_pose_is_odometrys():
    assert error(50, settings={"heading.correct_pose": False}, slip=ONE_WHEEL)[1] > 1


def test_a_veer_that_wheels_and_gyro_share_is_seen_by_the_camera():
    assert error(200, shared_veer_rad_per_m=0.03)[1] < 0.015  # of 0.06


def test_the_filter_keeps_correcting_a_learned_veer_in_the_dark():
    drift, total_rad = DriftFilter(), 0.0
    for camera_rad in [-3e-4] * 500 + [math.nan] * 500:
        total_rad += drift.step(Turns(0.01, 3e-4, 0.05, 0.0, math.nan, camera_rad, 1e-8, 0.0))[0]
    assert total_rad == pytest.approx(-0.3, rel=0.05)


@pytest.mark.parametrize("in_map", [True, False])
def test_a_goal_keeps_the_meaning_of_its_frame_after_a_slip(in_map):
    world = world_with(slip=Slip(1.0, 0.6, 0.0, 1.0))
    goal_m = world.truth.odometry.to_world(0.7, 0.0)
    driver, command = PipelineDriver(world.rig.told(Config())), STOP
    for _ in range(300):
        command, _ = driver.step(world.step(command), Order(1, Task.GOAL, goal_m, in_map=in_map))
        if not driver.pipeline.executive.driving:
            break
    assert (world.truth.pose.distance_m(0.7, 0.0) < 0.15) == in_map
    assert (world.truth.odometry.distance_m(*goal_m) < 0.15) != in_map
