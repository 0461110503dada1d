"""Furniture, people and drops, at their real sizes. A pose is the centre of the footprint."""

import math
from dataclasses import replace

from ros2_vistars.core.pose import Pose
from ros2_vistars.sim.decor import Decor
from ros2_vistars.sim.scene import Material, Point, Solid, Walker, cylinder, patch, wall

STAIR_RISE_M = 0.18  # the height of an ordinary step
STAIR_GOING_M = 0.27  # and its depth
_WELL_M = 0.2  # a hole's walls are this thick, so that their backs never share a pixel with it
_STRIDE_M = 1.3  # two steps of an adult


def on_legs(body: Solid, leg_m: float, inset_m: float, material: Material) -> list[Solid]:
    """Return a raised solid with four legs under it, set in from its corners."""
    frame = replace(body, length_m=body.length_m - 2 * inset_m, width_m=body.width_m - 2 * inset_m)
    feet = frame.outline().tolist()
    return [body, *(cylinder((x, y), leg_m, body.bottom_m, material) for x, y in feet)]


def sofa(decor: Decor, pose: Pose, gap_m: float) -> list[Solid]:
    """Return a sofa with this gap beneath it. Its back is on the pose's forward side."""
    depth_m, width_m, inset_m = decor.rng.uniform((0.75, 1.3, 0.04), (0.95, 1.9, 0.12)).tolist()
    cloth = decor.material()
    seat = Solid(pose, depth_m, width_m, 0.44, cloth, gap_m)
    back = Solid(pose.then(Pose(depth_m / 2 - 0.1)), 0.2, width_m, 0.85, cloth, 0.44)
    return [*on_legs(seat, 0.05, inset_m, decor.plain()), back]


def low_table(decor: Decor, pose: Pose, gap_m: float) -> list[Solid]:
    """Return a board 2 to 4 cm thick, with this gap beneath it."""
    depth_m, width_m, thick_m = decor.rng.uniform((0.4, 0.7, 0.02), (0.6, 1.2, 0.04)).tolist()
    board = Solid(pose, depth_m, width_m, gap_m + thick_m, decor.material(), gap_m)
    return on_legs(board, 0.04, 0.05, board.material)


def dining_table(decor: Decor, pose: Pose) -> list[Solid]:
    """Return a table that a small robot can drive under."""
    depth_m, width_m, leg_m = decor.rng.uniform((0.75, 1.1, 0.04), (0.95, 1.6, 0.07)).tolist()
    top = Solid(pose, depth_m, width_m, 0.75, decor.material(), 0.71)
    return on_legs(top, leg_m, 0.06, top.material)


def dining_chair(decor: Decor, pose: Pose) -> list[Solid]:
    """Return a chair with legs 2 to 4 cm thick. One in two has rails between them."""
    side_m, leg_m, rail_m = decor.rng.uniform((0.4, 0.02, 0.1), (0.48, 0.04, 0.18)).tolist()
    wood = decor.material()
    seat = Solid(pose, side_m, side_m, 0.46, wood, 0.42)
    back = Solid(pose.then(Pose(side_m / 2 - 0.015)), 0.03, side_m, 0.9, wood, 0.46)
    sides = (pose.then(Pose(0.0, side * (side_m / 2 - 0.03))) for side in (-1, 1))
    rails = [Solid(side, side_m - 0.06, 0.016, rail_m + 0.02, wood, rail_m) for side in sides]
    return [*on_legs(seat, leg_m, 0.03, wood), back, *(rails if decor.rng.random() < 0.5 else [])]


def cabinet(decor: Decor, pose: Pose) -> list[Solid]:
    """Return a sideboard on short feet."""
    depth_m, width_m, gap_m = decor.rng.uniform((0.35, 0.6, 0.04), (0.5, 1.2, 0.15)).tolist()
    return on_legs(
        Solid(pose, depth_m, width_m, 0.8, decor.material(), gap_m), 0.04, 0.04, decor.plain()
    )


def any_furniture(decor: Decor, centre_m: Point) -> list[Solid]:
    """Return one of the pieces above, turned at random."""
    pose, gap_m = Pose(*centre_m, decor.rng.uniform(0, math.tau)), decor.rng.uniform(0.05, 0.18)
    match decor.rng.integers(6):
        case 0:
            return sofa(decor, pose, gap_m)
        case 1:
            return low_table(decor, pose, gap_m)
        case 2:
            return dining_table(decor, pose)
        case 3:
            return cabinet(decor, pose)
    return dining_chair(decor, pose)


def person(
    start_m: Point, end_m: Point, speed_m_s: float, clothes: Material, shoes: Material
) -> tuple[Walker, ...]:
    """Return the legs, shoes and body of someone who walks straight from one point to another."""
    (x0, y0), (x1, y1) = start_m, end_m
    start, length_m = Pose(x0, y0, math.atan2(y1 - y0, x1 - x0)), math.dist(start_m, end_m)

    def part(solid: Solid, stride_m: float) -> Walker:
        return Walker(solid, solid.pose.to_world(length_m, 0.0), speed_m_s, stride_m)

    parts = []
    for side in (-1, 1):
        ankle = start.then(Pose(0.0, 0.1 * side))
        leg = Solid(ankle, 0.12, 0.12, 0.85, clothes, round=True)
        shoe = Solid(ankle.then(Pose(0.07)), 0.27, 0.1, 0.07, shoes)
        parts += [part(leg, side * _STRIDE_M), part(shoe, side * _STRIDE_M)]
    return (*parts, part(Solid(start, 0.25, 0.42, 1.7, clothes, 0.85), 0.0))


def drop(hole: Solid, depth_m: float, steps: int, sides: Material) -> list[Solid]:
    """Return what lies under a hole: a floor in its material, or steps down along its length."""
    going_m, bottom_m = hole.length_m / steps, -depth_m - 0.1
    treads = [
        replace(
            hole,
            pose=hole.pose.then(Pose((step + 0.5) * going_m - hole.length_m / 2)),
            length_m=going_m,
            top_m=-depth_m * (step + 1) / steps,
            bottom_m=bottom_m,
        )
        for step in range(steps)
    ]
    rim = patch(hole.pose, hole.length_m + _WELL_M, hole.width_m + _WELL_M).outline().tolist()
    walls = (wall(rim[i - 1], rim[i], 0.0, sides) for i in range(4))
    well = [replace(side, width_m=_WELL_M, bottom_m=bottom_m) for side in walls]
    return [*treads, *well]
