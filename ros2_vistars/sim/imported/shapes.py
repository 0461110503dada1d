"""SDF's collision shapes as triangles, whose corners go anticlockwise seen from outside."""

import functools
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.errors import SettingError, SetupError
from ros2_vistars.sim.imported.flatten import Part, numbers

try:
    import collada
    import trimesh
except ImportError:
    raise SetupError("SDF worlds need more packages: pip install trimesh pycollada") from None


def triangles(part: Part) -> Doubles:
    """Return (n, 3 corners, 3) in the world's frame. A plane has none."""
    shape = part.element.find("geometry/*")
    if shape is None or shape.tag in ("plane", "empty"):
        return np.empty((0, 3, 3))
    scale = numbers(shape, "scale", "1 1 1")
    corners = (_unscaled(shape) * scale) @ part.pose[:3, :3].T + part.pose[:3, 3]
    return corners[:, ::-1] if scale.prod() < 0 else corners


def _unscaled(shape: Element) -> Doubles:
    (radius,), (length,) = numbers(shape, "radius", "0.5"), numbers(shape, "length", "1")
    match shape.tag:
        case "mesh":
            return _mesh(Path(shape.findtext("uri", "")))
        case "box":
            return trimesh.creation.box(numbers(shape, "size", "1 1 1")).triangles
        case "cylinder":
            return trimesh.creation.cylinder(radius, length).triangles
        case "cone":
            return trimesh.creation.cone(radius, length).triangles - (0, 0, length / 2)
        case "capsule":
            return trimesh.creation.capsule(length, radius, (12, 24)).triangles
        case "sphere" | "ellipsoid":
            radii = numbers(shape, "radii", f"{radius} {radius} {radius}")
            return trimesh.creation.icosphere(2).triangles * radii
    raise SettingError(
        f"the world has a <{shape.tag}>, against which contact cannot be scored: "
        "replace it with a mesh"
    )


@functools.lru_cache(maxsize=256)
def _mesh(path: Path) -> Doubles:
    try:
        if path.suffix.lower() != ".dae":
            return trimesh.load_mesh(path, process=False, skip_materials=True).triangles
        # Gazebo heeds a COLLADA file's unit, and not its up axis.
        file = collada.Collada(str(path), ignore=[collada.DaeError])
        found = [np.empty((0, 3, 3))]
        for geometry in file.scene.objects("geometry"):
            for faces in geometry.primitives():
                faces = faces.triangleset() if hasattr(faces, "triangleset") else faces
                if len(faces) and faces.vertex_index.shape[-1] == 3:
                    mirrored = np.linalg.det(geometry.matrix) < 0
                    found.append(faces.vertex[faces.vertex_index][:, :: -1 if mirrored else 1])
        return np.concatenate(found) * (file.assetInfo.unitmeter or 1.0)
    except Exception as error:  # the two libraries raise whatever their parsers meet
        raise SettingError(f"cannot read the mesh {path} ({error}): export it again") from None
