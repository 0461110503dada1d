"""Sharing evidence between neighbouring rays."""

import numpy as np

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.lanes import WIDTH, load, load_down, maximum, store, zeros
from ros2_vistars.stages.segmentation.polar import RAYS

MARGIN = 16  # a padded line has this many zeros to each side of its rays
PADDED = RAYS + 2 * MARGIN

_KEPT = np.float32(0.98)  # the share of what is filled in that passes to the next ray
_SLANTED = 0.93  # and of that, the share that passes to the next range too


@inlined
def pool(padded: Floats, line: int, reach: int, out: Floats, row: int) -> None:
    """Average a padded line over `reach` neighbours to each side, into a row of `out`."""
    for ray in range(0, RAYS, WIDTH):
        summed = zeros()
        for shift in range(-reach, reach + 1):
            summed += load(padded, line, MARGIN + ray + shift)
        store(out, row, ray, summed * (1 / (2 * reach + 1)))


@inlined
def spread(padded: Floats, reach: float, out: Floats) -> None:
    """Share each padded line among the rays within `reach`, less the farther they are."""
    span = min(int(reach), MARGIN)
    for line in range(len(out)):
        for ray in range(0, RAYS, WIDTH):
            summed = load(padded, line, MARGIN + ray)
            for shift in range(1, span + 1):
                pair = load(padded, line, MARGIN + ray - shift) + load(
                    padded, line, MARGIN + ray + shift
                )
                summed += pair * (1 - shift / reach)
            store(out, line, ray, summed)


@kernel
def fill_in(values: Floats, borders: Floats, out: Floats, feature: int) -> None:
    """Spread (feet, RAYS) sideways until a border stops it: from the right, and from the left.

    A blank surface has flow and feet only at its ends, and takes its range from them, as surfaces
    are filled in between boundaries in ViSTARS. `borders` is from 0 to 1 on each ray. The two
    results become `feature` and the next of `out` (feet, features, RAYS).
    """
    feet = len(values)
    filled = np.zeros((2 * RAYS, feet + 2), np.float32)
    for step in range(1, RAYS):
        for side in range(2):
            before = RAYS - step if side else step - 1
            last, kept = side * RAYS + before, _KEPT * (1 - borders[before])
            for foot in range(0, feet, WIDTH):
                nearer, farther = load(filled, last, foot), load(filled, last, foot + 2)
                slanted = maximum(nearer, farther) * _SLANTED
                level, source = load(filled, last, foot + 1), load_down(values, foot, before)
                passed = maximum(level, slanted) * kept
                passed = maximum(source, passed)
                store(filled, last + 1 - 2 * side, foot + 1, passed)
    for foot in range(feet):
        for side in range(2):
            for ray in range(RAYS):
                out[foot, feature + side, ray] = filled[side * RAYS + ray, foot + 1]
