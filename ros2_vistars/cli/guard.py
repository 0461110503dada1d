"""`vistars guard`."""

import argparse
import sys

from ros2_vistars.cli.ros_options import add_ros_options, ros_args
from ros2_vistars.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("--pulse", type=int, help=argparse.SUPPRESS)  # from `vistars run`
    add_ros_options(parser)


def run(args: argparse.Namespace, config: Config) -> int:
    """Guard the wheels until a signal comes."""
    from ros2_vistars.ros.claim import RivalError
    from ros2_vistars.ros.guard.node import GuardNode
    from ros2_vistars.ros.guard.supervisor import RIVAL_STATUS
    from ros2_vistars.ros.guard.transport import prefer_udp
    from ros2_vistars.ros.session import open_session

    prefer_udp()
    try:
        with open_session(ros_args(args), args.parent) as session:
            GuardNode(session, config, args.pulse).run()
    except RivalError as error:
        print("vistars:", error, file=sys.stderr)
        return RIVAL_STATUS
    return 0
