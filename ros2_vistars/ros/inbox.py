"""Subscriptions that queue their messages for the node's loop, and that follow their publishers."""

import logging
from collections import deque
from collections.abc import Sequence
from typing import Any

from geometry_msgs.msg import TwistStamped
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from ros2_vistars.core.robot import Command
from ros2_vistars.ros import cdr

_LOG = logging.getLogger(__name__)


def qos(depth: int = 1, reliable: bool = True, latched: bool = False) -> QoSProfile:
    """Return a profile that keeps the last `depth` messages."""
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )


def type_name(kind: type) -> str:
    """Return a message class's name as the graph spells it."""
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


def release_destroyed(node: Node) -> None:
    """Let the executor drop what was destroyed. Until it has, the topic cannot change its type."""
    if executor := node.executor:
        executor.spin_until_future_complete(executor.create_task(lambda: None))


class Inbox:
    """One topic's queue. The default, best effort, hears every publisher and never hears late.

    It holds messages as bytes, so that those which a newer one pushes out cost next to nothing.
    """

    arrivals = 0  # in all inboxes, which tells a session when its executor has caught up

    def __init__(
        self, node: Node, kind: type, topic: str, profile: QoSProfile | None = None
    ) -> None:
        self._node = node
        self._topic = topic
        self._open(kind, profile or qos(reliable=False))

    @property
    def name(self) -> str:
        """The topic, with its namespace and remapping."""
        return str(self._subscription.topic_name)

    @property
    def has_mail(self) -> bool:
        """Whether a message is waiting."""
        return bool(self._queue)

    def take(self) -> list[Any]:
        """Return what has arrived since the last call, oldest first."""
        return [deserialize_message(data, self.kind) for data in self.take_raw()]

    def take_commands(self) -> list[Command]:
        """Return what has arrived on a topic of Twist or TwistStamped."""
        return [cdr.command(data, self.kind is TwistStamped) for data in self.take_raw()]

    def take_raw(self) -> list[bytes]:
        """Return what has arrived, still serialised."""
        messages = list(self._queue)
        self._queue.clear()
        return messages

    def close(self) -> None:
        """Unsubscribe."""
        self._node.destroy_subscription(self._subscription)
        release_destroyed(self._node)

    def _open(self, kind: type, profile: QoSProfile) -> None:
        queue: deque[bytes] = deque(maxlen=profile.depth)

        def receive(data: bytes) -> None:
            queue.append(data)
            Inbox.arrivals += 1

        self.kind, self._profile, self._queue = kind, profile, queue
        self._subscription = self._node.create_subscription(
            kind, self._topic, receive, profile, raw=True
        )


class MatchedInbox(Inbox):
    """An inbox that takes on its publishers' type and QoS, since a mismatch fails in silence."""

    def __init__(
        self, node: Node, kinds: Sequence[type], topic: str, depth: int = 1, history: bool = False
    ) -> None:
        """With `history`, also hear what a latched publisher sent before we came."""
        super().__init__(node, kinds[0], topic, qos(depth))
        self._kinds = {type_name(kind): kind for kind in kinds}
        self._history = history
        self._wrong_types: set[str] = set()
        self.match()

    def match(self) -> bool:
        """Subscribe afresh if the publishers have changed. Return whether there are any."""
        everyone = self._node.get_publishers_info_by_topic(self._topic)
        for wrong in {info.topic_type for info in everyone} - {*self._kinds, *self._wrong_types}:
            self._wrong_types.add(wrong)
            _LOG.warning("%s is a %s: publish %s", self.name, wrong, " or ".join(self._kinds))
        offered = {info.topic_type for info in everyone if info.topic_type in self._kinds}
        if not offered:
            return False
        current = type_name(self.kind)
        chosen = current if current in offered else min(offered)
        offers = [info.qos_profile for info in everyone if info.topic_type == chosen]
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        latched = all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        profile = qos(self._profile.depth, reliable, self._history and reliable and latched)
        if (chosen != current or profile != self._profile) and not self.has_mail:
            self.close()
            self._open(self._kinds[chosen], profile)
        return True
