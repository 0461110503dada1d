"""Calibration's drive on a live robot. It asks the guard, and never speaks to the wheels itself."""

import logging
import time
from collections.abc import Sequence
from contextlib import ExitStack

from geometry_msgs.msg import TwistStamped
from rclpy.node import Node
from std_msgs.msg import String

from ros2_vistars.calibration.manoeuvre import Manoeuvre
from ros2_vistars.calibration.survey import Survey
from ros2_vistars.config import Config
from ros2_vistars.core.errors import SetupError
from ros2_vistars.core.faults import Fault, FaultKind
from ros2_vistars.core.guarding import Verb
from ros2_vistars.core.robot import STOP
from ros2_vistars.doctor.findings import Verdict
from ros2_vistars.ros import cdr, names, parameters
from ros2_vistars.ros.convert import BASE_FRAME
from ros2_vistars.ros.guard.link import GuardLink
from ros2_vistars.ros.guard.supervisor import GuardSupervisor
from ros2_vistars.ros.inbox import Inbox, qos
from ros2_vistars.ros.session import DISCOVERY_S, Session
from ros2_vistars.ros.tools.graph_checks import check_wheels
from ros2_vistars.ros.tools.listener import SensorListener

_LOG = logging.getLogger(__name__)
_SENSORS_S = 10.0  # the longest wait for the camera and odometry
_GUARD_S = 30.0  # and for the guard to start


def drive(session: Session, config: Config, ros_args: Sequence[str], distance_m: float) -> Survey:
    """Make the manoeuvre and return what was seen. Any fault stops the robot and raises."""
    node = session.node("vistars_calibrate", with_services=False)
    config = parameters.with_overrides(config, [node])
    if config.guard.shadow:
        raise SetupError("guard.shadow is set, so the robot may not move: unset it")
    survey, driver = Survey(config.camera), _Driver(session, node, config)
    driver.await_sensors()
    with ExitStack() as stack:
        if not node.count_publishers(node.resolve_topic_name(names.GUARD)):
            stack.enter_context(GuardSupervisor(session, config, ros_args))
        driver.await_guard()
        _LOG.info("moving; Ctrl-C stops the robot")
        driver.drive(Manoeuvre(distance_m), survey)
    return survey


class _Driver:
    def __init__(self, session: Session, node: Node, config: Config) -> None:
        self._session, self._node = session, node
        self._listener = SensorListener(session, node, config, sensor="frames")
        self._requests = node.create_publisher(TwistStamped, names.REQUEST, qos())
        self._guard = GuardLink(node)
        self._status = Inbox(node, String, names.STATUS)

    def await_sensors(self) -> None:
        start_s = time.monotonic()  # a guard that is already there must be found too
        while (fault := self._listener.fault()) or time.monotonic() < start_s + DISCOVERY_S:
            if fault and time.monotonic() > start_s + _SENSORS_S:
                raise SetupError(fault.reason)
            self._listener.wait()
            self._give_way()
        for finding in check_wheels(self._node):
            if finding.verdict is Verdict.FAULT:
                raise SetupError(f"{finding.seen}: {finding.fix}")

    def await_guard(self) -> None:
        until_s, guard = time.monotonic() + _GUARD_S, self._guard
        while True:
            self._listener.wait()
            self._give_way()
            fault = guard.report.fault if guard.report else Fault(FaultKind.GUARD_SILENT)
            if not fault and self._requests.get_subscription_count():
                guard.direct(Verb.DRIVE)
                return
            if time.monotonic() > until_s:
                raise SetupError((fault or Fault(FaultKind.GUARD_SILENT)).reason)

    def drive(self, manoeuvre: Manoeuvre, survey: Survey) -> None:
        try:
            while True:
                sensed, motion = self._listener.wait(), self._listener.motion
                self._give_way()
                if fault := self._listener.fault():
                    raise SetupError(f"stopped; {fault.reason}")
                if sensed and motion.pose:
                    command = manoeuvre.step(self._time_s(), motion.pose)
                    if command is None:
                        return
                    self._requests.publish(cdr.twist(command, self._header()))
                    survey.add(sensed)
        finally:
            self._requests.publish(cdr.twist(STOP, self._header()))

    def _time_s(self) -> float:
        now = self._listener.now
        return now.steady_s if now.sim_s is None else now.sim_s

    def _header(self) -> tuple[float, str]:
        return self._session.ros_time_s(), BASE_FRAME

    def _give_way(self) -> None:
        """Give way to a signal, to a person, and to a drive of `vistars run`."""
        if not self._session.alive:
            raise KeyboardInterrupt
        self._guard.listen()
        if self._guard.obeyed and self._guard.report and self._guard.report.takeover_s is not None:
            raise SetupError("stopped, since a teleop took over: let go of it, and start again")
        if any(each.data.startswith(("driving", "repeating")) for each in self._status.take()):
            raise SetupError("`vistars run` is driving, or in shadow mode: end it first")
