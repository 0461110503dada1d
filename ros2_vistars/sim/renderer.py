"""The built-in renderer: a scene in, a level panorama that covers the rig's view out."""

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.pose import Pose
from ros2_vistars.sim import textures
from ros2_vistars.sim.faces import Eye, list_faces
from ros2_vistars.sim.paint import Looks, paint
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Scene, SolidTable

_SHADOW_SIZE = 1024
_STEEPEST_SLOPE = 4.0
_OVERSAMPLING = 1.1


class Renderer:
    """Paints one scene for one rig."""

    def __init__(self, scene: Scene, rig: Rig) -> None:
        self._solids = SolidTable(scene)
        self._looks = _looks(scene)
        self._mount = rig.mount
        self._focal_px = _OVERSAMPLING * rig.lens.fx
        angles = _slope_and_azimuth(rig.body_rays()).reshape(-1, 2)
        margin = np.array([0.02, 0.045])  # for shake, and for turning while the shutter rolls
        self._first = angles.min(axis=0) - margin
        rows, columns = (angles.max(axis=0) + margin - self._first) * self._focal_px + 2
        self._panorama = np.empty((int(columns), int(rows)), np.float32)

    def locate(self, rays: Doubles) -> Doubles:
        """Return where rays (..., 3) in the body's axes lie in the panorama array, as (x, y)."""
        return (_slope_and_azimuth(rays) - self._first) * self._focal_px

    def render(self, pose: Pose, time_s: float) -> Floats:
        """Return the light from 0 to about 1, in an array that the next call reuses."""
        slope, azimuth_rad = map(float, self._first)
        x_m, y_m = pose.to_world(self._mount.forward_m, 0.0)
        height_m = float(self._mount.height_m)
        eye = Eye(
            x_m,
            y_m,
            height_m,
            pose.yaw_rad + azimuth_rad,
            slope,
            self._focal_px,
            *self._panorama.shape,
        )
        solids = self._solids.at(time_s)
        paint(solids, list_faces(solids, eye), self._looks, eye, self._panorama)
        return self._panorama


def _slope_and_azimuth(rays: Doubles) -> Doubles:
    x, y, z = np.moveaxis(rays, -1, 0)
    slope = np.clip(z / np.hypot(x, y), -_STEEPEST_SLOPE, _STEEPEST_SLOPE)
    return np.stack([slope, np.arctan2(y, x)], axis=-1)


def _looks(scene: Scene) -> Looks:
    materials = [*(solid.material for solid in scene.solids_at(0.0)), scene.floor]
    patterns = list(dict.fromkeys((m.pattern, m.seed) for m in materials if m.pattern != "plain"))
    stacks = [textures.pattern_stack(*pattern) for pattern in patterns]
    starts = {pattern: index * len(stacks[0]) for index, pattern in enumerate(patterns)}
    rows = [
        (m.grey, m.contrast * (m.pattern != "plain"), m.tile_m, starts.get((m.pattern, m.seed), 0))
        for m in materials
    ]
    nothing = np.empty(0, np.uint8)
    shadows, place = nothing, (0.0, 0.0, 1.0)
    if scene.light.shadows:
        image, place = textures.shadow_map(scene, _SHADOW_SIZE)
        shadows = textures.blur_stack(image)
    return Looks(
        np.array(rows, float),
        np.concatenate([nothing, *stacks]),
        textures.SIZE,
        shadows,
        _SHADOW_SIZE,
        place,
        scene.light.ambient,
        scene.light.lamps(),
    )
