import pytest

from ros2_vistars.config import Config
from ros2_vistars.core.robot import STOP
from ros2_vistars.evaluation.episode import first_order
from ros2_vistars.pipeline import Pipeline
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.suites import make_scene


@pytest.fixture(scope="session")
def scene():
    return make_scene("textured", 1)


@pytest.fixture(scope="session")
def drive(scene):
    """The first 80 steps of a simulated drive, each with its true pose."""
    rig = Rig.draw(1)
    world, pipeline = BuiltinWorld(scene, rig), Pipeline(rig.told(Config()))
    order, command, steps = first_order(world), STOP, []
    for _ in range(80):
        step = pipeline.step(world.step(command), order)
        command = step.steering.request or STOP
        steps.append((step, world.truth.pose))
    return steps
