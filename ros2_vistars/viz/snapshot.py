"""What is drawn of one step, at a size that does not grow with the working image."""

import math
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats
from ros2_vistars.core.obstacles import SeenObject
from ros2_vistars.core.records import Status, Steering
from ros2_vistars.pipeline import Step

_MAX_PIXELS = 110_000  # a larger view is shrunk
_MAX_ARROWS = 500  # more would hide the picture
_MAX_CELLS = 2_000  # of the label and expansion grids
_LEAST_PRECISION = 1.0  # 1/px^2; a vector that is known no better is not drawn
_LONGEST_GAIN = 8.0  # more magnification would make noise look like flow


@dataclass(frozen=True)
class Snapshot:
    """Positions are fractions of the image's width and height, from its top left corner."""

    image: Bytes
    arrows: Floats  # (n, 6): position, flow and parallax, the last two magnified by `gain`
    gain: float
    labels: Bytes  # (rows, columns) of `Label`
    expansion: Floats  # (rows, columns) 1/s
    heading: tuple[float, float] | None
    objects: tuple[tuple[SeenObject, tuple[float, ...]], ...]  # each with its box
    half_fov_rad: float
    steering: Steering
    status: Status

    @classmethod
    def of(cls, step: Step) -> "Snapshot":
        """Take one from the view, flow, motion, segments, intent and steering."""
        camera = step.view.camera
        size = np.array([camera.width, camera.height], np.float32)
        arrows, gain = _arrows(step, size)
        every = _stride(step.segments.labels.size, _MAX_CELLS)
        return cls(
            _shrunk(step.view.image),
            arrows,
            gain,
            step.segments.labels[::every, ::every].copy(),
            step.motion.expansion[::every, ::every].copy(),
            _heading(step),
            tuple(
                (seen, tuple((np.reshape(seen.box_px, (2, 2)) / size).ravel().tolist()))
                for seen in step.segments.objects
            ),
            math.atan2(camera.width / 2, camera.focal_px),
            step.steering,
            step.intent.status,
        )


def caption(seen: SeenObject) -> str:
    """Return an object's time to contact, or else its range, as a short label."""
    if 0 < seen.ttc_s < 100:
        return f"{seen.ttc_s:.1f} s"
    return f"{seen.range_m:.1f} m" if math.isfinite(seen.range_m) else ""


def _arrows(step: Step, size: Floats) -> tuple[Floats, float]:
    flow = step.flow
    every = _stride(flow.xy.size // 2, _MAX_ARROWS)
    cells = np.s_[every // 2 :: every, every // 2 :: every]
    columns = (flow.xy[cells] + 0.5, flow.flow_px[cells], step.motion.parallax_px[cells])
    known = flow.precision[cells][..., ::2].sum(axis=-1) > _LEAST_PRECISION
    arrows = np.concatenate(columns, axis=-1)[known & np.isfinite(columns[1]).all(axis=-1)]
    arrows = np.nan_to_num(arrows, posinf=0.0, neginf=0.0)
    lengths = np.sort(np.hypot(arrows[:, 2], arrows[:, 3]))
    long_px = float(lengths[len(lengths) * 9 // 10]) if len(lengths) else 0.0
    gain = min(_LONGEST_GAIN, every * flow.cell_px[0] / max(long_px, 1e-6))
    return (arrows / np.tile(size, 3) * [1, 1, *[gain] * 4]).astype(np.float32), gain


def _heading(step: Step) -> tuple[float, float] | None:
    azimuth_rad, elevation_rad = step.motion.azimuth_rad, step.motion.elevation_rad
    if not math.isfinite(azimuth_rad + elevation_rad):
        return None
    camera = step.view.camera
    x = camera.cx - camera.focal_px * math.tan(azimuth_rad)
    y = camera.cy - camera.focal_px * math.tan(elevation_rad) / math.cos(azimuth_rad)
    position = (x + 0.5) / camera.width, (y + 0.5) / camera.height
    return position if min(position) >= 0 and max(position) <= 1 else None


def _shrunk(image: Bytes) -> Bytes:
    if image.size <= _MAX_PIXELS:
        return image
    scale = math.sqrt(_MAX_PIXELS / image.size)
    return cast(Bytes, cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))


def _stride(cells: int, most: int) -> int:
    return math.ceil(math.sqrt(cells / most))
