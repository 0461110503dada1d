"""What a bag's TF says: the camera's mount, and odometry where no topic has it."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ros2_vistars.core.errors import RecordingError
from ros2_vistars.core.records import Odometry
from ros2_vistars.io.bags.salvage import Raw
from ros2_vistars.io.bags.storage import Bag, Topic
from ros2_vistars.io.messages import stamp_s, to_pose_of_transform
from ros2_vistars.io.tf_tree import TfTree, frame_name

TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")  # the second has the same fields

_TRIED_MESSAGES = 500  # of each topic, in which every link that is published should appear
_FRAME_ID_AT = 12  # in both ROS 1's and ROS 2's bytes, for a message that starts with a Header
_ODOMETRY_FRAMES = ("odom", "odom_combined")


class BagTransforms:
    """The TF tree at the start of a bag, from the topics in or above the camera's namespace."""

    def __init__(self, bag: Bag, camera: Topic) -> None:
        self._bag = bag
        tree = TfTree()
        topic_of: dict[str, Topic] = {}
        for topic in bag.topics:
            namespace = f"/{topic.name.strip('/')}".rpartition("/")[0]
            if topic.msgtype in TF_TYPES and f"/{camera.name.strip('/')}".startswith(namespace):
                for raw in itertools.islice(bag.messages([topic]), _TRIED_MESSAGES):
                    with suppress(RecordingError):
                        tree.add(message := self._parse(raw))
                        topic_of |= {
                            frame_name(t.child_frame_id): topic for t in message.transforms
                        }
        self.camera_frame = _frame_id(bag, camera) if topic_of else ""
        self.mount = tree.camera_mount(self.camera_frame)
        moving = [
            child
            for child, topic in topic_of.items()
            if str(tree.parent(child)).rpartition("/")[2] in _ODOMETRY_FRAMES
            if not topic.name.endswith("tf_static")
        ]
        ours = [child for child in moving if child in tree.lineage(self.camera_frame)]
        bases = ours or [child for child in moving if "base" in child.rpartition("/")[2]]
        self._base = bases[0] if len(bases) == 1 else None
        self.odometry_topic = topic_of[self._base] if self._base else None

    def odometry(self, raw: Raw) -> Iterator[Odometry]:
        """Yield the base's pose, if this message of `odometry_topic` has it."""
        for stamped in self._parse(raw).transforms:
            if frame_name(stamped.child_frame_id) == self._base:
                yield Odometry(stamp_s(stamped.header), to_pose_of_transform(stamped.transform))

    def _parse(self, raw: Raw) -> Any:
        return self._bag.parse(raw._replace(msgtype=TF_TYPES[0]))


def _frame_id(bag: Bag, topic: Topic) -> str:
    """Read it from the bytes, since the types of event cameras are not among ROS's own."""
    with suppress(RecordingError):
        for raw in bag.messages([topic]):
            text = bag.unpacked(raw)[_FRAME_ID_AT:]
            length = int.from_bytes(text[:4], "little")
            return bytes(text[4 : 4 + length]).rstrip(b"\0").decode(errors="replace")
    return ""
