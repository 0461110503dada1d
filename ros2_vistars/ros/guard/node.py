"""The guard as a node: a small process of its own, on the robot."""

import logging
import math
import os
from contextlib import suppress

from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from std_msgs.msg import Float32, String

from ros2_vistars.config import Config
from ros2_vistars.core.faults import Fault, FaultKind
from ros2_vistars.core.guarding import Directive, GuardReport
from ros2_vistars.ros import cdr, codec, names, parameters
from ros2_vistars.ros.claim import Claim
from ros2_vistars.ros.guard.cmd_vel import CmdVelPublisher
from ros2_vistars.ros.guard.link import DIRECTIVE_QOS
from ros2_vistars.ros.inbox import Inbox, MatchedInbox, qos
from ros2_vistars.ros.session import DISCOVERY_S, Session
from ros2_vistars.stages.guard.stage import Guard
from ros2_vistars.stages.guard.watchdog import Instant

_LOG = logging.getLogger(__name__)
_TICK_S = 0.05  # the longest sleep, which bounds the delay of a stop
_BEAT_S = 0.2  # between heartbeats
_BEAT_WHILE_ROLLING_S = 0.6  # and while the wheels turn with no new request; see `_turn`
_TWISTS = (TwistStamped, Twist)


class GuardNode:
    """The only publisher of `cmd_vel`."""

    def __init__(self, session: Session, config: Config, pulse_fd: int | None = None) -> None:
        """A byte goes to `pulse_fd` with each heartbeat, for the process that keeps us alive."""
        self._session = session
        self._pulse_fd = pulse_fd
        if pulse_fd is not None:
            os.set_blocking(pulse_fd, False)
        self._node = node = session.node("vistars_guard")
        session.log_to_rosout(node)
        config = parameters.with_overrides(config, [node])
        parameters.declare(node, config, ("guard", "robot"))
        self._needs_base = config.guard.needs_base and not config.guard.shadow
        self._guard = Guard(config.guard, config.robot)
        self._claim = Claim(node, names.CMD_VEL)
        self._wheels = CmdVelPublisher(node)
        # Best effort, so that a link that comes back does not deliver an old request.
        self._requests = Inbox(node, TwistStamped, names.REQUEST)
        self._odometry = Inbox(node, Odometry, names.ODOMETRY)
        self._teleop = MatchedInbox(node, _TWISTS, names.TELEOP, depth=10)
        self._planner = MatchedInbox(node, _TWISTS, names.PLANNER)
        self._speed_limits: Inbox | None = None  # only beside a planner, since they cost a little
        self._directives = Inbox(node, String, names.DIRECTIVES, DIRECTIVE_QOS)
        self._reports = node.create_publisher(String, names.GUARD, qos(latched=True))
        self._report = GuardReport()
        self._beat_s = -math.inf
        self._searching_until_s = session.now().steady_s + DISCOVERY_S

    def run(self) -> None:
        """Guard until the session ends, and then send zeros, unless a rival has the wheels."""
        try:
            while self._session.alive:
                urgent = (self._requests, self._teleop, self._planner, self._directives)
                self._session.wait(urgent, self._turn())
        finally:
            if self._claim.granted:
                self._wheels.send_last_zeros(self._session.ros_time_s())

    def _turn(self) -> float:
        """Act on what has arrived, and return how long to sleep at most."""
        now, guard, before = self._session.now(), self._guard, self._report
        obeyed = self._obey(now)
        requested = self._listen(now)
        if self._claim.granted and self._wheels.heard and (command := guard.step(now)):
            self._wheels.send(command, self._session.ros_time_s())
        self._report = GuardReport(before.fault, guard.takeover_s, obeyed, guard.planner_held)
        # Over shared memory, publishing to a process that has just frozen can block for a second.
        # So while the wheels turn, the heartbeat waits for a sign of life, or for the zeros.
        rolling = self._claim.granted and guard.busy and not requested
        if now.steady_s - self._beat_s >= (_BEAT_WHILE_ROLLING_S if rolling else _BEAT_S):
            self._beat_s = now.steady_s
            self._follow_graph(now)
            self._beat()
        elif self._report != before:
            self._beat()
        return min(guard.patience_s(now), _TICK_S)

    def _obey(self, now: Instant) -> int | None:
        """Pass on any directives, and return the serial of the last that there has been."""
        obeyed = self._report.obeyed
        for directive in codec.take_records(self._directives, Directive):
            self._guard.hear_directive(directive, now)
            obeyed = directive.serial
        return obeyed

    def _listen(self, now: Instant) -> bool:
        """Tell the guard what has arrived, and return whether a request has."""
        guard = self._guard
        guard.clock.hear_clock(now)
        for data in self._odometry.take_raw():
            if cdr.odometry(data)[0].is_sound:
                guard.odometry.hear(now)
        for command in self._teleop.take_commands():
            guard.hear_teleop(command, now)
        requests = self._requests.take_commands()
        for command in requests:
            guard.hear_request(command, now)
        for message in self._speed_limits.take() if self._speed_limits else ():
            guard.hear_speed_limit(message.data, now)
        for command in self._planner.take_commands():
            guard.hear_planner(command, now)
        return bool(requests)

    def _follow_graph(self, now: Instant) -> None:
        self._claim.renew()
        self._teleop.match()
        if self._planner.match() and self._speed_limits is None:
            self._speed_limits = Inbox(self._node, Float32, names.SPEED_LIMIT)
        if self._wheels.match():
            self._guard.greet()
        self._report = self._report._replace(fault=self._fault(now))

    def _beat(self) -> None:
        if not self._claim.granted:
            return
        self._reports.publish(codec.to_string(self._report))
        if self._pulse_fd is not None:
            with suppress(BlockingIOError, BrokenPipeError):
                os.write(self._pulse_fd, b".")

    def _fault(self, now: Instant) -> Fault | None:
        """Return a fault if there is no base. While it may yet be found, the stack is starting."""
        if self._wheels.heard or not self._needs_base:
            self._searching_until_s = -math.inf
            return None
        fault = Fault(
            FaultKind.NO_BASE, (self._wheels.name,), now.steady_s < self._searching_until_s
        )
        if not fault.awaited and fault != self._report.fault:
            _LOG.warning("%s", fault.reason)
        return fault
