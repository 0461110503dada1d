"""What an episode needs of a simulator, and the robot that both simulators share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple, Protocol

from ros2_vistars.core.arrays import Bytes, Doubles
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Frame, Sensed
from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.sim.base import REPORT_HZ, Odometer, obeyed, slipping
from ros2_vistars.sim.body import Body
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Scene
from ros2_vistars.sim.sensor import Exposure, Picture, SimulatedCamera


class Truth(NamedTuple):
    """How things really stand. It is for scoring, and never for driving."""

    pose: Pose
    time_s: float
    contact: bool  # at any time in the last step; a fall counts
    clearance_m: float
    odometry: Pose  # what odometry would report at this moment
    fell: bool = False  # a wheel went over an edge


class World(Protocol):
    """A robot in a scene, which moves only when stepped."""

    scene: Scene
    truth: Truth
    ready_s: float  # by when every sensor has started

    def step(self, command: Command) -> Sensed:
        """Obey a command for one frame period, and return what the sensors then deliver."""

    def cue(self) -> None:
        """Start the movers, if they are still waiting."""

    def close(self) -> None:
        """Release whatever the world holds."""


class RiggedWorld(ABC):
    """A `World` with the rig's flaws. A simulator adds only motion and a clean picture.

    Stamps are the scene's time, which starts at 0.
    """

    _has_physics = True  # without, the body is simply held back at contact

    def __init__(self, scene: Scene, rig: Rig, locate: Callable[[Doubles], Doubles]) -> None:
        self.scene, self.rig = scene, rig
        self._body = Body(scene, rig.mount, rig.robot)
        self._camera = SimulatedCamera(rig, locate)
        self._odometer = Odometer(rig)
        self._wheels = STOP
        self._turn_rad_s = 0.0
        self._frames = round(rig.flaws.starts.camera_s * rig.rate_hz)
        self.ready_s = max(rig.flaws.starts) and max(rig.flaws.starts) + 1 / REPORT_HZ
        self._cue_s = math.inf if scene.cue else self.ready_s
        clearance_m = self._body.clearance_m(scene.start, 0.0)
        self.truth = Truth(scene.start, 0.0, False, clearance_m, self._odometer.pose)
        self.exposure = Exposure(0.0, scene.start)  # of the latest frame

    def step(self, command: Command) -> Sensed:
        """Obey a command for one frame period, and return what the sensors then deliver."""
        if self._frames and not self.truth.time_s:  # the camera starts late
            self._advance(STOP, round(self._frames / self.rig.rate_hz, 9))
        flaws, start_s = self.rig.flaws, self.truth.time_s
        self._frames += 1
        end_s = round(self._frames / self.rig.rate_hz, 9)
        obeyed_s = min(round(start_s + flaws.latency_s, 9), end_s)
        exposed_s = max(round(end_s - flaws.stamp_delay_s, 9), start_s + 1e-6)
        before, after = self._wheels, obeyed(command, self.rig)
        self.truth = self.truth._replace(contact=False, fell=False)
        if (cue := self.scene.cue) and self.truth.pose.distance_m(*cue.point_m) < cue.within_m:
            self.cue()
        for from_s, to_s in pairwise(sorted({start_s, obeyed_s, exposed_s, end_s})):
            self._advance(after if from_s >= obeyed_s else before, to_s)
            if to_s == exposed_s:
                shake_rad = self._camera.shake_rad(driving=self._wheels != STOP)
                waited_s = min(self._cue_s, to_s)
                self.exposure = Exposure(
                    to_s, self.truth.pose, self._turn_rad_s, shake_rad, waited_s
                )
                image, colour = self._develop()
        self._wheels = after
        return Sensed(Frame(end_s, image, self.rig.lens, colour), *self._odometer.take())

    def cue(self) -> None:
        """Start the movers, if they are still waiting."""
        self._cue_s = min(self._cue_s, self.truth.time_s)

    def _develop(self) -> tuple[Bytes, Bytes | None]:
        """Return the grey frame and its colour at `exposure`."""
        return self._camera.develop(self._picture(), self.exposure)

    def _mover_s(self, time_s: float) -> float:
        return max(time_s - self._cue_s, 0.0)

    def _advance(self, wheels: Command, to_s: float) -> None:
        was, self._wheels = self.truth, wheels
        span_s = to_s - was.time_s
        slip = self.rig.flaws.slip
        slips = 0 <= was.time_s - self.ready_s - slip.start_s < slip.span_s
        pose = self._move(slipping(wheels, self.rig) if slips else wheels, to_s)
        clearance_m = self._body.clearance_m(pose, self._mover_s(to_s))
        touching = clearance_m <= 0
        fell = was.fell or (touching and self._body.edge_m(pose) <= 0)
        if touching and not self._has_physics:
            pose = was.pose
        moved = pose.since(was.pose)
        self._turn_rad_s = moved.yaw_rad / span_s
        rolled = wheels if touching or slips else Command(moved.x_m / span_s, self._turn_rad_s)
        self._odometer.roll(rolled, self._turn_rad_s, was.time_s, to_s)
        contact = was.contact or touching
        self.truth = Truth(pose, to_s, contact, clearance_m, self._odometer.pose, fell)

    @abstractmethod
    def _move(self, wheels: Command, to_s: float) -> Pose:
        """Drive steadily from `truth` until a time, and return the pose then."""

    @abstractmethod
    def _picture(self) -> Picture:
        """Return the clean picture at `truth`."""

    @abstractmethod
    def close(self) -> None:
        """Release whatever the world holds."""
