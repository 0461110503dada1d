"""What the robot saw while it turned on the spot, from which any nearby view can be drawn again."""

import math

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats
from ros2_vistars.core.pose import Pose
from ros2_vistars.models.mushroom_body.circuit import COLUMNS, ROWS
from ros2_vistars.stages.route.atlas import Atlas
from ros2_vistars.stages.route.scan import Compartment

_STRIP_RAD = 0.08  # the least turn between the views whose middles are kept
_SEAM_PX = 6  # the width over which two views are compared there


class Panorama:
    """A cylinder of brightness, filled from right to left as the robot turns left.

    It is not closed into a ring, because odometry is a few per cent out after a whole turn.
    """

    def __init__(self, atlas: Atlas, tilt_rows: float, is_brightness: bool) -> None:
        self._atlas, self._tilt_rows, self._is_brightness = atlas, tilt_rows, is_brightness
        self._half_rad = atlas.graph.field.half_width_rad
        self._pixel_rad = atlas.scanner.column_rad / 2
        self._turn_px = math.tau / self._pixel_rad
        self._light = np.zeros((2 * ROWS, math.ceil(self._turn_px) + 4 * COLUMNS), np.float32)
        self._first = self._light.shape[1] - 2 * COLUMNS  # the first view's left edge
        self.covered_rad = -math.inf  # the turn at the latest view that was kept

    @property
    def is_whole(self) -> bool:
        """Whether the last view overlaps the first by most of its width."""
        return self.covered_rad > math.tau - self._half_rad / 2

    def add(self, image: Bytes, turn_rad: float) -> None:
        """Take a view after this much turning."""
        gap_rad, left = turn_rad - self.covered_rad, self._first - round(turn_rad / self._pixel_rad)
        if gap_rad >= _STRIP_RAD and not self.is_whole:
            light = self._atlas.retina.light(image)
            end = int(min(COLUMNS + gap_rad / self._pixel_rad / 2 + 1, 2 * COLUMNS))
            if left >= 0:
                gain = self._gain(light[:, :end], left + end) if self._is_brightness else 1.0
                self._light[:, left : left + end] = gain * light[:, :end]
            self.covered_rad = turn_rad

    def view(self, turn_rad: float) -> Floats:
        """Return the contrast that the retina saw after this much turning."""
        left = self._first - round(turn_rad / self._pixel_rad)
        shift = np.array([[1.0, 0.0, -left], [0.0, 1.0, -2 * self._tilt_rows]])
        size, border = (2 * COLUMNS, 2 * ROWS), cv2.BORDER_REPLICATE
        light = cv2.warpAffine(self._light, shift, size, borderMode=border)
        return self._contrast(light)

    def as_taught(self, taught: Compartment, axle: Pose, turn_rad: float) -> tuple[Floats, float]:
        """Return the contrast as it would look from a compartment's viewpoint.

        `axle` is a guess at the robot's pose after `turn_rad`, as seen from there. Where that part
        of the room was passed a whole turn earlier or later, that turn is returned as well.
        """
        atlas = self._atlas
        rows, columns = atlas.scanner.pixels_from(taught, axle, atlas.camera.mount.forward_m)
        columns = 2 * columns + np.float32(0.5 + self._first - turn_rad / self._pixel_rad)
        low, high = self._first - self.covered_rad / self._pixel_rad, self._light.shape[1] - 1
        turns = round(((low + high) / 2 - float(columns.mean())) / self._turn_px)
        columns += np.float32(turns * self._turn_px)
        columns += np.float32(self._turn_px) * (
            (columns < low).astype(np.float32) - (columns > high)
        )
        maps = (columns, 2 * rows + np.float32(0.5 + 2 * self._tilt_rows))
        x, y = (cv2.resize(each, (2 * COLUMNS, 2 * ROWS)) for each in maps)
        light = cv2.remap(self._light, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        in_sight = rows < ROWS  # the floor close round the robot is not
        return self._contrast(light) * in_sight, turn_rad - turns * math.tau

    def _gain(self, light: Floats, seam: int) -> float:
        """Return what matches a view to the last at their seam.

        The exposure changes as the robot turns, and on a plain wall each step would be an edge.
        """
        old = self._light[:, seam - _SEAM_PX : seam].mean(axis=1)
        if not old.any():
            return 1.0
        return float(np.median((old + 1) / (light[:, -_SEAM_PX:].mean(axis=1) + 1)))

    def _contrast(self, light: np.ndarray) -> Floats:
        return self._atlas.retina.contrast(np.asarray(light, np.float32), self._is_brightness)
