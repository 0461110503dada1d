"""The heading stage (MSTd): self-motion from flow, with odometry as a prior where there is any."""

import math
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.camera import Mount
from ros2_vistars.core.records import Flow, SelfMotion, Stride
from ros2_vistars.stages.heading import floor, spirals
from ros2_vistars.stages.heading.estimators import ESTIMATORS, Expected, Fit
from ros2_vistars.stages.heading.refine import in_units, read
from ros2_vistars.stages.heading.settings import HeadingSettings

_FORWARD = np.array([0.0, 0.0, 1.0])
_UNAIDED_TURN_SD_RAD = np.array([0.02, 0.05, 0.02])
_WOBBLE_RAD = 0.008  # of the heading about the mount's
_SLIP_M = 0.0004
_LEVER_M = 0.02  # doubt about how far ahead of the axle the camera swings
_NEAREST_HEIGHTS = 1.0  # few things come nearer than the camera is high
_SPIRAL_S = 0.3  # shake bends each frame's flow, so the spiral cells integrate over this
_FLOOR_SHARE = 0.1
_LESSON_EVERY = 2  # steps: spans overlap, so the mount learns little from every one
_STALLED_SHARE = 0.75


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
        self._tracker = floor.MountTracker(Mount(1.0, 0.0))
        self._rotation_rad_s = np.zeros(3)
        self._curvature_per_m = math.nan
        self._steps = 0

    def step(self, flow: Flow) -> SelfMotion:
        """Return the self-motion over one flow field."""
        self._steps += 1
        if flow.camera.mount != self._tracker.told:
            self._tracker = floor.MountTracker(flow.camera.mount)
        expected = self._from_odometry(flow.stride) if flow.stride else self._from_habit(flow)
        fit = self._estimate(flow, expected) if flow.span_s else None
        if fit is None or not math.isfinite(_length(fit.unknowns)):
            return _unknown(flow, self._tracker.mount)
        maps = read(fit.cells, fit.axes, fit.unknowns, fit.covariance)
        stalled = False
        if flow.stride:
            travel = self._with_odometry(flow, flow.stride, expected, fit)
            if travel.metres and abs(flow.stride.whole.x_m) > 0.1 * flow.camera.mount.height_m:
                travel, stalled = self._against_floor(travel, fit, maps)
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

        # Take the prior back out of the fit, or the tracker would hear its own opinion.
        kept = max(fit.covariance[4, 4], fit.covariance[5, 5]) / expected.direction_sd_rad**2
        telling = kept < 0.7 and stride.whole.x_m > 0.2 * mount.height_m
        if telling and self._steps % _LESSON_EVERY == 1:
            seen = by_wheels + correction / (1 - kept)
            variance = expected.direction_sd_rad**2 * kept / (1 - kept) + (2 * _WOBBLE_RAD) ** 2
            self._tracker.see_heading(seen, -fit.axes[0].dot(correction) / (1 - kept), variance)
        late_m = self._settings.timing_s * stride.speed_change_m_s
        sd_m = math.hypot(late_m, _LEVER_M * stride.whole.yaw_rad, _SLIP_M)
        return _Travel(distance_m, last, rotation, sd_m)

    def _against_floor(self, travel: _Travel, fit: Fit, maps: Floats) -> tuple[_Travel, bool]:
        """Compare the wheels' distance with the floor's flow. Return the better, and any stall.

        While the speed is steady the wheels are right, and teach the mount. While it changes, a
        late stamp spoils them, and the floor knows better.
        """
        plane = self._tracker.mount.floor()
        nearness, variance = maps[0] / travel.metres, maps[1] / travel.metres**2
        if floor.still_share(fit.cells, nearness, variance, plane) > _STALLED_SHARE:
            return travel, True
        metres, share = floor.floor_travel_m(fit.cells, maps[0], maps[1], plane)
        if share < _FLOOR_SHARE:  # a few marks on a plain floor would lead the mount astray
            return travel, False
        if travel.sd_m < 0.08 * travel.metres and self._steps % _LESSON_EVERY == 0:
            self._tracker.see_floor(fit.cells, nearness, variance)
        if abs(metres - travel.metres) < 3 * travel.sd_m + 0.15 * metres:
            return travel._replace(metres=metres, sd_m=0.0), False
        return travel, False

    def _unaided(self, flow: Flow, fit: Fit, maps: Floats) -> _Travel:
        """Take the sense of travel from the sign of depth, and distance from the floor."""
        rotation = fit.turn_rad / flow.span_s
        if not fit.travels:
            return _Travel(0.0, np.full(3, math.nan), rotation)
        near, variance = maps[:2]
        sure = near[near * near > 9 * variance]
        sign = 1.0 if 2 * np.count_nonzero(sure > 0) >= len(sure) else -1.0
        # On an arc, the chord over the span lags the chord of the last step by half the turn.
        lead_rad = rotation * (flow.span_s - flow.step_s) / 2
        x, _, z = ahead = fit.direction * math.copysign(1.0, fit.direction[2])
        last = sign * fit.direction
        last = last + lead_rad[[1, 2, 0]] * last[[2, 0, 1]] - lead_rad[[2, 0, 1]] * last[[1, 2, 0]]
        mount = self._tracker.mount
        if z > 0.7:
            left_rad = math.atan2(-x, z) + mount.yaw_rad + fit.turn_rad[1] / -2
            self._tracker.see_heading(ahead, left_rad, (2 * _WOBBLE_RAD) ** 2)
        metres, _ = floor.floor_travel_m(
            fit.cells, sign * near, variance, self._tracker.mount.floor()
        )
        if math.isnan(metres):  # no floor in sight: call the middling depth ten camera heights
            metres = 10 * mount.height_m * float(np.median(np.abs(sure))) if len(sure) else 0.0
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
        lag = math.exp(-flow.step_s / _SPIRAL_S) * (self._curvature_per_m - bend)
        self._curvature_per_m = bend + (lag if math.isfinite(lag) else 0.0)
        x, y, z = travel.last_direction.tolist()
        return SelfMotion(
            azimuth_rad=math.atan2(-x, z),
            elevation_rad=math.atan2(-y, math.hypot(x, z)),
            rotation_rad_s=travel.rotation_rad_s,
            curvature_per_m=self._curvature_per_m,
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
        )


def _length(vector: Doubles) -> float:
    return math.hypot(*vector.tolist())


def _unknown(flow: Flow, mount: Mount) -> SelfMotion:
    blank = np.full(flow.xy.shape[:2], math.nan, np.float32)
    return SelfMotion(
        azimuth_rad=math.nan,
        elevation_rad=math.nan,
        rotation_rad_s=np.full(3, math.nan),
        curvature_per_m=math.nan,
        mount=mount,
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
