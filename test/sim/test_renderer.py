import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from ros2_vistars.core.camera import Lens, Mount
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.furniture import drop
from ros2_vistars.sim.oracle import DROP, FLOOR, SKY, Kind, Oracle
from ros2_vistars.sim.render.renderer import Renderer
from ros2_vistars.sim.rig import Flaws, Rig
from ros2_vistars.sim.scene import Light, Material, Scene, Solid, Walker, cylinder, patch
from ros2_vistars.sim.sensor import Exposure
from ros2_vistars.sim.suites import make_scene

CLEAN = Rig(flaws=Flaws(noise_grey=0.0))


def steady(rig):
    """The rig with its flaws of geometry, but none of brightness."""
    return replace(rig, flaws=replace(rig.flaws, hunting=0.0, noise_grey=0.0, black_share=0.0))


def slow_light(scene, rig, exposure, xy):
    """Shade a plain scene ray by ray."""
    seen = Oracle(scene, rig).surfaces(exposure, xy)
    normals, greys = np.zeros_like(seen.points_m), np.full(seen.solid.shape, scene.floor.grey)
    normals[..., 2] = 1
    for index, solid in enumerate(scene.solids):
        x, y, z = seen.points_m[seen.solid == index].T
        ahead, left = solid.pose.to_body(x, y)
        if solid.round:
            out_rad = np.arctan2(left, ahead)
        else:
            out_rad = np.arctan2(left / solid.width_m, ahead / solid.length_m)
            out_rad = np.rint(out_rad / (math.pi / 2)) * math.pi / 2
        up = np.isclose(z, solid.top_m) * 1.0 - np.isclose(z, solid.bottom_m)
        out = np.exp(1j * (out_rad + solid.pose.yaw_rad)) * (up == 0)
        normals[seen.solid == index] = np.stack([out.real, out.imag, up], axis=-1)
        greys[seen.solid == index] = solid.material.grey
    light = scene.light.ambient + np.maximum(normals @ scene.light.lamps().T, 0).sum(axis=-1)
    return np.where(seen.solid == SKY, 0.8 * scene.light.ambient, greys * light)


@pytest.mark.parametrize(
    ("suite", "seed", "start", "lens"),
    [
        ("plain", 1, Pose(), Lens.ideal(160, 120, 62.2)),
        ("legs", 3, Pose(0.6, 0.1, -0.2), Lens.ideal(160, 90, 62.2)),
        ("plain", 4, Pose(5.0, 0.0, math.pi), Lens.ideal(160, 120, 182, fisheye=True)),
        ("overhang", 1, None, Lens.ideal(120, 160, 50.0)),
        ("drops", 1, Pose(0.3, 0.0), Lens.ideal(160, 120, 90.0)),
    ],
)
def test_frames_match_a_supersampled_ray_tracer(suite, seed, start, lens):
    scene = make_scene(suite, seed)
    under_table = next((s.pose for s in scene.solids if s.bottom_m > 0.2), None)
    plain = tuple(replace(s, material=Material(s.material.grey)) for s in scene.solids)
    scene = replace(scene, solids=plain, floor=Material(0.3), start=start or under_table)
    rig = steady(Rig.draw(seed, lens=lens))
    world = BuiltinWorld(scene, rig)
    world.step(Command(0.1, 1.0))
    frame = world.step(Command(0.1, 1.0)).frame.image.astype(float)
    offsets = (np.indices((5, 5)).reshape(2, -1).T - 2) * 0.3  # the renderer's blur
    slow = np.mean([slow_light(scene, rig, world.exposure, rig.pixels() + o) for o in offsets], 0)
    gain = frame[frame < 255].sum() / slow[frame < 255].sum()
    error = np.maximum(np.abs(np.minimum(gain * slow, 255) - frame) - 0.5, 0)  # beyond rounding
    assert frame.std() > 5
    assert error.mean() < 0.4
    assert np.quantile(error, 0.999) < 15


def test_a_thin_leg_slides_smoothly_between_pixels():
    leg = cylinder((2.0, 0.0), 0.036, 1.0, Material(0.0))
    for left_m in np.linspace(0, 0.015, 7):
        scene = Scene((leg,), Material(), start=Pose(0.0, left_m))
        row = BuiltinWorld(scene, CLEAN).step(STOP).frame.image[60].astype(float)
        dark = 1 - row / row[0]
        expected_px = CLEAN.lens.cx + CLEAN.lens.fx * left_m / 1.96
        assert np.average(np.arange(320), weights=dark) == pytest.approx(expected_px, abs=0.05)
        assert dark.sum() == pytest.approx(CLEAN.lens.fx * 0.036 / 1.96, rel=0.02)


@pytest.mark.parametrize("seed", [0, 1])
def test_tracked_texture_moves_by_the_true_flow(seed):
    scene, rig = make_scene("textured", seed), steady(Rig.draw(seed))
    world = BuiltinWorld(scene, rig)
    shots = [(world.step(Command(0.1, 0.5)).frame.image, world.exposure) for _ in range(3)]
    (first, before), (second, after) = shots[1:]
    xy = np.mgrid[30:290:10, 20:220:10].reshape(2, -1).T.astype(np.float32)
    tracked = cv2.calcOpticalFlowPyrLK(first, second, xy, None, winSize=(11, 11))[0]
    true = Oracle(scene, rig).flow(before, after, xy.astype(float))
    assert np.median(np.hypot(*true.T)) > 5
    assert np.median(np.hypot(*(tracked - xy - true).T)) < 0.08
    assert np.abs(np.median(tracked - xy - true, axis=0)).max() < 0.015


def test_depth_masks_and_a_movers_flow_follow_from_geometry():
    walker = Walker(Solid(Pose(1.14, 0.0), 0.2, 0.4, 1.0), (1.14, 2.0), 0.2)
    oracle = Oracle(Scene((), Material(), movers=(walker,)), CLEAN)
    xy = np.array([(159.5, 119.5), (159.5, 219.5), (5.0, 5.0)])
    seen = oracle.surfaces(Exposure(0.0, Pose()), xy)
    assert seen.solid.tolist() == [0, FLOOR, SKY]
    assert seen.moving.tolist() == [True, False, False]
    np.testing.assert_allclose(seen.depth_m, [1.0, 0.1 * CLEAN.lens.fx / 100, np.nan])
    flow = oracle.flow(Exposure(0.0, Pose()), Exposure(0.5, Pose()), xy[:2])
    np.testing.assert_allclose(flow, [(-0.1 * CLEAN.lens.fx, 0), (0, 0)], atol=1e-9)


def test_a_shadow_falls_away_from_the_sun():
    box = Solid(Pose(1.0, 0.4), 0.4, 0.2, 0.3)
    rig = Rig(Mount(0.15, 0.0))
    greys = []
    for shadows in (False, True):
        light = Light(math.pi / 2, math.pi / 4, shadows=shadows)
        renderer = Renderer(Scene((box,), Material(), light=light), rig)
        x, y = renderer.locate(np.array([(1, 0.1, -0.15), (1, -0.1, -0.15)])).round().astype(int).T
        greys.append(renderer.render(Pose(), 0.0).grey[y, x])
    shaded, lit = greys[1] / greys[0]
    assert shaded < 0.65
    assert lit == pytest.approx(1)


def centre_px(mask):
    return np.argwhere(mask).mean(axis=0)[::-1]


def pixel_of(rig, x_m, y_m, z_m):
    optical = np.subtract((x_m, y_m, z_m), (rig.mount.forward_m, 0, rig.mount.height_m))
    optical = optical @ rig.mount.rotation()
    return rig.lens.project(optical[:2] / optical[2])


@pytest.mark.parametrize("x_m", [0.0, 0.8])
def test_a_highlight_lies_where_the_lamps_mirror_image_is(x_m):
    lamp = Solid(Pose(3.0, 0.4), 0.2, 0.2, 0.7, Material(0.0, glow=10.0), 0.5, round=True)
    scene = Scene((lamp,), Material(0.2, gloss=1.0), start=Pose(x_m))
    floor = BuiltinWorld(scene, CLEAN).step(STOP).frame.image
    floor[:135] = 0
    np.testing.assert_allclose(centre_px(floor == 255), pixel_of(CLEAN, 3 - x_m, 0.4, -0.6), atol=2)


def test_rugs_and_solids_keep_their_colours_and_places():
    rug = patch(Pose(0.6, 0.1, 0.5), 0.03, 0.03, Material(0.3, tint=(0.3, 0.3, 1.0)))
    box = Solid(Pose(1.1, -0.3), 0.002, 0.2, 0.2, Material(0.3, tint=(1.0, 0.3, 0.3)))
    scene, rig = Scene((box,), Material(0.3), rugs=(rug,)), replace(CLEAN, colour=True)
    colour = BuiltinWorld(scene, rig).step(STOP).frame.colour
    blue, green, red = cv2.split(cv2.resize(colour, (320, 240)).astype(np.float32))
    np.testing.assert_allclose(centre_px(blue > green + 30), pixel_of(rig, 0.6, 0.1, 0), atol=1)
    np.testing.assert_allclose(centre_px(red > green + 30), pixel_of(rig, 1.1, -0.3, 0.1), atol=1)


def test_a_sunken_floor_has_true_parallax_and_is_labelled():
    floor = Material(0.3, "clouds", 0.6)
    hole = patch(Pose(2.4, 0.0), 4.0, 4.0, floor)
    scene = Scene(tuple(drop(hole, 0.1, 1, Material())), floor, holes=(hole,))
    world, oracle = BuiltinWorld(scene, CLEAN), Oracle(scene, CLEAN)
    shots = [(world.step(Command(0.2, 0.0)).frame.image, world.exposure) for _ in range(2)]
    (first, before), (second, after) = shots
    xy = np.mgrid[60:260:10, 160:180:5].reshape(2, -1).T.astype(float)
    labels = oracle.labels(before, xy)
    assert set(labels.kind) == {Kind.LOWER_FLOOR}
    np.testing.assert_allclose(labels.height_m, -0.1)
    tracked = cv2.calcOpticalFlowPyrLK(first, second, np.float32(xy), None, winSize=(11, 11))[0]
    assert np.median(np.hypot(*(tracked - xy - oracle.flow(before, after, xy)).T)) < 0.08
    range_m, what = oracle.scan(after, np.array([0.0, math.pi]))
    assert what.tolist() == [DROP, SKY]
    assert range_m[0] == pytest.approx(0.4 - 0.02 - 0.04)


def test_every_kind_of_pixel_is_told_apart():
    solids = Solid(Pose(1.0, 0.4), 0.1, 0.1, 0.3), Solid(Pose(1.0), 0.1, 0.1, 0.3, bottom_m=0.05)
    walker = Walker(Solid(Pose(1.0, -0.4), 0.1, 0.1, 0.3), (2.0, -0.4), 0.1)
    oracle = Oracle(Scene(solids, Material(), movers=(walker,)), Rig(flaws=Flaws(body_in_view=0.1)))
    xy = np.array([(50, 120), (160, 120), (270, 120), (160, 180), (160, 235), (160, 5)], float)
    kinds = [Kind.UPRIGHT, Kind.OVERHANG, Kind.MOVER, Kind.FLOOR, Kind.OWN_BODY, Kind.SKY]
    assert oracle.labels(Exposure(0.1, Pose()), xy).kind.tolist() == kinds
    assert oracle.labels(Exposure(20.0, Pose()), xy).kind[2] != Kind.MOVER


def test_a_sunken_floor_hides_the_foot_of_its_walls():
    hole = patch(Pose(0.8, 0.0, 0.3), 1.0, 1.0, Material(0.4))
    scene = Scene(tuple(drop(hole, 0.06, 1, Material(0.0))), Material(0.4), holes=(hole,))
    world = BuiltinWorld(scene, CLEAN)
    image = world.step(STOP).frame.image
    tread = np.uint8(Oracle(scene, CLEAN).surfaces(world.exposure).solid == 0)
    assert np.ptp(image[cv2.erode(tread, np.ones((5, 5))) > 0]) <= 1
