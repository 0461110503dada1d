"""Random rooms, robots and short drives to fit the likelihoods on.

They are drawn far more widely than the benchmark's suites, and share none of their layouts.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ros2_vistars.core.camera import Lens
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.robot import Command
from ros2_vistars.sim import furniture
from ros2_vistars.sim.decor import Decor
from ros2_vistars.sim.dressing import dressed, glossy
from ros2_vistars.sim.rig import Rig, Starts
from ros2_vistars.sim.scene import Material, Scene, Solid, Walker, cylinder, patch

Rng = np.random.Generator
PATTERNS = (
    "clouds",
    "blotches",
    "grain",
    "bricks",
    "stripes",
    "seams",
    "planks",
    "carpet",
    "checks",
    "clutter",
)


def log_uniform(rng: Rng, low: float, high: float) -> float:
    """Draw a number whose logarithm is uniform."""
    return low * (high / low) ** rng.random()


class AnyDecor(Decor):
    """Gives each solid a material of its own, from blank through faint to bold."""

    def __init__(self, rng: Rng, camera_m: float) -> None:
        super().__init__(rng, textured=True)
        self.camera_m = camera_m
        self.blank_share = rng.uniform(0.1, 0.8)
        if rng.random() < 0.6:
            self.floor = replace(self.faint_or_bold(), grey=log_uniform(rng, 0.1, 0.6))
        if rng.random() < 0.2:
            self.floor = Material(self.floor.grey)
        if rng.random() < 0.05:
            self.floor = replace(self.floor, grey=log_uniform(rng, 0.005, 0.08))
        if rng.random() < (0.6 if self.floor.pattern == "plain" else 0.2):
            self.light = replace(self.light, shadows=True, elevation_rad=rng.uniform(0.5, 1.3))
        if rng.random() < 0.2:
            self.light = replace(self.light, level=log_uniform(rng, 0.06, 0.5))

    def faint_or_bold(self) -> Material:
        """Return any pattern, at any contrast."""
        contrast, tile_m = log_uniform(self.rng, 0.06, 0.7), log_uniform(self.rng, 0.5, 2.5)
        pattern = str(self.rng.choice(PATTERNS))
        return Material(log_uniform(self.rng, 0.1, 0.9), pattern, contrast, tile_m)

    def clutter(self) -> Material:
        """Return the look of a wall of shelves, curtains or doors."""
        rng = self.rng
        grey, contrast, tile_m = rng.uniform((0.2, 0.5, 2.0), (0.9, 0.95, 12.0)).tolist()
        return Material(grey, "clutter", contrast, tile_m, int(rng.integers(4)))

    def material(self) -> Material:
        """Return a blank or a patterned material."""
        if self.rng.random() < self.blank_share:
            return self.plain() if self.rng.random() < 0.85 else Material(0.03)
        return super().material() if self.rng.random() < 0.5 else self.faint_or_bold()


def _box(decor: Decor, pose: Pose) -> list[Solid]:
    """A box or a bin. Some have a plinth, or shelves, of another material."""
    rng = decor.rng
    length_m, width_m = log_uniform(rng, 0.08, 0.7), log_uniform(rng, 0.1, 1.2)
    top_m, round_ = log_uniform(rng, 0.04, 1.2), rng.random() < 0.2
    whole = Solid(
        pose, length_m, length_m if round_ else width_m, top_m, decor.material(), 0, round_
    )
    if rng.random() < 0.7:
        return [whole]
    cut_m = top_m * rng.uniform(0.1, 0.6)
    return [replace(whole, top_m=cut_m), replace(whole, bottom_m=cut_m, material=decor.material())]


def _wall(decor: Decor, pose: Pose) -> list[Solid]:
    top_m = log_uniform(decor.rng, 0.04, 0.25) if decor.rng.random() < 0.6 else 1.0
    return [Solid(pose, 0.05, decor.rng.uniform(0.6, 3.0), top_m, decor.material())]


def _poles(decor: Decor, pose: Pose) -> list[Solid]:
    rng, material = decor.rng, decor.material()
    size_m = log_uniform(rng, 0.015, 0.16)
    places = pose[:2] + rng.normal(0, 0.35, (rng.integers(1, 6), 2))
    return [cylinder(tuple(place), size_m, 0.5, material) for place in places.tolist()]


def _raised(decor: AnyDecor, pose: Pose) -> list[Solid]:
    """A sofa, table or shelf. One in four is high enough to drive under."""
    rng = decor.rng
    gap_m = rng.uniform(0.26, 0.5) if rng.random() < 0.25 else rng.uniform(0.04, 0.19)
    if (
        rng.random() < 0.25
    ):  # an edge at the camera's own height has no flow, which is the hard case
        gap_m = min(decor.camera_m + rng.normal(0, 0.008), 0.19)
    depth_m, width_m = rng.uniform((0.25, 0.5), (0.9, 1.9)).tolist()
    thick_m = rng.uniform(0.015, 0.05) if rng.random() < 0.45 else rng.uniform(0.15, 0.6)
    body = Solid(
        pose.then(Pose(depth_m / 2)), depth_m, width_m, gap_m + thick_m, decor.material(), gap_m
    )
    return furniture.on_legs(body, 0.04, rng.uniform(0.03, 0.1), decor.material())


def _cable(decor: Decor, pose: Pose) -> list[Solid]:
    size_m, bottom_m = log_uniform(decor.rng, 0.006, 0.025), decor.rng.uniform(0.04, 0.17)
    return [Solid(pose, size_m, 2.0, bottom_m + size_m, decor.plain(), bottom_m)]


def _chair(decor: Decor, pose: Pose) -> list[Solid]:
    return furniture.dining_chair(decor, pose)


THINGS: dict[Callable[[AnyDecor, Pose], list[Solid]], float] = {
    _box: 0.25, _wall: 0.12, _poles: 0.13, _raised: 0.3, _cable: 0.12, _chair: 0.08,
}  # fmt: skip


def _ahead(rng: Rng, nearest_m: float, farthest_m: float) -> Pose:
    bearing = Pose(yaw_rad=rng.normal(0, 0.45))
    return bearing.then(Pose(rng.uniform(nearest_m, farthest_m), 0.0, rng.normal(0, 0.6)))


def _edge_on(rng: Rng) -> Pose:
    """Return a point on an edge, facing across it. The robot meets it, or drives along it."""
    if rng.random() < 0.6:
        return _ahead(rng, 0.35, 1.0)
    side = rng.choice((-1, 1))
    return Pose(rng.uniform(0.3, 1.0), side * rng.uniform(0.12, 0.35), side * rng.uniform(1.0, 1.7))


def _fence(decor: AnyDecor) -> list[Solid]:
    """Two or three long, low boards of one material, as round a robot's pen."""
    rng = decor.rng
    top_m = rng.uniform(0.05, 0.2)
    if (
        rng.random() < 0.5
    ):  # a top near the horizon has little flow, and so is like a rug's far edge
        top_m = decor.camera_m * rng.uniform(0.65, 1.15)
    material = decor.plain() if rng.random() < 0.6 else decor.material()
    poses = [_edge_on(rng), *(_ahead(rng, 0.8, 2.0) for _ in range(rng.integers(1, 3)))]
    return [Solid(pose, 0.02, 4.0, top_m, material) for pose in poses]


def _movers(decor: Decor) -> tuple[Walker, ...]:
    """A cylinder or a person that passes through the view in the first few seconds."""
    rng = decor.rng
    is_person, meeting = rng.random() < 0.4, _ahead(rng, 0.6, 1.5)
    speed_m_s = rng.uniform(0.4, 1.2) if is_person else log_uniform(rng, 0.08, 0.5)
    course = meeting._replace(yaw_rad=math.pi + rng.normal(0, 1.1))
    start_m, end_m = course.to_world(-speed_m_s * rng.uniform(0.8, 2.5), 0), course.to_world(9, 0)
    if is_person:
        return furniture.person(start_m, end_m, speed_m_s, decor.material(), decor.plain())
    solid = cylinder(start_m, rng.uniform(0.12, 0.4), log_uniform(rng, 0.12, 1.0), decor.material())
    return (Walker(solid, end_m, speed_m_s),)


def draw_scene(seed: int) -> Scene:
    """Return a room with a few things in front of the start."""
    rng = np.random.default_rng([seed, 20])
    decor, solids, holes = AnyDecor(rng, draw_rig(seed).mount.height_m), [], ()
    has_drop, has_mover = rng.random(2) < (0.22, 0.2)
    for _ in range(rng.integers(2) if has_drop or has_mover else rng.choice((0, 1, 1, 2, 2, 3, 5))):
        thing = rng.choice(list(THINGS), p=list(THINGS.values()))
        solids += thing(decor, _edge_on(rng) if rng.random() < 0.4 else _ahead(rng, 0.35, 1.4))
    if not has_drop and rng.random() < 0.33:
        solids = _fence(decor)
    for _ in range(rng.choice((0, 3, 8, 16))):
        solids += _box(decor, _ahead(rng, 2.2, 4.0))
    if has_drop:
        steps = 1 if rng.random() < 0.6 else 5
        depth_m = log_uniform(rng, 0.05, 0.5) if steps == 1 else steps * furniture.STAIR_RISE_M
        length_m, width_m = (log_uniform(rng, 0.8, 3.0), log_uniform(rng, 0.8, 3.0))
        centre = _edge_on(rng).then(Pose(length_m / 2))
        lower = decor.floor if rng.random() < 0.6 else decor.faint_or_bold()
        holes = (
            patch(
                centre.then(Pose(yaw_rad=rng.choice((0, 0, 1.57, 3.14)))), length_m, width_m, lower
            ),
        )
        solids += furniture.drop(holes[0], depth_m, steps, decor.material())
    left_m, right_m, front_m = (
        log_uniform(rng, *sizes) for sizes in ((0.25, 12), (0.25, 12), (1.5, 14))
    )
    scene = decor.room((-1.5, -right_m), (front_m, left_m), solids, (2.2, 0.0))
    if rng.random() < 0.45:
        walls = (replace(wall, material=decor.clutter()) for wall in scene.solids[:4])
        scene = replace(scene, solids=(*walls, *solids))
    if rng.random() < 0.3:
        board = replace(scene.solids[0], top_m=rng.uniform(0.05, 0.12), material=decor.plain())
        boards = [
            replace(board, pose=s.pose, length_m=s.length_m, width_m=0.08) for s in scene.solids[:4]
        ]
        scene = replace(scene, solids=(*scene.solids, *boards))
    scene = replace(scene, holes=holes, movers=_movers(decor) if has_mover else ())
    if rng.random() < 0.3:
        scene = glossy(scene, rng, rng.uniform(0.8, 1.3))
    if rng.random() < 0.3:
        scene = replace(scene, rugs=tuple(_lane_mark(rng) for _ in range(rng.integers(1, 4))))
    if rng.random() < 0.12:
        scene = replace(scene, rugs=(*scene.rugs, _carpet(decor)))
    if rng.random() < 0.3:
        scene = replace(
            scene, solids=tuple(replace(s, casts_shadow=not s.material.glow) for s in scene.solids)
        )
    if rng.random() < 0.15:
        return scene
    scene = dressed(scene, seed)
    return replace(scene, rugs=tuple(_with_pile(rug, rng) for rug in scene.rugs))


def _with_pile(rug: Solid, rng: Rng) -> Solid:
    """Most real rugs show some texture, which tells it from a blank, low wall."""
    if rug.material.pattern != "plain" or rug.width_m < 0.1 or rng.random() < 0.5:
        return rug
    return replace(rug, material=replace(rug.material, pattern="carpet"))


def _carpet(decor: AnyDecor) -> Solid:
    """A rug that fills much of the view, or another room's floor."""
    rng = decor.rng
    length_m, width_m = log_uniform(rng, 0.6, 4.0), log_uniform(rng, 0.8, 4.0)
    material = decor.plain() if rng.random() < 0.6 else decor.faint_or_bold()
    return patch(_edge_on(rng).then(Pose(length_m / 2)), length_m, width_m, material)


def _lane_mark(rng: Rng) -> Solid:
    """A long strip of tape or paint, which mostly runs the way that the robot drives."""
    pose = Pose(rng.uniform(0.4, 1.2), rng.normal(0, 0.25), rng.normal(0, 0.6))
    return patch(
        pose,
        rng.uniform(0.5, 3),
        log_uniform(rng, 0.02, 0.2),
        Material(log_uniform(rng, 0.04, 0.9)),
    )


def draw_rig(seed: int) -> Rig:
    """Return a robot with any lens, size of picture and frame rate."""
    rng = np.random.default_rng([seed, 21])
    width = int(rng.choice((160, 240, 320), p=(0.25, 0.05, 0.7)))
    hfov_deg = rng.uniform(54, 72) if rng.random() < 0.7 else rng.uniform(72, 125)
    lens = Lens.ideal(width, width * 3 // 4, hfov_deg, fisheye=hfov_deg > 100)
    rate_hz = rng.choice(
        (5.0, 10.0, 20.0), p=(0.3, 0.55, 0.15)
    )  # a slow camera mimics a fast robot
    rig = Rig.draw(seed, lens=lens, rate_hz=rate_hz, harsh=True)
    mount = rig.mount._replace(pitch_rad=rng.uniform(-0.08, 0.38))
    flaws = replace(
        rig.flaws, starts=Starts(), shake_rad=rig.flaws.shake_rad * log_uniform(rng, 0.3, 2.0)
    )
    if rate_hz == 5:
        flaws = replace(flaws, exposure_s=3 * flaws.exposure_s)
    if rng.random() < 0.15:
        error = flaws.mount_error
        flaws = replace(flaws, mount_error=error._make(2.5 * np.array(error)))
    return replace(rig, mount=mount, flaws=replace(flaws, noise_grey=log_uniform(rng, 0.5, 4.0)))


def commands(seed: int, rate_hz: float) -> Iterator[Command]:
    """Yield stretches of cruising, creeping, swerving, turning on the spot and standing."""
    rng, turn_rad_s = np.random.default_rng([seed, 22]), 0.0
    while True:
        speed_m_s, turn_sd = [(0.2, 0.15), (0.08, 0.2), (0.14, 0.7), (0, 0.8), (0, 0), (-0.08, 0)][
            rng.choice(6, p=(0.5, 0.14, 0.18, 0.09, 0.07, 0.02))
        ]
        wanted_rad_s = float(np.clip(rng.normal(0, turn_sd), -1.2, 1.2))
        for _ in range(round(rng.uniform(0.5, 1.8 if turn_sd < 0.5 else 1.0) * rate_hz)):
            turn_rad_s += float(np.clip(wanted_rad_s - turn_rad_s, -3.5 / rate_hz, 3.5 / rate_hz))
            yield Command(speed_m_s, turn_rad_s)
