"""`vistars go`."""

import argparse
import math

from tqdm import tqdm

from ros2_vistars.config import Config
from ros2_vistars.core.errors import SettingError, VistarsError
from ros2_vistars.core.requests import Goal, Progress

_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("x", metavar="X|PLACE", help="in metres, or a place of route.file")
    parser.add_argument("y", type=float, nargs="?", metavar="Y")
    parser.add_argument("--yaw", type=float, metavar="RAD", help="the heading to end with")
    parser.add_argument("--frame", help="of X and Y, which may be a place (default: odom)")
    add_waiting(parser)


def add_waiting(parser: argparse.ArgumentParser) -> None:
    """Declare what every command that talks to a running stack takes."""
    parser.add_argument(
        "--wait", type=float, default=10.0, metavar="S", help="for the stack to be ready (10 s)"
    )
    parser.epilog = "ROS's own arguments come last: --ros-args -r __ns:=/tb1"


def run(args: argparse.Namespace, config: Config) -> int:
    """Send a goal and follow it. The status is 0 only on arrival."""
    from ros2_vistars.ros.client import connect

    frame, x_m, y_m, yaw_rad = _goal(args)
    if not all(map(math.isfinite, (x_m, y_m, yaw_rad or 0.0, args.wait))):
        raise SettingError("the goal is not finite: give X and Y in metres, and --yaw in radians")
    with (
        connect(args.ros_args, args.wait) as robot,
        tqdm(total=0.0, bar_format=_BAR, leave=False, disable=None) as bar,
    ):
        end = robot.go(x_m, y_m, yaw_rad, frame, _Display(bar).show)
    if not end.succeeded:
        raise VistarsError(str(end))
    print(end.status)
    return 0


def _goal(args: argparse.Namespace) -> Goal:
    if args.y is None:
        if args.frame or not args.x.removeprefix("/")[:1].isalpha():
            raise SettingError(f"{args.x!r} alone is not a goal: give X and Y, or only a place")
        return Goal(args.x, yaw_rad=args.yaw or 0.0)
    try:
        return Goal(args.frame or "odom", float(args.x), args.y, args.yaw)
    except ValueError:
        raise SettingError(f"X is {args.x!r}: give X and Y in metres, or only a place") from None


class _Display:
    """A bar on a terminal, and otherwise a line for each change of state."""

    def __init__(self, bar: tqdm) -> None:
        self._bar, self._state = bar, ""

    def show(self, progress: Progress) -> None:
        bar, left_m = self._bar, progress.remaining_m
        if bar.disable and progress.status.state.value != self._state:
            print(progress.status, flush=True)
        self._state = progress.status.state.value
        if left_m is not None and math.isfinite(left_m):
            bar.total = max(bar.total or 0.0, left_m)
            bar.n = bar.total - left_m
            bar.set_description_str(f"{self._state}, {left_m:.2f} m to go")
