"""`vistars tune`: fit a detector's parameters, score them on held-out data, and write a config."""

import argparse
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import yaml
from tqdm import tqdm

from ros2_vistars.cli.recording_options import add_recording, progress
from ros2_vistars.compiling.ahead import compiling_ahead
from ros2_vistars.config import Config
from ros2_vistars.core.arrays import Bytes
from ros2_vistars.core.errors import RecordingError, SettingError
from ros2_vistars.core.records import Sensed
from ros2_vistars.evaluation.perception import tuning
from ros2_vistars.io.output import replacing, result_file, results_folder
from ros2_vistars.io.recording import open_recording
from ros2_vistars.stages.flow.settings import DETECTORS
from ros2_vistars.stages.ingest.stage import IngestStage

_CONFIG = "tuned.yaml"
_FEWEST_FRAMES = 4  # two to fit to, and two to hold out
_KEPT_FRAMES = 12  # spread over the recording; every trial of the search measures them all


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    add_recording(parser, otherwise="simulated drives")
    add = parser.add_argument
    add("--method", choices=DETECTORS, help="default: flow.method if it is one, else reichardt")
    add("--trials", type=int, default=tuning.TRIALS, metavar="N", help="default: %(default)s")
    add("--out", type=Path, metavar="FILE", help="the config (default: in a new folder in results)")
    add("--force", action="store_true", help="overwrite an earlier result")


def run(args: argparse.Namespace, config: Config) -> int:
    """Write the present settings with the fitted ones among them."""
    if not 15 <= args.trials <= 100_000:
        raise SettingError(f"--trials is {args.trials}: use a whole number from 15 to 100000")
    cv2.setNumThreads(1)
    method = args.method or (config.flow.method if config.flow.method in DETECTORS else "reichardt")
    out = result_file(args.out, args.force) if args.out else None
    with compiling_ahead():
        pairs = _from_footage(args, config) if args.recording else tuning.simulated(0)
        with tqdm(total=args.trials, unit=" trials", leave=False, disable=None) as bar:
            fit = tuning.tune(replace(config.flow, method=method), *pairs, args.trials, bar.update)

    fitted = {f"flow.{key}": value for key, value in {"method": method, **fit.parameters}.items()}
    errors = ", ".join(f"{name} {px:.3f} px" for name, px in fit.held_out_px.items())
    verdict = f"Held-out error of {method}: {errors}"
    out = out or results_folder(None, "tune", [_CONFIG]) / _CONFIG
    with replacing(out) as draft:
        draft.write_text(f"# {verdict}\n{yaml.safe_dump(config.overrides() | fitted)}")
    print(verdict)
    if fit.held_out_px["tuned"] >= fit.held_out_px["starting"]:
        print("The fit is no better than the starting parameters: keep those")
    print(f"Use it with --config {out}")
    return 0


def _from_footage(
    args: argparse.Namespace, config: Config
) -> tuple[list[tuning.Pair], list[tuning.Pair]]:
    """Fit to the first half of a recording, and hold out the second."""
    ingest, stride, usable = IngestStage(config.camera, config.events), 1, 0
    images: list[Bytes] = []
    with open_recording(args.recording, config, args.topic, args.fps) as recording:
        for sensed in progress(recording, recording.frames):
            view = ingest.step(Sensed(sensed.frame))
            if view.fault:
                continue
            if usable % stride == 0:
                images.append(view.trace.contrast if view.trace else view.image)
            if len(images) == 2 * _KEPT_FRAMES:
                images, stride = images[::2], 2 * stride
            usable += 1
    if usable < _FEWEST_FRAMES:
        raise RecordingError(
            f"{args.recording} has {usable} usable frames: give at least {_FEWEST_FRAMES} "
            "that are neither black nor frozen"
        )
    pairs = [tuning.set_in_motion(image, seed) for seed, image in enumerate(images)]
    pairs = [pair for pair in pairs if np.isfinite(tuning.without_blanks(pair)[2]).mean() > 0.02]
    if len(pairs) < _FEWEST_FRAMES:
        raise RecordingError(f"{args.recording} is blank: give footage with some texture")
    return pairs[: len(pairs) // 2], pairs[len(pairs) // 2 :]
