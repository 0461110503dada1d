"""The limits on a picture's size, and its size as read from a file's header before decoding."""

import re
import struct

from ros2_vistars.core.errors import RecordingError

MIN_SIDE_PX = 32  # a smaller image has too few patches for flow
MAX_SIDE_PX = 8192  # above 8K video, and it bounds the memory that one frame takes

_PNG = b"\x89PNG\r\n\x1a\n"
_NETPBM = re.compile(rb"P[1-6](?:\s|#.*\n)+(\d{1,12})(?:\s|#.*\n)+(\d{1,12})")
_JPEG_FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


def check_size(width: int, height: int) -> None:
    """Refuse a picture that is past the limits."""
    if min(width, height) < MIN_SIDE_PX or max(width, height) > MAX_SIDE_PX:
        raise RecordingError(
            f"the image is {width}x{height}: resize it to between {MIN_SIDE_PX} and "
            f"{MAX_SIDE_PX} pixels a side"
        )


def check_header(content: bytes) -> int | None:
    """Refuse a PNG, JPEG or PGM that is past the limits. Return a JPEG's number of pixels."""
    if content.startswith(_PNG):
        if content.rfind(b"IEND") < 24:
            raise RecordingError("the PNG is cut short: copy or record it again")
        check_size(*struct.unpack_from(">II", content, 16))
    elif content.startswith(b"\xff\xd8"):
        return _check_jpeg(content)
    elif match := _NETPBM.match(content[:1024]):
        check_size(int(match[1]), int(match[2]))
    return None


def _check_jpeg(content: bytes) -> int | None:
    at = 2
    while at + 9 <= len(content) and content[at] == 0xFF:
        marker, length, _, height, width = struct.unpack_from(">BHBHH", content, at + 1)
        if marker in _JPEG_FRAME_MARKERS:
            check_size(width, height)
            return int(width * height)
        at += 1 if marker == 0xFF else 2 + length
    return None
