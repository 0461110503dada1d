"""A file of events as a source of windows, with the calibration that lies beside it."""

import itertools
import logging
from collections.abc import Iterator
from pathlib import Path

from ros2_vistars.config import Config
from ros2_vistars.core.camera import Lens
from ros2_vistars.core.errors import RecordingError, SettingError
from ros2_vistars.core.records import Sensed
from ros2_vistars.io.calibration import is_calibration, read_calibration
from ros2_vistars.io.events.aedat_file import count_frames, read_aedat
from ros2_vistars.io.events.packet import Packet, Size, guess_size, told_size
from ros2_vistars.io.events.raw_file import read_raw
from ros2_vistars.io.events.text_file import read_text
from ros2_vistars.io.events.windows import RecordedWindows
from ros2_vistars.io.folders import files_in
from ros2_vistars.io.image_folder import IMAGE_ENDINGS

_TEXT_ENDINGS = (".txt", ".csv", ".tsv")
_BINARY_ENDINGS = (".aedat4", ".raw")

_log = logging.getLogger(__name__)


def find_event_file(path: Path) -> Path | None:
    """Return the file of events that a path is, or that a folder holds."""
    if not path.is_dir():
        named = path.name.lower().endswith(_TEXT_ENDINGS + _BINARY_ENDINGS)
        return path if named and path.is_file() else None
    found = [file for file in files_in(path, _TEXT_ENDINGS) if file.stem.lower() == "events"]
    if not found and not files_in(path, IMAGE_ENDINGS):
        found = files_in(path, _BINARY_ENDINGS)
    if len(found) > 1:
        names = ", ".join(file.name for file in found[:10])
        raise RecordingError(f"{path} holds several files of events ({names}): give one of them")
    return found[0] if found else None


class EventFileSource:
    """The events in an aedat4, raw or text file. `lens` is the user's own, if there is one."""

    frames = 0  # windows, whose number is not known beforehand

    def __init__(self, path: Path, config: Config, lens: Lens | None = None) -> None:
        self._path, self._settings = path, config.events
        settings, looks_beside = config.events, not lens and not config.camera.hfov_deg
        self.facts = {"events": str(path)}
        first = next((packet for packet in self._read() if len(packet.spikes.x)), None)
        if first is None:
            raise RecordingError(f"{path} holds no events, or is cut off: copy or record it again")
        self._lens = self._yaml_beside() if looks_beside else lens
        size = first.size or told_size(settings, self._lens)
        self._size = size or guess_size(first.spikes)
        if not size:
            guessed = "{}x{}".format(*self._size)
            self.facts["sensor"] = f"{guessed}, judged by its events (see events.width)"
        if looks_beside and not self._lens:
            self._lens = self._calib_beside(self._size)

    def __iter__(self) -> Iterator[Sensed]:
        windows = RecordedWindows(self._settings)
        windows.lens = self._lens
        for packet in self.packets():
            yield from map(Sensed, windows.add(packet))
        yield from map(Sensed, windows.finish())

    def stamps_s(self) -> Iterator[float]:
        """Yield each window's stamp."""
        return (sensed.frame.stamp_s for sensed in self)

    def packets(self) -> Iterator[Packet]:
        """Yield the events as they are read."""
        return (packet._replace(size=self._size) for packet in self._read())

    def pictures(self) -> int:
        """Return how many frames were recorded beside the events."""
        if self._path.suffix.lower() == ".aedat4":
            return count_frames(self._path)
        folder = self._path.with_name("images")
        return len(files_in(folder, IMAGE_ENDINGS)) if folder.is_dir() else 0

    def _read(self) -> Iterator[Packet]:
        readers = {".aedat4": read_aedat, ".raw": read_raw}
        try:
            if reader := readers.get(self._path.suffix.lower()):
                yield from reader(self._path)
            else:
                yield from read_text(self._path, self._settings)
        except RecordingError as error:
            raise RecordingError(f"{self._path}: {error}") from None

    def _yaml_beside(self) -> Lens | None:
        nearby = itertools.islice(files_in(self._path.parent, (".yaml", ".yml")), 20)
        found = list(filter(is_calibration, nearby))
        if len(found) != 1:
            return None
        _log.info("using the calibration in %s", found[0])
        self.facts["calibration"] = str(found[0])
        return read_calibration(found[0])

    def _calib_beside(self, size: Size) -> Lens | None:
        """Read the Event-Camera Dataset's one line: fx fy cx cy k1 k2 p1 p2 k3."""
        path = self._path.with_name("calib.txt")
        if not path.is_file():
            return None
        try:
            words = path.read_text("utf-8-sig").replace(",", " ").split()
            fx, fy, cx, cy, *distortion = map(float, words)
            lens = Lens(*size, fx, fy, cx, cy, distortion=tuple(distortion))
        except (ValueError, SettingError):
            raise RecordingError(
                f"{path} is not `fx fy cx cy k1 k2 p1 p2 k3` for a {size[0]}x{size[1]} sensor: "
                "mend it, or set events.width and events.height"
            ) from None
        self.facts["calibration"] = str(path)
        return lens
