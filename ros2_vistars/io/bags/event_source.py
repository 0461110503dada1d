"""A bag's event camera as a source of windows, each with its lens and its odometry."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ros2_vistars.core.camera import Lens
from ros2_vistars.core.errors import RecordingError
from ros2_vistars.core.records import Events
from ros2_vistars.core.spikes import room_for
from ros2_vistars.io.bags import topics
from ros2_vistars.io.bags.pairing import Arrival
from ros2_vistars.io.bags.salvage import Raw
from ros2_vistars.io.bags.source import BagSource
from ros2_vistars.io.bags.storage import Bag, Topic
from ros2_vistars.io.events.messages import CLOUD, PACKETS, TYPES, MessageDecoder
from ros2_vistars.io.events.packet import Packet, Size, told_size
from ros2_vistars.io.events.windows import RecordedWindows
from ros2_vistars.stages.ingest.settings import EventsSettings

_TRIED_MESSAGES = 20  # before a topic is called unreadable


def find_events(bag: Bag, name: str | None) -> Topic | None:
    """Return the topic of events that was named, or with no name the only one, if there is any."""
    found = [topic for topic in bag.topics if topic.msgtype in TYPES and topic.messages]
    if name is not None:
        return next((topic for topic in found if topic.name.strip("/") == name.strip("/")), None)
    found = [t for t in found if t.msgtype != CLOUD or "event" in t.name or not _fault(bag, t)]
    if len(found) > 1:
        names = ", ".join(topic.name for topic in found)
        raise RecordingError(f"{bag.path} has several event cameras: give --topic one of {names}")
    return found[0] if found else None


class EventBagSource(BagSource):
    """The events of one topic. `lens` is the user's own, if there is one."""

    def __init__(
        self,
        bag: Bag,
        topic: Topic,
        settings: EventsSettings,
        lens: Lens | None,
        delay_s: float = 0.0,
    ) -> None:
        if fault := _fault(bag, topic):
            raise RecordingError(f"{bag.path}, {topic.name}: {fault}")
        super().__init__(bag, topic, delay_s)
        self._settings, self._own_lens = settings, lens
        self.frames = 0
        self.facts = {"events": self.facts.pop("camera"), **self.facts}

    def stamps_s(self) -> Iterator[float]:
        """Yield each window's stamp."""
        return (sensed.frame.stamp_s for sensed in self)

    def packets(self) -> Iterator[Packet]:
        """Yield each message's events."""
        decoder = MessageDecoder(self._camera.msgtype, self._bag.is_ros1)
        return (self._decoded(decoder, raw) for raw in self._bag.messages([self._camera]))

    def told_size(self) -> Size | None:
        """Return the sensor's size, if the settings or a calibration give it."""
        self._find_first_lens()
        return told_size(self._settings, self._own_lens or self._lens)

    def _arrivals(self) -> Iterator[Arrival]:
        decoder = MessageDecoder(self._camera.msgtype, self._bag.is_ros1)
        windows, at_s = RecordedWindows(self._settings), 0.0
        for raw in self._bag.messages(self._chosen):
            at_s = raw.arrival_ns * 1e-9
            if raw.msgtype == topics.CAMERA_INFO:
                self._update_lens(raw)
            elif raw.msgtype in TYPES:
                windows.lens = self._own_lens or self._lens
                yield from self._placed(at_s, windows.add(self._decoded(decoder, raw)))
            else:
                try:
                    yield from self.readings(raw)
                except RecordingError as error:
                    self._warn_once(f"leaving out readings of {raw.topic}, since {error}")
        yield from self._placed(at_s, windows.finish())

    def _placed(self, at_s: float, windows: Iterable[Events]) -> Iterator[Arrival]:
        return (Arrival(at_s, replace(each, mount=self._mount)) for each in windows)

    def _decoded(self, decoder: MessageDecoder, raw: Raw) -> Packet:
        try:
            packet = decoder(self._bag.unpacked(raw))
        except RecordingError as error:
            self._warn_once(f"leaving out messages of {raw.topic}, since {error}")
            return Packet(room_for(0), lost=int(raw.msgtype not in PACKETS))
        unstamped = packet.own_clock and not packet.stamp_s
        return packet._replace(stamp_s=raw.arrival_ns * 1e-9) if unstamped else packet


def _fault(bag: Bag, topic: Topic) -> str:
    """Return why none of a topic's first messages can be decoded, or nothing if one can."""
    fault = "no message can be read: copy or record the bag again"
    for raw in itertools.islice(bag.messages([topic]), _TRIED_MESSAGES):
        try:
            MessageDecoder(topic.msgtype, bag.is_ros1)(bag.unpacked(raw))
        except RecordingError as error:
            fault = str(error)
        else:
            return ""
    return fault
