"""Bilinear resampling through a lens's map, several times as fast as OpenCV's general `remap`.

A lens bends gently, so neighbouring pixels mostly come from neighbouring pixels. Each such run is
read and written as one vector.
"""

import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Ints
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.lanes import WIDTH, load, store

_PARTS = 128  # of a pixel


class Resampler:
    """Takes each pixel from a fixed place in an image of the same size, or from its border."""

    def __init__(self, source_px: Doubles) -> None:
        """`source_px` is (height, width, 2), as x and y."""
        self._shape = height, width = source_px.shape[:2]
        inside_px = source_px.reshape(-1, 2).clip(0, (width - 1, height - 1))
        corner_px = np.minimum(inside_px.astype(int), (width - 2, height - 2))
        shares = np.rint((inside_px - corner_px) * _PARTS).astype(np.uint8)
        self._shares = np.ascontiguousarray(np.pad(shares.T, ((0, 0), (0, WIDTH))))
        origin, index = corner_px @ (1, width), np.arange(height * width)
        run_start = np.maximum.accumulate(index * (np.diff(origin, prepend=0) != 1))
        first = np.flatnonzero((index - run_start) % WIDTH == 0)
        self._runs = np.column_stack([first, origin[first]]).astype(np.int32)

    def __call__(self, image: Bytes) -> Bytes:
        """Return the resampled image."""
        if image.shape != self._shape:
            raise ValueError(f"the map is for {self._shape} pixels, not {image.shape}")
        return _resample(image, self._runs, self._shares)


@kernel
def _resample(image: Bytes, runs: Ints, shares: Bytes) -> Bytes:
    """A short run spills over into the next, which then overwrites that. Both ends are padded."""
    size, width = image.size, image.shape[1]
    source, out = np.zeros((1, size + WIDTH), np.uint8), np.empty((1, size + WIDTH), np.uint8)
    for i, grey in enumerate(image.ravel()):
        source[0, i] = grey
    for run in range(len(runs)):
        first, at = runs[run, 0], runs[run, 1]
        right, down = load(shares, 0, first) * (1 / _PARTS), load(shares, 1, first) * (1 / _PARTS)
        above, below = load(source, 0, at), load(source, 0, at + width)
        above += (load(source, 0, at + 1) - above) * right
        below += (load(source, 0, at + width + 1) - below) * right
        store(out, 0, first, above + (below - above) * down + 0.5)
    return out[0, :size].reshape(image.shape)
