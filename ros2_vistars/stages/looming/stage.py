"""The looming stage: time to contact with the nearest thing straight ahead, and the brake."""

import math

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Floats
from ros2_vistars.core.looming import Looming
from ros2_vistars.core.records import Flow, SelfMotion, View
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.stages.looming import growth, path
from ros2_vistars.stages.looming.brake import Brake
from ros2_vistars.stages.looming.settings import LoomingSettings
from ros2_vistars.stages.looming.tracking import RateFilter

_CORE = 0.45  # of the path's width: a window that a thing in the path is likely to fill
_IN_FRONT = 0.7  # a mover is hidden by a still thing at less than this share of its range
_TRAFFIC = 0.15  # with this share of the view moving, the heading is too biased to range by
_SURE = 0.1  # a growth is used if its error is below this share
_RANGE_SD = 0.04  # of one frame's range to a still thing, as a share
_EVENTS_RANGE_SD = 0.12  # likewise on events, whose flow is sparse and noisy
_SHARED_ERROR = 4.0  # successive flow fields overlap, so each tells less than it seems to
_BLUR = np.array([0.25, 0.5, 0.25], np.float32)  # makes interpolation between pixels exact enough


class LoomingStage:
    """Reads time to contact from the flow. It uses neither the segmentation nor the map."""

    def __init__(self, settings: LoomingSettings, robot: RobotSettings) -> None:
        self._settings, self._robot = settings, robot
        self._filter = RateFilter()
        self._brake = Brake(settings.brake_s, robot)
        self._previous: View | None = None

    def step(self, view: View, flow: Flow, motion: SelfMotion) -> Looming:
        """Return the time to contact and the brake's limit."""
        previous, self._previous = self._previous, view
        if previous is None or previous.epoch != view.epoch:
            self._filter, self._brake = RateFilter(), Brake(self._settings.brake_s, self._robot)
        mount, to_body = motion.mount, motion.mount.rotation()
        top_m = max(self._robot.height_m, mount.height_m)
        corridor = path.Corridor(self._robot.half_width_m, top_m, mount.height_m)
        vectors = (flow.xy, motion.parallax_px, flow.precision)
        cells = path.survey(
            vectors,
            (motion.inverse_depth, motion.inverse_depth_variance),
            flow.camera.pinhole,
            to_body,
            motion.travel_m,
            sum(motion.turn_covariance.diagonal().tolist()),
            mount.height_m,
        )
        raised, raised_m, still_m = path.nearest_still(cells, corridor)

        limit_m_s = math.inf
        if self._settings.brake and view.pose:
            limit_m_s = self._brake.step(raised, raised_m, view.pose, mount, flow.step_s)
        if previous is None or not motion.span_s:
            return Looming(self._filter.step(math.nan, math.nan, flow.step_s), limit_m_s)

        core = path.Corridor(_CORE * corridor.half_width_m, top_m, mount.height_m)
        face_m, moving_share = path.movers(cells, core)
        if still_m < _IN_FRONT * face_m:
            face_m = still_m if moving_share > _TRAFFIC else math.inf
        rate = variance = math.nan
        if face_m < math.inf:
            table = growth.face_cells(vectors, cells, core, face_m)
            rate, variance = _own_rate(table, previous, view, flow, motion)
        is_own_growth = math.isfinite(rate)
        if not is_own_growth:
            speed_m_s = float(to_body[0].dot(motion.travel_m)) / motion.span_s
            if speed_m_s <= 0:
                self._filter.forget()
            elif still_m < math.inf:
                rate = speed_m_s / still_m
                variance = (rate * (_RANGE_SD if view.is_brightness else _EVENTS_RANGE_SD)) ** 2
        return Looming(self._filter.step(rate, variance, flow.step_s), limit_m_s, is_own_growth)


def warm_up_growth() -> None:
    """Compile or load the kernels that only a moving thing needs."""
    grid, cells = np.zeros((1, 1, 3), np.float32), np.zeros((6, 1, 1), np.float32)
    table = growth.face_cells((grid, grid, grid), cells, path.Corridor(1.0, 1.0, 1.0), 1.0)
    growth.align(grid[0], grid[0], table, growth.fit_flow(table))


def _own_rate(
    table: Doubles, previous: View, view: View, flow: Flow, motion: SelfMotion
) -> tuple[float, float]:
    """Return a surface's own expansion rate in 1/s with its variance, or NaN if it is not sure."""
    fit = growth.fit_flow(table)
    if not fit.variance < (_SURE * fit.rate) ** 2:
        return math.nan, math.nan
    if not view.is_brightness:
        rate = fit.rate / (1 - fit.rate) / flow.span_s
        return rate, _SHARED_ERROR * fit.variance / flow.span_s**2 + (_EVENTS_RANGE_SD * rate) ** 2

    # The pictures still hold the camera's rotation, which shifts the surface and swells it.
    camera, share = view.camera, flow.step_s / flow.span_s
    x, y = camera.rays(np.array(fit.centre_px)).tolist()
    wx, wy, _ = (motion.rotation_rad_s * flow.step_s).tolist()
    swell = 1.5 * (y * wx - x * wy)
    shift_px = (
        share * fit.shift_px[0] + camera.focal_px * (x * y * wx - (1 + x * x) * wy),
        share * fit.shift_px[1] + camera.focal_px * ((1 + y * y) * wx - x * y * wy),
    )
    start = fit._replace(rate=share * fit.rate + swell, shift_px=shift_px)
    exact = growth.align(_blurred(previous.image), _blurred(view.image), table, start)
    grown = exact.rate - swell  # as a share of the size now
    return grown / (1 - grown) / flow.step_s, exact.variance / flow.step_s**2


def _blurred(image: Bytes) -> Floats:
    return np.asarray(cv2.sepFilter2D(image, cv2.CV_32F, _BLUR, _BLUR), np.float32)
