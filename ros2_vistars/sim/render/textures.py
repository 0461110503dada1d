"""Seeded patterns that tile, and the blurred copies of them that keep a far view from aliasing."""

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles
from ros2_vistars.sim.scene import Scene

SIZE = 512  # the side of a pattern's tile, in texels
_RAMP = (np.arange(SIZE) + 0.5) / SIZE


def _clouds(rng: np.random.Generator, stretch: float = 1.0, slope: float = 1.0) -> Doubles:
    """Noise with the 1/f spectrum of natural surfaces, scaled to a deviation of 0.4."""
    cycles = np.hypot(np.fft.fftfreq(SIZE)[:, None] * stretch, np.fft.rfftfreq(SIZE)) * SIZE
    noise = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(SIZE, SIZE))) / (cycles + 5) ** slope)
    return 0.4 * (noise - noise.mean()) / noise.std()


def _blotches(rng: np.random.Generator) -> Doubles:
    return 0.5 * np.tanh(12 * _clouds(rng, slope=1.8)) + 0.5 * _clouds(rng)


def _grain(rng: np.random.Generator) -> Doubles:
    return _clouds(rng, stretch=4.0)


def _bricks(rng: np.random.Generator) -> Doubles:
    course = _RAMP[:, None] * 16
    along = (_RAMP * 8 + course.astype(int) % 2 / 2) % 8
    shades = rng.uniform(-0.5, 0.5, (16, 8))[course.astype(int), along.astype(int)]
    return np.where((course % 1 < 0.12) | (along % 1 < 0.06), -0.8, shades) + 0.5 * _clouds(rng)


def _stripes(rng: np.random.Generator) -> Doubles:
    along = _RAMP if rng.random() < 0.5 else _RAMP[:, None]
    return np.where(along * 6 % 1 < 0.5, 0.8, -0.8) + 0.1 * _clouds(rng)


def _seams(rng: np.random.Generator) -> Doubles:
    seam = _RAMP * 4 % 1 < 0.024
    return np.where(seam | seam[:, None], -0.9, 0.1) + 0.05 * _clouds(rng)


def _planks(rng: np.random.Generator) -> Doubles:
    across = _RAMP[:, None] * 12
    along = (_RAMP * 2 + rng.random(12)[across.astype(int)]) % 2
    shades = rng.uniform(-0.4, 0.4, (12, 2))[across.astype(int), along.astype(int)]
    joint = (across % 1 < 0.04) | (along % 1 < 0.004)
    return np.where(joint, -0.9, shades) + 0.7 * _clouds(rng, stretch=10.0, slope=0.7).T


def _carpet(rng: np.random.Generator) -> Doubles:
    return _clouds(rng, slope=0.35)


def _checks(rng: np.random.Generator) -> Doubles:
    wave = np.sign(np.sin(_RAMP * np.pi * 2 * rng.integers(2, 5)))
    return wave * wave[:, None]


def _dots(rng: np.random.Generator) -> Doubles:
    offset = _RAMP * rng.integers(3, 6) % 1 - 0.5
    return np.where(np.hypot(offset, offset[:, None]) < 0.3, 1.0, -1.0) * rng.choice((-1, 1))


def _emblem(rng: np.random.Generator) -> Doubles:
    """Bold rings, bars and triangles, like the print on a carton."""
    ground = int(rng.choice((0, 255)))
    image = np.full((SIZE, SIZE), ground, np.uint8)
    for index in range(9):
        points = rng.integers(40, SIZE - 40, (3, 2), np.int32)
        ink = (int(rng.choice((255 - ground, 255 - ground, 128, ground))),)
        if index % 3 == 0:
            cv2.fillConvexPoly(image, points, ink)
        elif index % 3 == 1:
            cv2.circle(image, points[0].tolist(), int(rng.integers(50, 110)), ink, 40)
        else:
            cv2.line(image, points[0].tolist(), points[1].tolist(), ink, 45)
    return image / 127.5 - 1


def _clutter(rng: np.random.Generator) -> Doubles:
    """Overlapping blocks of every size and shade, like shelves, curtains and things on them."""
    image = np.zeros((SIZE, SIZE))
    for size in np.sort(rng.uniform(0.0002, 0.03, 900) ** -0.75)[::-1] * 0.5:
        (top, left), stretch = rng.integers(-20, SIZE, 2), np.exp(rng.normal(0.3, 0.6))
        bottom, right = top + round(size * stretch), left + round(size / stretch)
        image[max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)] = rng.uniform(-1, 1)
    return image


PATTERNS: dict[str, Callable[[np.random.Generator], Doubles]] = {
    "clouds": _clouds,
    "blotches": _blotches,
    "grain": _grain,
    "bricks": _bricks,
    "stripes": _stripes,
    "seams": _seams,
    "planks": _planks,
    "carpet": _carpet,
    "checks": _checks,
    "dots": _dots,
    "emblem": _emblem,
    "clutter": _clutter,
}


def pattern_image(pattern: str, seed: int) -> Bytes:
    """Return one tile, in which 0 to 255 stand for -1 to 1."""
    values = PATTERNS[pattern](np.random.default_rng(seed))
    return np.rint(127.5 + 127.5 * np.clip(values, -1, 1)).astype(np.uint8)


@lru_cache(maxsize=32)
def pattern_stack(pattern: str, seed: int) -> Bytes:
    """Return the `blur_stack` of a pattern."""
    return blur_stack(pattern_image(pattern, seed))


def blur_stack(tile: Bytes) -> Bytes:
    """Return a square tile's mip levels end to end, three to an octave, down to one texel.

    Levels this close need no blending, which halves the cost of a sample.
    """
    octave: np.ndarray = tile.astype(np.float32)
    levels = []
    while True:
        levels += [octave, _blurred(octave, 0.48), _blurred(octave, 0.68)]
        half = len(octave) // 2
        if not half:
            return np.rint(np.concatenate([level.ravel() for level in levels])).astype(np.uint8)
        octave = cv2.resize(_blurred(octave, 0.55), (half, half), interpolation=cv2.INTER_AREA)


def _blurred(tile: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(np.pad(tile, 2, mode="wrap"), (5, 5), sigma)[2:-2, 2:-2]


def shadow_map(scene: Scene, size: int) -> tuple[Bytes, tuple[float, float, float]]:
    """Return the still solids' shadows on the floor, and the map's corner (x, y) and width."""
    sun = scene.light.lamps()[0]
    slant = -sun[:2] / sun[2]
    shadows = [
        np.concatenate([s.outline() + slant * s.bottom_m, s.outline() + slant * s.top_m])
        for s in scene.solids
        if s.casts_shadow and s.top_m > 0
    ]
    points = np.concatenate([*shadows, *scene.outlines(), [scene.start[:2]]])
    corner = points.min(axis=0) - 0.5
    width_m = float((points.max(axis=0) + 0.5 - corner).max())
    image = np.zeros((size, size), np.uint8)
    for shadow in shadows:
        sixteenths = np.rint(((shadow - corner) / width_m * size - 0.5) * 16).astype(np.int32)
        cv2.fillConvexPoly(image, cv2.convexHull(sixteenths), (255,), cv2.LINE_AA, 4)
    return image, (corner[0], corner[1], width_m)
