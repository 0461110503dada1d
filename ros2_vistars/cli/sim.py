"""`vistars sim`."""

import argparse
from dataclasses import replace
from pathlib import Path

from ros2_vistars.cli.world_options import add_world_options, chosen_venue, open_world
from ros2_vistars.config import Config
from ros2_vistars.io.output import results_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add_world_options(parser)
    parser.add_argument(
        "--flaws", action="store_true", help="add this seed's sensor and base flaws"
    )
    parser.add_argument(
        "--write-world", type=Path, metavar="DIR", help="only write DIR/world.sdf, for `gz sim`"
    )
    parser.add_argument("--force", action="store_true", help="overwrite an earlier world")


def run(args: argparse.Namespace, config: Config) -> int:
    """Serve a robot whose body and camera are as the settings say."""
    from ros2_vistars.evaluation.episode import first_order
    from ros2_vistars.sim.gazebo.sdf import write_world
    from ros2_vistars.sim.rig import Rig, Starts

    venue = chosen_venue(args)
    scene = venue.scene(args.suite, args.seed, config.robot, harsh=False)
    rig = Rig.draw(args.seed, args.flaws, robot=config.robot)
    flaws = replace(rig.flaws, starts=Starts.draw(args.seed))
    rig = replace(rig, mount=config.camera.mount, flaws=flaws, colour=True)
    rig = venue.rig(rig, config.camera)
    if args.write_world:
        folder = results_folder(args.write_world, "world", ["world.sdf"], args.force)
        print(write_world(scene, rig, folder))
        return 0

    from ros2_vistars.ros.session import open_session
    from ros2_vistars.ros.tools.robot_port import serve

    with (
        open_session(args.ros_args) as session,
        open_world(args.simulator, args.sensor, scene, rig) as world,
    ):
        if scene.goal_m is not None:
            x_m, y_m = first_order(world).goal_m
            print(f"this room's goal is at x={x_m:.2f}, y={y_m:.2f} in odom", flush=True)
        serve(session, world, args.sensor)
    return 0
