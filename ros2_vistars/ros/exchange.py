"""Records on their way to and from nodes in other processes."""

import array
from collections.abc import Iterator
from typing import Any

from rclpy.node import Node
from std_msgs.msg import UInt8MultiArray

from ros2_vistars.ros import codec, names
from ros2_vistars.ros.board import Key
from ros2_vistars.ros.inbox import Inbox, qos

_QOS = qos(depth=8)  # reliable, or large records would be lost; old ones are dropped all the same


class RecordPublisher:
    """Publishes one stage's records, while anyone subscribes."""

    def __init__(self, node: Node, name: str) -> None:
        self._publisher = node.create_publisher(UInt8MultiArray, f"{names.RECORDS}/{name}", _QOS)

    def send(self, key: Key, record: Any) -> None:
        """Offer one record."""
        if self._publisher.get_subscription_count():
            data = array.array("B", codec.encode((*key, record)))
            self._publisher.publish(UInt8MultiArray(data=data))


class RecordInboxes:
    """Subscribes to the records that this process needs and does not make."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self.inboxes: dict[str, Inbox] = {}

    def want(self, wanted: set[str]) -> None:
        """Subscribe to just these."""
        for name in self.inboxes.keys() - wanted:
            self.inboxes.pop(name).close()
        for name in wanted - self.inboxes.keys():
            self.inboxes[name] = Inbox(self._node, UInt8MultiArray, f"{names.RECORDS}/{name}", _QOS)

    def take(self) -> Iterator[tuple[Key, str, Any]]:
        """Yield each record that has arrived, with its step and name."""
        for name, inbox in self.inboxes.items():
            for message in inbox.take():
                *key, record = codec.decode(message.data)
                yield Key(*key), name, record
