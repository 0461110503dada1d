"""The benchmark's seeded scenes. Unless a suite fixes it, even seeds are textured and odd plain."""

import math
import os
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.sim.barn import barn_scene
from ros2_vistars.sim.chassis import BURGER
from ros2_vistars.sim.decor import Decor
from ros2_vistars.sim.dressing import dressed
from ros2_vistars.sim.hazards import HAZARDS, MOST_DRAWS, too_big
from ros2_vistars.sim.rig import PI_CAMERA_HFOV_DEG
from ros2_vistars.sim.scene import Material, Point, Scene, Solid, Walker, cylinder
from ros2_vistars.sim.ways import CRUISE_M_S, has_way, straight_drive

GOAL_M = (5.0, 0.0)
_ROOM_M = ((-1.0, -2.5), (6.5, 2.5))

_Furnish = Callable[[Point], list[Solid]]


def _scattered(decor: Decor, furnish: _Furnish, count: int) -> Scene:
    """Two pieces on the straight line to the goal, and the rest about it, with room to pass."""
    rng = decor.rng
    for _ in range(MOST_DRAWS):
        places = [(rng.uniform(*x_m), rng.uniform(-0.1, 0.1)) for x_m in ((1.3, 2.2), (3.1, 4.0))]
        _add_places(rng, places, count, ((1.1, -1.8), (4.1, 1.8)))
        scene = decor.room(*_ROOM_M, [s for place in places for s in furnish(place)], GOAL_M)
        if has_way(scene, decor.passage_m, decor.robot.height_m) and straight_drive(scene)[1]:
            return scene
    raise too_big(decor)


def _add_places(
    rng: np.random.Generator, places: list[Point], count: int, area_m: tuple[Point, Point]
) -> None:
    for x, y in rng.uniform(*area_m, (200, 2)).tolist():
        if len(places) < count and all(math.dist((x, y), other) > 0.95 for other in places):
            places.append((x, y))


def _boxes(decor: Decor) -> Scene:
    return _scattered(decor, decor.box, 7)


def _legs(decor: Decor) -> Scene:
    return _scattered(decor, decor.chair, 5)


def _floors(decor: Decor) -> Scene:
    kind = ("plain", "shadows", "stripes", "seams")[decor.rng.integers(4)]
    if kind == "shadows":
        decor.light = replace(decor.light, shadows=True, elevation_rad=decor.rng.uniform(0.5, 0.9))
    else:
        decor.floor = Material(decor.floor.grey) if kind == "plain" else decor.flooring((kind,))
    return _boxes(decor)


def _movers(decor: Decor) -> Scene:
    """One walker who meets a straight drive, head on or from 45 to 100 deg off that."""
    rng = decor.rng
    room = decor.room((-2.5, -4.5), (8.0, 4.5), [], GOAL_M)
    off_limits_deg = (0, 10) if rng.random() < 0.5 else (45, 100)
    while True:
        speed_m_s, meet_m = rng.uniform(0.1, 0.3), rng.uniform(1.6, 2.6)
        off_rad = math.radians(rng.uniform(*off_limits_deg)) * rng.choice((-1, 1))
        meeting = Pose(meet_m, rng.uniform(-0.1, 0.1), math.pi + off_rad)
        start_m = meeting.to_world(-speed_m_s * meet_m / CRUISE_M_S, 0.0)
        solid = cylinder(start_m, 0.24, rng.uniform(0.4, 1.0), decor.material())
        scene = replace(room, movers=(Walker(solid, meeting.to_world(3.5, 0.0), speed_m_s),))
        if straight_drive(scene)[1] and seconds_in_view(scene) >= 2:
            return scene


def seconds_in_view(scene: Scene) -> float:
    """Return how long a straight drive has the first mover's centre in view and within 2 m."""
    seen_s = 0.0
    for time_s, pose in straight_drive(scene)[0]:
        x_m, y_m, _ = scene.movers[0].at(time_s).pose
        forward_m, left_m = pose.to_body(x_m, y_m)
        in_view = abs(math.atan2(left_m, forward_m - 0.08)) < math.radians(PI_CAMERA_HFOV_DEG / 2)
        seen_s += 0.1 * (in_view and pose.distance_m(x_m, y_m) < 2)
    return seen_s


def _trap(decor: Decor) -> Scene:
    back_m, depth_m, half_m, y_m = decor.rng.uniform((2.8, 0.8, 0.55, -0.2), (3.4, 1.3, 0.9, 0.2))
    mouth_m, left_m, right_m = back_m - depth_m, y_m + half_m, y_m - half_m
    corners = [(mouth_m, left_m), (back_m, left_m), (back_m, right_m), (mouth_m, right_m)]
    return replace(decor.room(*_ROOM_M, decor.walls(corners, 0.6), GOAL_M), time_limit_s=200.0)


def _door(decor: Decor) -> Scene:
    x_m, y_m = decor.rng.uniform(2.0, 3.0), decor.rng.uniform(0.25, 1.0) * decor.rng.choice((-1, 1))
    half_m = (decor.passage_m - 0.05) / 2
    jambs = [(x_m, -2.5), (x_m, y_m - half_m), (x_m, y_m + half_m), (x_m, 2.5)]
    right, _, left = decor.walls(jambs, 1.0)
    return replace(decor.room(*_ROOM_M, [right, left], GOAL_M), time_limit_s=200.0)


def _wall(decor: Decor) -> Scene:
    x_m, right_m, left_m = decor.rng.uniform((1.8, -1.6, 0.9), (3.0, -0.9, 1.6))
    blank = [
        replace(s, material=decor.plain())
        for s in decor.walls([(x_m, right_m), (x_m, left_m)], 1.0)
    ]
    return replace(decor.room(*_ROOM_M, blank, GOAL_M), time_limit_s=200.0)


def _shut(decor: Decor) -> Scene:
    x_m, half_m = decor.rng.uniform((1.8, 0.9), (2.6, 1.3))
    across = decor.walls([(x_m, -half_m), (x_m, half_m)], 1.0)
    scene = decor.room((-0.8, -half_m), (6.0, half_m), across, GOAL_M)
    return replace(scene, shut=True, time_limit_s=400.0)


def _overhang(decor: Decor) -> Scene:
    """A low shelf to go round, and a table that is the only way through a wall."""
    shelf_m, table_m, y_m, low_m, high_m = decor.rng.uniform(
        (1.4, 3.4, -0.2, 0.09, 0.27), (1.8, 3.9, 0.2, 0.16, 0.45)
    )
    low_m, high_m = np.array([low_m, high_m]) * (decor.robot.height_m / BURGER.height_m)
    shelf = decor.table(Pose(shelf_m, -y_m / 2), 0.3, 0.8, low_m)
    table = decor.table(Pose(table_m, y_m), 0.5, 1.1, high_m)
    ends = [(table_m, -2.5), (table_m, y_m - 0.6), (table_m, y_m + 0.6), (table_m, 2.5)]
    right, _, left = decor.walls(ends, 0.6)
    return decor.room(*_ROOM_M, [*shelf, *table, right, left], GOAL_M)


def _wander(decor: Decor) -> Scene:
    """Boxes and chairs, textured and plain together, for five minutes."""
    while True:
        places, solids = [(0.0, 0.0)], []
        _add_places(decor.rng, places, 13, ((-2.6, -2.6), (2.6, 2.6)))
        for place in places[1:]:
            decor.textured = decor.rng.random() < 0.5
            solids += (decor.chair if decor.rng.random() < 0.25 else decor.box)(place)
        scene = decor.room((-3.0, -3.0), (3.0, 3.0), solids, None)
        if has_way(scene, 1.1):
            return replace(scene, time_limit_s=300.0)


_BUILDERS: dict[str, Callable[[Decor], Scene]] = {
    "textured": _boxes,
    "plain": _boxes,
    "legs": _legs,
    "movers": _movers,
    "trap": _trap,
    "door": _door,
    "wall": _wall,
    "shut": _shut,
    "floors": _floors,
    "overhang": _overhang,
    **HAZARDS,
    "wander": _wander,
}
SUITES = (*_BUILDERS, "barn")


def find_barn(given: Path | None = None) -> Path | None:
    """Return where BARN's worlds are: as given, or else under VISTARS_DATA if that is set."""
    data = os.environ.get("VISTARS_DATA")
    return given or (Path(data, "worlds", "barn") if data else None)


def make_scene(
    suite: str,
    seed: int,
    barn: Path | None = None,
    harsh: bool = False,
    robot: RobotSettings = BURGER,
) -> Scene:
    """Return a suite's scene for a seed. `barn` is a folder or archive of BARN's world files.

    A `harsh` scene has the same obstacles, and is `dressed` in the looks of real rooms.
    """
    if suite not in SUITES:
        raise SettingError(f"there is no suite {suite!r}: use one of {', '.join(SUITES)}")
    if seed < 0:
        raise SettingError(f"the seed is {seed}: use a whole number from 0 up")
    textured = {"textured": True, "plain": False}.get(suite, seed % 2 == 0)
    decor = Decor(np.random.default_rng([seed, zlib.crc32(suite.encode())]), textured, robot)
    if suite != "barn":
        scene = _BUILDERS[suite](decor)
    elif source := find_barn(barn):
        scene = barn_scene(decor, seed, source)
    else:
        raise SettingError("the barn suite needs BARN's world files: give their folder as --barn")
    return replace(dressed(scene, seed) if harsh else scene, name=f"{suite} {seed}")
