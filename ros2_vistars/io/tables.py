"""Tidy CSV files, which pandas and R read in one call."""

import csv
import itertools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any


def write_table(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    """Write rows that share their keys, under a header. None makes an empty cell."""
    rows = iter(rows)
    with path.open("w", encoding="utf-8", newline="") as file:
        if first := next(rows, None):
            writer = csv.DictWriter(file, list(first), lineterminator="\n")
            writer.writeheader()
            writer.writerows(itertools.chain([first], rows))
