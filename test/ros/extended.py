"""The manual's example of a stack with a user's own callbacks. It counts their calls."""

import sys

from geometry_msgs.msg import Vector3
from sensor_msgs.msg import CameraInfo

from ros2_vistars.config import Config
from ros2_vistars.ros.guard.supervisor import GuardSupervisor
from ros2_vistars.ros.nodes.stack import Stack
from ros2_vistars.ros.session import open_session

config, counts = Config().updated({"guard.timeout_s": 1}), Vector3()
with open_session(sys.argv[1:]) as session, GuardSupervisor(session, config, sys.argv[1:]):
    stack = Stack(session, config)
    node = stack.nodes["steering"]
    publisher = node.create_publisher(Vector3, "counts", 1)

    def tick():
        counts.x += 1
        publisher.publish(counts)

    def hear(_):
        counts.y += 1

    node.create_timer(1 / 30, tick)
    node.create_subscription(CameraInfo, "camera/camera_info", hear, 10)
    stack.run()
