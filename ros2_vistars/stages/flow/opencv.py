"""OpenCV's estimators, as flow methods."""

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats


class DisFlow:
    """Dense inverse search (Kroeger et al. 2016), at its `fast` preset unless told otherwise."""

    def __init__(self, preset: int = cv2.DISOPTICAL_FLOW_PRESET_FAST) -> None:
        self._dis = cv2.DISOpticalFlow_create(preset)  # type: ignore[attr-defined]

    def dense(self, first: Bytes, second: Bytes) -> Floats:
        """Return how far each pixel of `first` moves."""
        return np.asarray(self._dis.calc(first, second, None), np.float32)


class FarnebackFlow:
    """Polynomial expansion (Farneback 2003), with a pyramid deep enough for 40 px."""

    def dense(self, first: Bytes, second: Bytes) -> Floats:
        """Return how far each pixel of `first` moves."""
        flow_px = np.zeros((*first.shape, 2), np.float32)
        cv2.calcOpticalFlowFarneback(first, second, flow_px, 0.5, 4, 15, 3, 5, 1.2, 0)
        return flow_px
