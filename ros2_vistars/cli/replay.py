"""`vistars replay`: the stages on a recording, with no ROS."""

import argparse
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import cv2

from ros2_vistars.cli.recording_options import add_recording, progress
from ros2_vistars.compiling.ahead import compiling_ahead
from ros2_vistars.config import Config
from ros2_vistars.core.errors import RouteError
from ros2_vistars.core.records import Order, Sensed, State, Task
from ros2_vistars.core.route_graph import RouteGraph
from ros2_vistars.io.activity import writing_activity
from ros2_vistars.io.output import replacing_all, results_folder
from ros2_vistars.io.recording import open_recording
from ros2_vistars.io.results import writing_maps, writing_steps
from ros2_vistars.io.route_file import read_route
from ros2_vistars.pipeline import Pipeline, Step
from ros2_vistars.viz.report import Report

STEPS, MAPS, ACTIVITY, REPORT = "steps.csv", "maps.npz", "activity.npz", "report.html"

_WRITERS = {STEPS: writing_steps, MAPS: writing_maps, ACTIVITY: writing_activity}
_WELL = 0.9  # of the frames; a camera may spend a few finding its exposure


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    add_recording(parser)
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="where to write (default: a new folder in results)"
    )
    parser.add_argument("--route", type=Path, metavar="FILE", help="repeat this taught route")
    parser.add_argument("--maps", action="store_true", help=f"also write the expansion, to {MAPS}")
    parser.add_argument(
        "--activity", action="store_true", help=f"also write the neurons' activity, to {ACTIVITY}"
    )
    parser.add_argument("--no-report", action="store_true", help=f"do not write {REPORT}")
    parser.add_argument("--force", action="store_true", help="replace earlier results in --out")


def run(args: argparse.Namespace, config: Config) -> int:
    """Replay the recording, and write its results."""
    cv2.setNumThreads(1)
    route = read_route(args.route.expanduser()) if args.route else None
    pipeline, placed = Pipeline(config), 0
    name = args.recording.resolve().name
    report = None if args.no_report else Report(f"Replay of {name}")
    faults: Counter[str] = Counter()
    tally: Counter[str] = Counter()
    with ExitStack() as stack:
        recording = stack.enter_context(
            open_recording(args.recording, config, args.topic, args.fps)
        )
        wanted = {STEPS: True, MAPS: args.maps, ACTIVITY: args.activity, REPORT: bool(report)}
        out = results_folder(args.out, Path(name).stem, list(wanted), args.force)
        drafts = stack.enter_context(replacing_all(out, [n for n in wanted if wanted[n]]))
        writers = [stack.enter_context(_WRITERS[n](drafts[n])) for n in _WRITERS if wanted[n]]
        writers += [report.add] if report else []
        stack.enter_context(compiling_ahead(("drive", "routes") if route else ("drive",)))
        frames = progress(recording, recording.frames)
        for step in repeat(pipeline, frames, route) if route else wander(pipeline, frames):
            placed += math.isfinite(step.cue.progress)
            faults[str(step.view.fault or "")] += 1
            tally.update(step.view.tally)
            for write in writers:
                write(step)

        verdict, ok = _verdict(faults, tally)
        if route:
            verdict += f"; {placed} were placed on the route"
            ok = ok and 2 * placed > faults.total()
        if report:
            settings = {key: str(value) for key, value in config.overrides().items()}
            report.write(drafts[REPORT], verdict, ok, {**recording.facts, **settings})
    _finish(out, verdict, wanted)
    return 0


def wander(pipeline: Pipeline, frames: Iterable[Sensed]) -> Iterator[Step]:
    """Step through frames as if wandering, starting afresh whenever a drive has ended."""
    order = Order(1, Task.WANDER)
    for sensed in frames:
        step = pipeline.step(sensed, order)
        if not step.intent.status.state.moves and step.view.fault is None:
            order = Order(order.serial + 1, Task.WANDER)
        yield step


def repeat(pipeline: Pipeline, frames: Iterable[Sensed], route: RouteGraph) -> Iterator[Step]:
    """Step through frames as if repeating, and carry on whenever the route is found again."""
    order = Order(1, Task.REPEAT, route=route)
    for sensed in frames:
        step = pipeline.step(sensed, order)
        if step.cue.status and step.cue.status.state is State.FAULT:
            raise RouteError(step.cue.status.reason)
        state = step.intent.status.state
        left_m = step.cue.path.length_m - step.cue.along_m if step.cue.path else 0.0
        is_over = state is State.ARRIVED and left_m < 0.5
        if math.isfinite(step.cue.progress) and not (state.moves or is_over or step.view.fault):
            order = Order(order.serial + 1, Task.REPEAT, route=route)
        yield step


def _verdict(faults: Counter[str], tally: Counter[str]) -> tuple[str, bool]:
    """Sum up a count of frames by their fault. It went well if nearly all could be driven on."""
    frames, sound = faults.total(), faults[""]
    verdict = f"Replayed {frames} {'window' if tally else 'frame'}{'s' * (frames != 1)}"
    if tally:
        verdict += f" ({', '.join(f'{name}: {n}' for name, n in tally.items())})".replace("_", " ")
    if sound < frames:
        commonest = next(fault for fault, _ in faults.most_common() if fault)
        verdict += f", of which {frames - sound} could not be driven on ({commonest})"
    return verdict, sound > _WELL * frames


def _finish(out: Path, verdict: str, written: dict[str, bool]) -> None:
    """List the results, and clear away any that are left from the run that --force replaced."""
    print(verdict)
    for name, is_new in written.items():
        if is_new:
            print(out / name)
        else:
            (out / name).unlink(missing_ok=True)
