"""Counting a recording's events."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ros2_vistars.io.events.packet import Packet, Size, guess_size


@dataclass
class Census:
    """The sums of x and y are checksums, for comparing one decoder with another."""

    events: int = 0
    on_events: int = 0
    outside_events: int = 0
    lost_packets: int = 0
    sum_x: int = 0
    sum_y: int = 0
    duration_s: float = 0.0
    width: int = 0
    height: int = 0


def take_census(packets: Iterable[Packet], told: Size | None = None) -> Census:
    """Count packets. `told` is the sensor's size, for those that do not say."""
    census, ends_us = Census(), []
    for packet in packets:
        t_us, x, y, on = packet.spikes
        census.lost_packets += packet.lost
        size = packet.size or told
        if not len(t_us):
            continue
        width, height = size or guess_size(packet.spikes, (census.width, census.height))
        census.width, census.height = width, height
        census.events += len(t_us)
        census.on_events += int(np.count_nonzero(on))
        census.outside_events += int(np.count_nonzero((x >= width) | (y >= height)))
        census.sum_x += int(x.sum(dtype=np.int64))
        census.sum_y += int(y.sum(dtype=np.int64))
        ends_us += [int(t_us.min()), int(t_us.max())]
        ends_us = [min(ends_us), max(ends_us)]
    census.duration_s = (ends_us[1] - ends_us[0]) / 1e6 if ends_us else 0.0
    return census
