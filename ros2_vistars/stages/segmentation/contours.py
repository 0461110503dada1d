"""Filling in blank surfaces, which have no flow, from the contours that bound them.

Floor cannot reach the horizon. So a blank stretch that spans the horizon is something upright,
and it stands no farther away than the first contour beneath it. That holds for a still robot too.
"""

import math

import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Floats
from ros2_vistars.core.jit import inlined, kernel

_WIDTH = 3  # pixels averaged across a ray
_AHEAD, _BEHIND = 3, 10  # rows compared across a contour
_HORIZON_RAD = 0.018  # how far off the horizon may be
_SIGMAS = 4.5
_PER = 1 / np.arange(_BEHIND + 1).clip(1)
_DOUBT = np.sqrt((1 + _AHEAD * _PER) / (1 + _AHEAD / _BEHIND))  # with fewer rows behind
ENDLESS = math.inf  # the foot of a blank that runs off the bottom of the image
# Rows of the result: the foot of a blank that spans the horizon, the foot of one that starts just
# beneath it, the bottom of the view, and the far end of a blank that starts there.
TALL, LOW, BOTTOM, FAR = range(4)


@inlined
def _first_contour(profile: Floats, start: int, stop: int, threshold: float) -> float:
    """Return where a profile first steps, between samples, or infinity if it never does."""
    behind, count = profile[start] + profile[start + 1], 2
    for i in range(start + 2, stop - _AHEAD):
        ahead = (profile[i] + profile[i + 1] + profile[i + 2]) / _AHEAD
        mean = behind * _PER[count]
        limit = (threshold + 0.01 * mean) * _DOUBT[count]
        if abs(ahead - mean) > limit or abs(profile[i] - mean) > 2 * limit:
            # The step is where the profile gets half way to its new level.
            last = min(i + _AHEAD + 1, stop - 1)
            height = 0.0
            for k in range(i, last + 1):
                height = max(height, abs(profile[k] - mean))
            for k in range(i - 1, last + 1):
                now, before = abs(profile[k] - mean), abs(profile[k - 1] - mean)
                if now >= min(height / 2, 4 * limit):
                    return k - min(max((now - height / 2) / (now - before + 1e-6), 0.0), 1.0)
        behind += profile[i]
        if count < _BEHIND:
            count += 1
        else:
            behind -= profile[i - _BEHIND]
    return ENDLESS


@inlined
def _sample(image: Bytes, x: float, slope: float, profile: Floats) -> None:
    """Average across a line that runs down an image. It steps in whole numbers, for speed."""
    at, step = np.uint64(x * 2**32), np.uint64(np.int64(slope * 2**32))
    for row in range(len(profile)):
        line, left = image[row], np.uint32(at >> np.uint64(32))
        three = np.int32(line[left] + line[left + np.uint8(1)] + line[left + np.uint8(2)])
        profile[row], at = np.float32(three) * np.float32(1 / _WIDTH), at + step


@kernel
def blank_feet(
    image: Bytes,
    pinhole: tuple[float, ...],
    to_body: Doubles,
    bearings: Floats,
    faintest: float,
    noise: float,
) -> Floats:
    """Return (4, rays) of dips below the horizon, as tangents, NaN where there is none."""
    width, height, focal, cx, cy = pinhole
    dips = np.full((4, len(bearings)), np.nan, np.float32)
    profile = np.empty(image.shape[0], np.float32)
    threshold = max(faintest, _SIGMAS * noise * math.sqrt((1 / _AHEAD + 1 / _BEHIND) / _WIDTH))
    margin, m = max(int(_HORIZON_RAD * focal + 0.5), 2), to_body
    for ray, bearing in enumerate(bearings):
        cos, sin = math.cos(bearing), math.sin(bearing)
        # The ray's image is the line on which `to_body` gives this bearing.
        a, b, c = (
            cos * m[1, 0] - sin * m[0, 0],
            cos * m[1, 1] - sin * m[0, 1],
            cos * m[1, 2] - sin * m[0, 2],
        )
        lx, ly, lz = (
            cos * m[0, 0] + sin * m[1, 0],
            cos * m[0, 1] + sin * m[1, 1],
            cos * m[0, 2] + sin * m[1, 2],
        )
        horizon = int(cy + focal * ly / lz + 0.5)
        start = stop = max(horizon - margin, 0)
        slope, x = -b / a, cx - (b * (start - cy) + c * focal) / a + 0.5
        if start < height and 1 <= x < width - 1:
            room = (x - 1 if slope < 0 else width - 1.01 - x) / (abs(slope) + 1e-9)
            stop = int(min(start + room + 1, height))
            _sample(image[start:stop], x - 1, slope, profile[start:stop])
        tall = low = far = math.nan
        if horizon > 1 and stop > horizon + 4 * margin:
            tall = _first_contour(profile, start, stop, threshold)
            if tall <= horizon + margin:
                tall, low = math.nan, _first_contour(profile, horizon + margin, stop, threshold)
                low = low if low > horizon + 3 * margin else math.nan
        if stop > start + 4 * margin:
            blank = _first_contour(profile[:stop][::-1], 0, stop - start, threshold)
            far = stop - 1 - blank if _BEHIND < blank < ENDLESS else math.nan
        # One contour, with dark beyond it to the horizon, is a face: no shadow is that long.
        if abs(low - far) < 2 and profile[horizon + 2 * margin] < 0.93 * profile[stop - 1]:
            tall = low
        rows = (tall, low, stop - 1.0, far)
        for kind in range(4):
            y = (rows[kind] - cy) / focal
            x = -(b * y + c) / a
            dip = -(m[2, 0] * x + m[2, 1] * y + m[2, 2]) / (lx * x + ly * y + lz)
            dips[kind, ray] = ENDLESS if rows[kind] == ENDLESS else dip
    return dips
