"""What the commands that read a recording share: their options and their progress bar."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

_Item = TypeVar("_Item")


def add_recording(parser: argparse.ArgumentParser, otherwise: str = "") -> None:
    """Add RECORDING, --topic and --fps. With something to use `otherwise`, it is optional."""
    parser.add_argument(
        "recording",
        type=Path,
        nargs="?" if otherwise else None,
        metavar="RECORDING",
        help="a ROS 1 or ROS 2 bag, a video, a folder of pictures, or a file of events"
        + (f" (default: {otherwise})" if otherwise else ""),
    )
    parser.add_argument(
        "--topic", metavar="T", help="the frames or events, in a bag that has several"
    )
    parser.add_argument(
        "--fps", type=float, metavar="N", help="frames a second (default: a video's own, or 30)"
    )


def progress(frames: Iterable[_Item], total: int) -> Iterable[_Item]:
    """Show a bar while frames are taken, if a terminal is watching."""
    return tqdm(frames, total=total or None, unit=" frames", leave=False, disable=None, delay=0.3)
