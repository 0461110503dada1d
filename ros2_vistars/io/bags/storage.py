"""A bag's files as one stream of messages.

Each file is opened by itself and known by its first bytes. So `metadata.yaml`, which a recorder
that loses power never writes, may be missing or wrong.
"""

import logging
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from rosbags import rosbag1, rosbag2
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ros2_vistars.core.errors import RecordingError
from ros2_vistars.io.bags import salvage
from ros2_vistars.io.bags.salvage import Raw, zstd
from ros2_vistars.io.folders import files_in

BAG_ENDINGS = (".bag", ".bag.active", ".mcap", ".db3", ".mcap.zstd", ".db3.zstd")

_TF_FIELDS = "geometry_msgs/TransformStamped[] transforms"  # rosbags lacks it for ROS 1
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
# The suffix that rosbags wants, its reader, and ours for a file with no index.
_FORMATS: dict[bytes, tuple[str, Any, Callable[[Path], Iterator[Raw]]]] = {
    salvage.ROS1_MAGIC: (".bag", rosbag1.Reader, salvage.scan_ros1),
    salvage.MCAP_MAGIC: (".mcap", rosbag2.Reader, salvage.scan_mcap),
    salvage.SQLITE_MAGIC: (".db3", rosbag2.Reader, salvage.scan_sqlite),
}

_log = logging.getLogger(__name__)


class Topic(NamedTuple):
    """What a bag holds under one name."""

    name: str
    msgtype: str
    messages: int


class Bag:
    """A ROS 1 or ROS 2 bag: one file, or a folder of them. `stack` closes it."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.path = path
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="vistars-")))
        self._files = _open_files(_paths(path), scratch, stack)
        self.is_ros1 = self._files[0].is_ros1
        if any(file.is_ros1 != self.is_ros1 for file in self._files):
            raise RecordingError(f"{path} holds both ROS 1 and ROS 2 bags: give one of its files")
        counts: Counter[tuple[str, str]] = Counter()
        for file in self._files:
            counts.update(file.counts)
        self.topics = [Topic(*key, count) for key, count in sorted(counts.items())]
        # The sensor messages are the same in every ROS 2 release, so a bag needs no definitions.
        types = get_typestore(Stores.ROS1_NOETIC if self.is_ros1 else Stores.ROS2_HUMBLE)
        if self.is_ros1:
            types.register(get_types_from_msg(_TF_FIELDS, "tf2_msgs/msg/TFMessage"))
        self._deserialize = types.deserialize_ros1 if self.is_ros1 else types.deserialize_cdr

    def messages(self, topics: Collection[Topic]) -> Iterator[Raw]:
        """Yield these topics' messages in the order of recording."""
        wanted = {(topic.name, topic.msgtype) for topic in topics}
        for file in self._files:
            yield from file.messages(wanted)

    def parse(self, raw: Raw) -> Any:
        """Return a message of one of ROS's standard types."""
        try:
            return self._deserialize(self.unpacked(raw), raw.msgtype)
        except SerdeError:
            raise _unsound(raw) from None

    def unpacked(self, raw: Raw) -> bytes:
        """Return a message's own bytes, which a recorder may have compressed."""
        if self.is_ros1 or not raw.data.startswith(_ZSTD_MAGIC):
            return raw.data
        try:
            return bytes(zstd.decompress(raw.data))
        except zstd.ZstdError:
            raise _unsound(raw) from None


def _unsound(raw: Raw) -> RecordingError:
    return RecordingError(f"a message is not a sound {raw.msgtype}: copy or record the bag again")


class _File:
    """One file of a bag. Damage shows as many kinds of exception, so all are caught."""

    def __init__(self, path: Path, scratch: Path, stack: ExitStack) -> None:
        self._name = path
        self._path = _inflated(path, scratch) if _begins(path, _ZSTD_MAGIC) else path
        magic = next((magic for magic in _FORMATS if _begins(self._path, magic)), None)
        if magic is None:
            cause = "is not a ROS bag, or is damaged" if path.stat().st_size else "is empty"
            raise RecordingError(f"{path} {cause}: copy or record it again")
        suffix, reader, self._scan = _FORMATS[magic]
        self.is_ros1 = magic == salvage.ROS1_MAGIC
        self.counts: Counter[tuple[str, str]] = Counter()
        self._reader: Any = None
        self._damaged = False
        link = scratch.with_suffix(suffix)  # rosbags puts a path in a URI as it is, `#` and all
        link.symlink_to(self._path.resolve())
        if not salvage.write_ahead_log(path):
            with suppress(Exception):
                self._reader = stack.enter_context(reader(link))
        if self._reader is None:
            self._count_by_scanning()
        else:
            for connection in self._reader.connections:
                self.counts[connection.topic, connection.msgtype] += connection.msgcount

    def messages(self, wanted: Collection[tuple[str, str]]) -> Iterator[Raw]:
        try:
            if self._reader is None:
                yield from (raw for raw in self._scan(self._path) if raw[:2] in wanted)
            elif chosen := [c for c in self._reader.connections if (c.topic, c.msgtype) in wanted]:
                for connection, arrival_ns, data in self._reader.messages(chosen):
                    yield Raw(connection.topic, connection.msgtype, arrival_ns, data)
        except Exception as error:
            if not self._damaged:
                _log.warning("%s is damaged (%s): reading it as far as it goes", self._name, error)
            self._damaged = True

    def _count_by_scanning(self) -> None:
        self._damaged = True
        with suppress(Exception):
            for raw in self._scan(self._path):
                self.counts[raw.topic, raw.msgtype] += 1
        if not self.counts:
            raise RecordingError(
                f"{self._name} is cut off before its first whole message: copy or record it again"
            )
        _log.warning(
            "%s is cut off, or was never closed: reading it as far as it goes (%d messages)",
            self._name,
            self.counts.total(),
        )


def _paths(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = files_in(path, BAG_ENDINGS)
    # `ros2 bag play` leaves an inflated copy beside each compressed file.
    paths = [
        file for file in found if not (file.suffix == ".zstd" and file.with_suffix("") in found)
    ]
    listing = path / "metadata.yaml"
    text = listing.read_text(errors="replace") if listing.is_file() else ""
    listed = set(re.findall(r"_([0-9]+)\.(?:db3|mcap)", text))
    if len(listed) > len(paths):
        _log.warning("%s has %d of its %d files: reading those", path, len(paths), len(listed))
    return paths


def _open_files(paths: list[Path], scratch: Path, stack: ExitStack) -> list[_File]:
    files, errors = [], []
    for index, path in enumerate(paths):
        try:
            files.append(_File(path, scratch / str(index), stack))
        except RecordingError as error:
            errors.append(error)
    if not files:
        raise errors[0]
    for left_out in errors:
        _log.warning("leaving a file out, since %s", left_out)
    return files


def _begins(path: Path, magic: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(magic)) == magic


def _inflated(path: Path, copy: Path) -> Path:
    """Undo whole-file compression, as far as the file goes."""
    with zstd.open(path) as source, copy.open("wb") as target, suppress(EOFError, zstd.ZstdError):
        while block := source.read1(1 << 20):
            target.write(block)
    return copy
