"""A video file as a source of frames."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import cv2

from ros2_vistars.core.arrays import Bytes
from ros2_vistars.core.errors import RecordingError
from ros2_vistars.core.records import Sensed
from ros2_vistars.io.avi_index import surviving_frames
from ros2_vistars.io.image_size import check_size
from ros2_vistars.io.images import from_bgr
from ros2_vistars.io.source import DEFAULT_FPS

VIDEO_ENDINGS = (
    *(".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".wmv"),
    *(".ogv", ".flv", ".h264", ".mjpeg", ".mjpg", ".y4m"),
)

_ROUNDING_S = 1e-3  # some containers keep whole milliseconds
_INDEXED = (".avi", ".mp4", ".m4v", ".mov")  # these list their frames; others estimate a count
_WHOLE = 0.9  # a video with this share of its estimated frames is taken to be complete
_TRIED_FRAMES = 1000  # damaged ones in a row, before the rest is given up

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
        self._own_fps = own_fps if 0 < own_fps < math.inf else DEFAULT_FPS
        self._fps = fps or self._own_fps
        self._survivors = surviving_frames(path) or [0]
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
        count, failures, last_s = 0, 0, -1 / self._fps
        with self._opened() as video:
            while failures < _TRIED_FRAMES:
                if not video.grab():  # at a damaged frame, as well as at the end
                    failures += 1 if count < self.frames else _TRIED_FRAMES
                    continue
                last_s = self._stamp_s(count, video.get(cv2.CAP_PROP_POS_MSEC) / 1000, last_s)
                count, failures = count + 1, 0
                yield last_s, video
        expected = self.frames
        if self._path.suffix.lower() not in _INDEXED:
            spanned = round(last_s * self._fps)  # one too few, which forgives an uneven clock
            expected = spanned if spanned + 1 >= _WHOLE * self.frames else self.frames
        if count < expected:
            _log.warning(
                "%s is cut off, is damaged or skips frames: %d of its %d frames could be read",
                *(self._path, count, self.frames),
            )

    def _stamp_s(self, count: int, own_s: float, last_s: float) -> float:
        """Return the stamp of the frame that follows `count` others, given FFmpeg's for it."""
        number = min(max(round(own_s * self._own_fps), 0), len(self._survivors) - 1)
        lost = self._survivors[number] - number
        even_s, own_s = (count + lost) / self._fps, own_s + lost / self._own_fps
        if self._steady or abs(own_s - even_s) < _ROUNDING_S:
            return even_s
        return own_s if own_s > last_s else last_s + 1 / self._fps

    @contextmanager
    def _opened(self) -> Iterator[cv2.VideoCapture]:
        with TemporaryDirectory(prefix="vistars-") as scratch:
            link = Path(scratch, f"video{self._path.suffix}")  # OpenCV crashes on some names
            link.symlink_to(self._path.resolve())
            video = cv2.VideoCapture(str(link), cv2.CAP_FFMPEG)
            try:
                if not video.isOpened():
                    raise RecordingError(
                        f"{self._path} is cut off, damaged, or not a video: copy or record it again"
                    )
                yield video
            finally:
                video.release()
