"""The segmentation stage (MT, MSTv): where the free floor ends on each ray, and what ends it."""

import math

import numpy as np

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.contours.settings import ContoursSettings
from ros2_vistars.core.looming import Looming
from ros2_vistars.core.obstacles import Observation, Scan, Segments
from ros2_vistars.core.records import Flow, SelfMotion, View
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.stages.segmentation import features, inference, labels, likelihood, polar
from ros2_vistars.stages.segmentation.blanks import BlankRays
from ros2_vistars.stages.segmentation.context import Context
from ros2_vistars.stages.segmentation.evidence import Evidence, EvidenceGatherer
from ros2_vistars.stages.segmentation.objects import depth_ahead_m, find_objects
from ros2_vistars.stages.segmentation.roofs import find_roofs
from ros2_vistars.stages.segmentation.settings import SegmentationSettings

_STAMP_JITTER = 0.8  # a look is due after this share of its period, since stamps are not exact
_SAME_THING = 0.7  # a time to contact under this share of another is that of a nearer thing
_LONGEST_GAP_S = 0.2  # a look after a longer gap counts for no more


class SegmentationStage:
    """Splits views into floor, obstacles, drops and movers.

    Neighbouring frames share most of the span that their flow is measured over, so they say nearly
    the same. The stage therefore looks only every `segmentation.period_s`.
    """

    def __init__(
        self, settings: SegmentationSettings, robot: RobotSettings, contours: ContoursSettings
    ) -> None:
        self._period_s = _STAMP_JITTER * settings.period_s
        self._half_width_m = robot.half_width_m
        self._gatherer = EvidenceGatherer(settings, robot, contours)
        self._context, self._blanks = Context(), BlankRays()
        self._latest: tuple[View, Segments] | None = None
        self._ahead_m = math.nan  # from the camera to the nearest obstacle in the path

    def step(self, view: View, flow: Flow, motion: SelfMotion, looming: Looming) -> Segments:
        """Return what the latest look showed."""
        if view.fault or not (view.is_brightness or flow.precision.any()):
            self._latest = None
            return _nothing(view, flow)
        speed_m_s = float(motion.travel_m[2]) / (motion.span_s or math.inf)
        if self._latest and self._is_recent(self._latest[0], view):
            seen, observation = self._latest[1], None
            self._ahead_m -= speed_m_s * flow.step_s
        else:
            seen = self._look(view, flow, motion)
            self._latest, observation = (view, seen), seen.observation
            scan = seen.scan
            self._ahead_m = depth_ahead_m(scan.obstacle_m, scan.bearing_rad, self._half_width_m)
        ttc_s = _time_to_contact_s(self._ahead_m, speed_m_s, looming)
        return Segments(seen.labels, seen.objects, seen.scan, ttc_s, observation)

    def _is_recent(self, looked: View, view: View) -> bool:
        return looked.camera is view.camera and 0 <= view.stamp_s - looked.stamp_s < self._period_s

    def _look(self, view: View, flow: Flow, motion: SelfMotion) -> Segments:
        weights = likelihood.fitted("frames" if view.is_brightness else "events")
        seen = self._gatherer.gather(view, flow, motion)
        local = likelihood.log_odds(seen.features, weights.local)
        context = self._context.describe(local, seen)
        log_odds = likelihood.log_odds(context, weights.in_context)
        if view.is_brightness:
            first_in_view = int(np.searchsorted(-polar.FOOT_DIPS, -seen.bottom_dip))
            self._blanks.settle(log_odds, seen.planes, first_in_view)
        unlike = features.unlike_floor(seen.features)
        return _segments(
            *inference.infer(log_odds, weights.prior, unlike), seen, view, flow, motion
        )


def _time_to_contact_s(ahead_m: float, speed_m_s: float, looming: Looming) -> float:
    """Looming is the more exact, and holds for a thing that moves. But it misses blank things."""
    by_range_s = max(ahead_m, 0.0) / speed_m_s if speed_m_s > 0 else math.nan
    sees_past_it = by_range_s < _SAME_THING * looming.ttc_s and not looming.is_own_growth
    return by_range_s if math.isnan(looming.ttc_s) or sees_past_it else looming.ttc_s


def _segments(
    table: Floats, evidence: Floats, seen: Evidence, view: View, flow: Flow, motion: SelfMotion
) -> Segments:
    height_m = motion.mount.height_m
    obstacle_m, free_m, sigma_m = table[: inference.KIND] * np.float32(height_m)
    kind = table[inference.KIND].astype(np.uint8)
    foot_blind_m = height_m / max(float(seen.bottom_dip), 0.01)
    top_blind_m = height_m * (seen.robot_heights - 1) / max(seen.top_slope, 0.01)
    scan = Scan(motion.mount.forward_m, seen.bearing_rad, obstacle_m, free_m, sigma_m, kind)
    roof_m = None
    if view.is_brightness:
        heights_m = (height_m, height_m * seen.robot_heights)
        roof_m = find_roofs(view.image, view.camera, motion.mount.rotation(), scan, heights_m)
    return Segments(
        labels.label(seen.flow_cells, table, seen.body_rows).reshape(flow.xy.shape[:2]),
        find_objects(table, seen, flow, motion),
        scan,
        math.nan,
        Observation(
            inference.RANGE_HEIGHTS * np.float32(height_m),
            evidence,
            (foot_blind_m, max(foot_blind_m, top_blind_m), foot_blind_m, foot_blind_m),
            min(abs(seen.since_s), _LONGEST_GAP_S),
            roof_m,
            1 - float(seen.body_rows.sum()) / (polar.ROWS * polar.RAYS),
        ),
    )


def _nothing(view: View, flow: Flow) -> Segments:
    unknown, zeros = np.full(polar.RAYS, np.nan, np.float32), np.zeros(polar.RAYS, np.float32)
    mount = view.camera.mount
    scan = Scan(
        mount.forward_m,
        polar.ray_bearings(view.camera, mount),
        unknown,
        zeros,
        unknown,
        zeros.astype(np.uint8),
    )
    return Segments(np.zeros(flow.xy.shape[:2], np.uint8), (), scan, math.nan)
