"""TF, heard with `tf2_msgs` alone. Where that package is missing, the tree stays empty."""

from importlib.util import find_spec

from rclpy.node import Node

from ros2_vistars.io.tf_tree import TfTree
from ros2_vistars.ros import names
from ros2_vistars.ros.inbox import Inbox, qos

_MESSAGES_KEPT = 100  # as tf2's own listener does


class TransformFeed:
    """Keeps the same tree of frames as a bag's reader does."""

    def __init__(self, node: Node) -> None:
        self.tree = TfTree()
        self._inboxes: list[Inbox] = []
        if find_spec("tf2_msgs"):
            from tf2_msgs.msg import TFMessage

            self._inboxes = [
                Inbox(node, TFMessage, names.TF_STATIC, qos(_MESSAGES_KEPT, latched=True)),
                Inbox(node, TFMessage, names.TF, qos(_MESSAGES_KEPT, reliable=False)),
            ]

    def listen(self) -> None:
        """Add what has arrived to the tree."""
        for inbox in self._inboxes:
            for message in inbox.take():
                self.tree.add(message)
