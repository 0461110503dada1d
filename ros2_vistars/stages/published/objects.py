"""Obstacles as ViSTARS finds them: the expansion map and its edges (MT and MSTv, 18.10-18.14)."""

import math

import cv2
import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats, Mask
from ros2_vistars.core.looming import Looming
from ros2_vistars.core.obstacles import Kind, Label, Scan, Segments
from ros2_vistars.core.records import Flow, SelfMotion
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.models import mt
from ros2_vistars.models.mstd.model import time_to_contact_s
from ros2_vistars.stages.published.settings import ModelSettings

_SURE_SIGMAS = 3.0  # a cell's excess over its surround must be this clear
_BEST_SD_PER_M = 0.1  # no cell has more weight in the surround than one with this error
_WORST_RANGE_SD = 0.15  # as a share: a cell with a vaguer range is ignored
_FEWEST_NEIGHBOURS = 3  # active cells in a 3x3 block make an object; fewer are bad matches
_NTH_NEAREST = 2  # of a column's active cells gives its range, since the nearest may be noise
_ABOVE_FLOOR = 1.2  # an edge counts if it expands this many times as fast as floor on its ray
_LEAST_TRAVEL_HEIGHTS = 0.2  # over a shorter travel, shake outweighs the expansion
_HEADROOM_M = 0.05  # the robot passes under what is this much higher than itself


class TemplateLooming:
    """Time to contact as the winning template gives it. It does not brake."""

    def step(self, flow: Flow, motion: SelfMotion) -> Looming:
        """Return one over the mean expansion round the heading."""
        if not motion.travel_m[2] > 0:
            return Looming()
        direction = motion.travel_m / np.linalg.norm(motion.travel_m)
        ttc_s = time_to_contact_s(flow, direction, motion.expansion, motion.expansion_variance)
        return Looming(ttc_s if ttc_s < math.inf else math.nan)


class ObjectMap:
    """Marks what expands above the horizon, or faster than its surround below it.

    Range is time to contact times the robot's speed, which is one over `SelfMotion.inverse_depth`.
    """

    def __init__(self, settings: ModelSettings, robot: RobotSettings) -> None:
        self._settings, self._robot = settings, robot

    def step(self, flow: Flow, motion: SelfMotion, looming: Looming) -> Segments:
        """Return the active cells, and their collapse to one range for each column."""
        rays = np.dstack([flow.camera.rays(flow.xy.astype(float)), np.ones(flow.xy.shape[:2])])
        ahead, left, up = np.moveaxis(rays @ motion.mount.rotation().T, -1, 0)
        active = self._active(motion, up)
        ranges_m = np.hypot(ahead, left) / np.where(active, motion.inverse_depth, math.nan)
        nearest = np.argsort(ranges_m, axis=0)[_NTH_NEAREST - 1], np.arange(active.shape[1])
        scan = _scan(motion, np.arctan2(left, ahead), ranges_m[nearest], nearest[0])
        labels = np.where(active, Label.OBSTACLE, Label.UNKNOWN).astype(np.uint8)
        return Segments(labels, (), scan, looming.ttc_s)

    def _active(self, motion: SelfMotion, up: Doubles) -> Mask:
        near, sd = motion.inverse_depth, np.sqrt(motion.inverse_depth_variance)
        height_m = motion.mount.height_m
        active = (up > 0) & (up < (self._robot.height_m + _HEADROOM_M - height_m) * near)
        if self._settings.differential_motion:
            centre, surround = mt.centre_surround(near, 1 / (sd * sd + _BEST_SD_PER_M**2))
            edges = mt.is_faster(centre, surround) & (centre - surround > _SURE_SIGMAS * sd)
            is_raised = near - _SURE_SIGMAS * sd > -up / height_m * _ABOVE_FLOOR
            active |= edges & (up <= 0) & is_raised
        active &= sd < _WORST_RANGE_SD * near
        active &= motion.travel_m[2] > _LEAST_TRAVEL_HEIGHTS * height_m
        neighbours = cv2.boxFilter(active.astype(np.uint8), -1, (3, 3), normalize=False)
        return np.asarray(active & (neighbours >= _FEWEST_NEIGHBOURS))


def _scan(motion: SelfMotion, bearings_rad: Doubles, range_m: Doubles, rows: np.ndarray) -> Scan:
    """Put each column's range on the nearest of some evenly spaced rays."""
    count = len(range_m)
    middle = bearings_rad[len(bearings_rad) // 2]
    rays_rad: Floats = np.linspace(middle.min(), middle.max(), count, dtype=np.float32)
    own_rad = bearings_rad[rows, np.arange(count)]
    obstacle_m = np.full(count, math.nan, np.float32)
    np.fmin.at(obstacle_m, np.abs(own_rad[:, None] - rays_rad).argmin(axis=1), range_m)
    free_m, sigma_m = np.nan_to_num(obstacle_m), obstacle_m * np.float32(_WORST_RANGE_SD)
    kind = np.full(count, Kind.UPRIGHT, np.uint8)
    return Scan(motion.mount.forward_m, rays_rad, obstacle_m, free_m, sigma_m, kind)
