"""Any recording as a stream of frames, each with the lens that applies to it."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ros2_vistars.config import Config
from ros2_vistars.core.camera import Lens
from ros2_vistars.core.errors import RecordingError
from ros2_vistars.core.records import Frame, Sensed
from ros2_vistars.io.bags.source import BagSource
from ros2_vistars.io.bags.storage import BAG_ENDINGS, Bag
from ros2_vistars.io.calibration import read_calibration
from ros2_vistars.io.folders import files_in
from ros2_vistars.io.image_folder import IMAGE_ENDINGS, FolderSource
from ros2_vistars.io.source import Source
from ros2_vistars.io.video import VIDEO_ENDINGS, VideoSource
from ros2_vistars.stages.ingest.settings import PI_CAMERA_HFOV_DEG

FPS_LIMITS = (0.01, 10_000.0)

_log = logging.getLogger(__name__)


class Recording:
    """Iterates `Sensed`. `frames` is how many to expect, or 0 if that is unknown."""

    def __init__(self, source: Source, config: Config) -> None:
        self.frames = source.frames
        self.facts = dict(source.facts)
        self._source = source
        self._hfov_deg = config.camera.hfov_deg
        self._lens: Lens | None = None
        file: Path | str | None = config.camera.calibration
        if not file and not self._hfov_deg and isinstance(source, FolderSource):
            file = source.find_calibration()
            if file:
                _log.info("using the calibration in %s", file)
        if file:
            self._lens = read_calibration(file)
            self.facts["calibration"] = str(file)
        elif self._hfov_deg:
            self.facts["calibration"] = f"{self._hfov_deg:g} deg wide"

    def __iter__(self) -> Iterator[Sensed]:
        for sensed in self._source:
            frame = sensed.frame
            if self._lens is None and (frame.lens or self._hfov_deg):
                yield sensed
            else:
                frame = Frame(frame.stamp_s, frame.image, self._lens or self._guess_lens(frame))
                yield Sensed(frame, sensed.odometry, sensed.gyro)

    def _guess_lens(self, frame: Frame) -> Lens:
        if "calibration" not in self.facts:
            self.facts["calibration"] = f"none: {PI_CAMERA_HFOV_DEG} deg wide was assumed"
            _log.warning(
                "the recording has no calibration: taking the Pi camera's %g deg "
                "(set camera.calibration or camera.hfov_deg)",
                PI_CAMERA_HFOV_DEG,
            )
        height, width = frame.image.shape
        return Lens.ideal(width, height, PI_CAMERA_HFOV_DEG)


@contextmanager
def open_recording(
    path: Path | str, config: Config, topic: str | None = None, fps: float | None = None
) -> Iterator[Recording]:
    """Open a bag, a video or a folder of pictures. `topic` is for a bag, `fps` for the others."""
    path = Path(path)
    with ExitStack() as stack:
        source: Source
        if is_bag(path):
            source = BagSource(Bag(path, stack), topic, config.camera.delay_s)
            if fps is not None:
                _log.warning("ignoring --fps: a bag's frames have their own stamps")
        else:
            source = open_footage(path, topic, fps)
        yield Recording(source, config)


def is_bag(path: Path) -> bool:
    """Whether a path is a bag's file, or a folder of them."""
    if path.is_dir():
        return bool(files_in(path, BAG_ENDINGS))
    return path.is_file() and path.name.lower().endswith(BAG_ENDINGS)


def open_footage(path: Path, topic: str | None, fps: float | None) -> FolderSource | VideoSource:
    """Open what is not a bag: a folder of pictures or a video."""
    low, high = FPS_LIMITS
    if fps is not None and not low <= fps <= high:
        raise RecordingError(f"--fps is {fps:g}: use a number from {low:g} to {high:g}")
    if not path.is_dir():
        _check_video_file(path)
    source = FolderSource(path, fps) if path.is_dir() else VideoSource(path, fps)
    if topic is not None:
        _log.warning("ignoring --topic: only a bag has topics")
    return source


def _check_video_file(path: Path) -> None:
    name = path.name.lower()
    if not path.exists():
        raise RecordingError(f"{path} does not exist: check the path")
    if not path.is_file() or not path.stat().st_size:
        raise RecordingError(f"{path} is empty: copy or record it again")
    if name == "metadata.yaml" or name.endswith(IMAGE_ENDINGS):
        raise RecordingError(f"{path} is one part of a recording: give its folder")
    if not name.endswith(VIDEO_ENDINGS):
        raise RecordingError(
            f"{path} is not a recording: give a bag (.bag, .mcap, .db3 or its folder), "
            "a video (.mp4, .avi, .mkv, .mov) or a folder of pictures"
        )
