"""The default flow method: patches matched coarse to fine on a pyramid of log images."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats
from ros2_vistars.core.noise import noise_level
from ros2_vistars.stages.flow import grids
from ros2_vistars.stages.flow.matching import PATCH, log_image, match
from ros2_vistars.stages.flow.method import Vectors

_SMALLEST_LEVEL_PX = 14  # the shorter side of the pyramid's top
_RECENTRING_LEVEL = 2  # the level at which the guesses are corrected for shake
_FINEST_GUESSES = 2  # where a later one is right, the level above has found it


def grid_shape(height: int, width: int) -> tuple[int, int]:
    """Return the rows and columns of patches that tile an image."""
    return max(round(height / PATCH), 1), max(round(width / PATCH), 1)


class Pyramid(NamedTuple):
    """Log images, largest first, and the pixel noise of the largest."""

    levels: list[Floats]
    noise: float
    contrasts: Sequence[Floats] = ()  # of each level, for the biological detectors


class PatchFlow:
    """Measures the grid directly. Dense flow is that grid, filled in and enlarged."""

    _steps = 4

    def prepare(self, image: Bytes) -> Pyramid:
        """Return the pyramid."""
        levels, noise = [log_image(image)], noise_level(image)
        while min(image.shape) >= 2 * _SMALLEST_LEVEL_PX:
            half = (image.shape[1] // 2, image.shape[0] // 2)
            image = np.asarray(cv2.resize(image, half, interpolation=cv2.INTER_AREA), np.uint8)
            levels.append(log_image(image))
        return Pyramid(levels, noise)

    def measure(self, reference: Pyramid, current: Pyramid, guesses_px: Floats) -> Vectors:
        """Match each level, starting from the one above it and from the guesses."""
        flow_px = np.zeros((1, 1, 2), np.float32)
        for level in reversed(range(len(current.levels))):
            rows, columns = grid_shape(*current.levels[level].shape)
            if level > 1:  # small levels can afford patches that overlap
                rows, columns = rows + rows // 2, columns + columns // 2
            likely_px = guesses_px if level else guesses_px[:_FINEST_GUESSES]
            tries = grids.inherit(flow_px, likely_px, 2.0**level, rows, columns)
            expected_px = tries[min(len(guesses_px), 1)]
            vectors = self._match(reference, current, level, tries, expected_px)
            if level:
                flow_px = grids.fill_in(vectors.flow_px, vectors.precision, 2.0, 2)
            if level == _RECENTRING_LEVEL:
                guesses_px = guesses_px.copy()
                grids.recentre(guesses_px, tries[0], vectors.flow_px, vectors.precision, 2.0**level)
        return vectors

    def _match(
        self, reference: Pyramid, current: Pyramid, level: int, tries: Floats, expected_px: Floats
    ) -> Vectors:
        images, noise = (reference.levels[level], current.levels[level]), current.noise / 2**level
        steps = self._steps // 2 if level else self._steps  # a coarse level need only come close
        return Vectors(*match(*images, noise, tries, expected_px, steps))

    def dense(self, first: Bytes, second: Bytes) -> Floats:
        """Return how far each pixel of `first` moves."""
        no_guess = np.zeros((0, 1, 1, 2), np.float32)
        _, back_px, precision = self.measure(self.prepare(second), self.prepare(first), no_guess)
        flow_px = -grids.fill_in(back_px, precision, 20.0, 4)
        return np.asarray(cv2.resize(flow_px, first.shape[::-1]), np.float32)
