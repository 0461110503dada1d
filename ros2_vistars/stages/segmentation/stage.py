"""The segmentation stage (MT, MSTv): from expansion to objects, seen floor and a range scan."""

import functools
import math

import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats
from ros2_vistars.core.camera import Camera, Mount
from ros2_vistars.core.contours.settings import STEPS, ContoursSettings, contour_map
from ros2_vistars.core.noise import noise_level
from ros2_vistars.core.obstacles import Scan, Segments
from ros2_vistars.core.records import Flow, SelfMotion, View
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.stages.segmentation import (
    contours,
    cues,
    differential,
    grouping,
    labels,
    looming,
    rays,
)
from ros2_vistars.stages.segmentation.objects import ObjectReader, Suspects
from ros2_vistars.stages.segmentation.outlines import OutlineFinder
from ros2_vistars.stages.segmentation.settings import SegmentationSettings

_RAY_PX = 4
_SURE_LOOMING = 0.1
_EDGES_VARIANCE, _EDGES_COAST_S = 6.0, 0.6  # a view of edges gives a noisier range, with gaps


class SegmentationStage:
    """Splits each view into floor, obstacles and movers."""

    def __init__(
        self, settings: SegmentationSettings, robot: RobotSettings, edges: ContoursSettings
    ) -> None:
        self._edges = edges
        self._settings = settings
        self._robot = robot
        self._outlines = OutlineFinder()
        self._looming = looming.LoomingFilter()
        self._before: tuple[Floats, ...] = (np.empty(0, np.float32),)
        self._suspects = Suspects()

    def step(self, view: View, flow: Flow, motion: SelfMotion) -> Segments:
        """Return what one view shows."""
        camera, mount, settings = view.camera, motion.mount, self._settings
        to_body, bearings = mount.rotation(), _bearings(camera)
        vectors = (flow.xy, motion.parallax_px, flow.precision)
        raw = self._labels(flow, motion)
        kinds, places = labels.confirm(*raw)
        cell_rays = rays.ray_of_cells(places, bearings)
        feet = self._blank_feet(view, mount, bearings)
        cell_rad = flow.cell_px[1] / camera.focal_px
        rays.vet(feet, places, cell_rays, mount.height_m, cell_rad)
        table = rays.collapse(kinds, places, cell_rays, feet, mount.height_m, cell_rad)

        groups = grouping.group(table)
        ahead_m, left_m, _ = to_body.dot(motion.travel_m).tolist()
        cells = (kinds, places, cell_rays)
        grouping.fit(
            groups,
            vectors,
            cells,
            table,
            camera.pinhole,
            to_body,
            (ahead_m, left_m),
            mount.height_m,
        )
        reader = ObjectReader(settings, self._robot, camera, motion, bearings, table)
        objects = tuple(reader.read(group, cells, self._suspects) for group in groups.tolist())
        self._suspects.note(objects, flow.step_s, motion.rotation_rad_s[1])
        scan = Scan(mount.forward_m, bearings, *table[: rays.FOOT])
        return Segments(kinds, objects, scan, self._ttc_s(view, flow, motion, *raw, scan))

    def _labels(self, flow: Flow, motion: SelfMotion) -> tuple[Bytes, Floats]:
        mount, settings, contrast = (
            motion.mount,
            self._settings,
            differential.contrast(flow, motion),
        )
        limits = labels.Limits(
            settings.sigmas,
            settings.lowest_heights,
            max(self._robot.height_m, mount.height_m) + settings.headroom_m,
            mount.height_m,
            sum(motion.turn_covariance.diagonal().tolist()),
            float(motion.travel_sd_m),
        )
        vectors = (flow.xy, motion.parallax_px, flow.precision)
        depth = (motion.nearness, motion.nearness_variance, contrast)
        kinds, places, still_px = labels.label(
            vectors, depth, flow.camera.pinhole, mount.rotation(), motion.travel_m, limits
        )
        now = (motion.parallax_px, still_px)
        before = self._before if self._before[0].shape == still_px.shape else now
        seen, still = zip(now, before, strict=True)
        misfit = places[labels.MISFIT]
        cues.promote(kinds, misfit, contrast, seen, still, flow.precision, flow.cell_px[0])
        self._before = now
        return kinds, places

    def _ttc_s(
        self, view: View, flow: Flow, motion: SelfMotion, kinds: Bytes, places: Floats, scan: Scan
    ) -> float:
        """Use the range of the nearest obstacle in the path, or a nearer mover's own looming."""
        camera, half_width_m = flow.camera, self._robot.half_width_m
        x_m, y_m, z_m = motion.travel_m.tolist()
        if z_m <= 0:
            return self._looming(math.nan, math.nan, flow.step_s)
        focus_px = (
            camera.cx + camera.focal_px * x_m / z_m,
            camera.cy + camera.focal_px * y_m / z_m,
        )
        vectors = (flow.xy, motion.parallax_px, flow.precision)
        range_m, growth, variance = looming.measure(
            vectors, kinds, places, focus_px, motion.mount.height_m, half_width_m
        )
        depth_m = rays.depth_ahead_m(scan.obstacle_m, scan.bearing_rad, half_width_m)
        in_front = not depth_m < 0.7 * range_m
        if not (in_front and variance < (_SURE_LOOMING * growth) ** 2):
            growth = math.hypot(x_m, y_m, z_m) / depth_m
            variance = (_SURE_LOOMING * growth / 4) ** 2
        rate, variance = growth / motion.span_s, 4 * variance / motion.span_s**2
        if view.is_brightness:
            return self._looming(rate, variance, flow.step_s)
        return self._looming(rate, _EDGES_VARIANCE * variance, flow.step_s, _EDGES_COAST_S)

    def _blank_feet(self, view: View, mount: Mount, bearings: Floats) -> Floats:
        if view.fault:
            return np.full((4, len(bearings)), math.nan, np.float32)
        if not view.is_brightness:
            return self._outlines(view.image, view.camera.pinhole, mount, bearings)
        if self._edges.method == STEPS:
            image, noise = view.image, noise_level(view.image)
        else:
            image, noise = contour_map(view.image, self._edges.method, self._edges.faintest), 0.0
        faintest, to_body = self._settings.faintest_contour, mount.rotation()
        return contours.blank_feet(image, view.camera.pinhole, to_body, bearings, faintest, noise)


@functools.lru_cache(maxsize=2)
def _bearings(camera: Camera) -> Floats:
    """Return the bearings of rays that cover the view."""
    right = math.atan((camera.cx + 2 - camera.width) / camera.focal_px)
    left = math.atan((camera.cx - 1) / camera.focal_px)
    bearings = np.linspace(right, left, camera.width // _RAY_PX) + camera.mount.yaw_rad
    return bearings.astype(np.float32)
