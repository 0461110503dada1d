"""`vistars/status`, and its lines in the log."""

import logging
import re

from rclpy.node import Node
from std_msgs.msg import String

from ros2_vistars.core.records import State, Status
from ros2_vistars.ros import names
from ros2_vistars.ros.inbox import qos
from ros2_vistars.ros.session import Period
from ros2_vistars.stages.guard.watchdog import Instant

_LOG = logging.getLogger(__name__)
_REPEAT_S = 0.2  # between repeats of an unchanged status


class StatusPublisher:
    """Publishes the status when its state changes, and five times a second."""

    def __init__(self, node: Node) -> None:
        self._publisher = node.create_publisher(String, names.STATUS, qos(latched=True))
        self._repeat = Period(_REPEAT_S)
        self.status = Status(State.STARTING, "loading")

    def update(self, status: Status, now: Instant) -> None:
        """Take the present status."""
        before, self.status = self.status, status
        if self._repeat.due(now) or status.state is not before.state:
            self._publisher.publish(String(data=str(status)))
        if status != before and _gist(status) != _gist(before):
            _LOG.info("%s", status)


def _gist(status: Status) -> str:
    """Return what is worth a line in the log when it changes."""
    return status.state.value if status.state.moves else re.sub(r"[-\d.]", "", str(status))
