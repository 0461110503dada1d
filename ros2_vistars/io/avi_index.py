"""Which frames of a damaged AVI survive. FFmpeg numbers those anew, which shrinks the clock."""

import os
import struct
from pathlib import Path

_CHUNK_HEAD = struct.Struct("<4sI")
_INDEX_ENTRY = struct.Struct("<4sIII")  # the chunk's name, flags, offset and length
_VIDEO_CHUNKS = (b"dc", b"db")  # how the names of compressed and raw frames end


def surviving_frames(path: Path) -> list[int]:
    """Return the numbers of the frames that are where the index says. With no index, none."""
    with path.open("rb") as file:
        if file.read(12)[8:] != b"AVI ":
            return []
        movie_at, index = 0, b""
        while not index and len(head := file.read(_CHUNK_HEAD.size)) == _CHUNK_HEAD.size:
            name, length = _CHUNK_HEAD.unpack(head)
            start = file.tell()
            if name == b"LIST" and file.read(4) == b"movi":
                movie_at = start
            elif name == b"idx1":
                index = file.read(min(length, path.stat().st_size))
            elif not length:
                return []
            file.seek(start + length + length % 2)
        entries = list(_INDEX_ENTRY.iter_unpack(index[: len(index) // 16 * 16]))
        frames = [entry for entry in entries if entry[0].endswith(_VIDEO_CHUNKS)]
        # Some writers count offsets from the start of the file, and others from the movie's.
        base = movie_at if entries and entries[0][2] < movie_at else 0
        return [
            number
            for number, (name, _, offset, _) in enumerate(e for e in frames if e[0] == frames[0][0])
            if os.pread(file.fileno(), len(name), base + offset) == name
        ]
