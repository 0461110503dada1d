"""Subscriptions that are read when their owner chooses, and that follow their publishers."""

import logging
from collections.abc import Sequence
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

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


class _HiddenFromExecutor(ReentrantCallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        return False


class Inbox:
    """One topic's queue. The default, best effort, hears every publisher and never hears late."""

    def __init__(
        self, node: Node, kind: type, topic: str, profile: QoSProfile | None = None
    ) -> None:
        self._node = node
        self._topic = topic
        self._open(kind, profile or qos(reliable=False))

    @property
    def name(self) -> str:
        """The topic, with its namespace and remapping."""
        return str(self.subscription.topic_name)

    def take(self, raw: bool = False) -> list[Any]:
        """Return what has arrived since the last call, oldest first. A `raw` one is its bytes."""
        handle, kind = self.subscription.handle, self.subscription.msg_type
        messages: list[Any] = []
        with handle:
            while len(messages) < self._profile.depth and (got := handle.take_message(kind, raw)):
                messages.append(got[0])
        return messages

    def close(self) -> None:
        """Unsubscribe."""
        self._node.destroy_subscription(self.subscription)

    def _open(self, kind: type, profile: QoSProfile) -> None:
        self._profile = profile
        self.subscription = self._node.create_subscription(
            kind, self._topic, lambda _: None, profile, callback_group=_HiddenFromExecutor()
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
        self._strangers: set[str] = set()
        self.match()

    def match(self) -> None:
        """Subscribe afresh if the publishers have changed."""
        everyone = self._node.get_publishers_info_by_topic(self._topic)
        for stranger in {info.topic_type for info in everyone} - {*self._kinds, *self._strangers}:
            self._strangers.add(stranger)
            _LOG.warning("%s is a %s: publish %s", self.name, stranger, " or ".join(self._kinds))
        offered = {info.topic_type for info in everyone if info.topic_type in self._kinds}
        if not offered:
            return
        current = type_name(self.subscription.msg_type)
        chosen = current if current in offered else min(offered)
        offers = [info.qos_profile for info in everyone if info.topic_type == chosen]
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        latched = all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        profile = qos(self._profile.depth, reliable, self._history and reliable and latched)
        if chosen != current or profile != self._profile:
            self.close()
            self._open(self._kinds[chosen], profile)
