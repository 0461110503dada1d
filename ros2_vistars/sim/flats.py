"""Seeded flats of three to five furnished rooms, with six places and the tours that teach them."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.pose import Pose, wrap
from ros2_vistars.sim.decor import Decor
from ros2_vistars.sim.furniture import any_furniture
from ros2_vistars.sim.routes import BERTH_M, Course, Leg, gap_m
from ros2_vistars.sim.scene import Scene, Solid

PLACES = ("home", "kitchen", "desk", "sofa", "window", "bed")

_ROOM_M = (2.7, 3.5)  # the range of a room's sides
_DOOR_M = 0.85  # the width of a doorway
_PORCH_M = 0.55  # a door is entered straight from this far away
_BEND_M = 0.3  # the radius on which gentle corners are rounded
_PIECES_PER_ROOM = 4  # of furniture that are tried
_TEACHING_M_S = 0.16  # the speed at which a person drives the tours
_TIME_LIMIT_S = 300.0  # for one errand


class Stage(NamedTuple):
    """Part of a tour: the way to a place, which is marked on arrival."""

    course: Course
    place: str


@dataclass(frozen=True)
class Flat:
    """A scene whose robot starts at `home`. Each tour is one teaching, from a known place."""

    scene: Scene
    rooms: Doubles  # (n, 2, 2) the lowest and the highest corner of each
    places: dict[str, Pose]
    tours: tuple[tuple[Stage, ...], ...]
    furniture: tuple[tuple[Solid, ...], ...]  # the pieces, which are the last of the scene's solids

    def poses(self, tours: int | None = None) -> Doubles:
        """Return poses (n, 3), 2 cm apart, along all the tours or the first few."""
        return np.vstack([stage.course.poses() for tour in self.tours[:tours] for stage in tour])


def make_flat(seed: int) -> Flat:
    """Return a seed's flat. Odd seeds have plain walls and furniture."""
    decor = Decor(np.random.default_rng([seed, 46]), textured=seed % 2 == 0)
    rng, count = decor.rng, 3 + seed // 2 % 3
    xs_m, ys_m = (np.cumsum([0.0, *rng.uniform(*_ROOM_M, rooms)]) for rooms in (3, 2))
    cells = [divmod(room, 2) for room in range(count)]
    lows = np.array([complex(xs_m[i], ys_m[j]) for i, j in cells])
    highs = np.array([complex(xs_m[i + 1], ys_m[j + 1]) for i, j in cells])
    hubs = (lows + highs) / 2 + rng.uniform(-0.2, 0.2, (count, 2)) @ (1, 1j)
    walls, doors = _walls(decor, cells, lows, highs)
    joined = np.zeros((count, count))
    joined[tuple(np.transpose(list(doors)))] = 1
    before = csgraph.shortest_path(joined, return_predecessors=True)[1]

    rooms = dict(zip(PLACES, [0, *rng.permutation(np.arange(1, 6) % count).tolist()], strict=True))
    spots = {
        name: hubs[room] + 0.7 * np.exp(1j * rng.uniform(0, math.tau))
        for name, room in rooms.items()
    }
    home_rad = float(np.angle(hubs[0] - spots["home"]))
    places = {"home": Pose(spots["home"].real, spots["home"].imag, home_rad)}
    bare = Scene(tuple(walls), decor.floor, start=places["home"], light=decor.light)
    tours = []
    for names in (PLACES[:3], (PLACES[1], *PLACES[3:5]), (PLACES[0], PLACES[5])):
        stages = []
        for here, there in pairwise(names):
            points, room = [spots[there], hubs[rooms[there]]], rooms[there]
            while room != rooms[here]:
                last, room = room, before[rooms[here], room]
                points += [doors[last, room], doors[room, last], hubs[room]]
            legs = _legs(places[here], points[::-1])
            course = Course(replace(bare, start=places[here]), legs, _TEACHING_M_S)
            places[there] = Pose(*course.poses()[-1].tolist())
            stages.append(Stage(course, there))
        tours.append(tuple(stages))
    scene = replace(bare, name=f"flat {seed}", time_limit_s=_TIME_LIMIT_S)
    corners = np.column_stack([lows, highs])
    flat = Flat(scene, np.dstack([corners.real, corners.imag]), places, tuple(tours), ())
    for low, high in zip(
        lows.repeat(_PIECES_PER_ROOM), highs.repeat(_PIECES_PER_ROOM), strict=True
    ):
        flat = _with_piece(flat, decor, low, high)
    return flat


def with_piece_moved(flat: Flat, piece: int, seed: int) -> Flat:
    """Return the flat with one piece of furniture put somewhere else near by, off the routes."""
    rng, solids = np.random.default_rng([seed, 47, piece]), flat.furniture[piece]
    others = flat.furniture[:piece] + flat.furniture[piece + 1 :]
    centre, points_m = solids[0].pose, flat.poses()[::3, :2]
    for step in rng.uniform((-1.0, -1.0, -math.pi), (1.0, 1.0, math.pi), (100, 3)).tolist():
        to = centre.then(Pose(*step))
        moved = tuple(replace(solid, pose=to.then(solid.pose.since(centre))) for solid in solids)
        if _fits(moved, points_m, others):
            return _furnished(flat, (*others[:piece], moved, *others[piece:]))
    return flat


def _walls(
    decor: Decor, cells: list[tuple[int, int]], lows: np.ndarray, highs: np.ndarray
) -> tuple[list[Solid], dict[tuple[int, int], complex]]:
    """Return the walls, and for each two neighbours the point before their door in the first."""
    walls: list[Solid] = []
    doors: dict[tuple[int, int], complex] = {}
    for room, ((i, j), low, high) in enumerate(zip(cells, lows, highs, strict=True)):
        corners = [low, complex(high.real, low.imag), high, complex(low.real, high.imag), low]
        beyond = [(i, j - 1), (i + 1, j), (i, j + 1), (i - 1, j)]
        for (start, end), cell in zip(pairwise(corners), beyond, strict=True):
            lines, way = [[start, end]], (end - start) / abs(end - start)
            if cell in cells[:room]:
                continue
            if cell in cells:
                door = start + (end - start) * decor.rng.uniform(0.3, 0.7)
                lines = [[start, door - way * _DOOR_M / 2], [door + way * _DOOR_M / 2, end]]
                doors[room, cells.index(cell)] = door + 1j * way * _PORCH_M
                doors[cells.index(cell), room] = door - 1j * way * _PORCH_M
            for line in lines:
                walls += decor.walls([(point.real, point.imag) for point in line], 2.0)
    return [replace(solid, casts_shadow=False) for solid in walls], doors


def _legs(start: Pose, points: list[complex]) -> tuple[Leg, ...]:
    """Return straights through some points, with gentle corners rounded and sharp ones spun."""
    steps = np.diff([complex(*start[:2]), *points])
    turns_rad = [wrap(turn) for turn in np.diff([start.yaw_rad, *np.angle(steps)]).tolist()]
    radii_m = [_BEND_M * (index > 0 and abs(turn) < 1.4) for index, turn in enumerate(turns_rad)]
    cuts_m = [r * math.tan(abs(turn) / 2) for r, turn in zip(radii_m, turns_rad, strict=True)] + [0]
    legs = []
    for index, turn_rad in enumerate(turns_rad):
        straight_m = abs(steps[index]) - cuts_m[index] - cuts_m[index + 1]
        legs += [Leg(radii_m[index] * abs(turn_rad), turn_rad), Leg(float(straight_m))]
    return tuple(leg for leg in legs if any(leg))


def _with_piece(flat: Flat, decor: Decor, low: complex, high: complex) -> Flat:
    points_m = flat.poses()[::3, :2]
    for x_m, y_m in decor.rng.uniform(
        (low.real, low.imag), (high.real, high.imag), (30, 2)
    ).tolist():
        piece = (
            any_furniture(decor, (x_m, y_m)) if decor.rng.random() < 0.6 else decor.box((x_m, y_m))
        )
        corners_m = np.vstack([solid.outline() for solid in piece])
        is_inside = (
            (corners_m > (low.real, low.imag)) & (corners_m < (high.real, high.imag))
        ).all()
        if is_inside and _fits(tuple(piece), points_m, flat.furniture):
            return _furnished(flat, (*flat.furniture, tuple(piece)))
    return flat


def _fits(piece: tuple[Solid, ...], way_m: Doubles, others: tuple[tuple[Solid, ...], ...]) -> bool:
    corners_m = np.vstack([piece[0].outline(), piece[0].pose[:2]])
    is_apart = all(gap_m(other[0], corners_m) > 0.05 for other in others)
    return is_apart and all(gap_m(solid, way_m) > BERTH_M for solid in piece)


def _furnished(flat: Flat, furniture: tuple[tuple[Solid, ...], ...]) -> Flat:
    walls = flat.scene.solids[: len(flat.scene.solids) - sum(map(len, flat.furniture))]
    solids = (*walls, *(solid for piece in furniture for solid in piece))
    return replace(flat, scene=replace(flat.scene, solids=solids), furniture=furniture)
