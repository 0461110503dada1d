"""The options that `demo` and `sim` share."""

import argparse
from contextlib import closing
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ros2_vistars.sim.rig import Rig
    from ros2_vistars.sim.scene import Scene
    from ros2_vistars.sim.world import World


def add_world_options(parser: argparse.ArgumentParser) -> None:
    """Declare them."""
    parser.add_argument("--simulator", choices=("builtin", "gazebo"), default="builtin")
    parser.add_argument("--sensor", choices=("frames",), default="frames")
    parser.add_argument("--suite", default="textured", help="the kind of room, as in `bench`")
    parser.add_argument("--seed", type=_seed, default=0, help="which room, and which robot")


def open_world(simulator: str, scene: "Scene", rig: "Rig") -> "closing[World]":
    """Return the chosen simulator's world, to be used in a `with`."""
    if simulator == "gazebo":
        from ros2_vistars.sim.gazebo.world import GazeboWorld

        return closing(GazeboWorld(scene, rig))
    from ros2_vistars.sim.builtin import BuiltinWorld

    return closing(BuiltinWorld(scene, rig))


def _seed(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) <= 9):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to 999999999")
    return int(text)
