import pytest
from recordings import CALIBRATION

from ros2_vistars.core.camera import Lens
from ros2_vistars.core.errors import SettingError
from ros2_vistars.io.calibration import read_calibration

OPENCV = "%YAML:1.0\n---\n" + CALIBRATION.replace("matrix:", "matrix: !!opencv-matrix")


@pytest.mark.parametrize(
    "content",
    [
        CALIBRATION.encode(),
        CALIBRATION.replace("\n", "\r\n").encode("utf-8-sig"),
        CALIBRATION.replace("distortion_model: plumb_bob\n", "").encode(),
        OPENCV.encode(),
    ],
)
def test_files_as_users_save_them(tmp_path, content):
    (tmp_path / "lens.yaml").write_bytes(content)
    expected = Lens(160, 120, 140.5, 141.5, 79.0, 60.0, "plumb_bob", (0.01, -0.002, 0, 0, 0))
    assert read_calibration(tmp_path / "lens.yaml") == expected


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("image_width", "width", "image_width is missing"),
        ("140.5", "140,5", "line 7: camera_matrix.data"),
        ("140.5", "nan", "line 7: camera_matrix.data"),
        ("140.5", "0", "calibrate the camera again"),
        ("0.01,", "0,01,", "line 12: distortion_coefficients.data"),
        ("plumb_bob", "omni", "'omni'"),
    ],
)
def test_bad_files_name_their_cause(tmp_path, old, new, cause):
    (tmp_path / "lens.yaml").write_text(CALIBRATION.replace(old, new))
    with pytest.raises(SettingError, match=f"lens.yaml: .*{cause}"):
        read_calibration(tmp_path / "lens.yaml")
