"""The `cmd_vel` publisher, in whichever type the base subscribes to."""

import logging
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.duration import Duration
from rclpy.node import Node

from ros2_vistars.core.robot import Command
from ros2_vistars.ros import names
from ros2_vistars.ros.convert import BASE_FRAME, to_header, to_twist
from ros2_vistars.ros.inbox import qos, type_name

_LOG = logging.getLogger(__name__)
_KINDS = {type_name(kind): kind for kind in (TwistStamped, Twist)}
ONLOOKERS = ("_ros2cli", "rosbag2", "rqt", "foxglove", "plotjuggler")  # they copy our type


class BaseLink:
    """Call `match` now and then: the base may start late, or be another one."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = self._open(TwistStamped)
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
        """Take on the base's type. Return whether a listener has joined since the last call."""
        listeners = [
            info
            for info in self._node.get_subscriptions_info_by_topic(names.CMD_VEL)
            if info.topic_type in _KINDS
        ]
        bases = [info for info in listeners if not info.node_name.startswith(ONLOOKERS)]
        wanted = [info.topic_type for info in bases or listeners]
        current = type_name(self._publisher.msg_type)
        chosen = max(_KINDS, key=lambda kind: (wanted.count(kind), kind == current))
        if chosen != current:
            _LOG.info("the base takes %s on %s", chosen, self.name)
            self._node.destroy_publisher(self._publisher)
            self._publisher = self._open(_KINDS[chosen])
        if not self.heard:
            return False
        before = self._matched
        self._matched = {bytes(i.endpoint_gid) for i in listeners if i.topic_type == chosen}
        return bool(self._matched - before)

    def send(self, command: Command, stamp_s: float) -> None:
        """Publish one command."""
        stamped = self._publisher.msg_type is TwistStamped
        header = to_header(stamp_s, BASE_FRAME) if stamped else None
        self._publisher.publish(to_twist(command, header))

    def flush(self) -> None:
        """Wait, briefly, until the base has what was sent."""
        self._publisher.wait_for_all_acked(Duration(seconds=0.5))

    def _open(self, kind: type) -> Any:
        return self._node.create_publisher(kind, names.CMD_VEL, qos(depth=1))
