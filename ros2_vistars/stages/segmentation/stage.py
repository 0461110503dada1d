"""The segmentation stage (MT, MSTv): from expansion to objects, seen floor and a range scan."""

import functools
import math

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.camera import Camera
from ros2_vistars.core.noise import noise_level
from ros2_vistars.core.records import Flow, Scan, Segments, SelfMotion, View
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.stages.segmentation import contours, differential, grouping, labels, rays
from ros2_vistars.stages.segmentation.objects import ObjectReader
from ros2_vistars.stages.segmentation.settings import SegmentationSettings

_RAY_PX = 4


class SegmentationStage:
    """Splits each view into floor, obstacles and movers."""

    def __init__(self, settings: SegmentationSettings, robot: RobotSettings) -> None:
        self._settings = settings
        self._robot = robot

    def step(self, view: View, flow: Flow, motion: SelfMotion) -> Segments:
        """Return what one view shows."""
        camera, mount, settings = view.camera, motion.mount, self._settings
        to_body, bearings = mount.rotation(), _bearings(camera)
        vectors = (flow.xy, motion.parallax_px, flow.precision)
        depth = (motion.nearness, motion.nearness_variance, differential.contrast(flow, motion))
        limits = labels.Limits(
            settings.sigmas,
            settings.lowest_heights,
            max(self._robot.height_m, mount.height_m) + settings.headroom_m,
            mount.height_m,
            float(motion.turn_covariance.trace()),
            float(motion.travel_sd_m),
        )
        kinds, places = labels.confirm(
            *labels.label(vectors, depth, camera.pinhole, to_body, motion.travel_m, limits)
        )
        cell_rays = rays.ray_of_cells(places, bearings)
        feet = self._blank_feet(view, to_body, bearings)
        cell_rad = flow.cell_px[1] / camera.focal_px
        table = rays.collapse(kinds, places, cell_rays, feet, mount.height_m, cell_rad)

        groups = grouping.group(table)
        ahead_m, left_m, _ = (to_body @ motion.travel_m).tolist()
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
        objects = tuple(reader.read(group, cells) for group in groups.tolist())
        scan = Scan(mount.forward_m, bearings, *table[: rays.FOOT])
        return Segments(kinds, objects, scan, reader.ttc_s())

    def _blank_feet(self, view: View, to_body: Doubles, bearings: Floats) -> Floats:
        if view.fault:
            return np.full((4, len(bearings)), math.nan, np.float32)
        noise = noise_level(view.image)
        faintest = self._settings.faintest_contour
        return contours.blank_feet(
            view.image, view.camera.pinhole, to_body, bearings, faintest, noise
        )


@functools.lru_cache(maxsize=2)
def _bearings(camera: Camera) -> Floats:
    """Return the bearings of rays that cover the view."""
    right = math.atan((camera.cx + 2 - camera.width) / camera.focal_px)
    left = math.atan((camera.cx - 1) / camera.focal_px)
    bearings = np.linspace(right, left, camera.width // _RAY_PX) + camera.mount.yaw_rad
    return bearings.astype(np.float32)
