"""Seeded routes through furnished rooms, and the changed day on which they are repeated."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.camera import Lens
from ros2_vistars.core.pose import Pose, arc, wrap
from ros2_vistars.sim.decor import Decor
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Scene, Solid
from ros2_vistars.sim.ways import CRUISE_M_S

_STEP_M = 0.02  # between the poses of a traced course
BERTH_M = 0.35  # from the path to any furniture
_WALL_M = 1.2  # from the course to the room's walls
_SQUARE_M_PER_PIECE = 2.2  # of floor, for each piece of furniture


class Leg(NamedTuple):
    """An arc, a straight, or a turn on the spot, with a stop after it."""

    length_m: float
    turn_rad: float = 0.0
    pause_s: float = 0.0


@dataclass(frozen=True)
class Course:
    """A room and the way through it that is to be taught, from the scene's start."""

    scene: Scene
    legs: tuple[Leg, ...]
    teaching_m_s: float = CRUISE_M_S

    def poses(self) -> Doubles:
        """Return poses (n, 3) along the way, 2 cm apart."""
        return _trace(self.scene.start, self.legs)


def make_course(seed: int, length_m: float | None = None, loops: bool = True) -> Course:
    """Return a route of 15 to 30 m, unless told. Odd seeds are plain, and every third is a loop."""
    rng = np.random.default_rng([seed, 44])
    drawn_m, pace = rng.uniform((15.5, 0.5), (29.0, 1.0)).tolist()
    legs = _draw_legs(rng, length_m or drawn_m, loop=loops and seed % 3 == 0 and length_m is None)
    return Course(furnished(seed, legs), legs, CRUISE_M_S * pace)


def furnished(seed: int, legs: tuple[Leg, ...]) -> Scene:
    """Return a room round a way that starts at the origin, with boxes and chairs beside it."""
    decor = Decor(np.random.default_rng([seed, 40]), textured=seed % 2 == 0)
    rng = decor.rng
    points = _trace(Pose(), legs)[::3, :2]
    low_m, high_m = points.min(axis=0) - _WALL_M, points.max(axis=0) + _WALL_M
    solids: list[Solid] = []
    places: list[Doubles] = []
    wanted = np.prod(high_m - low_m) / _SQUARE_M_PER_PIECE
    for place in rng.uniform(low_m + 0.3, high_m - 0.3, (int(5 * wanted), 2)):
        if len(places) < wanted and all(math.dist(place, other) > 0.9 for other in places):
            piece = (decor.chair if rng.random() < 0.2 else decor.box)((place[0], place[1]))
            if gap_m(piece[0], points) > BERTH_M:
                places.append(place)
                solids += piece
    scene = decor.room(tuple(low_m), tuple(high_m), solids, tuple(_trace(Pose(), legs)[-1, :2]))
    limit_s = 90 + 3 * sum(leg.length_m for leg in legs) / CRUISE_M_S
    return replace(scene, name=f"route {seed}", time_limit_s=limit_s)


def another_day(course: Course, seed: int) -> Scene:
    """Return the scene with the light at 60 % and from another side, and the start displaced."""
    rng, scene = np.random.default_rng([seed, 41]), course.scene
    azimuth_rad = scene.light.azimuth_rad + rng.uniform(math.pi / 2, 3 * math.pi / 2)
    light = replace(scene.light, level=0.6 * scene.light.level, azimuth_rad=azimuth_rad)
    off_m, way_rad, turn_deg = rng.uniform((0.0, -math.pi, -15.0), (0.25, math.pi, 15.0)).tolist()
    aside = Pose(off_m * math.cos(way_rad), off_m * math.sin(way_rad), math.radians(turn_deg))
    return replace(scene, light=light, start=scene.start.then(aside))


def relit(scene: Scene, seed: int) -> Scene:
    """Return the scene with another day's light, and the same start."""
    return replace(another_day(Course(scene, ()), seed), start=scene.start)


def elsewhere(course: Course, seed: int) -> Scene:
    """Return another day's scene with the start on open floor, at least 0.6 m off the route."""
    rng, points_m = np.random.default_rng([seed, 45]), course.poses()[:, :2]
    while True:
        place_m = rng.uniform(points_m.min(axis=0) - 0.7, points_m.max(axis=0) + 0.7, (1, 2))
        clear = all(gap_m(solid, place_m) > BERTH_M for solid in course.scene.solids)
        if clear and np.linalg.norm(points_m - place_m, axis=1).min() > 0.6:
            start = Pose(place_m[0, 0], place_m[0, 1], rng.uniform(-math.pi, math.pi))
            return replace(another_day(course, seed), start=start)


def obstructed(course: Course, scene: Scene, seed: int, count: int = 3) -> Scene:
    """Return the scene with new boxes on the route, each with room to pass on one side."""
    decor = Decor(np.random.default_rng([seed, 42]), textured=seed % 2 == 0)
    poses, boxes = course.poses(), list[Solid]()
    ends_m = [(x_m, y_m) for x_m, y_m, _ in poses[[0, -1]].tolist()]
    lead = round(0.9 / _STEP_M)
    for index in decor.rng.permutation(np.arange(lead, len(poses))).tolist():
        pose = Pose(*poses[index])
        taken_m = [*ends_m, *((box.pose.x_m, box.pose.y_m) for box in boxes)]
        in_sight = abs(wrap(pose.yaw_rad - poses[index - lead, 2])) < 0.5
        if len(boxes) == count or not in_sight or min(pose.distance_m(*at) for at in taken_m) < 1.3:
            continue
        sides_m = (np.array([pose.to_world(0.0, left_m)]) for left_m in (-0.55, 0.55))
        if any(all(gap_m(solid, side) > 0.3 for solid in scene.solids) for side in sides_m):
            boxes += decor.box(pose.to_world(0.0, decor.rng.uniform(-0.1, 0.1)))
    return replace(scene, solids=(*scene.solids, *boxes))


def rig_for(seed: int, day: int, lens: Lens | None = None, rate_hz: float = 20.0) -> Rig:
    """Return a seed's robot on one day. Its odometry is 3 % out and veers, differently each day."""
    rig, rng = Rig.draw(seed, lens=lens, rate_hz=rate_hz), np.random.default_rng([seed, 43, day])
    flaws = replace(
        rig.flaws,
        odometry_start=Pose(*rng.uniform((-3, -3, -math.pi), (3, 3, math.pi)).tolist()),
        distance_error=0.03 * float(rng.choice((-1, 1))),
        veer_rad_per_m=0.02 * float(rng.choice((-1, 1))),
    )
    return replace(rig, flaws=flaws, seed=seed + 100_003 * day)


def _draw_legs(rng: np.random.Generator, length_m: float, loop: bool) -> tuple[Leg, ...]:
    """Straights joined by curves, tight corners and turns on the spot, inside a square."""
    half_m = max(3.5, 0.4 * math.sqrt(length_m))
    pose, legs, left_m = Pose(), list[Leg](), length_m
    while left_m > 0.5 + loop * (pose.distance_m(0.0, 0.0) + 1.0):
        turn_rad = rng.uniform(0.5, 2.2) * rng.choice((-1, 1)) * bool(legs)
        radius_m = rng.choice((0.0, 0.15, rng.uniform(0.5, 1.2), rng.uniform(0.5, 1.2)))
        bend = Leg(min(radius_m * abs(turn_rad), left_m - 0.4), turn_rad)
        pause_s = 2.0 * (rng.random() < 0.2)
        straight = Leg(min(rng.uniform(0.6, 3.5), left_m - bend.length_m), 0.0, pause_s)
        end = pose.then(arc(*bend[:2])).then(Pose(straight.length_m))
        if max(abs(end.x_m), abs(end.y_m)) < half_m or rng.random() < 0.01:
            legs += [bend, straight]
            pose, left_m = end, left_m - bend.length_m - straight.length_m
    for x_m in (-0.8, 0.0) if loop else ():
        ahead_m, aside_m = pose.to_body(x_m, 0.0)
        legs += [Leg(0.0, math.atan2(aside_m, ahead_m)), Leg(math.hypot(ahead_m, aside_m))]
        pose = pose.then(Pose(ahead_m, aside_m, legs[-2].turn_rad))
    return tuple(leg for leg in legs if any(leg))


def _trace(start: Pose, legs: tuple[Leg, ...]) -> Doubles:
    poses = [start]
    for leg in legs:
        count, first = max(round(leg.length_m / _STEP_M), 1), poses[-1]
        shares = np.arange(1, count + 1) / count
        poses += [first.then(arc(leg.length_m * k, leg.turn_rad * k)) for k in shares.tolist()]
    return np.array(poses)


def gap_m(solid: Solid, points_m: Doubles) -> float:
    """Return how near any of the points comes to a solid's rectangle."""
    local = (points_m - solid.pose[:2]) @ (1, 1j) * np.exp(-1j * solid.pose.yaw_rad)
    along_m = np.maximum(np.abs(local.real) - solid.length_m / 2, 0.0)
    across_m = np.maximum(np.abs(local.imag) - solid.width_m / 2, 0.0)
    return float(np.hypot(along_m, across_m).min())
