"""Small taught routes, shared by the tests of teaching and repeating."""

import functools
from dataclasses import replace

from ros2_vistars.config import Config
from ros2_vistars.core.pose import Pose
from ros2_vistars.evaluation.drives.drivers import PipelineDriver
from ros2_vistars.evaluation.routes.trials import Lesson, repeat, teach
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.routes import Course, Leg, furnished, rig_for

SEED = 4
BEND = (Leg(1.2, pause_s=1.0), Leg(0.0, 1.5), Leg(0.6), Leg(0.8, -1.0), Leg(1.4))


def world_and_driver(scene, day, seed=SEED, **mount_changes):
    """The user measures the mount once, so any change to it is unknown to the driver."""
    rig = rig_for(seed, day, rate_hz=10.0)
    moved = {name: getattr(rig.mount, name) + by for name, by in mount_changes.items()}
    world = BuiltinWorld(scene, replace(rig, mount=rig.mount._replace(**moved)))
    return world, PipelineDriver(rig.told(Config()))


@functools.cache
def taught(legs=BEND, seed=SEED):
    course = Course(furnished(seed, legs), legs, 0.16)
    world, driver = world_and_driver(course.scene, 0, seed)
    path_m = teach(world, course, driver)
    return Lesson(course, driver.pipeline.taught(), path_m, [], world.truth.pose)


@functools.cache
def branched():
    """BEND, and on another day a branch that leaves it after 0.65 m and is marked `desk`."""
    lesson, legs = taught(), (Leg(0.55), Leg(0.0, -1.57), Leg(0.6))
    course = Course(replace(lesson.course.scene, start=Pose(0.1)), legs, 0.18)
    world, driver = world_and_driver(course.scene, 2)
    teach(world, course, driver, graph=lesson.route)
    driver.pipeline.routes.mark("desk")
    return driver.pipeline.taught(), world.truth.pose


def network():
    return branched()[0]


def repeated(lesson, scene, seed=SEED, **mount_changes):
    world, driver = world_and_driver(scene, 1, seed, **mount_changes)
    return repeat(world, driver, lesson.route, lesson.path_m)
