"""Turns your own arrays of flow into the `Flow` record that the models take."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.camera import Camera, Lens, Mount
from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.records import Flow

_NO_MOUNT = Mount(1.0, 0.0)  # the models do not use one
_LARGEST_PX = 1e8  # `.flo` files mark unknown flow with larger values


def checked(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Doubles:
    """Return finite numbers of one shape as an array, or raise an error that names them."""
    array = np.asarray(values, float)
    if array.shape != shape or not np.isfinite(array).all():
        raise SettingError(f"{name} is {values!r}: give finite numbers in the shape {shape}")
    return array


def positive(name: str, value: float) -> float:
    """Return a number above zero, or raise an error that names it."""
    if not 0 < value < math.inf:
        raise SettingError(f"{name} is {value!r}: give a finite number above 0")
    return float(value)


def flow_field(
    flow_px: ArrayLike,
    focal_px: float,
    span_s: float = 1.0,
    xy_px: ArrayLike | None = None,
    sd_px: float = 0.1,
) -> Flow:
    """Return the record for displacements over `span_s`, x to the right and y down.

    `flow_px` is (rows, columns, 2), with the optical axis in the middle; or it is (points, 2), and
    `xy_px` gives where each vector starts, measured from the optical axis. NaN means unknown.
    `sd_px` is the error of one vector.
    """
    vectors = np.asarray(flow_px, float)
    if vectors.ndim not in (2, 3) or vectors.shape[-1] != 2 or not vectors.size:
        raise SettingError(
            f"flow_px has the shape {vectors.shape}: give (rows, columns, 2) or (points, 2)"
        )
    if xy_px is not None:
        starts = np.asarray(xy_px, float)
    elif vectors.ndim == 3:
        starts = (
            np.dstack(list(np.indices(vectors.shape[:2]))[::-1])
            - np.subtract(vectors.shape[1::-1], 1) / 2
        )
    else:
        raise SettingError("flow_px is a list of vectors, so xy_px must say where each one is")
    if starts.shape != vectors.shape or not np.isfinite(starts).all():
        raise SettingError(
            f"xy_px has the shape {starts.shape}: give finite numbers in the shape {vectors.shape}"
        )
    if vectors.ndim == 2:
        starts, vectors = starts[None], vectors[None]
    known = (np.abs(vectors) < _LARGEST_PX).all(axis=-1, keepdims=True)
    vectors = np.where(known, vectors, 0.0)

    focal_px, span_s = positive("focal_px", focal_px), positive("span_s", span_s)
    cx, cy = (np.ceil(np.abs(starts).max(axis=(0, 1))) + 1).tolist()
    lens = Lens(int(2 * cx + 1), int(2 * cy + 1), focal_px, focal_px, cx, cy)
    camera = Camera(lens.width, lens.height, focal_px, cx, cy, _NO_MOUNT, lens)
    precision = known * np.array([1.0, 0.0, 1.0]) / positive("sd_px", sd_px) ** 2
    grids = (starts + vectors + (cx, cy), vectors, precision)
    xy, moved_px, weights = (np.ascontiguousarray(grid, np.float32) for grid in grids)
    return Flow(camera, span_s, span_s, None, xy, moved_px, weights)
