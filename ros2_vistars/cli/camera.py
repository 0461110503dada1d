"""`vistars camera`."""

import argparse
from pathlib import Path

from ros2_vistars.config import Config
from ros2_vistars.core.errors import RecordingError, SetupError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("--serial", default="", help="which camera (default: the first found)")
    parser.add_argument("--file", type=Path, help="an .aedat4 recording to stand in for it")
    parser.add_argument(
        "--frames",
        action="store_true",
        help="publish a DAVIS's frames too, which `vistars run` prefers without --sensor events",
    )
    parser.add_argument("--wait", action="store_true", help="wait for the events' subscriber")


def run(args: argparse.Namespace, config: Config) -> int:
    """Publish until a signal comes, or the file ends."""
    from ros2_vistars.io.events.inivation import open_camera, open_file

    try:
        capture = open_file(args.file) if args.file else open_camera(args.serial)
    except RecordingError as error:
        raise RecordingError(f"{args.file or 'the camera'}: {error}") from None

    from ros2_vistars.ros.sensors.inivation import InivationNode
    from ros2_vistars.ros.session import open_session

    with open_session(args.ros_args) as session:
        node = InivationNode(session, args.frames)
        if args.wait:
            node.await_viewer()
        count = node.serve(capture, paced=args.file is not None)
        if session.alive and not args.file:
            raise SetupError(f"{capture.name} has gone: check its cable, and start this again")
    print(f"published {count} events from {capture.name}")
    return 0
