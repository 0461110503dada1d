"""Small rooms, and drives through them, for the stages' tests."""

from ros2_vistars.config import Config
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Order, Sensed
from ros2_vistars.core.robot import Command
from ros2_vistars.evaluation.perception.footage import film
from ros2_vistars.pipeline import Pipeline
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Material, Scene, Solid, wall
from ros2_vistars.sim.suites import make_scene

TEXTURED = make_scene("textured", 0).floor
PLAIN = Material(0.8)
AHEAD = Command(0.2, 0.0)


def room(*solids, floor=TEXTURED, walls=TEXTURED, **rest):
    corners = [(-3.0, -4.0), (6.0, -4.0), (6.0, 4.0), (-3.0, 4.0)]
    sides = [wall(corners[i - 1], corners[i], 2.0, walls) for i in range(4)]
    return Scene((*solids, *sides), floor, **rest)


def box(face_m, left_m=0.0, width_m=0.4, material=TEXTURED, top_m=0.4, bottom_m=0.0):
    return Solid(Pose(face_m + 0.15, left_m), 0.3, width_m, top_m, material, bottom_m)


def watch(scene, command=AHEAD, frames=30, rig=None, odometry=True, settings=None):
    """Return the chain's last step, and the exposure of its frame."""
    rig = rig or Rig.draw(1)
    pipeline = Pipeline(rig.told(Config()).updated(settings or {}))
    for shot in film(scene, rig, command, frames):
        step = pipeline.step(shot.sensed if odometry else Sensed(shot.sensed.frame), Order())
    return step, shot.exposure
