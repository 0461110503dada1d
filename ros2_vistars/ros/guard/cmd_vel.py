"""The `cmd_vel` publisher, in whichever type the base subscribes to."""

import logging
import time
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.duration import Duration
from rclpy.node import Node

from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.ros import cdr, names
from ros2_vistars.ros.convert import BASE_FRAME
from ros2_vistars.ros.inbox import qos, release_destroyed, type_name

MONITORS = ("_ros2cli", "rosbag2", "rqt", "foxglove", "plotjuggler")  # they copy our type

_LOG = logging.getLogger(__name__)
_KINDS = {type_name(kind): kind for kind in (TwistStamped, Twist)}
_LAST_ZEROS = 8  # a new publisher's first few may come before the base has found it
_ZERO_GAP_S = 0.02  # between those zeros
_ACKNOWLEDGE_S = 0.5  # the longest wait for the base to acknowledge them


class CmdVelPublisher:
    """Call `match` now and then: the base may start late, or be another one."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = self._open(_base_kind(self._subscribers(), TwistStamped))
        self._matched: set[bytes] = set()

    @property
    def name(self) -> str:
        """The topic, with its namespace and remapping."""
        return str(self._publisher.topic_name)

    @property
    def heard(self) -> bool:
        """Whether anyone receives what is sent."""
        return bool(self._publisher.get_subscription_count())

    def match(self) -> bool:
        """Take on the base's type. Return whether a subscriber has joined since the last call."""
        subscribers = self._subscribers()
        kind = _base_kind(subscribers, self._publisher.msg_type)
        if kind is not self._publisher.msg_type:
            _LOG.info("the base takes %s on %s", type_name(kind), self.name)
            self.close()
            self._publisher = self._open(kind)
        if not self.heard:
            return False
        before = self._matched
        self._matched = {bytes(i.endpoint_gid) for i in subscribers if _KINDS[i.topic_type] is kind}
        return bool(self._matched - before)

    def send(self, command: Command, stamp_s: float) -> None:
        """Publish one command."""
        stamped = self._publisher.msg_type is TwistStamped
        header = (stamp_s, BASE_FRAME) if stamped else None
        self._publisher.publish(cdr.twist(command, header))

    def send_last_zeros(self, stamp_s: float) -> None:
        """Stop the robot, and wait briefly until the base has acknowledged it."""
        for _ in range(_LAST_ZEROS):
            self.send(STOP, stamp_s)
            time.sleep(_ZERO_GAP_S)
        self._publisher.wait_for_all_acked(Duration(seconds=_ACKNOWLEDGE_S))

    def close(self) -> None:
        """Leave the topic."""
        self._node.destroy_publisher(self._publisher)
        release_destroyed(self._node)

    def _subscribers(self) -> list[Any]:
        everyone = self._node.get_subscriptions_info_by_topic(names.CMD_VEL)
        return [info for info in everyone if info.topic_type in _KINDS]

    def _open(self, kind: type) -> Any:
        return self._node.create_publisher(kind, names.CMD_VEL, qos(depth=1))


def _base_kind(subscribers: list[Any], current: type) -> type:
    """Return the type that most subscribers take, leaving out tools that only watch."""
    bases = [info for info in subscribers if not info.node_name.startswith(MONITORS)]
    wanted = [_KINDS[info.topic_type] for info in bases or subscribers]
    return max(_KINDS.values(), key=lambda kind: (wanted.count(kind), kind is current))
