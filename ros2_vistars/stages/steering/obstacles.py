"""The steering field's obstacle term (section 18.6), and the room straight ahead and behind."""

import math

import numpy as np

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.jit import kernel

_TOUCHING_M = 0.02  # the push grows no more within this gap


@kernel
def near_by(obstacles_m: Floats, pose: tuple[float, float, float], within_m: float) -> Floats:
    """Return the points within a range, as (ahead, left) of the robot."""
    x, y, yaw = pose
    cos, sin = math.cos(yaw), math.sin(yaw)
    points, count = np.empty((len(obstacles_m), 2), np.float32), 0
    for i in range(len(obstacles_m)):
        dx, dy = obstacles_m[i, 0] - x, obstacles_m[i, 1] - y
        if dx * dx + dy * dy < within_m**2:
            points[count, 0], points[count, 1] = cos * dx + sin * dy, cos * dy - sin * dx
            count += 1
    return points[:count]


@kernel
def repulsion(
    points_m: Floats, rays: Floats, radius_m: float, margin_m: float, reach_m: float
) -> Floats:
    """Return the strongest push on each ray (2, n) of cosines and sines.

    A point pushes on the rays along which the body would hit it, by the logarithm of `reach_m`
    over its distance. Rays that would miss by less than `margin_m` get part of that.
    """
    push = np.zeros(rays.shape[1], np.float32)
    nought, one = np.float32(0), np.float32(1)
    for i in range(len(points_m)):
        ahead, left = points_m[i, 0], points_m[i, 1]
        range_m = math.sqrt(ahead * ahead + left * left)
        if range_m - radius_m >= reach_m:
            continue
        strength = np.float32(math.log(reach_m / max(range_m - radius_m, _TOUCHING_M)))
        # Whatever is already close still leaves open the rays that come no closer.
        outer = np.float32(min(radius_m + margin_m, range_m))
        steepness = np.float32(1 / max(outer - radius_m, 0.25 * outer))
        for ray in range(len(push)):
            along = ahead * rays[0, ray] + left * rays[1, ray]
            miss = abs(left * rays[0, ray] - ahead * rays[1, ray])
            share = min(max((outer - miss) * steepness, nought), one)
            push[ray] = max(push[ray], strength * share * share if along > 0 else nought)
    return push


@kernel
def room_m(points_m: Floats, half_width_m: float) -> tuple[float, float]:
    """Return the distances from the axle to the nearest points in the track, ahead and behind."""
    ahead_m = behind_m = math.inf
    for i in range(len(points_m)):
        if abs(points_m[i, 1]) < half_width_m:
            if points_m[i, 0] > 0:
                ahead_m = min(ahead_m, points_m[i, 0])
            else:
                behind_m = min(behind_m, -points_m[i, 0])
    return ahead_m, behind_m
