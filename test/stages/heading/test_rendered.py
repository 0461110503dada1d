import numpy as np
import pytest
from rooms import box, room, watch

from ros2_vistars.config import Config
from ros2_vistars.core.robot import Command
from ros2_vistars.evaluation.perception import heading_error


@pytest.mark.parametrize("turn_rad_s", [-0.3, 0.0, 0.5])
def test_spiral_templates_read_curvature_from_flow_alone(turn_rad_s):
    step, _ = watch(room(box(2.0)), Command(0.15, turn_rad_s), 40, odometry=False)
    assert step.motion.curvature_per_m == pytest.approx(turn_rad_s / 0.15, rel=0.2, abs=0.4)


def test_heading_on_kitti(data):
    clip = heading_error._kitti(Config(), data / "heading/kitti_straight")
    assert np.median(list(heading_error.errors_deg(clip, "mstd"))) < 1.2
