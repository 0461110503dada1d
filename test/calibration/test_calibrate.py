import io
import math
from dataclasses import replace

import pytest
from burger_bags import filmed, write_bag

from ros2_vistars.calibration.estimate import estimate, hfov_deg
from ros2_vistars.calibration.manoeuvre import Manoeuvre
from ros2_vistars.calibration.result import write_result
from ros2_vistars.calibration.survey import Survey
from ros2_vistars.cli.main import main
from ros2_vistars.config import Config
from ros2_vistars.core.errors import SetupError
from ros2_vistars.core.pose import Pose
from ros2_vistars.io.calibration import read_calibration
from ros2_vistars.io.config_file import load_config


def test_a_bag_gives_a_config_that_loads_and_is_true(tmp_path, capsys):
    specimen, steps = filmed()
    out, bag = tmp_path / "my caméra.yaml", write_bag(tmp_path / "bag", steps)
    words = ["calibrate", bag, "--out", str(out), "--set", "steering.speed_m_s=0.1"]
    assert main(words) == 0
    config, true = load_config(out), specimen.rig
    camera = config.camera
    assert camera.upside_down == specimen.upside_down and config.steering.speed_m_s == 0.1
    assert camera.hfov_deg == pytest.approx(hfov_deg(true.lens), rel=0.015)
    assert camera.mount[2:] == pytest.approx(true.mount[2:], abs=math.radians(0.5))
    assert camera.height_m == pytest.approx(true.mount.height_m, rel=0.05)
    assert camera.delay_s == pytest.approx(specimen.delay_s, abs=0.005)
    written = out.read_text(encoding="utf-8")
    assert "Residuals" in written
    assert main(words) == 1 and "--force" in capsys.readouterr().err
    assert out.read_text(encoding="utf-8") == written


def test_what_is_written_depends_on_what_was_seen(tmp_path):
    survey, out = Survey(Config().camera), tmp_path / "camera.yaml"
    for sensed in filmed()[1][:40]:
        survey.add(sensed)
    found = estimate(survey)
    wide = replace(found, fit=found.fit._replace(best=found.fit.best._replace(barrel=-0.2)))
    assert "height_m: 0.1  # NOT MEASURED" in write_result(out, wide, survey, Config(), False)
    lens = read_calibration(load_config(out).camera.calibration)
    assert (lens.fx, lens.distortion[0]) == pytest.approx((found.lens.fx, -0.2), abs=1e-3)

    survey.calibrated = True
    near = replace(found, fit=found.fit._replace(best=found.fit.best._replace(log_zoom=0.01)))
    write_result(out, near, survey, Config(), True)
    assert not load_config(out).camera.hfov_deg


@pytest.mark.parametrize(
    ("part", "options", "cause"),
    [
        (slice(-30, None), {}, "turn on the spot"),
        (slice(30), {"pose": lambda _: Pose()}, "hardly moved"),
        (slice(30), {"late_s": 50.0}, "one clock"),
        (slice(3), {}, "only 3 frames"),
    ],
)
def test_a_drive_that_cannot_tell_writes_nothing(tmp_path, capsys, part, options, cause):
    bag, out = write_bag(tmp_path / "bag", filmed()[1][part], **options), tmp_path / "out.yaml"
    assert main(["calibrate", bag, "--out", str(out)]) == 1
    assert cause in capsys.readouterr().err and not out.exists()


@pytest.mark.parametrize("answer", ["", "\n", "no\n"])
def test_a_live_robot_is_not_moved_without_a_yes(monkeypatch, capsys, answer):
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    monkeypatch.setattr("ros2_vistars.cli.calibrate._drive", pytest.fail)
    assert main(["calibrate"]) == 1
    assert "not moved" in capsys.readouterr().err


def test_the_manoeuvre_ends_a_metre_straight_ahead():
    poses = [reading.pose for sensed in filmed()[1] for reading in sensed.odometry]
    assert poses[-1].since(poses[0]) == pytest.approx((1, 0, 0), abs=0.08)


def test_the_manoeuvre_gives_up_on_wheels_that_do_not_turn():
    manoeuvre = Manoeuvre()
    with pytest.raises(SetupError, match="motors"):
        for tick in range(30):
            manoeuvre.step(tick / 10, Pose())
