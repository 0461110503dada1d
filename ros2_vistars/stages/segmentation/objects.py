"""Grouping neighbouring rays that end at about the same range into objects."""

import math

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.obstacles import Kind, SeenObject
from ros2_vistars.core.records import Flow, SelfMotion
from ros2_vistars.stages.segmentation import inference
from ros2_vistars.stages.segmentation.evidence import Evidence
from ros2_vistars.stages.segmentation.flow_cells import DIP, FOOT, RAY
from ros2_vistars.stages.segmentation.polar import HORIZON, RAYS, row_at
from ros2_vistars.stages.segmentation.velocity import Velocity, fit_velocity, warm_up_velocity

_SAME_RANGE = 0.12  # neighbouring rays of one object differ in range by less than this share
_GAP_RAYS = 2  # so many rays may be missing from an object
_PERHAPS_MOVING = 0.05  # an object less likely to move than this is not worth a fit of its velocity
_WIDEST_MOVER_M = 0.6  # a person's shoulders
_COMES_ON = 0.7  # the chance that a narrow thing is a mover, if it flows as a nearer one would
_ONCOMING = 0.45  # for that, it must come on at this share of the robot's speed
_SIGMAS = 4.0  # and by this many sigmas more
_ONCOMING_RAD = 0.6  # a thing that comes on from farther to the side passes by
_FOOT_SD = 0.08  # of a range that is taken from the lowest flow cell, as a share
_TALL_CELLS = 4  # so many flow cells above the horizon show that a thing is tall
_OVERHANG, _DROP = int(Kind.OVERHANG), int(Kind.DROP)


def find_objects(
    table: Floats, evidence: Evidence, flow: Flow, motion: SelfMotion
) -> tuple[SeenObject, ...]:
    """Return the objects in `inference`'s table of rays."""
    height_m, bearings = motion.mount.height_m, evidence.bearing_rad.tolist()
    speed_m_s = float(motion.mount.rotation()[0].dot(motion.travel_m)) / (motion.span_s or math.inf)
    objects = []
    for first, last, heights, sigma, moving, *box_px in _group(table, evidence.places_px).tolist():
        rays = (int(first), int(last))
        right_rad, left_rad = bearings[rays[0]], bearings[rays[1]]
        whole = first > 0 and last < RAYS - 1
        floats = whole and table[inference.KIND, sum(rays) // 2] == Kind.OVERHANG
        foot, flowing = _foot(evidence.flow_cells, rays, heights) if floats else (0.0, rays)
        velocity = Velocity()
        if 0 < foot * height_m * (left_rad - right_rad) < _WIDEST_MOVER_M:
            rays, (right_rad, left_rad) = flowing, (bearings[ray] for ray in flowing)
            velocity = _oncoming(speed_m_s, foot / heights)
            heights, sigma, moving = foot, _FOOT_SD * foot, max(moving, _COMES_ON)
        range_m = heights * height_m
        bearing_rad = (left_rad + right_rad) / 2
        is_narrow = range_m * (left_rad - right_rad) < _WIDEST_MOVER_M and last - first > _GAP_RAYS
        if moving > _PERHAPS_MOVING or (is_narrow and abs(bearing_rad) < _ONCOMING_RAD):
            fitted = fit_velocity(flow, motion, evidence.flow_cells, rays, range_m)
            velocity = fitted if fitted.is_known else velocity
        if -velocity.m_s[0] > _ONCOMING * abs(speed_m_s) + _SIGMAS * velocity.sd_m_s[0]:
            moving = max(moving, _COMES_ON)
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
                whole=whole,
            )
        )
    return tuple(objects)


def _oncoming(speed_m_s: float, farther: float) -> Velocity:
    """Return the velocity of a thing that is `farther` times as far off as its flow suggests."""
    closing_m_s = speed_m_s * farther
    sd_m_s = 2 * _FOOT_SD * abs(closing_m_s)
    return Velocity((speed_m_s - closing_m_s, 0.0), (sd_m_s, sd_m_s))


def warm_up_movers() -> None:
    """Compile or load the kernels that only a mover needs."""
    _foot(np.zeros((7, 0), np.float32), (0, 0), 1.0)
    warm_up_velocity()


@kernel
def _foot(cells: Floats, rays: tuple[int, int], heights: float) -> tuple[float, tuple[int, int]]:
    """Return the range under a tall thing's lowest flow, or 0, and the rays that its flow spans.

    A thing that comes on flows like a nearer one that hangs in the air. Furniture is wide or has
    legs, so a narrow one is more likely to stand on the floor, farther off, and to be moving.
    """
    above, lowest_dip, (last, first) = 0, 0.0, rays
    for i in range(cells.shape[1]):
        if rays[0] < cells[RAY, i] < rays[1] and abs(cells[FOOT, i] * heights - 1) < _SAME_RANGE:
            if cells[DIP, i] < 0:
                ray = int(cells[RAY, i] + 0.5)
                above, first, last = above + 1, min(first, ray), max(last, ray)
            if cells[DIP, i] * heights < 1 - 2 * _SAME_RANGE:
                lowest_dip = max(lowest_dip, cells[DIP, i])
    return 1 / lowest_dip if above >= _TALL_CELLS and lowest_dip > 0 else 0.0, (first, last)


@kernel
def _group(table: Floats, places_px: Floats) -> Doubles:
    """Return a row for each object: its first and last ray, then its range, that range's sigma
    and its chance of moving, each a mean over its rays, and last its box in the picture."""
    ranges, kinds = table[inference.OBSTACLE], table[inference.KIND]
    objects, found, ray = np.zeros((RAYS, 9)), 0, 0
    while ray < RAYS:
        first = last = ray
        count = 0
        while ray < RAYS and ray <= last + 1 + _GAP_RAYS * (count > 0):
            joins = abs(ranges[ray] - ranges[last]) < _SAME_RANGE * ranges[last]
            joins &= (kinds[ray] == _OVERHANG) == (kinds[last] == _OVERHANG)
            if joins and kinds[ray] != _DROP:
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
