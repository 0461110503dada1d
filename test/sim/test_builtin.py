import math
from dataclasses import replace

import numpy as np
import pytest

from ros2_vistars.config import Config
from ros2_vistars.core.camera import Lens
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.sim.base import obeyed
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.rig import Flaws, Rig, Slip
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
    assert obeyed(command, Rig.draw(0)) == pytest.approx(motion)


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


def test_a_harsh_robots_sensors_start_in_every_order():
    orders = set()
    for seed in range(40):
        rig = Rig.draw(seed, lens=Lens.ideal(32, 24, 62.2), harsh=True)
        world = BuiltinWorld(Scene((), Material()), rig)
        sensed = [world.step(STOP)]
        while world.truth.time_s < world.ready_s:
            sensed.append(world.step(STOP))
        odometry, gyro = (
            next(reading.stamp_s for step in sensed for reading in getattr(step, name))
            for name in ("odometry", "gyro")
        )
        first_s = (sensed[0].frame.stamp_s, odometry, gyro)
        assert first_s == pytest.approx(rig.flaws.starts, abs=0.08)
        orders.add(tuple(np.argsort(first_s)))
    assert len(orders) == 6


def test_slip_and_a_shared_veer_fool_the_robots_own_senses():
    flaws = Flaws(slip=Slip(0.49, 0.5), shared_veer_rad_per_m=0.1)
    world = BuiltinWorld(Scene((), Material()), Rig(flaws=flaws))
    sensed = drive(world, AHEAD, 30)
    assert world.truth.pose == pytest.approx((0.2, 0.0, 0.0))
    assert world.truth.odometry == pytest.approx((0.3, 0.0045, 0.03), abs=1e-3)
    assert sensed[-1].gyro[0].yaw_rad_s == pytest.approx(0.02)


def test_each_flaw_of_a_cheap_camera_marks_the_picture():
    def picture(**flaws):
        world = BuiltinWorld(make_scene("textured", 0), Rig(flaws=Flaws(readout_s=0.02, **flaws)))
        return drive(world, Command(0.0, 1.0), 2)[-1].frame.image.astype(float)

    def roughness(image, axis):
        return np.abs(np.diff(image[:100], axis=axis)).mean()

    clean, blurred = picture(), picture(exposure_s=0.025)
    assert roughness(blurred, 1) / roughness(clean, 1) < 0.7 * roughness(blurred, 0) / roughness(
        clean, 0
    )
    bands = picture(flicker=0.05).mean(axis=1) / clean.mean(axis=1)
    assert np.abs(np.fft.rfft(bands - 1)).argmax() == 2  # cycles of 100 Hz in the readout
    steps = np.abs(np.diff(picture(jpeg_quality=20), axis=1))
    assert steps[:, 7::8].mean() > 1.2 * steps[:, 3::8].mean()
    changed = (picture(body_in_view=0.1) != clean).any(axis=1)
    assert changed.argmax() == pytest.approx(216, abs=3)
