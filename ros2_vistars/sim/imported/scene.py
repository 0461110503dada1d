"""An SDF world as a `Scene`: Gazebo shows the world itself, and its outline scores contact."""

import functools
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.errors import SettingError
from ros2_vistars.sim.imported.flatten import Part, numbers, read_parts
from ros2_vistars.sim.imported.shapes import triangles
from ros2_vistars.sim.imported.survey import floor_height_m, survey
from ros2_vistars.sim.scene import Material, Scene

_SAME_FLOOR_M = 0.04  # a ground plane within this height of the floor is part of it


@functools.lru_cache(maxsize=2)
def sdf_scene(path: Path, robot_height_m: float) -> Scene:
    """Return a world with its floor moved to height 0. It has no start or goal yet."""
    parts = read_parts(path)
    faces, planes_m = surfaces(parts, "collision")
    floor_m = floor_height_m(faces, planes_m, robot_height_m)
    if floor_m is None:
        raise SettingError(f"{path} has no floor: add a ground plane, or a floor's <collision>")
    endless = any(abs(z_m - floor_m) < _SAME_FLOOR_M for z_m in planes_m)
    outline = survey(faces - (0.0, 0.0, floor_m), endless, robot_height_m)
    sdf = _as_sdf(parts, floor_m)
    return Scene(outline.walls, Material(), holes=outline.edges, name=path.name, sdf=sdf)


def surfaces(parts: list[Part], tag: str) -> tuple[Doubles, list[float]]:
    """Return the triangles of each `collision` or `visual`, and the heights of level planes."""
    chosen = [part for part in parts if part.element.tag == tag]
    faces = np.concatenate([np.empty((0, 3, 3)), *map(triangles, chosen)])
    return faces, [float(part.pose[2, 3]) for part in chosen if _is_level_plane(part)]


def _is_level_plane(part: Part) -> bool:
    plane = part.element.find("geometry/plane")
    return plane is not None and bool(part.pose[2, :3] @ numbers(plane, "normal", "0 0 1") > 0.99)


def _as_sdf(parts: list[Part], floor_m: float) -> str:
    """Return the lights and one static model, to stand inside a `<world>`."""
    top, shapes = list[str](), list[str]()
    # Gazebo Classic heeds this switch. Gazebo's cameras do not, and shadows are slow to draw.
    shadowless = any(p.element.findtext("shadows", "").strip() in ("false", "0") for p in parts)
    for index, (element, pose) in enumerate(parts):
        for casts in element.findall("cast_shadows") if shadowless else ():
            casts.text = "false"
        if element.tag != "scene":
            element.set("name", f"{element.tag}_{index}")
            quaternion = Rotation.from_matrix(pose[:3, :3]).as_quat()
            values = (*(pose[:3, 3] - (0.0, 0.0, floor_m)), *quaternion)
            placed = ElementTree.SubElement(element, "pose", rotation_format="quat_xyzw")
            placed.text = " ".join(f"{value:.9g}" for value in values)
        text = ElementTree.tostring(element, "unicode")
        (top if element.tag in ("scene", "light") else shapes).append(text)
    link = f'<link name="room">{"".join(shapes)}</link>'
    model = f'<model name="room"><static>true</static>{link}</model>'
    return "".join([*top, model])
