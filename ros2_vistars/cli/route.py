"""`vistars route`: rename or remove the places of a route file, or remove one of its routes."""

import argparse
from pathlib import Path

from ros2_vistars.config import Config
from ros2_vistars.io.route_file import read_route, write_route


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    parser.add_argument("file", type=Path, metavar="FILE", help="the route file to change")
    change = parser.add_mutually_exclusive_group(required=True)
    change.add_argument("--rename", nargs=2, metavar=("PLACE", "NAME"), help="rename a place")
    change.add_argument("--remove-place", metavar="PLACE", help="forget a place")
    change.add_argument(
        "--remove-route", type=int, metavar="N", help="forget a route, as `vistars info` numbers it"
    )


def run(args: argparse.Namespace, config: Config) -> int:
    """Make the change, or leave the file as it is."""
    path = args.file.expanduser()
    graph = read_route(path)
    if args.rename:
        graph, done = graph.with_place_renamed(*args.rename), "Renamed the place"
    elif args.remove_place is not None:
        graph, done = graph.without_place(args.remove_place), "Removed the place"
    else:
        graph, done = graph.without_route(args.remove_route - 1), "Removed the route"
    write_route(path, graph)
    print(f"{done}; the places are now {', '.join(sorted(graph.spots))}\n{path}")
    return 0
