import cv2
import numpy as np
import pytest

from ros2_vistars.core.camera import Lens, Mount
from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.pose import Pose, arc

RAYS = np.random.default_rng(0).uniform(-0.6, 0.6, (50, 2))
MATRIX = np.array([[300.0, 0, 155], [0, 310, 125], [0, 0, 1]])


@pytest.mark.parametrize(
    ("model", "distortion", "project"),
    [
        ("plumb_bob", (0.1, -0.2, 0.003, -0.002, 0.05), cv2.projectPoints),
        (
            "rational_polynomial",
            (0.1, -0.2, 0.003, -0.002, 0.05, 0.1, 0.02, 0.01),
            cv2.projectPoints,
        ),
        ("equidistant", (0.05, -0.02, 0.01, -0.003), cv2.fisheye.projectPoints),
    ],
)
def test_each_lens_model_agrees_with_opencv(model, distortion, project):
    points = np.column_stack([RAYS, np.ones(len(RAYS))])[None]
    expected = project(points, np.zeros(3), np.zeros(3), MATRIX, np.array(distortion))[0]
    lens = Lens(320, 240, 300, 310, 155, 125, model, distortion)
    np.testing.assert_allclose(lens.project(RAYS), expected.reshape(-1, 2), atol=1e-6)


def test_a_resized_lens_sees_the_same_picture():
    lens = Lens(640, 480, 500, 500, 330, 230)
    half = lens.resized(320, 240).project(RAYS)
    np.testing.assert_allclose((half + 0.5) * 2 - 0.5, lens.project(RAYS))


@pytest.mark.parametrize("numbers", [(0, 0, 160, 120), (300, 300, 900, 120), (np.nan, 1, 160, 120)])
def test_an_impossible_lens_is_refused(numbers):
    with pytest.raises(SettingError, match="calibrate"):
        Lens(320, 240, *numbers)


def test_a_camera_pitched_down_sees_the_floor_on_its_axis():
    assert 1 / Mount(0.1, 0.0, pitch_rad=0.2).floor()[2] == pytest.approx(0.1 / np.sin(0.2))


def test_a_turn_on_the_spot_swings_the_camera_sideways():
    turn_rad, travel_m = Mount(0.1, 0.05).carried(Pose(yaw_rad=0.01))
    np.testing.assert_allclose(turn_rad, [0, -0.01, 0])
    np.testing.assert_allclose(travel_m, [-0.0005, 0, 0], atol=1e-5)


def test_steps_compose_and_undo():
    start, step = Pose(1.0, -2.0, 3.0), arc(0.7, 0.9)
    assert start.then(step).since(start) == pytest.approx(step)
    assert arc(0.35, 0.45).then(arc(0.35, 0.45)) == pytest.approx(step)
