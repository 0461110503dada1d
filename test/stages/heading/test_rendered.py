import numpy as np
import pytest
from rooms import box, room, watch

from ros2_vistars.config import Config
from ros2_vistars.core.robot import Command
from ros2_vistars.evaluation.perception import heading_error
from ros2_vistars.sim.rig import Rig


@pytest.mark.parametrize("seed", [2, 3])
def test_the_floor_corrects_a_mount_that_was_measured_badly(seed):
    rig = Rig.draw(seed)
    true = rig.mount
    told = {"camera.pitch_rad": true.pitch_rad + 0.05, "camera.height_m": true.height_m * 0.85}
    mount = watch(room(), frames=80, rig=rig, settings=told)[0].motion.mount
    assert mount[2:] == pytest.approx(true[2:], abs=0.008)
    assert mount.height_m == pytest.approx(true.height_m, rel=0.05)


@pytest.mark.parametrize("turn_rad_s", [-0.3, 0.0, 0.5])
def test_spiral_templates_read_curvature_from_flow_alone(turn_rad_s):
    step, _ = watch(room(box(2.0)), Command(0.15, turn_rad_s), 40, odometry=False)
    assert step.motion.curvature_per_m == pytest.approx(turn_rad_s / 0.15, rel=0.2, abs=0.4)


def test_heading_on_kitti(data):
    clip = heading_error._kitti(Config(), data / "heading/kitti_straight")
    assert np.median(list(heading_error.errors_deg(clip, "mstd"))) < 1.2
