import numpy as np
import pytest

from ros2_vistars.core.obstacles import Kind
from ros2_vistars.stages.segmentation import channels
from ros2_vistars.stages.segmentation.blanks import BlankRays
from ros2_vistars.stages.segmentation.polar import FEET, RAYS, ROWS


def sees_a_wall(blanks, brightness):
    planes = np.ones((channels.COUNT, ROWS, RAYS), np.float32)
    planes[channels.BRIGHTNESS] = brightness
    log_odds = np.full((len(FEET), len(Kind), RAYS), -9.0, np.float32)
    blanks.settle(log_odds, planes, 8)
    return bool(log_odds.max() > 0)


@pytest.mark.parametrize(("texture", "is_wall"), [(0.0, False), (0.3, True)])
def test_a_blank_that_fills_the_view_is_a_wall_if_the_floor_has_had_a_texture(texture, is_wall):
    blanks, rng = BlankRays(), np.random.default_rng(0)
    for _ in range(20):
        under_a_dark_wall = 4 + rng.normal(0, texture, (ROWS, RAYS))
        under_a_dark_wall[:20] = 3
        assert not sees_a_wall(blanks, under_a_dark_wall)
    but_for_a_corner = np.full((ROWS, RAYS), 4.0)
    but_for_a_corner[:20, :3] = 3
    assert sees_a_wall(blanks, but_for_a_corner) == is_wall
