"""The mount learns only while it can, stays within its limits, and recovers."""

from dataclasses import replace

import numpy as np
import pytest
import yaml
from rooms import AHEAD, room, watch

from ros2_vistars.config import Config
from ros2_vistars.core.camera import Mount
from ros2_vistars.core.records import Sensed
from ros2_vistars.core.robot import STOP
from ros2_vistars.evaluation.perception.footage import film, motions
from ros2_vistars.io.recording import open_recording
from ros2_vistars.sim.rig import Rig
from ros2_vistars.stages.heading.mount import ANGLE_LIMIT_RAD, MountTracker

GIVEN = Mount(0.1, 0.04, 0.1)


def replayed(path, camera, odometry=True):
    config = Config().updated({f"camera.{key}": value for key, value in camera.items()})
    with open_recording(path, config) as recording:
        seen = list(motions(config, (s if odometry else Sensed(s.frame) for s in recording)))
    assert not any(motion.stalled or motion.fault for motion in seen)
    mounts, given = np.array([motion.mount for motion in seen]), config.camera.mount
    return np.abs(mounts[:, 0] / given.height_m - 1).max(), np.abs(mounts - given)[:, 2:].max(0)


def show(tracker, mount, times):
    for _ in range(times):
        tracker.see_floor(mount.floor() * GIVEN.height_m, 1e5 * np.eye(3), 0.0)


@pytest.mark.parametrize("seed", [2, 3])
def test_the_floor_corrects_a_mount_that_was_measured_badly(seed):
    rig = Rig.draw(seed)
    true = rig.mount
    told = {"camera.pitch_rad": true.pitch_rad + 0.05, "camera.height_m": true.height_m * 0.85}
    mount = watch(room(), frames=80, rig=rig, settings=told)[0].motion.mount
    assert mount[2:] == pytest.approx(true[2:], abs=0.008)
    assert mount.height_m == pytest.approx(true.height_m, rel=0.05)


@pytest.mark.parametrize(
    ("case", "camera"),
    [
        ("camera_first", {"height_m": 0.14, "forward_m": 0.05, "pitch_rad": 0.08}),
        ("bumper_in_view", {}),
    ],
)
def test_neither_a_late_base_nor_a_bumper_misleads_it(data, case, camera):
    height, angles_rad = replayed(data / "cases" / case, camera)
    assert height < 0.1
    assert angles_rad.max() < 0.02


@pytest.mark.parametrize("odometry", [True, False])
@pytest.mark.parametrize(("name", "angles"), [("varnished_wood", 3), ("low_wall", 2)])
def test_it_holds_on_real_floors(data, name, angles, odometry):
    """The camera of `low_wall` is panned by several degrees, which its config leaves out."""
    folder = data / "footage" / name
    camera = yaml.safe_load((folder / "config.yaml").read_text())["camera"]
    height, angles_rad = replayed(folder / "drive", camera, odometry)
    assert height < 0.25
    assert np.degrees(angles_rad[:angles]).max() < 3


def test_it_learns_nothing_and_sees_no_travel_at_rest_with_no_odometry():
    rig = Rig.draw(1)
    config = rig.told(Config())
    for motion in motions(config, (Sensed(shot.frame) for shot in film(room(), rig, STOP, 15))):
        assert motion.mount == config.camera.mount
        assert not motion.travel_m.any()


def test_it_recovers_from_a_wrong_state_that_it_was_sure_of():
    tracker = MountTracker(GIVEN)
    show(tracker, GIVEN._replace(pitch_rad=0.25, height_m=0.14), 300)
    show(tracker, GIVEN, 50)
    assert tracker.mount == pytest.approx(GIVEN, abs=0.01)


def test_it_stops_at_its_limit_and_says_so():
    tracker = MountTracker(GIVEN)
    show(tracker, GIVEN._replace(pitch_rad=0.38), 100)
    assert tracker.at_limit
    assert tracker.mount.pitch_rad == pytest.approx(GIVEN.pitch_rad + ANGLE_LIMIT_RAD)
    show(tracker, GIVEN, 3)
    assert not tracker.at_limit


def test_a_wall_is_not_taken_for_the_floor():
    tracker = MountTracker(GIVEN)
    show(tracker, GIVEN._replace(pitch_rad=1.4, height_m=0.3), 100)
    assert tracker.mount == GIVEN


def test_wheels_that_turn_while_the_view_stands_still_are_a_stall():
    rig = Rig.draw(1)
    frames = []
    for still, rolling in zip(
        film(room(), rig, STOP, 20), film(room(), rig, AHEAD, 20), strict=True
    ):
        frames.append(replace(still.sensed, odometry=rolling.sensed.odometry))
    seen = list(motions(rig.told(Config()), frames))
    assert all(motion.stalled for motion in seen[-5:])
    assert seen[-1].mount == rig.told(Config()).camera.mount
