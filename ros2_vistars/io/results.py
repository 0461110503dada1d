"""Replay's tables, written as the steps come so that memory stays flat."""

import math
import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.errors import RecordingError
from ros2_vistars.core.records import Events, Flow
from ros2_vistars.pipeline import Step

COLUMNS = (
    "frame",
    "t_s",
    "heading_azimuth_rad",
    "heading_elevation_rad",
    "rotation_x_rad_s",
    "rotation_y_rad_s",
    "rotation_z_rad_s",
    "ttc_s",
    "familiarity",
    "route_progress",
    "linear_m_s",
    "angular_rad_s",
    "state",
)

Writer = Callable[[Step], None]


@contextmanager
def writing_steps(path: Path) -> Iterator[Writer]:
    """Yield a function that adds one step's row to `steps.csv`."""
    frame, start_s = 0, 0.0

    def write(step: Step) -> None:
        nonlocal frame, start_s
        if frame == 0:
            first = step.sensed.frame
            start_s = first.stamp_s - (first.span_s if isinstance(first, Events) else 0.0)
        file.write(f"{frame},{step.sensed.frame.stamp_s - start_s:.6f},{_cells(step)}\n")
        frame += 1

    with path.open("w", encoding="ascii", newline="") as file:
        file.write(",".join(COLUMNS) + "\n")
        yield write


@contextmanager
def writing_maps(path: Path) -> Iterator[Writer]:
    """Yield a function that adds one step's expansion map to `maps.npz`."""
    cell_xy = np.zeros((0, 0, 2), np.float32)
    first: Flow | None = None
    count = 0

    def write(step: Step) -> None:
        nonlocal cell_xy, first, count
        if first is None:
            first, cell_xy = step.flow, _cell_centres(step.flow)
        if _grid(step.flow) != _grid(first):
            raise RecordingError(
                f"the image's size changes at frame {count}, and maps.npz has one grid: "
                "replay without --maps"
            )
        maps.write(step.motion.expansion.astype("<f4", copy=False).tobytes())
        count += 1

    with TemporaryFile(dir=path.parent) as maps:
        yield write
        _write_archive(path, maps, count, cell_xy)


def _cells(step: Step) -> str:
    motion = step.motion
    numbers = (
        motion.azimuth_rad,
        motion.elevation_rad,
        *motion.rotation_rad_s.tolist(),
        step.segments.ttc_s,
        step.cue.familiarity,
        step.cue.progress,
        *(step.command if step.steering.request else (math.nan, math.nan)),
    )
    cells = [f"{number + 0.0:.6g}" if math.isfinite(number) else "" for number in numbers]
    return ",".join([*cells, step.intent.status.state.value])


def _grid(flow: Flow) -> tuple[int, ...]:
    return flow.camera.lens.width, flow.camera.lens.height, *flow.xy.shape


def _cell_centres(flow: Flow) -> Floats:
    rows, columns = flow.xy.shape[:2]
    cells = np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), axis=-1)
    return flow.camera.to_source((cells + 0.5) * flow.cell_px - 0.5).astype(np.float32)


def _write_archive(path: Path, maps: IO[bytes], count: int, cell_xy: Floats) -> None:
    """Write what `np.savez` would, without holding the maps in memory or dating the entries."""
    header = {"descr": "<f4", "fortran_order": False, "shape": (count, *cell_xy.shape[:2])}
    with zipfile.ZipFile(path, "w") as archive:
        with archive.open(zipfile.ZipInfo("expansion.npy"), "w", force_zip64=True) as entry:
            np.lib.format.write_array_header_1_0(entry, header)
            maps.seek(0)
            shutil.copyfileobj(maps, entry)
        with archive.open(zipfile.ZipInfo("cell_xy.npy"), "w") as entry:
            np.save(entry, cell_xy)
