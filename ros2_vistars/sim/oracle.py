"""True depth, flow and ranges, cast ray by ray on demand. Only benchmarks and tests ask."""

from enum import IntEnum
from typing import NamedTuple

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Ints, Mask
from ros2_vistars.core.pose import Pose
from ros2_vistars.sim.render.faces import cast
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Scene, SolidTable, as_rows
from ros2_vistars.sim.sensor import Exposure

# What a ray meets, where that is not a solid.
FLOOR = -1
SKY = -2
DROP = -3


class Kind(IntEnum):
    """What a pixel shows, as far as driving is concerned."""

    FLOOR = 0  # with its rugs, shadows and reflections
    UPRIGHT = 1  # a solid that stands on the floor
    OVERHANG = 2  # a solid with a gap beneath it, however high
    LOWER_FLOOR = 3  # anything that is seen through a hole in the floor
    OWN_BODY = 4
    MOVER = 5  # a solid that is moving at this moment
    SKY = 6


class Labels(NamedTuple):
    """The truth about each pixel, for fitting and scoring segmentation."""

    kind: Bytes  # of `Kind`
    range_m: Doubles  # along the floor, from under the lens; NaN for the sky and the robot
    height_m: Doubles  # above the floor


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
        self._solids, self._holes = SolidTable(scene), as_rows(scene.holes)
        self._body_cover = rig.body_cover()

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
        solids = self._solids.at(exposure.mover_s)
        reach, solid = cast(solids, self._holes, position, rays.reshape(-1, 3))
        solid = solid.reshape(xy.shape[:-1])
        reach = np.where(solid == SKY, np.nan, reach.reshape(solid.shape))
        moving = solid >= len(self._scene.solids)
        return Surfaces(reach * optical[..., 2], solid, moving, position + reach[..., None] * rays)

    def labels(self, exposure: Exposure, xy: Doubles | None = None) -> Labels:
        """Return the kind of thing at each pixel, and where it is."""
        xy = self._rig.pixels() if xy is None else xy
        _, solid, _, points_m = self.surfaces(exposure, xy)
        before = self._solids.at(max(exposure.mover_s - 0.01, 0.0)).copy()
        rows = self._solids.at(exposure.mover_s)
        kinds = np.select(
            [(rows != before).any(axis=1), rows[:, 6] <= 0, rows[:, 5] > 0],
            [Kind.MOVER, Kind.LOWER_FLOOR, Kind.OVERHANG],
            Kind.UPRIGHT,
        )
        kind = np.array([*kinds, Kind.SKY, Kind.FLOOR], np.uint8)[solid]
        last = (self._rig.lens.width - 1, self._rig.lens.height - 1)
        column, row = np.moveaxis(np.rint(xy).clip(0, last).astype(int), -1, 0)
        hidden = self._body_cover[row, column] > 0.5
        kind[hidden], points_m[hidden] = Kind.OWN_BODY, np.nan
        offset_m = points_m - self.camera_pose(exposure)[0]
        return Labels(kind, np.hypot(offset_m[..., 0], offset_m[..., 1]), points_m[..., 2])

    def flow(self, source: Exposure, target: Exposure, xy: Doubles | None = None) -> Doubles:
        """Return how far what `source` shows at `xy` has moved in `target`, hidden there or not.

        A `Flow` record's vectors are `-flow(now, reference, xy)`.
        """
        xy = self._rig.pixels() if xy is None else xy
        _, solid, _, points_m = self.surfaces(source, xy)
        for index, mover in enumerate(self._scene.movers, len(self._scene.solids)):
            was, now = (mover.at(exposure.mover_s).pose for exposure in (source, target))
            carried = now.to_world(*was.to_body(*points_m[solid == index, :2].T))
            points_m[solid == index, :2] = np.transpose(carried)
        position, rotation = self.camera_pose(target)
        landed = xy
        for _ in range(3):  # the row that a point lands on decides when it is seen
            late_rad = target.turn_rad_s * self._rig.row_delay_s(landed[..., 1])
            optical = _turned(points_m - position, -late_rad) @ rotation
            ahead = np.where(optical[..., 2:] > 0, optical[..., 2:], np.nan)
            landed = self._rig.lens.project(optical[..., :2] / ahead)
        return landed - xy

    def ranges_m(self, pose: Pose, time_s: float, bearing_rad: Doubles) -> tuple[Doubles, Ints]:
        """Return the range from a pose to what would stop the robot, and which solid that is.

        `time_s` is the movers'. A hole in the floor is DROP, and nothing is SKY, at infinity.
        """
        solids = np.concatenate([self._solids.at(time_s), self._holes])
        first_hole = len(solids) - len(self._holes)
        stops = (solids[:, 5] < self._rig.chassis.height_m) & (solids[:, 6] > 0)
        stops[first_hole:] = True
        solids[:, 5], solids[:, 6] = np.where(stops, 0.0, 2.0), 3.0
        rays = _turned(np.array([1.0, 0.0, 0.0]), pose.yaw_rad + bearing_rad)
        range_m, solid = cast(solids, self._holes[:0], np.array([pose.x_m, pose.y_m, 1.0]), rays)
        solid[solid >= first_hole] = DROP
        return range_m, solid

    def scan(self, exposure: Exposure, bearing_rad: Doubles) -> tuple[Doubles, Ints]:
        """Return `ranges_m` for a frame, from the floor point under the camera."""
        under = exposure.pose.then(Pose(self._rig.mount.forward_m))
        return self.ranges_m(under, exposure.mover_s, bearing_rad)


def _turned(vectors: Doubles, yaw_rad: Doubles | float) -> Doubles:
    flat = (vectors[..., 0] + 1j * vectors[..., 1]) * np.exp(1j * yaw_rad)
    return np.stack(np.broadcast_arrays(flat.real, flat.imag, vectors[..., 2]), axis=-1)
