"""The record of what looms in the robot's path."""

import math
from typing import NamedTuple


class Looming(NamedTuple):
    """Time to contact, read from the flow with no map and no segmentation."""

    ttc_s: float = math.nan  # from the camera to the nearest thing straight ahead; NaN if unknown
    speed_limit_m_s: float = math.inf  # the brake: drive forward no faster than this
    is_own_growth: bool = False  # `ttc_s` is from the thing's own growth, so it holds for a mover
