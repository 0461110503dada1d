"""`vistars flow`: dense flow between two images, at their own size."""

import argparse
from pathlib import Path

import cv2

from ros2_vistars.config import Config
from ros2_vistars.core.errors import RecordingError
from ros2_vistars.io.flo import write_flo
from ros2_vistars.io.images import ImageDecoder
from ros2_vistars.io.output import result_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    parser.add_argument("first", type=Path, metavar="FIRST", help="a PNG, JPEG or PGM picture")
    parser.add_argument(
        "second", type=Path, metavar="SECOND", help="the next one, of the same size"
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE.flo", help="the Middlebury file to write"
    )
    parser.add_argument("--force", action="store_true", help="overwrite an earlier result")


def run(args: argparse.Namespace, config: Config) -> int:
    """Write where each pixel of the first picture has moved to in the second."""
    decoder = ImageDecoder()
    # The decoder settles on the scale of a 16-bit pair when it has seen both pictures twice.
    *_, first, second = (decoder.from_file(path).grey for path in (args.first, args.second) * 2)
    if first.shape != second.shape:
        raise RecordingError(
            f"{args.first} is {first.shape[1]}x{first.shape[0]} but {args.second} is "
            f"{second.shape[1]}x{second.shape[0]}: give two pictures of one size"
        )
    out = result_file(args.out, args.force)

    from ros2_vistars.compiling.ahead import compiling_ahead
    from ros2_vistars.stages.flow.dense import dense_flow

    cv2.setNumThreads(1)
    with compiling_ahead():
        write_flo(out, dense_flow(first, second, config.flow))
    print(out)
    return 0
