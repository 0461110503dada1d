"""The whole chain in closed loop."""

import dataclasses
import subprocess
import sys

import numpy as np
import pytest
from rooms import box, room

from ros2_vistars.config import Config
from ros2_vistars.core.camera import Lens
from ros2_vistars.core.records import Frame, Order, Sensed, Task
from ros2_vistars.core.robot import STOP
from ros2_vistars.evaluation.drives.drivers import PipelineDriver
from ros2_vistars.evaluation.drives.trials import Conditions, Trial, run_trial
from ros2_vistars.evaluation.episode import first_order, run_episode
from ros2_vistars.pipeline import WIRING, Pipeline, Step
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.suites import make_scene

COMPILES_NOTHING_LATER = """
import gc, numba
from ros2_vistars.config import Config
from ros2_vistars.evaluation.drives.trials import Conditions, Trial, run_trial
from ros2_vistars.pipeline import warm_up

def compiled():
    kernels = [k for k in gc.get_objects() if isinstance(k, numba.core.dispatcher.Dispatcher)]
    return {(k.__name__, s) for k in kernels if ".stages." in k.__module__ for s in k.signatures}

warm_up(Config())
before = compiled()
run_trial(Trial("movers", "vistars", 0), Conditions(Config()))
assert len(before) > 20 and compiled() == before, compiled() - before
"""


def test_every_stage_is_fed_by_those_before_it():
    known = {"sensed", "order"}
    for wire in WIRING:
        assert known >= set(wire.takes), wire.name
        known.add(wire.gives)
    assert {*known, "command", "extras"} == {field.name for field in dataclasses.fields(Step)}


@pytest.mark.parametrize(
    "suite",
    ["textured", "plain", "legs", "movers", "trap", "door", "wall", "floors", "overhang", "shut"],
)
def test_a_drive_ends_as_its_scene_asks(suite):
    rig = Rig.draw(5)
    outcome = run_episode(
        BuiltinWorld(make_scene(suite, 5), rig), PipelineDriver(rig.told(Config()))
    )
    assert outcome.success, outcome


def test_wheels_that_turn_against_an_unseen_kerb_are_noticed_and_it_backs_away():
    rig = Rig.draw(1)
    world = BuiltinWorld(room(box(0.6, width_m=0.5, top_m=0.008), goal_m=(3.0, 0.0)), rig)
    pipeline, order, command = Pipeline(rig.told(Config())), first_order(world), STOP
    touched_s = None
    while command.linear_m_s >= 0 and world.truth.time_s < 8:
        command = pipeline.step(world.step(command), order).steering.request or STOP
        if world.truth.contact and touched_s is None:
            touched_s = world.truth.time_s
    assert command.linear_m_s < 0
    assert world.truth.time_s - touched_s < 1.5


def test_frames_of_changing_size_and_any_content_give_finite_requests():
    rng, pipeline = np.random.default_rng(0), Pipeline(Config())
    for index, (height, width) in enumerate([(32, 32), (240, 320), (40, 900), (700, 33)] * 2):
        for k, image in enumerate(
            [*rng.integers(0, 256, (3, height, width)), np.full((height, width), 255)]
        ):
            frame = Frame(index + k / 20, image.astype(np.uint8), Lens.ideal(width, height, 60))
            request = pipeline.step(Sensed(frame), Order(index, Task.WANDER)).steering.request
            assert np.isfinite(request).all()


def test_warming_up_leaves_nothing_to_compile_in_mid_drive():
    subprocess.run([sys.executable, "-c", COMPILES_NOTHING_LATER], check=True)


def test_a_low_drum_that_seems_to_recede_is_still_avoided():
    assert (
        run_trial(Trial("textured", "vistars", 4017), Conditions(harsh=False)).ending == "arrived"
    )
