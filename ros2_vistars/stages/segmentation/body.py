"""Learning which part of the view is the robot itself, such as a bumper or a cable."""

import numpy as np

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.jit import kernel
from ros2_vistars.stages.segmentation import channels, polar
from ros2_vistars.stages.segmentation.polar import FEET, RAYS, ROWS

_BELIEVED = 2.5  # the count at which a cell is taken to be the body
_CERTAIN = 8.0  # the most that is counted, so that a wrong belief is soon undone
_HIGHEST_ROW = FEET[-1] + 12  # the body is taken to stay under a dip of about 0.17
_OUTLINE_ROWS = 1  # the body's outline blurs this far above the cells that show it
_COUNT_PER_RAD = 3.0  # so an outline is believed once it has kept its place through about 50 deg
_OUTLINE_STEP = 0.1  # the least step in brightness across an outline, as a share of their sum
_MISSED = 5.0  # a look without the outline undoes this many with it


class OwnBody:
    """The body stands still in the picture, and reaches the bottom of the view.

    It shows by flow that is still while the floor there would flow. A lamp's reflection can stand
    still too, but floor flows between it and the bottom. A body with no texture shows by its
    outline, which keeps its place while the robot turns.
    """

    def __init__(self) -> None:
        self._counts = np.zeros((2, ROWS, RAYS), np.float32)  # by flow, and by outline

    def hide(self, planes: Floats, picture: Floats, turn_rad: float) -> Floats:
        """Learn from the flow channels of `planes`, and mark the body as unseen in the picture.

        Return the body's top row on each ray, or ROWS where there is none.
        """
        return _hide(self._counts, planes, picture, _COUNT_PER_RAD * abs(turn_rad))


@kernel
def _hide(counts: Floats, planes: Floats, picture: Floats, turned: float) -> Floats:
    fixed, on_floor = planes[channels.FIXED], planes[channels.ON_FLOOR]
    seen, grey, tops = picture[polar.SEEN], picture[polar.GREY], np.empty(RAYS, np.float32)
    for ray in range(RAYS):
        top, floor_beneath = ROWS, 0.0
        for row in range(ROWS - 1, _HIGHEST_ROW, -1):
            by_flow = fixed[row, ray] - on_floor[row, ray] - floor_beneath
            here, above = grey[row, ray], grey[row - 2, ray]
            is_outline = seen[row, ray] and abs(here - above) > _OUTLINE_STEP * (here + above)
            by_outline = (turned if is_outline else -_MISSED * turned) - floor_beneath
            floor_beneath += on_floor[row, ray] / 2
            for way, change in enumerate((by_flow, by_outline)):
                counts[way, row, ray] = min(max(counts[way, row, ray] + change, 0.0), _CERTAIN)
                if counts[way, row, ray] > _BELIEVED:
                    top = row - _OUTLINE_ROWS
        for row in range(top, ROWS):
            seen[row, ray] = 0.0
        tops[ray] = top
    return tops
