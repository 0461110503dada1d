"""A folder of pictures as a source of frames, with the calibration that lies beside them."""

import logging
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ros2_vistars.core.errors import RecordingError
from ros2_vistars.core.records import Sensed
from ros2_vistars.io.calibration import is_calibration
from ros2_vistars.io.folders import NUMBER, files_in, subfolders
from ros2_vistars.io.images import ImageDecoder, read_grey
from ros2_vistars.io.source import DEFAULT_FPS, Skips

IMAGE_ENDINGS = (".png", ".jpg", ".jpeg", ".pgm", ".ppm")

_MAIN_SERIES = 0.75  # the share of pictures, named alike, beside which the rest are strays
_TRIED_FILES = 20  # before a folder is called unreadable

_log = logging.getLogger(__name__)


class FolderSource:
    """The pictures in a folder, or in its only subfolder that has any, in natural order."""

    def __init__(self, path: Path, fps: float | None) -> None:
        self._path = path
        self._files = _without_strays(_pictures(path))
        self._fps = fps or DEFAULT_FPS
        self._check_start()
        if fps is None:
            _log.warning("pictures have no times: taking %g a second (see --fps)", DEFAULT_FPS)
        self.frames = len(self._files)
        self.facts = {
            "pictures": str(self._files[0].parent),
            "rate": f"{self._fps:g} frames a second",
        }

    def __iter__(self) -> Iterator[Sensed]:
        decoder, skips = ImageDecoder(), Skips(str(self._path))
        for stamp_s, file in zip(self.stamps_s(), self._files, strict=True):
            try:
                yield Sensed(decoder.from_file(file).to_frame(stamp_s))
            except RecordingError as error:
                skips.add(error)
        skips.report()

    def stamps_s(self) -> Iterator[float]:
        """Yield each picture's stamp."""
        return (index / self._fps for index in range(len(self._files)))

    def find_calibration(self) -> Path | None:
        """Return the calibration file among the pictures, or else the one beside their folder."""
        folder = self._files[0].parent
        for place in (folder, folder.absolute().parent):
            found = list(filter(is_calibration, files_in(place, (".yaml", ".yml"))))
            if len(found) == 1:
                return found[0]
            if found:
                names = ", ".join(file.name for file in found)
                _log.warning("%s holds %s: choose one with camera.calibration", place, names)
                break
        return None

    def _check_start(self) -> None:
        errors = []
        for file in self._files[:_TRIED_FILES]:
            try:
                read_grey(file)
            except RecordingError as error:
                errors.append(error)
            else:
                return
        raise errors[0]


def _pictures(path: Path) -> list[Path]:
    here = files_in(path, IMAGE_ENDINGS)
    if len(here) > 1:
        return here
    below = [files for sub in subfolders(path) if (files := files_in(sub, IMAGE_ENDINGS))]
    if len(below) > 1:
        names = ", ".join(files[0].parent.name for files in below[:10])
        raise RecordingError(f"{path} has pictures in several folders ({names}): give one of them")
    if not below and not here:
        raise RecordingError(
            f"{path} holds no bag and no PNG, JPEG or PGM pictures: give the recording's own "
            "folder or file"
        )
    return below[0] if below else here


def _without_strays(files: list[Path]) -> list[Path]:
    """Leave out the odd picture, such as `preview.png` among `frame1.png` to `frame99.png`."""
    patterns = [NUMBER.sub("#", file.stem.casefold()) for file in files]
    (main, count), *others = Counter(patterns).most_common()
    if not others:
        return files
    if count < _MAIN_SERIES * len(files):
        if others[0][1] > 1:
            _log.warning("reading pictures named %s and %s as one series", main, others[0][0])
        return files
    _log.info("leaving out %d picture(s) that are not named like %s", len(files) - count, main)
    return [file for file, pattern in zip(files, patterns, strict=True) if pattern == main]
