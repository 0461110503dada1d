"""Keeps the guard off Fast DDS's shared memory.

There, a process that is killed or frozen can hold up its peers for seconds, and with them a zero.
"""

import os
from pathlib import Path

_PROFILES = "FASTRTPS_DEFAULT_PROFILES_FILE"
_USERS_OWN = (_PROFILES, "FASTDDS_DEFAULT_PROFILES_FILE", "ROS_STATIC_PEERS", "RMW_IMPLEMENTATION")


def prefer_udp() -> None:
    """Have this process's later sessions use UDP alone, unless the user has set up DDS."""
    os.environ.setdefault("FASTDDS_BUILTIN_TRANSPORTS", "UDPv4")
    # With this range ROS ignores the variable above, so a profile confines discovery instead.
    is_confined = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
    settings = {os.environ.get(name, "") for name in _USERS_OWN}
    if is_confined and settings <= {"", "rmw_fastrtps_cpp"}:
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT"
        os.environ[_PROFILES] = str(Path(__file__).with_name("localhost_udp.xml"))
