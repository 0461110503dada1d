"""Reads a bag's file from its start, for one whose recorder never wrote the index at its end.

rosbags needs that index. Each scanner here yields messages until the file gives out.
"""

import bz2
import shutil
import sqlite3
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, NamedTuple

import lz4.frame
from rosbags.typesys.msg import normalize_msgtype

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MCAP_MAGIC = b"\x89MCAP0\r\n"
ROS1_MAGIC = b"#ROSBAG V2.0\n"
SQLITE_MAGIC = b"SQLite format 3\0"

_MAX_RECORD_BYTES = 1 << 30  # a larger length comes from damage
# The opcodes of MCAP's records.
_MCAP_SCHEMA = 3
_MCAP_CHANNEL = 4
_MCAP_MESSAGE = 5
_MCAP_CHUNK = 6
_MCAP_DATA_END = 15
_ROS1_MESSAGE, _ROS1_CHUNK, _ROS1_CONNECTION = b"\x02", b"\x05", b"\x07"

# Stream decompressors, since they give what they can of a chunk that is cut short.
_INFLATE: dict[bytes, Callable[[bytes], bytes]] = {
    b"": bytes,
    b"none": bytes,
    b"zstd": lambda data: zstd.ZstdDecompressor().decompress(data, _MAX_RECORD_BYTES),
    b"lz4": lambda data: lz4.frame.LZ4FrameDecompressor().decompress(data),
    b"bz2": lambda data: bz2.BZ2Decompressor().decompress(data, _MAX_RECORD_BYTES),
}


class Raw(NamedTuple):
    """One message, still serialised."""

    topic: str
    msgtype: str
    arrival_ns: int
    data: bytes


def scan_mcap(path: Path) -> Iterator[Raw]:
    """Yield the whole messages in an MCAP file."""
    schemas: dict[int, str] = {}
    channels: dict[int, tuple[str, str]] = {}
    with path.open("rb") as file:
        file.seek(len(MCAP_MAGIC))
        for kind, body in _mcap_records(file):
            if kind == _MCAP_SCHEMA:
                schema = _integer(body, 2)
                schemas[schema] = _sized(body).decode()
            elif kind == _MCAP_CHANNEL:
                channel, schema = _integer(body, 2), _integer(body, 2)
                channels[channel] = _sized(body).decode(), schemas.get(schema, "")
            elif kind == _MCAP_MESSAGE:
                channel, _, arrival_ns, _ = struct.unpack("<HIQQ", body.read(22))
                yield Raw(*channels[channel], arrival_ns, body.read())


def scan_ros1(path: Path) -> Iterator[Raw]:
    """Yield the whole messages in a ROS 1 bag."""
    connections: dict[bytes, tuple[str, str]] = {}
    with path.open("rb") as file:
        file.seek(len(ROS1_MAGIC))
        for header, body in _ros1_records(file):
            if header[b"op"] == _ROS1_CONNECTION:
                msgtype = normalize_msgtype(_ros1_fields(body)[b"type"].decode())
                connections[header[b"conn"]] = header[b"topic"].decode(), msgtype
            elif header[b"op"] == _ROS1_MESSAGE:
                seconds, nanoseconds = struct.unpack("<II", header[b"time"])
                yield Raw(*connections[header[b"conn"]], seconds * 10**9 + nanoseconds, body)


def scan_sqlite(path: Path) -> Iterator[Raw]:
    """Yield the rows that can be reached in a .db3, with those of its write-ahead log."""
    with TemporaryDirectory() as scratch:
        uri = f"{path.resolve().as_uri()}?immutable=1"
        if log := write_ahead_log(path):  # SQLite writes while it applies a log, so give it a copy
            shutil.copyfile(log, Path(scratch, "bag-wal"))
            uri = shutil.copyfile(path, Path(scratch, "bag")).as_uri()
        with closing(sqlite3.connect(uri, uri=True)) as database:
            database.execute("PRAGMA writable_schema = ON")  # accept a file shorter than it claims
            topics = {
                row[0]: row[1:] for row in database.execute("SELECT id, name, type FROM topics")
            }
            rows = database.execute("SELECT topic_id, timestamp, data FROM messages ORDER BY id")
            for topic_id, arrival_ns, data in rows:
                name, msgtype = topics[topic_id]
                yield Raw(name, msgtype, arrival_ns, data)


def write_ahead_log(path: Path) -> Path | None:
    """Return the log of messages that a recorder had not yet moved into this .db3, if any."""
    log = path.with_name(f"{path.name}-wal")
    return log if log.is_file() and log.stat().st_size else None


def _mcap_records(stream: BinaryIO) -> Iterator[tuple[int, BinaryIO]]:
    while (kind := _integer(stream, 1)) not in (0, _MCAP_DATA_END):
        size = _integer(stream, 8)
        content = stream.read(min(size, _MAX_RECORD_BYTES))
        body = BytesIO(content)
        if kind == _MCAP_CHUNK:
            body.seek(28)
            inflate = _INFLATE[_sized(body)]
            yield from _mcap_records(BytesIO(inflate(_sized(body, 8))))
        elif content and len(content) == size:
            yield kind, body


def _ros1_records(stream: BinaryIO) -> Iterator[tuple[dict[bytes, bytes], bytes]]:
    while header := _ros1_fields(_sized(stream)):
        size = _integer(stream, 4)
        if header[b"op"] == _ROS1_CHUNK:
            content = stream.read(min(size or _MAX_RECORD_BYTES, _MAX_RECORD_BYTES))  # 0 while open
            yield from _ros1_records(BytesIO(_INFLATE[header[b"compression"]](content)))
        elif len(body := stream.read(min(size, _MAX_RECORD_BYTES))) == size > 0:
            yield header, body


def _ros1_fields(content: bytes) -> dict[bytes, bytes]:
    stream = BytesIO(content)
    return dict(field.partition(b"=")[::2] for field in iter(lambda: _sized(stream), b""))


def _integer(stream: BinaryIO, size: int) -> int:
    return int.from_bytes(stream.read(size), "little")


def _sized(stream: BinaryIO, prefix: int = 4) -> bytes:
    return stream.read(min(_integer(stream, prefix), _MAX_RECORD_BYTES))
