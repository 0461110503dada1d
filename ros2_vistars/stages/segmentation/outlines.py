"""Where upright things meet the floor, in a view that shows only edges.

Flow says little of a blank box, or of a thin leg dead ahead. But a blank box is a silhouette, black
against the busy floor. And a leg or a corner is a line that runs down from the horizon, as nothing
on the floor can. Each ends at the thing's foot, which gives its range.
"""

import math

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Floats, Longs
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.stages.segmentation.contours import BOTTOM, ENDLESS, TALL

_BAND, _GAP = 7, 2  # samples compared across a foot, and left out for its smear
TUNE = np.array([5.0, 8.0, 0.4, 0.08, 0.25, 8.0, 0.22, 3.5, 30.0, 0.22, 3.5, 3.0, 0.6, 75, 0.02])


class OutlineFinder:
    """Learns how busy the floor usually is at each dip, and finds what hides or crosses it."""

    def __init__(self) -> None:
        self._usual = np.zeros(0, np.float32)

    def __call__(
        self, edges: Bytes, pinhole: tuple[float, ...], to_body: Doubles, bearings: Floats
    ) -> Floats:
        """Return what `blank_feet` does for a picture. Silence never vouches for floor."""
        smooth = np.asarray(cv2.blur(edges, (3, 1)), np.uint8)
        fine = np.linspace(float(bearings[0]), float(bearings[-1]), 2 * len(bearings) - 1)
        rays, counts = _unrolled(smooth, pinhole, to_body, fine)
        rays = np.ascontiguousarray(rays[:, : max(counts.max(), 1)])
        broad = np.asarray(cv2.blur(rays, (3, 3)), np.float32)
        return _feet(rays, broad, self._floor(rays, counts), counts, pinhole[2], TUNE)

    def _floor(self, rays: Floats, counts: Longs) -> Floats:
        """Return what open floor would show now: the usual, scaled by the bottom of the view."""
        patches = cv2.blur(np.minimum(rays, 100.0), (_BAND, 9))[::4]
        now = np.sort(patches, axis=0)[int(len(patches) * TUNE[13] / 100)]
        now = (
            np.minimum.accumulate(now[: max(counts[len(counts) // 2] - _BAND, 1)][::-1])[::-1]
            if TUNE[13] < 0
            else now
        )
        bottom = max(int(counts[len(counts) // 2]) - _BAND, 1)
        now = cv2.resize(now[None, :bottom], (64, 1))[0]
        if not len(self._usual):
            self._usual = np.zeros_like(now)
        self._usual += np.float32(TUNE[14]) * (now - self._usual)
        scale = min(now[-12:].mean() / (self._usual[-12:].mean() + 1e-3), 1.0)
        floor = cv2.resize((self._usual * scale)[None].astype(np.float32), (bottom, 1))[0]
        return np.pad(floor, (0, rays.shape[1] - bottom), mode="edge")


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
def _abrupt(sums: Floats, count: int, first: int, tune) -> float:
    """Return the sample at which silence ends in a strong line."""
    _CONTRAST, _SPECKS, _TOP_SHARE = tune[:3]
    best, foot = _CONTRAST, math.nan
    for i in range(first, count - _BAND + 1):
        end, top = i - _GAP, min(int(_TOP_SHARE * i), i - _GAP - _BAND)
        above = max((sums[end] - sums[end - _BAND]) / _BAND, (sums[end] - sums[top]) / (end - top))
        below = min((sums[i + _BAND] - sums[i]) / _BAND, (sums[i + 3] - sums[i]) / 3)
        if below > best * (above + _SPECKS):
            best, foot = below / (above + _SPECKS), i + 2.0
    return foot


@inlined
def _hidden(ray: Floats, floor: Floats, count: int, tune) -> float:
    """Return the sample down to which a ray is silent where floor would not be."""
    total, start, best, foot = 0.0, 0, tune[5], math.nan
    for i in range(count):
        expected = tune[4] * floor[i]
        total += (expected - ray[i]) / (expected + ray[i] + tune[11])
        if total < -1:
            total, start = 0.0, i
        if total > best and start < tune[12] * i:
            best, foot = total, i + 2.0
    return ENDLESS if foot > count - 2 else foot


@inlined
def _line(rays: Floats, ray: int, reach: int, count: int, sign: float, tune) -> float:
    """Return the sample down to which a ray is brighter, or darker, than both its sides."""
    drag, least = (tune[6], tune[7]) if sign > 0 else (tune[9], tune[10])
    total, best, foot = 0.0, least, math.nan
    for i in range(count):
        here, left, right = rays[ray, i], rays[ray - reach, i], rays[ray + reach, i]
        side = (left + right) / 2 if sign > 0 else min(left, right)
        total += sign * (here - side) / (here + side + tune[8]) - drag
        if total > best:
            best, foot = total, float(i)
    return foot


@kernel
def _feet(rays: Floats, broad: Floats, floor: Floats, counts: Longs, focal: float, tune) -> Floats:
    """Rays come at twice the scan's density."""
    dips = np.full((4, len(rays) // 2 + 1), np.nan, np.float32)
    sums = np.zeros(rays.shape[1] + 1, np.float32)
    first = max(int(tune[3] * focal), _BAND + _GAP)
    for ray in range(len(rays)):
        count, foot = counts[ray], math.nan
        if count < first + _BAND:
            continue
        if ray % 2 == 0:
            for i in range(count):
                sums[i + 1] = sums[i] + broad[ray, i]
            foot = _abrupt(sums, count, first, tune)
            hidden = _hidden(broad[ray], floor, count, tune)
            foot = hidden if hidden > first and not foot > hidden - _BAND else foot
        for reach, sign in ((2, 1.0), (4, 1.0), (3, -1.0), (5, -1.0)):
            if reach <= ray < len(rays) - reach:
                seen = min(count, counts[ray - reach], counts[ray + reach])
                line = _line(rays, ray, reach, seen, sign, tune)
                foot = line if line > first and not foot > line else foot
        dips[BOTTOM, ray // 2] = count / focal
        if foot > 0 and not dips[TALL, ray // 2] > foot / focal:
            dips[TALL, ray // 2] = foot / focal
    return dips
