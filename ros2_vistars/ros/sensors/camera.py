"""The live camera: raw or compressed frames, or events, under any QoS, with its calibration."""

import logging
from dataclasses import replace
from pathlib import Path

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from ros2_vistars.config import Config
from ros2_vistars.core.camera import Lens
from ros2_vistars.core.errors import VistarsError
from ros2_vistars.core.faults import Fault, FaultKind
from ros2_vistars.core.records import Events, Frame
from ros2_vistars.io.calibration import read_calibration
from ros2_vistars.io.images import ImageDecoder
from ros2_vistars.io.messages import to_lens
from ros2_vistars.io.tf_tree import TfTree
from ros2_vistars.ros import cdr, names
from ros2_vistars.ros.inbox import MatchedInbox, type_name
from ros2_vistars.ros.sensors.events import EventFeed
from ros2_vistars.ros.session import Period
from ros2_vistars.stages.guard.watchdog import Instant, Watchdog

_LOG = logging.getLogger(__name__)
_INFO_GRACE_S = 1.0  # camera_info may be discovered after the images
_TRY_OTHER_S = 2.0  # between surveys of the camera's topics, for one that is not silent
_RECHECK_S = 1.0  # between checks of the camera's topics, while frames arrive


def camera_info_topics(node: Node) -> list[str]:
    """Return where `camera_info` may be, best first. It follows a remapped image or events."""
    for name in (names.CAMERA_INFO, names.IMAGE, names.EVENTS):
        remapped = str(node.resolve_topic_name(name))
        if remapped != node.resolve_topic_name(name, only_expand=True):
            sibling = names.camera_info_beside(remapped)
            return [remapped] if name == names.CAMERA_INFO else [sibling, names.CAMERA_INFO]
    return [names.CAMERA_INFO]


class CameraFeed:
    """Gives the newest frame only. It subscribes at the first `match`, once frames can be used.

    With `sensor` as auto it listens for events too, until it has had a frame.
    """

    def __init__(
        self,
        node: Node,
        config: Config,
        tree: TfTree,
        transport: str = "auto",
        sensor: str = "auto",
    ) -> None:
        self._node, self._tree = node, tree
        self._events = EventFeed(node, config.events) if sensor != "frames" else None
        self._wants_frames, self._frames_offered = sensor != "events", False
        self.matched = False
        raw = node.resolve_topic_name(names.IMAGE).removesuffix("/compressed")
        topics = {"raw": (Image, raw), "compressed": (CompressedImage, f"{raw}/compressed")}
        self._choices = [topic for name, topic in topics.items() if transport in ("auto", name)]
        self._chosen: tuple[type, str] | None = None
        self.inbox: MatchedInbox | None = None
        self._infos = [
            MatchedInbox(node, (CameraInfo,), topic, history=True)
            for topic in camera_info_topics(node)
        ]
        self._info = self._infos[0]
        self._rectified = "image_rect" in raw.rpartition("/")[2]
        self._info_lens: Lens | None = None
        self._info_problem = ""
        self._info_due_s: float | None = None
        self._decoder = ImageDecoder(config.camera.working_pixels)
        self._watchdog = Watchdog(config.guard)
        self._recheck = Period(_RECHECK_S)
        self._survey = Period(_TRY_OTHER_S)
        self.message: cdr.RawImage | cdr.CompressedImage | None = None  # the newest
        self._stamp_s: float | None = None
        self._problem = ""  # with the last message
        self._hint = ""  # from the graph
        self.configure(config)

    @property
    def inboxes(self) -> list[MatchedInbox]:
        """Those that are worth waking for."""
        return [inbox for inbox in (self.inbox, self._events and self._events.inbox) if inbox]

    @property
    def gathering(self) -> bool:
        """Whether part of a window of events has just come, and the rest is under way."""
        return bool(self._events and self._events.gathering)

    @property
    def events_offered(self) -> bool:
        """Whether there are events to take, in the place of frames."""
        return bool(self._events and self._node.count_publishers(self._events.name))

    def configure(self, config: Config) -> None:
        """Take on the `camera.*` and `events.*` settings."""
        if self._events:
            self._events.configure(config.events)
        path = config.camera.calibration
        self._file_lens = read_calibration(Path(path)) if path else None
        self._needs_info = not path and not config.camera.hfov_deg

    def take(self, now: Instant, clock_s: float) -> Frame | Events | None:
        """Return the newest frame or window, if one has come and can be used."""
        frame = self._take_frame(now)
        if frame and self._events:
            self._events.close()
            self._events = None
        return frame or self._take_events(now, clock_s)

    def _take_events(self, now: Instant, clock_s: float) -> Events | None:
        if self._events is None:
            return None
        window = self._events.take(clock_s, self._file_lens or self._info_lens)
        unready = self._frames_offered or (self._needs_info and not self._info_lens)
        if window is None or (unready and not self._events.ever_heard):
            return None
        if self._waits_for_info(now):
            return None
        self._watchdog.hear(now)
        mount = self._tree.camera_mount(self._events.frame_id)
        return replace(window, mount=mount) if mount else window

    def _take_frame(self, now: Instant) -> Frame | None:
        compressed = self.inbox is not None and self.inbox.kind is CompressedImage
        for data in self.inbox.take_raw() if self.inbox else ():
            self.message = message = cdr.image(data, compressed)
            if self._waits_for_info(now):
                return None
            before_s, self._stamp_s = self._stamp_s, message.stamp_s
            if self._stamp_s == before_s:
                self._problem = "its frames all carry one stamp: restart the camera's driver"
                return None
            try:
                picture = self._decoder.from_message(message)
            except VistarsError as error:
                self._problem = str(error)
                return None
            self._problem = ""
            self._watchdog.hear(now)
            mount = self._tree.camera_mount(message.frame_id)
            return picture.to_frame(self._stamp_s, self._file_lens or self._info_lens, mount)
        return None

    def match(self, now: Instant, with_events: bool = True) -> None:
        """Follow the publishers. Raw is preferred, and a topic that stays silent is given up."""
        if not (self._watchdog.stale(now) or self._recheck.due(now)):
            return  # all is well, and asking the graph costs as much as a frame
        self._info = next((info for info in self._infos if info.match()), self._info)
        self._read_info()
        self.matched = True
        if self._events and with_events:
            self._events.match()
        if self._wants_frames and (self._events or self._watchdog.stale(now)):
            offered = [c for c in self._choices if self._node.get_publishers_info_by_topic(c[1])]
            self._frames_offered = bool(offered)
            self._choose(offered, now)
        if self.inbox:
            self.inbox.match()

    def fault(self, now: Instant) -> Fault | None:
        """Return why there are no frames, if there are none."""
        if not self.matched:
            return Fault(FaultKind.FINDING_CAMERA)
        if not self._watchdog.stale(now):
            return None
        events, problem = self._events, self._problem
        tried = events and (events.ever_heard or events.problem)
        if events and events.inbox and not (tried or self._frames_offered):
            fault = Fault(FaultKind.EVENTS_NOT_READY, (events.name,))
        elif events and (tried or not self._wants_frames):
            problem = events.problem
            fault = Fault(FaultKind.NO_EVENTS, (events.name, events.advice()))
        else:
            topic = self.inbox.name if self.inbox else names.IMAGE
            fault = Fault(FaultKind.NO_FRAMES, (topic, problem or self._hint))
        return fault._replace(awaited=not (self._watchdog.ever_heard or problem))

    def _choose(self, offered: list[tuple[type, str]], now: Instant) -> None:
        others = [choice for choice in offered if choice != self._chosen]
        if self._survey.due(now) or (others and self._chosen not in offered):
            self._hint = self._advice(bool(offered))
            chosen = others[0] if others else self._chosen or self._choices[0]
            if chosen != self._chosen:
                if self.inbox:
                    self.inbox.close()
                self._chosen, self.inbox = chosen, MatchedInbox(self._node, chosen[:1], chosen[1])
                self._survey.postpone(now)

    def _advice(self, offered: bool) -> str:
        if offered:
            return "check its driver and the link (best effort loses frames over 0.5 MB)"
        found = [
            topic
            for topic, kinds in self._node.get_topic_names_and_types()
            if type_name(Image) in kinds and "/vistars/" not in topic
            if self._node.count_publishers(topic)
        ]
        remap = f", or add --ros-args -r {names.IMAGE}:={min(found)}" if found else ""
        if not found and self._events and (elsewhere := self._events.elsewhere()):
            remap = f", or add {elsewhere}"
        return f"start the camera's driver{remap}"

    def _waits_for_info(self, now: Instant) -> bool:
        if not self._needs_info or self._info_lens:
            return False
        self._read_info()
        self._info_due_s = self._info_due_s or now.steady_s + _INFO_GRACE_S
        return not self._info_lens and now.steady_s < self._info_due_s

    def _read_info(self) -> None:
        for message in self._info.take():
            try:
                self._info_lens = to_lens(message, self._rectified)
            except VistarsError as error:
                self._info_lens = None
                if self._needs_info and str(error) != self._info_problem:
                    _LOG.warning("%s is of no use: %s", self._info.name, error)
                self._info_problem = str(error)
