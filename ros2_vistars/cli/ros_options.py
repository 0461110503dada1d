"""The options that the commands on a live graph share."""

import argparse


def add_ros_options(parser: argparse.ArgumentParser, with_parent: bool = True) -> None:
    """Declare them."""
    parser.add_argument("--sim-time", action="store_true", help="follow /clock")
    if with_parent:
        parser.add_argument("--parent", type=int, metavar="PID", help="end when this parent does")
    parser.epilog = "ROS's own arguments come last: --ros-args -r __ns:=/tb1 -p KEY:=VALUE"


def ros_args(args: argparse.Namespace) -> list[str]:
    """Return the arguments for ROS itself."""
    return [*args.ros_args, *(["--ros-args", "-p", "use_sim_time:=true"] if args.sim_time else [])]
