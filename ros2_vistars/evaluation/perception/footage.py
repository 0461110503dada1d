"""Rendered footage with its truth, from a robot that follows a fixed command."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ros2_vistars.config import Config
from ros2_vistars.core.records import Frame, SelfMotion, Sensed
from ros2_vistars.core.robot import Command
from ros2_vistars.pipeline import wiring_for
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Scene
from ros2_vistars.sim.sensor import Exposure

_NEAREST_M = 0.12  # filming ends this near to anything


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


def motions(config: Config, frames: Iterable[Sensed]) -> Iterator[SelfMotion]:
    """Yield the self-motion of each frame, without running the later stages."""
    wires = {wire.name: wire for wire in wiring_for(config)}
    ingest, flow, heading = (wires[name].build(config) for name in ("ingest", "flow", "heading"))
    motion = None
    for sensed in frames:
        view = ingest.step(sensed)
        motion = heading.step(flow.step(view, motion), view)
        yield motion
