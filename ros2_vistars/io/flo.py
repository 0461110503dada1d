"""Middlebury's .flo files: a flow field of shape (height, width, 2), in pixels."""

from pathlib import Path
from typing import cast

import cv2
import numpy as np

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.errors import OutputError, RecordingError
from ros2_vistars.io.output import replacing

_UNKNOWN_ABOVE_PX = 1e9  # Middlebury's mark for a pixel with no truth


def read_flo(path: Path) -> Floats:
    """Return a file's flow, with NaN where it is marked as unknown."""
    flow_px = cv2.readOpticalFlow(str(path))
    if flow_px is None or not flow_px.size:
        raise RecordingError(f"{path} is missing, cut short, or not a .flo file: check the path")
    flow_px[(np.abs(flow_px) > _UNKNOWN_ABOVE_PX).any(axis=-1)] = np.nan
    return cast(Floats, flow_px)


def write_flo(path: Path, flow_px: Floats) -> None:
    """Write a flow field, marking NaN as unknown."""
    marked = np.where(np.isfinite(flow_px), flow_px, 10 * _UNKNOWN_ABOVE_PX).astype(np.float32)
    with replacing(path) as draft:
        if not cv2.writeOpticalFlow(str(draft), marked):
            raise OutputError(f"cannot write {path}: choose another --out")
