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


def _seed(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) <= 9):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to 999999999")
    return int(text)
