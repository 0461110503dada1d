"""Obstacles as points in odometry's frame, each with evidence that sight adds to or takes from."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.obstacles import Mover, Scan
from ros2_vistars.core.pose import Pose

_X, _Y, _EVIDENCE, _RISE, _SEEN_FROM, _HANGING, _LOOKS, _BACK_X, _BACK_Y = range(9)
_CAPACITY = 6000
_BULK_M, _NEAR_M = (0.14, 0.28, 0.42), 0.45  # how deep an obstacle may be; where that matters
_TRAIL_S = 2.0
_SPACING_M = 0.025
_BELIEVED, _CERTAIN = 1.0, 4.0
_CLEARING = 0.3  # evidence lost for each look that finds floor instead
_GLIMPSE, _HEARSAY = 12, 12.0  # what got so few looks, from afar, fades this many times sooner
_UNCONFIRMED, _CONFIRMED = 0.3, 20  # in a fickle view, absence counts this much until so many looks
_DOUBTING = 0.02  # and for each look, until the point is believed


class Look(NamedTuple):
    """One scan's circumstances."""

    x_m: float  # of the camera
    y_m: float
    yaw_rad: float
    lowest_slope: float  # the view's bottom and top edges, as rise over range
    highest_slope: float
    height_m: float
    advancing: bool  # only then would flow show what is there
    reach_m: float
    weight: float  # 1 for a frame at 20 Hz
    fickle: bool  # the view raises phantoms, and seldom shows the floor that would clear them
    faded: float  # share of certainty that travel has worn away since the last


class PointMemory:
    """A bounded list of points. Its cost follows the obstacles, not the area."""

    def __init__(self) -> None:
        self._points = np.empty((_CAPACITY, 9))
        self._count = 0

    def see(self, scan: Scan, look: Look) -> Floats:
        """Weigh a scan, and return the points (n, 2) that are now believed."""
        rays = (scan.bearing_rad, scan.obstacle_m, scan.free_m, scan.open_m, scan.rise_m)
        self._count, believed = _see(self._points, self._count, rays, look)
        return believed

    def behind(self, pose: Pose) -> Floats:
        """Return the places (n, 2) near the robot that the believed points have hidden."""
        return _behind(self._points[: self._count], float(pose.x_m), float(pose.y_m))

    def bump(self, pose: Pose, ahead_m: float, half_width_m: float) -> None:
        """Remember something unseen across the robot's front, too low for any look to clear."""
        for left_m in np.linspace(-half_width_m, half_width_m, 5):
            self._count = min(self._count + 1, _CAPACITY)
            point = (*pose.to_world(ahead_m, left_m), _CERTAIN, -math.inf, 0.0, 1.0, 0.0, 0.0, 0.0)
            self._points[self._count - 1] = point

    def erase(self, movers: Sequence[Mover]) -> None:
        """Forget movers' trails. What hangs stays: a shelf looks like a thing that comes on."""
        _erase(self._points[: self._count], np.array(movers, float).reshape(-1, len(Mover._fields)))


@kernel
def _erase(points: Doubles, movers: Doubles) -> None:
    for x_m, y_m, vx, vy, radius_m in movers:
        for point in points:
            dx, dy = point[_X] - x_m, point[_Y] - y_m
            ago_s = min(max(-(dx * vx + dy * vy) / (vx * vx + vy * vy), 0.0), _TRAIL_S)
            inside = (dx + ago_s * vx) ** 2 + (dy + ago_s * vy) ** 2 < (radius_m + 0.06) ** 2
            if inside and not point[_HANGING]:
                point[_EVIDENCE] = 0.0


@inlined
def _refutation(point: Doubles, rays: tuple[Floats, ...], look: Look) -> float:
    """Return how strongly, from 0 to 1, a scan says that nothing is where this point is."""
    bearings, obstacle_m, free_m, open_m, _ = rays
    dx, dy = point[_X] - look.x_m, point[_Y] - look.y_m
    range_m = math.sqrt(dx * dx + dy * dy)
    turned = (math.atan2(dy, dx) - look.yaw_rad - bearings[0]) % math.tau
    ray = int(turned / (bearings[1] - bearings[0]))
    in_view = look.lowest_slope * range_m < point[_RISE] < look.highest_slope * range_m
    if ray >= len(bearings) - 1 or not in_view:
        return 0.0
    margin_m = 0.03 + 0.07 * range_m**2
    beyond_m = range_m + margin_m
    if obstacle_m[ray] < beyond_m or obstacle_m[ray + 1] < beyond_m:
        # A point just behind a surface is that surface, misplaced when it was far away.
        behind_m, seen_from_m = range_m - obstacle_m[ray], point[_SEEN_FROM]
        return 1.0 * (margin_m < behind_m < 0.15 * seen_from_m**2 and range_m < 0.8 * seen_from_m)
    strength = 0.15 if point[_HANGING] else 1.0  # floor shows beneath a shelf, too
    if min(free_m[ray], free_m[ray + 1]) > beyond_m:
        return strength
    foot_in_view = look.lowest_slope * range_m < -look.height_m
    if foot_in_view and min(open_m[ray], open_m[ray + 1]) > beyond_m:
        return strength / 2
    return _UNCONFIRMED * (look.fickle and foot_in_view and point[_LOOKS] < _CONFIRMED)


@kernel
def _behind(points: Doubles, x_m: float, y_m: float) -> Floats:
    hidden, found = np.empty((len(_BULK_M) * len(points), 2), np.float32), 0
    for point in points:
        if point[_EVIDENCE] >= _BELIEVED:
            for depth_m in _BULK_M:
                x, y = point[_X] + depth_m * point[_BACK_X], point[_Y] + depth_m * point[_BACK_Y]
                hidden[found, 0], hidden[found, 1] = x, y
                found += (x - x_m) ** 2 + (y - y_m) ** 2 < _NEAR_M**2
    return hidden[:found]


@kernel
def _see(points: Doubles, count: int, rays: tuple[Floats, ...], look: Look) -> tuple[int, Floats]:
    bearings, obstacle_m, free_m, _, rise_m = rays
    ahead_x, ahead_y = math.cos(look.yaw_rad), math.sin(look.yaw_rad)
    widest = min(math.cos(bearings[0]), math.cos(bearings[-1])) - 0.1
    visible, hit = np.empty(_CAPACITY, np.int32), np.zeros(_CAPACITY, np.bool_)
    kept = in_view = 0
    crowding = 0.05 * max(count / _CAPACITY - 0.8, 0.0)
    for i in range(count):
        point = points[i]
        glimpsed = point[_SEEN_FROM] > 0.7 * look.reach_m and point[_LOOKS] < _GLIMPSE
        haste = _HEARSAY if glimpsed else 1.0
        point[_EVIDENCE] -= look.faded * haste * _CERTAIN + crowding
        if point[_EVIDENCE] < _BELIEVED:
            point[_EVIDENCE] -= _DOUBTING * look.weight
        dx, dy = point[_X] - look.x_m, point[_Y] - look.y_m
        range_m = math.sqrt(dx * dx + dy * dy)
        in_sight = range_m < look.reach_m + 0.2 and dx * ahead_x + dy * ahead_y > widest * range_m
        if in_sight and look.advancing:
            point[_EVIDENCE] -= _CLEARING * look.weight * _refutation(point, rays, look)
        if point[_EVIDENCE] > 0:
            for column in range(points.shape[1]):
                points[kept, column] = point[column]
            visible[in_view] = kept
            kept, in_view = kept + 1, in_view + in_sight

    for ray, bearing in enumerate(bearings):
        range_m = obstacle_m[ray]
        if not range_m < look.reach_m:
            continue
        x = look.x_m + range_m * math.cos(look.yaw_rad + bearing)
        y = look.y_m + range_m * math.sin(look.yaw_rad + bearing)
        nearest, gap2 = -1, (_SPACING_M + 0.015 * range_m**2) ** 2
        for i in visible[:in_view]:
            apart2 = (points[i, _X] - x) ** 2 + (points[i, _Y] - y) ** 2
            if apart2 < gap2:
                nearest, gap2 = i, apart2
        if nearest < 0:
            if kept == _CAPACITY:
                continue
            nearest = visible[in_view] = kept
            points[kept, _X], points[kept, _Y], points[kept, _LOOKS] = x, y, 0.0
            points[kept, _EVIDENCE], points[kept, _SEEN_FROM] = 0.0, range_m
            kept, in_view = kept + 1, in_view + 1
        point = points[nearest]
        if not hit[nearest]:
            hit[nearest] = True
            point[_LOOKS] += look.weight
            gain = look.weight * min(0.3 / range_m, 0.4)
            if free_m[ray] > 3 * range_m:  # more likely a far mover, drifting across the focus
                gain /= 3
            point[_EVIDENCE] = min(point[_EVIDENCE] + gain, _CERTAIN)
        if range_m < 1.2 * point[_SEEN_FROM]:  # a far look does not move what a near one placed
            point[_X] += 0.1 * (x - point[_X])
            point[_Y] += 0.1 * (y - point[_Y])
            point[_RISE], point[_SEEN_FROM] = rise_m[ray], min(point[_SEEN_FROM], range_m)
            point[_BACK_X], point[_BACK_Y] = (x - look.x_m) / range_m, (y - look.y_m) / range_m
            point[_HANGING] = free_m[ray] > 1.3 * range_m

    believed, found = np.empty((kept, 2), np.float32), 0
    for i in range(kept):
        believed[found, 0], believed[found, 1] = points[i, _X], points[i, _Y]
        found += points[i, _EVIDENCE] >= _BELIEVED
    return kept, believed[:found]
