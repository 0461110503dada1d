"""Following each surface down its ray, from the contour at its top.

A blank surface has flow only at its contours. A rug or a shadow ends well below the horizon, at a
contour that flows as the floor does there. A wall's top flows at the range of its foot.
"""

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.lanes import WIDTH, Lanes, absolute, load, store, zeros
from ros2_vistars.stages.segmentation import channels as c
from ros2_vistars.stages.segmentation.polar import DIPS, HORIZON, RAYS, ROWS

_CLEAR_STEP = 0.22  # in log brightness and colour, over two rows: a surface's end
_CONTOUR_ROWS = 4  # a contour's own flow cells lie within this many rows, up to where it is found
_USEFUL_SD = 0.3  # flow that gives a range to this share of a cell's own is half way to being sure
_SAME_RANGE = 0.25  # ranges that differ by this share of a cell's own half agree
_FOOT_BELOW = 1.25  # these channels are read above a foot, which has this many times their dip


@inlined
def _step(flat: Floats, channel: int, row: int, ray: int) -> Lanes:
    change = load(flat, channel * ROWS + row, ray) - load(flat, channel * ROWS + row - 2, ray)
    return absolute(change)


@inlined
def _carried(
    flat: Floats, channel: int, row: int, ray: int, sum_above: Lanes, ends: Lanes
) -> Lanes:
    """Add a row to a surface's sum. Where the surface `ends`, start afresh from the contour's."""
    at_contour = zeros()
    for above in range(max(row - _CONTOUR_ROWS + 1, 0), row):
        at_contour += load(flat, channel * ROWS + above, ray)
    return sum_above + ends * (at_contour - sum_above) + load(flat, channel * ROWS + row, ray)


@inlined
def _agreement(difference: Lanes) -> Lanes:
    return 1 / (1 + difference * difference * (1 / _SAME_RANGE**2))


@kernel
def follow_surfaces(planes: Floats) -> None:
    """Fill in `TOP` and the three `SURFACE` channels, from the picture's and the flow's."""
    flat = planes.reshape(-1, RAYS)
    for ray in range(0, RAYS, WIDTH):
        top_dip, precision, weighted = zeros() + DIPS[0], zeros(), zeros()
        for row in range(2, ROWS):
            step = _step(flat, c.BRIGHTNESS, row, ray)
            step += _step(flat, c.REDNESS, row, ray) + _step(flat, c.BLUENESS, row, ray)
            step = step * step * step * step
            ends = step / (step + _CLEAR_STEP**4) * load(flat, c.SEEN * ROWS + row - 2, ray)
            top_dip += ends * (DIPS[row - 1] - top_dip)
            precision = _carried(flat, c.PRECISION, row, ray, precision, ends)
            weighted = _carried(flat, c.INVERSE_RANGE, row, ray, weighted, ends)

            dip = max(DIPS[row], DIPS[HORIZON + 2])
            top, measured = top_dip * (1 / dip), weighted / (precision * dip + 1e-6)
            sure = precision / (precision + 1 / (_USEFUL_SD * dip) ** 2)
            store(flat, c.TOP * ROWS + row, ray, top)
            store(flat, c.SURFACE_SURE * ROWS + row, ray, sure)
            store(
                flat, c.SURFACE_STANDS * ROWS + row, ray, sure * _agreement(measured - _FOOT_BELOW)
            )
            store(flat, c.SURFACE_LIES * ROWS + row, ray, sure * _agreement(measured - top))
