"""Replay's tables, written as the steps come so that memory stays flat."""

import math
import shutil
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.errors import RecordingError
from ros2_vistars.core.obstacles import Scan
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
    "nearest_mover_m",
)

# The arrays of `maps.npz` that have a row for each step, each with the array that places its cells.
_GROWING = {"expansion": "cell_xy", "obstacle_m": "ray_bearing_rad", "free_m": "ray_bearing_rad"}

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
    """Yield a function that adds one step's expansion map and ranges to `maps.npz`."""
    fixed = {"cell_xy": np.zeros((0, 0, 2), np.float32), "ray_bearing_rad": np.zeros(0, np.float32)}
    first: Flow | None = None
    count = 0

    def write(step: Step) -> None:
        nonlocal first, count
        scan = step.segments.scan
        if first is None:
            first = step.flow
            fixed.update(cell_xy=_cell_centres(first), ray_bearing_rad=scan.bearing_rad)
        if _grid(step.flow) != _grid(first):
            raise RecordingError(
                f"the image's size changes at frame {count}, and maps.npz has one grid: "
                "replay without --maps"
            )
        rows = (step.motion.expansion, *_on_bearings(scan, fixed["ray_bearing_rad"]))
        for file, row in zip(growing.values(), rows, strict=True):
            file.write(row.astype("<f4", copy=False).tobytes())
        count += 1

    with ExitStack() as files:
        growing = {name: files.enter_context(TemporaryFile(dir=path.parent)) for name in _GROWING}
        yield write
        _write_archive(path, growing, count, fixed)


def _on_bearings(scan: Scan, bearing_rad: Floats) -> tuple[Floats, Floats]:
    """Return a scan's ranges on fixed bearings. Its own shift as the camera's pan is learned."""
    ray = np.rint((bearing_rad - scan.bearing_rad[0]) / np.diff(scan.bearing_rad[:2])).astype(int)
    in_view = (ray >= 0) & (ray < len(scan.bearing_rad))
    obstacle_m, free_m = scan.obstacle_m.take(ray, mode="clip"), scan.free_m.take(ray, mode="clip")
    return np.where(in_view, obstacle_m, np.nan), free_m * in_view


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
    around = step.surroundings
    movers_m = (around.pose.distance_m(mover.x_m, mover.y_m) for mover in around.movers)
    state, mover = step.intent.status.state.value, _cell(min(movers_m, default=math.nan))
    return ",".join([*map(_cell, numbers), state, mover])


def _cell(number: float) -> str:
    return f"{number + 0.0:.6g}" if math.isfinite(number) else ""


def _grid(flow: Flow) -> tuple[int, ...]:
    return flow.camera.lens.width, flow.camera.lens.height, *flow.xy.shape


def _cell_centres(flow: Flow) -> Floats:
    rows, columns = flow.xy.shape[:2]
    cells = np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), axis=-1)
    return flow.camera.to_source((cells + 0.5) * flow.cell_px - 0.5).astype(np.float32)


def _write_archive(
    path: Path, growing: Mapping[str, IO[bytes]], count: int, fixed: dict[str, Floats]
) -> None:
    """Write what `np.savez` would, without holding the maps in memory or dating the entries."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, file in growing.items():
            shape = (count, *fixed[_GROWING[name]].shape[:2])
            header = {"descr": "<f4", "fortran_order": False, "shape": shape}
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as entry:
                np.lib.format.write_array_header_1_0(entry, header)
                file.seek(0)
                shutil.copyfileobj(file, entry)
        for name, array in fixed.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as entry:
                np.save(entry, array)
