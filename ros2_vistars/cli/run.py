"""`vistars run`."""

import argparse
from contextlib import nullcontext

from ros2_vistars.cli.ros_options import add_ros_options, ros_args
from ros2_vistars.config import Config
from ros2_vistars.core.errors import SettingError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "--nodes",
        default="all",
        metavar="A,B",
        help="what runs here: all (the default), stages (all but the guard), or any of guard, "
        "ingest, flow, heading, segmentation, memory, route, recognition, mission and steering; "
        "mission brings route and recognition, unless you add -route or -recognition",
    )
    parser.add_argument(
        "--transport",
        choices=("auto", "raw", "compressed"),
        default="auto",
        help="which of the camera's topics to take; auto prefers raw, which floods Wi-Fi",
    )
    parser.add_argument(
        "--sensor",
        choices=("auto", "frames", "events"),
        default="auto",
        help="auto takes frames if there are any, and else events",
    )
    parser.add_argument(
        "--shadow",
        action="store_true",
        help="never move the robot: show what would be commanded while a person drives",
    )
    parser.add_argument("--kernels", nargs="+", help=argparse.SUPPRESS)  # a demo knows its task
    add_ros_options(parser)


def run(args: argparse.Namespace, config: Config) -> int:
    """Run the nodes until a signal comes."""
    from ros2_vistars.ros.guard.supervisor import GuardSupervisor
    from ros2_vistars.ros.parameters import with_overrides
    from ros2_vistars.ros.session import open_session

    chosen = set(args.nodes.replace(",", " ").split())
    if not chosen:
        raise SettingError("--nodes is empty: give all, stages, guard, or the names of stages")
    with open_session(ros_args(args), args.parent) as session:
        # The graph and the guard come first, so that discovery runs during the slow imports.
        config = with_overrides(config, [session.node("_vistars_run", with_services=False)])
        if args.shadow:
            config = config.updated({"guard.shadow": True})
        supervisor = GuardSupervisor(session, config, ros_args(args))
        with supervisor if chosen & {"all", "guard"} else nullcontext():
            if chosen != {"guard"}:
                from ros2_vistars.pipeline import PARTS
                from ros2_vistars.ros.nodes.stack import Stack

                parts = args.kernels or PARTS
                Stack(session, config, chosen, args.transport, args.sensor, parts).run()
            while session.alive:
                session.wait(timeout_s=0.1)
    return int(supervisor.failed)
