"""Examining a live robot. It only listens."""

import time
from collections.abc import Iterator

from nav_msgs.msg import Odometry
from rclpy.node import Node

from ros2_vistars.config import Config
from ros2_vistars.core.records import Frame, Sensed
from ros2_vistars.doctor.examination import examine
from ros2_vistars.doctor.findings import Finding, fault, fault_of, ok, warning
from ros2_vistars.doctor.timing import Stream, check_host_clock
from ros2_vistars.io.messages import stamp_s
from ros2_vistars.ros import graph_checks, names, parameters
from ros2_vistars.ros.inbox import Inbox, qos, type_name
from ros2_vistars.ros.senses import Senses
from ros2_vistars.ros.session import Session

_DISCOVERY_S = 6.0
_MOST_BYTES = 400_000_000  # of frames kept


def examine_robot(session: Session, config: Config, span_s: float) -> Iterator[Finding]:
    """Listen for `span_s` once the sensors are found, then yield a finding for each check."""
    node = session.node("vistars_doctor", with_services=False)
    config = parameters.with_overrides(config, [node])
    heard = _Hearing(session, node, config)
    heard.listen(span_s)
    yield from graph_checks.check_types(node)
    yield from graph_checks.check_wheels(node)
    yield from heard.findings()
    yield from examine(heard.camera, heard.odometry, heard.steps, heard.end_s, config)


class _Hearing:
    def __init__(self, session: Session, node: Node, config: Config) -> None:
        self._session, self._node = session, node
        self._senses = Senses(session, node, config)
        self._odometry = Inbox(node, Odometry, names.ODOMETRY, qos(200, reliable=False))
        self.camera, self.odometry = Stream("camera", ""), Stream("odometry", self._odometry.name)
        self.steps: list[Sensed] = []
        self.end_s = 0.0

    def listen(self, span_s: float) -> None:
        senses, until_s = self._senses, time.monotonic() + _DISCOVERY_S
        while self._session.alive and time.monotonic() < until_s:
            if senses.wait() and not senses.trouble():
                break
        self._odometry.take()
        until_s, kept_bytes = time.monotonic() + span_s, 0
        while time.monotonic() < until_s and kept_bytes < _MOST_BYTES:
            if not self._session.alive:
                raise KeyboardInterrupt
            sensed, self.end_s = senses.wait(), self._session.ros_time_s()
            for message in self._odometry.take():
                self.odometry.add(stamp_s(message.header), self.end_s)
            if sensed:
                self.camera.add(sensed.frame.stamp_s, self.end_s)
                self.steps.append(sensed)
                kept_bytes += sensed.frame.image.size if isinstance(sensed.frame, Frame) else 0
        inboxes = senses.camera.inboxes
        frames = senses.camera.message is not None
        self.camera.topic = inboxes[0 if frames else -1].name if inboxes else names.IMAGE

    def findings(self) -> Iterator[Finding]:
        senses, message = self._senses, self._senses.camera.message
        if not self.steps:
            trouble = senses.camera.trouble(senses.now)
            no_frames = "no frames came: start the camera's driver, or listen longer with --seconds"
            yield fault_of("camera", trouble.reason if trouble else no_frames)
        elif message is not None:
            yield ok("encoding", getattr(message, "encoding", "") or message.format)
            yield from graph_checks.check_camera_qos(
                self._node, self.camera.topic, len(message.data)
            )
        trouble = senses.motion.trouble(senses.now)
        if trouble and (senses.motion.pose is None or not self.odometry.stamps_s):
            found = fault_of("odometry", trouble.reason)
            yield found._replace(fix=found.fix + self._odometry_elsewhere())
        yield from self._clock()

    def _odometry_elsewhere(self) -> str:
        found = [
            topic
            for topic, kinds in self._node.get_topic_names_and_types()
            if type_name(Odometry) in kinds and topic != self.odometry.topic
            if self._node.count_publishers(topic)
        ]
        return f", or add --ros-args -r {names.ODOMETRY}:={min(found)}" if found else ""

    def _clock(self) -> Iterator[Finding]:
        simulated = self._senses.now.sim_s is not None
        if simulated and len({*self.odometry.arrivals_s, *self.camera.arrivals_s}) < 2:
            fix = "start or resume the simulator, or drop --sim-time"
            yield fault("host clock", f"{names.CLOCK} is not running", fix)
        elif not simulated and self._node.count_publishers(names.CLOCK):
            yield warning(
                "host clock", f"a simulator or a bag publishes {names.CLOCK}", "add --sim-time"
            )
        else:
            yield from check_host_clock(self.odometry if self.odometry.stamps_s else self.camera)
