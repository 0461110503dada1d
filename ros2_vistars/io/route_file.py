"""A route graph as one `.npz` of plain arrays. docs/routes.md describes the format."""

import json
import os
import shutil
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ros2_vistars.core.errors import RouteError, SettingError
from ros2_vistars.core.route import Compartments
from ros2_vistars.core.route_graph import RouteGraph
from ros2_vistars.io.route_format import graph_from, upgraded

FORMAT, VERSION = "ros2_vistars route", 2
LARGEST_BYTES = 200_000_000  # unpacked: twice what the most compartments take

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, MemoryError, RuntimeError, SettingError)
_NONSENSE = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError)


def check_vacant(path: Path, overwrite: bool, how_to_overwrite: str) -> None:
    """Refuse a name that a new route may not take."""
    if path.is_dir():
        raise RouteError(f"{str(path)!r} is a folder: name a file for the route")
    if os.path.lexists(path) and not overwrite:
        raise RouteError(f"{path} exists: choose another name, or {how_to_overwrite} to replace it")


def write_route(path: Path, graph: RouteGraph) -> None:
    """Return once the graph is on the disk. Until then any earlier file stays whole."""
    header = {
        "field": graph.field,
        "mushroom": asdict(graph.mushroom),
        "contours": graph.contours,
        "routes": [
            {
                "camera": asdict(route.camera),
                "outward": len(route.outward),
                "homeward": len(route.homeward),
                "points": len(route.path.points_m),
                "end_yaw_rad": route.end.yaw_rad,
                "spacing_m": route.spacing_m,
                "by_frames": route.by_frames,
                "duration_s": route.duration_s,
            }
            for route in graph.routes
        ],
        "junctions": graph.junctions,
        "places": graph.places,
    }
    runs = [run for route in graph.routes for run in (route.outward, route.homeward)]
    path_m = np.concatenate([route.path.points_m for route in graph.routes])
    arrays = {"wiring": graph.wiring, "path_m": path_m, **Compartments.joined(runs).arrays()}
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".partial-{os.getpid()}-{target.name}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            text = json.dumps(header, default=float)
            np.savez_compressed(file, format=FORMAT, version=VERSION, header=text, **arrays)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    except OSError as error:
        cause = "a file is in its folder's place" if isinstance(error, FileExistsError) else None
        raise RouteError(f"cannot write {path} ({cause or error.strerror})") from None
    finally:
        if os.path.lexists(draft):
            draft.unlink()


def is_route_file(path: Path) -> bool:
    """Whether a path is meant as a route, by its ending or by its first entry."""
    if path.suffix.lower() == ".npz" or not path.is_file():
        return path.suffix.lower() == ".npz" and not path.is_dir()
    with path.open("rb") as file:
        start = file.read(40)
    return start.startswith(b"PK") and start.endswith(b"format.npy")


def read_route(path: Path) -> RouteGraph:
    """Return the graph in a file, checked so fully that no kernel can be led out of bounds."""
    if not path.is_file():
        raise RouteError(f"there is no route file {path}: check the name, or teach a route first")
    try:
        with path.open("rb") as file:
            return _unpacked(path, file)
    except OSError as error:
        raise RouteError(f"cannot read {path} ({error.strerror}): check the file") from None
    except (*_DAMAGE, *_NONSENSE) as error:
        raise RouteError(
            f"{path} is cut short or damaged ({str(error)[:80]}): copy or teach it again"
        ) from None


def _unpacked(path: Path, file: Any) -> RouteGraph:
    foreign = RouteError(f"{path} is not a route file: give one that teaching wrote")
    if file.read(2) not in (b"PK", b"P", b""):
        raise foreign
    with np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
        assert stored.zip is not None
        if sum(entry.file_size for entry in stored.zip.infolist()) > LARGEST_BYTES:
            raise RouteError(f"{path} unpacks to over {LARGEST_BYTES / 1e6:g} MB: it is no route")
        if "format" not in stored or str(stored["format"]) != FORMAT:
            raise foreign
        if not 1 <= (version := int(stored["version"])) <= VERSION:
            raise RouteError(
                f"{path} is a route of version {version}, and this ros2_vistars reads up to "
                f"version {VERSION}: upgrade it, or teach the route again"
            )
        header = json.loads(str(stored["header"]))
        arrays = {name: np.ascontiguousarray(stored[name]) for name in stored}
    if version == 1:
        header, arrays = upgraded(header, arrays)
    return graph_from(header, arrays, str(path))


def stored_version(path: Path) -> int:
    """Return the format version of a file that `read_route` has read."""
    with np.load(path) as stored:
        return int(stored["version"])
