"""Records on their way to and from nodes in other processes."""

import array
from collections.abc import Iterator
from typing import Any, NamedTuple

from rclpy.node import Node
from std_msgs.msg import UInt8MultiArray

from ros2_vistars.core.records import Order
from ros2_vistars.ros import codec, names
from ros2_vistars.ros.inbox import Inbox, qos
from ros2_vistars.ros.nodes.step_buffer import StepKey

_QOS = qos(depth=8)  # reliable, or large records would be lost; old ones are dropped all the same
_ORDER_QOS = qos(latched=True)


class Delivery(NamedTuple):
    """One record from another process."""

    key: StepKey
    name: str
    record: Any
    order_serial: int | None  # of the order that it was made under, if its stage takes the order


def to_bytes(record: Any) -> UInt8MultiArray:
    """Return any record as a message."""
    return UInt8MultiArray(data=array.array("B", codec.encode(record)))


class RecordPublisher:
    """Publishes one stage's records, while anyone subscribes."""

    def __init__(self, node: Node, name: str) -> None:
        self._publisher = node.create_publisher(UInt8MultiArray, f"{names.RECORDS}/{name}", _QOS)

    def send(self, key: StepKey, record: Any, order_serial: int | None) -> None:
        """Offer one record."""
        if self._publisher.get_subscription_count():
            self._publisher.publish(to_bytes((*key, record, order_serial)))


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

    def take(self) -> Iterator[Delivery]:
        """Yield each record that has arrived."""
        for name, inbox in self.inboxes.items():
            for message in inbox.take():
                *key, record, order_serial = codec.decode(message.data)
                yield Delivery(StepKey(*key), name, record, order_serial)


class OrderPublisher:
    """Tells `route` and `recognition` the order, when they run apart from `mission`."""

    def __init__(self, node: Node) -> None:
        topic = f"{names.RECORDS}/order"
        self._publisher = node.create_publisher(UInt8MultiArray, topic, _ORDER_QOS)

    def send(self, order: Order) -> None:
        """Publish a new order."""
        self._publisher.publish(to_bytes(order))


class OrderInbox:
    """The other end of an `OrderPublisher`."""

    def __init__(self, node: Node) -> None:
        self._inbox = Inbox(node, UInt8MultiArray, f"{names.RECORDS}/order", _ORDER_QOS)
        self._order = Order()

    def latest(self) -> Order:
        """Return the order in force."""
        for message in self._inbox.take():
            self._order = codec.decode(message.data)
        return self._order
