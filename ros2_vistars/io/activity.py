"""The brain models' activity during a replay, as `activity.npz`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ros2_vistars.core.route import Burst
from ros2_vistars.core.self_motion import HeadingCells
from ros2_vistars.io.results import Writer
from ros2_vistars.pipeline import Step


@contextmanager
def writing_activity(path: Path) -> Iterator[Writer]:
    """Yield a function that keeps one step's MSTd activity and Kenyon cell spikes."""
    populations: list[HeadingCells | None] = []
    bursts: dict[int, Burst] = {}

    def write(step: Step) -> None:
        if step.cue.spikes:
            bursts[len(populations)] = step.cue.spikes
        cells = step.motion.cells
        populations.append(cells and cells._replace(activity=cells.activity.copy()))

    yield write
    arrays: dict[str, Any] = {
        "burst_frame": np.array(list(bursts), np.int64),
        "kc_kind": np.array([burst.kinds.ravel() for burst in bursts.values()], np.uint8),
        "kc_time_ms": np.array([burst.steps.ravel() for burst in bursts.values()], np.uint8),
    }
    if first := next(filter(None, populations), None):
        unknown = np.full_like(first.activity, np.nan)
        arrays["mstd_activity"] = np.array([p.activity if p else unknown for p in populations])
        arrays["mstd_azimuth_rad"] = first.azimuth_rad
        arrays["mstd_elevation_rad"] = first.elevation_rad
    with path.open("wb") as file:
        np.savez_compressed(file, **arrays)
