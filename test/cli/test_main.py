import re
import subprocess
import sys

import pytest

from ros2_vistars.cli.main import COMMANDS, main


def test_help_lists_every_command_and_loads_no_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "ros2_vistars.cli.main", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert re.findall(r"^    (\w+)\s", done.stdout, re.MULTILINE) == list(COMMANDS)
    assert "numpy" not in done.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["info", "gone"], "gone does not exist"),
        (["info", "gone", "--ros-args", "-r", "a:=b"], "gone does not exist"),
        (["info", "gone", "--set", "camera.hfov=60"], "did you mean camera.hfov_deg"),
        (["info", "gone", "--set", "camera.height_m=12"], "from 0.02 to 5"),
        (["info", "x" * 300], "too long"),
    ],
)
def test_bad_input_is_one_line(words, cause, capfd):
    assert main(words) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert cause in line


@pytest.mark.parametrize("words", [["dance"], ["info"], ["info", "a", "--fps", "fast"]])
def test_bad_usage_is_one_line(words, capfd):
    with pytest.raises(SystemExit, match="2"):
        main(words)
    assert len(capfd.readouterr().err.splitlines()) == 1


def test_ctrl_c_inside_a_kernel_is_no_traceback(monkeypatch):
    def as_numba_reports_it(*_):
        raise SystemError("returned a result with an exception set") from KeyboardInterrupt()

    monkeypatch.setattr("ros2_vistars.cli.info.run", as_numba_reports_it)
    assert main(["info", "anything"]) == 130
