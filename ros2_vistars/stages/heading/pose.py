"""The corrected pose: odometry, less the slips and the drift that the camera and the gyro show.

It starts equal to odometry, and moves smoothly. Positions are never corrected after the event, so a
map that is drawn in this frame is not torn.
"""

import math
from typing import NamedTuple

from ros2_vistars.core.pose import Pose, wrap
from ros2_vistars.core.records import View
from ros2_vistars.core.self_motion import WheelSlip
from ros2_vistars.stages.heading.drift import DriftFilter, Turns
from ros2_vistars.stages.heading.slip import SeenTurn, SlipDetector

_LONGEST_STEP_S = 0.5  # over a longer gap between views, odometry is taken as it is
_SETTLE_S = 0.4  # after a slip, the wheels' heading stays in doubt for about this long


class SeenStep(NamedTuple):
    """What the fit to one flow field adds to the wheels' account of its span."""

    turn_rad: float = math.nan  # more to the left
    turn_variance: float = 0.0
    span_s: float = 1.0
    turn_rad_s: float = 0.0  # the mean over the span
    grip: float = 1.0  # the share of the wheels' distance that the body travelled


class PoseCorrector:
    """Call `check_wheels` and then `advance`, once for each view."""

    def __init__(self, wheel_separation_m: float, timing_s: float) -> None:
        self._timing_s = timing_s
        self._detector, self._drift = SlipDetector(wheel_separation_m), DriftFilter()
        self._last: View | None = None  # with odometry
        self._pose = self._step = Pose()
        self._step_s = self._recent_slip_rad = 0.0
        self._gyro_rad = math.nan

    @property
    def slip(self) -> WheelSlip:
        """The slip up to the latest view."""
        return self._detector.slip

    def check_wheels(self, view: View, seen: SeenTurn | None, turn_change_rad_s: float) -> None:
        """Take the wheels' step into this view, and decide whether they slipped."""
        if view.pose is None:
            return
        last, self._last, self._step_s = self._last, view, 0.0
        if last is None or last.pose is None or last.epoch != view.epoch:
            self._pose, self._step = view.pose, Pose()
            return
        self._step, step_s = view.pose.since(last.pose), view.stamp_s - last.stamp_s
        if 0 < step_s < _LONGEST_STEP_S:
            self._step_s, self._gyro_rad = step_s, view.gyro_rad - last.gyro_rad
            before = self.slip
            late_rad = self._timing_s * max(abs(turn_change_rad_s), abs(view.turn_rad_s))
            self._detector.step(self._step, self._gyro_rad, seen, step_s, late_rad)
            self._step = self.slip.taken_from(self._step, before)

    def advance(self, view: View, seen: SeenStep) -> Pose | None:
        """Return the corrected pose at this view, or None if it has no odometry."""
        if view.pose is None:
            return None
        x_m, y_m, turn_rad = self._step
        x_m, y_m, step_s = x_m * seen.grip, y_m * seen.grip, self._step_s
        if step_s:
            self._recent_slip_rad = max(
                self._recent_slip_rad * math.exp(-step_s / _SETTLE_S),
                abs(self.slip.turn_rad_s) * step_s,
            )
            share = step_s / seen.span_s  # spans overlap, so each step takes its part of one
            gyro_rad = self._gyro_rad - turn_rad if self._detector.trusts_gyro else math.nan
            camera = (seen.turn_rad * share, seen.turn_variance * share, seen.turn_rad_s)
            turns = Turns(x_m, turn_rad, step_s, self._recent_slip_rad, gyro_rad, *camera)
            correction_rad, is_wild = self._drift.step(turns)
            turn_rad += correction_rad
            if is_wild:
                self._detector.blame_gyro()
        self._pose = Pose(*self._pose.to_world(x_m, y_m), wrap(self._pose.yaw_rad + turn_rad))
        return self._pose
