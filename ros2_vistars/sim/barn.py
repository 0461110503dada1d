"""The BARN worlds (Perille, Truong, Xiao and Stone, 2020), read from upstream's SDF files."""

import lzma
import math
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from xml.etree import ElementTree

from ros2_vistars.core.errors import RecordingError
from ros2_vistars.core.pose import Pose
from ros2_vistars.sim.decor import Decor
from ros2_vistars.sim.scene import Scene, cylinder

_LARGEST_BYTES = 20_000_000  # of one world in an archive
_ARCHIVES = (".tar", ".gz", ".tgz", ".xz", ".bz2", ".zip")
_STRIDE = 101  # a prime, so that a short run of seeds samples every difficulty, and none twice


def barn_scene(decor: Decor, seed: int, source: Path) -> Scene:
    """Return one of the worlds in a folder or archive, with BARN's start and goal, in a room."""
    try:
        worlds = _worlds(source)
    except (OSError, EOFError, tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError) as error:
        cause = str(error).splitlines()[0]
        raise RecordingError(f"cannot read {source} ({cause}): give BARN's world files") from None
    if not worlds:
        raise RecordingError(f"{source} holds no .world file: give the folder of BARN's worlds")
    name, packed = worlds[seed * (_STRIDE if len(worlds) % _STRIDE else 1) % len(worlds)]
    material = decor.material()
    solids = [
        cylinder((x, y), 2 * radius, top, material)
        for x, y, radius, top in _cylinders(name, zlib.decompress(packed))
    ]
    scene = decor.room((-6.5, -0.5), (2.0, 15.0), solids, (-2.25, 13.0))
    return replace(scene, start=Pose(-2.25, 3.0, math.pi / 2), time_limit_s=250.0)


@lru_cache(maxsize=1)
def _worlds(source: Path) -> list[tuple[str, bytes]]:
    """Return names and contents, in natural order. All 300 would take 200 MB uncompressed."""
    worlds = {Path(name).name: zlib.compress(text, 1) for name, text in _files(source)}
    return sorted(worlds.items(), key=lambda w: ([*map(int, re.findall(r"\d+", w[0]))], w[0]))


def _files(source: Path) -> Iterator[tuple[str, bytes]]:
    if source.is_dir():
        archives = [path for path in source.iterdir() if path.suffix in _ARCHIVES]
        for path in [path for path in source.rglob("*") if _is_world(path.name)] or archives:
            yield from _files(path)
    elif _is_world(source.name):
        with source.open("rb") as file:
            yield source.name, file.read(_LARGEST_BYTES)
    elif source.suffix == ".zip":
        with zipfile.ZipFile(source) as archive:
            for name in filter(_is_world, archive.namelist()):
                yield name, archive.open(name).read(_LARGEST_BYTES)
    else:
        with tarfile.open(source) as tar:
            for member in tar:
                if member.isfile() and _is_world(member.name) and (text := tar.extractfile(member)):
                    yield member.name, text.read(_LARGEST_BYTES)


def _is_world(name: str) -> bool:
    return name.endswith(".world") and not Path(name).name.startswith(".")


def _cylinders(name: str, text: bytes) -> list[tuple[float, float, float, float]]:
    """Return each cylinder's x, y, radius and top."""
    found = []
    try:
        for model in ElementTree.fromstring(text).iterfind("world/model"):
            if (shape := model.find("link/collision/geometry/cylinder")) is not None:
                x, y, z = map(float, model.findtext("pose", "0 0 0").split()[:3])
                radius, length = (float(shape.findtext(key, "")) for key in ("radius", "length"))
                found.append((x, y, radius, z + length / 2))
    except (ElementTree.ParseError, ValueError) as error:
        raise RecordingError(f"{name} is damaged ({error}): fetch BARN's worlds again") from None
    if not found or not all(abs(number) < 100 for row in found for number in row):
        raise RecordingError(f"{name} is not a field of cylinders: give only BARN's worlds")
    return found
