import math
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ros2_vistars.core.camera import Mount
from ros2_vistars.core.pose import Pose
from ros2_vistars.io.config_file import load_config
from ros2_vistars.sim.body import Body
from ros2_vistars.sim.scene import Material, Scene, Solid, patch, wall

MOUNT = Mount(0.1, 0.03)
poses = st.builds(Pose, st.floats(-0.4, 0.4), st.floats(-0.4, 0.4), st.floats(-3.2, 3.2))
sizes = st.floats(0.03, 0.5)

# The Burger, as points 2 mm apart.
X, Y = np.meshgrid(np.arange(-102, 39, 2) / 1000, np.arange(-89, 90, 2) / 1000)
INSIDE = (np.abs(Y) <= 0.07) | (np.abs(X) <= 0.033)


@given(poses, poses, sizes, sizes, st.booleans())
def test_clearance_matches_a_search_over_the_body(robot, place, length_m, width_m, is_round):
    solid = Solid(place, length_m, length_m if is_round else width_m, 0.3, round=is_round)
    outline = solid.outline().astype(np.float32)
    points = np.transpose(robot.to_world(X[INSIDE], Y[INSIDE]))
    slow_m = max(min(-cv2.pointPolygonTest(outline, point, True) for point in points), 0)
    fast_m = Body(Scene((solid,), Material()), MOUNT).clearance_m(robot, 0.0)
    assert fast_m == pytest.approx(slow_m, abs=0.004)


@pytest.mark.parametrize(("bottom_m", "touches"), [(0.18, True), (0.2, False)])
def test_the_body_passes_under_only_what_is_higher(bottom_m, touches):
    shelf = Solid(Pose(), 1.0, 1.0, 0.3, bottom_m=bottom_m)
    assert (Body(Scene((shelf,), Material()), MOUNT).clearance_m(Pose(), 0.0) == 0) == touches


@pytest.mark.parametrize(
    ("profile", "ahead_beside_behind_m"),
    [("waffle_pi", (0.076, 0.153, 0.205)), ("turtlebot4", (0.171, 0.171, 0.171))],
)
def test_the_body_of_a_profile_has_its_makers_size(profile, ahead_beside_behind_m):
    robot = load_config(Path(__file__).parents[2] / "config" / f"{profile}.yaml", []).robot
    scene = Scene((wall((1.03, -1), (1.03, 1), 1.0, Material()),), Material())
    body = Body(scene, MOUNT, robot)
    reach_m = [1 - body.clearance_m(Pose(yaw_rad=yaw), 0.0) for yaw in (0, math.pi / 2, math.pi)]
    assert reach_m == pytest.approx(ahead_beside_behind_m, abs=0.003)


def test_the_body_may_overhang_an_edge_until_a_wheel_is_over():
    body = Body(Scene((), Material(), holes=(patch(Pose(1.0), 2.0, 2.0),)), MOUNT)
    assert body.clearance_m(Pose(-0.01), 0.0) == pytest.approx(0.01)
    assert body.edge_m(Pose(-0.01, 0.0, 0.2)) == 0
