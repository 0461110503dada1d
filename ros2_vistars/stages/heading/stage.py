"""The heading stage (MSTd): self-motion from flow, and the pose that it corrects.

At every step the population reads the flow alone. With odometry, its answer checks the wheels, and
the wheels' motion then guides a finer fit.
"""

import math

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.lanes import WIDTH, load, store, where_greater
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Flow, SelfMotion, Stride, View
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.core.self_motion import HeadingCells
from ros2_vistars.models.mstd.fitting import Fit, Prior
from ros2_vistars.models.mstd.spirals import SpiralCells
from ros2_vistars.models.mstd.templates import angles_rad
from ros2_vistars.stages.heading.estimators import ESTIMATORS
from ros2_vistars.stages.heading.history import MotionHistory
from ros2_vistars.stages.heading.pose import PoseCorrector, SeenStep
from ros2_vistars.stages.heading.settings import HeadingSettings
from ros2_vistars.stages.heading.travel import NO_DIRECTION, Travel, TravelGauge

_BURGER = RobotSettings()
_NOTHING_SEEN = SeenStep()
_MEASURED = 0.5  # a turn counts as seen if the fit leaves less than this share of its variance
_VAGUE = 0.3  # an expansion is unknown if its error is more than this share of it
_VAGUE_PER_S = 0.02  # and more than this


class HeadingStage:
    """Finds how the camera moved, then turns flow into expansion through that heading."""

    def __init__(self, settings: HeadingSettings, robot: RobotSettings = _BURGER) -> None:
        self._settings = settings
        self._estimator = ESTIMATORS[settings.method](settings)
        self._gauge = TravelGauge(settings)
        self._corrector = PoseCorrector(robot.wheel_separation_m, settings.timing_s)
        self._spirals = SpiralCells()
        self._history = MotionHistory()

    def step(self, flow: Flow, view: View | None = None) -> SelfMotion:
        """Return the self-motion over one flow field. The pose needs the `view`."""
        self._gauge.begin(flow)
        corrected = view if self._settings.correct_pose else None
        seen = _NOTHING_SEEN
        if flow.stride:
            fit, travel, seen = self._aided(flow, flow.stride, corrected)
        else:
            if corrected:
                self._corrector.check_wheels(corrected, None, 0.0)
            fit, travel = self._unaided(flow)
        pose = view.pose if view else None
        if corrected:
            pose = self._corrector.advance(corrected, seen)
        if fit is None or travel is None:
            return self._unknown(flow, pose)
        self._history.add_rotation(travel.rotation_rad_s, flow.step_s)
        return self._record(flow, fit, travel, pose)

    def _aided(
        self, flow: Flow, stride: Stride, view: View | None
    ) -> tuple[Fit | None, Travel | None, SeenStep]:
        mount, prior, slips = self._gauge.tracker.mount, self._gauge.prior(stride), False
        seen_turn = self._estimator.check_turn(flow, prior.turn_rad, mount)
        if view:
            expected = self._corrector.slip.after(flow.step_s)  # which the stride allows for
            self._corrector.check_wheels(view, seen_turn, stride.turn_change_rad_s)
            slip = self._corrector.slip
            if slips := bool(slip.turn_rad_s or expected.turn_rad_s):
                whole, last = (slip.taken_from(step, expected) for step in stride[:2])
                stride = stride._replace(whole=whole, last=last)
                prior = self._gauge.prior(stride)
        fit = self._estimator.aided(flow, prior, mount)
        if fit is None or not _is_finite(fit):
            return None, None, _NOTHING_SEEN
        travel = self._gauge.aided(flow, stride, prior, fit, slips)
        turn_rad, variance = _extra_turn(prior, fit, mount.rotation()[2])
        turn_rad_s = stride.whole.yaw_rad / flow.span_s
        return fit, travel, SeenStep(turn_rad, variance, flow.span_s, turn_rad_s, travel.grip)

    def _unaided(self, flow: Flow) -> tuple[Fit | None, Travel | None]:
        if not flow.span_s:
            return None, None
        history, mount = self._history, self._gauge.tracker.mount
        fit = self._estimator.unaided(flow, history.rotation_rad_s * flow.span_s, mount)
        fit = fit if fit and _is_finite(fit) else None
        history.add_heading(fit, flow.step_s)
        if self._settings.method == "mstd" and (prior := history.prior(fit, flow.span_s)):
            fit = self._estimator.aided(flow, prior, mount)
        return (fit, self._gauge.unaided(flow, fit)) if fit and _is_finite(fit) else (None, None)

    def _record(self, flow: Flow, fit: Fit, travel: Travel, pose: Pose | None) -> SelfMotion:
        mount = self._gauge.tracker.mount
        travel_m = fit.direction * travel.metres
        metres, closing_m_s = (travel.metres, travel.sd_m), travel_m.item(2) / flow.span_s
        inverse_depth, inverse_depth_variance, expansion, expansion_variance, parallax_px = (
            _in_units(fit.maps, flow.xy.shape[:2], metres, closing_m_s, flow.camera.focal_px)
        )
        if flow.stride:
            whole = flow.stride.whole
            curvature_per_m = whole.yaw_rad / abs(whole.x_m) if whole.x_m else math.nan
        else:
            curvature_per_m = self._spirals.step(fit, travel.metres, mount, flow.step_s)
        azimuth_rad, elevation_rad = angles_rad(travel.last_direction)
        return SelfMotion(
            azimuth_rad=azimuth_rad,
            elevation_rad=elevation_rad,
            rotation_rad_s=travel.rotation_rad_s,
            curvature_per_m=curvature_per_m,
            mount=mount,
            turn_rad=fit.turn_rad,
            turn_covariance=fit.covariance[:3, :3].copy(),
            travel_m=travel_m,
            travel_sd_m=travel.sd_m,
            span_s=flow.span_s,
            parallax_px=parallax_px,
            inverse_depth=inverse_depth,
            inverse_depth_variance=inverse_depth_variance,
            expansion=expansion,
            expansion_variance=expansion_variance,
            stalled=travel.stalled,
            fault=self._gauge.tracker.fault,
            pose=pose,
            slip=self._corrector.slip,
            cells=self._cells(),
        )

    def _unknown(self, flow: Flow, pose: Pose | None) -> SelfMotion:
        blank = np.full(flow.xy.shape[:2], math.nan, np.float32)
        return SelfMotion(
            azimuth_rad=math.nan,
            elevation_rad=math.nan,
            rotation_rad_s=NO_DIRECTION,
            curvature_per_m=math.nan,
            mount=self._gauge.tracker.mount,
            turn_rad=np.zeros(3),
            turn_covariance=np.eye(3),
            travel_m=np.zeros(3),
            travel_sd_m=0.0,
            span_s=0.0,
            parallax_px=flow.flow_px,
            expansion=blank,
            expansion_variance=blank,
            inverse_depth=blank,
            inverse_depth_variance=blank,
            fault=self._gauge.tracker.fault,
            pose=pose,
            slip=self._corrector.slip,
            cells=self._cells(),
        )

    def _cells(self) -> HeadingCells:
        population = self._estimator.population
        return HeadingCells(population.azimuth_rad, population.elevation_rad, population.activity)


def _is_finite(fit: Fit) -> bool:
    return math.isfinite(sum(fit.unknowns.tolist()))


def _extra_turn(prior: Prior, fit: Fit, up: Doubles) -> tuple[float, float]:
    """Return how much more the flow alone says that the robot turned left, and the variance."""
    variance = fit.covariance.item(1, 1)
    kept = variance / prior.turn_sd_rad.item(1) ** 2
    if kept > _MEASURED:
        return math.nan, 0.0
    return float(up.dot(fit.turn_rad - prior.turn_rad)) / (1 - kept), variance / (1 - kept)


@kernel
def _in_units(
    maps: Floats,
    shape: tuple[int, int],
    metres: tuple[float, float],
    closing_m_s: float,
    focal_px: float,
) -> tuple[Floats, ...]:
    """Return a fit's maps as grids, for travel of `metres` (the value, then its error).

    They are inverse depth and its variance, expansion and its variance, and the parallax.
    """
    count = shape[0] * shape[1]
    grids, parallax_px = np.empty(maps.shape, np.float32), np.empty((count, 2), np.float32)
    per_m = 1 / metres[0] if metres[0] else math.nan
    for i in range(0, count, WIDTH):
        near = load(maps, 0, i) * per_m
        variance = (load(maps, 1, i) + near * near * metres[1] ** 2) * per_m**2
        expansion, expansion_variance = near * closing_m_s, variance * closing_m_s**2
        vague = _VAGUE**2 * expansion * expansion + _VAGUE_PER_S**2
        expansion = where_greater(expansion_variance, vague, math.nan, expansion)
        for row, lanes in enumerate((near, variance, expansion, expansion_variance)):
            store(grids, row, i, lanes)
    for i in range(count):
        for axis in range(2):
            parallax_px[i, axis] = maps[2 + axis, i] * np.float32(focal_px)
    return (
        grids[0, :count].reshape(shape),
        grids[1, :count].reshape(shape),
        grids[2, :count].reshape(shape),
        grids[3, :count].reshape(shape),
        parallax_px.reshape(*shape, 2),
    )
