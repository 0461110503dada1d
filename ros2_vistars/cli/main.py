"""The `vistars` command. It imports only the subcommand that was chosen, so it starts quickly."""

import argparse
import importlib
import logging
import os
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from ros2_vistars.cli.signals import exiting_cleanly
from ros2_vistars.core.errors import VistarsError
from ros2_vistars.core.plugins import raised_by_plugin

# Each is a module of this package, with `add_arguments(parser)` and `run(args, config) -> int`.
COMMANDS = {
    "demo": "drive a simulated Burger through the ROS nodes, and write a report",
    "run": "start the nodes and the guard against the robot that is on the topics",
    "go": "send a goal to a running stack, and wait until the robot arrives",
    "mark": "name the spot where the robot stands, while teaching or on a known route",
    "doctor": "check a live robot or a bag, and give the fix for each fault",
    "calibrate": "find the camera's lens, mount and delay from a short drive",
    "guard": "start the guard alone, the only publisher of cmd_vel",
    "camera": "publish an iniVation event camera's events, frames and IMU",
    "sim": "serve a simulated Burger on the ROS topics, in real time",
    "play": "publish a recording's sensors and clock, never its cmd_vel",
    "replay": "run the stages on a recording, with no ROS",
    "teach": "learn a route from a recording",
    "info": "say what a recording or a route file holds",
    "route": "rename or remove a route file's places, or remove one of its routes",
    "flow": "write the dense flow between two images",
    "compare": "score several flow methods on the same frames of a recording",
    "tune": "fit a motion detector to footage or simulated drives, and write a config",
    "bench": "score drivers on seeded suites of simulated rooms",
}

_INTERRUPTED = 130  # the exit status that a shell gives after Ctrl-C


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command. A problem that the user can mend becomes one line and a non-zero status."""
    words = list(sys.argv[1:] if argv is None else argv)
    debug = "--debug" in words
    _route_messages(debug)
    # Our matrices are small, so a pool of threads would only spin. numpy reads this on import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        with exiting_cleanly():
            return _run(words)
    except VistarsError as error:
        return _fail(str(error), error, debug)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        return _fail(message, error, debug)
    except KeyboardInterrupt:
        return _INTERRUPTED


def _run(words: list[str]) -> int:
    split = words.index("--ros-args") if "--ros-args" in words else len(words)
    args = _parser(words[0] if words else "").parse_args(words[:split] or ["--help"])
    args.ros_args = words[split:]

    from ros2_vistars.io.config_file import load_config

    return int(args.run(args, load_config(args.config, args.set)))


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = _Parser(prog="vistars", description="Camera-only navigation for a TurtleBot3 Burger.")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, job in COMMANDS.items():
        command = commands.add_parser(name, help=job, description=f"{job[0].upper()}{job[1:]}.")
        if name == chosen:
            module = importlib.import_module(f"ros2_vistars.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
            _add_settings(command)
    return parser


def _add_settings(command: argparse.ArgumentParser) -> None:
    command.add_argument("--config", type=Path, metavar="FILE", help="a YAML file of settings")
    command.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="SECTION.KEY=VALUE",
        help="change one setting, after --config; may be repeated",
    )
    command.add_argument("--debug", action="store_true", help="show the traceback of any error")


def _route_messages(debug: bool) -> None:
    """Show the library's notes and warnings, and hush the decoders, whose failures we explain."""
    if not debug:
        os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    logging.addLevelName(logging.INFO, "note")
    logging.addLevelName(logging.WARNING, "warning")
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("vistars: %(levelname)s: %(message)s"))
    log = logging.getLogger("ros2_vistars")
    log.handlers = [handler]
    log.setLevel(logging.DEBUG if debug else logging.INFO)


def _fail(message: str, error: BaseException, debug: bool) -> int:
    if traced := error if debug else raised_by_plugin(error):
        traceback.print_exception(traced)
    print("vistars:", " ".join(message.splitlines()), file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
