"""`vistars calibrate`: the lens, the mount and the delay, from a short drive."""

import argparse
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from ros2_vistars.cli.robot_or_bag import add_robot_or_bag, bag_of, between
from ros2_vistars.cli.ros_options import ros_args
from ros2_vistars.config import Config
from ros2_vistars.core.errors import SetupError
from ros2_vistars.io.output import result_file, results_folder

if TYPE_CHECKING:
    from ros2_vistars.calibration.survey import Survey

_FILE = "camera.yaml"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add_robot_or_bag(parser)
    add = parser.add_argument
    add("--out", type=Path, metavar="FILE", help=f"(default: results/calibration/{_FILE})")
    add("--force", action="store_true", help="overwrite an earlier file")
    add("-y", "--yes", action="store_true", help="move a live robot without asking")
    add(
        "--distance",
        type=between(0.3, 3),
        default=1.0,
        metavar="M",
        help="how far a live robot drives straight (default: 1)",
    )


def run(args: argparse.Namespace, config: Config) -> int:
    """Write the config, and print it."""
    bag = bag_of(args)
    if args.out:
        result_file(args.out, args.force)
    if not (bag or args.yes):
        _ask(args.distance)

    from ros2_vistars.calibration.estimate import estimate
    from ros2_vistars.calibration.result import write_result
    from ros2_vistars.compiling.ahead import compiling_ahead

    with compiling_ahead():
        survey = _read(bag, args.topic, config) if bag else _drive(args, config)
    found = estimate(survey)
    found.insist()
    out = args.out or results_folder(None, "calibration", [_FILE]) / _FILE
    print(write_result(out, found, survey, config, args.force))
    print(f"wrote {out}: use it with --config, or config:= in a launch")
    return 0


def _ask(distance_m: float) -> None:
    print(
        f"The robot will turn on the spot, then drive {distance_m:g} m straight ahead, blind to "
        f"obstacles and drops.\nIs {distance_m + 0.5:g} m of floor clear? [y/N] ",
        end="",
        file=sys.stderr,
        flush=True,
    )
    if not sys.stdin or sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise SetupError("the robot was not moved: answer y, pass --yes, or give a bag")


def _read(path: Path, topic: str | None, config: Config) -> "Survey":
    from ros2_vistars.calibration.survey import Survey
    from ros2_vistars.cli.recording_options import progress
    from ros2_vistars.io.bags.storage import Bag
    from ros2_vistars.io.recording import open_bag

    survey = Survey(config.camera)
    with ExitStack() as stack:
        source = open_bag(Bag(path, stack), topic, config)
        for sensed in progress(source, source.frames):
            survey.add(sensed)
            if survey.full:
                break
    return survey


def _drive(args: argparse.Namespace, config: Config) -> "Survey":
    from ros2_vistars.ros.session import open_session
    from ros2_vistars.ros.tools.calibration_drive import drive

    with open_session(ros_args(args)) as session:
        return drive(session, config, ros_args(args), args.distance)
