import math

import numpy as np
import pytest
from rooms import PLAIN, TEXTURED, box, room, watch

from ros2_vistars.core.obstacles import Label
from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Material, Walker, cylinder
from ros2_vistars.stages.segmentation import differential
from ros2_vistars.stages.segmentation.cues import cues
from ros2_vistars.stages.segmentation.looming import LoomingFilter

DARK = Material(0.25)


def ahead_m(step):
    scan = step.segments.scan
    return np.fmin.reduce(scan.obstacle_m[np.abs(scan.bearing_rad) < 0.1]) + scan.forward_m


@pytest.mark.parametrize(
    "scene",
    [
        room(box(1.0)),
        room(box(1.0, material=PLAIN)),
        room(box(1.0, material=PLAIN), floor=DARK, walls=Material(0.5)),
        room(box(1.0, top_m=0.05)),
        room(box(1.0, width_m=1.5, material=PLAIN, top_m=Rig.draw(1).mount.height_m)),
        room(box(1.0, width_m=1.0, bottom_m=0.15)),
    ],
    ids=["textured", "plain", "all plain", "low", "as high as the camera", "shelf"],
)
def test_an_obstacle_is_ranged_and_timed(scene):
    step, exposure = watch(scene, frames=40)
    true_m = 1.0 - exposure.pose.x_m
    assert ahead_m(step) == pytest.approx(true_m, rel=0.12)
    assert step.segments.ttc_s == pytest.approx(
        (true_m - step.segments.scan.forward_m) / 0.2, rel=0.12
    )


def test_an_object_has_its_bearing_and_width_and_stands_out_from_its_surround():
    step, exposure = watch(room(box(1.0, left_m=0.25, width_m=0.1)))
    nearest = min(step.segments.objects, key=lambda seen: seen.range_m)
    depth_m = 1.0 - exposure.pose.x_m - step.segments.scan.forward_m
    assert nearest.bearing_rad + nearest.width_rad / 2 == pytest.approx(
        np.arctan(0.3 / depth_m), abs=0.05
    )
    assert nearest.range_m == pytest.approx(depth_m, rel=0.2)
    assert not nearest.moving
    nearer = differential.contrast(step.flow, step.motion)[..., 0]
    assert nearer[step.segments.labels == Label.OBSTACLE].max() > 0.5


@pytest.mark.parametrize("command", [Command(0.2, 0), Command(0.12, 0.9), Command(0, 1.0), STOP])
def test_a_bare_floor_holds_no_phantom(command):
    step, _ = watch(room(), command, 40)
    assert not (np.hypot(*(step.surroundings.obstacles_m - step.view.pose[:2]).T) < 1.5).any()
    assert not step.surroundings.movers


def test_what_is_higher_than_the_robot_is_no_obstacle():
    assert not ahead_m(watch(room(box(1.0, width_m=1.0, bottom_m=0.3)), frames=40)[0]) < 2


@pytest.mark.parametrize("face_m", [0.15, 0.6])
def test_a_still_robot_sees_a_blank_wall_even_if_it_fills_the_view(face_m):
    step, _ = watch(room(box(face_m + 0.1, width_m=3.0, material=PLAIN)), STOP, 5)
    assert face_m - 0.05 < ahead_m(step) < face_m + 0.25


@pytest.mark.parametrize("material", [TEXTURED, PLAIN], ids=["textured", "plain"])
@pytest.mark.parametrize(
    ("start", "end", "velocity", "collides"),
    [
        ((1.5, 0.0), (-9, 0.0), (-0.2, 0.0), True),
        ((1.3, 0.3), (1.3, -9), (0.0, -0.2), False),
    ],
    ids=["oncoming", "crossing"],
)
def test_a_mover_is_tracked_and_its_course_is_told(material, start, end, velocity, collides):
    scene = room(movers=(Walker(cylinder(start, 0.24, 0.6, material), end, 0.2),))
    step, _ = watch(scene, frames=38, rig=Rig.draw(3))
    (mover,) = step.surroundings.movers
    own = step.view.pose._replace(x_m=0, y_m=0).to_body(mover.vx_m_s, mover.vy_m_s)
    assert own == pytest.approx(velocity, abs=0.08)
    nearest = max(
        (seen for seen in step.segments.objects if seen.range_m < 1.3),
        key=lambda seen: seen.width_rad,
    )
    assert nearest.on_collision_course == collides


def test_the_cues_follow_their_equations():
    y, x = np.indices((5, 5)) * 8.0
    now = np.dstack([2 + 0.03 * x + 0.01 * y, 1 + 0.02 * x - 0.01 * y]).astype(np.float32)
    before, still = now - np.float32((0.2, -0.1)), np.full((5, 5, 2), (1.0, 0.0), np.float32)
    upright_edge = np.full((5, 5, 3), (9, 0, 0), np.float32)
    u, v = now[2, 2]
    speed = np.hypot(u, v) + 0.1
    expected = (
        1 - u,
        0.03 - 0.01,
        (0.2 * u - 0.1 * v) / speed**2,
        (u * u * 0.02 - v * v * 0.01 + u * v * (-0.01 - 0.03)) / speed**3,
        (-0.1 * u - 0.2 * v) / speed**3,
    )
    assert cues((now, before), (still, still), upright_edge, (2, 2), 8.0) == pytest.approx(
        expected, rel=1e-3
    )
    assert cues((now, before), (now, before), upright_edge, (2, 2), 8.0) == pytest.approx(
        [0] * 5, abs=1e-6
    )


@pytest.mark.parametrize("rate", [math.nan, 2.0])
def test_a_steady_approach_outlasts_a_gap_or_a_wild_rate_only_briefly(rate):
    looming = LoomingFilter()
    for ttc_s in np.arange(5.0, 3.99, -0.05):
        looming(1 / ttc_s, 1e-4, 0.05, coast_s=0.6)
    after_s = [looming(rate, 1e-4, 0.05, coast_s=0.6) for _ in range(20)]
    assert after_s[:2] == pytest.approx([3.95, 3.9], abs=0.01)
    assert after_s[-1] == pytest.approx(1 / rate, abs=0.01, nan_ok=True)
