"""Logging for a live process: to `/rosout`, and to the terminal without ever waiting for it."""

import logging
import queue
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import QueueHandler, QueueListener

from rcl_interfaces.msg import Log
from rclpy.node import Node

from ros2_vistars.ros import names
from ros2_vistars.ros.convert import to_time
from ros2_vistars.ros.inbox import qos

_PACKAGE_LOG = logging.getLogger("ros2_vistars")


@contextmanager
def writing_in_background() -> Iterator[None]:
    """Write the log from a thread, so that a stalled terminal (Ctrl-S) cannot delay a stop."""
    handlers = _PACKAGE_LOG.handlers
    lines: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
    writer = QueueListener(lines, *handlers)
    _PACKAGE_LOG.handlers = [QueueHandler(lines)]
    writer.start()
    try:
        yield
    finally:
        _PACKAGE_LOG.handlers = handlers
        writer.stop()


class RosoutHandler(logging.Handler):
    """Publishes the log on `/rosout`. rclpy's own logger would also wait for the terminal."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._name = node.get_logger().name
        self._publisher = node.create_publisher(Log, names.ROSOUT, qos(100, latched=True))
        _PACKAGE_LOG.addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        """Publish one line. Python and ROS number their levels alike."""
        self._publisher.publish(
            Log(
                stamp=to_time(record.created),
                level=record.levelno,
                name=self._name,
                msg=self.format(record).encode(errors="replace").decode(),
                file=record.filename,
                function=record.funcName,
                line=record.lineno,
            )
        )

    def close(self) -> None:
        """Stop publishing."""
        _PACKAGE_LOG.removeHandler(self)
        super().close()
