"""The polar grid on which a view is segmented: rays across, and dips below the horizon down.

A ray is one bearing from the floor point under the camera, so an upright thing lies along one ray.
A dip is the tangent of the angle below the horizon. Floor at range r has the dip `height / r`, so
the grid is the same for every camera height. Rows are a pixel apart at the horizon, and lower down
each spans 7.5 % of its range.
"""

import functools
import math

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Floats, Ints
from ros2_vistars.core.camera import Camera, Mount
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.lanes import Lanes, load, log, root, total, zeros

RAYS = 48  # which are six vectors, and about 1.3 degrees apart on a Pi camera
ROWS = 64  # from just above the horizon to 60 degrees below it
HORIZON = 10  # the number of rows above it
_HORIZON_DIP = 0.06  # rows are evenly spaced up to about this dip, and logarithmic beyond
_ROW_GROWTH = 0.075  # the share of its range that a low row spans
DIPS = _HORIZON_DIP * np.sinh(_ROW_GROWTH * (np.arange(ROWS + 1) - HORIZON))  # above each row
# The row boundaries at which an obstacle may stand: from 0.7 to 16 camera heights, nearest first.
FEET = np.arange(61, 21, -1, dtype=np.int32)
FOOT_DIPS = DIPS[FEET].astype(np.float32)
WIDTH_PX = 320  # images are sampled at this width, at which a ray is about 7 px wide

# Planes of a sampled view. All but SEEN, which is 1 inside the picture, are in grey levels.
SEEN, GREY, ROUGHNESS, BLUE, GREEN, RED = range(6)
_ACROSS_RAY = np.array([[0.4, 0.8, 1, 1, 1, 0.8, 0.4, 0]], np.float32) / 5.4
_MARGIN_PX = 5  # a ray's samples reach this far to either side


def ray_bearings(camera: Camera, mount: Mount) -> Floats:
    """Return the bearings of rays that cover the view, from right to left, in the body's axes."""
    return _across_view(camera) + np.float32(mount.yaw_rad)


@functools.lru_cache(maxsize=2)
def _across_view(camera: Camera) -> Floats:
    margin_px = (_MARGIN_PX + 2) * camera.width / WIDTH_PX
    right = math.atan((camera.cx + margin_px - camera.width) / camera.focal_px)
    left = math.atan((camera.cx - margin_px) / camera.focal_px)
    return np.linspace(right, left, RAYS, dtype=np.float32)


@inlined
def row_at(dip: float) -> float:
    """Return the row boundary at a dip, as a fraction."""
    return HORIZON + math.asinh(dip / _HORIZON_DIP) / _ROW_GROWTH


@inlined
def rows_at(dips: Lanes) -> Lanes:
    """Return `row_at` for eight dips."""
    ratio = dips * (1 / _HORIZON_DIP)
    return HORIZON + log(ratio + root(ratio * ratio + 1)) * (1 / _ROW_GROWTH)


def locate(camera: Camera, to_body: Doubles, bearings: Floats) -> Floats:
    """Return (2, ROWS + 1, RAYS): x and y in the working image of each boundary on each ray."""
    return _locate(camera.pinhole, to_body, bearings)


def sample(image: Bytes, colour: Bytes | None, places_px: Floats) -> Floats:
    """Return the planes (6, ROWS, RAYS) of a grey image and its small colour copy, if any."""
    scale = WIDTH_PX / image.shape[1]
    if scale != 1:
        image = np.asarray(cv2.resize(image, None, fx=scale, fy=scale), np.uint8)
    planes = np.zeros((6, ROWS, RAYS), np.float32)
    centres_px = _sample_grey(image, places_px, scale, planes)
    if colour is not None:
        _sample_colour(colour, centres_px, colour.shape[1] / WIDTH_PX, planes)
    return planes


@kernel
def _locate(pinhole: tuple[float, ...], to_body: Doubles, bearings: Floats) -> Floats:
    _, _, focal, cx, cy = pinhole
    level = np.empty((3, RAYS), np.float32)  # each ray's point on the horizon, in optical axes
    for ray in range(RAYS):
        cos, sin = math.cos(bearings[ray]), math.sin(bearings[ray])
        for axis in range(3):
            level[axis, ray] = cos * to_body[0, axis] + sin * to_body[1, axis]
    places_px = np.empty((2, ROWS + 1, RAYS), np.float32)
    for row in range(ROWS + 1):
        x, y, z = [np.float32(DIPS[row] * to_body[2, axis]) for axis in range(3)]
        for ray in range(RAYS):
            scale = np.float32(focal) / max(level[2, ray] - z, np.float32(1e-3))
            places_px[0, row, ray] = np.float32(cx) + (level[0, ray] - x) * scale
            places_px[1, row, ray] = np.float32(cy) + (level[1, ray] - y) * scale
    return places_px


@kernel
def _sample_grey(image: Bytes, places_px: Floats, scale: float, planes: Floats) -> Ints:
    """Average each cell's pixels and their gradient. Return the cells' centres (2, ROWS, RAYS)."""
    height, width = image.shape
    centres_px = np.zeros((2, ROWS, RAYS), np.int32)
    across, shift = load(_ACROSS_RAY, 0, 0), scale / 2
    for row in range(ROWS):
        for ray in range(RAYS):
            x = (places_px[0, row, ray] + places_px[0, row + 1, ray]) * scale / 2 + shift
            top = places_px[1, row, ray] * scale + shift + 0.5
            if not (_MARGIN_PX <= x < width - _MARGIN_PX - 1 and 1 <= top < height - 2):
                continue
            bottom = int(min(places_px[1, row + 1, ray] * scale + shift + 0.5, height - 1))
            first, left = int(top), int(x) - 3
            last = max(bottom, first + 1)
            grey = energy = zeros()
            for y in range(first, last):
                sideways = load(image, y, left + 1) - load(image, y, left - 1)
                downward = load(image, y + 1, left) - load(image, y - 1, left)
                grey += load(image, y, left)
                energy += sideways * sideways + downward * downward
            share = 1 / (last - first)
            planes[SEEN, row, ray] = 1.0
            planes[GREY, row, ray] = total(grey * across) * share
            planes[ROUGHNESS, row, ray] = math.sqrt(total(energy * across) * share / 4)
            centres_px[0, row, ray], centres_px[1, row, ray] = int(x), (first + last) // 2
    return centres_px


@kernel
def _sample_colour(colour: Bytes, centres_px: Ints, scale: float, planes: Floats) -> None:
    last_y, last_x = colour.shape[0] - 1, colour.shape[1] - 1
    for row in range(ROWS):
        for ray in range(RAYS):
            x = min(int(centres_px[0, row, ray] * scale), last_x)
            y = min(max((centres_px[1, row, ray] + 0.5) * scale - 0.5, 0.0), last_y - 1e-3)
            above = int(y)
            share = np.float32(y - above)
            for part in range(3):
                upper, lower = colour[above, x, part], colour[above + 1, x, part]
                planes[BLUE + part, row, ray] = upper + share * (np.float32(lower) - upper)
