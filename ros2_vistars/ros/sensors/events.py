"""The live event camera: whichever message type is on `events`, taken as raw bytes."""

import pkgutil

from rclpy.node import Node

from ros2_vistars.core.camera import Lens
from ros2_vistars.core.errors import VistarsError
from ros2_vistars.core.records import Events
from ros2_vistars.io.events.codecs import load_decoders
from ros2_vistars.io.events.messages import CLOUD, PACKETS, TYPES, MessageDecoder
from ros2_vistars.io.events.windows import LiveWindows
from ros2_vistars.ros import cdr, names
from ros2_vistars.ros.inbox import MatchedInbox
from ros2_vistars.stages.ingest.settings import EventsSettings

_DEPTHS = {CLOUD: 100}  # others come as often as every millisecond
_MOST_BYTES = 12_000_000  # decoded at once; older packets are dropped, so a backlog cannot last


class EventFeed:
    """Follows the topic's publisher. While there is one, silence gives empty windows."""

    def __init__(self, node: Node, settings: EventsSettings) -> None:
        self._node = node
        self.name = node.resolve_topic_name(names.EVENTS)
        self.inbox: MatchedInbox | None = None
        self.ever_heard = False
        self.gathering = False  # part of a window has just come
        self.problem = self.frame_id = ""
        self._msgtype = ""
        self._decoder = MessageDecoder(CLOUD)
        self.configure(settings)

    def configure(self, settings: EventsSettings) -> None:
        """Take on the `events.*` settings."""
        self._windows = LiveWindows(settings)

    def match(self) -> None:
        """Subscribe to the type that is published, or unsubscribe if none is."""
        offered = {info.topic_type for info in self._node.get_publishers_info_by_topic(self.name)}
        msgtype = self._msgtype if self._msgtype in offered else min(offered, default="")
        if msgtype != self._msgtype:
            self.close()
            self._open(msgtype)
        if self.inbox:
            self.inbox.match()

    def take(self, clock_s: float, lens: Lens | None) -> Events | None:
        """Return a window if one is due. `clock_s` times the empty ones."""
        if self.inbox is None:
            return None
        self._windows.lens = lens
        messages = self.inbox.take_raw()
        dropped, size = 0, sum(map(len, messages))
        while size > _MOST_BYTES and dropped < len(messages) - 1:
            dropped, size = dropped + 1, size - len(messages[dropped])
        lost = 0 if self._msgtype in PACKETS else dropped  # a packet's `seq` shows its loss
        for message in messages[dropped:]:
            try:
                packet = self._decoder(message)
            except VistarsError as error:
                self.problem, lost = str(error), lost + (self._msgtype not in PACKETS)
            else:
                self._windows.add(packet._replace(lost=packet.lost + lost))
                self.problem, self.ever_heard, lost = "", True, 0
        if messages:
            self.frame_id = cdr.frame_id(messages[-1])
        window = None if self.problem else self._windows.take(clock_s)
        self.gathering = bool(messages) and window is None
        return window

    def advice(self) -> str:
        """Say what to do about there being no events."""
        if self.problem or self._msgtype:
            return self.problem or "check its driver and the clock"
        found = self.elsewhere()
        return "start the camera's driver" + (f", or add {found}" if found else "")

    def elsewhere(self) -> str:
        """Return the remapping that would reach an event camera on another topic, if one is."""
        found = [
            topic
            for topic, kinds in self._node.get_topic_names_and_types()
            if {*kinds} & {*TYPES} - {CLOUD} and self._node.count_publishers(topic)
        ]
        return f"--ros-args -r {names.EVENTS}:={min(found)}" if found else ""

    def close(self) -> None:
        """Unsubscribe."""
        if self.inbox:
            self.inbox.close()
        self.inbox, self._msgtype, self.problem, self.gathering = None, "", "", False

    def _open(self, msgtype: str) -> None:
        self._msgtype, self._decoder = msgtype, MessageDecoder(msgtype)
        if msgtype not in TYPES:
            self.problem = msgtype and f"it is a {msgtype}: publish EventPacket or PointCloud2"
            return
        package, _, name = msgtype.split("/")
        try:
            kind = pkgutil.resolve_name(f"{package}.msg:{name}")
        except (ImportError, AttributeError):
            self.problem = f"its type is {msgtype}: install {package}, and source it"
            return
        if msgtype in PACKETS:
            load_decoders()
        self.inbox = MatchedInbox(self._node, (kind,), names.EVENTS, _DEPTHS.get(msgtype, 1000))
