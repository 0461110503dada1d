"""Any recording as a stream of frames or windows of events, each with its lens."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from ros2_vistars.config import Config
from ros2_vistars.core.camera import Lens
from ros2_vistars.core.errors import RecordingError
from ros2_vistars.core.records import Events, Frame, Sensed
from ros2_vistars.io.bags.event_source import EventBagSource, find_events
from ros2_vistars.io.bags.source import BagSource
from ros2_vistars.io.bags.storage import BAG_ENDINGS, Bag
from ros2_vistars.io.bags.topics import NoCameraError
from ros2_vistars.io.calibration import read_calibration
from ros2_vistars.io.events.file_source import EventFileSource, find_event_file
from ros2_vistars.io.folders import files_in
from ros2_vistars.io.image_folder import IMAGE_ENDINGS, FolderSource
from ros2_vistars.io.source import Source
from ros2_vistars.io.video import VIDEO_ENDINGS, VideoSource
from ros2_vistars.stages.ingest.optics import choose_lens
from ros2_vistars.stages.ingest.settings import PI_CAMERA_HFOV_DEG

FPS_LIMITS = (0.01, 10_000.0)  # from a time lapse to a high-speed camera

_log = logging.getLogger(__name__)


class Recording:
    """Iterates `Sensed`. `frames` is how many to expect, or 0 if that is unknown."""

    def __init__(self, source: Source, config: Config) -> None:
        self.frames = source.frames
        self.facts = dict(source.facts)
        self._source = source
        self._camera, self._hfov_deg = config.camera, config.camera.hfov_deg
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
                frame = replace(frame, lens=self._lens or self._guess_lens(frame))
                yield Sensed(frame, sensed.odometry, sensed.gyro)

    def _guess_lens(self, frame: Frame | Events) -> Lens:
        if "calibration" not in self.facts:
            self.facts["calibration"] = f"none: {PI_CAMERA_HFOV_DEG} deg wide was assumed"
            _log.warning(
                "the recording has no calibration: taking the Pi camera's %g deg "
                "(set camera.calibration or camera.hfov_deg)",
                PI_CAMERA_HFOV_DEG,
            )
        height, width = (
            frame.image.shape if isinstance(frame, Frame) else (frame.height, frame.width)
        )
        return choose_lens(self._camera, None, width, height).lens


@contextmanager
def open_recording(
    path: Path | str, config: Config, topic: str | None = None, fps: float | None = None
) -> Iterator[Recording]:
    """Open any recording. `topic` is for a bag, and `fps` for a video or pictures."""
    path = Path(path)
    with ExitStack() as stack:
        source: Source
        if is_bag(path):
            source = open_bag(Bag(path, stack), topic, config)
            if fps is not None:
                _log.warning("ignoring --fps: a bag's frames have their own stamps")
        else:
            source = open_events(path, config) or open_footage(path, topic, fps)
        yield Recording(source, config)


def open_bag(bag: Bag, topic: str | None, config: Config) -> BagSource:
    """Open the topic that was named. With none, take the bag's frames, or else its events."""
    delay_s = config.camera.delay_s
    if topic is not None and (named := find_events(bag, topic)):
        return EventBagSource(bag, named, config.events, _own_lens(config), delay_s)
    try:
        return BagSource(bag, topic, delay_s)
    except NoCameraError:
        if only := find_events(bag, None):
            return EventBagSource(bag, only, config.events, _own_lens(config), delay_s)
        raise


def open_events(path: Path, config: Config) -> EventFileSource | None:
    """Open a file of events, or the one in a folder, if that is what a path is."""
    file = find_event_file(path)
    return EventFileSource(file, config, _own_lens(config)) if file else None


def _own_lens(config: Config) -> Lens | None:
    return read_calibration(config.camera.calibration) if config.camera.calibration else None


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
            "a video (.mp4, .avi, .mkv, .mov), a folder of pictures, "
            "or events (.aedat4, .raw, .txt)"
        )
