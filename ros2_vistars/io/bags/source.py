"""A bag's camera as a source of frames, each with its lens and its odometry."""

import itertools
import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from ros2_vistars.core.camera import Lens
from ros2_vistars.core.errors import RecordingError, VistarsError
from ros2_vistars.core.records import Gyro, Odometry, Sensed
from ros2_vistars.io.bags import topics
from ros2_vistars.io.bags.pairing import Arrival, pair
from ros2_vistars.io.bags.salvage import Raw
from ros2_vistars.io.bags.storage import Bag, Topic
from ros2_vistars.io.bags.transforms import TF_TYPES, BagTransforms
from ros2_vistars.io.images import ImageDecoder
from ros2_vistars.io.messages import stamp_s, to_gyro, to_lens, to_odometry
from ros2_vistars.io.source import Skips

_STAMP_END = 12  # in both ROS 1's and ROS 2's bytes, for a message that starts with a Header
_TRIED_CALIBRATIONS = 100  # messages; a driver may send empty ones at first
_TRIED_STAMPS = 10  # messages, which must all be at zero for a topic to count as unstamped
_STAMPED = (*topics.IMAGES, topics.ODOMETRY, topics.IMU)

_log = logging.getLogger(__name__)


class BagSource:
    """The frames of one camera in a bag."""

    def __init__(self, bag: Bag, topic: Topic | str | None, delay_s: float = 0.0) -> None:
        self._bag = bag
        self._lead_s = max(0.0, -delay_s)
        self._camera = topic if isinstance(topic, Topic) else topics.find_camera(bag, topic)
        self._info = topics.find_partner(bag, self._camera, topics.CAMERA_INFO)
        self._odometry = topics.find_partner(bag, self._camera, topics.ODOMETRY)
        self._transforms = BagTransforms(bag, self._camera)
        self._odometry = self._odometry or self._transforms.odometry_topic
        self._mount = self._transforms.mount
        self._gyro = topics.find_partner(bag, self._camera, topics.IMU)
        self.frames = self._camera.messages
        roles = ("camera", "camera_info", "odometry", "gyro")
        chosen = (self._camera, self._info, self._odometry, self._gyro)
        self._chosen = [topic for topic in chosen if topic]
        self.facts = {role: topic.name for role, topic in zip(roles, chosen, strict=True) if topic}
        if self._mount:
            self.facts["TF mount"] = self._transforms.camera_frame
        timed = [topic for topic in self._chosen if topic.msgtype in _STAMPED]
        self._unstamped = {topic.name: _is_unstamped(bag, topic) for topic in timed}
        self._lens: Lens | None = None
        self._lens_bytes = b""
        self._warned: set[str] = set()

    def __iter__(self) -> Iterator[Sensed]:
        kinds = [kind for kind, topic in ((Odometry, self._odometry), (Gyro, self._gyro)) if topic]
        self._find_first_lens()
        return pair(self._arrivals(), kinds, self._lead_s)

    def stamps_s(self) -> Iterator[float]:
        """Yield each frame's stamp, without decoding its picture."""
        for raw, message in _sound(self._bag, self._camera):
            if len(message.data):
                unstamped = self._unstamped[raw.topic]
                yield raw.arrival_ns * 1e-9 if unstamped else stamp_s(message.header)

    def _arrivals(self) -> Iterator[Arrival]:
        decoder, skips = ImageDecoder(), Skips(f"{self._bag.path}, {self._camera.name}")
        for raw in self._bag.messages(self._chosen):
            at_s = raw.arrival_ns * 1e-9
            try:
                if raw.msgtype == topics.CAMERA_INFO:
                    self._update_lens(raw)
                elif raw.msgtype in topics.IMAGES:
                    message = self._bag.parse(raw)
                    taken_s = at_s if self._unstamped[raw.topic] else stamp_s(message.header)
                    yield Arrival(
                        at_s,
                        decoder.from_message(message).to_frame(taken_s, self._lens, self._mount),
                    )
                else:
                    yield from self.readings(raw)
            except RecordingError as error:
                if raw.msgtype in topics.IMAGES:
                    skips.add(error)
                else:
                    self._warn_once(f"leaving out readings of {raw.topic}, since {error}")
        skips.report()

    def readings(self, raw: Raw) -> Iterator[Arrival]:
        """Yield what one message of the odometry or gyro topic holds."""
        at_s = raw.arrival_ns * 1e-9
        found: Iterable[Odometry | Gyro]
        if raw.msgtype in TF_TYPES:
            found = self._transforms.odometry(raw)
        else:
            message = self._bag.parse(raw)
            found = [to_odometry(message) if raw.msgtype == topics.ODOMETRY else to_gyro(message)]
        for reading in found:
            if not reading.is_sound:
                raise RecordingError("a number is not finite, or is absurdly large")
            unstamped = self._unstamped.get(raw.topic)
            yield Arrival(at_s, reading._replace(stamp_s=at_s) if unstamped else reading)

    def _find_first_lens(self) -> None:
        """Look ahead, since the first camera_info may come after the first frame."""
        infos = self._bag.messages([self._info]) if self._info else ()
        for raw in itertools.islice(infos, _TRIED_CALIBRATIONS):
            self._update_lens(raw)
            if self._lens:
                return

    def _update_lens(self, raw: Raw) -> None:
        if raw.data[_STAMP_END:] == self._lens_bytes:
            return
        self._lens_bytes = raw.data[_STAMP_END:]
        try:
            rectified = "image_rect" in self._camera.name
            self._lens = to_lens(self._bag.parse(raw), rectified) or self._lens
        except VistarsError as error:
            self._warn_once(f"ignoring {raw.topic}, since {error}")

    def _warn_once(self, warning: str) -> None:
        if warning not in self._warned:
            _log.warning(warning)
        self._warned.add(warning)


def base_stamps_s(bag: Bag) -> Iterator[float]:
    """Yield the stamps of odometry and IMUs, or with neither, every message's time of recording."""
    sensors = [t for t in bag.topics if t.msgtype in (topics.ODOMETRY, topics.IMU) and t.messages]
    if not sensors:
        return (raw.arrival_ns * 1e-9 for raw in bag.messages(bag.topics))
    return (stamp_s(message.header) for _, message in _sound(bag, *sensors))


def _is_unstamped(bag: Bag, topic: Topic) -> bool:
    """Whether a publisher left its stamps at zero. A simulation's first few may be zero too."""
    first = [message for _, message in itertools.islice(_sound(bag, topic), _TRIED_STAMPS)]
    unstamped = len(first) > 1 and not any(stamp_s(message.header) for message in first)
    if unstamped:
        _log.warning("%s has no stamps: using the times of recording", topic.name)
    return unstamped


def _sound(bag: Bag, *wanted: Topic) -> Iterator[tuple[Raw, Any]]:
    for raw in bag.messages(wanted):
        with suppress(RecordingError):
            yield raw, bag.parse(raw)
