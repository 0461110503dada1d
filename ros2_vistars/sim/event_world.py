"""Either simulator with an event camera in place of its frame camera.

The simulator renders once a step. In between, both pictures are turned to where the camera then
pointed, about every two pixels, and are blended. So rotation is followed, but the pixel or few
that travel adds in a step is only faded across.
"""

import math
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.camera import Lens
from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.pose import wrap
from ros2_vistars.core.records import Events, Frame, Sensed
from ros2_vistars.core.robot import Command
from ros2_vistars.core.spikes import joined
from ros2_vistars.sim.event_camera import IDEAL_PIXELS, EventCamera, PixelFlaws
from ros2_vistars.sim.rig import Flaws, Rig
from ros2_vistars.sim.sensor import Exposure
from ros2_vistars.sim.world import RiggedWorld, World

DAVIS346 = Lens.ideal(346, 260, 67.0)

_LOG = np.log(np.arange(256) + 4.0).astype(np.float32)  # the offset is the dark current
_STRIDE_PX = 2.0  # how far the picture may turn between two looks of the event camera
_MOST_LOOKS = 16  # in one step, which bounds the cost of a fast turn


def fitted(rig: Rig, sensor: str) -> Rig:
    """Return a robot with this sensor. For events, a DAVIS346 replaces all but a fisheye lens."""
    if sensor != "events":
        return rig
    if rig.model:
        raise SettingError("events are made only for our own robot: leave out --model")
    lens = rig.lens
    if lens.model != "equidistant":
        lens = replace(DAVIS346, distortion=lens.distortion)
    shutterless = replace(
        rig.flaws,
        readout_s=0.0,
        sharpness=1.0,
        exposure_s=0.0,
        flicker=0.0,
        hunting=0.0,
        black_share=0.0,
        noise_grey=0.0,
        jpeg_quality=0,
    )
    return replace(rig, lens=lens, flaws=shutterless, colour=False)


def sensing(world: RiggedWorld, sensor: str) -> World:
    """Return a world as this sensor sees it. Its rig must have been `fitted`."""
    return EventWorld(world) if sensor == "events" else world


class EventWorld:
    """A `World` that gives one window of events for each step of the world inside it."""

    def __init__(self, world: RiggedWorld, pixels: PixelFlaws | None = None) -> None:
        self.inner, self.scene, self.truth = world, world.scene, world.truth
        rig, self.ready_s = world.rig, world.ready_s
        flawless = replace(rig.flaws, noise_grey=Flaws.noise_grey) == Flaws()
        self._flaws = pixels or (IDEAL_PIXELS if flawless else PixelFlaws())
        self._xy = rig.pixels().astype(np.float32)
        self._px_per_rad = _rotation_flows(rig)
        self._last: tuple[EventCamera, Floats, Exposure] | None = None

    def step(self, command: Command) -> Sensed:
        """Obey a command for one step, and return what the sensors then deliver."""
        sensed, rig = self.inner.step(command), self.inner.rig
        frame, exposure, self.truth = sensed.frame, self.inner.exposure, self.inner.truth
        assert isinstance(frame, Frame)
        after = np.asarray(cv2.LUT(frame.image, _LOG), np.float32)
        if self._last is None:
            start = exposure._replace(time_s=exposure.time_s - 1 / rig.rate_hz)
            self._last = EventCamera(after, start.time_s, self._flaws, rig.seed), after, start
        camera, before, was = self._last
        self._last = camera, after, exposure

        span_s = exposure.time_s - was.time_s
        turn_rad = np.subtract(exposure.shake_rad, was.shake_rad)
        turn_rad[2] += wrap(exposure.pose.yaw_rad - was.pose.yaw_rad)
        parts = [
            camera.look(picture, was.time_s + share * span_s)
            for share, picture in self._pictures(before, after, turn_rad)
        ]
        size, end_us = (rig.lens.width, rig.lens.height), round(exposure.time_s * 1e6)
        events = Events(frame.stamp_s, span_s, end_us, *size, joined(parts), rig.lens)
        return replace(sensed, frame=events)

    def cue(self) -> None:
        """Start the movers of the world inside."""
        self.inner.cue()

    def close(self) -> None:
        """Close the world inside."""
        self.inner.close()

    def _pictures(
        self, before: Floats, after: Floats, turn_rad: Doubles
    ) -> list[tuple[float, Floats]]:
        """Return shares of the step, each with the log brightness then."""
        moved_px = self.inner.rig.lens.fx * math.hypot(*turn_rad)
        looks = min(max(round(moved_px / _STRIDE_PX), 1), _MOST_LOOKS)
        pictures = []
        if looks > 1:
            (roll, pitch, yaw), (by_roll, by_pitch, by_yaw) = turn_rad.tolist(), self._px_per_rad
            flow_px = cv2.scaleAdd(by_yaw, yaw, cv2.addWeighted(by_roll, roll, by_pitch, pitch, 0))
            for share in np.arange(1, looks) / looks:
                ends = self._moved(before, flow_px, share), self._moved(after, flow_px, share - 1)
                blend = cv2.addWeighted(ends[0], 1 - share, ends[1], share, 0.0)
                pictures.append((float(share), np.asarray(blend, np.float32)))
        return [*pictures, (1.0, after)]

    def _moved(self, picture: Floats, flow_px: Any, share: float) -> Any:
        source = cv2.scaleAdd(flow_px, -share, self._xy)
        x, y = cv2.split(source)
        return cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _rotation_flows(rig: Rig) -> Floats:
    """Return (3, height, width, 2): each pixel's move for a radian about each body axis."""
    rays, nudge_rad = rig.body_rays(), 1e-4

    def landing(turn_rad: Doubles) -> Doubles:
        optical = (rays - np.cross(turn_rad, rays)) @ rig.mount.rotation()
        return rig.lens.project(optical[..., :2] / optical[..., 2:])

    still = landing(np.zeros(3))
    return np.array([(landing(a) - still) / nudge_rad for a in nudge_rad * np.eye(3)], np.float32)
