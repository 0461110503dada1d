"""The harsh looks, drawn at random for any scene. They change no obstacle and no way."""

import colorsys
import math
from dataclasses import replace

import numpy as np

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.pose import Pose
from ros2_vistars.sim.scene import Material, Scene, Solid, patch

_WOOD_HUE = 0.08  # orange, on a circle of hues from 0 to 1
_WALL_PER_LAMP_M = 2.0  # a glossy room has one lamp for this much wall
_MOST_LAMPS = 12  # which bounds the cost of drawing a large room


def dressed(scene: Scene, seed: int) -> Scene:
    """Return the scene in colour and, by chance, with gloss, rugs, tape, sun and shadows."""
    rng = np.random.default_rng([seed, 6])
    real_floor, gloss, rugs, tape, sun, shadows = rng.random(6) < (0.5, 0.35, 0.35, 0.35, 0.3, 0.25)
    if real_floor and scene.floor.pattern in ("clouds", "blotches", "grain"):
        pattern = "planks" if gloss or scene.floor.gloss or rng.random() < 0.4 else "carpet"
        scene = _refloored(scene, replace(scene.floor, pattern=pattern, seed=0))
    if gloss and not scene.floor.gloss:
        scene = glossy(scene, rng, rng.uniform(0.2, 1.0))
    laid = [*scene.rugs]
    laid += [strip for _ in range(2 * tape) for strip in _tape(scene, rng)]
    laid += [_rug(scene, rng) for _ in range(rugs * rng.integers(1, 3))]
    scene = replace(
        scene,
        rugs=tuple(laid),
        sun_patches=scene.sun_patches + (_window_light(scene, rng) if sun else ()),
        light=replace(scene.light, shadows=bool(scene.light.shadows or shadows)),
    )
    return _coloured(scene, rng)


def glossy(scene: Scene, rng: np.random.Generator, gloss: float) -> Scene:
    """Return the scene with a glossy floor, and with lamps for it to mirror."""
    corners_m = np.concatenate([*replace(scene, movers=(), holes=()).outlines(), [scene.start[:2]]])
    low_m, high_m = corners_m.min(axis=0) + 0.25, corners_m.max(axis=0) - 0.25
    lamps = []
    for nth in range(min(math.ceil(2 * (high_m - low_m).sum() / _WALL_PER_LAMP_M), _MOST_LAMPS)):
        size_m, bottom_m, glow = rng.uniform((0.1, 0.45, 6.0), (0.35, 1.6, 25.0)).tolist()
        place = rng.random(2)
        place[nth % 2] = nth % 4 < 2  # by each wall in turn, where a low camera sees it mirrored
        pose = Pose(*(low_m + place * (high_m - low_m)).tolist())
        shade = Material(0.0, glow=glow * scene.light.level)
        lamps.append(Solid(pose, size_m, size_m, bottom_m + size_m, shade, bottom_m, True, False))
    scene = replace(scene, solids=(*scene.solids, *lamps))
    return _refloored(scene, replace(scene.floor, gloss=gloss))


def _refloored(scene: Scene, floor: Material) -> Scene:
    """Change the floor, and with it any sunken floor that looked the same."""
    solids = (replace(s, material=floor) if s.material == scene.floor else s for s in scene.solids)
    return replace(scene, floor=floor, solids=tuple(solids))


def _near_the_way(scene: Scene, rng: np.random.Generator) -> Pose:
    """Return a pose that the robot is likely to drive over or past."""
    start_m = np.array(scene.start[:2])
    end_m = scene.goal_m or start_m + rng.uniform(-2.5, 2.5, 2)
    x_m, y_m = start_m + rng.uniform(0.15, 0.95) * (end_m - start_m) + rng.normal(0, 0.35, 2)
    return Pose(float(x_m), float(y_m), rng.uniform(0, math.tau))


def _rug(scene: Scene, rng: np.random.Generator) -> Solid:
    pattern = str(rng.choice(("carpet", "carpet", "blotches", "stripes", "checks", "plain")))
    grey, contrast, tile_m = rng.uniform((0.06, 0.2, 0.7), (0.7, 0.6, 1.5)).tolist()
    length_m, width_m = rng.uniform((0.7, 0.45), (2.0, 1.3)).tolist()
    material = Material(grey, pattern, contrast, tile_m)
    return patch(_near_the_way(scene, rng), length_m, width_m, material)


def _tape(scene: Scene, rng: np.random.Generator) -> list[Solid]:
    """Return a line of two strips, with a bend."""
    material, width_m = Material(float(rng.choice((0.05, 0.2, 0.8)))), rng.uniform(0.02, 0.05)
    bend, strips = _near_the_way(scene, rng), []
    for turn_rad in (0.0, rng.uniform(1.6, 3.1)):
        length_m = rng.uniform(0.5, 1.5)
        pose = bend.then(Pose(yaw_rad=turn_rad)).then(Pose(length_m / 2))
        strips.append(patch(pose, length_m, width_m, material))
    return strips


def _window_light(scene: Scene, rng: np.random.Generator) -> tuple[Solid, ...]:
    """Return the sun through two panes, with the bar's shadow between them."""
    centre = _near_the_way(scene, rng)
    length_m, width_m = rng.uniform((0.6, 0.3), (1.4, 0.6)).tolist()
    panes = (centre.then(Pose(0.0, side * (width_m / 2 + 0.03))) for side in (-1, 1))
    return tuple(patch(pane, length_m, width_m) for pane in panes)


def _coloured(scene: Scene, rng: np.random.Generator) -> Scene:
    """Tint each material once. One in five gets the floor's own tint, as wood on wood does."""
    warmth = rng.uniform(-0.1, 0.25)  # what the camera's white balance leaves of the lamps' colour
    cast = np.array([1 + warmth, 1.0, 1 - warmth])

    def any_tint() -> Doubles:
        hue = rng.normal(_WOOD_HUE, 0.03) % 1 if rng.random() < 0.4 else rng.random()
        saturation = rng.uniform(0.0, 0.12) if rng.random() < 0.4 else rng.uniform(0.2, 0.7)
        return np.array(colorsys.hsv_to_rgb(hue, saturation, 1.0))

    wood = np.array(colorsys.hsv_to_rgb(_WOOD_HUE, rng.uniform(0.4, 0.8), 1.0))
    tints = {scene.floor: wood if scene.floor.pattern == "planks" else any_tint()}

    def tinted(material: Material) -> Material:
        if material.glow:  # a lamp is so bright that it clips to white
            return material
        if material not in tints:
            tints[material] = tints[scene.floor] if rng.random() < 0.2 else any_tint()
        red, green, blue = (tints[material] * cast).tolist()
        return replace(material, tint=(red, green, blue))

    def painted(solid: Solid) -> Solid:
        return replace(solid, material=tinted(solid.material))

    return replace(
        scene,
        floor=tinted(scene.floor),
        solids=tuple(map(painted, scene.solids)),
        rugs=tuple(map(painted, scene.rugs)),
        movers=tuple(replace(mover, solid=painted(mover.solid)) for mover in scene.movers),
    )
