"""The public API of MSTd, MT, the detectors and the stimuli, as a researcher uses it."""

import math
from dataclasses import replace

import numpy as np
import pytest

from ros2_vistars.core.errors import SettingError
from ros2_vistars.evaluation.perception import psychophysics
from ros2_vistars.models import mt, stimuli
from ros2_vistars.models.detectors import CIRCUITS, opponent_signals
from ros2_vistars.models.flow_field import flow_field
from ros2_vistars.models.hmax import Hmax
from ros2_vistars.models.mstd import PUBLISHED, Mstd, MstdSettings, templates
from ros2_vistars.models.mstd.cells import derotated

AHEAD = stimuli.heading(0.0)
WALL = stimuli.depth_grid(np.full((30, 30), 10.0))


@pytest.mark.parametrize("scene", psychophysics.SCENES.values())
def test_the_published_rule_finds_heading_on_dots_as_well_as_the_paper_says(scene):
    assert psychophysics.heading_error_deg(PUBLISHED, scene, range(12)) < 1.5


def test_an_approaching_object_biases_the_published_rule_as_it_does_people():
    clear, opaque = (psychophysics.object_bias_deg(PUBLISHED, range(12), o) for o in (False, True))
    assert 1.9 < clear < opaque < 3.4
    assert abs(psychophysics.object_bias_deg(PUBLISHED, range(2), True, side_deg=15.0)) < 0.3


def test_rotation_is_found_by_our_rule_and_must_be_given_to_the_published_one():
    rotation = (0.0, math.radians(5), 0.0)
    flow = stimuli.optic_flow(stimuli.dot_cloud(), stimuli.heading(8, -3), rotation)
    ours, told = Mstd().respond(flow), Mstd(PUBLISHED).respond(flow, rotation)
    assert ours.rotation_rad_s == pytest.approx(rotation, abs=1e-3)
    assert np.degrees([ours.azimuth_rad, ours.elevation_rad]) == pytest.approx([8, -3], abs=0.1)
    assert np.degrees([told.azimuth_rad, told.elevation_rad]) == pytest.approx([8, -3], abs=1.0)
    assert abs(math.degrees(Mstd(PUBLISHED).respond(flow).azimuth_rad) - 8) > 5


def test_a_dense_array_with_holes_gives_heading_and_time_to_contact():
    xy = np.dstack(np.meshgrid(np.arange(161) - 80.0, np.arange(121) - 60.0))
    flow_px = (xy - (-14.0, 0.0)) * 0.025
    flow_px[:20], flow_px[-20:] = np.nan, 1e10
    response = Mstd(PUBLISHED).respond(flow_field(flow_px, focal_px=200.0, span_s=0.1))
    assert response.azimuth_rad == pytest.approx(math.atan(14 / 200), abs=0.003)
    assert response.ttc_s == pytest.approx(4.0, rel=0.02)
    assert np.isnan(response.expansion[:20]).all()


def test_no_flow_gives_no_heading():
    for settings in (PUBLISHED, MstdSettings()):
        assert math.isnan(Mstd(settings).respond(flow_field(np.zeros((20, 20, 2)), 30)).azimuth_rad)


def test_each_cell_is_tuned_to_its_own_heading_and_sharpness_narrows_that():
    flows = [
        stimuli.optic_flow(stimuli.dot_cloud(), stimuli.heading(a), noise_px=0.2)
        for a in range(-9, 10)
    ]
    wide, narrow = (
        Mstd(replace(PUBLISHED, sharpness=s)).tuning_curves(flows)[:, 4, 48] for s in (1, 4)
    )
    assert abs(wide.argmax() - 9 - 3) <= 1  # the cell prefers 3 degrees
    assert 2 < (narrow > narrow.max() / 4).sum() < (wide > wide.max() / 4).sum()


def test_the_inner_product_scores_as_slow_code_does():
    cells = derotated(stimuli.optic_flow(stimuli.dot_cloud(64), AHEAD, noise_px=0.3), np.zeros(3))
    t = stimuli.heading(4, 2)
    radial, flow = cells[:2].T * t[2] - t[:2], cells[2:4].T
    distance = np.linalg.norm(radial, axis=1)
    weight = 1 / (distance + 0.04)
    match = weight @ ((flow * radial).sum(1) / distance) / (weight @ np.linalg.norm(flow, axis=1))
    misfit = templates.inner_product(cells, t[None], np.zeros(3))[0, 0]
    assert misfit == pytest.approx(1 - match, abs=2e-4)


@pytest.mark.parametrize(("velocity", "moves"), [((0, 0, 0), False), ((0, 0.5, 0), True)])
def test_differential_motion_finds_any_near_edge_but_calls_only_a_mover_moving(velocity, moves):
    square = stimuli.frontal_plane(200, 4.0, 12.0, azimuth_deg=15.0).moving(velocity)
    dots = square.in_front_of(WALL)
    cells = mt.differential_motion(stimuli.optic_flow(dots, AHEAD))
    on_square = dots.position_m[..., 2] < 5
    assert cells.faster[on_square].mean() > 0.5
    assert not cells.faster[~on_square].any()
    assert cells.moving.any() == moves


def test_the_cues_compare_an_objects_flow_with_its_backgrounds():
    xy = np.dstack(np.meshgrid(np.arange(5.0), np.arange(5.0))) + 1
    still = np.array([0.1 * xy, 0.1 * xy])
    assert not np.any(mt.segmentation_cues(still, still, 0.0))
    cues = mt.segmentation_cues(still * [[[[1]]], [[[3]]]], still, 0.0)
    assert cues.expansion == pytest.approx(0.4)
    assert cues.accretion_px == pytest.approx(-0.2 * xy[..., 0])
    assert cues.acceleration_px == pytest.approx(0.2 * np.linalg.norm(xy, axis=-1))
    assert cues.spatial_curvature == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("circuit", CIRCUITS)
@pytest.mark.parametrize(("direction_deg", "channel", "sign"), [(0, 0, 1), (270, 1, -1)])
def test_each_detector_signals_a_gratings_direction(circuit, direction_deg, channel, sign):
    first, second = (stimuli.grating((36, 36), 8.0, direction_deg, px) for px in (0.0, 0.5))
    signals = opponent_signals(circuit, first, second).mean(axis=(0, 1))
    assert sign * signals[channel] > 10 * abs(signals[1 - channel])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: flow_field(np.zeros((2, 9, 9)), 100), r"\(2, 9, 9\)"),
        (lambda: flow_field(np.zeros((9, 2)), 100), "xy_px"),
        (lambda: flow_field(np.zeros((9, 9, 2)), -1), "focal_px is -1"),
        (lambda: MstdSettings(azimuth_step_deg=0), "from 0.25 to 30"),
        (lambda: Mstd().respond(stimuli.optic_flow(WALL, AHEAD), 0.1), r"shape \(3,\)"),
        (lambda: mt.differential_motion(stimuli.optic_flow(WALL, AHEAD), surround=4), "odd"),
        (lambda: mt.differential_motion(stimuli.optic_flow(stimuli.dot_cloud(), AHEAD)), "rows"),
        (lambda: stimuli.dot_cloud(count=0), "count is 0"),
        (lambda: opponent_signals("fly", np.eye(12), np.eye(12)), "reichardt"),
        (lambda: Hmax([np.zeros((40, 40, 3), np.uint8)]), "grey"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(SettingError, match=words):
        call()
