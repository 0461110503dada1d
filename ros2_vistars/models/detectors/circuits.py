"""The four elementary motion detectors.

Each takes the tiles of a `delayed` and a `direct` image, and returns opponent signals
(cells, channels), averaged over each patch. Motion to the right or downwards is positive.
`span` is the distance between two inputs of one detector, at most `MARGIN`.
"""

import numpy as np

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.lanes import Lanes, load, positive, total, zeros
from ros2_vistars.models.detectors.tiles import MARGIN, PATCH, SIDE

_AREA = PATCH * PATCH
_AXES = ((1, 0), (0, 1))  # steps along x and y
_ORIENTATIONS = ((1, 0), (0, 1), (1, 1), (-1, 1))  # and the two diagonals


@kernel
def gradient(delayed: Floats, direct: Floats, span: int) -> Floats:
    """The change in time, times the slope in space."""
    signals = np.empty((len(direct) // SIDE, 2), np.float32)
    for cell in range(len(signals)):
        for axis, (right, down) in enumerate(_AXES):
            dx, dy, pooled = span * right, span * down, zeros()
            for y in range(cell * SIDE + MARGIN, cell * SIDE + MARGIN + PATCH):
                slope = load(direct, y + dy, MARGIN + dx) - load(direct, y - dy, MARGIN - dx)
                pooled += slope * (load(delayed, y, MARGIN) - load(direct, y, MARGIN))
            signals[cell, axis] = total(pooled) / (2 * span * _AREA)
    return signals


@inlined
def _multiplied(early: Lanes, late: Lanes, weights: tuple[float, float, float]) -> Lanes:
    """One arm of a correlator. With weights of 1, 1 and 0 it is `early * late`."""
    off, crossed, third_order = weights
    early_on, late_on = positive(early), positive(late)
    early_off, late_off = early_on - early, late_on - late
    alike = early_on * late_on + early_off * late_off * off
    unlike = early_on * late_off + early_off * late_on
    return alike - unlike * crossed + early * late * (early + late) * third_order


@kernel
def reichardt(
    delayed: Floats, direct: Floats, span: int, weights: tuple[float, float, float]
) -> Floats:
    """Hassenstein and Reichardt's two mirrored multipliers, split into ON and OFF channels.

    `weights` are those of OFF with OFF, of ON with OFF, and of the third-order terms.
    """
    signals = np.empty((len(direct) // SIDE, 2), np.float32)
    for cell in range(len(signals)):
        for axis, (right, down) in enumerate(_AXES):
            back, on, pooled = span // 2, span - span // 2, zeros()
            for y in range(cell * SIDE + MARGIN, cell * SIDE + MARGIN + PATCH):
                y0, x0 = y - back * down, MARGIN - back * right
                y1, x1 = y + on * down, MARGIN + on * right
                pooled += _multiplied(load(delayed, y0, x0), load(direct, y1, x1), weights)
                pooled = pooled - _multiplied(load(delayed, y1, x1), load(direct, y0, x0), weights)
            signals[cell, axis] = total(pooled) / (2 * span * _AREA)
    return signals


@inlined
def _simple_cells(tiles: Floats, y: int, dx: int, dy: int) -> tuple[Lanes, Lanes]:
    """An even and an odd filter. The contrast is already blurred, so three taps make each."""
    behind, ahead = load(tiles, y - dy, MARGIN - dx), load(tiles, y + dy, MARGIN + dx)
    return load(tiles, y, MARGIN) - (behind + ahead) * 0.5, (ahead - behind) * 0.5


@kernel
def motion_energy(delayed: Floats, direct: Floats, span: int) -> Floats:
    """Adelson and Bergen's V1 complex cells at four orientations: preferred less null energy."""
    signals = np.empty((len(direct) // SIDE, len(_ORIENTATIONS)), np.float32)
    for cell in range(len(signals)):
        for channel, (right, down) in enumerate(_ORIENTATIONS):
            preferred = null = zeros()
            for y in range(cell * SIDE + MARGIN, cell * SIDE + MARGIN + PATCH):
                even, odd = _simple_cells(direct, y, span * right, span * down)
                was_even, was_odd = _simple_cells(delayed, y, span * right, span * down)
                a, b, c, d = even - was_odd, odd + was_even, even + was_odd, odd - was_even
                preferred, null = preferred + (a * a + b * b), null + (c * c + d * d)
            signals[cell, channel] = total(preferred - null) / (4 * span * _AREA)
    return signals


@inlined
def _vetoed(excitation: Lanes, inhibition: Lanes, veto: float) -> Lanes:
    """What an ON and an OFF subunit pass, each inhibited by its own polarity."""
    on, stop_on = positive(excitation), positive(inhibition)
    off, stop_off = on - excitation, stop_on - inhibition
    return positive(on - stop_on * veto) + positive(off - stop_off * veto)


@kernel
def barlow_levick(delayed: Floats, direct: Floats, span: int, veto: float) -> Floats:
    """Rectified excitation, less delayed inhibition from the side that null motion comes from."""
    signals = np.empty((len(direct) // SIDE, 2), np.float32)
    for cell in range(len(signals)):
        for axis, (right, down) in enumerate(_AXES):
            dx, dy, pooled = span * right, span * down, zeros()
            for y in range(cell * SIDE + MARGIN, cell * SIDE + MARGIN + PATCH):
                here = load(direct, y, MARGIN)
                pooled += _vetoed(here, load(delayed, y + dy, MARGIN + dx), veto)
                pooled = pooled - _vetoed(here, load(delayed, y - dy, MARGIN - dx), veto)
            signals[cell, axis] = total(pooled) / (2 * _AREA)
    return signals
