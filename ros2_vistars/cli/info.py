"""`vistars info`: what a recording or a route file holds."""

import argparse
import json
from pathlib import Path

from ros2_vistars.cli.recording_options import add_recording, progress
from ros2_vistars.config import Config
from ros2_vistars.core.errors import SettingError
from ros2_vistars.io.output import replacing, result_file
from ros2_vistars.io.route_file import is_route_file, read_route
from ros2_vistars.io.summary import Summary, summarise


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    add_recording(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--out", type=Path, metavar="FILE.svg", help="also draw a route file there")
    parser.add_argument("--force", action="store_true", help="replace an earlier drawing")


def run(args: argparse.Namespace, config: Config) -> int:
    """Print the summary."""
    if is_route_file(args.recording):
        return _describe_route(args)
    if args.out:
        raise SettingError(f"--out draws a route file, and {args.recording} is not one")
    summary = summarise(args.recording, args.topic, args.fps, progress, config)
    if args.json:
        topics = [topic._asdict() for topic in summary.topics]
        print(json.dumps({**vars(summary), "topics": topics}, indent=2))
    else:
        print("\n".join(map(printable, _lines(summary))))
    return 0


def _describe_route(args: argparse.Namespace) -> int:
    from ros2_vistars.io.route_summary import route_rows, summarise_route
    from ros2_vistars.viz.route_map import svg_map, text_map

    graph = read_route(args.recording)
    if args.out:
        if args.out.suffix.lower() != ".svg":
            raise SettingError(f"--out is {args.out}: end it in .svg")
        with replacing(result_file(args.out, args.force)) as draft:
            draft.write_text(svg_map(graph), encoding="utf-8")
    facts = summarise_route(args.recording, graph)
    lines = [*_table(route_rows(facts)), "", *text_map(graph)]
    print(json.dumps(facts, indent=2) if args.json else "\n".join(map(printable, lines)))
    return 0


def _table(rows: dict[str, str]) -> list[str]:
    return [f"{name:<12} {value}" for name, value in rows.items()]


def _lines(summary: Summary) -> list[str]:
    size = f"{summary.frames} of {summary.width}x{summary.height}"
    rows = {
        "kind": summary.kind,
        "frames": size if summary.frames else "0" if summary.events else "0 (no camera)",
        **_event_rows(summary),
        "duration": f"{summary.duration_s:.3f} s",
        **summary.uses,
    }
    lines = _table(rows)
    if summary.topics:
        width = max(len(topic.name) for topic in summary.topics)
        lines += ["", f"{'messages':>8}  {'topic':<{width}}  type"]
        lines += [f"{t.messages:>8}  {t.name:<{width}}  {t.msgtype}" for t in summary.topics]
    return lines


def _event_rows(summary: Summary) -> dict[str, str]:
    counts = f"{summary.events} of {summary.width}x{summary.height}, {summary.on_events} of them ON"
    flaws = f"{summary.outside_events} outside the sensor, {summary.lost_packets} packets lost"
    return {"event count": f"{counts}; {flaws}"} if summary.events else {}


def printable(line: str) -> str:
    """Keep a name from a file from acting on the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in line)
