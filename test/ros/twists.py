"""Commands as rclpy's own messages, which the nodes' bytes are checked against."""

from geometry_msgs.msg import Twist, TwistStamped

from ros2_vistars.core.robot import Command


def to_command(message):
    twist = getattr(message, "twist", message)
    return Command(twist.linear.x, twist.angular.z)


def to_twist(command, header=None):
    twist = Twist()
    twist.linear.x, twist.angular.z = map(float, command)
    return twist if header is None else TwistStamped(header=header, twist=twist)
