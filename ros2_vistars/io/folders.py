"""Listing a folder the way that a person would read it."""

import re
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path

NUMBER = re.compile(r"([0-9]+(?:[.,][0-9]+)?)")
_WHOLE_NUMBER = re.compile(r"([0-9]+)")


def natural_order(paths: Iterable[Path]) -> list[Path]:
    """Sort by name, with numbers by their value: frame9 before frame10, and 1.05 before 1.1."""
    paths = list(paths)
    pattern = _WHOLE_NUMBER if _count_after_the_point(paths) else NUMBER

    def key(path: Path) -> tuple[list[str | Decimal], str]:
        parts = enumerate(pattern.split(path.name.casefold()))
        return [Decimal(p.replace(",", ".")) if i % 2 else p for i, p in parts], path.name

    return sorted(paths, key=key)


def _count_after_the_point(paths: list[Path]) -> bool:
    """Whether names run 1.9, 1.10, 1.11. A fraction has a fixed width, or no trailing zero."""
    tails = [tail for path in paths for tail in re.findall(r"[0-9][.,]([0-9]+)", path.stem)]
    long = [tail for tail in tails if len(tail) > 1]
    return (
        len(set(map(len, tails))) > 1
        and any(tail.endswith("0") for tail in long)
        and not any(tail.startswith("0") for tail in long)
    )


def files_in(folder: Path, endings: tuple[str, ...]) -> list[Path]:
    """Return the visible files whose names end so, in any case, in natural order."""
    named = (path for path in _visible(folder) if path.name.lower().endswith(endings))
    return natural_order(path for path in named if path.is_file())


def subfolders(folder: Path) -> list[Path]:
    """Return the visible folders in a folder, in natural order."""
    return natural_order(path for path in _visible(folder) if path.is_dir())


def _visible(folder: Path) -> list[Path]:
    try:
        return [path for path in folder.iterdir() if not path.name.startswith(".")]
    except PermissionError:
        return []
