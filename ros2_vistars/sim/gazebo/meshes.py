"""Solids as OBJ meshes. SDF's own shapes stretch a texture once over each face; these tile it."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.sim.polygons import without
from ros2_vistars.sim.scene import Solid

# The SDF gives the real materials, but Gazebo warns of a mesh that has none.
MATERIAL_FILE = "blank.mtl"
MATERIAL = "newmtl blank\nKd 1 1 1\n"


def solids_obj(solids: Iterable[Solid]) -> str:
    """Return one mesh of all these solids, which Gazebo draws far faster than one for each."""
    return _obj(face for solid in solids for face in _faces(solid))


def flat_obj(patches: Iterable[Solid], holes: Iterable[Solid], z_m: float) -> str:
    """Return one mesh of rectangles that lie on the floor, with the holes cut out of them."""
    cuts = [hole.outline() for hole in holes]
    return _obj(
        _level_face(piece, z_m, 1.0, patch.material.tile_m)
        for patch in patches
        for piece in without(patch.outline(), cuts)
    )


def _faces(solid: Solid) -> Iterator[Doubles]:
    """Yield anticlockwise polygons, whose rows are position (3), texture (2) and normal (3)."""
    outline, tile_m = solid.outline(), solid.material.tile_m
    if solid.round and solid.length_m < 0.2:
        outline = outline[::2]
    along_m = solid.pose.x_m + solid.pose.y_m  # so that neighbours differ
    for start, end in zip(outline, np.roll(outline, -1, axis=0), strict=True):
        side_m = math.dist(start, end)
        corners = []
        for place, gone_m, z_m in (
            (start, along_m, solid.bottom_m),
            (end, along_m + side_m, solid.bottom_m),
            (end, along_m + side_m, solid.top_m),
            (start, along_m, solid.top_m),
        ):
            out = place - solid.pose[:2] if solid.round else (end - start)[::-1] * (1, -1)
            corners.append([*place, z_m, gone_m / tile_m, z_m / tile_m, *out / np.hypot(*out), 0])
        along_m += side_m
        yield np.array(corners)
    if solid.top_m != 0:  # there, the floor itself is the top
        yield _level_face(outline, solid.top_m, 1.0, tile_m)
    if solid.bottom_m > 0:
        yield _level_face(outline[::-1], solid.bottom_m, -1.0, tile_m)


def _level_face(corners: Doubles, z_m: float, up: float, tile_m: float) -> Doubles:
    return np.array([(x, y, z_m, x / tile_m, y / tile_m, 0, 0, up) for x, y in corners])


def _obj(faces: Iterable[Doubles]) -> str:
    lines, first = [f"mtllib {MATERIAL_FILE}", "o mesh", "usemtl blank"], 1
    for face in faces:
        for corner in face.tolist():
            lines.append(
                "v {:.5f} {:.5f} {:.5f}\nvt {:.5f} {:.5f}\nvn {:.4f} {:.4f} {:.4f}".format(*corner)
            )
        for fan in range(first + 1, first + len(face) - 1):
            lines.append("f " + " ".join(f"{i}/{i}/{i}" for i in (first, fan, fan + 1)))
        first += len(face)
    return "\n".join(lines) + "\n"
