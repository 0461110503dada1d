"""Sharing evidence between neighbouring rays."""

import numpy as np

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.stages.segmentation.polar import RAYS

_KEPT = np.float32(0.98)  # the share of what is filled in that passes to the next ray
_SLANTED = np.float32(0.93)  # and of that, the share that passes to the next range too


@inlined
def pool(line: Floats, reach: int, sums: Floats, out: Floats) -> None:
    """Average a line of rays over `reach` neighbours to each side. `sums` is room to work in."""
    running = np.float32(0)
    for i in range(RAYS + 2 * reach):
        sums[i] = running
        running += line[i - reach] if reach <= i < RAYS + reach else np.float32(0)
    sums[RAYS + 2 * reach] = running
    for ray in range(RAYS):
        out[ray] = (sums[ray + 2 * reach + 1] - sums[ray]) * np.float32(1 / (2 * reach + 1))


@kernel
def fill_in(values: Floats, borders: Floats) -> Floats:
    """Spread (feet, RAYS) sideways until a border stops it. Return it from the right and the left.

    A blank surface has flow and feet only at its ends, and takes its range from them, as surfaces
    are filled in between boundaries in ViSTARS. `borders` is from 0 to 1 on each ray.
    """
    feet = len(values)
    by_ray = np.zeros((RAYS, feet + 2), np.float32)
    by_ray[:, 1:-1] = values.T
    filled = np.zeros((2, RAYS, feet + 2), np.float32)
    for side in range(2):
        for step in range(1, RAYS):
            ray = RAYS - 1 - step if side else step
            before = ray + 1 if side else ray - 1
            passed, out, source = filled[side, before], filled[side, ray], by_ray[before]
            kept = _KEPT * (1 - borders[before])
            for foot in range(1, feet + 1):
                slanted = _SLANTED * max(passed[foot - 1], passed[foot + 1])
                out[foot] = max(source[foot], kept * max(passed[foot], slanted))
    return filled[:, :, 1:-1].transpose(2, 0, 1).copy()
