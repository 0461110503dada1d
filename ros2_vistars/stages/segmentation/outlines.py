"""Where upright things meet the floor, in a view that shows only edges.

Flow says little of a blank box, or of a thin leg dead ahead. But a blank box is a silhouette, black
against the busy floor. And a leg or a corner is a line that runs down from the horizon, as nothing
on the floor can. Each ends at the thing's foot, which gives its range.
"""

import math

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.stages.segmentation.contours import BOTTOM, ENDLESS, TALL

_BAND, _GAP = 7, 2  # samples compared across a foot, and left out for its smear
TUNE = np.array([5.0, 8.0, 0.4, 0.08, 3.0, 2.5, 0.22, 3.5, 30.0, 0.22, 3.5])


def outline_feet(
    edges: Bytes, pinhole: tuple[float, ...], to_body: Doubles, bearings: Floats
) -> Floats:
    """Return what `blank_feet` does for a picture. Silence never vouches for floor."""
    smooth = np.asarray(cv2.blur(edges, (3, 1)), np.uint8)
    fine = np.linspace(bearings[0], bearings[-1], 2 * len(bearings) - 1)
    return _feet(*_unrolled(smooth, pinhole, to_body, fine), pinhole[2], TUNE)


@kernel
def _unrolled(
    image: Bytes, pinhole: tuple[float, ...], m: Doubles, bearings: Doubles
) -> tuple[Floats, Floats]:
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
def _mean(sums: Floats, start: int, stop: int) -> float:
    return (sums[stop] - sums[start]) / (stop - start)


@inlined
def _silhouette(sums: Floats, floor: Floats, count: int, first: int, tune) -> float:
    """Return the sample at which silence ends: abruptly, or well below where other rays' does."""
    _CONTRAST, _SPECKS, _TOP_SHARE, _, _PEERS, _BELOW = tune[:6]
    best, foot = 1.0, math.nan
    for i in range(first, count - _BAND + 1):
        end, top = i - _GAP, min(int(_TOP_SHARE * i), i - _GAP - _BAND)
        above = max(_mean(sums, end - _BAND, end), _mean(sums, top, end)) + _SPECKS
        below = min(_mean(sums, i, i + _BAND), _mean(sums, i, i + 3))
        hidden = _mean(floor, top, end) > _PEERS * above
        score = below / above / (_BELOW if hidden else _CONTRAST)
        if score > best:
            best, foot = score, i + 1.0
    above = _mean(sums, int(_TOP_SHARE * count), count) + _SPECKS
    if math.isnan(foot) and _mean(floor, int(_TOP_SHARE * count), count) > _PEERS * above:
        return ENDLESS if above < 2 * _SPECKS else math.nan
    return foot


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
def _feet(rays: Floats, counts: Floats, focal: float, tune) -> Floats:
    """Rays come at twice the scan's density."""
    dips = np.full((4, len(rays) // 2 + 1), np.nan, np.float32)
    sums = np.zeros((len(rays), rays.shape[1] + 1), np.float32)
    floor = np.zeros(rays.shape[1] + 1, np.float32)  # sums too, of the mean over all rays
    for i in range(counts.max()):
        seen = summed = 0.0
        for ray in range(len(rays)):
            sums[ray, i + 1] = (
                sums[ray, i]
                + (rays[max(ray - 1, 0), i] + rays[ray, i] + rays[min(ray + 1, len(rays) - 1), i])
                / 3
            )
            seen, summed = seen + (i < counts[ray]), summed + min(rays[ray, i], 100.0)
        floor[i + 1] = floor[i] + summed / seen
    first = max(int(tune[3] * focal), _BAND + _GAP)
    for ray in range(len(rays)):
        count, foot = counts[ray], math.nan
        if count < first + _BAND:
            continue
        if ray % 2 == 0:
            foot = _silhouette(sums[ray], floor, count, first, tune)
        for reach, sign in ((2, 1.0), (4, 1.0), (3, -1.0), (5, -1.0)):
            if reach <= ray < len(rays) - reach:
                seen = min(count, counts[ray - reach], counts[ray + reach])
                line = _line(rays, ray, reach, seen, sign, tune)
                foot = line if line > first and not foot > line else foot
        dips[BOTTOM, ray // 2] = count / focal
        if foot > 0 and not dips[TALL, ray // 2] > foot / focal:
            dips[TALL, ray // 2] = foot / focal
    return dips
