"""Where a world's floor is, and the outline of what would stop the robot on it."""

import itertools
import math
from typing import NamedTuple

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles
from ros2_vistars.core.errors import SettingError
from ros2_vistars.sim.polygons import clipped
from ros2_vistars.sim.scene import Material, Solid, wall

_CELL_M = 0.01  # the resolution of the outline
_MOST_CELLS = 25e6  # a world over 50 m square gets larger cells
_WIDEST_M = 250.0  # a wider world is refused
_CLIMB_M = 0.012  # the robot rolls over anything lower
_FALL_M = 0.04  # a floor that is lower by more is a drop
_EDGE_CELLS = 2  # half the width of the strip that marks a drop, so that no wheel steps across
_PROBES = 24  # each way, in the search for the floor


class Survey(NamedTuple):
    """A world's outline, in thin strips, with the floor at height 0."""

    walls: tuple[Solid, ...]
    edges: tuple[Solid, ...]  # of the drops


def floor_height_m(faces: Doubles, planes_m: list[float], headroom_m: float) -> float | None:
    """Return the commonest height of the lowest spot that a robot could stand on, if there is one.

    `faces` are triangles (n, 3, 3), and `planes_m` the heights of endless floors.
    """
    if not len(faces):
        return max(planes_m, default=None)
    areas = _cross(faces[:, 1] - faces[:, 0], faces[:, 2] - faces[:, 0])
    sloping, areas = faces[np.abs(areas) > 1e-6], areas[np.abs(areas) > 1e-6]
    low, high = sloping[..., :2].min(axis=1), sloping[..., :2].max(axis=1)
    spans = np.linspace(faces.min(axis=(0, 1)), faces.max(axis=(0, 1)), _PROBES + 2)[1:-1]
    lowest_m = []
    for probe in itertools.product(spans[:, 0] + 1e-4, spans[:, 1] + 3e-4):
        near = ((low <= probe) & (probe <= high)).all(axis=1)
        corners = sloping[near] - (*probe, 0.0)
        weights = _cross(corners[:, [1, 2, 0]], corners[:, [2, 0, 1]]) / areas[near, None]
        inside = (weights >= 0).all(axis=1)
        heights_m = (weights * corners[..., 2]).sum(axis=1)[inside].round(4)
        undersides = areas[near][inside] < 0
        crossed = sorted(
            [*zip(heights_m, undersides, strict=True), *((z, False) for z in planes_m)]
        )
        for (z_m, down), (next_m, next_down) in itertools.pairwise([*crossed, (math.inf, True)]):
            if not down and next_down and next_m - z_m > headroom_m:
                lowest_m.append(z_m)
                break
    levels_m, counts = np.unique(np.round(lowest_m, 3), return_counts=True)
    return float(levels_m[counts.argmax()]) if lowest_m else None


def survey(faces: Doubles, endless_floor: bool, height_m: float) -> Survey:
    """Return the outline of triangles (n, 3, 3), whose floor is at 0, for a robot this high."""
    if not len(faces):
        return Survey((), ())
    low_m, high_m = faces[..., 2].min(axis=1), faces[..., 2].max(axis=1)
    corner_m = faces.min(axis=(0, 1))[:2] - 0.2
    size_m = faces.max(axis=(0, 1))[:2] + 0.2 - corner_m
    if not size_m.max() <= _WIDEST_M:
        raise SettingError(f"the world is {size_m.max():.0f} m wide: cut it to {_WIDEST_M:.0f} m")
    cell_m = max(_CELL_M, math.sqrt(size_m.prod() / _MOST_CELLS))

    def drawn(bottom_m: float, top_m: float) -> Bytes:
        image = np.zeros((size_m / cell_m).astype(int)[::-1] + 1, np.uint8)
        for face in faces[(high_m > bottom_m) & (low_m < top_m)]:
            face = clipped(face, bottom_m - face[:, 2])
            face = clipped(face, face[:, 2] - top_m)
            cv2.fillConvexPoly(
                image, np.rint((face[:, :2] - corner_m) / cell_m).astype(np.int32), (1,)
            )
        return image

    def strips(image: Bytes, width_m: float, top_m: float) -> tuple[Solid, ...]:
        found = []
        for contour in cv2.findContours(image, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
            points = (corner_m + cell_m * cv2.approxPolyDP(contour, 0.75, True)[:, 0]).tolist()
            for start, end in itertools.pairwise([points[-1], *points]):
                side = wall(start, end, top_m, Material())
                found.append(Solid(side.pose, side.length_m + width_m, width_m, top_m))
        return tuple(found)

    solid = drawn(_CLIMB_M, height_m)
    walls = strips(solid, cell_m / 2, height_m)
    if endless_floor:
        return Survey(walls, ())
    void = 1 - (drawn(-_FALL_M, _CLIMB_M) | solid)
    inside = np.asarray(cv2.erode(void, np.ones((2 * _EDGE_CELLS + 1,) * 2)), np.uint8)
    return Survey(walls, strips(inside, 2 * _EDGE_CELLS * cell_m, 0.0))


def _cross(first: Doubles, second: Doubles) -> Doubles:
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]
