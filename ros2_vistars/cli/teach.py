"""`vistars teach`: learn a route from a recording."""

import argparse
import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2

from ros2_vistars.cli.compiling import announcing_compilation
from ros2_vistars.cli.recording_options import add_recording, progress
from ros2_vistars.config import Config
from ros2_vistars.core.errors import RouteError
from ros2_vistars.core.records import Order, Task
from ros2_vistars.core.route import MOST_COMPARTMENTS
from ros2_vistars.io.recording import open_recording
from ros2_vistars.io.route_file import check_vacant, write_route
from ros2_vistars.pipeline import Pipeline
from ros2_vistars.stages.route.stage import FULL
from ros2_vistars.stages.route.survey import is_bland

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    add_recording(parser)
    parser.add_argument(
        "--route", type=Path, metavar="FILE", help="where to write it (default: route.file)"
    )
    parser.add_argument("--force", action="store_true", help="replace an earlier route file")


def run(args: argparse.Namespace, config: Config) -> int:
    """Learn the route and save it. After Ctrl-C, save as much as was learnt."""
    cv2.setNumThreads(1)
    path = (args.route or Path(config.route.file)).expanduser()
    vacancy = (path, args.force or config.route.overwrite, "pass --force")
    check_vacant(*vacancy)
    pipeline, order = Pipeline(config), Order(1, Task.TEACH)
    with (
        open_recording(args.recording, config, args.topic, args.fps) as recording,
        _interruption() as interrupted,
        announcing_compilation(),
    ):
        if recording.frames > MOST_COMPARTMENTS and "odometry" not in recording.facts:
            raise RouteError(
                f"{args.recording} has {recording.frames} frames, and a route with no odometry "
                f"holds {MOST_COMPARTMENTS}: cut it, or thin it out"
            )
        for sensed in progress(recording, recording.frames):
            cue = pipeline.step(sensed, order).cue
            if cue.status is FULL:
                _log.warning("%s", FULL.reason)
            if interrupted.is_set() or cue.status is FULL:
                break
        route = pipeline.taught()
        check_vacant(*vacancy)
        try:
            write_route(path, route)
        except RouteError as error:
            raise RouteError(f"{error}: free some space, or give another --route") from None
    if 2 * sum(map(is_bland, route.synapses)) > len(route.synapses):
        _log.warning("most of this route is too bland to recognise: see `vistars info`")
    print(f"{'Interrupted: saved' if interrupted.is_set() else 'Taught'} {route.extent}\n{path}")
    return 128 + signal.SIGINT if interrupted.is_set() else 0


@contextmanager
def _interruption() -> Iterator[threading.Event]:
    """Turn Ctrl-C and SIGTERM into a flag, so that neither lands in the middle of a step."""
    flag = threading.Event()
    before = {n: signal.signal(n, lambda *_: flag.set()) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield flag
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
