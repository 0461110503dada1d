"""The recognition stage (V1 to IT): while seeking, it looks for the target a few times a second."""

import math
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from ros2_vistars.core.errors import VistarsError
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import (
    Glimpse,
    Intent,
    Order,
    SelfMotion,
    Sighting,
    State,
    Status,
    Task,
    View,
)
from ros2_vistars.models.hmax import Match
from ros2_vistars.stages.recognition.recogniser import Recogniser, learn
from ros2_vistars.stages.recognition.settings import TargetSettings

_NOTHING = Sighting()
_LEARNING = Sighting(Status(State.DRIVING, "learning the target's pictures"))
_OVER = (State.ARRIVED, State.BLOCKED, State.LOST, State.IDLE)
_FARTHEST_M = 3.5  # a glimpse is placed no farther off, since its range is then rough
_SURE_SIGMAS = 8.0  # flow must give the inverse depth to this many sigmas
_SLOWEST_M_S = 0.05  # at a lower speed, flow gives no range


class RecognitionStage:
    """Looks on a thread of its own, and hands the result on at a later step.

    If `waits`, that is the next step, so that a replay repeats. The nodes do not wait.
    """

    def __init__(self, settings: TargetSettings) -> None:
        self.waits = True
        self._settings = settings
        self._worker = ThreadPoolExecutor(1, "recognition")  # no thread until there is work
        self._serial: int | None = None
        self._learnt: Future[Recogniser] = Future()
        self._look: Future[Sighting] | None = None
        self._looked_s = -math.inf

    def step(
        self, order: Order, view: View, motion: SelfMotion, before: Intent | None = None
    ) -> Sighting:
        """Return what the latest look saw, at the one step when that is news."""
        if order.task is not Task.SEEK:
            return _NOTHING
        if order.serial != self._serial:
            self._serial, self._look = order.serial, None
            self._learnt = self._begin(learn, self._settings.method, order.pictures)
        elif before and before.status.state in _OVER:
            return _NOTHING
        if not self._learnt.done():
            return _LEARNING
        if isinstance(error := self._learnt.exception(), VistarsError):
            return Sighting(Status(State.FAULT, str(error)))
        if not view.is_brightness:
            return Sighting(Status(State.FAULT, "seeking needs frames: events show no pictures"))
        news = _NOTHING
        if self._look and self._look.done():
            look, self._look = self._look, None
            news = look.result()
        due = not 0 <= view.stamp_s - self._looked_s < self._settings.look_every_s
        if due and self._look is None and not view.fault:
            self._looked_s = view.stamp_s
            self._look = self._begin(self._see, self._learnt.result(), view, motion)
        return news

    def _begin(self, work: Callable[..., Any], *arguments: Any) -> Future[Any]:
        future = self._worker.submit(work, *arguments)
        if self.waits:
            wait([future])
        return future

    def _see(self, recogniser: Recogniser, view: View, motion: SelfMotion) -> Sighting:
        camera = view.camera
        horizon_px = camera.cy - camera.focal_px * math.tan(motion.mount.pitch_rad)
        matches = recogniser.look(view.image, horizon_px)
        return Sighting(None, tuple(self._glimpse(match, view, motion) for match in matches))

    def _glimpse(self, match: Match, view: View, motion: SelfMotion) -> Glimpse:
        """Place a match: by its time to contact, or while that is vague, by its foot."""
        camera, mount = view.camera, motion.mount
        pixels = np.array([[match.x_px, match.y_px + down * match.height_px] for down in (0, 0.5)])
        middle, foot = np.column_stack([camera.rays(pixels), [1, 1]]) @ mount.rotation().T
        dip = -foot[2] / math.hypot(*foot[:2])
        range_m = mount.height_m / max(dip, mount.height_m / _FARTHEST_M)
        if timed := _depth_m(match, view, motion):
            range_m = min(timed * math.hypot(*middle[:2]), _FARTHEST_M)
        eye = (motion.pose or Pose()).then(
            Pose(mount.forward_m, 0.0, math.atan2(middle[1], middle[0]))
        )
        likeness = match.likeness / self._settings.strictness
        return Glimpse(eye, range_m, bool(timed), likeness, match.close)


def _depth_m(match: Match, view: View, motion: SelfMotion) -> float | None:
    """Return speed times the time to contact of a match's middle, if its expansion is plain."""
    if view.speed_m_s < _SLOWEST_M_S:
        return None
    rows, columns = motion.inverse_depth.shape
    y_px = (np.arange(rows)[:, None] + 0.5) * view.camera.height / rows
    x_px = (np.arange(columns) + 0.5) * view.camera.width / columns
    inside = (abs(x_px - match.x_px) < 0.35 * match.width_px) & (
        abs(y_px - match.y_px) < 0.35 * match.height_px
    )
    inside &= np.isfinite(motion.inverse_depth) & (motion.inverse_depth_variance > 0)
    weight = 1 / motion.inverse_depth_variance[inside]
    if not weight.sum() > 0:
        return None
    inverse_depth = float(np.average(motion.inverse_depth[inside], weights=weight))
    return 1 / inverse_depth if inverse_depth * math.sqrt(weight.sum()) > _SURE_SIGMAS else None
