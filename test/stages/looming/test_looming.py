"""Time to contact and the brake, on rendered approaches and real footage."""

import math

import numpy as np
import pytest
import yaml
from rooms import PLAIN, TEXTURED, box, room, watch

from ros2_vistars.config import Config
from ros2_vistars.core.records import Order
from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.evaluation.perception import ttc_error
from ros2_vistars.io.recording import open_recording
from ros2_vistars.pipeline import Pipeline
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Walker
from ros2_vistars.stages.looming.tracking import RateFilter

RIG = Rig.draw(1)


@pytest.mark.parametrize("material", [TEXTURED, PLAIN], ids=["textured", "blank"])
def test_a_still_face_is_timed(material):
    step, exposure = watch(room(box(1.0, material=material)), frames=40)
    true_s = (1.0 - exposure.pose.x_m - RIG.mount.forward_m) / 0.2
    assert step.looming.ttc_s == pytest.approx(true_s, rel=0.1)


def test_a_thing_that_approaches_a_robot_at_rest_is_timed_by_its_own_growth():
    scene = room(movers=(Walker(box(1.2), (-1.0, 0.0), 0.3),))
    step, exposure = watch(scene, STOP, frames=30)
    true_s = (1.2 - RIG.mount.forward_m) / 0.3 - exposure.mover_s
    assert step.looming.is_own_growth
    assert step.looming.ttc_s == pytest.approx(true_s, rel=0.1)


def test_time_to_contact_on_kitti(data):
    ratios = ttc_error.kitti_ratios(Config(), data / "ttc/kitti_approach")
    assert ttc_error.median_percent(ratios) < 5


@pytest.mark.parametrize("brake", [True, False])
def test_the_brake_alone_stops_a_robot_that_drives_at_a_box(brake):
    world = BuiltinWorld(room(box(0.6)), RIG)
    pipeline = Pipeline(RIG.told(Config()).updated({"looming.brake": brake}))
    limit_m_s = math.inf
    for _ in range(90):
        sensed = world.step(Command(min(limit_m_s, 0.2), 0.0))
        limit_m_s = pipeline.step(sensed, Order()).looming.speed_limit_m_s
    assert (world.truth.clearance_m > 0.03) == brake


@pytest.mark.parametrize("name", ["varnished_wood", "low_wall"])
def test_neither_a_real_floor_nor_its_reflections_nor_a_turn_brakes(data, name):
    folder = data / "footage" / name
    camera = yaml.safe_load((folder / "config.yaml").read_text())["camera"]
    config = Config().updated({f"camera.{key}": value for key, value in camera.items()})
    pipeline = Pipeline(config)
    with open_recording(folder / "drive", config) as recording:
        assert min(pipeline.step(each, Order()).looming.speed_limit_m_s for each in recording) > 0.2


@pytest.mark.parametrize(("rate", "lasts_s"), [(math.nan, 0.5), (2.0, 0.1)])
def test_a_steady_approach_outlasts_a_gap_or_a_wild_rate_only_briefly(rate, lasts_s):
    rates = RateFilter()
    for ttc_s in np.arange(5.0, 3.99, -0.05):
        rates.step(1 / ttc_s, 1e-4, 0.05)
    after_s = [rates.step(rate, 1e-4, 0.05) for _ in range(20)]
    assert after_s[round(lasts_s / 0.05) - 1] == pytest.approx(4.0 - lasts_s, rel=0.01)
    assert not after_s[-1] > 1


def test_the_filter_follows_a_closing_speed_that_falls():
    rates, distance_m = RateFilter(), 6.0
    for speed_m_s in np.linspace(1.0, 0.4, 30):
        distance_m -= 0.1 * speed_m_s
        ttc_s = rates.step(speed_m_s / distance_m, 0.005**2, 0.1)
    assert ttc_s == pytest.approx(distance_m / speed_m_s, rel=0.01)
