"""What the graph alone shows: types, QoS, the base, and rivals for `cmd_vel`."""

from collections.abc import Iterator
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, Imu

from ros2_vistars.doctor.findings import Finding, fault, ok, warning
from ros2_vistars.ros import names
from ros2_vistars.ros.guard.cmd_vel import MONITORS
from ros2_vistars.ros.inbox import type_name

_TWISTS = (Twist, TwistStamped)
_INPUTS: dict[str, tuple[type, ...]] = {
    names.IMAGE: (Image,),
    f"{names.IMAGE}/compressed": (CompressedImage,),
    names.CAMERA_INFO: (CameraInfo,),
    names.ODOMETRY: (Odometry,),
    names.IMU: (Imu,),
    names.TELEOP: _TWISTS,
    names.PLANNER: _TWISTS,
}
_GUARD = "vistars_guard"
_LARGE_BYTES = 500_000  # DDS often drops a larger frame


def check_types(node: Node) -> Iterator[Finding]:
    """Yield each input that is published in a type that the nodes cannot hear."""
    heard = []
    for topic, kinds in _INPUTS.items():
        name, wanted = node.resolve_topic_name(topic), [type_name(kind) for kind in kinds]
        offered = {info.topic_type for info in node.get_publishers_info_by_topic(topic)}
        for stranger in sorted(offered - {*wanted}):
            judge = warning if topic == names.IMU else fault
            yield judge("types", f"{name} is a {stranger}", f"publish {' or '.join(wanted)} there")
        if offered & {*wanted}:
            heard.append(name)
    if heard:
        yield ok("topics", ", ".join(heard))


def check_camera_qos(node: Node, topic: str, frame_bytes: int) -> Iterator[Finding]:
    """The nodes follow any QoS, but best effort loses large frames."""
    offers = [info.qos_profile for info in node.get_publishers_info_by_topic(topic)]
    if all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers):
        yield ok("QoS", f"{topic} is reliable")
    elif frame_bytes > _LARGE_BYTES:
        seen = f"{topic} is best effort, which loses frames of {frame_bytes / 1e6:.1f} MB"
        yield warning("QoS", seen, "make it reliable, or use a smaller or compressed image")
    else:
        yield ok("QoS", f"{topic} is best effort, which the nodes follow")


def check_wheels(node: Node) -> Iterator[Finding]:
    """Yield whether a base listens on `cmd_vel`, and whether anyone but one guard speaks there."""
    topic = node.resolve_topic_name(names.CMD_VEL)
    listeners = node.get_subscriptions_info_by_topic(names.CMD_VEL)
    bases = [info for info in listeners if not info.node_name.startswith(MONITORS)]
    able = [info for info in bases if info.topic_type in map(type_name, _TWISTS)]
    kinds = " and ".join(sorted({info.topic_type for info in able or bases}))
    if not bases:
        fix = "start the robot's base, in this namespace and ROS_DOMAIN_ID"
        yield fault("base", f"nobody subscribes to {topic}", fix)
    elif not able:
        yield fault("base", f"it takes {kinds} on {topic}", "make it take Twist or TwistStamped")
    elif all(info.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for info in able):
        yield fault("base", f"its QoS on {topic} is transient local", "make it volatile")
    elif len({info.topic_type for info in able}) > 1:
        seen = f"{_nodes(able)} take both {kinds} on {topic}, and only one type can be sent"
        yield warning("base", seen, "stop whichever is not the base")
    else:
        yield ok("base", f"{_nodes(able)} takes {kinds} on {topic}")

    speakers = node.get_publishers_info_by_topic(names.CMD_VEL)
    if rivals := [info for info in speakers if info.node_name != _GUARD]:
        fix = f"stop it, or remap it: a teleop to {names.TELEOP}, a planner to {names.PLANNER}"
        yield fault("cmd_vel", f"a rival, {_nodes(rivals)}, publishes on {topic}", fix)
    elif len(speakers) > 1:
        fix = "keep one `vistars run`, or give the others --nodes stages"
        yield fault("cmd_vel", f"{len(speakers)} rival guards publish on {topic}", fix)
    else:
        yield ok(
            "cmd_vel", "only the guard publishes it" if speakers else "nobody publishes it yet"
        )


def _nodes(endpoints: list[Any]) -> str:
    return ", ".join(sorted({f"{e.node_namespace.rstrip('/')}/{e.node_name}" for e in endpoints}))
