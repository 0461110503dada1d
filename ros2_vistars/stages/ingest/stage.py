"""The ingest stage: a frame or events and the latest readings in, a trusted view out."""

import math
from dataclasses import replace

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes
from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.faults import Fault, FaultKind
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Events, Frame, Sensed, View
from ros2_vistars.stages.ingest.event_retina import EventRetina
from ros2_vistars.stages.ingest.history import Moving, PoseHistory
from ros2_vistars.stages.ingest.optics import GUESS, choose_lens, with_mount
from ros2_vistars.stages.ingest.rectify import Rectifier
from ros2_vistars.stages.ingest.settings import CameraSettings, EventsSettings
from ros2_vistars.stages.ingest.silence import SilenceWatch

_BLACK_LEVEL = 16  # of 255; nearly all of a black frame is darker
_VISIBLE_STEP_M = 0.003  # any detailed picture changes with this much travel
_VISIBLE_TURN_RAD = 0.005  # and with this much turning
_DETAILED = 0.3  # mean step between neighbouring pixels; any real camera's noise gives more
_REWIND_S = 0.5  # a stamp that goes back farther starts the clock anew, as in a looping bag
_STALLED_FRAMES = 2  # in a row with no later stamp; one may be a duplicate
_EVENTS = EventsSettings()


class IngestStage:
    """Rectifies each frame or window of events, finds its pose, and names what is wrong with it."""

    def __init__(self, settings: CameraSettings, events: EventsSettings = _EVENTS) -> None:
        self._settings, self._events = settings, events
        self._history = PoseHistory()
        self._rectifier: Rectifier | None = None
        self._source: tuple[object, ...] | None = None  # what the rectifier was made for
        self._setup_fault: Fault | None = None
        self._last_s = -math.inf
        self._stalled = 0
        self._fresh: View | None = None  # the last view whose picture was new
        self._rewinds = 0
        self._retina: EventRetina | None = None
        self._silence = SilenceWatch()
        self._end_us = 0

    def step(self, sensed: Sensed) -> View:
        """Return the view of one frame or window."""
        for odometry in sensed.odometry:
            self._history.add_odometry(odometry)
        for gyro in sensed.gyro:
            self._history.add_gyro(gyro)
        frame = sensed.frame
        stamp_s = frame.stamp_s - self._settings.delay_s
        if self._fresh and stamp_s < self._fresh.stamp_s - _REWIND_S:
            self._rewinds += 1
            self._fresh = None

        moving = self._history.at(stamp_s)
        if isinstance(frame, Events):
            view = self._of_events(frame, stamp_s, moving)
        else:
            view = self._of_frame(frame, stamp_s, moving)
        if self._setup_fault:
            return replace(view, fault=self._setup_fault)
        if moving is None and self._history and not view.fault:
            return replace(view, fault=_out_of_step(self._history.lag_s(stamp_s)))
        return view

    def _of_frame(self, frame: Frame, stamp_s: float, moving: Moving | None) -> View:
        rectifier = self._rectifier_for(frame, frame.image.shape, self._settings.working_pixels)
        image = rectifier(frame.image)
        pose, speed_m_s, turn_rad_s, gyro_rad = moving or (None, 0.0, 0.0, math.nan)
        repeated = self._fresh is not None and _same(image, self._fresh.image)
        mean, deviation = (value.item() for value in cv2.meanStdDev(image[::4]))

        self._stalled = self._stalled + 1 if stamp_s <= self._last_s else 0
        self._last_s = stamp_s

        fault = frame.fault
        if self._stalled >= _STALLED_FRAMES:
            fault = Fault(FaultKind.STAMPS_STAND_STILL)
        elif mean + 2 * deviation < _BLACK_LEVEL:
            fault = Fault(FaultKind.BLACK)
        elif repeated and self._should_have_changed(image, pose):
            fault = Fault(FaultKind.FROZEN)

        epoch = self._history.jumps + self._rewinds
        colour = None if frame.colour is None else rectifier.colour(frame.colour)
        placed = (rectifier.camera, pose, speed_m_s, turn_rad_s, epoch, fault)
        view = View(stamp_s, image, *placed, colour=colour, gyro_rad=gyro_rad)
        if not repeated or (self._fresh and self._fresh.pose is None):
            self._fresh = view
        return view

    def _of_events(self, events: Events, stamp_s: float, moving: Moving | None) -> View:
        shape = (events.height, events.width)
        rectifier = self._rectifier_for(events, shape, self._events.working_pixels)
        if self._retina is None or (events.heard and events.end_us < self._end_us):
            self._retina = EventRetina(rectifier, self._events)
        if events.heard:
            self._end_us = events.end_us
        pose, speed_m_s, turn_rad_s, gyro_rad = moving or (None, 0.0, 0.0, math.nan)
        sight = self._retina.step(events, None if pose is None else turn_rad_s)
        fault = self._silence.step(pose, events.span_s, events.heard, sight.has_signal)
        epoch = self._history.jumps + self._rewinds
        placed = (rectifier.camera, pose, speed_m_s, turn_rad_s, epoch, fault)
        self._fresh = View(
            stamp_s, sight.edges, *placed, False, sight.trace, sight.tally, gyro_rad=gyro_rad
        )
        return self._fresh

    def _rectifier_for(
        self, frame: Frame | Events, shape: tuple[int, ...], pixels: int
    ) -> Rectifier:
        source = (frame.lens, frame.mount, shape, pixels)
        if self._rectifier is None or source != self._source:
            settings, (height, width) = replace(self._settings, working_pixels=pixels), shape
            lens, origin = choose_lens(settings, frame.lens, width, height)
            self._setup_fault = Fault(FaultKind.UNCALIBRATED) if origin == GUESS else None
            try:
                settings = with_mount(settings, frame.mount)
            except SettingError as error:
                self._setup_fault = Fault(FaultKind.UNFIT_MOUNT, (str(error).partition(":")[0],))
            self._rectifier = Rectifier(lens.resized(width, height), settings)
            self._source, self._retina = source, None
        return self._rectifier

    def _should_have_changed(self, image: Bytes, pose: Pose | None) -> bool:
        """A simulator's camera has no noise, so a still robot may rightly see the same picture.

        So may a moving one, for longer the less detail there is, and for ever if there is none.
        """
        if pose is None or self._fresh is None or self._fresh.pose is None:
            return False
        step = pose.since(self._fresh.pose)
        detail = min(cv2.absdiff(image[:, 1:], image[:, :-1]).mean() / _DETAILED, 1.0)
        moved = max(math.hypot(*step[:2]) / _VISIBLE_STEP_M, abs(step.yaw_rad) / _VISIBLE_TURN_RAD)
        return bool(moved * detail > 1)


def _same(image: Bytes, other: Bytes) -> bool:
    middle = len(image) // 2  # one row nearly always tells
    return image[middle].tobytes() == other[middle : middle + 1].tobytes() and np.array_equal(
        image, other
    )


def _out_of_step(lag_s: float) -> Fault:
    return Fault(FaultKind.STAMPS_DISAGREE, (abs(lag_s), "behind" if lag_s > 0 else "ahead of"))
