"""The guard as a node: a small process of its own, on the robot."""

import logging
import math
import os
import time
from contextlib import suppress

from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from std_msgs.msg import String

from ros2_vistars.config import Config
from ros2_vistars.core.robot import STOP
from ros2_vistars.io.messages import to_pose
from ros2_vistars.ros import names, parameters
from ros2_vistars.ros.base_link import BaseLink
from ros2_vistars.ros.convert import to_command
from ros2_vistars.ros.inbox import Inbox, MatchedInbox, qos
from ros2_vistars.ros.session import Session
from ros2_vistars.stages.guard.stage import Guard
from ros2_vistars.stages.guard.watchdog import Instant

_LOG = logging.getLogger(__name__)
_BUSY_TICK_S = 0.025
_IDLE_TICK_S = 0.05
_BEAT_S, _BEAT_WHILE_ROLLING_S = 0.2, 0.6
_LAST_ZEROS = 3


class GuardNode:
    """The only publisher of `cmd_vel`."""

    def __init__(self, session: Session, config: Config, pulse_fd: int | None = None) -> None:
        """A byte goes to `pulse_fd` with each heartbeat, for the process that keeps us alive."""
        self._session = session
        self._pulse_fd = pulse_fd
        if pulse_fd is not None:
            os.set_blocking(pulse_fd, False)
        node = session.node("vistars_guard")
        config = parameters.with_overrides(config, [node])
        parameters.declare(node, config, ("guard", "robot"))
        self._needs_base = config.guard.needs_base and not config.guard.shadow
        self._guard = Guard(config.guard, config.robot)
        self._base = BaseLink(node)
        # Best effort, so that a link that comes back does not deliver an old request.
        self._requests = Inbox(node, TwistStamped, names.REQUEST)
        self._odometry = Inbox(node, Odometry, names.ODOMETRY)
        self._teleop = MatchedInbox(node, (TwistStamped, Twist), names.TELEOP)
        self._heartbeat = node.create_publisher(String, names.GUARD, qos(latched=True))
        self._beat_s = -math.inf
        self._unheard_s = 0.0

    def run(self) -> None:
        """Guard until the session ends. However it ends, the last word is zero."""
        try:
            while self._session.alive:
                self._session.wait((self._requests, self._teleop), self._turn())
        finally:
            for _ in range(_LAST_ZEROS):
                self._base.send(STOP, self._session.ros_time_s())
                time.sleep(0.02)
            self._base.flush()

    def _turn(self) -> float:
        """Act on what has arrived, and return how long to sleep at most."""
        now = self._session.now()
        requested = self._listen(now)
        if self._base.heard and (command := self._guard.step(now)) is not None:
            self._base.send(command, self._session.ros_time_s())
        # Over shared memory, publishing to a process that has just frozen can block for a second.
        # So while the wheels turn, the heartbeat waits for a sign of life, or for the zeros.
        period_s = _BEAT_S if requested or not self._guard.busy else _BEAT_WHILE_ROLLING_S
        if now.steady_s - self._beat_s >= period_s:
            self._beat_s = now.steady_s
            self._do_chores(now)
        return min(self._guard.patience_s(now), _BUSY_TICK_S if self._guard.busy else _IDLE_TICK_S)

    def _listen(self, now: Instant) -> bool:
        """Tell the guard what has arrived, and return whether a request has."""
        if self._session.clock_moved:
            self._guard.clock.hear(now)
        for message in self._odometry.take():
            if all(map(math.isfinite, to_pose(message.pose.pose))):
                self._guard.odometry.hear(now)
        for message in self._teleop.take():
            self._guard.hear_teleop(to_command(message), now)
        requests = self._requests.take()
        for message in requests:
            self._guard.hear_request(to_command(message), now)
        return bool(requests)

    def _do_chores(self, now: Instant) -> None:
        self._teleop.match()
        if self._base.match():
            self._guard.greet()
        self._heartbeat.publish(String(data=self._complaint(now) or names.GUARD_READY))
        self._session.answer()
        if self._pulse_fd is not None:
            with suppress(BlockingIOError, BrokenPipeError):
                os.write(self._pulse_fd, b".")

    def _complaint(self, now: Instant) -> str | None:
        if self._base.heard or not self._needs_base:
            self._unheard_s = 0.0
            return None
        complaint = (
            f"nobody is listening on {self._base.name}: start the robot's base, "
            "in this namespace and ROS_DOMAIN_ID"
        )
        self._unheard_s = self._unheard_s or now.steady_s
        if now.steady_s - self._unheard_s > 3.0:
            _LOG.warning("%s", complaint)
            self._unheard_s = math.inf
        return complaint
