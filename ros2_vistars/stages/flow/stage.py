"""The flow stage: choosing a reference view, predicting the flow since, and measuring it.

Between neighbouring frames a Burger's view moves less than its camera shakes. So the reference is
a few centimetres back, and the search starts from the flow that the last step's motion predicts.
"""

import math
from collections import deque
from typing import Any, NamedTuple

import cv2
import numpy as np

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.pose import wrap
from ros2_vistars.core.records import Flow, SelfMotion, Stride, Trace, View
from ros2_vistars.core.self_motion import WheelSlip
from ros2_vistars.stages.flow import grids, traces
from ros2_vistars.stages.flow.dense import Pooled
from ros2_vistars.stages.flow.method import GridMethod, Vectors, load_method
from ros2_vistars.stages.flow.patch import grid_shape
from ros2_vistars.stages.flow.settings import FlowSettings

_LONGEST_GAP_S = 2.5  # views that are farther apart are not compared
# With no odometry, heading over a long turn could not be told from heading over the last frame.
_UNAIDED_TURN_RAD = 0.03


class _Seen(NamedTuple):
    view: View
    prepared: Any
    slip: WheelSlip  # up to that view


class FlowStage:
    """Turns views into grids of flow."""

    def __init__(self, settings: FlowSettings) -> None:
        self._settings = settings
        method = load_method(settings.method, settings)
        self._method = method if isinstance(method, GridMethod) else Pooled(method)
        self._seen: deque[_Seen] = deque(maxlen=32)
        self._slip = WheelSlip()  # as expected at the latest view

    def step(self, view: View, before: SelfMotion | None) -> Flow:
        """Return the flow into this view. It is empty for a first or a faulty one."""
        if self._seen and not _follows(view, self._seen[-1].view):
            self._seen.clear()
        if before and self._seen and before.slip != self._slip:
            self._seen[-1] = self._seen[-1]._replace(slip=before.slip)
            self._slip = before.slip
        if view.fault or (self._seen and view.stamp_s <= self._seen[-1].view.stamp_s):
            return _empty(view)
        if self._seen:
            self._slip = self._slip.after(view.stamp_s - self._seen[-1].view.stamp_s)
        prepared = self._method.prepare(view.trace.contrast if view.trace else view.image)
        if view.trace and view.trace.halves:
            flow = self._between_halves(view, view.trace, before)
        else:
            flow = self._measure(view, prepared, before) if self._seen else _empty(view)
        self._seen.append(_Seen(view, prepared, self._slip))
        return flow

    def _measure(self, view: View, prepared: Any, before: SelfMotion | None) -> Flow:
        longest_s = self._settings.longest_span_s * _reach(view)
        while view.stamp_s - self._seen[0].view.stamp_s > longest_s:
            if len(self._seen) == 1:
                break
            self._seen.popleft()
        reference, previous = self._reference(view, before), self._seen[-1].view
        span_s = view.stamp_s - reference.view.stamp_s
        stride = None
        if view.pose and previous.pose and reference.view.pose:
            stride = Stride(
                self._slip.taken_from(view.pose.since(reference.view.pose), reference.slip),
                self._slip.taken_from(view.pose.since(previous.pose), self._seen[-1].slip),
                view.turn_rad_s - reference.view.turn_rad_s,
                view.speed_m_s - reference.view.speed_m_s,
            )
        guesses_px = _guesses(view, span_s, stride, before)
        vectors = self._method.measure(reference.prepared, prepared, guesses_px)
        flow = Flow(view.camera, span_s, view.stamp_s - previous.stamp_s, stride, *vectors)
        if not view.trace:
            return flow
        since = [seen.view for seen in self._seen if seen.view.stamp_s > reference.view.stamp_s]
        return traces.weighed(flow, [each.trace.news for each in (*since, view) if each.trace])

    def _between_halves(self, view: View, trace: Trace, before: SelfMotion | None) -> Flow:
        """Measure within one window of events, which needs no earlier view."""
        first, second = map(self._method.prepare, trace.halves)
        vectors = self._method.measure(first, second, _guesses(view, trace.half_s, None, before))
        step_s = view.stamp_s - self._seen[-1].view.stamp_s if self._seen else trace.half_s
        return traces.weighed(Flow(view.camera, trace.half_s, step_s, None, *vectors), [trace.news])

    def _reference(self, view: View, before: SelfMotion | None) -> _Seen:
        """Return the newest view that is far enough back, or the oldest that is not too turned."""
        wanted_m = self._settings.baseline_heights * view.camera.mount.height_m * _reach(view)
        limit_rad = self._settings.largest_turn_rad if view.pose else _UNAIDED_TURN_RAD
        chosen = self._seen[-1]
        for seen in reversed(self._seen):
            apart_m, turned_rad = _apart(view, seen.view, before)
            if abs(turned_rad - self._slip.total_rad + seen.slip.total_rad) > limit_rad:
                break
            chosen = seen
            if apart_m >= 0.9 * wanted_m:
                break
        return chosen


def _reach(view: View) -> float:
    return traces.REACH if view.trace else 1.0


def _follows(view: View, last: View) -> bool:
    same = view.epoch == last.epoch and (view.camera is last.camera or view.camera == last.camera)
    return same and view.stamp_s - last.stamp_s < _LONGEST_GAP_S


def _apart(view: View, earlier: View, before: SelfMotion | None) -> tuple[float, float]:
    """Return the distance and angle between two views, by odometry or at the last step's rates."""
    if view.pose and earlier.pose:
        x_m, y_m, yaw_rad = earlier.pose
        return view.pose.distance_m(x_m, y_m), wrap(view.pose.yaw_rad - yaw_rad)
    if before is None or not before.span_s:
        return math.inf, 0.0
    scale = (view.stamp_s - earlier.stamp_s) / before.span_s
    return scale * math.hypot(*before.travel_m), scale * math.hypot(*before.turn_rad)


def _guesses(view: View, span_s: float, stride: Stride | None, before: SelfMotion | None) -> Floats:
    camera = view.camera
    shape = grid_shape(camera.height, camera.width)
    mount = before.mount if before else camera.mount
    turn_rad, travel_m = np.zeros(3), np.zeros(3)
    if stride:
        turn_rad, travel_m = mount.carried(stride.whole)
    elif before and before.span_s:
        scale = span_s / before.span_s
        turn_rad, travel_m = before.turn_rad * scale, before.travel_m * scale
    known = before is not None and before.inverse_depth.shape == shape
    inverse_depth = before.inverse_depth if before and known else np.zeros(shape, np.float32)
    to_reference = np.asarray(cv2.Rodrigues(turn_rad)[0], float)
    return grids.predict(camera.pinhole, to_reference, travel_m, mount.floor(), inverse_depth)


def _empty(view: View) -> Flow:
    shape = grid_shape(view.camera.height, view.camera.width)
    rows, columns = np.indices(shape) + 0.5
    xy = np.dstack([columns * view.camera.width / shape[1], rows * view.camera.height / shape[0]])
    nothing = Vectors(
        (xy - 0.5).astype(np.float32),
        np.zeros((*shape, 2), np.float32),
        np.zeros((*shape, 3), np.float32),
    )
    return Flow(view.camera, 0.0, 0.0, None, *nothing)
