"""Segmentation, memory and tracking on rendered rooms and real footage."""

from dataclasses import replace

import numpy as np
import pytest
from rooms import PLAIN, TEXTURED, box, room, watch

from ros2_vistars.config import Config
from ros2_vistars.core.obstacles import Kind, Label
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Order
from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.evaluation.perception import real_footage
from ros2_vistars.evaluation.studies import Setup
from ros2_vistars.io.recording import open_recording
from ros2_vistars.pipeline import Pipeline
from ros2_vistars.sim import furniture
from ros2_vistars.sim.dressing import glossy
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Material, Walker, cylinder, patch

DARK = Material(0.25)


def ahead_m(step):
    scan = step.segments.scan
    return np.fmin.reduce(scan.obstacle_m[np.abs(scan.bearing_rad) < 0.1]) + scan.forward_m


def remembered_within(step, range_m):
    around = step.surroundings
    return np.count_nonzero(np.hypot(*(around.obstacles_m - around.pose[:2]).T) < range_m)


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
    step, exposure = watch(scene, frames=41)
    true_m = 1.0 - exposure.pose.x_m
    assert ahead_m(step) == pytest.approx(true_m, rel=0.12)
    assert step.segments.ttc_s == pytest.approx(
        (true_m - step.segments.scan.forward_m) / 0.2, rel=0.12
    )


def test_an_object_has_its_bearing_and_width():
    step, exposure = watch(room(box(1.0, left_m=0.25, width_m=0.1)), frames=31)
    nearest = min(step.segments.objects, key=lambda seen: seen.range_m)
    depth_m = 1.0 - exposure.pose.x_m - step.segments.scan.forward_m
    assert nearest.bearing_rad + nearest.width_rad / 2 == pytest.approx(
        np.arctan(0.3 / depth_m), abs=0.05
    )
    assert nearest.range_m == pytest.approx(depth_m, rel=0.2)
    assert not nearest.moving


@pytest.mark.parametrize("command", [Command(0.2, 0), Command(0.12, 0.9), Command(0, 1.0), STOP])
def test_a_bare_floor_holds_no_phantom(command):
    step, _ = watch(room(), command, 40)
    assert not remembered_within(step, 1.5)
    assert not step.surroundings.movers


def test_reflections_are_neither_obstacles_nor_movers():
    step, _ = watch(glossy(room(box(2.5)), np.random.default_rng(0), 1.0), frames=60)
    assert not remembered_within(step, 1.0)
    assert not step.surroundings.movers


@pytest.mark.parametrize("depth_m", [0.05, 0.5])
def test_a_drop_ends_the_floor(depth_m):
    hole = patch(Pose(1.8), 1.6, 2.0, TEXTURED)
    step, exposure = watch(
        room(*furniture.drop(hole, depth_m, 1, TEXTURED), holes=(hole,)), frames=51
    )
    scan = step.segments.scan
    assert ahead_m(step) == pytest.approx(1.0 - exposure.pose.x_m, rel=0.15)
    assert (scan.kind[np.abs(scan.bearing_rad) < 0.1] == Kind.DROP).all()
    assert not step.surroundings.movers


def test_what_is_higher_than_the_robot_is_no_obstacle():
    assert not ahead_m(watch(room(box(1.0, width_m=1.0, bottom_m=0.3)), frames=40)[0]) < 2


@pytest.mark.parametrize("face_m", [0.15, 0.6])
def test_a_still_robot_sees_a_blank_wall_even_if_it_fills_the_view(face_m):
    step, _ = watch(room(box(face_m + 0.1, width_m=3.0, material=PLAIN)), STOP, 9)
    assert face_m - 0.05 < ahead_m(step) < face_m + 0.25


def test_a_still_robot_sees_free_floor_and_a_textured_box():
    step, _ = watch(room(box(0.7, width_m=0.2, material=replace(TEXTURED, grey=0.9))), STOP, 9)
    assert ahead_m(step) == pytest.approx(0.7, rel=0.15)
    assert step.segments.scan.free_m[[3, -4]].min() > 1.0


@pytest.mark.parametrize("material", [TEXTURED, PLAIN], ids=["textured", "plain"])
@pytest.mark.parametrize(
    ("start", "end", "velocity"),
    [((1.5, 0.0), (-9, 0.0), (-0.2, 0.0)), ((1.3, 0.3), (1.3, -9), (0.0, -0.2))],
    ids=["oncoming", "crossing"],
)
def test_a_mover_is_tracked_and_measured(material, start, end, velocity):
    scene = room(movers=(Walker(cylinder(start, 0.24, 0.6, material), end, 0.2),))
    step, _ = watch(scene, frames=38, rig=Rig.draw(3))
    (mover,) = step.surroundings.movers
    own = step.surroundings.pose._replace(x_m=0, y_m=0).to_body(mover.vx_m_s, mover.vy_m_s)
    assert own == pytest.approx(velocity, abs=0.08)
    assert mover.radius_m == pytest.approx(0.12, abs=0.04)


def test_the_robots_own_bumper_is_learned_and_ignored(data):
    pipeline = Pipeline(Config())
    with open_recording(data / "cases/bumper_in_view", Config()) as recording:
        steps = [pipeline.step(sensed, Order()) for sensed in recording]
    assert (steps[-1].segments.labels[-1, 15:25] == Label.OWN_BODY).all()
    for step in steps[15:]:
        assert not (step.segments.scan.obstacle_m < 0.5).any()
        assert not remembered_within(step, 0.5)


def test_real_floors_are_free_and_a_real_low_wall_is_seen(data):
    figures = {(f.method, f.what): f.value for f in real_footage.study(Setup(Config(), range(0)))}
    phantoms, free, movers, wall = real_footage.MEASURES
    assert figures["varnished_wood", phantoms] < 2
    assert figures["varnished_wood", free] > 95
    assert figures["low_wall", wall] > 90
    assert max(figures["varnished_wood", movers], figures["low_wall", movers]) <= 2
