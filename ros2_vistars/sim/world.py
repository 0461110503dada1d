"""What an episode needs of a simulator, and the robot that both simulators share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple, Protocol

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Frame, Sensed
from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.sim.base import Odometer, obeyed
from ros2_vistars.sim.body import Body
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Scene
from ros2_vistars.sim.sensor import Exposure, Sensor


class Truth(NamedTuple):
    """How things really stand. It is for scoring, and never for driving."""

    pose: Pose
    time_s: float
    contact: bool  # at any time in the last step
    clearance_m: float
    odometry: Pose  # what odometry would report at this moment


class World(Protocol):
    """A robot in a scene, which moves only when stepped."""

    scene: Scene
    truth: Truth

    def step(self, command: Command) -> Sensed:
        """Obey a command for one frame period, and return what the sensors then deliver."""

    def close(self) -> None:
        """Release whatever the world holds."""


class RiggedWorld(ABC):
    """A `World` with the rig's flaws. A simulator adds only motion and a clean picture.

    Stamps are the scene's time, which starts at 0.
    """

    def __init__(self, scene: Scene, rig: Rig, locate: Callable[[Doubles], Doubles]) -> None:
        self.scene, self.rig = scene, rig
        self._body = Body(scene, rig.mount)
        self._sensor = Sensor(rig, locate)
        self._odometer = Odometer(rig)
        self._wheels = STOP
        self._turn_rad_s = 0.0
        self._frames = 0
        clearance_m = self._body.clearance_m(scene.start, 0.0)
        self.truth = Truth(scene.start, 0.0, False, clearance_m, self._odometer.pose)
        self.exposure = Exposure(0.0, scene.start)  # of the latest frame

    def step(self, command: Command) -> Sensed:
        """Obey a command for one frame period, and return what the sensors then deliver."""
        flaws, start_s = self.rig.flaws, self.truth.time_s
        self._frames += 1
        end_s = round(self._frames / self.rig.rate_hz, 9)
        obeyed_s = min(round(start_s + flaws.latency_s, 9), end_s)
        exposed_s = max(round(end_s - flaws.stamp_delay_s, 9), start_s + 1e-6)
        before, after = self._wheels, obeyed(command, flaws)
        self.truth = self.truth._replace(contact=False)
        for from_s, to_s in pairwise(sorted({start_s, obeyed_s, exposed_s, end_s})):
            self._advance(after if from_s >= obeyed_s else before, to_s)
            if to_s == exposed_s:
                driving = self._wheels != STOP
                self.exposure = self._sensor.expose(
                    to_s, self.truth.pose, self._turn_rad_s, driving
                )
                image = self._sensor.develop(self._picture(), self.exposure)
        self._wheels = after
        return Sensed(Frame(end_s, image, self.rig.lens), *self._odometer.take())

    def _advance(self, wheels: Command, to_s: float) -> None:
        was, self._wheels = self.truth, wheels
        span_s = to_s - was.time_s
        pose, clearance_m = self._move(wheels, to_s)
        moved = pose.since(was.pose)
        self._turn_rad_s = moved.yaw_rad / span_s
        touching = clearance_m <= 0
        rolled = wheels if touching else Command(moved.x_m / span_s, self._turn_rad_s)
        self._odometer.roll(rolled, self._turn_rad_s, was.time_s, to_s)
        self.truth = Truth(pose, to_s, was.contact or touching, clearance_m, self._odometer.pose)

    @abstractmethod
    def _move(self, wheels: Command, to_s: float) -> tuple[Pose, float]:
        """Drive steadily from `truth` until a time, and return the pose and clearance then."""

    @abstractmethod
    def _picture(self) -> Floats:
        """Return the clean picture at `truth`."""

    @abstractmethod
    def close(self) -> None:
        """Release whatever the world holds."""
