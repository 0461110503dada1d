"""Where upright things meet the floor, in a view that shows only edges.

Flow says little of a blank box, or of a thin leg dead ahead. But a blank box is a silhouette, black
against the busy floor. And a leg or a corner is a line that runs down from the horizon, as nothing
on the floor can. Each ends at the thing's foot, which gives its range.
"""

import math

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Floats, Longs
from ros2_vistars.core.camera import Mount
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.stages.segmentation.contours import BOTTOM, ENDLESS, TALL

_BAND, _GAP = 7, 2  # samples compared across a foot, and left out for its smear
_SHARES = np.linspace(0.0, 1.0, 64)  # of the way from the horizon to the bottom of the view
_NEAREST = slice(-12, None)
_BUSIEST, _LEARNING = 100.0, 0.02
_BROAD_RAYS = 15  # a silhouette is judged over this many, or specks of faint floor would be feet
_LEAST_DIP = 0.08  # nearer the horizon, a foot's range is too unsure
_SMEAR = 1.06  # a foot leaves a trail above itself, so it is this much lower than it looks
_LAG_M = 0.02  # and edges linger, so the robot has come this much nearer since
# A strong line, against the silence above it. Levels are those of the image of edges.
_CONTRAST, _SPECKS, _SILENT_FROM = 6.0, 5.0, 0.4
# Missing floor: under this share of the usual, for this many samples, from this high up.
_QUIET, _QUIET_SAMPLES, _QUIET_FROM, _QUIET_LEVEL = 0.25, 8.0, 0.6, 3.0
_QUIET_M = 0.5  # of floor that it spans
# An upright line: its mean contrast, its contrast beyond that in all, and the level that halves it.
_LINE_CONTRAST, _LINE_EVIDENCE, _LINE_LEVEL = 0.22, 3.5, 15.0
_LINES = ((2, 1.0), (4, 1.0), (3, -1.0), (5, -1.0))  # rays to either side, and bright or dark


class OutlineFinder:
    """Learns how busy the floor usually is at each dip, and finds what hides or crosses it."""

    def __init__(self) -> None:
        self._usual = np.zeros(len(_SHARES))

    def __call__(
        self, edges: Bytes, pinhole: tuple[float, ...], mount: Mount, bearings: Floats
    ) -> Floats:
        """Return what `blank_feet` does for a picture. Silence never vouches for floor."""
        smooth = np.asarray(cv2.blur(edges, (3, 1)), np.uint8)
        fine = np.linspace(float(bearings[0]), float(bearings[-1]), 2 * len(bearings) - 1)
        rays, counts = _unrolled(smooth, pinhole, mount.rotation(), fine)
        rays = np.ascontiguousarray(rays[:, : max(counts.max(), 1)])
        broad = np.asarray(cv2.blur(rays, (3, _BROAD_RAYS)), np.float32)
        return _feet(
            rays,
            broad,
            self._floor(rays, max(int(counts[len(counts) // 2]) - _BAND, 1)),
            counts,
            pinhole[2],
            mount.height_m,
        )

    def _floor(self, rays: Floats, bottom: int) -> Floats:
        """Return what open floor would show now: the usual, scaled by the bottom of the view."""
        patches = np.asarray(cv2.blur(np.minimum(rays, _BUSIEST), (_BAND, 9)), np.float32)[::4]
        busy = np.sort(patches[:, :bottom], axis=0)[3 * len(patches) // 4]
        now = np.interp(_SHARES * bottom, np.arange(bottom), busy)
        nearest = now[_NEAREST].mean()
        # Floor quietens with distance, so what is busier than this far away must be a wall.
        self._usual += _LEARNING * (np.minimum(now, nearest * 2 * _SHARES**1.5) - self._usual)
        scale = min(nearest / (self._usual[_NEAREST].mean() + 1e-3), 1.0)
        floor = np.interp(np.arange(rays.shape[1]), _SHARES * bottom, scale * self._usual)
        return floor.astype(np.float32)


@kernel
def _unrolled(
    image: Bytes, pinhole: tuple[float, ...], m: Doubles, bearings: Doubles
) -> tuple[Floats, Longs]:
    """Return (rays, samples) from the horizon down, a pixel apart, and how many are in view."""
    width, height, focal, cx, cy = pinhole
    rays = np.zeros((len(bearings), 2 * image.shape[0]), np.float32)
    counts = np.zeros(len(bearings), np.int64)
    for ray, bearing in enumerate(bearings):
        cos, sin = math.cos(bearing), math.sin(bearing)
        for i in range(rays.shape[1]):
            dip = i / focal
            scale = focal / (cos * m[0, 2] + sin * m[1, 2] - dip * m[2, 2])
            x = cx + scale * (cos * m[0, 0] + sin * m[1, 0] - dip * m[2, 0]) + 0.5
            y = cy + scale * (cos * m[0, 1] + sin * m[1, 1] - dip * m[2, 1]) + 0.5
            if not (0 <= x < width and y < height):
                break
            rays[ray, i], counts[ray] = image[int(y), int(x)] if y >= 0 else 255, i + 1
    return rays, counts


@inlined
def _abrupt(sums: Floats, count: int, first: int) -> float:
    """Return the sample at which silence ends in a strong line."""
    best, foot = _CONTRAST, math.nan
    for i in range(first, count - _BAND + 1):
        end, top = i - _GAP, min(int(_SILENT_FROM * i), i - _GAP - _BAND)
        above = max((sums[end] - sums[end - _BAND]) / _BAND, (sums[end] - sums[top]) / (end - top))
        below = min((sums[i + _BAND] - sums[i]) / _BAND, (sums[i + 3] - sums[i]) / 3)
        if below > best * (above + _SPECKS):
            best, foot = below / (above + _SPECKS), _SMEAR * i + 2
    return foot


@inlined
def _hidden(ray: Floats, floor: Floats, count: int, reach_m: float) -> float:
    """Return the sample down to which a ray is silent where floor would not be.

    Sample i shows the floor at `reach_m / i`. Even a low box hides more of it than a dull patch.
    """
    total, start, best, foot = 0.0, 0, _QUIET_SAMPLES, math.nan
    for i in range(count):
        expected = _QUIET * floor[i]
        total += (expected - ray[i]) / (expected + ray[i] + _QUIET_LEVEL)
        if total < -1:
            total, start = 0.0, i
        hides_enough = reach_m * (i - start) > _QUIET_M * start * i
        if total > best and start < _QUIET_FROM * i and hides_enough:
            best, foot = total, _SMEAR * i + 2
    return ENDLESS if foot > _SMEAR * count - 2 else foot


@inlined
def _line(rays: Floats, ray: int, reach: int, count: int, sign: float) -> float:
    """Return the sample down to which a ray is brighter, or darker, than both its sides."""
    total, best, foot = 0.0, _LINE_EVIDENCE, math.nan
    for i in range(count):
        here, left, right = rays[ray, i], rays[ray - reach, i], rays[ray + reach, i]
        side = (left + right) / 2 if sign > 0 else min(left, right)
        total += sign * (here - side) / (here + side + _LINE_LEVEL) - _LINE_CONTRAST
        if total > best:
            best, foot = total, float(i)
    return foot


@inlined
def _stand(feet: Floats, ray: int, spread: int, dip: float) -> None:
    """Put a foot on some rays, where none is nearer. `vet` drops one of fewer than three."""
    for each in range(max(ray - spread, 0), min(ray + spread + 1, len(feet))):
        if dip > 0 and not feet[each] > dip:
            feet[each] = dip


@kernel
def _feet(
    rays: Floats, broad: Floats, floor: Floats, counts: Longs, focal: float, height_m: float
) -> Floats:
    """Rays come at twice the scan's density."""
    dips = np.full((4, len(rays) // 2 + 1), np.nan, np.float32)
    sums = np.zeros(rays.shape[1] + 1, np.float32)
    first = max(int(_LEAST_DIP * focal), _BAND + _GAP)
    for ray in range(len(rays)):
        count = counts[ray]
        if count < first + _BAND:
            continue
        if ray % 2 == 0:
            for i in range(count):
                sums[i + 1] = sums[i] + broad[ray, i]
            foot = _abrupt(sums, count, first)
            hidden = _hidden(broad[ray], floor, count, focal * height_m)
            foot = hidden if hidden > first and not foot > hidden - _BAND else foot
            _stand(dips[TALL], ray // 2, 0, foot / focal)
        for reach, sign in _LINES:
            if reach <= ray < len(rays) - reach:
                seen = min(count, counts[ray - reach], counts[ray + reach])
                line = _line(rays, ray, reach, seen, sign)
                _stand(dips[TALL], ray // 2, 1, line / focal if line > first else math.nan)
        dips[BOTTOM, ray // 2] = count / focal
    for ray, dip in enumerate(dips[TALL]):
        dips[TALL, ray] = dip / max(1 - _LAG_M * dip / height_m, 0.5)
    return dips
