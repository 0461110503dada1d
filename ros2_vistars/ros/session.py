"""One process's hold on ROS: its nodes, its signals, its clocks and its waiting.

rclpy's executor walks every entity of every node, several times for each message, which costs more
than the stages do. So it answers services only. Topics are inboxes, which `wait` sleeps on.
"""

import os
import signal
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.logging import LoggingSeverity, set_logger_level
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from rosgraph_msgs.msg import Clock

from ros2_vistars.core.errors import SettingError
from ros2_vistars.ros import names
from ros2_vistars.ros.inbox import Inbox
from ros2_vistars.stages.guard.watchdog import Instant

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


class Session:
    """Make nodes with `node`, then loop on `wait` while `alive`."""

    def __init__(self, ros_args: Sequence[str] = (), parent_pid: int | None = None) -> None:
        """With `parent_pid`, the session ends when that process does."""
        self._context = rclpy.Context()
        set_logger_level("rcl", LoggingSeverity.FATAL)  # its complaint would only repeat ours
        try:
            # rclpy's own handlers would kill the context before a last zero could be sent.
            rclpy.init(
                args=["vistars", *ros_args],
                context=self._context,
                signal_handler_options=SignalHandlerOptions.NO,
            )
        except RuntimeError as error:
            cause = str(error).partition(", at ")[0]
            raise SettingError(f"ROS refused to start ({cause}): check --ros-args") from None
        set_logger_level("rcl", LoggingSeverity.UNSET)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._parent_pid = parent_pid
        self._ended = False
        self._nodes: list[Node] = []
        self._clock: Inbox | None = None
        self._sim_s = 0.0
        self.clock_moved = False  # since `now` was called before

    @property
    def alive(self) -> bool:
        """False once a signal has come, or the parent has gone."""
        return not self._ended and self._parent_pid in (None, os.getppid())

    def end(self, *_: object) -> None:
        """Let the loop finish."""
        self._ended = True

    def node(self, name: str, with_services: bool = True) -> Node:
        """Return a new node, with the parameters that `--ros-args` gave it already declared."""
        node = Node(
            name,
            context=self._context,
            automatically_declare_parameters_from_overrides=True,
            # Each endpoint slows discovery, and these are of no use to us.
            enable_rosout=False,
            start_parameter_services=with_services,
            parameter_overrides=[Parameter("start_type_description_service", value=False)],
        )
        # Under `use_sim_time` each node would read a 1 kHz clock. One inbox serves them all.
        for clock in list(node.subscriptions):
            node.destroy_subscription(clock)
            self._clock = self._clock or Inbox(node, Clock, names.CLOCK)
        self._nodes.append(node)
        self._executor.add_node(node)
        return node

    def now(self) -> Instant:
        """Return the time on both clocks."""
        if self._clock is None:
            return Instant(time.monotonic())
        before_s = self._sim_s
        for message in self._clock.take():
            self._sim_s = message.clock.sec + message.clock.nanosec * 1e-9
        self.clock_moved = self._sim_s != before_s
        return Instant(time.monotonic(), self._sim_s)

    def ros_time_s(self) -> float:
        """Return the time for a stamp, as of the last `now`."""
        return time.time() if self._clock is None else self._sim_s

    def wait(
        self, inboxes: Iterable[Inbox], timeout_s: float, services: Sequence[Any] = ()
    ) -> None:
        """Sleep until an inbox has a message, or one of `services` has been called and answered."""
        handles = [inbox.subscription.handle for inbox in inboxes]
        waiting = _rclpy.WaitSet(len(handles), 0, 0, 0, len(services), 0, self._context.handle)
        waiting.clear_entities()
        for handle in handles:
            waiting.add_subscription(handle)
        for service in services:
            waiting.add_service(service.handle)
        waiting.wait(max(0, round(timeout_s * 1e9)))
        if services and waiting.get_ready_entities("service"):
            self.answer()

    def answer(self) -> None:
        """Answer the service calls that are waiting, those about parameters included."""
        with suppress(TimeoutException):
            while True:
                task, _, _ = self._executor.wait_for_ready_callbacks(timeout_sec=0)
                task()
                task.result()

    def close(self) -> None:
        """Leave the graph."""
        self._executor.shutdown()
        for node in self._nodes:
            node.destroy_node()
        self._context.try_shutdown()


@contextmanager
def open_session(ros_args: Sequence[str] = (), parent_pid: int | None = None) -> Iterator[Session]:
    """Yield a session that SIGINT, SIGTERM and their kin end in good order."""
    session = Session(ros_args, parent_pid)
    watched = [n for n in _ENDINGS if n != signal.SIGHUP or signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, session.end) for number in watched}
    try:
        yield session
    finally:
        session.close()
        for number, handler in before.items():
            signal.signal(number, handler)


class Every:
    """Says when a chore is due, on the steady clock."""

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
