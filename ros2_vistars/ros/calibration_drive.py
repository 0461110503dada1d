"""Calibration's drive on a live robot. It asks the guard, and never speaks to the wheels itself."""

import logging
import time
from collections.abc import Sequence
from contextlib import ExitStack

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.node import Node
from std_msgs.msg import Header, String

from ros2_vistars.calibration.manoeuvre import Manoeuvre
from ros2_vistars.calibration.survey import Survey
from ros2_vistars.config import Config
from ros2_vistars.core.errors import SetupError
from ros2_vistars.core.robot import STOP
from ros2_vistars.doctor.findings import Verdict
from ros2_vistars.ros import names, parameters
from ros2_vistars.ros.convert import BASE_FRAME, to_command, to_header, to_twist
from ros2_vistars.ros.graph_checks import check_wheels
from ros2_vistars.ros.inbox import Inbox, MatchedInbox, qos
from ros2_vistars.ros.keeper import GuardKeeper
from ros2_vistars.ros.senses import Senses
from ros2_vistars.ros.session import Session

_LOG = logging.getLogger(__name__)
_DISCOVERY_S = 2.0  # long enough to find a guard that is already there
_SENSORS_S, _GUARD_S = 10.0, 30.0


def drive(session: Session, config: Config, ros_args: Sequence[str], distance_m: float) -> Survey:
    """Make the manoeuvre and return what was seen. Any trouble stops the robot and raises."""
    node = session.node("vistars_calibrate", with_services=False)
    config = parameters.with_overrides(config, [node])
    if config.guard.shadow:
        raise SetupError("guard.shadow is set, so the robot may not move: unset it")
    survey, pilot = Survey(config.camera), _Pilot(session, node, config)
    pilot.await_sensors()
    with ExitStack() as stack:
        if not node.count_publishers(node.resolve_topic_name(names.GUARD)):
            stack.enter_context(GuardKeeper(config, ros_args, session.end))
        pilot.await_guard()
        _LOG.info("moving; Ctrl-C stops the robot")
        pilot.fly(Manoeuvre(distance_m), survey)
    return survey


class _Pilot:
    def __init__(self, session: Session, node: Node, config: Config) -> None:
        self._session, self._node = session, node
        self._senses = Senses(session, node, config, sensor="frames")
        self._requests = node.create_publisher(TwistStamped, names.REQUEST, qos())
        self._guard = Inbox(node, String, names.GUARD)
        self._status = Inbox(node, String, names.STATUS)
        self._teleop = MatchedInbox(node, (TwistStamped, Twist), names.TELEOP)

    def await_sensors(self) -> None:
        start_s = time.monotonic()
        while (trouble := self._senses.trouble()) or time.monotonic() < start_s + _DISCOVERY_S:
            if trouble and time.monotonic() > start_s + _SENSORS_S:
                raise SetupError(trouble.reason)
            self._senses.wait()
            self._check_leave()
        self._teleop.match()
        for finding in check_wheels(self._node):
            if finding.verdict is Verdict.FAULT:
                raise SetupError(f"{finding.seen}: {finding.fix}")

    def await_guard(self) -> None:
        until_s, says = time.monotonic() + _GUARD_S, "the guard is silent: check the link"
        while says != names.GUARD_READY or not self._requests.get_subscription_count():
            if time.monotonic() > until_s:
                raise SetupError(says)
            self._senses.wait()
            self._check_leave()
            says = next((message.data for message in self._guard.take()), says)

    def fly(self, manoeuvre: Manoeuvre, survey: Survey) -> None:
        try:
            while True:
                sensed, motion = self._senses.wait(), self._senses.motion
                self._check_leave()
                if trouble := self._senses.trouble():
                    raise SetupError(f"stopped; {trouble.reason}")
                if sensed and motion.pose:
                    command = manoeuvre.step(self._time_s(), motion.pose)
                    if command is None:
                        return
                    self._requests.publish(to_twist(command, self._header()))
                    survey.add(sensed)
        finally:
            self._requests.publish(to_twist(STOP, self._header()))

    def _time_s(self) -> float:
        now = self._senses.now
        return now.steady_s if now.sim_s is None else now.sim_s

    def _header(self) -> Header:
        return to_header(self._session.ros_time_s(), BASE_FRAME)

    def _check_leave(self) -> None:
        """Give way to a signal, to a person, and to a drive of `vistars run`."""
        if not self._session.alive:
            raise KeyboardInterrupt
        if any(to_command(message) != STOP for message in self._teleop.take()):
            raise SetupError("stopped, since a teleop took over: let go of it, and start again")
        if any(each.data.startswith(("driving", "repeating")) for each in self._status.take()):
            raise SetupError("`vistars run` is driving, or in shadow mode: end it first")
