"""A ROS graph that no real robot can hear."""

import os
import random
import socket

from ros2_vistars.ros.claim import host_lock

_REACHING_OUT = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "CYCLONEDDS_URI",
)
_DOMAINS = set(range(40, 102)) - {42}  # clear of the popular ones, and of Linux's ephemeral ports
_held: list[socket.socket] = []  # keeps our other processes off the domain that this one chose


def go_private() -> None:
    """Confine this process's later sessions, and its children, to this host and a spare domain."""
    spare = [str(domain) for domain in _DOMAINS if str(domain) != os.environ.get("ROS_DOMAIN_ID")]
    for name in _REACHING_OUT:
        os.environ.pop(name, None)
    for domain in random.SystemRandom().sample(spare, len(spare)):
        if lock := host_lock(f"domain {domain}"):
            _held[:] = [lock]
            break
    os.environ["ROS_DOMAIN_ID"] = domain
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":  # which knows only the older switch
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
