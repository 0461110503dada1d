"""The circuits against slow code, the claims made of them, and each as a flow method."""

import cv2
import numpy as np
import pytest
from recordings import approach
from rooms import box, room, watch

from ros2_vistars.config import Config
from ros2_vistars.evaluation.perception import detector_claims as claims
from ros2_vistars.evaluation.studies import Setup
from ros2_vistars.models.detectors import circuits, readout, tiles
from ros2_vistars.stages.flow.dense import dense_flow
from ros2_vistars.stages.flow.settings import DETECTORS, FlowSettings

A, B = np.random.default_rng(0).normal(size=(2, tiles.SIDE, tiles.SIDE)).astype(np.float32)
(WALL,) = approach(1, size=(200, 160))


def at(tile, dx=0):
    return tile[2:10, 2 + dx : 10 + dx]


def on(values):
    return np.maximum(values, 0)


def test_each_circuit_is_its_formula_along_x_and_its_transpose_along_y():
    def arm(early, late):
        return early * late * (1 + 0.2 * (early + late))

    def cells(tile):
        return at(tile) - (at(tile, -1) + at(tile, 1)) / 2, (at(tile, 1) - at(tile, -1)) / 2

    def vetoed(dx):
        return sum(on(on(sign * at(B)) - 1.5 * on(sign * at(A, dx))) for sign in (1, -1))

    (was_even, was_odd), (even, odd) = cells(A), cells(B)
    for circuit, more, expected in (
        (circuits.gradient, (), odd * (at(A) - at(B))),
        (circuits.reichardt, ((1.0, 1.0, 0.2),), (arm(at(A), at(B, 1)) - arm(at(A, 1), at(B))) / 2),
        (circuits.motion_energy, (), odd * was_even - even * was_odd),
        (circuits.barlow_levick, (1.5,), (vetoed(1) - vetoed(-1)) / 2),
    ):
        turned = circuit(A.T.copy(), B.T.copy(), 1, *more)
        found = [circuit(A, B, 1, *more)[0, 0], turned[0, 1]]
        assert found == pytest.approx([expected.mean()] * 2, abs=1e-5)


def test_the_readout_of_the_gradient_model_is_the_bayesian_estimate():
    tensor, signal = np.float32([[2.0, 0.5], [0.5, 1.0]]), np.float32([[0.6, -0.4]])
    found = readout.velocity(signal, tensor[:, None].copy(), np.zeros((1, 2), np.float32), 0.3)
    assert found[0] == pytest.approx(np.linalg.solve(tensor + 0.3 * np.eye(2), signal[0]), abs=1e-4)


def test_a_tile_is_interpolated_and_never_cut_from_outside_the_image():
    image = WALL.astype(np.float32)
    flows = np.float32([[1.25, -2.5], [np.nan, np.inf], [-1e9, 1e9]])
    cut = tiles.cut(image, np.full((3, 2), 30, np.int32), flows).reshape(3, 12, 12)
    assert cut[0] == pytest.approx(cv2.getRectSubPix(image, (12, 12), (32.25, 36.0)), abs=1e-3)
    assert cut[1] == pytest.approx(image[:12, :12])
    assert cut[2] == pytest.approx(image[:12, -13:-1])


@pytest.mark.parametrize("method", DETECTORS)
def test_a_shift_is_found_at_any_size_and_a_blank_does_not_move(method):
    settings = FlowSettings(method)
    flow = dense_flow(WALL[10:131, 10:171], WALL[12:133, 3:164], settings)
    assert np.median(flow, axis=(0, 1)) == pytest.approx([7, -2], abs=0.1)
    blank = np.full((16, 17), 90, np.uint8)
    assert not dense_flow(blank, blank, settings).any()


@pytest.mark.parametrize("method", DETECTORS)
def test_the_chain_sees_a_box_and_its_own_heading_through_it(method):
    step, _ = watch(room(box(1.0)), frames=16, odometry=False, settings={"flow.method": method})
    assert abs(np.degrees(step.motion.azimuth_rad)) < 5
    assert step.segments.ttc_s == pytest.approx(4.0, rel=0.25)


@pytest.fixture(scope="module")
def scenes(data):
    return claims.natural_scenes(Setup(Config(), range(1)))


def test_a_correlator_is_tuned_to_temporal_frequency_not_speed():
    chart = claims.gratings()
    best_px = [chart.x[np.argmax(curve)] for curve in chart.curves.values()]
    assert np.divide(best_px, (8, 12, 16)) == pytest.approx([0.25] * 3)


def test_a_correlator_reverses_under_reverse_phi():
    for inverted, sign in ((False, 1), (True, -1)):
        assert all(sign * curve[4] > 0.05 for curve in claims.gratings(inverted).curves.values())


def test_the_gradient_model_wins_with_little_noise_and_the_correlator_with_much(scenes):
    gradient, correlator = claims.under_noise(scenes).curves.values()
    assert gradient[0] > 1.3 * correlator[0] and correlator[-1] > 1.3 * gradient[-1]


def test_normalisation_helps_on_natural_scenes(scenes):
    curve = claims.normalised(scenes).curves["correlator"]
    assert curve == sorted(curve) and curve[-1] > 1.5 * curve[0]


def test_third_order_terms_help_on_natural_scenes(scenes):
    chart = claims.third_order(scenes)
    curve = chart.curves["correlator"]
    assert max(curve) > 1.2 * np.interp(0.0, chart.x, curve)


def test_a_slow_prior_lowers_the_speed_seen_at_low_contrast():
    slowed, free = claims.dimmed(WALL).curves.values()
    assert slowed == sorted(slowed) and slowed[0] < 0.6 and slowed[-1] > 0.95
    assert free == pytest.approx([1.0] * len(free), abs=0.05)
