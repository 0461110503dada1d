"""The default flow method: patches matched coarse to fine on a pyramid of log images."""

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats
from ros2_vistars.stages.flow import grids
from ros2_vistars.stages.flow.matching import PATCH, match
from ros2_vistars.stages.flow.method import Vectors

# Scaled so that one unit is one grey level at mid grey. The offset tames noise in the dark.
_LOG = (128 * np.log((np.arange(256) + 8) / 128)).astype(np.float32)
_SMALLEST_LEVEL_PX = 14
_STEPS = 4


def log_image(image: Bytes) -> Floats:
    """Return the lightly blurred logarithm, in which a change of exposure is an offset."""
    return np.asarray(cv2.LUT(cv2.GaussianBlur(image, (3, 3), 0), _LOG), np.float32)


def grid_shape(height: int, width: int) -> tuple[int, int]:
    """Return the rows and columns of patches that tile an image."""
    return max(round(height / PATCH), 1), max(round(width / PATCH), 1)


class PatchFlow:
    """Measures the grid directly. Dense flow is that grid, filled in and enlarged."""

    def prepare(self, image: Bytes) -> list[Floats]:
        """Return the pyramid, largest first."""
        levels = [log_image(image)]
        while min(image.shape) >= 2 * _SMALLEST_LEVEL_PX:
            half = (image.shape[1] // 2, image.shape[0] // 2)
            image = np.asarray(cv2.resize(image, half, interpolation=cv2.INTER_AREA), np.uint8)
            levels.append(log_image(image))
        return levels

    def measure(
        self, reference: list[Floats], current: list[Floats], guesses_px: Floats
    ) -> Vectors:
        """Match each level, starting from the one above it and from the guesses."""
        flow_px = guesses_px[0] / np.float32(2 ** len(current))
        for level in reversed(range(len(current))):
            rows, columns = grid_shape(*current[level].shape)
            if level > 1:  # small levels can afford patches that overlap
                rows, columns = rows + rows // 2, columns + columns // 2
            tries = grids.inherit(flow_px, guesses_px, 2.0**level, rows, columns)
            vectors = Vectors(*match(reference[level], current[level], tries[1:], tries[0], _STEPS))
            if level:
                flow_px = grids.fill_in(vectors.flow_px, vectors.precision, 2.0, 2)
        return vectors

    def dense(self, first: Bytes, second: Bytes) -> Floats:
        """Return how far each pixel of `first` moves."""
        still = np.zeros((1, 1, 1, 2), np.float32)
        _, back_px, precision = self.measure(self.prepare(second), self.prepare(first), still)
        flow_px = -grids.fill_in(back_px, precision, 20.0, 4)
        return np.asarray(cv2.resize(flow_px, first.shape[::-1]), np.float32)
