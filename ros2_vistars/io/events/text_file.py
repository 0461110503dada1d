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

_CHUNK = 1 << 21  # characters read at a time
_LONGEST_LINE = 4096  # characters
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
_NUMBER = re.compile(r"[-+]?[0-9.]*[0-9][0-9.]*(e[-+]?[0-9]+)?|true|false", re.IGNORECASE)
_DECIMAL_COMMAS = re.compile(r"\s*[0-9]+,[0-9]+\s+[0-9]")
_SPREADSHEET_ERROR = re.compile(r"#(?=N/A|[A-Z/0]+[!?])")
_SIZE = re.compile(r"([0-9]{1,9}) ([0-9]{1,9})")
_NUMERIC = re.compile(r'[\s"]*[-+.]?[0-9]')

_log = logging.getLogger(__name__)


class _Heading(NamedTuple):
    """What the lines before the first event say."""

    cells: tuple[str, ...] = ()  # for each column t, x, y or p, or nothing if it is another
    unit: str = ""
    size: Size | None = None


class _Layout(NamedTuple):
    """How a row is split, and which four of its cells are read."""

    delimiter: str | None  # None for any white space
    width: int
    used: tuple[int, ...]


def read_text(path: Path, settings: EventsSettings) -> Iterator[Packet]:
    """Yield a file's events."""
    chunks = _chunks(path)
    lines = next(chunks, [])
    skipped = next((i for i, line in enumerate(lines) if _is_event(line)), None)
    if skipped is None:
        raise RecordingError("it is not a recording, having no events: give lines of `t x y p`")
    heading, number = _heading(lines[:skipped]), skipped + 1
    layout = _layout(lines[skipped], heading)
    order, us_per_unit = "", 0.0
    for chunk in itertools.chain([lines[skipped:]], chunks):
        table = _table(chunk, number, layout)
        number += len(chunk)
        if not len(table):
            continue
        order = order or _order(table, settings.columns, "".join(heading.cells))
        t, x, y, p = (table[:, order.index(name)] for name in "txyp")
        us_per_unit = us_per_unit or _US_PER[_unit(t, settings.time_unit, heading.unit)]
        if not (np.abs(t) * us_per_unit < 2**61).all():
            raise RecordingError("a time is not finite, or is too large: check events.time_unit")
        yield Packet(from_columns(np.rint(t * us_per_unit), x, y, p), heading.size)


def _chunks(path: Path) -> Iterator[list[str]]:
    """Yield whole lines. A power cut leaves half a line, or zero bytes, at the end of a file."""
    with path.open("rb") as start:
        wide = start.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    with path.open(encoding="utf-16" if wide else "utf-8-sig", errors="replace") as file:
        rest, zeros, width = "", "", 0
        while not zeros and (text := file.read(_CHUNK)):
            is_last = len(text) < _CHUNK
            text, zeros, _ = text.partition("\0")
            if "#" in text:
                text = _SPREADSHEET_ERROR.sub("?", text)  # so that its row is no comment
            *lines, rest = (rest + text).split("\n")
            if len(rest) > _LONGEST_LINE:
                raise RecordingError("it is not lines of text: give lines of `t x y p`")
            width = width or next((len(_fields(line)) for line in lines if _is_event(line)), 0)
            if is_last and _is_event(rest) and len(_fields(rest)) >= max(width, 4):
                lines, rest = [*lines, rest], ""
            yield lines
        if _is_event(rest) and len(_fields(rest)) >= max(width, 4):
            yield [rest]
        elif zeros or _NUMERIC.match(rest):
            _log.warning("%s is cut off, or ends in zero bytes: reading it as far as it goes", path)


def _fields(line: str) -> list[str]:
    return line.translate(_SPACES).split()


def _is_event(line: str) -> bool:
    """Whether a line is meant as an event, even a faulty one, and is no title or comment."""
    fields = _fields(line[:_LONGEST_LINE])
    numbers = sum(bool(_NUMBER.fullmatch(field)) for field in fields)
    if numbers < 2 or line.lstrip().startswith(("#", "%")) or _SIZE.fullmatch(" ".join(fields)):
        return False
    return numbers >= 4 or (numbers >= len(fields) - 1 and (numbers, len(fields)) != (2, 3))


def _heading(lines: list[str]) -> _Heading:
    heading = _Heading()
    for line in lines[-100:]:
        text = line[:_LONGEST_LINE].lower().lstrip("#% ")
        words = _WORD.findall(text)
        cells = re.split(r"[,;\t]", text)
        if len(cells) < 4:
            cells = re.sub(r"\[.*?\]|\(.*?\)", "", text).split()
        # A remark such as `# columns: t x y p` has words that are not cells.
        for names in (tuple(map(_name, cells)), tuple(filter(None, map(_name, words)))):
            if sorted("".join(names)) == sorted(_NAMES):
                units = (u for w in words for u in _UNIT_WORDS if re.fullmatch(_UNIT_WORDS[u], w))
                heading = heading._replace(cells=names, unit=next(units, ""))
                break
        if size := _SIZE.fullmatch(" ".join(_fields(line))):
            heading = heading._replace(size=checked_size(int(size[1]), int(size[2])))
    return heading


def _name(cell: str) -> str:
    """Return which of t, x, y and p a cell of the header names, if any."""
    names = (n for word in _WORD.findall(cell) for n in _NAMES if re.fullmatch(_NAMES[n], word))
    return next(names, "")


def _layout(row: str, heading: _Heading) -> _Layout:
    """Further columns are passed over. Unless a header says otherwise, they come last."""
    row = row.partition("#")[0]
    commas_split = row.count(",") >= max(len(row.split()) - 1, 2) and not _DECIMAL_COMMAS.match(row)
    delimiter = ";" if ";" in row else "," if commas_split else None
    width = max(len(row.split(delimiter)), 4)
    named = tuple(index for index, name in enumerate(heading.cells) if name)
    return _Layout(delimiter, width, named if len(heading.cells) == width else (0, 1, 2, 3))


def _table(lines: list[str], first_number: int, layout: _Layout) -> Doubles:
    """Return (events, 4), or name the first line that is not an event."""
    text = "\n".join(lines).lower().replace("true", "1").replace("false", "0")
    if layout.delimiter != ",":
        text = text.replace(",", ".")  # a decimal comma
    rows = text.replace('"', " ").replace("%", "#").split("\n")
    if layout.delimiter:
        rows = [row if row.strip(",; \t") else "" for row in rows]
    try:
        return _loaded(rows, layout)
    except ValueError:
        low, high = 0, len(rows)
        while high - low > 1:
            middle = (low + high) // 2
            try:
                _loaded(rows[low:middle], layout)
                low = middle
            except ValueError:
                high = middle
        raise RecordingError(
            f"line {first_number + low} is {lines[low][:60]!r}: give four numbers, `t x y p`"
        ) from None


def _loaded(rows: list[str], layout: _Layout) -> Doubles:
    first = (layout.delimiter or " ").join("0" * layout.width)  # it fixes the width
    used = layout.used if layout.width > 4 else None
    return np.loadtxt([first, *rows], delimiter=layout.delimiter, usecols=used, ndmin=2)[1:]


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
    """Guess the unit: more than three decimals mean seconds, and a date fits only one unit."""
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
