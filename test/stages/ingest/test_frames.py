import cv2
import numpy as np
import pytest

from ros2_vistars.core.camera import Lens
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Frame, Odometry, Sensed, State
from ros2_vistars.stages.ingest.resample import Resampler
from ros2_vistars.stages.ingest.settings import CameraSettings
from ros2_vistars.stages.ingest.stage import IngestStage

LENS = Lens.ideal(320, 240, 62.2)
PICTURE = np.random.default_rng(0).integers(0, 256, (240, 320), dtype=np.uint8)


def view_of(stage, t, image=PICTURE, x_m=0.0, lens=LENS, odometry_s=None):
    odometry = (Odometry(t if odometry_s is None else odometry_s, Pose(x_m)),)
    return stage.step(Sensed(Frame(t, image, lens), odometry))


@pytest.mark.parametrize("upside_down", [False, True])
@pytest.mark.parametrize(
    "lens",
    [
        Lens(1242, 375, 720, 720, 610, 173),
        Lens(640, 480, 500, 520, 330, 230, "plumb_bob", (-0.3, 0.1, 0.001, 0.001, 0.0)),
        Lens.ideal(640, 480, 182, fisheye=True),
    ],
)
def test_a_spot_lands_where_the_working_camera_says(lens, upside_down):
    ray = np.array([0.3, -0.1])
    x, y = lens.project(ray)
    rows, columns = np.indices((lens.height, lens.width))
    image = (250 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 72)).astype(np.uint8)
    view = view_of(IngestStage(CameraSettings(upside_down=upside_down)), 0.0, image, lens=lens)
    assert view.image.size == pytest.approx(76_800, rel=0.01)
    found = (np.indices(view.image.shape) * view.image).sum(axis=(1, 2))[::-1] / view.image.sum()
    np.testing.assert_allclose(view.camera.rays(found), -ray if upside_down else ray, atol=0.002)
    np.testing.assert_allclose(view.camera.to_source(found), (x, y), atol=0.5)


def test_an_uncalibrated_camera_is_a_fault_until_its_field_of_view_is_given():
    assert "camera.hfov_deg" in view_of(IngestStage(CameraSettings()), 0.0, lens=None).fault.reason
    view = view_of(IngestStage(CameraSettings(hfov_deg=90)), 0.0, lens=None)
    assert (view.fault, view.camera.focal_px) == (None, pytest.approx(160))


def test_a_black_picture_is_blind():
    assert view_of(IngestStage(CameraSettings()), 0.0, PICTURE // 32).fault.state is State.BLIND


def test_a_repeated_picture_is_frozen_only_once_the_robot_has_moved():
    stage = IngestStage(CameraSettings())
    faults = [view_of(stage, i / 20, x_m=x).fault for i, x in enumerate([0, 0, 0.01, 0.01])]
    assert [fault and "frozen" in fault.reason for fault in faults] == [None, None, True, True]
    assert view_of(stage, 0.2, PICTURE[::-1], x_m=0.01).fault is None


def test_stamps_from_two_clocks_are_named():
    view = view_of(IngestStage(CameraSettings()), 10.0, odometry_s=3.0)
    assert "7.0 s behind" in view.fault.reason


@pytest.mark.parametrize("zoom", [-1.0, 0.4, 0.97, 1.3])
def test_resampling_agrees_with_opencv(zoom):
    outward = np.indices((53, 75))[::-1].transpose(1, 2, 0) - (37.0, 26.0)
    source = (37, 26) + outward * (zoom + 1e-4 * (outward**2).sum(axis=2, keepdims=True))
    image, maps = PICTURE[:53, :75].copy(), cv2.split(source.astype(np.float32))
    slow = cv2.remap(image * 1.0, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    # OpenCV 4 places a sample to a 32nd of a pixel, which in this noise is up to 8 grey levels.
    np.testing.assert_allclose(Resampler(source)(image), slow, atol=8)
    assert np.abs(Resampler(source)(image) - slow).mean() < 1.5
