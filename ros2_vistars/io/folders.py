"""Listing a folder the way that a person would read it."""

import re
from collections.abc import Iterable
from pathlib import Path


def natural_order(paths: Iterable[Path]) -> list[Path]:
    """Sort by name, with numbers by their value: frame10 comes after frame9."""

    def key(path: Path) -> tuple[list[str | int], str]:
        parts = re.split(r"([0-9]+)", path.name.casefold())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name

    return sorted(paths, key=key)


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
