"""Short scenes, each with one thing that is hard for a camera. The goal is 3 m ahead."""

import math
from collections.abc import Callable
from dataclasses import replace

from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.pose import Pose
from ros2_vistars.sim import furniture
from ros2_vistars.sim.chassis import chassis_of
from ros2_vistars.sim.decor import Decor
from ros2_vistars.sim.dressing import glossy
from ros2_vistars.sim.scene import WALL_M, Cue, Door, Point, Scene, Solid, Walker, patch, wall
from ros2_vistars.sim.ways import CRUISE_M_S, has_way, straight_drive

GOAL_M = (3.0, 0.0)
MOST_DRAWS = 300  # of a room, before the robot is found too big for its kind
_ROOM_M = ((-0.8, -2.2), (4.2, 2.2))
_TIME_LIMIT_S = 90.0  # several times what the way round takes
_AT_ONCE_M_S = 1000.0  # so fast that a mover arrives between two frames
_SUDDEN_M = 0.25  # from the camera
_CAMERA_M = 0.012  # ahead of the body, on average


def _room(decor: Decor, solids: list[Solid]) -> Scene:
    return replace(decor.room(*_ROOM_M, solids, GOAL_M), time_limit_s=_TIME_LIMIT_S)


def too_big(decor: Decor) -> SettingError:
    """Return the error for a robot that no drawn room has a way for."""
    return SettingError(
        f"robot.radius_m is {decor.robot.radius_m:g}, and these rooms are too tight for that: "
        "give a room of your own as --world"
    )


def _in_the_way(decor: Decor, draw: Callable[[], Scene]) -> Scene:
    """Draw scenes until a straight drive fails in one, and there is an easy way round."""
    for _ in range(MOST_DRAWS):
        scene = draw()
        if straight_drive(scene)[1] and has_way(scene, decor.passage_m + 0.1, decor.robot.height_m):
            return scene
    raise too_big(decor)


def _ahead(decor: Decor, turn_rad: float) -> Pose:
    """Return a pose about half way to the goal, turned by up to this angle."""
    return Pose(*decor.rng.uniform((1.4, -0.25, -turn_rad), (1.8, 0.25, turn_rad)).tolist())


def _drops(decor: Decor) -> Scene:
    """A staircase or a sunken floor to go round, or one time in six a ledge across the room."""
    rng = decor.rng
    lower_floor = decor.floor if rng.random() < 0.7 else decor.flooring(("grain", "blotches"))
    ledge_m, kind = 0.05 * 5 ** rng.random(), rng.integers(6)
    if kind == 0:
        return _ledge_across(decor, patch(Pose(), 6.0, 6.0, lower_floor), ledge_m)

    def draw() -> Scene:
        if kind <= 3:
            steps = int(rng.integers(4, 7))
            length_m, depth_m = steps * furniture.STAIR_GOING_M, steps * furniture.STAIR_RISE_M
        else:
            steps, length_m, depth_m = 1, rng.uniform(0.8, 1.5), ledge_m
        hole = patch(_ahead(decor, 1.9), length_m, rng.uniform(0.8, 1.3), lower_floor)
        below = furniture.drop(hole, depth_m, steps, decor.material())
        return replace(_room(decor, below), holes=(hole,))

    return _in_the_way(decor, draw)


def _ledge_across(decor: Decor, floor: Solid, depth_m: float) -> Scene:
    hole = replace(floor, pose=_ahead(decor, 0.8).then(Pose(floor.length_m / 2)))
    room = decor.room((-0.6, -0.8), (4.0, 0.8), [], GOAL_M)
    footings = [replace(solid, top_m=0.0, bottom_m=-depth_m) for solid in room.solids]
    below = furniture.drop(hole, depth_m, 1, decor.material())
    solids = (*room.solids, *footings, *below)
    return replace(room, solids=solids, holes=(hole,), shut=True, time_limit_s=150.0)


def _two_things(decor: Decor) -> Scene:
    def draw() -> Scene:
        x_m, y_m, _ = _ahead(decor, 0.0)
        aside = (
            decor.rng.uniform(1.2, 2.6),
            decor.rng.uniform(0.9, 1.5) * decor.rng.choice((-1, 1)),
        )
        first = decor.chair if decor.rng.random() < 0.3 else decor.box
        return _room(decor, [*first((x_m, y_m)), *furniture.any_furniture(decor, aside)])

    return _in_the_way(decor, draw)


def _gloss(decor: Decor) -> Scene:
    return glossy(_two_things(decor), decor.rng, decor.rng.uniform(0.7, 1.0))


def _dim(decor: Decor) -> Scene:
    decor.light = replace(decor.light, level=decor.rng.uniform(0.06, 0.15))
    return _two_things(decor)


def _furniture(decor: Decor) -> Scene:
    def draw() -> Scene:
        places = [_ahead(decor, 0.0)[:2], (1.2, -1.6), (2.4, 1.6)]
        return _room(decor, [s for at in places for s in furniture.any_furniture(decor, at)])

    return _in_the_way(decor, draw)


def _sofas(decor: Decor) -> Scene:
    """A plain sofa or low table, with a gap of 5 to 18 cm beneath."""
    decor.textured = False
    piece = furniture.sofa if decor.rng.random() < 0.6 else furniture.low_table
    gap_m = decor.rng.uniform(0.05, 0.18)
    return _in_the_way(decor, lambda: _room(decor, piece(decor, _ahead(decor, 0.9), gap_m)))


def _low_walls(decor: Decor) -> Scene:
    def draw() -> Scene:
        thick_m, width_m, top_m = decor.rng.uniform((0.02, 1.0, 0.04), (0.1, 2.0, 0.18)).tolist()
        return _room(decor, [Solid(_ahead(decor, 0.9), thick_m, width_m, top_m, decor.plain())])

    return _in_the_way(decor, draw)


def _corridors(decor: Decor) -> Scene:
    """A corridor with two corners, which ends beside where a straight drive would."""
    first_m, across_m = decor.rng.uniform((1.0, 0.9), (1.6, 1.4)).tolist()
    side, half_m = float(decor.rng.choice((-1, 1))), (decor.passage_m + WALL_M) / 2

    def edge(off_m: float) -> list[Point]:
        corner_m = first_m - off_m
        along = [(-0.4, off_m), (corner_m, off_m), (corner_m, across_m + off_m)]
        return [(x_m, side * y_m) for x_m, y_m in (*along, (3.0, across_m + off_m))]

    outline = [*edge(half_m), *edge(-half_m)[::-1]]
    walls = decor.walls([*outline, outline[0]], 1.0)
    mitred = [replace(solid, length_m=solid.length_m + WALL_M) for solid in walls]
    return replace(_room(decor, mitred), goal_m=(2.5, side * across_m))


def _opening(decor: Decor) -> Scene:
    """A shut door, which swings open, away from the robot, when it first reports `blocked`."""
    x_m, y_m, half_m = decor.rng.uniform((1.2, -0.3, 0.35), (1.6, 0.3, 0.42)).tolist()
    side = float(decor.rng.choice((-1, 1)))
    jambs = [(x_m, -0.9), (x_m, y_m - half_m), (x_m, y_m + half_m), (x_m, 0.9)]
    right, _, left = decor.walls(jambs, 2.0)
    leaf = wall((x_m, y_m - side * half_m), (x_m, y_m + side * half_m), 2.0, decor.material())
    door = Door(replace(leaf, width_m=0.04), -side * math.pi / 2)
    room = decor.room((-0.6, -0.9), (3.8, 0.9), [right, left], GOAL_M)
    return replace(room, movers=(door,), cue=Cue(), retries=3, time_limit_s=240.0)


def _inside(decor: Decor) -> Scene:
    """The goal is inside a box, so the right ending is `blocked`, soon, and beside the box."""
    length_m, width_m, top_m = decor.rng.uniform((0.4, 0.4, 0.2), (0.7, 0.7, 0.7)).tolist()
    box = Solid(_ahead(decor, math.pi), length_m, width_m, top_m, decor.material())
    return replace(
        _room(decor, [box]),
        goal_m=box.pose[:2],
        shut=True,
        stop_within_m=max(length_m, width_m) / 2 + decor.robot.radius_m + 0.275,
        time_limit_s=60.0,
    )


def _sudden(decor: Decor) -> Scene:
    """A box that waits behind the far wall, and is put down 0.25 m ahead of the camera."""
    face_m, y_m, side_m, top_m = decor.rng.uniform((1.2, -0.05, 0.2, 0.15), (1.6, 0.05, 0.4, 0.5))
    box = Solid(Pose(6.0, y_m), side_m, side_m, top_m, decor.material())
    mover = Walker(box, (face_m + side_m / 2, y_m), _AT_ONCE_M_S)
    # The cue is a wide circle, so that a robot a little off the line meets it at the same range.
    cue = Cue((face_m + 2.0, 0.0), 2.0 + _SUDDEN_M + _CAMERA_M + chassis_of(decor.robot).front_m)
    return replace(_room(decor, []), movers=(mover,), cue=cue)


def _cable(decor: Decor) -> Scene:
    """A cable 8 mm thick, 8 cm above the floor, between two boxes."""

    def draw() -> Scene:
        pose, span_m = _ahead(decor, 0.7), decor.rng.uniform(0.9, 1.4)
        cable = Solid(pose, 0.008, span_m, 0.084, decor.plain(), 0.076)
        ends = (pose.then(Pose(0.0, side * (span_m / 2 + 0.1))) for side in (-1, 1))
        return _room(decor, [cable, *(Solid(at, 0.2, 0.2, 0.3, decor.material()) for at in ends)])

    return _in_the_way(decor, draw)


def _people(decor: Decor) -> Scene:
    """Someone crosses 0.35 to 0.7 m ahead at 0.8 to 1.2 m/s. One in two stops in the way."""
    rng = decor.rng
    speed_m_s, ahead_m, angle_rad = rng.uniform((0.8, 0.35, 1.2), (1.2, 0.7, 1.9)).tolist()
    crossing = Pose(1.7, 0.0, angle_rad * rng.choice((-1, 1)))
    lead_m, beyond_m = 1.7, 1.7 * (rng.random() < 0.5)
    ends_m = crossing.to_world(-lead_m, 0.0), crossing.to_world(beyond_m, 0.0)
    walker = furniture.person(*ends_m, speed_m_s, decor.material(), decor.plain())
    cue = Cue(crossing[:2], ahead_m + 0.2 + CRUISE_M_S * lead_m / speed_m_s)
    return replace(_room(decor, []), movers=walker, cue=cue)


HAZARDS: dict[str, Callable[[Decor], Scene]] = {
    "drops": _drops,
    "gloss": _gloss,
    "dim": _dim,
    "furniture": _furniture,
    "sofas": _sofas,
    "low_walls": _low_walls,
    "corridors": _corridors,
    "opening": _opening,
    "inside": _inside,
    "sudden": _sudden,
    "cable": _cable,
    "people": _people,
}
