import json
import math
from dataclasses import replace

import pytest
from burger_bags import filmed, true_settings, write_bag

from ros2_vistars.cli.main import main
from ros2_vistars.core.pose import Pose

TURNING, AHEAD, JOINT = slice(5, 45), slice(-60, -20), slice(110, 190)


@pytest.fixture
def doctor(tmp_path, capsys):
    """Return a function from a bag's making to its faults, by check, for a truly told camera."""
    specimen = filmed()[0]

    def examine(steps, **options):
        bag = write_bag(tmp_path / "bag", steps, **{"focal_px": specimen.rig.lens.fx, **options})
        told = true_settings(specimen)
        status = main(["doctor", bag, "--json", *(f"--set={k}={v}" for k, v in told.items())])
        examine.findings = json.loads(capsys.readouterr().out)
        faults = [each for each in examine.findings if each["verdict"] == "fault"]
        assert status == bool(faults) and all(each["fix"] for each in faults)
        return {each["check"]: f"{each['seen']}: {each['fix']}" for each in faults}

    return examine


def pictured(steps, change):
    return [replace(s, frame=replace(s.frame, image=change(s.frame.image))) for s in steps]


def test_a_sound_robot_with_a_slow_camera_gets_only_that_warning(doctor):
    assert not doctor(filmed()[1][JOINT])
    verdicts = {each["check"]: each["verdict"] for each in doctor.findings}
    assert verdicts.pop("QoS and cmd_vel") == "skipped"
    assert filmed()[0].delay_s > 0.15 and verdicts.pop("frame age") == "warning"
    assert {*verdicts.values()} == {"ok"}, doctor.findings
    assert {"field of view", "odometry and image", "stage times"} <= verdicts.keys()


@pytest.mark.parametrize(
    ("part", "options", "check", "words"),
    [
        (slice(9), {"focal_px": 0.0}, "calibration", "vistars calibrate"),
        (slice(9), {"late_s": 1.0}, "frame age", "late"),
        (slice(9), {"late_s": 3600.0}, "clock offset", "chrony"),
        (slice(9), {"late_s": -1.0}, "clock offset", "ahead of"),
        (slice(0, 9, 4), {}, "camera rate", "5.0 Hz"),
        (slice(9), {"pose": lambda _: Pose(math.nan)}, "odometry", "not finite"),
        (TURNING, {"pose": lambda _: Pose()}, "odometry and image", "odometry stands still"),
        (AHEAD, {"pose": lambda p: Pose(-p.x_m, -p.y_m, p.yaw_rad)}, "odometry and image", "back"),
        (AHEAD, {"pose": lambda p: Pose(2 * p.x_m, 2 * p.y_m, p[2])}, "odometry and image", "radi"),
        (TURNING, {"pose": lambda p: Pose(0, 0, 2 * p.yaw_rad)}, "odometry and image", "turns 1.9"),
        (TURNING, {"pose": lambda p: Pose(0, 0, -p.yaw_rad)}, "odometry and gyro", "wiring"),
    ],
)
def test_each_fault_is_named_with_its_fix(doctor, part, options, check, words):
    assert words in doctor(filmed()[1][part], **options)[check]


@pytest.mark.parametrize(
    ("change", "check", "words"),
    [
        (lambda image: image[::-1, ::-1], "upside down", "camera.upside_down"),
        (lambda image: image[60:180, 80:240], "field of view", "sensor_mode"),
        (lambda image: image[30:210], "calibration", "another shape"),
        (lambda image: image * 0, "picture", "black"),
        (lambda _: filmed()[1][0].frame.image, "picture", "frozen"),
    ],
)
def test_a_wrong_picture_is_named(doctor, change, check, words):
    assert words in doctor(pictured(filmed()[1][TURNING], change))[check]


def test_a_gyro_that_reports_degrees_is_named(doctor):
    steps = [
        replace(s, gyro=tuple(g._replace(yaw_rad_s=math.degrees(g.yaw_rad_s)) for g in s.gyro))
        for s in filmed()[1][TURNING]
    ]
    assert "not degrees" in doctor(steps)["odometry and gyro"]


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("yuyv_called_uyvy", "encoding is called yuv422, but its bytes are in YUYV order"),
        ("wrong_principal_point", "calibration         its principal point"),
    ],
)
def test_a_driver_that_misdescribes_its_camera_is_named(data, capsys, case, words):
    assert main(["doctor", str(data / "cases" / case)]) == 1
    out = capsys.readouterr().out
    assert words in out and "wheels" not in out and "not checked: odometry and image" in out


def test_a_gap_is_named(doctor):
    steps = filmed()[1]
    faults = doctor(steps[:8] + steps[-8:])
    assert "gap" in faults["camera rate"] and "gap" in faults["odometry rate"]


def test_an_odometry_reset_is_named(doctor):
    shifts_m = iter([0] * 5 + [2] * 9)
    faults = doctor(filmed()[1][:9], pose=lambda p: p._replace(x_m=p.x_m + next(shifts_m)))
    assert "reset" in faults["odometry"]


def test_a_bag_with_no_odometry_is_a_fault(doctor):
    assert "record odom" in doctor([replace(s, odometry=()) for s in filmed()[1][:9]])["odometry"]


@pytest.mark.parametrize(
    ("bag", "words"), [("turtlebot3_no_camera", "no camera"), ("stub_images_mcap", "too short")]
)
def test_public_bags_with_no_usable_camera(data, capsys, bag, words):
    assert main(["doctor", str(data / "bags" / bag)]) == 1
    out = capsys.readouterr().out
    assert words in out and "fix:" in out
