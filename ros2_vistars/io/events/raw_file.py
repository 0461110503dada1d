"""Prophesee's `.raw` files: lines that begin with `%`, and then EVT 2.0, 2.1 or 3.0 words."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

from ros2_vistars.core.errors import RecordingError
from ros2_vistars.io.events.codecs import Decoder
from ros2_vistars.io.events.packet import Packet, Size, checked_size

_HEADER = re.compile(rb"(?:% (?!end\r?\n)[\t -~]*\r?\n)*(?:% end\r?\n)?")
_LONGEST_HEADER = 1 << 16  # bytes; real headers have a few hundred
_CHUNK = 1 << 19  # bytes decoded at a time
# Each family's width and height, for a header that names only the sensor.
_FAMILIES = {"gen3": (640, 480), "gen4": (1280, 720), "imx636": (1280, 720), "genx320": (320, 320)}

_log = logging.getLogger(__name__)


def read_raw(path: Path) -> Iterator[Packet]:
    """Yield a file's events."""
    with path.open("rb") as file:
        found = _HEADER.match(file.read(_LONGEST_HEADER))
        header = found[0] if found else b""
        text = header.decode().lower()
        decoder, size = Decoder(_encoding(text)), _size(text)
        file.seek(len(header))
        while chunk := file.read(_CHUNK):
            yield Packet(decoder(chunk), size)
    if decoder.left_over:
        _log.warning("%s is cut off within an event: reading it as far as it goes", path)


def _encoding(header: str) -> str:
    found = re.search(r"^% (?:evt |format evt)([0-9])\.?([0-9]?)", header, re.MULTILINE)
    if not found:
        raise RecordingError(
            "its header names no encoding: give a Prophesee file whose header has `% evt 3.0`, "
            "`% evt 2.1` or `% evt 2.0`"
        )
    name = f"evt{found[1]}{found[2].strip('0')}"
    is_legacy = name == "evt21" and re.search(r"endianness[= ]legacy", header)
    return f"{name}_legacy" if is_legacy else name


def _size(header: str) -> Size | None:
    sides = [re.search(rf"\b{side}[= ]([0-9]{{1,9}})", header) for side in ("width", "height")]
    if sides[0] and sides[1]:
        return checked_size(int(sides[0][1]), int(sides[1][1]))
    if geometry := re.search(r"geometry ([0-9]{1,9})x([0-9]{1,9})", header):
        return checked_size(int(geometry[1]), int(geometry[2]))
    return next((size for family, size in _FAMILIES.items() if family in header), None)
