"""Events as text, one to a line. What cannot be told from the file is asked for."""

import codecs
import itertools
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.errors import RecordingError
from ros2_vistars.core.spikes import from_columns
from ros2_vistars.io.events.packet import Packet, Size, checked_size
from ros2_vistars.stages.ingest.settings import EventsSettings

_CHUNK, _LONGEST_LINE = 1 << 21, 4096
_US_PER = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}
_UNIT_WORDS = {
    "ms": "ms|msecs?|milli[a-z]*",
    "us": "[uµμ]s|usecs?|micro[a-z]*",
    "ns": "ns|nsecs?|nano[a-z]*",
    "s": "s|secs?|seconds?",
}
_NAMES = {"t": "t|ts|time|timestamps?|stamp", "x": "x", "y": "y", "p": "p|pol|polarity|on"}
_EPOCH_S = (1e9, 4e9)  # from 2001 to 2096
_SPACES = str.maketrans(',;\t"', "    ")
_WORD = re.compile(r"[^\W\d_]+")
_NUMERIC = re.compile(r'[\s"]*[-+.]?[0-9]')

_log = logging.getLogger(__name__)


class _Heading(NamedTuple):
    """What the lines before the first event say."""

    order: str = ""
    unit: str = ""
    size: Size | None = None


def read_text(path: Path, settings: EventsSettings) -> Iterator[Packet]:
    """Yield a file's events."""
    chunks = _chunks(path)
    lines = next(chunks, [])
    skipped = next((i for i, line in enumerate(lines) if _is_event(line)), None)
    if skipped is None:
        raise RecordingError("it is not a recording, having no events: give lines of `t x y p`")
    heading, number = _heading(lines[:skipped]), skipped + 1
    order, us_per_unit = "", 0.0
    for chunk in itertools.chain([lines[skipped:]], chunks):
        table = _table(chunk, number)
        number += len(chunk)
        if not len(table):
            continue
        order = order or _order(table, settings.columns, heading.order)
        t, x, y, p = (table[:, order.index(name)] for name in "txyp")
        us_per_unit = us_per_unit or _US_PER[_unit(t, settings.time_unit, heading.unit)]
        if not (np.abs(t) * us_per_unit < 2**61).all():
            raise RecordingError("a time is not finite, or is too large: check events.time_unit")
        yield Packet(from_columns(np.rint(t * us_per_unit), x, y, p), heading.size)


def _chunks(path: Path) -> Iterator[list[str]]:
    with path.open("rb") as start:
        wide = start.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    with path.open(encoding="utf-16" if wide else "utf-8-sig", errors="replace") as file:
        rest = ""
        while text := file.read(_CHUNK):
            *lines, rest = (rest + text).split("\n")
            if len(rest) > _LONGEST_LINE:
                raise RecordingError("it is not lines of text: give lines of `t x y p`")
            if len(text) < _CHUNK and _is_event(rest):
                lines, rest = [*lines, rest], ""
            yield lines
        if _is_event(rest):
            yield [rest]
        elif _NUMERIC.match(rest):
            _log.warning("%s is cut off within a line: reading it as far as it goes", path)


def _is_event(line: str) -> bool:
    return bool(_NUMERIC.match(line)) and len(line.translate(_SPACES).split()) >= 4


def _heading(lines: list[str]) -> _Heading:
    heading = _Heading()
    for line in lines[-100:]:
        words = _WORD.findall(line[:_LONGEST_LINE].lower())
        order = "".join(n for word in words for n in _NAMES if re.fullmatch(_NAMES[n], word))
        if sorted(order) == sorted(_NAMES):
            units = (u for word in words for u in _UNIT_WORDS if re.fullmatch(_UNIT_WORDS[u], word))
            heading = heading._replace(order=order, unit=next(units, ""))
        elif size := re.fullmatch(r"([0-9]{1,9}) +([0-9]{1,9})", line.translate(_SPACES).strip()):
            heading = heading._replace(size=checked_size(int(size[1]), int(size[2])))
    return heading


def _table(lines: list[str], first_number: int) -> Doubles:
    """Return (events, 4), or name the first line that is not an event."""
    text = "\n".join(lines).lower().replace("true", "1").replace("false", "0")
    if lines and lines[0].count(",") == 1:  # a decimal comma
        text = text.replace(",", ".")
    rows = text.translate(_SPACES).replace("%", "#").split("\n")
    try:
        return _loaded(rows)
    except ValueError:
        low, high = 0, len(rows)
        while high - low > 1:
            middle = (low + high) // 2
            try:
                _loaded(rows[low:middle])
                low = middle
            except ValueError:
                high = middle
        raise RecordingError(
            f"line {first_number + low} is {lines[low][:60]!r}: give four numbers, `t x y p`"
        ) from None


def _loaded(rows: list[str]) -> Doubles:
    return np.loadtxt(["0 0 0 0", *rows], ndmin=2)[1:]  # the first row fixes the width


def _order(table: Doubles, told: str, named: str) -> str:
    """With nothing said, `t x y p` is taken only if the numbers bear it out."""
    if order := "".join(filter(str.isalpha, told.lower())) or named:
        return order
    rising = np.mean(np.diff(table[:, 0]) < 0) < 0.05 if len(table) > 1 else True
    two_valued = np.array([np.isin(column, (-1, 0, 1)).all() for column in table.T[1:]])
    if not rising or not two_valued[2] or (two_valued[:2].any() and len(table) > 20):
        raise RecordingError(
            "its columns are not `t x y p`, sorted by time: add a header row, or give their order "
            'as in --set "events.columns=x y p t"'
        )
    return "txyp"


def _unit(t: Doubles, told: str, named: str) -> str:
    """Only seconds need more than three decimals, and only one unit makes a date of a number."""
    if told != "auto" or named:
        return named if told == "auto" else told
    with np.errstate(all="ignore"):
        if (np.abs(t * 1e3 - np.rint(t * 1e3)) > 4e-4).any() and not t[0] > _EPOCH_S[1]:
            return "s"
    for unit in ("ns", "us"):
        if _EPOCH_S[0] < t[0] * _US_PER[unit] / 1e6 < _EPOCH_S[1]:
            return unit
    raise RecordingError(
        "the unit of its times is unclear: give it as --set events.time_unit=us (or s, ms, ns)"
    )
