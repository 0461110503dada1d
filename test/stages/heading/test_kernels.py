"""The heading kernels, on exact flow made by projecting points twice."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from ros2_vistars.core.camera import Camera, Lens, Mount
from ros2_vistars.core.records import Flow
from ros2_vistars.models.mstd import MstdSettings, Population, templates
from ros2_vistars.models.mstd.cells import corners, derotated
from ros2_vistars.stages.heading.settings import HeadingSettings
from ros2_vistars.stages.heading.stage import HeadingStage

CAMERA = Camera(320, 240, 266.0, 159.5, 119.5, Mount(0.1, 0.0), Lens.ideal(320, 240, 62))
XY = np.dstack(np.meshgrid(np.arange(40) * 8 + 3.5, np.arange(30) * 8 + 3.5))
DEPTH_M = np.random.default_rng(0).uniform(0.4, 3.0, (30, 40))


def exact_flow(travel_m, turn_rad=(0.0, 0.0, 0.0), noise_px=0.0, seed=1):
    points = np.dstack([CAMERA.rays(XY), np.ones((30, 40))]) * DEPTH_M[..., None]
    before = (points + travel_m) @ cv2.Rodrigues(np.array(turn_rad, float))[0].T
    flow_px = XY - (before[..., :2] / before[..., 2:] * 266 + (159.5, 119.5))
    flow_px += np.random.default_rng(seed).normal(0, noise_px, flow_px.shape)
    grids = (XY, flow_px, np.full((30, 40, 3), (100.0, 0.0, 100.0)))
    return Flow(CAMERA, 0.1, 0.1, None, *(grid.astype(np.float32) for grid in grids))


def direction(azimuth_deg, elevation_deg):
    return templates.directions(np.radians([azimuth_deg]), np.radians([elevation_deg]))[0]


@pytest.mark.parametrize(
    ("azimuth", "elevation", "turn"),
    [
        (0, 0, (0, 0, 0)),
        (12.3, -7.7, (0.004, -0.05, 0.01)),
        (-171, 3, (0, 0.02, 0)),
        (80, 0, (0, 0, 0)),
    ],
)
def test_heading_rotation_and_expansion_are_recovered(azimuth, elevation, turn):
    travel_m = 0.03 * direction(azimuth, elevation)
    motion = HeadingStage(HeadingSettings()).step(exact_flow(travel_m, turn))
    found = np.degrees([motion.azimuth_rad, motion.elevation_rad])
    np.testing.assert_allclose(found, (azimuth, elevation), atol=0.15)
    np.testing.assert_allclose(motion.rotation_rad_s, np.multiply(turn, 10), atol=0.003)
    assert np.nanmedian(np.abs(motion.expansion * DEPTH_M * 0.1 / travel_m[2] - 1)) < 0.02


def test_the_variance_covers_the_error():
    motion = HeadingStage(HeadingSettings()).step(exact_flow((0, 0, 0.02), noise_px=0.1))
    sigmas = (motion.expansion - 0.2 / DEPTH_M) / np.sqrt(motion.expansion_variance)
    assert 0.6 < np.nanstd(sigmas) < 1.1


def test_pure_rotation_gives_no_heading():
    motion = HeadingStage(HeadingSettings()).step(exact_flow((0, 0, 0), (0, 0.02, 0), 0.05))
    assert np.isnan(motion.azimuth_rad)
    np.testing.assert_allclose(motion.rotation_rad_s, (0, 0.2, 0), atol=0.002)


def test_a_flow_of_nothing_or_of_nonsense_gives_no_heading_and_does_no_harm():
    stage, good = HeadingStage(HeadingSettings()), exact_flow((0, 0, 0.02))
    for bad in (0.0, np.nan, np.inf):
        precision = np.full_like(good.precision, bad)
        assert np.isnan(
            stage.step(Flow(CAMERA, 0.1, 0.1, None, good.xy, good.flow_px, precision)).azimuth_rad
        )
    assert stage.step(good).azimuth_rad == pytest.approx(0, abs=0.002)


def test_noisy_headings_are_pooled_and_the_pool_follows_a_change():
    def errors_deg(stage, azimuth, seeds):
        for seed in seeds:
            flow = exact_flow(0.02 * direction(azimuth, 0), noise_px=0.5, seed=seed)
            precision = (
                flow.precision / 25 * (np.random.default_rng(seed).random((30, 40, 1)) < 0.2)
            )
            motion = (stage or HeadingStage(HeadingSettings())).step(
                replace(flow, precision=precision.astype(np.float32))
            )
            yield abs(np.degrees(motion.azimuth_rad) - azimuth)

    stage = HeadingStage(HeadingSettings())
    pooled, alone = (np.median([*errors_deg(each, 5, range(40))][10:]) for each in (stage, None))
    assert pooled < 0.7 * alone
    assert np.median([*errors_deg(stage, 15, range(40, 90))][-10:]) < alone


def test_least_squares_is_right_until_the_camera_turns():
    def azimuth_deg(turn):
        stage = HeadingStage(HeadingSettings(method="least_squares"))
        return np.degrees(stage.step(exact_flow(0.03 * direction(5, 0), turn)).azimuth_rad)

    assert azimuth_deg((0, 0, 0)) == pytest.approx(5, abs=0.05)
    assert abs(azimuth_deg((0, 0.01, 0)) - 5) > 3


def test_a_template_scores_as_slow_code_does():
    cells = corners(
        derotated(exact_flow((0.001, 0, 0.02), noise_px=0.1), np.zeros(3)), (30, 40, 2), 128
    )
    t, misfit = direction(2, 1), 1e-3
    for x, y, u, v, xx, xy, yy in cells.T[cells[4] > 0].astype(float):
        across = np.array([t[1] - y * t[2], x * t[2] - t[0]])
        covariance = np.linalg.inv([[xx, xy], [xy, yy]]) + 1e-6 * np.eye(2)
        chi2 = (across @ (u, v)) ** 2 / (across @ covariance @ across)
        misfit += 4 * chi2 / (4 + chi2)
    assert templates.residual(cells, t[None], np.full(3, 1e-9))[0, 0] == pytest.approx(
        misfit, rel=1e-3
    )


@pytest.mark.parametrize(("recurrence", "holds"), [(0.0, False), (0.2, True)])
def test_recurrence_holds_the_winner_against_a_slightly_better_rival(recurrence, holds):
    def table(azimuth):
        cells = derotated(exact_flow(0.04 * direction(azimuth, 0)), np.zeros(3))
        return corners(cells, (30, 40, 2), 128)

    population, still = Population(MstdSettings(recurrence=recurrence)), np.full(3, 1e-4)
    for _ in range(3):
        population.respond(table(-24), np.eye(3), still)
    torn = np.hstack([table(-24)[:, 4:132], table(24)[:, :136], table(24)[:, 64:72]])
    matches = population.respond(np.ascontiguousarray(torn), np.eye(3), still)
    assert (matches.directions[matches.winner] @ direction(-24, 0) > 0.99) == holds
