"""Segmentation's kernels against slow, obvious code."""

import math

import numpy as np
import pytest

from ros2_vistars.core.camera import Camera, Lens, Mount
from ros2_vistars.core.obstacles import NEAR_DROP, Kind
from ros2_vistars.core.pose import Pose
from ros2_vistars.stages.segmentation import (
    channels,
    context,
    features,
    flow_cells,
    inference,
    likelihood,
    parallax,
    polar,
)
from ros2_vistars.stages.segmentation.evidence import Evidence
from ros2_vistars.stages.segmentation.lines import fill_in
from ros2_vistars.stages.segmentation.polar import FEET, RAYS, ROWS
from ros2_vistars.stages.segmentation.surfaces import follow_surfaces

MOUNT = Mount(0.1, 0.04, 0.2, 0.05, 0.03)
CAMERA = Camera(320, 240, 266.0, 159.5, 119.5, MOUNT, Lens.ideal(320, 240, 62))
BEARINGS = polar.ray_bearings(CAMERA, MOUNT)


def test_the_grid_lies_where_the_floor_projects():
    places_px = polar.locate(CAMERA, MOUNT.rotation(), BEARINGS)
    for row, ray in ((12, 0), (30, 20), (45, 47)):
        body = (math.cos(BEARINGS[ray]), math.sin(BEARINGS[ray]), -polar.DIPS[row])
        x, y, z = body @ MOUNT.rotation()
        assert places_px[:, row, ray] == pytest.approx((159.5 + 266 * x / z, 119.5 + 266 * y / z))


def test_a_cell_is_the_mean_of_its_pixels():
    image = np.add.outer(np.arange(240) / 2, np.arange(320) / 4).round().astype(np.uint8)
    places_px = polar.locate(CAMERA, MOUNT.rotation(), BEARINGS)
    planes = polar.sample(image, np.full((60, 80, 3), (10, 20, 30), np.uint8), places_px)
    x, y = (places_px[:, :-1] + places_px[:, 1:]) / 2
    inside = (x > 6) & (x < 313) & (places_px[1, :-1] > 1) & (places_px[1, 1:] < 237)
    assert planes[polar.SEEN][inside].all() and not planes[polar.SEEN][y > 260].any()
    np.testing.assert_allclose(planes[polar.GREY][inside], (x / 4 + y / 2)[inside], atol=1.0)
    np.testing.assert_allclose(planes[polar.RED][inside], 30)


def test_each_feature_is_what_its_row_of_the_table_says():
    rng = np.random.default_rng(0)
    planes = rng.random((channels.COUNT, ROWS, RAYS), np.float32)
    planes[channels.SEEN] = np.arange(ROWS)[:, None] < rng.integers(40, 60, RAYS)
    support = rng.random((parallax.SUPPORTS, len(FEET), RAYS), np.float32)
    measured = features.measure(planes, support, features.Circumstances(*[0.5] * 6))
    assert measured.shape[1] == features.COUNT and np.abs(measured).max() <= 2

    def cells(channel, stretch, foot, ray):
        rows = slice(*(bound[foot] for bound in features.STRETCHES[stretch]))
        return planes[channel, rows, ray][planes[channels.SEEN, rows, ray] > 0]

    def slow(feature, foot, ray, channel):
        own, other = (cells(channel, name, foot, ray) for name in (feature.stretch, feature.less))
        if feature.reading == features.SUM:
            return own.sum()
        if not len(own) or (feature.less != "none" and not len(other)):
            return 0.0
        value = own.mean() - (other.mean() if len(other) else 0.0)
        return value if feature.reading == features.MEAN else abs(value)

    index = 0
    for feature in features.FEATURES:
        for foot in (5, 20, 39) if feature.reading != features.SHARE else ():
            line = np.array([slow(feature, foot, ray, feature.channel) for ray in range(RAYS)])
            if feature.reading == features.COLOUR:
                line += [slow(feature, foot, ray, feature.channel + 1) for ray in range(RAYS)]
            line = line / (abs(line) + feature.half)
            np.testing.assert_allclose(measured[foot, index], line, atol=2e-3, err_msg=str(feature))
            if feature.pooled:
                pooled = np.convolve(line, np.ones(7) / 7, "same")
                np.testing.assert_allclose(measured[foot, index + 1], pooled, atol=2e-3)
        index += 1 + feature.pooled


@pytest.mark.parametrize("sensor", ["frames", "events"])
def test_the_fitted_networks_fit_the_features_and_are_plain_matrix_products(sensor):
    weights, rng = likelihood.fitted(sensor), np.random.default_rng(0)
    for network, count in ((weights.local, features.COUNT), (weights.in_context, context.COUNT)):
        inputs = values = rng.random((3, count, RAYS), np.float32)
        for layer in network:
            sums = layer[:, :-1] @ values + layer[:, -1:]
            values = np.maximum(sums, 0)
        np.testing.assert_allclose(likelihood.log_odds(inputs, network), sums, rtol=1e-3, atol=1e-3)


def test_a_ray_ends_at_the_first_likely_range_and_says_nothing_of_what_is_behind():
    log_odds = np.full((len(FEET), len(Kind), RAYS), -12.0, np.float32)
    log_odds[30, Kind.UPRIGHT, :2], log_odds[20, Kind.DROP, -8:] = 8.0, 8.0
    log_odds[30, Kind.UPRIGHT, -1] = 8.0  # behind the drop
    log_odds[:, Kind.OVERHANG, 3] = -3.0  # vaguely anywhere
    unlike = np.zeros((len(FEET), RAYS), np.float32)
    unlike[12, 2] = 1.0
    table, evidence = inference.infer(log_odds, np.full(len(Kind), -4.0, np.float32), unlike)
    assert evidence[12, NEAR_DROP, 2] > 1 > -1 > evidence[13, NEAR_DROP, 2]
    ranges = inference.RANGE_HEIGHTS
    assert table[inference.OBSTACLE, [-1, 1]] == pytest.approx(ranges[[20, 30]], rel=1e-3)
    assert list(table[inference.KIND, [-1, 1]]) == [Kind.DROP, Kind.UPRIGHT]
    assert np.isnan(table[inference.OBSTACLE, 2:-8]).all()
    assert table[inference.FREE, 2] == ranges[-1] and table[inference.FREE, 3] < ranges[15]
    assert evidence[20, Kind.DROP, -1] > 5 and (evidence[:20, :, -1] < 0).all()
    assert np.abs(evidence[21:, :NEAR_DROP, -1]).max() < 0.01
    assert (evidence[:20, NEAR_DROP, -1] < -1).all() and (evidence[20:, NEAR_DROP, -1] > 1).all()


@pytest.mark.parametrize(("rays", "is_drop"), [(3, False), (10, True)])
def test_a_drop_as_narrow_as_a_lamps_reflection_ends_no_ray_but_is_still_suspect(rays, is_drop):
    log_odds = np.full((len(FEET), len(Kind), RAYS), -12.0, np.float32)
    log_odds[20, Kind.DROP, 10 : 10 + rays] = 4.0
    unlike = np.zeros((len(FEET), RAYS), np.float32)
    table, evidence = inference.infer(log_odds, np.full(len(Kind), -4.0, np.float32), unlike)
    assert np.isfinite(table[inference.OBSTACLE, 11]) == is_drop
    assert evidence[22, NEAR_DROP, 11] > 1


def test_an_answer_is_carried_to_where_the_motion_takes_its_place():
    def look(step):
        measured = np.zeros((len(FEET), features.COUNT, RAYS), np.float32)
        return Evidence(BEARINGS, measured, *[None] * 7, step, 0.1)

    nothing = np.full((len(FEET), len(Kind), RAYS), -20.0, np.float32)
    one, carrier, step = nothing.copy(), context.Context(), Pose(0.5, 0.05, 0.1)
    one[22, Kind.UPRIGHT, 35] = 20.0
    carrier.describe(one, look(Pose()))
    carried = carrier.describe(nothing, look(step))[:, 3 * len(Kind) + Kind.UPRIGHT]
    was = Pose(yaw_rad=float(BEARINGS[35])).to_world(float(inference.RANGE_HEIGHTS[22]), 0.0)
    x, y = step.to_body(*was)
    shares = carried / carried.sum()
    assert shares.sum(axis=1) @ inference.RANGE_HEIGHTS == pytest.approx(math.hypot(x, y), rel=0.03)
    assert shares.sum(axis=0) @ BEARINGS == pytest.approx(math.atan2(y, x), abs=0.01)


def test_filling_in_runs_from_an_edge_to_the_next_border():
    values, borders = np.zeros((len(FEET), RAYS), np.float32), np.zeros(RAYS, np.float32)
    values[10, 5], borders[20] = 1.0, 1.0
    filled = np.empty((len(FEET), 2, RAYS), np.float32)
    fill_in(values, borders, filled, 0)
    from_right, from_left = filled[10]
    assert (from_right[6:21] > 0.7).all() and not from_right[21:].any()
    assert (from_left[:5] > 0.9).all() and not from_left[5:].any()


def test_flow_supports_its_own_range_and_tells_floor_from_raised_and_sunken():
    foot, dip = 25, 0.08
    cells = np.zeros((7, 4), np.float32)
    cells[flow_cells.RAY], cells[flow_cells.DIP] = (5, 15, 25, 35), dip
    cells[flow_cells.ROW], cells[flow_cells.FOOT_SD] = (
        np.interp(dip, polar.DIPS, range(ROWS + 1)),
        1e-3,
    )
    cells[flow_cells.FOOT] = polar.FOOT_DIPS[foot], dip, dip / 2, np.nan
    cells[flow_cells.FOOT_SD, 3] = np.nan
    planes = np.zeros((channels.COUNT, ROWS, RAYS), np.float32)
    support = parallax.weigh(cells, parallax.Band(0.15, 2.0, 3.5), 1.0, planes)
    assert (support[parallax.LOW] + support[parallax.HIGH])[:, 5].argmax() == foot
    by_ray = planes[[channels.RAISED, channels.ON_FLOOR, channels.SUNKEN]].sum(axis=1)
    np.testing.assert_allclose(by_ray[:, [5, 15, 25, 35]], np.eye(3, 4), atol=0.2)
    assert np.isfinite(support).all() and np.isfinite(planes).all()


def test_the_flow_of_a_blank_surfaces_top_tells_a_rug_from_a_low_wall():
    top, row, wall, rug = 25, 38, 5, 30
    planes = np.zeros((channels.COUNT, ROWS, RAYS), np.float32)
    planes[channels.SEEN], planes[channels.BRIGHTNESS, top:] = 1.0, 1.0
    for ray, dip in ((wall, polar.DIPS[row + 3]), (rug, polar.DIPS[top])):
        planes[channels.PRECISION, top - 1, ray] = 1e4
        planes[channels.INVERSE_RANGE, top - 1, ray] = 1e4 * dip
    follow_surfaces(planes)
    stands, lies = planes[[channels.SURFACE_STANDS, channels.SURFACE_LIES], row]
    assert stands[wall] > 0.9 > 0.2 > stands[rug] and lies[rug] > 0.9 > 0.2 > lies[wall]
    assert planes[channels.SURFACE_SURE, row, 0] == stands[0] == lies[0] == 0
    assert planes[channels.TOP, row, 0] == pytest.approx(
        polar.DIPS[top] / polar.DIPS[row], rel=0.02
    )
