"""A route as one `.npz` of plain arrays. docs/routes.md describes the format."""

import json
import math
import os
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ros2_vistars.core.camera import Camera, Lens, Mount
from ros2_vistars.core.contours.settings import ContoursSettings
from ros2_vistars.core.errors import RouteError, SettingError
from ros2_vistars.core.route import CLUSTERS, DEPTHS, KINDS, PATH_STEP_M, TAPS, Field, Route
from ros2_vistars.io.image_size import MAX_SIDE_PX

FORMAT, VERSION = "ros2_vistars route", 1
LARGEST_BYTES = 200_000_000  # unpacked: twice what the longest route takes

# Each array's type, and its shape after the first axis.
_ARRAYS: dict[str, tuple[type, tuple[int, ...]]] = {
    "wiring": (np.float32, TAPS),
    "synapses": (np.uint8, CLUSTERS),
    "nearness": (np.uint8, DEPTHS),
    "poses": (np.float32, (3,)),
    "along_m": (np.float32, ()),
    "path_m": (np.float32, (2,)),
}
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, MemoryError, RuntimeError, SettingError)
_NONSENSE = (ValueError, TypeError, LookupError, ArithmeticError)


def check_vacant(path: Path, overwrite: bool, how_to_overwrite: str) -> None:
    """Refuse a name that a new route may not take."""
    if path.is_dir():
        raise RouteError(f"{str(path)!r} is a folder: name a file for the route")
    if os.path.lexists(path) and not overwrite:
        raise RouteError(f"{path} exists: choose another name, or {how_to_overwrite} to replace it")


def write_route(path: Path, route: Route) -> None:
    """Return once the route is on the disk. Until then any earlier file stays whole."""
    header = {
        "camera": asdict(route.camera),
        "field": route.field,
        "by_frames": route.by_frames,
        "duration_s": route.duration_s,
        "contours": route.contours,
    }
    arrays = {name: getattr(route, name) for name in _ARRAYS}
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".partial-{os.getpid()}-{target.name}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            text = json.dumps(header, default=float)
            np.savez_compressed(file, format=FORMAT, version=VERSION, header=text, **arrays)
            file.flush()
            os.fsync(file.fileno())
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


def read_route(path: Path) -> Route:
    """Return the route in a file, checked so fully that no kernel can be led out of bounds."""
    if not path.is_file():
        raise RouteError(f"there is no route file {path}: check the name, or teach a route first")
    try:
        with path.open("rb") as file:
            return _checked(_unpacked(path, file))
    except OSError as error:
        raise RouteError(f"cannot read {path} ({error.strerror}): check the file") from None
    except (*_DAMAGE, *_NONSENSE) as error:
        raise RouteError(
            f"{path} is cut short or damaged ({str(error)[:80]}): copy or teach it again"
        ) from None


def _unpacked(path: Path, file: Any) -> Route:
    foreign = RouteError(f"{path} is not a route file: give one that teaching wrote")
    if file.read(2) not in (b"PK", b"P", b""):
        raise foreign
    with np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
        assert stored.zip is not None
        if sum(entry.file_size for entry in stored.zip.infolist()) > LARGEST_BYTES:
            raise RouteError(f"{path} unpacks to over {LARGEST_BYTES / 1e6:g} MB: it is no route")
        if "format" not in stored or str(stored["format"]) != FORMAT:
            raise foreign
        if (version := int(stored["version"])) != VERSION:
            raise RouteError(
                f"{path} is a route of version {version}, and this ros2_vistars reads version "
                f"{VERSION}: upgrade it, or teach the route again"
            )
        header = json.loads(str(stored["header"]))
        arrays: dict[str, Any] = {name: np.ascontiguousarray(stored[name]) for name in _ARRAYS}
    field = Field(*map(float, header["field"]))
    camera = _camera(header["camera"])
    by_frames, duration_s = bool(header["by_frames"]), float(header["duration_s"])
    return Route(
        camera,
        field,
        **arrays,
        by_frames=by_frames,
        duration_s=duration_s,
        contours=_contours(header.get("contours")),
        name=str(path),
    )


def _contours(stored: list[Any] | None) -> tuple[str, float] | None:
    if stored is None:
        return None
    checked = ContoursSettings(stored[0], stored[1], for_routes=True)
    return checked.method, checked.faintest


def _camera(stored: dict[str, Any]) -> Camera:
    lens = Lens(**{**stored["lens"], "distortion": tuple(stored["lens"]["distortion"])})
    return Camera(**{**stored, "mount": Mount(*map(float, stored["mount"])), "lens": lens})


def _checked(route: Route) -> Route:
    lengths = {"wiring": KINDS // 2, "path_m": max(len(route.path_m), 2)}
    for name, (kind, shape) in _ARRAYS.items():
        array, length = getattr(route, name), lengths.get(name, max(len(route.poses), 1))
        if array.dtype != kind or array.shape != (length, *shape):
            raise ValueError(f"{name} is {array.dtype} {array.shape}")
        if kind is np.float32 and not (np.abs(array) < 1e6).all():
            raise ValueError(f"{name} is out of range")
    if max((route.synapses & 15).max(), route.synapses.max() >> 4) > KINDS:
        raise ValueError("a synapse names no cell")
    steps_m = np.linalg.norm(np.diff(route.path_m, axis=0), axis=1)
    if steps_m.max() > 1.5 * PATH_STEP_M or (np.diff(route.along_m) < 0).any():
        raise ValueError("the path is broken")
    _check_header(route)
    return route


def _check_header(route: Route) -> None:
    """Hold each number to limits that are far wider than any camera's. NaN is within none."""
    field, camera = route.field, route.camera
    limits = {
        "the field's width": (field.half_width_rad, 1e-3, math.pi / 2),
        "the field's top": (field.top_slope, field.bottom_slope + 1e-3, 10),
        "the field's bottom": (field.bottom_slope, -10, 10),
        "the camera's width": (camera.width, 1, MAX_SIDE_PX),
        "the camera's height": (camera.height, 1, MAX_SIDE_PX),
        "the focal length": (camera.focal_px, 1, 100 * MAX_SIDE_PX),
        "the centre's column": (camera.cx, 0, camera.width),
        "the centre's row": (camera.cy, 0, camera.height),
        "the mount's height": (camera.mount.height_m, 1e-3, 100),
        "the mount": (float(np.abs(camera.mount).max()), 0, 100),
        "the duration": (route.duration_s, 0, 1e10),
    }
    for name, (value, low, high) in limits.items():
        if not low <= value <= high:
            raise ValueError(f"{name} is {value:g}, which is out of range")
