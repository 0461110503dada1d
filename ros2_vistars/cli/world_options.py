"""The options that `demo`, `sim` and `bench` share."""

import argparse
import re
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from ros2_vistars.core.pose import Pose

if TYPE_CHECKING:
    from ros2_vistars.evaluation.drives.venue import Venue
    from ros2_vistars.sim.rig import Rig
    from ros2_vistars.sim.scene import Scene
    from ros2_vistars.sim.world import World


_FARTHEST_M = 250.0  # a larger coordinate is probably in other units


def add_venue_options(parser: argparse.ArgumentParser) -> None:
    """Declare where the drive takes place."""
    add = parser.add_argument
    add("--simulator", choices=("builtin", "gazebo"), help="builtin, unless a file is SDF")
    add("--world", type=Path, metavar="FILE", help="your own SDF world or YAML scene")
    add("--model", type=Path, metavar="FILE", help="your own robot's SDF, for Gazebo")
    add("--start", type=_start, metavar="X,Y,YAW", help="in the world's frame: metres, radians")
    add("--goal", type=_goal, metavar="X,Y", help="in the world's frame")
    # Before Python 3.14, argparse takes the value in `--start -2,0,0` for another option.
    parser._negative_number_matcher = re.compile(r"-\.?\d")


def chosen_venue(args: argparse.Namespace) -> "Venue":
    """Return the user's choices, and fill in `args.simulator` if it was not given."""
    from ros2_vistars.evaluation.drives.venue import Venue

    venue = Venue(args.world and args.world.expanduser(), args.start, args.goal, model=args.model)
    args.simulator = args.simulator or venue.simulator
    return venue


def add_world_options(parser: argparse.ArgumentParser) -> None:
    """Declare what `demo` and `sim` take."""
    add_venue_options(parser)
    parser.add_argument("--sensor", choices=("frames", "events"), default="frames")
    parser.add_argument("--suite", default="textured", help="the kind of room, as in `bench`")
    parser.add_argument("--seed", type=_seed, default=0, help="which room, and which robot")


def open_world(simulator: str, sensor: str, scene: "Scene", rig: "Rig") -> "closing[World]":
    """Return the chosen simulator's world with the chosen sensor, to be used in a `with`."""
    from ros2_vistars.sim.builtin import BuiltinWorld
    from ros2_vistars.sim.event_world import fitted, sensing
    from ros2_vistars.sim.gazebo.world import GazeboWorld

    kind = GazeboWorld if simulator == "gazebo" else BuiltinWorld
    return closing(sensing(kind(scene, fitted(rig, sensor)), sensor))


def _start(text: str) -> Pose:
    return Pose(*_numbers(text, (2, 3), "X,Y,YAW, such as -2,0.5,1.57"))


def _goal(text: str) -> tuple[float, float]:
    x_m, y_m = _numbers(text, (2,), "X,Y, such as 3,-1.5")
    return x_m, y_m


def _numbers(text: str, counts: tuple[int, ...], form: str) -> list[float]:
    try:
        values = [float(part) for part in text.strip("()[] ").split(",")]
    except ValueError:
        values = []
    if len(values) not in counts or not all(abs(value) <= _FARTHEST_M for value in values):
        raise argparse.ArgumentTypeError(f"{text!r}: write {form}, each within {_FARTHEST_M:g}")
    return values


def _seed(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) <= 9):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to 999999999")
    return int(text)
