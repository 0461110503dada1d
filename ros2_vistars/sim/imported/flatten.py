"""An SDF world as a flat list of shapes and lights, each with its pose in the world.

Includes are followed and every model is frozen where it starts. That makes worlds from Gazebo
Classic load too, with their nested includes, impossible inertias and missing plugins.
"""

import copy
import logging
import re
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.errors import SettingError
from ros2_vistars.sim.imported.resources import Resources

_LOG = logging.getLogger(__name__)
_LARGEST_BYTES = 50_000_000  # of one SDF file; a larger one is refused
_MOST_ELEMENTS = 100_000  # a model that includes itself twice would never end
_DEEPEST = 20  # nesting of models, which stops a loop of includes or poses
_DRIVES = re.compile("diff_?drive", re.IGNORECASE)

# Like the ground plane and the sun that Gazebo would download.
_PLANE = "<geometry><plane><normal>0 0 1</normal><size>250 250</size></plane></geometry>"
_STAND_INS = {
    "ground_plane": f"""<sdf><model><link><collision>{_PLANE}</collision><visual>{_PLANE}
        <material><ambient>0.8 0.8 0.8 1</ambient><diffuse>0.8 0.8 0.8 1</diffuse></material>
        </visual></link></model></sdf>""",
    "sun": """<sdf><light type="directional"><cast_shadows>true</cast_shadows>
        <diffuse>0.8 0.8 0.8 1</diffuse><specular>0.2 0.2 0.2 1</specular>
        <direction>-0.5 0.1 -0.9</direction></light></sdf>""",
}


class Part(NamedTuple):
    """A `visual`, `collision` or `light`. Its files have absolute paths, and it has no `pose`."""

    element: Element
    pose: Doubles  # (4, 4)


def read_parts(path: Path) -> list[Part]:
    """Return what a world holds. What cannot be found or shown is left out, with a warning."""
    world = parse(path).find("world")
    if world is None:
        raise SettingError(f"{path} holds no <world>: give a world's file, not a model's")
    reader = _Reader(path)
    reader.read(world, np.eye(4), path, 0)
    if not any(part.element.tag == "light" for part in reader.parts):
        reader.read(ElementTree.fromstring(_STAND_INS["sun"]), np.eye(4), path, 0)
    if reader.missing:
        _LOG.warning(
            f"{path.name} is shown without {_some(reader.missing)}, which could not be found: "
            "add their folder to GZ_SIM_RESOURCE_PATH"
        )
    if reader.unsupported:
        _LOG.warning(f"{path.name} is shown without its {_some(reader.unsupported)}")
    return reader.parts


def numbers(element: Element | None, path: str, default: str) -> Doubles:
    """Return the numbers in a child's text, which must be as many as the default has."""
    text = (element is not None and element.findtext(path, "").strip()) or default
    try:
        values = np.array(text.split(), float).reshape(len(default.split()))
        return np.asarray_chkfinite(values)
    except ValueError:
        raise SettingError(
            f"the world has <{path}>{text[:60]}</{path}>: write numbers like {default}"
        ) from None


class _Reader:
    def __init__(self, world: Path) -> None:
        self.parts: list[Part] = []
        self.missing: set[str] = set()
        self.unsupported: set[str] = set()
        self._resources, self._elements = Resources(world), 0

    def read(self, parent: Element, pose: Doubles, file: Path, depth: int) -> None:
        """Collect what a world, model or link holds."""
        self._elements += len(parent)
        if depth > _DEEPEST or self._elements > _MOST_ELEMENTS:
            raise SettingError(f"{file} is too large, or includes itself: check its <include>s")
        if any(_DRIVES.search(plugin.get("filename", "")) for plugin in parent.findall("plugin")):
            self.unsupported.add(f"robot {parent.get('name')}")
            return
        for child in parent:
            if child.tag in ("actor", "population"):
                self.unsupported.add(f"{child.tag} {child.get('name')}")
            elif child.tag == "include":
                self._include(child, parent, pose, file, depth)
            elif child.tag in ("model", "link"):
                self.read(child, pose @ _pose_in(parent, child), file, depth + 1)
            elif child.tag in ("visual", "collision", "light", "scene"):
                self._keep(child, pose @ _pose_in(parent, child), file)

    def _include(
        self, include: Element, parent: Element, pose: Doubles, file: Path, depth: int
    ) -> None:
        uri = include.findtext("uri", "").strip()
        name = re.sub(r"/\d*$", "", uri).rpartition("/")[2].lower()
        if uri and (found := self._resources.find(uri, file)):
            source = model_file(found)
            included = parse(source)
        elif stand_in := _STAND_INS.get(re.sub(" |%20", "_", name)):
            source, included = file, ElementTree.fromstring(stand_in)
        else:
            self.missing.add(uri)
            return
        for thing in included:
            placed = include if include.find("pose") is not None else thing
            if thing.tag == "model":
                self.read(thing, pose @ _pose_in(parent, placed), source, depth + 1)
            elif thing.tag == "light":
                self._keep(thing, pose @ _pose_in(parent, placed), source)
            elif thing.tag == "actor":
                self.unsupported.add(f"actor {thing.get('name')}")

    def _keep(self, original: Element, pose: Doubles, file: Path) -> None:
        element = copy.deepcopy(original)
        for child in [child for child in element if child.tag in ("pose", "plugin", "frame")]:
            element.remove(child)
        self.missing |= self._resources.resolve(element, file)
        if element.find("geometry/mesh") is None or element.findtext("geometry/mesh/uri"):
            self.parts.append(Part(element, pose))


def parse(path: Path) -> Element:
    """Return an SDF file's root."""
    try:
        with path.open("rb") as file:
            text = file.read(_LARGEST_BYTES + 1)
        if len(text) > _LARGEST_BYTES:
            raise SettingError(f"{path} is over {_LARGEST_BYTES // 10**6} MB: is it an SDF file?")
        # Gazebo accepts what strict XML does not: "--" in a comment, and undeclared prefixes.
        text = re.sub(rb"(?s)<!--.*?(-->|\Z)", lambda gone: b"\n" * gone[0].count(b"\n"), text)
        text = re.sub(rb"(</?|\s)(gz|ignition|experimental):(?=\w)", rb"\1\2_", text)
        return ElementTree.fromstring(text.lstrip())
    except OSError as error:
        raise SettingError(f"cannot read {path} ({error.strerror}): check the path") from None
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise SettingError(f"{path} is not SDF ({error}): mend the XML there") from None


def model_file(found: Path) -> Path:
    """Return a model folder's SDF file of the latest version."""
    if not found.is_dir():
        return found
    config = found / "model.config"
    listed = parse(config).findall("sdf") if config.is_file() else []
    listed.sort(key=lambda sdf: [*map(int, re.findall(r"\d+", sdf.get("version", "")))])
    return found / ((listed[-1].text or "").strip() if listed else "model.sdf")


def _pose_in(parent: Element, child: Element, depth: int = 0) -> Doubles:
    """Return a child's pose in its parent's frame. It may be given relative to a sibling."""
    given, matrix = child.find("pose"), np.eye(4)
    options = {} if given is None else given.attrib
    if options.get("rotation_format") == "quat_xyzw":
        values = numbers(child, "pose", "0 0 0 0 0 0 1")
        rotation = Rotation.from_quat(values[3:] if values[3:].any() else (0, 0, 0, 1))
    else:
        values = numbers(child, "pose", "0 0 0 0 0 0")
        rotation = Rotation.from_euler("xyz", values[3:], options.get("degrees") in ("true", "1"))
    matrix[:3, :3], matrix[:3, 3] = rotation.as_matrix(), values[:3]
    name = options.get("relative_to") or child.get("attached_to")
    if child.tag == "joint":
        name = name or child.findtext("child")
    if not name or name in ("world", "__model__", parent.get("name")):
        return matrix
    for sibling in parent if depth < _DEEPEST else ():
        if sibling is not child and name in (sibling.get("name"), sibling.findtext("name")):
            return _pose_in(parent, sibling, depth + 1) @ matrix
    raise SettingError(
        f"a pose in the world is relative to {name!r}, which is not beside it: "
        "give that pose relative to its parent"
    )


def _some(names: set[str]) -> str:
    first = sorted(names)[:3]
    return ", ".join(first) + f" and {len(names) - 3} more" * (len(names) > 3)
