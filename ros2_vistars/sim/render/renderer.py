"""The built-in renderer: a scene in, a level panorama that covers the rig's view out.

Grey is painted at the camera's own sharpness. Colour, and the room as a glossy floor mirrors it,
are painted on a coarser grid. The mirror image is the view from as far below the floor as the
camera is above it, so reflections move as real ones do.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.pose import Pose
from ros2_vistars.sim.render import textures
from ros2_vistars.sim.render.faces import Eye, list_faces
from ros2_vistars.sim.render.floor import Ground, floor_rows, paint_floor
from ros2_vistars.sim.render.paint import Canvas, Looks, paint_faces
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Light, Material, Scene, SolidTable, as_rows
from ros2_vistars.sim.sensor import COARSE, RGB_TO_YCRCB, Picture

_SHADOW_SIZE = 1024  # texels each way, which is about 1 cm a texel in a room
_STEEPEST_SLOPE = 4.0  # a fisheye's steeper rays are clamped, which bounds the panorama's size
_OVERSAMPLING = 1.1  # makes up for the blur of resampling
_MARGIN = (0.02, 0.045)  # in slope and azimuth: for shake, and for turning while the shutter rolls
_SKY = 0.8  # as a share of the ambient light
_NO_MIRROR = np.empty((0, 0, 0), np.float32)


class Renderer:
    """Paints one scene for one rig."""

    def __init__(self, scene: Scene, rig: Rig) -> None:
        self._solids, self._ground, self._mount = SolidTable(scene), _ground(scene), rig.mount
        self._sky = _SKY * scene.light.ambient
        self._focal_px = _OVERSAMPLING * rig.flaws.sharpness * rig.lens.fx
        angles = _slope_and_azimuth(rig.body_rays()).reshape(-1, 2)
        self._first = angles.min(axis=0) - _MARGIN
        extent_px = (angles.max(axis=0) + _MARGIN - self._first) * self._focal_px + 2
        self._rows, self._columns = (math.ceil(side / COARSE) for side in extent_px)
        self._grey = _Layer(scene, slice(0, 1), COARSE * self._columns, COARSE * self._rows)
        self._chroma = _Layer(scene, slice(1, 3), self._columns, self._rows) if rig.colour else None
        self._mirror = None
        below_horizon = min(floor_rows(self._eye(Pose(), COARSE)) + 1, self._rows)
        if any(material.gloss for material in _floorings(scene)):
            channels = slice(0, 3 if rig.colour else 1)
            self._mirror = _Layer(scene, channels, self._columns, below_horizon)

    def locate(self, rays: Doubles) -> Doubles:
        """Return where rays (..., 3) in the body's axes lie in the grey panorama, as (x, y)."""
        return (_slope_and_azimuth(rays) - self._first) * self._focal_px

    def render(self, pose: Pose, time_s: float, smear_m: float = 0.0) -> Picture:
        """Return the light, in arrays that the next call reuses. `time_s` is the movers'."""
        solids, coarse = self._solids.at(time_s), self._eye(pose, COARSE)
        grey_mirror = chroma_mirror = _NO_MIRROR
        if self._mirror:
            mirrored = self._mirrored(self._mirror, solids, coarse)
            grey_mirror = cv2.resize(mirrored[0], None, fx=COARSE, fy=COARSE)[None]
            chroma_mirror = mirrored[1:]
        self._paint(self._grey, solids, self._eye(pose, 1), grey_mirror, smear_m)
        cv2.scaleAdd(self._grey.canvas.free, self._sky, *[self._grey.canvas.light[0]] * 2)
        if not self._chroma:
            return Picture(self._grey.canvas.light[0])
        self._paint(self._chroma, solids, coarse, chroma_mirror, smear_m)
        return Picture(self._grey.canvas.light[0], self._chroma.canvas.light)

    def _eye(self, pose: Pose, coarseness: int) -> Eye:
        slope, azimuth_rad = (self._first + (coarseness - 1) / 2 / self._focal_px).tolist()
        return Eye(
            *pose.to_world(self._mount.forward_m, 0.0),
            float(self._mount.height_m),
            pose.yaw_rad + azimuth_rad,
            slope,
            self._focal_px / coarseness,
            self._columns * COARSE // coarseness,
            self._rows * COARSE // coarseness,
        )

    def _paint(
        self, layer: "_Layer", solids: Doubles, eye: Eye, mirror: Floats, smear_m: float
    ) -> None:
        found, canvas = list_faces(solids, eye), layer.cleared()
        paint_faces(solids, found, layer.solids, eye, canvas, False)
        paint_floor(self._ground, layer.floorings, eye, canvas, mirror, float(smear_m))
        if len(self._ground.holes):
            paint_faces(solids, found, layer.solids, eye, canvas, True)

    def _mirrored(self, layer: "_Layer", solids: Doubles, eye: Eye) -> Floats:
        """Return what a mirror in the floor's place would show, a little blurred."""
        canvas = layer.cleared()
        rows = canvas.free.shape[1]
        last_slope = eye.first_slope + (rows - 1) / eye.focal_px
        under = eye._replace(height_m=-eye.height_m, first_slope=-last_slope, rows=rows)
        paint_faces(solids, list_faces(solids, under), layer.solids, under, canvas, False)
        canvas.light[0] += self._sky * canvas.free
        # A floor's slight roughness draws a reflection out towards the viewer.
        blurred = cv2.GaussianBlur(cv2.flip(canvas.light.reshape(-1, rows), 1), (5, 1), 0)
        return np.asarray(blurred, np.float32).reshape(canvas.light.shape)


class _Layer:
    """Some of the channels Y, Cr and Cb, on one grid."""

    def __init__(self, scene: Scene, channels: slice, columns: int, rows: int) -> None:
        self.solids = _looks([s.material for s in scene.solids_at(0.0)], scene.light, channels)
        self.floorings = _looks(_floorings(scene), scene.light, channels)
        light = np.empty((channels.stop - channels.start, columns, rows), np.float32)
        self.canvas = Canvas(light, np.empty((columns, rows), np.float32))

    def cleared(self) -> Canvas:
        self.canvas.light.fill(0.0)
        self.canvas.free.fill(1.0)
        return self.canvas


def _slope_and_azimuth(rays: Doubles) -> Doubles:
    x, y, z = np.moveaxis(rays, -1, 0)
    slope = np.clip(z / np.hypot(x, y), -_STEEPEST_SLOPE, _STEEPEST_SLOPE)
    return np.stack([slope, np.arctan2(y, x)], axis=-1)


def _floorings(scene: Scene) -> list[Material]:
    return [*(rug.material for rug in scene.rugs), scene.floor]


def _looks(materials: Sequence[Material], light: Light, channels: slice) -> Looks:
    patterns = list(dict.fromkeys((m.pattern, m.seed) for m in materials if m.pattern != "plain"))
    stacks = [textures.pattern_stack(*pattern) for pattern in patterns]
    starts = {pattern: index * len(stacks[0]) for index, pattern in enumerate(patterns)}
    rows = [
        (
            m.grey,
            m.contrast * (m.pattern != "plain"),
            m.tile_m,
            starts.get((m.pattern, m.seed), 0),
            m.gloss,
            m.glow,
        )
        for m in materials
    ]
    tints = np.reshape([m.rgb() for m in materials], (-1, 3)) @ RGB_TO_YCRCB[channels].T
    return Looks(
        np.array(rows, float).reshape(-1, 6),
        tints.astype(np.float32),
        np.concatenate([np.empty(0, np.uint8), *stacks]),
        textures.SIZE,
        light.ambient,
        light.lamps(),
    )


def _ground(scene: Scene) -> Ground:
    shadows, place = np.empty(0, np.uint8), (0.0, 0.0, 1.0)
    if scene.light.shadows:
        image, place = textures.shadow_map(scene, _SHADOW_SIZE)
        shadows = textures.blur_stack(image)
    rugs, sun_patches, holes = map(as_rows, (scene.rugs, scene.sun_patches, scene.holes))
    return Ground(rugs, sun_patches, holes, shadows, _SHADOW_SIZE, place)
