"""The heading stage (MSTd): self-motion from flow, with odometry as a prior where there is any."""

import math
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.camera import Mount
from ros2_vistars.core.records import Flow, SelfMotion, Stride
from ros2_vistars.stages.heading import floor, spirals
from ros2_vistars.stages.heading.estimators import ESTIMATORS, Expected, Fit
from ros2_vistars.stages.heading.mount import ANGLE_LIMIT_RAD, MountTracker
from ros2_vistars.stages.heading.refine import in_units, read
from ros2_vistars.stages.heading.settings import HeadingSettings

_FORWARD = np.array([0.0, 0.0, 1.0])
_UNAIDED_TURN_SD_RAD = np.array([0.02, 0.05, 0.02])
_WOBBLE_RAD = 0.008  # of the heading about the mount's
_SLIP_M = 0.0004
_LEVER_M = 0.02  # doubt about how far ahead of the axle the camera swings
_NEAREST_HEIGHTS = 1.0  # few things come nearer than the camera is high
_SPIRAL_S = 0.3  # shake bends each frame's flow, so the spiral cells integrate over this
_SPIRAL_HEIGHTS = 3.0  # a path of this radius bends the near floor's flow by about 45 degrees
_FLOOR_SHARE = 0.1
_LEARN_EVERY_HEIGHTS = 0.25  # of travel: spans that overlap more than this tell the mount no more
_HEADING_SD_RAD = 0.016  # of one frame's heading, on real footage
_RETRY_S = 5.0  # a mount at its limit is forgotten after this long at rest, for a new attempt
_FEWEST_SURE = 8  # cells that must agree on the sense of travel, beyond those that disagree


class _Travel(NamedTuple):
    """Travel over the flow's span, and the motion since the previous view."""

    metres: float  # signed, along the fit's direction; 0 when it cannot be seen
    last_direction: Doubles
    rotation_rad_s: Doubles
    sd_m: float = 0.0


class HeadingStage:
    """Finds how the camera moved, then turns flow into expansion through that heading."""

    def __init__(self, settings: HeadingSettings) -> None:
        self._settings = settings
        self._estimate = ESTIMATORS[settings.method](settings)
        self._tracker = MountTracker(Mount(1.0, 0.0))
        self._rotation_rad_s = np.zeros(3)
        self._spirality_rad = math.nan
        self._unlearned_m = self._rested_s = 0.0
        self._has_had_odometry = False

    def step(self, flow: Flow) -> SelfMotion:
        """Return the self-motion over one flow field."""
        is_resting = flow.stride is None or abs(flow.stride.last.x_m) < _SLIP_M
        self._rested_s = self._rested_s + flow.step_s if is_resting else 0.0
        gives_up = self._tracker.at_limit and self._rested_s > _RETRY_S
        gains_odometry = flow.stride is not None and not self._has_had_odometry
        self._has_had_odometry |= gains_odometry  # until then, someone may have carried the robot
        if gives_up or gains_odometry or flow.camera.mount != self._tracker.given:
            self._tracker = MountTracker(flow.camera.mount)
        expected = self._from_odometry(flow.stride) if flow.stride else self._from_habit(flow)
        fit = self._estimate(flow, expected) if flow.span_s else None
        if fit is None or not math.isfinite(_length(fit.unknowns)):
            return _unknown(flow, self._tracker)
        maps = read(fit.cells, fit.axes, fit.unknowns, fit.covariance)
        stalled = False
        if flow.stride:
            travel = self._with_odometry(flow, flow.stride, expected, fit)
            if travel.metres and abs(flow.stride.whole.x_m) > 0.1 * flow.camera.mount.height_m:
                travel, stalled = self._against_floor(flow, expected, travel, fit, maps)
        else:
            travel = self._unaided(flow, fit, maps)
        self._rotation_rad_s = travel.rotation_rad_s
        return self._record(flow, fit, maps, travel, stalled)

    def _from_odometry(self, stride: Stride) -> Expected:
        mount, settings = self._tracker.mount, self._settings
        turn_rad, travel_m = mount.carried(stride.whole)
        distance_m = _length(travel_m) + 1e-7
        late_rad = settings.timing_s * abs(stride.turn_change_rad_s)
        scrub_rad = 0.04 * abs(stride.whole.yaw_rad)
        shake_rad = settings.shake_rad
        return Expected(
            turn_rad,
            np.array([shake_rad, math.hypot(shake_rad, late_rad, scrub_rad), shake_rad]),
            shear_sd=3e-4 + late_rad,
            direction=travel_m / distance_m if distance_m > 1e-6 else _FORWARD,
            direction_sd_rad=min(
                math.hypot(self._tracker.sd_rad, _WOBBLE_RAD, late_rad, _SLIP_M / distance_m), 0.3
            ),
            near_sd=(distance_m + _SLIP_M) / (_NEAREST_HEIGHTS * mount.height_m),
        )

    def _from_habit(self, flow: Flow) -> Expected:
        return Expected(self._rotation_rad_s * flow.span_s, _UNAIDED_TURN_SD_RAD, shear_sd=3e-4)

    def _with_odometry(self, flow: Flow, stride: Stride, expected: Expected, fit: Fit) -> _Travel:
        """Take distance from the wheels, and correct their last step as the image did the span."""
        mount = self._tracker.mount
        travel_m = mount.carried(stride.whole)[1]
        last_turn_rad, last_travel_m = mount.carried(stride.last)
        distance_m, last_m = _length(travel_m), _length(last_travel_m)
        rotation = last_turn_rad / flow.step_s + (fit.turn_rad - expected.turn_rad) / flow.span_s
        if distance_m < 0.02 * mount.height_m:
            return _Travel(0.0, np.full(3, math.nan), rotation, distance_m + _SLIP_M)
        by_wheels = travel_m / distance_m
        correction = fit.direction - by_wheels
        last = last_travel_m / last_m + correction if last_m > 1e-4 else np.full(3, math.nan)
        late_m = self._settings.timing_s * stride.speed_change_m_s
        sd_m = math.hypot(late_m, _LEVER_M * stride.whole.yaw_rad, _SLIP_M)
        return _Travel(distance_m, last, rotation, sd_m)

    def _against_floor(
        self, flow: Flow, expected: Expected, travel: _Travel, fit: Fit, maps: Floats
    ) -> tuple[_Travel, bool]:
        """Compare the wheels' distance with the floor's flow. Return the better, and any stall.

        While the speed is steady the wheels are right, and teach the mount. While it changes, a
        late stamp spoils them, and the floor knows better.
        """
        assert flow.stride
        mount = self._tracker.mount
        plane, count = mount.floor(), flow.xy.size // 2
        nearness, variance = maps[0] / travel.metres, maps[1] / travel.metres**2
        if floor.stands_still(fit.cells, nearness, variance, plane, count):
            return travel, True
        metres, share = floor.floor_travel_m(fit.cells, maps[0], maps[1], plane)
        sees_floor = share > _FLOOR_SHARE  # a few marks on a plain floor would lead it astray

        if self._is_time_to_learn(flow.stride.whole.x_m, flow):
            self._learn_from_heading(flow.stride, expected, fit)
            if sees_floor and travel.sd_m < 0.08 * travel.metres:
                unit_m = self._tracker.given.height_m
                start = plane * (unit_m * metres / travel.metres)
                found = floor.fit_plane(fit.cells, nearness * unit_m, variance * unit_m**2, start)
                self._tracker.see_floor(*found, flow.stride.whole.yaw_rad / flow.stride.whole.x_m)
        if sees_floor and abs(metres - travel.metres) < 3 * travel.sd_m + 0.15 * metres:
            return travel._replace(metres=metres, sd_m=0.0), False
        return travel, False

    def _is_time_to_learn(self, forward_m: float, flow: Flow) -> bool:
        height_m = self._tracker.mount.height_m
        self._unlearned_m += forward_m * flow.step_s / flow.span_s * (forward_m > 0)
        if forward_m < 0.2 * height_m or self._unlearned_m < _LEARN_EVERY_HEIGHTS * height_m:
            return False
        self._unlearned_m = 0.0
        return True

    def _learn_unaided(self, fit: Fit, metres: float) -> None:
        """Learn the pitch, if the floor flows and the camera moves as a wheeled robot's does.

        The yaw is left alone: with no odometry, a sideways heading and a turn look much alike.
        """
        mount = self._tracker.mount
        to_body = mount.rotation()
        if to_body[0] @ fit.direction > math.cos(ANGLE_LIMIT_RAD):
            variance = fit.covariance[5, 5] + _HEADING_SD_RAD**2
            variance += (mount.height_m * (to_body[2] @ fit.turn_rad) / metres) ** 2
            self._tracker.see_level(fit.direction, variance)

    def _learn_from_heading(self, stride: Stride, expected: Expected, fit: Fit) -> None:
        """Take the prior back out of the fit, or the tracker would hear its own opinion."""
        kept = max(fit.covariance[4, 4], fit.covariance[5, 5]) / expected.direction_sd_rad**2
        if kept < 0.7:
            correction = (fit.direction - fit.axes[2]) / (1 - kept)
            swing_rad = _LEVER_M * stride.whole.yaw_rad / stride.whole.x_m
            variance = expected.direction_sd_rad**2 * kept / (1 - kept)
            variance += _HEADING_SD_RAD**2 + swing_rad**2
            self._tracker.see_level(fit.axes[2] + correction, variance)
            self._tracker.see_yaw(fit.axes[0] @ correction, variance)

    def _unaided(self, flow: Flow, fit: Fit, maps: Floats) -> _Travel:
        """Take the sense of travel from the sign of depth, and distance from the floor."""
        rotation = fit.turn_rad / flow.span_s
        near, variance = maps[:2]
        sure = near[near * near > 9 * variance]
        majority = 2 * np.count_nonzero(sure > 0) - len(sure)  # noise has both signs alike
        if not fit.travels or abs(majority) < _FEWEST_SURE + len(sure) / 4:
            return _Travel(0.0, np.full(3, math.nan), rotation)
        sign = math.copysign(1.0, majority)
        # On an arc, the chord over the span lags the chord of the last step by half the turn.
        lead_rad = rotation * (flow.span_s - flow.step_s) / 2
        last = sign * fit.direction
        last = last + lead_rad[[1, 2, 0]] * last[[2, 0, 1]] - lead_rad[[2, 0, 1]] * last[[1, 2, 0]]
        mount = self._tracker.mount
        metres, share = floor.floor_travel_m(
            fit.cells, sign * near, variance, self._tracker.mount.floor()
        )
        can_learn = sign > 0 and share > _FLOOR_SHARE and not self._has_had_odometry
        if can_learn and self._is_time_to_learn(metres, flow):
            self._learn_unaided(fit, metres)
        if math.isnan(metres):  # no floor in sight: call the middling depth ten camera heights
            metres = 10 * mount.height_m * float(np.median(np.abs(sure)))
        return _Travel(sign * metres, last, rotation)

    def _record(
        self, flow: Flow, fit: Fit, maps: Floats, travel: _Travel, stalled: bool
    ) -> SelfMotion:
        direction = fit.direction * math.copysign(1.0, travel.metres)
        travel_m = direction * abs(travel.metres)
        metres, closing_m_s = (travel.metres, travel.sd_m), travel_m[2] / flow.span_s
        grids, parallax_px = in_units(
            maps, flow.xy.shape[:2], metres, closing_m_s, flow.camera.focal_px
        )
        plane = self._tracker.mount.floor()
        bend = spirals.curvature_per_m(fit.cells, grids[0].ravel(), plane, direction, fit.base_rad)
        radius_m = _SPIRAL_HEIGHTS * self._tracker.mount.height_m
        spirality_rad = math.atan(bend * radius_m)  # bounded, so one wild frame counts for little
        lag = math.exp(-flow.step_s / _SPIRAL_S) * (self._spirality_rad - spirality_rad)
        self._spirality_rad = spirality_rad + (lag if math.isfinite(lag) else 0.0)
        x, y, z = travel.last_direction.tolist()
        return SelfMotion(
            azimuth_rad=math.atan2(-x, z),
            elevation_rad=math.atan2(-y, math.hypot(x, z)),
            rotation_rad_s=travel.rotation_rad_s,
            curvature_per_m=math.tan(self._spirality_rad) / radius_m,
            mount=self._tracker.mount,
            turn_rad=fit.turn_rad,
            turn_covariance=fit.covariance[:3, :3].copy(),
            travel_m=travel_m,
            travel_sd_m=travel.sd_m,
            span_s=flow.span_s,
            parallax_px=parallax_px,
            nearness=grids[0],
            nearness_variance=grids[1],
            expansion=grids[2],
            expansion_variance=grids[3],
            stalled=stalled,
            fault=self._tracker.fault,
        )


def _length(vector: Doubles) -> float:
    return math.hypot(*vector.tolist())


def _unknown(flow: Flow, tracker: MountTracker) -> SelfMotion:
    blank = np.full(flow.xy.shape[:2], math.nan, np.float32)
    return SelfMotion(
        azimuth_rad=math.nan,
        elevation_rad=math.nan,
        rotation_rad_s=np.full(3, math.nan),
        curvature_per_m=math.nan,
        mount=tracker.mount,
        fault=tracker.fault,
        turn_rad=np.zeros(3),
        turn_covariance=np.eye(3),
        travel_m=np.zeros(3),
        travel_sd_m=0.0,
        span_s=0.0,
        parallax_px=flow.flow_px,
        expansion=blank,
        expansion_variance=blank,
        nearness=blank,
        nearness_variance=blank,
    )
