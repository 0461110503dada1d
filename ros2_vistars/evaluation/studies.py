"""Measurements other than drives, which `vistars bench NAME` runs and prints."""

import os
import pkgutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2

from ros2_vistars.config import Config

# Each is a function from a `Setup` to `Figure`s.
STUDIES = {
    "flow": "ros2_vistars.evaluation.flow_error:study",
    "heading": "ros2_vistars.evaluation.heading_error:study",
    "ttc": "ros2_vistars.evaluation.ttc_error:study",
    "masks": "ros2_vistars.evaluation.mover_masks:study",
    "walker": "ros2_vistars.evaluation.walker:study",
    "calibration": "ros2_vistars.evaluation.calibration_error:study",
    "speed": "ros2_vistars.evaluation.speed:study",
    "event-speed": "ros2_vistars.evaluation.event_speed:study",
    "event-rotation": "ros2_vistars.evaluation.event_error:rotation",
    "event-approach": "ros2_vistars.evaluation.event_error:approach",
    "mushroom-body": "ros2_vistars.evaluation.mushroom_body:study",
    "routes": "ros2_vistars.evaluation.route_driving:clear",
    "route-peers": "ros2_vistars.evaluation.route_driving:peers",
    "route-obstacles": "ros2_vistars.evaluation.route_driving:obstacles",
    "route-joining": "ros2_vistars.evaluation.route_driving:joining",
    "route-untaught": "ros2_vistars.evaluation.route_driving:untaught",
    "route-recall": "ros2_vistars.evaluation.route_recall:study",
    "route-speed": "ros2_vistars.evaluation.route_cost:speed",
    "route-long": "ros2_vistars.evaluation.route_cost:long_route",
    "detectors": "ros2_vistars.evaluation.detector_error:study",
    "detector-claims": "ros2_vistars.evaluation.detector_claims:study",
    "detector-tuning": "ros2_vistars.evaluation.tuning:study",
    "contours": "ros2_vistars.evaluation.contour_error:study",
    "target": "ros2_vistars.evaluation.target_trials:present",
    "target-absent": "ros2_vistars.evaluation.target_trials:absent",
    "target-speed": "ros2_vistars.evaluation.target_trials:cost",
}


@dataclass(frozen=True)
class Setup:
    """What a study runs with."""

    config: Config
    seeds: range
    folder: Path | None = None  # for any plots
    simulator: str = "builtin"  # for the studies that drive routes
    sensor: str = "frames"  # likewise
    route_m: float | None = None  # of every route, in place of each seed's own length

    def data(self, name: str) -> Path | None:
        """Return a public data set's folder under VISTARS_DATA, if it is there."""
        root = os.environ.get("VISTARS_DATA")
        return Path(root, name) if root and Path(root, name).exists() else None


class Figure(NamedTuple):
    """One measured number."""

    what: str
    method: str
    value: float
    unit: str


def run_study(name: str, setup: Setup) -> Iterator[Figure]:
    """Yield a study's figures, measured on one thread."""
    cv2.setNumThreads(1)
    yield from pkgutil.resolve_name(STUDIES[name])(setup)


def figure_table(figures: Iterable[Figure]) -> str:
    """Return the figures as Markdown."""
    rows = [f"| {f.what} | {f.method} | {f.value:.3g} {f.unit} |" for f in figures]
    return "\n".join(["| What | Method | Figure |", "|---|---|---|", *rows])
