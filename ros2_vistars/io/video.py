"""A video file as a source of frames."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

import cv2

from ros2_vistars.core.arrays import Bytes
from ros2_vistars.core.errors import RecordingError
from ros2_vistars.core.records import Sensed
from ros2_vistars.io.image_size import check_size
from ros2_vistars.io.images import from_bgr
from ros2_vistars.io.source import DEFAULT_FPS

VIDEO_ENDINGS = (
    *(".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".wmv"),
    *(".ogv", ".flv", ".h264", ".mjpeg", ".mjpg", ".y4m"),
)

_ROUNDING_S = 1e-3  # some containers keep whole milliseconds
_WHOLE = 0.9  # of the frames that it claims, which is an estimate in some containers

_log = logging.getLogger(__name__)


class VideoSource:
    """A video, timed by its own clock unless `fps` is given."""

    def __init__(self, path: Path, fps: float | None) -> None:
        self._path = path
        self._steady = fps is not None
        with self._opened() as video:
            check_size(
                *(int(video.get(p)) for p in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
            )
            if not video.read()[0]:
                raise RecordingError(f"{path} has no frame that can be decoded: convert it to MP4")
            claimed, own_fps = video.get(cv2.CAP_PROP_FRAME_COUNT), video.get(cv2.CAP_PROP_FPS)
        self.frames = int(claimed) if 0 < claimed < 2**31 else 0
        self._fps = fps or (own_fps if 0 < own_fps < math.inf else DEFAULT_FPS)
        self.facts = {"rate": f"{self._fps:.4g} frames a second"}

    def __iter__(self) -> Iterator[Sensed]:
        for stamp_s, video in self._grabs():
            decoded, colour = video.retrieve()
            if decoded:
                yield Sensed(from_bgr(cast(Bytes, colour)).to_frame(stamp_s))

    def stamps_s(self) -> Iterator[float]:
        """Yield each frame's stamp."""
        return (stamp_s for stamp_s, _ in self._grabs())

    def _grabs(self) -> Iterator[tuple[float, cv2.VideoCapture]]:
        count, last_s = 0, -1 / self._fps
        with self._opened() as video:
            while video.grab():
                even_s, own_s = count / self._fps, video.get(cv2.CAP_PROP_POS_MSEC) / 1000
                if self._steady or abs(own_s - even_s) < _ROUNDING_S:
                    last_s = even_s
                else:
                    last_s = own_s if own_s > last_s else last_s + 1 / self._fps
                count += 1
                yield last_s, video
        if max(count, (last_s * self._fps + 1)) < _WHOLE * self.frames:
            _log.warning("%s is cut off after %d of its %d frames", self._path, count, self.frames)

    @contextmanager
    def _opened(self) -> Iterator[cv2.VideoCapture]:
        video = cv2.VideoCapture(str(self._path.resolve()), cv2.CAP_FFMPEG)
        try:
            if not video.isOpened():
                raise RecordingError(
                    f"{self._path} is cut off, damaged, or not a video: copy or record it again"
                )
            yield video
        finally:
            video.release()
