"""A blank face whose lower edge is at the camera's own height, over a leg."""

import numpy as np
import pytest
from rooms import PLAIN, box, room, watch

from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Material

EDGE_M = Rig.draw(1).mount.height_m
LEG = box(1.5, width_m=0.04, material=Material(0.1), top_m=EDGE_M)


def roofs_m(*solids):
    scene = room(*solids, floor=Material(0.4), walls=Material(0.55))
    return watch(scene, frames=21)[0].segments.observation.roof_m


def test_a_leg_that_ends_at_a_blank_face_puts_a_roof_over_the_whole_face():
    roof_m = roofs_m(LEG, box(1.2, width_m=0.8, material=PLAIN, bottom_m=EDGE_M))
    assert np.isfinite(roof_m).sum() > 20
    assert roof_m.min() < 1.0


@pytest.mark.parametrize(
    "solids",
    [
        [LEG],
        [box(1.2, width_m=0.8, material=PLAIN)],
        [
            box(1.5, width_m=0.04, material=Material(0.1), top_m=0.3),
            box(1.45, width_m=0.8, material=PLAIN, bottom_m=0.3, top_m=0.6),
        ],
    ],
    ids=["a post", "a box", "a table that the robot fits under"],
)
def test_other_things_have_no_roof(solids):
    assert np.isinf(roofs_m(*solids)).all()
