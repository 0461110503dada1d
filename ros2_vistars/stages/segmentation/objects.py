"""Grouping neighbouring rays that end at about the same range into objects."""

import math

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.obstacles import Kind, SeenObject
from ros2_vistars.core.records import Flow, SelfMotion
from ros2_vistars.stages.segmentation import inference
from ros2_vistars.stages.segmentation.evidence import Evidence
from ros2_vistars.stages.segmentation.polar import HORIZON, RAYS, row_at
from ros2_vistars.stages.segmentation.velocity import Velocity, fit_velocity

_SAME_RANGE = 0.12  # neighbouring rays of one object differ in range by less than this share
_GAP_RAYS = 2  # so many rays may be missing from an object
_PERHAPS_MOVING = 0.05  # an object less likely to move than this is not worth a fit of its velocity
_DROP = int(Kind.DROP)


def find_objects(
    table: Floats, evidence: Evidence, flow: Flow, motion: SelfMotion
) -> tuple[SeenObject, ...]:
    """Return the objects in `inference`'s table of rays."""
    height_m, bearings = motion.mount.height_m, evidence.bearing_rad.tolist()
    speed_m_s = float(motion.mount.rotation()[0].dot(motion.travel_m)) / (motion.span_s or math.inf)
    objects = []
    for first, last, heights, sigma, moving, *box_px in _group(table, evidence.places_px).tolist():
        rays, range_m = (int(first), int(last)), heights * height_m
        right_rad, left_rad = bearings[rays[0]], bearings[rays[1]]
        bearing_rad = (left_rad + right_rad) / 2
        velocity = Velocity()
        if moving > _PERHAPS_MOVING:
            velocity = fit_velocity(flow, motion, evidence.flow_cells, rays, range_m)
        closing_m_s = speed_m_s - (velocity.m_s[0] if moving > 0.5 else 0.0)
        objects.append(
            SeenObject(
                bearing_rad,
                left_rad - right_rad + bearings[1] - bearings[0],
                range_m,
                range_m * math.cos(bearing_rad) / closing_m_s if closing_m_s > 0 else math.inf,
                tuple(box_px),
                moving,
                *velocity,
                range_sd_m=sigma * height_m,
                whole=first > 0 and last < RAYS - 1,
            )
        )
    return tuple(objects)


@kernel
def _group(table: Floats, places_px: Floats) -> Doubles:
    """Return a row for each object: its first and last ray, then its range, that range's sigma
    and its chance of moving, each a mean over its rays, and last its box in the picture."""
    ranges = table[inference.OBSTACLE]
    objects, found, ray = np.zeros((RAYS, 9)), 0, 0
    while ray < RAYS:
        first = last = ray
        count = 0
        while ray < RAYS and ray <= last + 1 + _GAP_RAYS * (count > 0):
            joins = abs(ranges[ray] - ranges[last]) < _SAME_RANGE * ranges[last]
            if joins and table[inference.KIND, ray] != _DROP:
                last, count = ray, count + 1
                objects[found, 2] += ranges[ray]
                objects[found, 3] += table[inference.SIGMA, ray]
                objects[found, 4] += table[inference.MOVING, ray]
            elif not count:
                break
            ray += 1
        if count:
            row = objects[found]
            row[0], row[1] = first, last
            row[2:5] /= count
            foot = int(row_at(1 / row[2]) + 0.5)
            row[5], row[7] = places_px[0, foot, last] - 3, places_px[0, foot, first] + 3
            row[6], row[8] = places_px[1, HORIZON // 2, first], places_px[1, foot, first]
            found += 1
        ray = last + 1
    return objects[:found]


@kernel
def depth_ahead_m(obstacle_m: Floats, bearings: Floats, half_width_m: float) -> float:
    """Return the depth of the nearest thing in the path that two rays see, else infinity."""
    nearest_m = before_m = math.inf
    for ray, bearing in enumerate(bearings):
        in_path = abs(obstacle_m[ray] * math.sin(bearing)) < half_width_m
        depth_m = obstacle_m[ray] * math.cos(bearing) if in_path else math.inf
        nearest_m, before_m = min(nearest_m, max(depth_m, before_m)), depth_m
    return nearest_m
