"""Making sure that only one of our processes publishes a topic."""

import os
import socket
import time
import zlib

from rclpy.node import Node
from std_msgs.msg import Float64

from ros2_vistars.core.errors import SetupError
from ros2_vistars.ros.inbox import Inbox, qos
from ros2_vistars.ros.session import DISCOVERY_S


class RivalError(SetupError):
    """An older stack is already in charge of this robot."""


def host_lock(name: str) -> socket.socket | None:
    """Return a lock on this name, or None if it is taken. Linux frees it when its holder ends."""
    lock = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    try:
        lock.bind(f"\0vistars-{zlib.crc32(name.encode())}")  # a whole name may be too long
    except OSError:
        lock.close()
        return None
    return lock


class Claim:
    """Each claimant keeps publishing when it started, and all but the oldest must leave.

    The graph alone would not tell, because a killed process stays in it for 20 s. A lock on
    this host tells at once if there is no rival here. If the lock is held, its holder may be hung,
    so the claim is granted after all if nobody is heard.
    """

    def __init__(self, node: Node, topic: str) -> None:
        self._node, self._claimed = node, node.resolve_topic_name(topic)
        self._topic = f"{self._claimed}/_claims"
        self._started = Float64(data=time.time())
        self._since_s = time.monotonic()
        self._publisher = node.create_publisher(Float64, self._topic, qos(reliable=False))
        self._claims = Inbox(node, Float64, self._topic, qos(10, reliable=False))
        self._lock = host_lock(f"{os.environ.get('ROS_DOMAIN_ID') or 0}{self._claimed}")
        self.granted = self._lock is not None

    def renew(self) -> None:
        """Call this a few times a second. It raises `RivalError` if an older claimant is alive."""
        if any(claim.data < self._started.data for claim in self._claims.take()):
            self.granted = False
            raise RivalError(
                f"another vistars stack already publishes {self._claimed}: end that one, or give "
                "this one another namespace or ROS_DOMAIN_ID"
            )
        self._publisher.publish(self._started)
        self.granted |= time.monotonic() - self._since_s > DISCOVERY_S
