"""Teaching: a compartment for each stretch of travel or turn, and the path between them."""

import math

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats
from ros2_vistars.core.camera import Camera
from ros2_vistars.core.errors import RouteError
from ros2_vistars.core.pose import Pose, wrap
from ros2_vistars.core.records import SelfMotion, View
from ros2_vistars.core.route import (
    DEPTHS,
    MOST_COMPARTMENTS,
    NEARNESS_PER_M,
    PATH_STEP_M,
    Burst,
    Field,
    Route,
)
from ros2_vistars.stages.route import circuit, retina
from ros2_vistars.stages.route.network import KenyonCells
from ros2_vistars.stages.route.plasticity import learn
from ros2_vistars.stages.route.settings import RouteSettings

FRAME_M = circuit.TRACE_SPAN_M / 2  # what one frame counts for on the clock, with no odometry

_USUAL_NEARNESS, _NEARNESS_DOUBT = 0.35, 0.5
_DEPTH_WITHIN_M, _DEPTH_WITHIN_RAD = 0.07, 0.08


class Teacher:
    """Learns one route. Stops cost nothing, and backing up unlearns what is backed over."""

    def __init__(self, settings: RouteSettings, view: View, origin: Pose) -> None:
        self._settings, self._origin, self.by_frames = settings, origin, view.pose is None
        self._camera, self._field = view.camera, retina.field_of(view.camera)
        self._retina = retina.Retina(view.camera, self._field)
        self._depth = _Depth(view.camera, self._field)
        self._wiring = circuit.draw_wiring()
        self._cells = KenyonCells(self._wiring)
        self._path = [(0.0, 0.0)]
        self._kinds: list[Bytes] = []
        self._nearness: list[Bytes] = []
        self._poses: list[Pose] = []
        self._along_m: list[float] = []
        self._pose, self._stamp_s, self._duration_s = Pose(), view.stamp_s, 0.0

    @property
    def along_m(self) -> float:
        """The length of the path so far."""
        return (len(self._path) - 1) * PATH_STEP_M + self._pose.distance_m(*self._path[-1])

    @property
    def is_full(self) -> bool:
        """Whether the route has reached its limit, and so learns no more."""
        return len(self._kinds) >= MOST_COMPARTMENTS

    def resume(self, pose: Pose) -> None:
        """Carry on from where the robot last was, though its odometry has jumped to this pose."""
        self._origin = pose.then(Pose().since(self._pose))

    def see(self, view: View, motion: SelfMotion, pose: Pose) -> Burst | None:
        """Take one view, and return its burst if it began a compartment."""
        if view.camera != self._retina.camera:
            self._retina = retina.Retina(view.camera, self._field)
            self._depth = _Depth(view.camera, self._field)
        self._duration_s += max(view.stamp_s - self._stamp_s, 0.0)
        self._stamp_s = view.stamp_s
        self._walk(pose.since(self._origin))
        self._depth.see(motion, self._pose)
        step = self._pose.since(self._poses[-1]) if self._poses else Pose(math.inf)
        gone_m = math.hypot(step.x_m, step.y_m)
        if gone_m < _DEPTH_WITHIN_M and abs(step.yaw_rad) < _DEPTH_WITHIN_RAD:
            self._nearness[-1] = self._depth.counts()
        due = math.hypot(
            gone_m / self._settings.spacing_m, step.yaw_rad / self._settings.spacing_rad
        )
        if due < 1 and not self.by_frames:
            return None
        burst = self._cells.fire(self._retina(view.image, view.is_brightness))
        self._kinds.append(burst.kinds)
        self._nearness.append(self._depth.counts())
        self._poses.append(self._pose)
        self._along_m.append(max([self.along_m, *self._along_m[-1:]]))
        return burst

    def route(self) -> Route:
        """Return all that has been learnt so far."""
        if len(self._kinds) < 2:
            raise RouteError("the route is too short to keep: drive farther while teaching")
        gap_m = FRAME_M if self.by_frames else self._settings.spacing_m
        return Route(
            self._camera,
            self._field,
            self._wiring,
            learn(np.array(self._kinds), np.full(len(self._kinds), gap_m)),
            np.maximum(self._nearness, self._depth.floor()),
            np.array(self._poses, np.float32),
            np.minimum(self._along_m, self.along_m).astype(np.float32),
            np.array([*self._path, self._pose[:2]], np.float32),
            self.by_frames,
            self._duration_s,
        )

    def _walk(self, pose: Pose) -> None:
        backing, self._pose = pose.since(self._pose).x_m < 0, pose
        while backing and len(self._path) > 1 and self._has_backed_over_last_point():
            self._path.pop()
            while not self.by_frames and len(self._poses) > 1 and self._along_m[-1] > self.along_m:
                for kept in (self._kinds, self._nearness, self._poses, self._along_m):
                    del kept[-1]
        while (gap_m := pose.distance_m(*self._path[-1])) >= PATH_STEP_M:
            (x_m, y_m), share = self._path[-1], PATH_STEP_M / gap_m
            self._path.append((x_m + share * (pose.x_m - x_m), y_m + share * (pose.y_m - y_m)))

    def _has_backed_over_last_point(self) -> bool:
        return self._pose.distance_m(*self._path[-2]) < PATH_STEP_M


class _Depth:
    """Nearness along the retina's sight lines, from the flow of the last few centimetres."""

    def __init__(self, camera: Camera, field: Field) -> None:
        self._size = np.array([camera.width, camera.height], np.float32)
        self._pixels, self._depth = retina.locate(camera, field, DEPTHS)
        self._rays, self._mount = camera.rays(self._pixels.astype(float)), camera.mount
        self._sums: Floats | None = None  # of weighted nearness, and of weight, on the flow's grid
        self._pose = Pose()

    def see(self, motion: SelfMotion, pose: Pose) -> None:
        moved = pose.distance_m(*self._pose[:2]) / _DEPTH_WITHIN_M
        turned = abs(wrap(pose.yaw_rad - self._pose.yaw_rad)) / _DEPTH_WITHIN_RAD
        self._mount = motion.mount
        self._pose, kept = pose, math.exp(-moved - turned)
        nearness = np.clip(motion.nearness, 0.0, 255 * NEARNESS_PER_M)
        weight = min(moved, 1.0) / (motion.nearness_variance + 0.01 + (0.2 * nearness) ** 2)
        sums = np.nan_to_num(np.dstack([nearness * weight, weight]), copy=False)
        if self._sums is not None and self._sums.shape == sums.shape:
            sums += kept * self._sums
        self._sums = sums

    def counts(self) -> Bytes:
        """Return the grid as a route keeps it."""
        assert self._sums is not None
        grid = np.array(self._sums.shape[1::-1], np.float32)
        x, y = cv2.split((self._pixels + 0.5) / self._size * grid - 0.5)
        sums = cv2.GaussianBlur(self._sums, (0, 0), 0.6)
        sums = cv2.remap(sums, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        prior = 1 / _NEARNESS_DOUBT**2
        nearness = (sums[..., 0] * self._depth + prior * _USUAL_NEARNESS) / (sums[..., 1] + prior)
        return _counted(nearness)

    def floor(self) -> Bytes:
        """Return the floor's grid, by the mount that flow has shown. Nothing is farther."""
        plane = self._mount.floor()
        return _counted((self._rays @ plane[:2] + plane[2]) * self._depth)


def _counted(nearness: np.ndarray) -> Bytes:
    return np.clip(np.rint(nearness / NEARNESS_PER_M), 0, 255).astype(np.uint8)
