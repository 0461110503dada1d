import math
from dataclasses import replace

import numpy as np
import pytest

from ros2_vistars.config import Config
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.sim.base import obeyed
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Material, Scene, wall
from ros2_vistars.sim.suites import make_scene

AHEAD = Command(0.2, 0.0)


def drive(world, command, frames):
    return [world.step(command) for _ in range(frames)]


def test_a_seed_repeats_to_the_bit_and_another_differs():
    first, again, other = (
        drive(BuiltinWorld(make_scene("textured", 0), Rig.draw(seed)), AHEAD, 3)[-1]
        for seed in (5, 5, 6)
    )
    assert np.array_equal(first.frame.image, again.frame.image)
    assert first.odometry == again.odometry != other.odometry
    assert not np.array_equal(first.frame.image, other.frame.image)


def test_at_a_wall_the_body_stops_while_odometry_counts_on():
    scene = Scene((wall((0.23, -1), (0.23, 1), 1.0, Material()),), Material())
    world = BuiltinWorld(scene, Rig())
    drive(world, AHEAD, 40)
    assert world.truth.contact
    assert world.truth.pose.x_m == pytest.approx(0.2 - 0.042, abs=0.01)
    assert world.truth.odometry.x_m == pytest.approx(0.4)
    drive(world, Command(-0.1, 0.0), 2)
    assert not world.truth.contact


@pytest.mark.parametrize("rate_hz", [10.0, 20.0, 30.0])
def test_odometry_keeps_its_own_clock_and_drifts_a_little(rate_hz):
    rig = Rig.draw(3, rate_hz=rate_hz)
    world = BuiltinWorld(Scene((), Material()), rig)
    sensed = drive(world, Command(0.15, 0.3), int(2 * rate_hz))
    readings = [reading for step in sensed for reading in step.odometry]
    np.testing.assert_allclose(np.diff([reading.stamp_s for reading in readings]), 0.05)
    assert len(readings) == 40
    assert not {reading.stamp_s for reading in readings} & {s.frame.stamp_s for s in sensed}
    assert sensed[-1].frame.stamp_s - world.exposure.time_s == pytest.approx(0.025)
    assert world.truth.pose.yaw_rad == pytest.approx(0.3 * (2 - rig.flaws.latency_s))
    counted = world.truth.odometry.since(rig.flaws.odometry_start)
    assert 1e-4 < math.dist(counted, world.truth.pose) < 0.02
    assert np.mean([g.yaw_rad_s for s in sensed[2:] for g in s.gyro]) == pytest.approx(
        0.3, abs=5e-3
    )


@pytest.mark.parametrize(
    ("command", "motion"),
    [
        (Command(0.129, -0.299), (0.12, -0.29)),
        (Command(0.07, 0.009), (0.07, 0.0)),
        (Command(0.22, 0.0), (0.2097, 0.0)),
        (Command(0.2, 1.0), (0.16485, 0.560625)),
        (Command(math.nan, 0.0), STOP),
    ],
)
def test_the_base_truncates_commands_and_limits_each_wheel(command, motion):
    assert obeyed(command, Rig.draw(0).flaws) == pytest.approx(motion)


def test_exposure_hunts_and_some_frames_are_black():
    rig = Rig.draw(0)
    rig = replace(rig, flaws=replace(rig.flaws, black_share=0.2))
    world = BuiltinWorld(make_scene("plain", 0), rig)
    means = np.array([sensed.frame.image.mean() for sensed in drive(world, STOP, 60)])
    assert 4 < (means == 0).sum() < 24
    assert 1.15 < means.max() / means[means > 0].min() < 1.35
    assert world.truth.pose == Pose()


@pytest.mark.parametrize("seed", range(5))
def test_the_stack_is_told_a_slightly_wrong_mount(seed):
    rig, ideal = Rig.draw(seed), Rig.draw(seed, flaws=False)
    told = rig.told(Config()).camera.mount
    assert 0.03 < abs(told.height_m / rig.mount.height_m - 1) < 0.07
    assert all(
        0.6 < abs(math.degrees(a - b)) < 1.4 for a, b in zip(told[2:], rig.mount[2:], strict=True)
    )
    assert ideal.told(Config()).camera.mount == ideal.mount
    optical = rig.body_rays() @ rig.mount.rotation()
    landed = rig.lens.project(optical[..., :2] / optical[..., 2:])
    np.testing.assert_allclose(landed, rig.pixels(), atol=1e-3)
