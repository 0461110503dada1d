"""Rendered footage with its truth, from a robot that follows a fixed command."""

from collections.abc import Iterator
from typing import NamedTuple

from ros2_vistars.core.records import Frame, Sensed
from ros2_vistars.core.robot import Command
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Scene
from ros2_vistars.sim.sensor import Exposure

_NEAREST_M = 0.12


class Shot(NamedTuple):
    """One frame, and where and when it was really taken."""

    sensed: Sensed
    exposure: Exposure

    @property
    def frame(self) -> Frame:
        """The picture."""
        return frame_of(self.sensed)


def frame_of(sensed: Sensed) -> Frame:
    """Return the frame that a frame camera gave."""
    assert isinstance(sensed.frame, Frame)
    return sensed.frame


def film(scene: Scene, rig: Rig, command: Command, frames: int) -> Iterator[Shot]:
    """Yield frames until there are enough, or the robot is about to hit something."""
    world = BuiltinWorld(scene, rig)
    for _ in range(frames):
        sensed = world.step(command)
        if world.truth.clearance_m < _NEAREST_M:
            return
        yield Shot(sensed, world.exposure)
