"""`vistars compare`: several flow methods on the same frames of one recording."""

import argparse
import json
import math
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

import cv2
import numpy as np

from ros2_vistars.cli.recording_options import add_recording, progress
from ros2_vistars.compiling.ahead import compiling_ahead
from ros2_vistars.config import Config
from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.errors import RecordingError, SettingError
from ros2_vistars.evaluation.drives.result_log import describe
from ros2_vistars.evaluation.drives.trials import Conditions
from ros2_vistars.evaluation.perception.comparison import (
    SUMMED_UP,
    Comparison,
    Row,
    Scores,
    medians,
)
from ros2_vistars.io.bags.ranges import ranges_ahead
from ros2_vistars.io.output import replacing_all, results_folder
from ros2_vistars.io.recording import is_bag, open_recording
from ros2_vistars.io.tables import write_table
from ros2_vistars.stages.flow.settings import METHODS
from ros2_vistars.viz.chart import Chart, can_draw, charts_svg

_FILES = _SUMMARY, _FRAMES, _PLOTS, _RUN = "summary.csv", "frames.csv", "plots.svg", "run.json"
_MISSING = {
    "heading_error_deg": "No heading error: that needs odometry, from a robot that moves",
    "ttc_error_percent": "No error in time to contact: that needs odometry and a laser scan",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    add_recording(parser)
    add = parser.add_argument
    add(
        "--methods",
        nargs="+",
        metavar="A,B",
        help=f"any of {', '.join(METHODS)}, or your own module:Class (default: all of those "
        "names, and flow.method)",
    )
    add("--out", type=Path, metavar="DIR", help="where to write (default: a new folder in results)")
    add("--force", action="store_true", help="replace earlier results in --out")


def run(args: argparse.Namespace, config: Config) -> int:
    """Print the table, and write it with every frame's scores, the plots and the conditions."""
    cv2.setNumThreads(1)
    named = " ".join(args.methods or [*METHODS, config.flow.method])
    methods = list(dict.fromkeys(named.replace(",", " ").split()))
    if not methods:
        raise SettingError(f"--methods is empty: give any of {', '.join(METHODS)}")
    comparison, path = Comparison(config, methods), args.recording
    with open_recording(path, config, args.topic, args.fps) as recording, compiling_ahead():
        out = results_folder(args.out, "compare", _FILES, args.force)
        ranges = ranges_ahead(path, config.robot.half_width_m) if is_bag(path) else np.empty((0, 2))
        rows = list(comparison.rows(progress(recording, recording.frames), ranges))
    table = np.array([row.scores for row in rows])
    if not np.isfinite(table).any():
        raise RecordingError(f"{path} has no two usable frames in a row: give a longer recording")

    summary = medians(table)[:, : len(SUMMED_UP)]
    lines = [[name, *map(_cell, scores)] for name, scores in zip(methods, summary, strict=True)]
    header = ["method", *SUMMED_UP]
    known = describe(Conditions(config))
    conditions = {
        "recording": {"path": str(path.resolve()), "frames": len(rows), **recording.facts},
        "methods": methods,
        "settings": known["settings"],
        "versions": {"ros2_vistars": version("ros2_vistars"), **known["versions"]},
    }
    names = [name for name in _FILES if name != _PLOTS or can_draw()]
    with replacing_all(out, names) as drafts:
        write_table(drafts[_SUMMARY], (dict(zip(header, line, strict=True)) for line in lines))
        write_table(drafts[_FRAMES], _frame_rows(methods, rows))
        drafts[_RUN].write_text(json.dumps(conditions, indent=1) + "\n")
        if _PLOTS in names:
            drafts[_PLOTS].write_text(charts_svg(_charts(methods, rows, table)), encoding="utf-8")
    _print_table([header, *lines])
    for column, note in _MISSING.items():
        if np.isnan(summary[:, SUMMED_UP.index(column)]).all():
            print(note)
    print(*(out / name for name in names), sep="\n")
    return 0


def _cell(value: float) -> str:
    return f"{value:.4g}" if math.isfinite(value) else ""


def _frame_rows(methods: Sequence[str], rows: Sequence[Row]) -> Iterator[dict[str, object]]:
    for frame, (stamp_s, scan_ttc_s, scores) in enumerate(rows):
        when = {"frame": frame, "t_s": f"{stamp_s - rows[0].stamp_s:.6f}"}
        for name, each in zip(methods, scores, strict=True):
            numbers = each._asdict() | {"scan_ttc_s": scan_ttc_s}
            yield when | {"method": name} | {key: _cell(value) for key, value in numbers.items()}


def _charts(methods: Sequence[str], rows: Sequence[Row], table: Doubles) -> list[Chart]:
    times_s = [row.stamp_s - rows[0].stamp_s for row in rows]
    charts = []
    for name, columns in zip(Scores._fields, table.transpose(2, 1, 0), strict=True):
        if len(known := columns[np.isfinite(columns)]):
            curves = dict(zip(methods, columns, strict=True))
            charts.append(Chart(name, "time, s", times_s, curves, float(np.percentile(known, 96))))
    return charts


def _print_table(lines: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = ((cell or "-").ljust(width) for cell, width in zip(line, widths, strict=True))
        print("  ".join(cells).rstrip())
