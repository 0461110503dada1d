"""HMAX's layers at one scale. Maps are (channels, rows, columns), in cells of `CELL_PX`."""

import math

import cv2
import numpy as np

from ros2_vistars.core.arrays import Floats, Ints
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.lanes import WIDTH, load, store, zeros

CELL_PX = 2  # the spacing of the C1 units
PART = 5  # the side of an S2 unit's field, in cells
CHANNELS = 8  # four filters, each with either sign
S1_PX = 5  # the side of an S1 filter

_FAINTEST = 0.04  # a step in log brightness, below which a field counts as blank
_POOL = np.ones((3, 3), np.uint8)  # the pixels over which a C1 unit takes its maximum


def gabors() -> Floats:
    """Return odd Gabor filters (4, S1_PX, S1_PX) at 0, 45, 90 and 135 degrees."""
    shape, angles = (S1_PX, S1_PX), np.arange(4) * math.pi / 4
    bank = np.array([cv2.getGaborKernel(shape, 1.0, a, 5.0, 0.7, math.pi / 2) for a in angles])
    return (2 * bank / np.abs(bank).sum(axis=(1, 2), keepdims=True)).astype(np.float32)


def c1(level: Floats, filters: Floats) -> Floats:
    """S1 and C1: filter a log image, rectify either way, and keep the largest nearby."""
    s1 = [cv2.filter2D(level, -1, each, borderType=cv2.BORDER_REPLICATE) for each in filters]
    pooled = [
        cv2.dilate(signed, _POOL)[::CELL_PX, ::CELL_PX] for each in s1 for signed in (each, -each)
    ]
    return np.sqrt(np.maximum(np.array(pooled, np.float32), 0) + np.float32(_FAINTEST / 2))


def patches(maps: Floats) -> Floats:
    """Return every S2 field, less its mean: (rows, columns, CHANNELS * PART * PART)."""
    fields = np.lib.stride_tricks.sliding_window_view(maps, (CHANNELS, PART, PART))[0]
    flat = fields.reshape(*fields.shape[:2], -1)
    return flat - flat.mean(axis=2, keepdims=True)


def s2(maps: Floats, prototypes: Floats) -> Floats:
    """Return each field's correlation with each prototype, which has no mean and a length of 1.

    Between unit vectors this orders fields as the Gaussian tuning of the original model does.
    """
    _, rows, columns = maps.shape
    mean, square = (
        cv2.boxFilter(each.mean(axis=0), -1, (PART, PART), anchor=(0, 0))
        for each in (maps, maps * maps)
    )
    variance = np.maximum(square - mean * mean, 0) + np.float32(_FAINTEST / 16)
    stride = columns + WIDTH
    padded = np.zeros((CHANNELS * rows, stride), np.float32)
    padded[:, :columns] = maps.reshape(-1, columns)
    gain = np.zeros((rows, stride), np.float32)
    gain[:, :columns] = 1 / np.sqrt(variance * prototypes.shape[1])
    weights = np.pad(prototypes, ((0, -len(prototypes) % 8), (0, 0)))
    products = _products(padded, weights, gain).reshape(len(weights), -1, stride)
    return products[: len(prototypes), :, : columns - PART + 1]


@kernel
def _products(maps: Floats, weights: Floats, gain: Floats) -> Floats:
    """Eight prototypes at eight places at once, which keeps the sums in registers."""
    height, stride = gain.shape
    rows = height - PART + 1
    out = np.empty((len(weights) * rows, stride), np.float32)
    for first in range(0, len(weights), 8):
        w = weights[first : first + 8]
        for y in range(rows):
            for x in range(0, stride - WIDTH - PART + 1, WIDTH):
                a = b = c = d = e = f = g = h = zeros()
                for channel in range(CHANNELS):
                    for dy in range(PART):
                        for dx in range(PART):
                            tap = np.uint32((channel * PART + dy) * PART + dx)
                            v = load(maps, channel * height + y + dy, x + dx)
                            a, b = a + v * w[0, tap], b + v * w[1, tap]
                            c, d = c + v * w[2, tap], d + v * w[3, tap]
                            e, f = e + v * w[4, tap], f + v * w[5, tap]
                            g, h = g + v * w[6, tap], h + v * w[7, tap]
                for index, lanes in enumerate((a, b, c, d, e, f, g, h)):
                    store(out, (first + index) * rows + y, x, lanes * load(gain, y, x))
    return out


def c2(responses: Floats, slide: int) -> Floats:
    """Keep the largest response within a cell up or down, and `slide` cells sideways."""
    count, rows, columns = responses.shape
    stacked = np.full((count, rows + 1, columns), -1, np.float32)  # a row apart, for one call
    stacked[:, :rows] = responses
    pooled = cv2.dilate(stacked.reshape(-1, columns), np.ones((3, 2 * slide + 1), np.uint8))
    return np.asarray(pooled, np.float32).reshape(stacked.shape)[:, :rows]


@kernel
def view_tuned(pooled: Floats, afferents: Ints, tuning: Floats) -> Floats:
    """Return one view-tuned unit's response, centred on each C2 cell.

    An afferent is a prototype and its offset in rows and columns. Its `tuning` is a weight, its
    response to clutter, which counts as 0, and that to the picture, which counts as 1.
    An object that is partly out of view is judged by the rest, with a handicap.
    """
    _, rows, columns = pooled.shape
    evidence, seen = np.zeros((2, rows, columns), np.float32)
    for index in range(len(afferents)):
        prototype, dy, dx = afferents[index]
        weight, chance, best = tuning[index]
        scale, left, right = weight / (best - chance), max(-dx, 0), min(columns - dx, columns)
        for y in range(max(-dy, 0), min(rows - dy, rows)):
            for x in range(left, right):
                at = np.uint32(x)
                evidence[y, at] += (pooled[prototype, y + dy, np.uint32(x + dx)] - chance) * scale
                seen[y, at] += weight
    return evidence / np.sqrt(seen + np.float32(1e-3))
