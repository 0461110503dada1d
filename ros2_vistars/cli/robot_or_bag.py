"""The options that `doctor` and `calibrate` share: they take a bag, or else the live robot."""

import argparse
from collections.abc import Callable
from pathlib import Path

from ros2_vistars.cli.ros_options import add_ros_options
from ros2_vistars.core.errors import RecordingError, SettingError


def add_robot_or_bag(parser: argparse.ArgumentParser) -> None:
    """Declare them."""
    parser.add_argument(
        "bag", type=Path, nargs="?", metavar="BAG", help="(default: the robot on the topics)"
    )
    parser.add_argument("--topic", metavar="T", help="the camera, in a bag that has several")
    add_ros_options(parser, with_parent=False)


def bag_of(args: argparse.Namespace) -> Path | None:
    """Return the bag, if one was given."""
    if args.bag is None:
        if args.topic:
            raise SettingError(
                f"--topic is for a bag: use --ros-args -r camera/image_raw:={args.topic}"
            )
        return None

    from ros2_vistars.io.recording import is_bag

    if not args.bag.exists():
        raise RecordingError(f"{args.bag} does not exist: check the path")
    if not is_bag(args.bag):
        raise RecordingError(
            f"{args.bag} is not a bag, and only a bag has odometry: "
            "give a .bag, .mcap or .db3, or its folder"
        )
    return Path(args.bag)


def between(low: float, high: float) -> Callable[[str], float]:
    """Return an argument type for a number in a range."""

    def number(text: str) -> float:
        if not low <= float(text) <= high:
            raise argparse.ArgumentTypeError(f"{text} is not from {low:g} to {high:g}")
        return float(text)

    return number
