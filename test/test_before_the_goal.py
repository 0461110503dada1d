"""Whatever happens to a standing robot before its goal, it then drives as well as a fresh one."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from rooms import box, room

from ros2_vistars.config import Config
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Gyro, Order
from ros2_vistars.core.robot import STOP
from ros2_vistars.evaluation.drives.drivers import PipelineDriver
from ros2_vistars.evaluation.episode import run_episode
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.rig import Rig, Starts
from ros2_vistars.sim.scene import Material


def standing(world, seconds):
    return (world.step(STOP) for _ in range(round(seconds * world.rig.rate_hz)))


def retouched(sensed, image):
    return replace(sensed, frame=replace(sensed.frame, image=image))


def odometry_drops_out(world, rng):
    return (replace(sensed, odometry=()) for sensed in standing(world, rng.uniform(0.3, 3)))


def gyro_drops_out(world, rng):
    return (replace(sensed, gyro=()) for sensed in standing(world, rng.uniform(0.3, 3)))


def camera_drops_out(world, rng):
    missed = list(standing(world, rng.uniform(0.3, 3)))
    odometry, gyro = sum((s.odometry for s in missed), ()), sum((s.gyro for s in missed), ())
    yield replace(missed[-1], odometry=odometry, gyro=gyro)


def a_hand_waves(world, rng):
    skin = cv2.resize(rng.integers(120, 200, (12, 16), np.uint8), (320, 240))
    for index, sensed in enumerate(standing(world, rng.uniform(1, 3))):
        x = round(160 + 150 * math.sin(index / 5))
        hand = cv2.ellipse(np.zeros_like(skin), (x, 150), (90, 140), 0, 0, 360, 1, -1)
        yield retouched(sensed, np.where(hand, np.roll(skin, x, axis=1), sensed.frame.image))


def the_light_is_switched(world, rng):
    for gain in (rng.uniform(0.01, 0.2), 2.5):  # the exposure takes a moment to follow
        for sensed in standing(world, rng.uniform(0.3, 1.5)):
            yield retouched(sensed, cv2.convertScaleAbs(sensed.frame.image, alpha=gain))


def it_is_carried(world, rng, to=None):
    """The wheels feel nothing of it; the gyro does, and the picture sways."""
    to = to or Pose(*rng.uniform((-1, -1, -math.pi), (0.6, 1, math.pi)))
    poses = np.linspace(world.truth.pose, to, 40)
    for index, pose in enumerate(poses.tolist()):
        world.truth = world.truth._replace(pose=Pose(*pose))
        sensed = world.step(STOP)
        gyro = tuple(Gyro(g.stamp_s, 20 * (poses[1, 2] - poses[0, 2])) for g in sensed.gyro)
        sway = cv2.getRotationMatrix2D((0, 120), 8 * math.sin(index * math.tau / 39), 1.0)
        image = cv2.warpAffine(sensed.frame.image, sway, (320, 240), borderMode=cv2.BORDER_REFLECT)
        yield replace(retouched(sensed, image), gyro=gyro)


MISHAPS = (
    odometry_drops_out,
    gyro_drops_out,
    camera_drops_out,
    a_hand_waves,
    the_light_is_switched,
    it_is_carried,
)


@pytest.mark.parametrize("seed", range(4))
def test_any_mix_of_mishaps_leaves_the_robot_still_and_then_able_to_drive(seed):
    rng, rig = np.random.default_rng(seed), Rig.draw(seed)
    rig = replace(rig, flaws=replace(rig.flaws, starts=Starts.draw(seed)))
    obstacle = box(1.0, material=Material(0.5, "bricks", 0.5))
    scene = room(obstacle, goal_m=(2.0, 0.0), start=Pose(0.6), time_limit_s=40.0)
    world, driver = BuiltinWorld(scene, rig), PipelineDriver(rig.told(Config()))
    events = [MISHAPS[index](world, rng) for index in rng.permutation(len(MISHAPS))[:4]]
    events.insert(rng.integers(5), standing(world, 120.0 if seed == 0 else 2.0))
    events += [it_is_carried(world, rng, Pose()), standing(world, 0.5)]

    assert {driver.step(sensed, Order())[0] for event in events for sensed in event} == {STOP}
    assert run_episode(world, driver).ending == "arrived"
