"""`vistars mark`."""

import argparse

from ros2_vistars.cli.go import add_waiting
from ros2_vistars.config import Config
from ros2_vistars.core.errors import VistarsError
from ros2_vistars.core.route_graph import checked_name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("name", metavar="NAME", help="a letter, then letters, digits, _ or -")
    add_waiting(parser)


def run(args: argparse.Namespace, config: Config) -> int:
    """Name the spot where the robot stands. The status is 0 only if the stack has done so."""
    from ros2_vistars.ros.client import connect

    name = checked_name(args.name, ())
    with connect(args.ros_args, args.wait) as robot:
        end = robot.mark(name)
    if not end.succeeded:
        raise VistarsError(str(end))
    print(end.status.reason)
    return 0
