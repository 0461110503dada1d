"""One process's hold on ROS: its nodes, its executor, its signals and its clocks.

Every node is an ordinary rclpy node, and its timers and callbacks run while the process waits for
its next frame.
"""

import os
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import LoggingSeverity, set_logger_level
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from rosgraph_msgs.msg import Clock

from ros2_vistars.core.errors import SettingError
from ros2_vistars.ros import cdr, logs, names
from ros2_vistars.ros.convert import to_time
from ros2_vistars.ros.inbox import Inbox
from ros2_vistars.stages.guard.watchdog import Instant

try:
    from rclpy.experimental import EventsExecutor as Executor  # a twentieth of the cost a message
except ImportError:  # before Jazzy
    Executor = SingleThreadedExecutor

# A new Fast DDS process announces itself before it starts to receive, so it often drops the answer
# of a quick peer. It then finds that peer only at its next announcement, which is up to 3 s away.
DISCOVERY_S = 4.0

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_CATCH_UP_S = 0.02  # a flood of messages may delay the loop by this much


class Session:
    """Make nodes with `node`, then loop on `wait` while `alive`."""

    def __init__(self, ros_args: Sequence[str] = (), parent_pid: int | None = None) -> None:
        """With `parent_pid`, the session ends when that process does."""
        self._context = rclpy.Context()
        set_logger_level("rcl", LoggingSeverity.FATAL)  # its complaint would only repeat ours
        try:
            # rclpy's own handlers would kill the context before a last zero could be sent.
            rclpy.init(
                # Our log goes to the terminal and /rosout. ROS's own files need a writable home.
                args=["vistars", *ros_args, "--ros-args", "--disable-external-lib-logs"],
                context=self._context,
                signal_handler_options=SignalHandlerOptions.NO,
            )
        except RuntimeError as error:
            cause = str(error).partition(", at ")[0]
            raise SettingError(f"ROS refused to start ({cause}): check --ros-args") from None
        set_logger_level("rcl", LoggingSeverity.UNSET)
        self._executor = Executor(context=self._context)
        self._side_executor = Executor(context=self._context)
        self._parent_pid = parent_pid
        self._ended = False
        self._nodes: list[Node] = []
        self._rosout: logs.RosoutHandler | None = None
        self._clock: Inbox | None = None
        self._sim_s = 0.0
        self._timed_clocks: list[Any] = []  # of the nodes that have timers, under `use_sim_time`
        self._find_timers = Period(0.5)

    @property
    def alive(self) -> bool:
        """False once a signal has come, or the parent has gone."""
        return not self._ended and self._parent_pid in (None, os.getppid())

    def end(self, *_: object) -> None:
        """Let the loop finish."""
        self._ended = True

    def node(self, name: str, with_services: bool = True) -> Node:
        """Return a new node, with the parameters that `--ros-args` gave it already declared."""
        node = self._new_node(name, with_services)
        if node.get_parameter("use_sim_time").value and self._clock is None:
            self._clock = Inbox(node, Clock, names.CLOCK)
        self._executor.add_node(node)
        return node

    def side_node(self, name: str) -> Node:
        """Return a node that only `wait_aside` serves, so that a callback can wait on it."""
        node = self._new_node(name, with_services=False)
        self._side_executor.add_node(node)
        return node

    def publishing_node(self, name: str) -> Node:
        """Return a node that no executor serves, on which another thread may publish."""
        return self._new_node(name, with_services=False)

    def log_to_rosout(self, node: Node) -> None:
        """Publish the package's log under this node's name."""
        self._rosout = logs.RosoutHandler(node)

    def now(self) -> Instant:
        """Return the time on both clocks."""
        if self._clock is None:
            return Instant(time.monotonic())
        if self._find_timers.due(Instant(time.monotonic())):
            self._timed_clocks = [node.get_clock() for node in self._nodes if list(node.timers)]
        for data in self._clock.take_raw():
            self._sim_s = cdr.time_s(data)
            for clock in self._timed_clocks:
                clock.set_ros_time_override(Time.from_msg(to_time(self._sim_s)))
        return Instant(time.monotonic(), self._sim_s)

    def ros_time_s(self) -> float:
        """Return the time for a stamp, as of the last `now`."""
        return time.time() if self._clock is None else self._sim_s

    def wait(self, inboxes: Sequence[Inbox] = (), timeout_s: float = 0.0) -> None:
        """Run the nodes' callbacks until one of these inboxes has a message, or the time is up."""
        self._spin(self._executor, lambda: any(inbox.has_mail for inbox in inboxes), timeout_s)

    def wait_aside(self, done: Callable[[], bool] = lambda: True, timeout_s: float = 0.0) -> None:
        """Serve the side nodes until `done`, or the time is up."""
        self._spin(self._side_executor, done, timeout_s)

    def close(self) -> None:
        """Leave the graph."""
        if self._rosout:
            self._rosout.close()
        self._executor.shutdown()
        self._side_executor.shutdown()
        for node in self._nodes:
            node.destroy_node()
        self._context.try_shutdown()

    def _new_node(self, name: str, with_services: bool) -> Node:
        node = Node(
            name,
            context=self._context,
            automatically_declare_parameters_from_overrides=True,
            # Each endpoint slows discovery, and these are of no use to us.
            enable_rosout=False,
            start_parameter_services=with_services,
            parameter_overrides=[Parameter("start_type_description_service", value=False)],
        )
        # Under `use_sim_time` each node would read a 1 kHz clock. `now` reads it once for all.
        for clock in list(node.subscriptions):
            node.destroy_subscription(clock)
        self._nodes.append(node)
        return node

    def _spin(self, executor: Executor, done: Callable[[], bool], timeout_s: float) -> None:
        """Wait, and then take in whatever else has arrived, so that no input lags another."""
        until_s = time.monotonic() + timeout_s
        while not done() and (left_s := until_s - time.monotonic()) > 0:
            executor.spin_once(left_s)
            if self._timed_clocks:
                self.now()
        until_s, seen = time.monotonic() + _CATCH_UP_S, -1
        while seen != Inbox.arrivals and time.monotonic() < until_s:
            seen = Inbox.arrivals
            executor.spin_once(0.0)


@contextmanager
def open_session(ros_args: Sequence[str] = (), parent_pid: int | None = None) -> Iterator[Session]:
    """Yield a session that SIGINT, SIGTERM and their kin end in good order."""
    with logs.writing_in_background():
        session = Session(ros_args, parent_pid)
        ignored = [signal.SIGHUP] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else []
        before = {n: signal.signal(n, session.end) for n in _ENDINGS if n not in ignored}
        try:
            yield session
        finally:
            session.close()
            for number, handler in before.items():
                signal.signal(number, handler)


class Period:
    """Says when a periodic job is due, on the steady clock."""

    def __init__(self, period_s: float) -> None:
        self._period_s = period_s
        self._next_s = 0.0

    def due(self, now: Instant) -> bool:
        """Return True once in each period."""
        if now.steady_s < self._next_s:
            return False
        self.postpone(now)
        return True

    def postpone(self, now: Instant) -> None:
        """Start the period afresh."""
        self._next_s = now.steady_s + self._period_s
