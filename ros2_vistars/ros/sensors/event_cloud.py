"""Events as a PointCloud2, the one standard type that can carry them."""

import array

import numpy as np
from sensor_msgs.msg import PointCloud2, PointField

from ros2_vistars.core.records import EventArray
from ros2_vistars.ros.convert import to_header

_POINT = np.dtype([("t", "<u4"), ("x", "<u2"), ("y", "<u2"), ("p", "u1")])
_FIELDS = [
    PointField(name=name, offset=offset, datatype=kind, count=1)
    for name, offset, kind in (
        ("t", 0, PointField.UINT32),
        ("x", 4, PointField.UINT16),
        ("y", 6, PointField.UINT16),
        ("p", 8, PointField.UINT8),
    )
]


def to_cloud(spikes: EventArray, start_us: int, start_s: float, frame: str) -> PointCloud2:
    """Return events from `start_us` on the camera's clock, which is `start_s` on ROS's."""
    points = np.empty(len(spikes.x), _POINT)
    points["t"] = np.maximum(spikes.t_us - start_us, 0)
    points["x"], points["y"], points["p"] = spikes.x, spikes.y, spikes.on
    return PointCloud2(
        header=to_header(start_s, frame),
        height=1,
        width=len(points),
        fields=_FIELDS,
        point_step=_POINT.itemsize,
        row_step=points.nbytes,
        data=array.array("B", points.tobytes()),
        is_dense=True,
    )
