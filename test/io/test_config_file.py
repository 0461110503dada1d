import subprocess
import sys

import pytest

from ros2_vistars.core.errors import SettingError
from ros2_vistars.io.config_file import load_config

PLAIN = "camera:\n  height_m: 1.0\n  delay_s: 0.001\n  upside_down: true\n"
WRAPPED = "".join(f"      {line}\n" for line in [*PLAIN.splitlines(), "use_sim_time: true"])


def load(tmp_path, content, *assignments):
    path = tmp_path / "mon réglage.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_config(path, assignments)


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.replace(" ", "\N{NO-BREAK SPACE}"),
        PLAIN.replace("\n", "\r\n"),
        f"---\n{PLAIN}flow:\n---\n",
        "camera.height_m: 1\ncamera.delay_s: 1e-3\ncamera.upside_down: Yes",
        "camera: {height_m: '1', delay_s: .001, upside_down: True, calibration: null}",
        f"/**:\n  ros__parameters:\n{WRAPPED}",
        f"tb3:\n  vistars:\n    ros__parameters:\n{WRAPPED}",
    ],
)
def test_files_as_users_save_them(tmp_path, content):
    expected = {"camera.height_m": 1.0, "camera.delay_s": 0.001, "camera.upside_down": True}
    assert load(tmp_path, content).overrides() == expected


@pytest.mark.parametrize("content", ["", "# nothing yet\n", "{}", "/**:\n  ros__parameters: {}"])
def test_an_empty_file_changes_nothing(tmp_path, content):
    assert load(tmp_path, content).overrides() == {}


def test_set_overrides_the_file(tmp_path):
    assert load(tmp_path, PLAIN, "camera.height_m = 0.3").camera.height_m == 0.3


def test_paths_are_relative_to_where_they_were_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path.parent)
    content = "camera.calibration: lens/pi.yaml"
    assert load(tmp_path, content).camera.calibration == str(tmp_path / "lens/pi.yaml")
    typed = load(tmp_path, content, "camera.calibration=pi.yaml")
    assert typed.camera.calibration == str(tmp_path.parent / "pi.yaml")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("camera:\n  hieght_m: 1", "did you mean camera.height_m"),
        ("camera:\n  height_m: 0,12", "'0,12': use a number from"),
        ("camera:\n  height_m: .nan", "use a number from"),
        ("camera:\n  height_m: [1]", "use a number from"),
        ("camera:\n\theight_m: 1", "line 2.*tabs"),
        ("camera:\n  height_m:1", "camera is a section"),
        ("camera.height_m=1", "name: value"),
        ("camera.height_m: 1\ncamera:\n  height_m: 2", "lines 1 and 3"),
        ("a: &a\n  b: *a", "nested too deeply"),
        pytest.param("- " * 5000, "nested too deeply", id="lists"),
        pytest.param("# é".encode("cp1252"), "UTF-8", id="cp1252"),
        pytest.param("#" * 300_000, "over 256 kB", id="large"),
    ],
)
def test_bad_files_name_their_cause(tmp_path, content, cause):
    with pytest.raises(SettingError, match=cause):
        load(tmp_path, content)


def test_a_missing_file_and_a_missing_value(tmp_path):
    with pytest.raises(SettingError, match="No such file"):
        load_config(tmp_path / "gone.yaml")
    with pytest.raises(SettingError, match="has no value"):
        load_config(None, ["camera.height_m"])


def test_the_guard_can_use_it_without_the_heavy_libraries():
    code = (
        "import sys, ros2_vistars.io.config_file, ros2_vistars.io.messages\n"
        "sys.exit(bool({'cv2', 'numba'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
