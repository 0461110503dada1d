import pytest

from ros2_vistars.config import Config
from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.robot import Command, RobotSettings


@pytest.mark.parametrize("given", [1, "1", "1.0", "1e0"])
def test_a_number_may_be_written_in_any_way(given):
    value = Config().updated({"camera.height_m": given}).camera.height_m
    assert (value, type(value)) == (1.0, float)


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("camera.hieght_m", 0.1, "did you mean camera.height_m"),
        ("camera.height_m", 10, "from 0.02 to 5"),
        ("camera.height_m", "nan", "from 0.02 to 5"),
        ("camera.height_m", True, "use a number"),
        ("camera.working_pixels", 5000.5, "whole number"),
        ("camera.upside_down", 2, "true or false"),
        ("camera.hfov_deg", 1.1, "not radians"),
        ("flow.method", "lucas", "patch"),
    ],
)
def test_a_bad_setting_is_named_with_its_fix(name, given, message):
    with pytest.raises(SettingError, match=message):
        Config().updated({name: given})


def test_the_wheel_limit_keeps_the_curve():
    linear, angular = RobotSettings().within_wheel_limit(Command(0.3, -1.5))
    assert linear + 0.08 * abs(angular) == pytest.approx(0.2)
    assert angular / linear == pytest.approx(-5)
