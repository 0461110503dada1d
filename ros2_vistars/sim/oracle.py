"""True depth, flow and ranges, cast ray by ray on demand. Only benchmarks and tests ask."""

from typing import NamedTuple

import cv2
import numpy as np

from ros2_vistars.core.arrays import Doubles, Ints, Mask
from ros2_vistars.core.pose import Pose
from ros2_vistars.sim.body import HEIGHT_M
from ros2_vistars.sim.faces import cast
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Scene, SolidTable
from ros2_vistars.sim.sensor import Exposure

FLOOR, SKY = -1, -2


class Surfaces(NamedTuple):
    """What each pixel shows."""

    depth_m: Doubles  # along the optical axis; NaN for the sky
    solid: Ints  # an index into `Scene.solids_at`, or FLOOR or SKY
    moving: Mask
    points_m: Doubles  # (..., 3) in the scene's frame


class Oracle:
    """Answers for one scene and rig. Pixels `xy` (..., 2) are the raw frame's, by default all."""

    def __init__(self, scene: Scene, rig: Rig) -> None:
        self._scene, self._rig = scene, rig
        self._solids = SolidTable(scene)

    def camera_pose(self, exposure: Exposure) -> tuple[Doubles, Doubles]:
        """Return the lens's position, and the rotation from optical axes to the scene's."""
        mount = self._rig.mount
        position = np.array([*exposure.pose.to_world(mount.forward_m, 0.0), mount.height_m])
        shake = cv2.Rodrigues(np.array(exposure.shake_rad, float))[0]
        return position, _turned((shake @ mount.rotation()).T, exposure.pose.yaw_rad).T

    def surfaces(self, exposure: Exposure, xy: Doubles | None = None) -> Surfaces:
        """Return the depth and the solid at each pixel."""
        xy = self._rig.pixels() if xy is None else xy
        position, rotation = self.camera_pose(exposure)
        optical = self._rig.body_rays(xy) @ self._rig.mount.rotation()
        late_rad = exposure.turn_rad_s * self._rig.row_delay_s(xy[..., 1])
        rays = _turned(optical @ rotation.T, late_rad)
        reach, solid = cast(self._solids.at(exposure.time_s), position, rays.reshape(-1, 3))
        solid = solid.reshape(xy.shape[:-1])
        reach = np.where(solid == SKY, np.nan, reach.reshape(solid.shape))
        moving = solid >= len(self._scene.solids)
        return Surfaces(reach * optical[..., 2], solid, moving, position + reach[..., None] * rays)

    def flow(self, source: Exposure, target: Exposure, xy: Doubles | None = None) -> Doubles:
        """Return how far what `source` shows at `xy` has moved in `target`, hidden there or not.

        A `Flow` record's vectors are `-flow(now, reference, xy)`.
        """
        xy = self._rig.pixels() if xy is None else xy
        _, solid, _, points_m = self.surfaces(source, xy)
        for index, mover in enumerate(self._scene.movers, len(self._scene.solids)):
            walked = np.subtract(mover.at(target.time_s).pose, mover.at(source.time_s).pose)
            points_m[solid == index, :2] += walked[:2]
        position, rotation = self.camera_pose(target)
        landed = xy
        for _ in range(3):  # the row that a point lands on decides when it is seen
            late_rad = target.turn_rad_s * self._rig.row_delay_s(landed[..., 1])
            optical = _turned(points_m - position, -late_rad) @ rotation
            ahead = np.where(optical[..., 2:] > 0, optical[..., 2:], np.nan)
            landed = self._rig.lens.project(optical[..., :2] / ahead)
        return landed - xy

    def ranges_m(self, pose: Pose, time_s: float, bearing_rad: Doubles) -> tuple[Doubles, Ints]:
        """Return the range from the axle to what the body would hit, and which solid that is."""
        solids = self._solids.at(time_s).copy()
        solids[:, 5] = np.where(solids[:, 5] < HEIGHT_M, 0.0, 2.0)
        solids[:, 6] = 3.0
        rays = _turned(np.array([1.0, 0.0, 0.0]), pose.yaw_rad + bearing_rad)
        return cast(solids, np.array([pose.x_m, pose.y_m, 1.0]), rays)


def _turned(vectors: Doubles, yaw_rad: Doubles | float) -> Doubles:
    flat = (vectors[..., 0] + 1j * vectors[..., 1]) * np.exp(1j * yaw_rad)
    return np.stack(np.broadcast_arrays(flat.real, flat.imag, vectors[..., 2]), axis=-1)
