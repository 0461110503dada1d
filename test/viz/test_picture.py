import math
from dataclasses import replace

import numpy as np
import pytest

from ros2_vistars.viz import palette
from ros2_vistars.viz.picture import draw_step


def test_the_heading_is_marked_where_it_points(drive):
    step = replace(drive[-1][0], sensed=None, order=None, surroundings=None)
    camera = step.view.camera
    azimuth_rad = math.atan((camera.cx - camera.width / 4) / camera.focal_px)
    motion = replace(step.motion, azimuth_rad=azimuth_rad, elevation_rad=0.0)
    picture = draw_step(replace(step, motion=motion))
    view = picture[: picture.shape[1] * camera.height // camera.width]
    rows, columns = np.nonzero((view == palette.bgr(palette.HEADING)).all(axis=-1))
    assert columns.mean() / view.shape[1] == pytest.approx(0.25, abs=0.01)
    assert rows.mean() / view.shape[0] == pytest.approx(camera.cy / camera.height, abs=0.01)


def test_a_step_that_knows_nothing_has_the_same_size(drive):
    first = drive[0][0]
    idle = replace(first, steering=replace(first.steering, terms={}, chosen_rad=math.nan))
    assert draw_step(idle).shape == draw_step(drive[-1][0]).shape
