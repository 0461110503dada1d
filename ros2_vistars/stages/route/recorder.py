"""Making compartments from the views along a drive: one for each stretch of travel or turn."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats
from ros2_vistars.core.camera import Camera
from ros2_vistars.core.pose import Pose, wrap
from ros2_vistars.core.records import SelfMotion, View
from ros2_vistars.core.route import DEPTHS, NEARNESS_PER_M, Burst, Compartments, Field
from ros2_vistars.core.route_graph import RouteGraph
from ros2_vistars.models.mushroom_body import Axons, KenyonCells, Synapses
from ros2_vistars.stages.route import retina
from ros2_vistars.stages.route.scan import Compartment, Scanner
from ros2_vistars.stages.route.settings import RouteSettings

_USUAL_NEARNESS = 0.35  # 1/m: the prior for what flow has not ranged, about a room's far wall
_NEARNESS_SIGMA = 0.5  # the prior error of an inverse range, in 1/m
# Flow from within this much travel and turn of a compartment gives its ranges.
_DEPTH_WITHIN_M = 0.07
_DEPTH_WITHIN_RAD = 0.08  # depth from a view that is turned by more belongs to another compartment
_TEST_AT = 0.4  # of the way to the next compartment, the last one's usual familiarity is measured


@dataclass
class Recorded:
    """One compartment, while it can still be improved."""

    kinds: Bytes
    nearness: Bytes
    pose: Pose
    along_m: float
    usual: tuple[float, float] = (math.nan, math.nan)


class Recorder:
    """Learns views through a graph's retina and wiring. Poses may be in any one frame."""

    def __init__(self, settings: RouteSettings, graph: RouteGraph, camera: Camera) -> None:
        self._settings, self._field = settings, graph.field
        self._retina, self._depth = retina.Retina(camera, graph.field), _Depth(camera, graph.field)
        self._cells = KenyonCells(graph.mushroom, graph.wiring)
        self._axons = Axons(graph.mushroom, retina.floor_row(graph.field))
        self._scanner = Scanner(graph.field, graph.wiring)
        self.recorded: list[Recorded] = []
        self.tilt_rows = 0.0  # to take out of each view

    def see(self, view: View, motion: SelfMotion, pose: Pose) -> float:
        """Take one view, and return how far it is from the last compartment, in spacings."""
        if view.camera != self._retina.camera:
            self._retina = retina.Retina(view.camera, self._field)
            self._depth = _Depth(view.camera, self._field)
        self._depth.see(motion, pose)
        if not self.recorded:
            return math.inf
        last = self.recorded[-1]
        step = pose.since(last.pose)
        gone_m = math.hypot(step.x_m, step.y_m)
        if gone_m < _DEPTH_WITHIN_M and abs(step.yaw_rad) < _DEPTH_WITHIN_RAD:
            last.nearness = self._depth.counts()
        due = math.hypot(
            gone_m / self._settings.spacing_m, step.yaw_rad / self._settings.spacing_rad
        )
        if _TEST_AT < due < 1 and math.isnan(last.usual[0]) and view.pose:
            self._test(last, view, step)
        return due

    def record(self, view: View, pose: Pose, along_m: float) -> Burst:
        """Begin a compartment with the view that was just seen."""
        burst = self._cells.fire(self._contrast(view))
        self.recorded.append(Recorded(burst.kinds, self._depth.counts(), pose, along_m))
        return burst

    def compartments(self, recorded: list[Recorded]) -> Compartments:
        """Return some of what was recorded, as a route keeps it."""
        usual = np.array([each.usual for each in recorded], np.float32)
        known = np.isfinite(usual).astype(np.float32)
        # One test is noisy, so each is averaged with its neighbours'.
        sums, counts = (cv2.blur(each, (1, 5)) for each in (np.nan_to_num(usual), known))
        percent = np.clip(100 * sums / np.maximum(counts, 1e-6), 1, 100) * (counts > 1e-6)
        return Compartments(
            np.array([each.kinds for each in recorded]),
            np.maximum([each.nearness for each in recorded], self._depth.floor()),
            np.rint(percent).astype(np.uint8),
            np.array([each.pose for each in recorded], np.float32),
            np.array([each.along_m for each in recorded], np.float32),
        )

    def _contrast(self, view: View) -> Floats:
        contrast = self._retina(view.image, view.is_brightness)
        return retina.raised(contrast, self.tilt_rows) if self.tilt_rows else contrast

    def _test(self, last: Recorded, view: View, step: Pose) -> None:
        """Measure how well this camera knows this place again, from a little farther on."""
        arm = Pose(view.camera.mount.forward_m)
        taught = Compartment(last.kinds, np.maximum(last.nearness, self._depth.floor()))
        seen = self._scanner.as_taught(self._contrast(view), taught, step.then(arm).since(arm))
        synapses = Synapses(last.kinds, np.zeros_like(last.kinds))
        skyline, floor = self._axons.respond(self._cells.fire(seen), synapses).by_lobe.tolist()
        last.usual = skyline, floor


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
        nearness = np.clip(motion.inverse_depth, 0.0, 255 * NEARNESS_PER_M)
        weight = min(moved, 1.0) / (motion.inverse_depth_variance + 0.01 + (0.2 * nearness) ** 2)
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
        prior = 1 / _NEARNESS_SIGMA**2
        nearness = (sums[..., 0] * self._depth + prior * _USUAL_NEARNESS) / (sums[..., 1] + prior)
        return _counted(nearness)

    def floor(self) -> Bytes:
        """Return the floor's grid, by the mount that flow has shown. Nothing is farther."""
        plane = self._mount.floor()
        return _counted((self._rays @ plane[:2] + plane[2]) * self._depth)


def _counted(nearness: np.ndarray) -> Bytes:
    return np.clip(np.rint(nearness / NEARNESS_PER_M), 0, 255).astype(np.uint8)
