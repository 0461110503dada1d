"""Events that tests make for themselves, and slow, obvious encoders for them."""

import struct

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ros2_vistars.core.records import EventArray, Events
from ros2_vistars.core.spikes import from_columns

SIZE = (346, 260)
PACKET = "event_camera_msgs/msg/EventPacket"
CLOUD = "sensor_msgs/msg/PointCloud2"
PACKET_FIELDS = """\
std_msgs/Header header
uint32 height
uint32 width
uint64 seq
uint64 time_base
string encoding
bool is_bigendian
uint8[] events
"""


def scattered(count, start_us=5000, span_us=200_000, size=SIZE, seed=0):
    rng = np.random.default_rng(seed)
    t_us = start_us + np.sort(rng.integers(span_us, size=count))
    return from_columns(t_us, *(rng.integers(side, size=count) for side in (*size, 2)))


def rows(spikes):
    return list(zip(*(column.tolist() for column in spikes), strict=True))


def window(spikes, index, lens=None, size=SIZE, heard=True):
    return Events(
        0.05 * (index + 1), 0.05, 50_000 * (index + 1), *size, EventArray(*spikes), lens, heard
    )


def encoded(encoding, spikes, base_us=0):
    return b"".join(_ENCODERS[encoding](t - base_us, x, y, on) for t, x, y, on in rows(spikes))


_ENCODERS = {
    "evt3": lambda t, x, y, on: struct.pack(
        "<4H", 0x8000 | t >> 12 & 0xFFF, 0x6000 | t & 0xFFF, y, 0x2000 | on << 11 | x
    ),
    "evt2": lambda t, x, y, on: struct.pack(
        "<2I", 8 << 28 | t >> 6 & 0xFFFFFFF, on << 28 | (t & 63) << 22 | x << 11 | y
    ),
    "evt21": lambda t, x, y, on: struct.pack(
        "<4I",
        *(0, 8 << 28 | t >> 6 & 0xFFFFFFF),
        *(1 << x % 32, on << 28 | (t & 63) << 22 | x // 32 * 32 << 11 | y),
    ),
    "libcaer_cmp": lambda t, x, y, on: struct.pack(
        "<4H", t >> 12, 0x1000 | t & 0xFFF, 0x2000 | x, 0x3000 | on << 11 | y
    ),
    "libcaer": lambda t, x, y, on: struct.pack("<Ii", x << 17 | y << 2 | on << 1 | 1, t % 2**31),
    "mono": lambda t, x, y, on: struct.pack("<Q", on << 63 | y << 48 | x << 32 | t * 1000 % 2**32),
}


class Messages:
    """Serialises with rosbags, from the drivers' own definitions."""

    def __init__(self, ros1=False):
        self.ros1 = ros1
        self.store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
        time = "time" if ros1 else "builtin_interfaces/Time"
        for text, name in (
            (PACKET_FIELDS, PACKET),
            (f"uint16 x\nuint16 y\n{time} ts\nbool polarity", "dvs_msgs/msg/Event"),
            (
                "std_msgs/Header header\nuint32 height\nuint32 width\ndvs_msgs/Event[] events",
                "dvs_msgs/msg/EventArray",
            ),
        ):
            self.store.register(get_types_from_msg(text, name))

    def packet(self, stamp_us, encoding, data, seq=0, base_us=0, frame="cam"):
        fields = (*SIZE[::-1], seq, base_us * 1000, encoding, False, np.frombuffer(data, np.uint8))
        return self._bytes(PACKET, stamp_us, frame, *fields)

    def array(self, stamp_us, spikes, frame="cam"):
        event = self.store.types["dvs_msgs/msg/Event"]
        events = [event(x, y, self._time(t), bool(on)) for t, x, y, on in rows(spikes)]
        return self._bytes("dvs_msgs/msg/EventArray", stamp_us, frame, *SIZE[::-1], events)

    def cloud(self, stamp_us, spikes, frame="cam", names="xytp", align=False):
        kinds = zip(names, ("<u2", "<u2", "<u4", "u1"), strict=True)
        points = np.zeros(len(spikes.x), np.dtype(list(kinds), align=align))
        for name, column in zip(
            names, (*spikes[1:3], spikes.t_us - stamp_us, spikes.on), strict=True
        ):
            points[name] = column
        field = self.store.types["sensor_msgs/msg/PointField"]
        fields = [field(*each, 1) for each in zip(names, (0, 2, 4, 8), (4, 4, 6, 2), strict=True)]
        rest = (fields, False, points.itemsize, points.nbytes, points.view(np.uint8), True)
        return self._bytes(CLOUD, stamp_us, frame, 1, len(points), *rest)

    def _time(self, t_us):
        return self.store.types["builtin_interfaces/msg/Time"](t_us // 10**6, t_us % 10**6 * 1000)

    def _bytes(self, msgtype, stamp_us, frame, *fields):
        header = self.store.types["std_msgs/msg/Header"](
            *[0] * self.ros1, self._time(stamp_us), frame
        )
        serialize = self.store.serialize_ros1 if self.ros1 else self.store.serialize_cdr
        return bytes(serialize(self.store.types[msgtype](header, *fields), msgtype))
