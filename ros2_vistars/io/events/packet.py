"""What every source of events gives, and how large its sensor is."""

import math
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.camera import Lens
from ros2_vistars.core.errors import RecordingError
from ros2_vistars.core.records import EventArray
from ros2_vistars.stages.ingest.settings import EventsSettings

Size = tuple[int, int]

DAVIS346: Size = (346, 260)
LARGEST_SIDE_PX = 4096  # three times the widest sensor that is sold
_SMALLEST_SIDE_PX = 16  # a smaller size comes from a damaged header
# fmt: off
_SENSORS = (
    (128, 128), (240, 180), (304, 240), (320, 240), DAVIS346, (320, 320), (480, 360),
    (640, 480), (1280, 720), (1280, 800), (1280, 960),
)
# fmt: on
_STRAYS = 0.02  # of events that may lie outside a guessed sensor
_ENOUGH_TO_GUESS = 5000  # events, which would reach the sides of any sensor


class Packet(NamedTuple):
    """Some events, as one message or one read of a file holds them."""

    spikes: EventArray
    size: Size | None = None
    stamp_s: float = math.nan  # on ROS's clock
    own_clock: bool = False  # the events are timed by the sensor, and `stamp_s` is their arrival
    lost: int = 0  # packets missing just before this one


def checked_size(width: int, height: int) -> Size | None:
    """Return a size that a message or a header claims, or None if it claims none."""
    if not width or not height:
        return None
    if min(width, height) < _SMALLEST_SIDE_PX or max(width, height) > LARGEST_SIDE_PX:
        raise RecordingError(
            f"the sensor is said to be {width}x{height}: sides of {_SMALLEST_SIDE_PX} to "
            f"{LARGEST_SIDE_PX} pixels can be read, so check the driver or copy the file again"
        )
    return width, height


def told_size(settings: EventsSettings, lens: Lens | None) -> Size | None:
    """Return the size that the user's settings give, or else that of a calibration."""
    told = checked_size(settings.width, settings.height)
    return (lens.width, lens.height) if lens and not told else told


def guess_size(spikes: EventArray, at_least: Size = (0, 0)) -> Size:
    """Return the smallest sensor on the market that holds nearly all of these events."""
    sane = (spikes.x < LARGEST_SIDE_PX) & (spikes.y < LARGEST_SIDE_PX)
    x, y = spikes.x[sane], spikes.y[sane]
    if not len(x):
        return at_least if at_least[0] else DAVIS346
    for width, height in (at_least, *_SENSORS):
        inside = (x < width) & (y < height)
        if np.mean(inside) >= 1 - _STRAYS and width >= at_least[0] and height >= at_least[1]:
            reached = x[inside].max() > 0.9 * width or y[inside].max() > 0.9 * height
            if reached or len(x) < _ENOUGH_TO_GUESS or (width, height) == at_least:
                return width, height
            break
    least = np.maximum(at_least, _SMALLEST_SIDE_PX).tolist()
    return max(int(x.max()) + 1, least[0]), max(int(y.max()) + 1, least[1])
