"""ORB features and RANSAC: the engineer's way to find a pictured object, and HMAX's peer."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes
from ros2_vistars.models.hmax import Match

_PICTURE_PX = 160  # the target's pictures are scaled to about this side
_ZOOM = 2  # of the view, without which a far object is smaller than one descriptor
_PATCH_PX = 19  # of a descriptor; OpenCV's 31 is larger than a far object
_RATIO = 0.85  # Lowe's test: the best match must be this much nearer than the second
_ENOUGH = 9  # inliers make a likeness of 1
_CLOSE_PX = 48.0  # a smaller match cannot be told from things like it
_UPRIGHT_RAD = 0.3  # a match that is tilted by more is false, since the target stands upright


class OrbMatcher:
    """Matches each picture to the view, and keeps those that agree on an upright placing."""

    def __init__(self, pictures: Sequence[Bytes]) -> None:
        self._orb = cv2.ORB.create(
            1500, 1.2, 8, edgeThreshold=_PATCH_PX // 2 + 1, patchSize=_PATCH_PX, fastThreshold=12
        )
        self._matcher = cv2.BFMatcher(cv2.NORM_HAMMING)
        scales = (_PICTURE_PX / math.sqrt(picture.size) for picture in pictures)
        sized = [_resized(*each) for each in zip(pictures, scales, strict=True)]
        self._views = [(each.shape, *self._features(each)) for each in sized]

    def look(self, image: Bytes, horizon_px: float) -> list[Match]:
        """Return the best place, if there is any."""
        return sorted(self._matches(*self._features(_resized(image, _ZOOM))), reverse=True)[:1]

    def _features(self, image: Bytes) -> tuple[Any, Any]:
        points, codes = self._orb.detectAndCompute(image, np.full_like(image, 255))
        return np.array([point.pt for point in points], np.float32), codes

    def _matches(self, seen_px: Any, seen_codes: Any) -> Iterator[Match]:
        for (height, width), known_px, known_codes in self._views:
            if min(len(seen_px), len(known_px)) < 4:
                continue
            pairs = self._matcher.knnMatch(known_codes, seen_codes, k=2)
            good = [best for best, second in pairs if best.distance < _RATIO * second.distance]
            if len(good) < 4:
                continue
            here_px = seen_px[[each.trainIdx for each in good]]
            placing, agree = cv2.estimateAffinePartial2D(
                known_px[[each.queryIdx for each in good]], here_px, ransacReprojThreshold=5.0
            )
            if placing is None:
                continue
            turn = complex(*placing[:, 0]) / _ZOOM
            if abs(turn) < 0.08 or abs(np.angle(turn)) > _UPRIGHT_RAD:
                continue
            x_px, y_px = (placing @ (width / 2, height / 2, 1) / _ZOOM).tolist()
            inliers = len(np.unique(here_px[agree.ravel() > 0].round(), axis=0))
            close = abs(turn) * _PICTURE_PX > _CLOSE_PX
            yield Match(inliers / _ENOUGH, x_px, y_px, abs(turn) * width, abs(turn) * height, close)


def _resized(image: Bytes, scale: float) -> Bytes:
    way = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, None, fx=scale, fy=scale, interpolation=way), np.uint8)
