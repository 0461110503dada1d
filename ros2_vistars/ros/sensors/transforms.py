"""TF, with `tf2_msgs` alone. Where that package is missing, nothing is heard or sent."""

from collections import deque
from importlib.util import find_spec

from geometry_msgs.msg import TransformStamped
from rclpy.node import Node

from ros2_vistars.core.pose import Pose
from ros2_vistars.io.tf_tree import TfTree
from ros2_vistars.ros import names
from ros2_vistars.ros.convert import to_header, to_quaternion
from ros2_vistars.ros.inbox import Inbox, qos

HAS_TF = find_spec("tf2_msgs") is not None
if HAS_TF:
    from tf2_msgs.msg import TFMessage

_MESSAGES_KEPT = 100  # as tf2's own listener does


class TransformPublisher:
    """Publishes one frame's pose on the floor of another."""

    def __init__(self, node: Node) -> None:
        profile = qos(_MESSAGES_KEPT)
        self._publisher = node.create_publisher(TFMessage, names.TF, profile) if HAS_TF else None
        self.recent: deque[TransformStamped] = deque(maxlen=_MESSAGES_KEPT)

    def send(self, stamp_s: float, parent: str, child: str, pose: Pose) -> None:
        """Publish where `child` is in `parent`."""
        if self._publisher:
            stamped = TransformStamped(header=to_header(stamp_s, parent), child_frame_id=child)
            shift = stamped.transform.translation
            shift.x, shift.y = float(pose.x_m), float(pose.y_m)
            stamped.transform.rotation = to_quaternion(pose.yaw_rad)
            self.recent.appendleft(stamped)
            self._publisher.publish(TFMessage(transforms=[stamped]))


class TransformFeed:
    """Keeps the same tree of frames as a bag's reader does, less what `own` publishes."""

    def __init__(self, node: Node) -> None:
        self.tree = TfTree()
        self.own: TransformPublisher | None = None
        self._inboxes: list[Inbox] = []
        if HAS_TF:
            self._inboxes = [
                Inbox(node, TFMessage, names.TF_STATIC, qos(_MESSAGES_KEPT, latched=True)),
                Inbox(node, TFMessage, names.TF, qos(_MESSAGES_KEPT, reliable=False)),
            ]

    def listen(self) -> None:
        """Add what has arrived to the tree."""
        for inbox in self._inboxes:
            for message in inbox.take():
                if not any(map(self._is_own, message.transforms)):
                    self.tree.add(message)

    def _is_own(self, stamped: TransformStamped) -> bool:
        sent = self.own.recent if self.own else None
        return bool(sent and stamped.child_frame_id == sent[0].child_frame_id and stamped in sent)
