"""Examining a live robot. It only listens."""

import time
from collections.abc import Iterator

from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.utilities import get_rmw_implementation_identifier

from ros2_vistars.config import Config
from ros2_vistars.core.records import Frame, Sensed
from ros2_vistars.doctor.examination import examine
from ros2_vistars.doctor.findings import Finding, fault, fault_of, ok, warning
from ros2_vistars.doctor.middleware import check_middleware
from ros2_vistars.doctor.timing import Stream, check_host_clock
from ros2_vistars.io.messages import stamp_s
from ros2_vistars.ros import names, parameters
from ros2_vistars.ros.inbox import Inbox, qos, type_name
from ros2_vistars.ros.session import Session
from ros2_vistars.ros.tools import graph_checks
from ros2_vistars.ros.tools.listener import SensorListener

_DISCOVERY_S = 6.0  # the longest wait for DDS to find the robot's topics
_MOST_BYTES = 400_000_000  # of frames kept


def examine_robot(session: Session, config: Config, span_s: float) -> Iterator[Finding]:
    """Listen for `span_s` once the sensors are found, then yield a finding for each check."""
    node = session.node("vistars_doctor", with_services=False)
    config = parameters.with_overrides(config, [node])
    heard = _Survey(session, node, config)
    heard.listen(span_s)
    yield from graph_checks.check_types(node)
    yield from graph_checks.check_wheels(node)
    yield check_middleware(get_rmw_implementation_identifier())
    yield from heard.findings()
    yield from examine(heard.camera, heard.odometry, heard.steps, heard.end_s, config)


class _Survey:
    def __init__(self, session: Session, node: Node, config: Config) -> None:
        self._session, self._node = session, node
        self._listener = SensorListener(session, node, config)
        self._odometry = Inbox(node, Odometry, names.ODOMETRY, qos(200, reliable=False))
        self.camera, self.odometry = Stream("camera", ""), Stream("odometry", self._odometry.name)
        self.steps: list[Sensed] = []
        self.end_s = 0.0

    def listen(self, span_s: float) -> None:
        listener, until_s = self._listener, time.monotonic() + _DISCOVERY_S
        while self._session.alive and time.monotonic() < until_s:
            if listener.wait() and not listener.fault():
                break
        self._odometry.take()
        until_s, kept_bytes = time.monotonic() + span_s, 0
        while time.monotonic() < until_s and kept_bytes < _MOST_BYTES:
            if not self._session.alive:
                raise KeyboardInterrupt
            sensed, self.end_s = listener.wait(), self._session.ros_time_s()
            for message in self._odometry.take():
                self.odometry.add(stamp_s(message.header), self.end_s)
            if sensed:
                self.camera.add(sensed.frame.stamp_s, self.end_s)
                self.steps.append(sensed)
                kept_bytes += sensed.frame.image.size if isinstance(sensed.frame, Frame) else 0
        inboxes = listener.camera.inboxes
        frames = listener.camera.message is not None
        self.camera.topic = inboxes[0 if frames else -1].name if inboxes else names.IMAGE

    def findings(self) -> Iterator[Finding]:
        listener, message = self._listener, self._listener.camera.message
        if not self.steps:
            trouble = listener.camera.fault(listener.now)
            no_frames = "no frames came: start the camera's driver, or listen longer with --seconds"
            yield fault_of("camera", trouble.reason if trouble else no_frames)
        elif message is not None:
            yield ok(
                "encoding", getattr(message, "encoding", None) or getattr(message, "format", "")
            )
            yield from graph_checks.check_camera_qos(
                self._node, self.camera.topic, len(message.data)
            )
        trouble = listener.motion.fault(listener.now)
        if trouble and (listener.motion.pose is None or not self.odometry.stamps_s):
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
        simulated = self._listener.now.sim_s is not None
        if simulated and len({*self.odometry.arrivals_s, *self.camera.arrivals_s}) < 2:
            fix = "start or resume the simulator, or drop --sim-time"
            yield fault("host clock", f"{names.CLOCK} is not running", fix)
        elif not simulated and self._node.count_publishers(names.CLOCK):
            yield warning(
                "host clock", f"a simulator or a bag publishes {names.CLOCK}", "add --sim-time"
            )
        else:
            yield from check_host_clock(self.odometry if self.odometry.stamps_s else self.camera)
