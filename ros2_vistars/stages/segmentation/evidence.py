"""From one view and its flow to the features of every range on every ray."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.contours.settings import STEPS, ContoursSettings, contour_map
from ros2_vistars.core.noise import noise_level
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Flow, SelfMotion, View
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.stages.segmentation import channels, features, flow_cells, parallax, polar
from ros2_vistars.stages.segmentation.appearance import Appearance
from ros2_vistars.stages.segmentation.body import OwnBody
from ros2_vistars.stages.segmentation.settings import SegmentationSettings
from ros2_vistars.stages.segmentation.surfaces import follow_surfaces

_EDGES_NOISE = 4.0  # grey levels, in an event camera's image of edges
_ADVANCE = 0.02  # in camera heights: less travel between two looks is standing or turning
_GREY_ALIKE = 2.0  # a picture whose red and blue differ by less than this is from a grey camera


class Evidence(NamedTuple):
    """One look, ready to be weighed."""

    bearing_rad: Floats  # (RAYS,)
    features: Floats  # (feet, features, RAYS)
    planes: Floats  # (channels, ROWS, RAYS), which the next look overwrites
    flow_cells: Floats  # the table of `flow_cells.locate`
    places_px: Floats  # where `polar.locate` puts the grid in the picture
    body_rows: Floats  # (RAYS,) the row at which the robot's own body starts, or ROWS
    bottom_dip: float  # of the lowest floor in view, on the middle ray
    top_slope: float  # of the top of the view, as rise over range
    robot_heights: float  # the height that the robot needs, in camera heights
    step: Pose  # of the camera since the previous look, in camera heights
    since_s: float


class EvidenceGatherer:
    """Holds what is learned while looking: the floor's appearance and the robot's own body."""

    def __init__(
        self, settings: SegmentationSettings, robot: RobotSettings, contours: ContoursSettings
    ) -> None:
        self._settings, self._robot, self._contours = settings, robot, contours
        self._appearance = Appearance(settings.faintest_contour)
        self._body = OwnBody()
        self._last: View | None = None
        self._planes = np.zeros((channels.COUNT, polar.ROWS, polar.RAYS), np.float32)

    def gather(self, view: View, flow: Flow, motion: SelfMotion) -> Evidence:
        """Return one look's evidence."""
        last, self._last = self._last or view, view
        step = _camera_step(last, view, motion)
        camera, mount, settings, planes = view.camera, motion.mount, self._settings, self._planes
        bearings = polar.ray_bearings(camera, mount)
        ray_rad = float(bearings[1] - bearings[0])
        cell_rad = flow.cell_px[0] / camera.focal_px
        top = (max(self._robot.height_m, mount.height_m) + settings.headroom_m) / mount.height_m

        cells = flow_cells.locate(flow, motion, bearings)
        if not settings.differential_motion:
            cells[[flow_cells.FOOT_SD, flow_cells.MISFIT]] = 0.0
        band = parallax.Band(settings.lowest_heights, top, settings.sigmas)
        support = parallax.weigh(cells, band, cell_rad / ray_rad, planes)

        places_px = polar.locate(camera, mount.rotation(), bearings)
        picture = polar.sample(view.image, view.colour, places_px)
        has_colour = cv2.norm(picture[polar.RED], picture[polar.BLUE], cv2.NORM_INF) > _GREY_ALIKE
        body_rows = self._body.hide(planes, picture, step.yaw_rad)
        noise = noise_level(view.image) if view.is_brightness else _EDGES_NOISE
        self._appearance.describe(
            picture, noise, step.yaw_rad / ray_rad, step.x_m > _ADVANCE, planes
        )
        follow_surfaces(planes)
        if self._contours.method != STEPS and view.is_brightness:
            drawn = contour_map(view.image, self._contours.method, self._contours.faintest)
            drawn = np.asarray(cv2.dilate(drawn, np.ones((3, 3), np.uint8)), np.uint8)
            on_contour = polar.sample(drawn, None, places_px)[polar.GREY] > 0
            planes[channels.STEP] *= on_contour

        top_slope = math.tan(math.atan(camera.cy / camera.focal_px) - mount.pitch_rad)
        now = features.Circumstances(
            math.hypot(*motion.travel_m.tolist()) / mount.height_m,
            math.hypot(*motion.turn_rad.tolist()),
            float(has_colour),
            cell_rad,
            top_slope,
            top,
        )
        measured = features.measure(planes, support, now)
        bottom_dip = polar.DIPS[polar.ROWS - picture[polar.SEEN, ::-1, polar.RAYS // 2].argmax()]
        return Evidence(
            bearings,
            measured,
            planes,
            cells,
            places_px,
            body_rows,
            bottom_dip,
            top_slope,
            top,
            step,
            view.stamp_s - last.stamp_s,
        )


def _camera_step(earlier: View, view: View, motion: SelfMotion) -> Pose:
    """Return the step between two views in camera heights, by odometry or at the flow's rates."""
    mount = motion.mount
    if earlier.pose and view.pose:
        lens = Pose(mount.forward_m)
        x_m, y_m, yaw_rad = view.pose.then(lens).since(earlier.pose.then(lens))
    else:
        spans = (view.stamp_s - earlier.stamp_s) / (motion.span_s or math.inf)
        x_m, y_m, _ = (mount.rotation().dot(motion.travel_m) * spans).tolist()
        yaw_rad = float(mount.rotation()[2].dot(motion.turn_rad)) * spans
    return Pose(x_m / mount.height_m, y_m / mount.height_m, yaw_rad)
