import numba
import numpy as np
import pytest

from ros2_vistars.core.lanes import (
    angle,
    load,
    load_down,
    log,
    positive,
    root,
    store,
    total,
    where_greater,
)
from ros2_vistars.core.noise import noise_level


@numba.njit
def work(rows):
    a, b = load(rows, 0, 1), load(rows, 1, 2)
    store(rows, 2, 0, root(positive(2 - a * b)) / (b + 3))
    return total(a - b)


def test_lanes_do_what_numpy_does():
    rows = np.random.default_rng(0).normal(size=(3, 10)).astype(np.float32)
    rows[1, 3] = np.inf
    a, b = rows[0, 1:9].copy(), rows[1, 2:].copy()
    assert work(rows) == -np.inf
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(rows[2, :8], np.sqrt((2 - a * b).clip(0)) / (b + 3), rtol=1e-5)
    rows[1, 3] = b[1] = 0
    assert work(rows) == pytest.approx((a - b).sum(), abs=1e-5)


@numba.njit
def choose(table, out):
    down = load_down(table, 2, 1)
    store(out, 0, 0, where_greater(down, 2, down, -1))


def test_a_column_is_loaded_no_farther_than_its_end_and_nan_is_never_greater():
    table, out = np.zeros((7, 3), np.float32), np.zeros((1, 8), np.float32)
    table[:, 1] = 9, 9, 1, 3, np.nan, 2, 5
    choose(table, out)
    assert out[0].tolist() == [-1, 3, -1, -1, 5, 5, 5, 5]


@pytest.mark.parametrize("sigma", [1.0, 4.0])
def test_noise_is_measured_beside_texture(sigma):
    rng = np.random.default_rng(0)
    image = rng.normal(100, sigma, (240, 320))
    image[:, :80] += rng.normal(0, 30, (240, 80))
    assert noise_level(image.round().clip(0, 255).astype(np.uint8)) == pytest.approx(sigma, rel=0.2)


@numba.njit
def logs_and_angles(rows):
    for i in range(0, rows.shape[1], 8):
        store(rows, 2, i, log(load(rows, 0, i)))
        store(rows, 3, i, angle(load(rows, 1, i), load(rows, 0, i)))


def test_logarithms_and_angles_are_as_exact_as_they_claim():
    rows = np.zeros((4, 400), np.float32)
    rows[0], rows[1] = np.geomspace(1 / 300, 300, 400), np.random.default_rng(0).normal(0, 2, 400)
    logs_and_angles(rows)
    np.testing.assert_allclose(rows[2], np.log(rows[0]), atol=2e-4)
    np.testing.assert_allclose(rows[3], np.arctan2(rows[1], rows[0]), atol=2e-4)
