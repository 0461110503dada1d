"""Reading a fitted group as an object: whether it moves, where it is going, and when it hits."""

import math

from ros2_vistars.core.arrays import Bytes, Floats, Ints
from ros2_vistars.core.camera import Camera
from ros2_vistars.core.obstacles import SeenObject
from ros2_vistars.core.records import SelfMotion
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.stages.segmentation.grouping import (
    AHEAD,
    AHEAD_VAR,
    FOOT_DIP,
    FOOT_DOUBT,
    LEFT,
    LEFT_VAR,
)
from ros2_vistars.stages.segmentation.labels import DIP, MOVER
from ros2_vistars.stages.segmentation.rays import GROUNDED, NEAREST, RISE
from ros2_vistars.stages.segmentation.settings import SegmentationSettings

_NARROWEST_RAD, _WIDEST_M = 0.1, 0.8  # of movers: a narrower one's expansion cannot be read
_SHARED_ERROR = 4.0
_SUSPECTED_S = 0.8


class Suspects:
    """Where movers lately were. A plain one shows its motion only in some frames."""

    def __init__(self) -> None:
        self._places: list[tuple[float, float, float]] = []  # bearing, range and age

    def note(self, objects: tuple[SeenObject, ...], step_s: float, pan_rad_s: float) -> None:
        """Add one view's movers, and carry the earlier ones round with the camera."""
        self._places = [
            (bearing_rad + pan_rad_s * step_s, range_m, age_s + step_s)
            for bearing_rad, range_m, age_s in self._places
            if age_s < _SUSPECTED_S and step_s
        ] + [(seen.bearing_rad, seen.range_m, 0.0) for seen in objects if seen.moving]

    def count(self, bearing_rad: float, width_rad: float, range_m: float) -> int:
        """Return how many recent sightings of a mover were at an object."""
        return sum(
            abs(at_rad - bearing_rad) < width_rad / 2 + 0.05 and 0.75 < range_m / at_m < 1.25
            for at_rad, at_m, _ in self._places
        )


class ObjectReader:
    """Reads the groups of one view, and mends the rays that a crossing mover's flow misplaced."""

    def __init__(
        self,
        settings: SegmentationSettings,
        robot: RobotSettings,
        camera: Camera,
        motion: SelfMotion,
        bearings: Floats,
        table: Floats,
    ) -> None:
        self._settings, self._robot, self._camera, self._motion = settings, robot, camera, motion
        self._bearings, self._table = bearings, table
        self._to_body = motion.mount.rotation()
        self._axes = self._to_body.T.ravel().tolist()
        self._ahead_m, self._left_m, _ = self._to_body.dot(motion.travel_m).tolist()
        self._turn_variance = float(motion.turn_covariance[1, 1])

    def read(
        self, group: list[float], cells: tuple[Bytes, Floats, Ints], suspects: Suspects
    ) -> SeenObject:
        """Return one row of `grouping`'s table as an object."""
        first, last, foot, _, top, ahead_m, left_m, _, _, support, gain = group
        span = slice(int(first), int(last) + 1)
        right_rad, left_rad = float(self._bearings[int(first)]), float(self._bearings[int(last)])
        bearing_rad, width_rad = (left_rad + right_rad) / 2, left_rad - right_rad
        height_m, span_s = self._motion.mount.height_m, self._motion.span_s or math.nan
        range_m = height_m / foot

        forward_m, sideways_m = self._ahead_m - ahead_m, self._left_m - left_m
        crosses = moving = False
        whole = first > 3 and last < len(self._bearings) - 4
        sized = _NARROWEST_RAD / (1 if whole else 3) < width_rad < _WIDEST_M / range_m
        suspect = sized and suspects.count(bearing_rad, width_rad, range_m) >= 3
        if sized and gain >= (1 if suspect else 3) and support > 0.35:
            crosses, closes = self._motion_tests(group, range_m, 2.0 if suspect else 3.0)
            moving = crosses or (
                closes and width_rad > _NARROWEST_RAD and self._table[GROUNDED, span].mean() > 0.5
            )
        if not moving:
            ahead_m, left_m = self._ahead_m, self._left_m
        depth_m = range_m * math.cos(bearing_rad)
        ttc_s = depth_m / ahead_m * span_s if ahead_m > 0 else math.inf
        if moving or suspect:
            labels, places, rays = cells
            labels[(first - 1 <= rays) & (rays <= last) & (places[DIP] < foot)] = MOVER
        if crosses:
            self._table[NEAREST, span], self._table[RISE, span] = range_m, 0.0

        # It is on a collision course if its own focus of expansion lies within it, as widened by
        # the robot. That is to say that its bearing holds.
        focus_rad = math.atan2(left_m, ahead_m)
        reach_rad = width_rad / 2 + math.atan2(self._robot.half_width_m, range_m)
        left_px, bottom_px = self._pixel(left_rad, foot)
        right_px, top_px = self._pixel(right_rad, top)
        return SeenObject(
            bearing_rad,
            width_rad,
            range_m,
            ttc_s,
            self._pixel(focus_rad, 0.0) if ahead_m else (math.nan, math.nan),
            (left_px, top_px, right_px, bottom_px),
            moving,
            (forward_m / span_s, sideways_m / span_s) if moving else (0.0, 0.0),
            ahead_m > 0 and abs(focus_rad - bearing_rad) < reach_rad,
            whole,
        )

    def _motion_tests(self, group: list[float], range_m: float, sigmas: float) -> tuple[bool, bool]:
        """Say if an object surely moves across the camera's line of travel, and along it.

        Moving along it looks just like standing at another depth, so only its foot can tell.
        """
        relative = complex(group[AHEAD], group[LEFT])
        own, own_sd_m = complex(self._ahead_m, self._left_m), self._motion.travel_sd_m
        shake_variance = self._turn_variance * range_m**2 + own_sd_m**2
        slowest2 = (self._settings.slowest_mover_m_s * self._motion.span_s) ** 2
        nod_m = self._motion.turn_covariance[0, 0] ** 0.5 * range_m / group[FOOT_DIP]
        ahead_variance = _SHARED_ERROR * group[AHEAD_VAR] + own_sd_m**2 + nod_m**2
        left_variance = _SHARED_ERROR * group[LEFT_VAR] + shake_variance
        if not own:
            chi2 = relative.real**2 / ahead_variance + relative.imag**2 / left_variance
            return chi2 > 3 + sigmas**2 and abs(relative) ** 2 > slowest2, False
        moved = (own - relative) / own * abs(own)
        swing = 0.08 + own_sd_m / abs(own)
        across_variance = left_variance + (swing * abs(relative)) ** 2
        along_variance = ahead_variance + (group[FOOT_DOUBT] * abs(relative)) ** 2
        return (
            moved.imag**2 > max(sigmas**2 * across_variance, slowest2),
            moved.real**2 > max(sigmas**2 * along_variance, slowest2) and own_sd_m < 0.2 * abs(own),
        )

    def _pixel(self, bearing_rad: float, dip: float) -> tuple[float, float]:
        cos, sin, camera = math.cos(bearing_rad), math.sin(bearing_rad), self._camera
        xa, xl, xu, ya, yl, yu, za, zl, zu = self._axes
        x, y = cos * xa + sin * xl - dip * xu, cos * ya + sin * yl - dip * yu
        scale = camera.focal_px / (cos * za + sin * zl - dip * zu or 1e-9)
        return camera.cx + x * scale, camera.cy + y * scale
