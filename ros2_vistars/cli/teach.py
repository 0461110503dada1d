"""`vistars teach`: learn a route from a recording."""

import argparse
import logging
from pathlib import Path

import cv2

from ros2_vistars.cli.recording_options import add_recording, progress
from ros2_vistars.cli.signals import deferring_signals, exit_status
from ros2_vistars.compiling.ahead import compiling_ahead
from ros2_vistars.config import Config
from ros2_vistars.core.errors import RouteError
from ros2_vistars.core.records import Order, State, Task
from ros2_vistars.core.route import MOST_COMPARTMENTS
from ros2_vistars.doctor.teaching import TeachingCheck
from ros2_vistars.io.recording import open_recording
from ros2_vistars.io.route_file import check_vacant, read_route, write_route
from ros2_vistars.pipeline import Pipeline
from ros2_vistars.stages.route.stage import FULL
from ros2_vistars.stages.route.survey import bland_stretches

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    add_recording(parser)
    parser.add_argument(
        "--route", type=Path, metavar="FILE", help="where to write it (default: route.file)"
    )
    earlier = parser.add_mutually_exclusive_group()
    earlier.add_argument("--force", action="store_true", help="replace an earlier route file")
    earlier.add_argument("--add", action="store_true", help="add to the routes of an earlier file")


def run(args: argparse.Namespace, config: Config) -> int:
    """Learn the route and save it. After Ctrl-C or another signal, save as much as was learnt."""
    cv2.setNumThreads(1)
    path = (args.route or Path(config.route.file)).expanduser()
    vacancy = (
        path,
        args.force or args.add or config.route.overwrite,
        "pass --add to extend it, or --force",
    )
    check_vacant(*vacancy)
    earlier = read_route(path) if args.add else None
    pipeline, order = Pipeline(config), Order(1, Task.TEACH, route=earlier)
    with (
        open_recording(args.recording, config, args.topic, args.fps) as recording,
        deferring_signals() as signals,
        compiling_ahead(("drive", "routes")),
    ):
        if recording.frames > MOST_COMPARTMENTS and "odometry" not in recording.facts:
            raise RouteError(
                f"{args.recording} has {recording.frames} frames, and a route with no odometry "
                f"holds {MOST_COMPARTMENTS}: cut it, or thin it out"
            )
        check = TeachingCheck(config)
        for sensed in progress(recording, recording.frames):
            step = pipeline.step(sensed, order)
            if step.cue.status and step.cue.status.state is State.FAULT:
                raise RouteError(step.cue.status.reason)
            check.add(sensed, step.view)
            if step.cue.status is FULL:
                _log.warning("%s", FULL.reason)
            if signals or step.cue.status is FULL:
                break
        for warning in check.warnings("odometry" in recording.facts):
            _log.warning("%s", warning)
        graph = pipeline.taught()
        check_vacant(*vacancy)
        try:
            write_route(path, graph)
        except RouteError as error:
            raise RouteError(f"{error}: free some space, or give another --route") from None
    route = graph.routes[-1]
    if 2 * sum(last + 1 - first for first, last in bland_stretches(route)) > len(route.outward):
        _log.warning("most of this route is too bland to recognise: see `vistars info`")
    print(f"{'Interrupted: saved' if signals else 'Taught'} {graph.latest_extent}\n{path}")
    return exit_status(signals[0]) if signals else 0
