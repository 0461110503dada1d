"""How far the camera travelled, by the wheels and by the floor's flow. It teaches the mount."""

import math
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.camera import Mount
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.records import Flow, Stride
from ros2_vistars.models.mstd.fitting import Fit, Prior
from ros2_vistars.stages.heading import floor
from ros2_vistars.stages.heading.mount import ANGLE_LIMIT_RAD, MountTracker
from ros2_vistars.stages.heading.settings import HeadingSettings

NO_DIRECTION = np.full(3, math.nan)
_FORWARD = np.array([0.0, 0.0, 1.0])
_Motion = tuple[Doubles, Doubles]  # a rotation and a translation, in optical axes

_WOBBLE_RAD = 0.008  # of the true heading about the mount's
_HEADING_SD_RAD = 0.016  # of one frame's measured heading, on real footage
_WHEELS_SD_M = 0.0004  # of the wheels' distance over one span
_SHORTEST_STEP_M = 1e-4  # a shorter step has no direction
_SCRUB = 0.04  # of a turn, which the wheels misjudge
_LEVER_M = 0.02  # the uncertainty of how far ahead of the axle the camera swings
_SHEAR_SD = 3e-4  # that a rolling shutter adds, at a steady turn rate

# Distances in camera heights.
_NEAREST = 1.0  # few things come nearer
_LEAST_TRAVEL = 0.02  # less gives no depth
_LEAST_FOR_FLOOR = 0.1  # less does not move the floor enough to compare with the wheels
_LEAST_TO_LEARN = 0.2  # less shows the floor's plane too roughly
_LEARN_EVERY = 0.25  # spans that overlap more than this tell the mount no more
_TYPICAL_DEPTH = 10.0  # gives travel a scale when there is neither odometry nor floor

_FLOOR_SHARE = 0.1  # of the low view must flow like one floor; a few marks would mislead
_STEADY = 0.08  # the wheels teach the mount while their distance is known to this share
_AGREEMENT = 0.15  # the floor and the wheels agree if they differ by less than this share
_SLIPPING_GRIP = 0.7  # the wheels slip if the floor moves by less than this share of their travel
_SLIPPING_SHARE = 0.3  # of the low view must say so, since reflections also move too little
_LONGEST_SLIP_S = 3.0  # a disagreement that lasts longer is the mount's
_RETRY_S = 5.0  # a mount at its limit is forgotten after this long at rest, for a new attempt


class Travel(NamedTuple):
    """Travel over the flow's span, and the motion since the previous view."""

    metres: float  # signed, along the fit's direction; 0 when it cannot be seen
    last_direction: Doubles
    rotation_rad_s: Doubles
    sd_m: float = 0.0
    stalled: bool = False
    grip: float = 1.0  # the share of the wheels' distance that the body travelled


class TravelGauge:
    """Gives a fit its scale in metres, and teaches the mount from it."""

    def __init__(self, settings: HeadingSettings) -> None:
        self._settings = settings
        self.tracker = MountTracker(Mount(1.0, 0.0))
        self._has_had_odometry = False
        self._unlearned_m = self._rested_s = 0.0
        self._disagreed_s = math.inf  # for how long the floor and the wheels have

    def begin(self, flow: Flow) -> None:
        """Start the mount afresh if it was set anew, has failed, or was learned with no wheels."""
        is_resting = flow.stride is None or abs(flow.stride.last.x_m) < _WHEELS_SD_M
        self._rested_s = self._rested_s + flow.step_s if is_resting else 0.0
        gives_up = self.tracker.at_limit and self._rested_s > _RETRY_S
        gains_odometry = flow.stride is not None and not self._has_had_odometry
        self._has_had_odometry |= gains_odometry
        if gives_up or gains_odometry or flow.camera.mount != self.tracker.given:
            self.tracker = MountTracker(flow.camera.mount)

    def prior(self, stride: Stride) -> Prior:
        """Return what odometry says of the camera's motion over a stride."""
        mount, shake_rad = self.tracker.mount, self._settings.shake_rad
        turn_rad, travel_m = mount.carried(stride.whole)
        distance_m = _length(travel_m) + 1e-7
        late_rad = self._settings.timing_s * abs(stride.turn_change_rad_s)
        yaw_sd_rad = math.hypot(shake_rad, late_rad, _SCRUB * stride.whole.yaw_rad)
        sd_rad = math.hypot(self.tracker.sd_rad, _WOBBLE_RAD, late_rad, _WHEELS_SD_M / distance_m)
        return Prior(
            turn_rad,
            np.array([shake_rad, yaw_sd_rad, shake_rad]),
            travel_m / distance_m if distance_m > 1e-6 else _FORWARD,
            direction_sd_rad=min(sd_rad, 0.3),
            shear_sd=_SHEAR_SD + late_rad,
            growth_sd=(distance_m + _WHEELS_SD_M) / (_NEAREST * mount.height_m),
        )

    def aided(self, flow: Flow, stride: Stride, prior: Prior, fit: Fit, slips: bool) -> Travel:
        """Take distance from the wheels, and correct their last step as the image did the span."""
        mount = self.tracker.mount
        turn_rad, travel_m = mount.carried(stride.whole)
        spans_s = flow.step_s, flow.span_s
        measured, expected = (fit.turn_rad, fit.direction), (turn_rad, prior.direction)
        rotation, last = _last_step(mount.carried(stride.last), measured, expected, spans_s)
        distance_m = _length(travel_m)
        if distance_m < _LEAST_TRAVEL * mount.height_m:
            return Travel(0.0, NO_DIRECTION, rotation, distance_m + _WHEELS_SD_M)
        late_m = self._settings.timing_s * stride.speed_change_m_s
        sd_m = math.hypot(late_m, _LEVER_M * stride.whole.yaw_rad, _WHEELS_SD_M)
        travel = Travel(distance_m, last, rotation, sd_m)
        if abs(stride.whole.x_m) < _LEAST_FOR_FLOOR * mount.height_m:
            return travel

        plane = mount.floor()
        if floor.stands_still(fit.cells, fit.maps, plane, distance_m):
            return travel._replace(stalled=True, grip=0.0)
        metres, share = floor.floor_travel_m(fit.cells, fit.maps, 1, plane)
        travel = self._against_floor(travel, metres, share, flow.step_s)
        if not slips and travel.grip == 1 and self._is_time_to_learn(stride.whole.x_m, flow):
            self._learn_heading(stride, prior, fit)
            if share > _FLOOR_SHARE and sd_m < _STEADY * distance_m:
                scale = self.tracker.given.height_m / distance_m
                found = floor.fit_plane(fit.cells, fit.maps, scale, plane * (scale * metres))
                self.tracker.see_floor(*found, stride.whole.yaw_rad / stride.whole.x_m)
        return travel

    def unaided(self, flow: Flow, fit: Fit) -> Travel:
        """Take the sense of travel from the sign of depth, and the distance from the floor."""
        mount, rotation, sense = self.tracker.mount, fit.turn_rad / flow.span_s, fit.sense()
        if not sense:
            return Travel(0.0, NO_DIRECTION, rotation)
        # On an arc, the chord over the span lags the chord of the last step by half the turn.
        lead_rad, last = rotation * (flow.span_s - flow.step_s) / 2, sense * fit.direction
        (wx, wy, wz), (x, y, z) = lead_rad.tolist(), last.tolist()
        last = np.array([x + wy * z - wz * y, y + wz * x - wx * z, z + wx * y - wy * x])
        metres, share = floor.floor_travel_m(fit.cells, fit.maps, sense, mount.floor())
        can_learn = sense > 0 and share > _FLOOR_SHARE and not self._has_had_odometry
        if can_learn and self._is_time_to_learn(metres, flow):
            self._learn_pitch(fit, metres)
        if math.isnan(metres):
            metres = _TYPICAL_DEPTH * mount.height_m * float(np.median(np.abs(fit.sure_growth())))
        return Travel(sense * metres, last, rotation)

    def _against_floor(self, travel: Travel, metres: float, share: float, step_s: float) -> Travel:
        """Prefer the floor's distance, which no late stamp spoils, if it is near the wheels'.

        If it suddenly falls far short of theirs, both wheels are slipping.
        """
        if not share > _FLOOR_SHARE:
            return travel
        if abs(metres - travel.metres) < 3 * travel.sd_m + _AGREEMENT * metres:
            self._disagreed_s = 0.0
            return travel._replace(metres=metres, sd_m=0.0)
        self._disagreed_s += step_s
        grip = metres / travel.metres
        if (
            grip < _SLIPPING_GRIP
            and share > _SLIPPING_SHARE
            and self._disagreed_s < _LONGEST_SLIP_S
        ):
            return travel._replace(metres=metres, grip=grip)
        return travel

    def _is_time_to_learn(self, forward_m: float, flow: Flow) -> bool:
        height_m = self.tracker.mount.height_m
        self._unlearned_m += max(forward_m, 0.0) * flow.step_s / flow.span_s
        if forward_m < _LEAST_TO_LEARN * height_m or self._unlearned_m < _LEARN_EVERY * height_m:
            return False
        self._unlearned_m = 0.0
        return True

    def _learn_heading(self, stride: Stride, prior: Prior, fit: Fit) -> None:
        """Take the prior back out of the fit, or the tracker would confirm its own estimate."""
        kept = max(fit.covariance[4, 4], fit.covariance[5, 5]) / prior.direction_sd_rad**2
        if kept < 0.7:
            correction = (fit.direction - prior.direction) / (1 - kept)
            swing_rad = _LEVER_M * stride.whole.yaw_rad / stride.whole.x_m
            variance = prior.direction_sd_rad**2 * kept / (1 - kept)
            variance += _HEADING_SD_RAD**2 + swing_rad**2
            self.tracker.see_level(prior.direction + correction, variance)
            self.tracker.see_yaw(fit.axes[0].dot(correction), variance)

    def _learn_pitch(self, fit: Fit, metres: float) -> None:
        """Learn with no odometry, if the camera moves as a wheeled robot's does.

        The yaw is left alone, since a sideways heading and a turn then look much alike.
        """
        mount = self.tracker.mount
        ahead, _, up = mount.rotation()
        if ahead @ fit.direction > math.cos(ANGLE_LIMIT_RAD):
            variance = fit.covariance[5, 5] + _HEADING_SD_RAD**2
            variance += (mount.height_m * (up @ fit.turn_rad) / metres) ** 2
            self.tracker.see_level(fit.direction, variance)


@kernel
def _last_step(
    wheels: _Motion, measured: _Motion, expected: _Motion, spans_s: tuple[float, float]
) -> _Motion:
    """Return the last step's rate of rotation and its direction, which is NaN at rest.

    They are the wheels', plus what was measured over the whole span less what was expected of it.
    """
    (turn_rad, travel_m), (step_s, span_s) = wheels, spans_s
    length_m = math.sqrt(travel_m[0] ** 2 + travel_m[1] ** 2 + travel_m[2] ** 2)
    length_m = length_m if length_m > _SHORTEST_STEP_M else math.nan
    rotation_rad_s, direction = np.empty(3), np.empty(3)
    for i in range(3):
        rotation_rad_s[i] = turn_rad[i] / step_s + (measured[0][i] - expected[0][i]) / span_s
        direction[i] = travel_m[i] / length_m + measured[1][i] - expected[1][i]
    return rotation_rad_s, direction


def _length(vector: Doubles) -> float:
    return math.hypot(*vector.tolist())
