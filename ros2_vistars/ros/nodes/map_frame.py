"""The `map` frame: odometry less the slip and drift that the camera has seen."""

import time

from rclpy.node import Node

from ros2_vistars.core.pose import Pose
from ros2_vistars.ros.sensors.motion import MotionFeed
from ros2_vistars.ros.sensors.transforms import TransformFeed, TransformPublisher
from ros2_vistars.ros.session import DISCOVERY_S

_VALID_FOR_S = 0.5  # stamped ahead, as AMCL does, so that TF can place the newest odometry


class MapFrame:
    """Publishes `map` to `odom`, unless another node does."""

    def __init__(self, node: Node, motion: MotionFeed, transforms: TransformFeed) -> None:
        self._motion, self._tree = motion, transforms.tree
        self._publisher = transforms.own = TransformPublisher(node)
        self._listening_until_s = time.monotonic() + DISCOVERY_S
        self._in_odom = self._in_map = Pose()

    @property
    def name(self) -> str:
        """`map`, with any prefix that odometry's frame has."""
        world = self._motion.world_frame
        return f"{world[: world.rfind('/') + 1]}map"

    @property
    def is_ours(self) -> bool:
        """False once another node has placed odometry's frame, or if that is `map` itself."""
        world = self._motion.world_frame
        return world != self.name and self._tree.parent(world) is None

    @property
    def odom_in_map(self) -> Pose:
        """Where odometry's origin is."""
        return self._in_map.then(Pose().since(self._in_odom))

    def locate(self, in_odom: Pose | None, in_map: Pose | None) -> None:
        """Take the robot's pose in both frames, at one instant."""
        if in_odom and in_map:
            self._in_odom, self._in_map = in_odom, in_map

    def publish(self) -> None:
        """Call this a few times a second."""
        stamp_s, world = self._motion.stamp_s, self._motion.world_frame
        if stamp_s is not None and self.is_ours and time.monotonic() > self._listening_until_s:
            self._publisher.send(stamp_s + _VALID_FOR_S, self.name, world, self.odom_in_map)
