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
    "flow": "ros2_vistars.evaluation.perception.flow_error:study",
    "heading": "ros2_vistars.evaluation.perception.heading_error:study",
    "dots": "ros2_vistars.evaluation.perception.psychophysics:study",
    "ttc": "ros2_vistars.evaluation.perception.ttc_error:study",
    "pose-slip": "ros2_vistars.evaluation.drives.pose_error:slip",
    "pose-veer": "ros2_vistars.evaluation.drives.pose_error:veer",
    "pose-round-trip": "ros2_vistars.evaluation.drives.pose_error:round_trip",
    "footage": "ros2_vistars.evaluation.perception.real_footage:study",
    "masks": "ros2_vistars.evaluation.perception.mover_masks:study",
    "walker": "ros2_vistars.evaluation.drives.walker:study",
    "calibration": "ros2_vistars.evaluation.perception.calibration_error:study",
    "speed": "ros2_vistars.evaluation.speed.chain:study",
    "event-speed": "ros2_vistars.evaluation.speed.events:study",
    "event-rotation": "ros2_vistars.evaluation.perception.event_error:rotation",
    "event-heading": "ros2_vistars.evaluation.perception.event_error:heading",
    "event-approach": "ros2_vistars.evaluation.perception.event_error:approach",
    "mushroom-body": "ros2_vistars.evaluation.routes.mushroom_body:study",
    "routes": "ros2_vistars.evaluation.routes.driving:clear",
    "route-peers": "ros2_vistars.evaluation.routes.driving:peers",
    "route-obstacles": "ros2_vistars.evaluation.routes.driving:obstacles",
    "route-joining": "ros2_vistars.evaluation.routes.driving:joining",
    "route-untaught": "ros2_vistars.evaluation.routes.driving:untaught",
    "errands": "ros2_vistars.evaluation.routes.errands:errands",
    "way-home": "ros2_vistars.evaluation.routes.errands:way_home",
    "waking": "ros2_vistars.evaluation.routes.errands:waking",
    "patrol": "ros2_vistars.evaluation.routes.errands:patrol",
    "route-ablation": "ros2_vistars.evaluation.routes.ablation:study",
    "route-recall": "ros2_vistars.evaluation.routes.recall:study",
    "route-speed": "ros2_vistars.evaluation.speed.routes:speed",
    "errand-speed": "ros2_vistars.evaluation.speed.errands:study",
    "route-long": "ros2_vistars.evaluation.speed.routes:long_route",
    "detectors": "ros2_vistars.evaluation.perception.detector_error:study",
    "detector-claims": "ros2_vistars.evaluation.perception.detector_claims:study",
    "detector-tuning": "ros2_vistars.evaluation.perception.tuning:study",
    "contours": "ros2_vistars.evaluation.perception.contour_error:study",
    "target": "ros2_vistars.evaluation.drives.target_trials:present",
    "target-absent": "ros2_vistars.evaluation.drives.target_trials:absent",
    "target-speed": "ros2_vistars.evaluation.drives.target_trials:cost",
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
