import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ros2_vistars.core.errors import RecordingError, SettingError
from ros2_vistars.io.flo import read_flo
from ros2_vistars.stages.flow import matching
from ros2_vistars.stages.flow.dense import dense_flow
from ros2_vistars.stages.flow.patch import PatchFlow
from ros2_vistars.stages.flow.settings import FlowSettings

NO_GUESS = np.zeros((0, 1, 1, 2), np.float32)


def waves(dx=0.0, dy=0.0, gain=1.0):
    rng, (y, x) = np.random.default_rng(0), np.indices((240, 320))
    image = np.full(x.shape, 110.0)
    for length in np.geomspace(9, 200, 40):
        angle, phase = rng.uniform(0, 2 * np.pi, 2)
        along = (x - dx) * np.cos(angle) + (y - dy) * np.sin(angle)
        image += 6 * np.sin(2 * np.pi * along / length + phase)
    return (image * gain).round().clip(0, 255).astype(np.uint8)


def measure(reference, current):
    method = PatchFlow()
    return method.measure(method.prepare(reference), method.prepare(current), NO_GUESS)


@pytest.mark.parametrize("shift", [(0.3, -0.2), (6.5, 3.25), (-31.4, 17.7)])
def test_a_shift_is_found_despite_a_change_of_exposure(shift):
    _, flow_px, precision = measure(waves(), waves(*shift, gain=1.25))
    known = np.linalg.det(precision[..., [0, 1, 1, 2]].reshape(30, 40, 2, 2)) > 100
    assert known.mean() > 0.3
    assert np.median(np.linalg.norm(flow_px[known] - shift, axis=1)) < 0.12


def test_an_edge_knows_only_its_normal_flow_and_a_blank_knows_nothing():
    def edge(at, seed):
        noise = np.random.default_rng(seed).normal(0, 2, (240, 320))
        return (100 + 50 * np.tanh(np.arange(320) - at) + noise).astype(np.uint8)

    xy, flow_px, precision = measure(edge(162.0, 0), edge(163.5, 1))
    np.testing.assert_allclose(flow_px[1:-1, 20, 0], 1.5, atol=0.15)
    np.testing.assert_allclose(xy[:, 20, 0], 163.0, atol=0.6)
    assert np.median(precision[1:-1, 20, 2] / precision[1:-1, 20, 0]) < 0.01
    assert (precision[:, :18, 0] > 0).mean() < 0.05


@pytest.mark.parametrize("shape", [(2, 2), (15, 20), (33, 77)])
def test_the_log_image_agrees_with_opencv(shape):
    image = np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)
    slow = 128 * np.log((cv2.GaussianBlur(image, (3, 3), 0) + 8.0) / 128)
    np.testing.assert_allclose(matching.log_image(image), slow, atol=1e-4)


def test_precision_agrees_with_slow_code():
    reference, current = (waves(*shift).astype(np.float32) for shift in ((0, 0), (1.4, 0.3)))
    guess = np.full((30, 40, 2), (1.5, 0.25), np.float32)
    precision = matching.match(reference, current, 0.0, guess[None], guess, 0)[2]
    gy, gx = np.gradient(current)
    top, left = 1 + round(7 * 230 / 29), 1 + round(9 * 310 / 39)
    patch = np.s_[top : top + 8, left : left + 8]
    moved = cv2.getRectSubPix(reference, (8, 8), (left + 3.5 - 1.5, top + 3.5 - 0.25))
    error = 64 * np.var(moved - current[patch]) + matching._QUANTISATION
    false = matching._NOISE_TEXTURE * error
    energy, axes = np.linalg.eigh(64 * np.cov(gx[patch].ravel(), gy[patch].ravel(), bias=True))
    energy = (energy - false - [matching._STAIRCASE * energy[1], 0]).clip(0)
    known = energy / (
        error * matching._SAMPLES_PER_NOISE / 64 + energy * matching._BEST_VARIANCE_PX2
    )
    np.testing.assert_allclose(precision[7, 9], (axes * known @ axes.T).flat[[0, 1, 3]], rtol=1e-3)


@given(st.integers(10, 40), st.integers(10, 40), st.floats(width=32))
def test_any_guess_is_safe_at_any_size(height, width, guess):
    image = np.random.default_rng(0).uniform(0, 99, (height, width)).astype(np.float32)
    guesses = np.full((1, 3, 3, 2), guess, np.float32)
    xy, _, precision = matching.match(image, image, 0.0, guesses, guesses[0], 4)
    assert np.isfinite(precision).all()
    assert ((xy >= 0) & (xy < (width, height))).all()


def test_it_errs_less_than_dis_on_middlebury(data):
    for pair in (data / "flow/middlebury").iterdir():
        images = [cv2.imread(str(pair / f"frame1{i}.png"), cv2.IMREAD_GRAYSCALE) for i in (0, 1)]
        true = read_flo(pair / "flow10.flo")
        known = np.abs(true).max(axis=2) < 1e9
        ours, dis = (
            np.linalg.norm(
                dense_flow(*images, FlowSettings(name))[known] - true[known], axis=1
            ).mean()
            for name in ("patch", "dis")
        )
        assert ours < dis, pair.name


def test_images_of_two_sizes_are_refused():
    with pytest.raises(RecordingError, match="one size"):
        dense_flow(waves(), waves()[1:], FlowSettings())


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("raise RuntimeError('broken')", "broken"),
        ("class Mine: pass", "has no `dense`"),
        ("class Mine:\n def dense(self, a, b): return a", "Mine returned the shape"),
    ],
)
def test_a_bad_plug_in_is_named(tmp_path, monkeypatch, source, message):
    name = f"plug_{len(source)}"
    (tmp_path / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(SettingError, match=message):
        dense_flow(waves(), waves(), FlowSettings(f"{name}:Mine"))
