"""Reading textures in batches, whose arithmetic the compiler vectorises."""

import math
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats, Ints
from ros2_vistars.core.jit import inlined, kernel


class Batch(NamedTuple):
    """Texture reads: the caller fills `tiles`, and `read` fills `values` from -1 to 1."""

    tiles: Floats  # (2, n)
    values: Floats
    corners: np.ndarray  # (4, n) scratch


@kernel
def new_batch(size: int) -> Batch:
    """Return room for this many reads."""
    tiles, corners = np.empty((2, size), np.float32), np.empty((4, size), np.uint32)
    return Batch(tiles, np.zeros(size, np.float32), corners)


@inlined
def mip_level(size: int, pixel_tiles: float) -> tuple[int, int]:
    """Return the start and size of the level of a blur stack that suits a pixel this wide."""
    level = int(3 * math.log2(min(max(pixel_tiles * size, 1.0), size)) + 0.5)
    small = size >> level // 3
    return 4 * (size * size - small * small) + level % 3 * small * small, small


@inlined
def read(stacks: Bytes, levels: Ints, first: int, last: int, batch: Batch) -> None:
    """Interpolate between four texels, which wrap round. `levels` (2, n) are from `mip_level`."""
    us, vs = batch.tiles[0, first:last], batch.tiles[1, first:last]
    starts, sizes, values = levels[0, first:], levels[1, first:], batch.values[first:]
    corners, half, count = batch.corners, np.float32(0.5), last - first
    for at in range(count):
        size = sizes[at]
        x, y = us[at] * np.float32(size) - half, vs[at] * np.float32(size) - half
        left, low = np.int32(np.floor(x)), np.int32(np.floor(y))
        us[at], vs[at] = x - np.floor(x), y - np.floor(y)
        corners[0, at] = starts[at] + (low & size - 1) * size + (left & size - 1)
        corners[1, at] = starts[at] + (low + 1 & size - 1) * size + (left & size - 1)
        corners[2, at] = (left + 1 & size - 1) - (left & size - 1)
    for at in range(count):
        below, above, right = corners[0, at], corners[1, at], corners[2, at]
        corners[0, at], corners[1, at] = stacks[below], stacks[np.uint32(below + right)]
        corners[2, at], corners[3, at] = stacks[above], stacks[np.uint32(above + right)]
    for at in range(count):
        a, b = np.float32(np.int32(corners[0, at])), np.float32(np.int32(corners[1, at]))
        c, d = np.float32(np.int32(corners[2, at])), np.float32(np.int32(corners[3, at]))
        a, c = a + (b - a) * us[at], c + (d - c) * us[at]
        values[at] = (a + (c - a) * vs[at]) / np.float32(127.5) - np.float32(1)
