"""`vistars play`."""

import argparse
import math

from ros2_vistars.cli.recording_options import add_recording
from ros2_vistars.config import Config
from ros2_vistars.core.errors import SettingError

_RATES = (0.01, 100.0)  # the slowest and the fastest, as multiples of real time


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add_recording(parser)
    parser.add_argument("--rate", type=float, default=1.0, help="speed, against real time")
    parser.add_argument("--loop", action="store_true", help="start again at the end")
    parser.add_argument("--wait", action="store_true", help="wait for the camera's subscriber")


def run(args: argparse.Namespace, config: Config) -> int:
    """Publish the recording until it ends, or a signal comes."""
    from ros2_vistars.io.recording import open_recording
    from ros2_vistars.ros.session import DISCOVERY_S, open_session
    from ros2_vistars.ros.tools.player import Player

    if not _RATES[0] <= args.rate <= _RATES[1]:
        raise SettingError(f"--rate is {args.rate:g}: use {_RATES[0]:g} to {_RATES[1]:g}")
    frames = 0
    with open_session(args.ros_args) as session:
        player = None
        while session.alive:
            with open_recording(args.recording, config, args.topic, args.fps) as recording:
                if player is None:
                    sensor = "events" if "events" in recording.facts else "frames"
                    player = Player(session, args.rate, sensor)
                    player.await_viewer(math.inf if args.wait else DISCOVERY_S)
                frames += player.play(recording)
            if not args.loop:
                break
    print(f"played {frames} frames")
    return 0
