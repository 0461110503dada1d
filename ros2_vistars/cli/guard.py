"""`vistars guard`."""

import argparse
import os

from ros2_vistars.cli.ros_options import add_ros_options, ros_args
from ros2_vistars.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("--pulse", type=int, help=argparse.SUPPRESS)  # from `vistars run`
    add_ros_options(parser)


def run(args: argparse.Namespace, config: Config) -> int:
    """Guard the wheels until a signal comes."""
    from ros2_vistars.ros.guard_node import GuardNode
    from ros2_vistars.ros.session import open_session

    # With no shared memory, no lock that a frozen process holds can delay a zero.
    os.environ.setdefault("FASTDDS_BUILTIN_TRANSPORTS", "UDPv4")
    with open_session(ros_args(args), args.parent) as session:
        GuardNode(session, config, args.pulse).run()
    return 0
