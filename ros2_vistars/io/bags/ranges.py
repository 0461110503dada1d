"""A bag's laser scans, as the range straight ahead. Only `vistars compare` reads them."""

import math
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.errors import RecordingError
from ros2_vistars.io.bags.storage import Bag
from ros2_vistars.io.messages import stamp_s

_SCAN = "sensor_msgs/msg/LaserScan"
_BEHIND_AXLE_M = 0.032  # a Burger's lidar


def ranges_ahead(path: Path, half_width_m: float) -> Doubles:
    """Return rows of a stamp, and how far ahead of the axle the robot's lane is first blocked."""
    rows = []
    with ExitStack() as stack:
        bag = Bag(path, stack)
        scans = [t for t in bag.topics if t.msgtype == _SCAN and "vistars/" not in t.name]
        usual = sorted(scans, key=lambda topic: (not topic.name.endswith("scan"), len(topic.name)))
        for raw in bag.messages(usual[:1]) if usual else ():
            with suppress(RecordingError):
                scan = bag.parse(raw)
                rows.append((stamp_s(scan.header), _ahead_m(scan, half_width_m)))
    return np.array(sorted(rows), float).reshape(-1, 2)


def _ahead_m(scan: Any, half_width_m: float) -> float:
    ranges_m = np.asarray(scan.ranges, float)
    valid = np.isfinite(ranges_m) & (ranges_m > scan.range_min) & (ranges_m <= scan.range_max)
    bearings_rad = scan.angle_min + scan.angle_increment * np.flatnonzero(valid)
    points = ranges_m[valid] * np.exp(1j * bearings_rad)
    in_lane = points.real[(points.real > 0) & (np.abs(points.imag) < half_width_m)]
    return float(in_lane.min()) - _BEHIND_AXLE_M if len(in_lane) else math.nan
