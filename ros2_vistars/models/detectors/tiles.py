"""What every detector looks at: normalised contrast, cut into one tile for each cell of the grid.

Tiles are stacked into one image, (cells * SIDE, SIDE). Each is a patch with a margin for filters.
"""

import math

import cv2
import numpy as np

from ros2_vistars.core.arrays import Floats, Ints
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.lanes import WIDTH, Lanes, load, store, total, zeros

PATCH = WIDTH
MARGIN = 2  # pixels round a patch, which the filters reach into
SIDE = PATCH + 2 * MARGIN
BORDER = 4  # round a contrast image, so that every tile lies inside it

_USUAL_CONTRAST = 6.0  # in the log image's units
_POOL_PX = (9, 9)  # the square whose contrast divides a pixel's
_SAME_PX = 0.7  # a guess this near to the best so far is not tried
_CLEARLY_BETTER = 1.25  # a later guess must have a smaller error by this factor


def contrast(level: Floats, centre_px: float, surround_px: int, normalisation: float) -> Floats:
    """Return centre less surround, divided by the contrast nearby. It is about 1 in size."""
    centre = cv2.GaussianBlur(level, (5, 5), centre_px)
    box = 2 * surround_px + 1
    band = centre - cv2.blur(centre, (box, box))
    pool = (
        normalisation * cv2.blur(band * band, _POOL_PX) + (1 - normalisation) * _USUAL_CONTRAST**2
    )
    return np.asarray(band / np.sqrt(pool), np.float32)


def bordered(image: Floats) -> Floats:
    """Return the image with the border that `cut` and `best_guess` expect."""
    wider = cv2.copyMakeBorder(image, BORDER, BORDER, BORDER, BORDER, cv2.BORDER_REPLICATE)
    return np.asarray(wider, np.float32)


def corners(shape: tuple[int, ...], rows: int, columns: int) -> Ints:
    """Return each patch's left and top (cells, 2) in the bordered image, as `match` lays them."""
    top, left = (
        (np.linspace(0, side - PATCH - 2, count) + 1.5 + BORDER).astype(np.int32)
        for side, count in zip(shape, (rows, columns), strict=True)
    )
    return np.stack([np.tile(left, rows), np.repeat(top, columns)], axis=1)


@inlined
def _place(image: Floats, x: float, y: float, side: int) -> tuple[int, int, float, float]:
    """Return a square's corner, kept inside the image, as whole pixels and their fractions."""
    x = min(x, image.shape[1] - side - 1.0) if x > 0 else 0.0
    y = min(y, image.shape[0] - side - 1.0) if y > 0 else 0.0
    return int(x), int(y), x - int(x), y - int(y)


@inlined
def _across(image: Floats, row: int, left: int, share: float) -> Lanes:
    here = load(image, row, left)
    return here + (load(image, row, left + 1) - here) * share


@kernel
def cut(image: Floats, corners_px: Ints, flow_px: Floats) -> Floats:
    """Return the tiles of an image that has been carried along by each cell's flow (cells, 2)."""
    tiles = np.empty((len(corners_px) * SIDE, SIDE), np.float32)
    for cell in range(len(corners_px)):
        x = corners_px[cell, 0] - MARGIN - flow_px[cell, 0]
        y = corners_px[cell, 1] - MARGIN - flow_px[cell, 1]
        left, top, right, down = _place(image, x, y, SIDE)
        for column in (0, SIDE - WIDTH):
            above = _across(image, top, left + column, right)
            for row in range(SIDE):
                below = _across(image, top + row + 1, left + column, right)
                store(tiles, cell * SIDE + row, column, above + (below - above) * down)
                above = below
    return tiles


@inlined
def _mismatch(image: Floats, x: float, y: float, tiles: Floats, cell: int) -> float:
    left, top, right, down = _place(image, x, y, PATCH)
    squares, above = zeros(), _across(image, top, left, right)
    for row in range(PATCH):
        below = _across(image, top + row + 1, left, right)
        gap = above + (below - above) * down - load(tiles, cell * SIDE + MARGIN + row, MARGIN)
        squares, above = squares + gap * gap, below
    return total(squares)


@kernel
def best_guess(image: Floats, corners_px: Ints, tiles: Floats, guesses_px: Floats) -> Floats:
    """Return each cell's first guess (guesses, cells, 2), unless another fits clearly better."""
    best_px = guesses_px[0].copy()
    for cell in range(len(corners_px)):
        least = math.inf
        for index in range(len(guesses_px)):
            u, v = guesses_px[index, cell, 0], guesses_px[index, cell, 1]
            if index and abs(u - best_px[cell, 0]) + abs(v - best_px[cell, 1]) < _SAME_PX:
                continue
            error = _mismatch(image, corners_px[cell, 0] - u, corners_px[cell, 1] - v, tiles, cell)
            if error * _CLEARLY_BETTER < least:
                least, best_px[cell, 0], best_px[cell, 1] = error, u, v
    return best_px
