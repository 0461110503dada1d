"""Finished drives, kept on disk one by one so that a stopped benchmark can carry on."""

import fcntl
import hashlib
import json
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import cv2
import numba
import numpy as np

import ros2_vistars
from ros2_vistars.core.errors import OutputError
from ros2_vistars.evaluation.drives.trials import Conditions, Trial
from ros2_vistars.evaluation.episode import Outcome
from ros2_vistars.sim.gazebo.process import gazebo_version

_ELSEWHERE = "choose another --out, or pass --force to start it afresh"


def describe(conditions: Conditions) -> dict[str, Any]:
    """Return the settings and versions under which drives may be pooled."""
    code, venue = hashlib.sha256(), conditions.venue
    for path in sorted(Path(ros2_vistars.__file__).parent.rglob("*.py")):
        code.update(path.read_bytes())
    return {
        "simulator": conditions.simulator,
        "sensor": conditions.sensor,
        "flaws": conditions.flaws,
        "harsh": conditions.harsh,
        "lens": conditions.lens,
        "barn": venue.barn and str(venue.barn.resolve()),
        "world": venue.world and str(venue.world.resolve()),
        "world_hash": venue.world and hashlib.sha256(venue.world.read_bytes()).hexdigest()[:12],
        "model": venue.model and str(venue.model.resolve()),
        "start": venue.start and list(venue.start),
        "goal": venue.goal_m and list(venue.goal_m),
        "settings": {name: value for name, value, _ in conditions.config.entries()},
        "versions": {
            "code": code.hexdigest()[:12],
            "python": platform.python_version(),
            "numpy": np.__version__,
            "numba": numba.__version__,
            "opencv": cv2.__version__,
            "gazebo": gazebo_version() if conditions.simulator == "gazebo" else None,
            "machine": platform.machine(),
        },
    }


class ResultLog:
    """A file of JSON lines: the conditions, then one line for each drive."""

    def __init__(self, file: IO[bytes], description: dict[str, Any]) -> None:
        self._file = file
        self.outcomes: dict[Trial, Outcome] = {}
        file.seek(0)
        whole, newline, torn = file.read().rpartition(b"\n")
        if newline or torn:  # a last line that was cut short is dropped
            self._read(whole.splitlines(), description)
        file.truncate(len(whole + newline))
        if not newline:
            self._append(description)

    def add(self, trial: Trial, outcome: Outcome) -> None:
        """Keep one drive."""
        self.outcomes[trial] = outcome
        self._append(trial._asdict() | vars(outcome))

    def _append(self, record: dict[str, Any]) -> None:
        self._file.write(json.dumps(record).encode() + b"\n")
        self._file.flush()
        os.fsync(self._file.fileno())

    def _read(self, lines: list[bytes], description: dict[str, Any]) -> None:
        name = self._file.name
        try:
            earlier, *drives = map(json.loads, lines)
            if change := _first_change(earlier, description):
                raise OutputError(f"{name} was run under other conditions ({change}): {_ELSEWHERE}")
            for drive in drives:
                trial = Trial(*map(drive.pop, Trial._fields))
                self.outcomes[trial] = Outcome(**drive)
        except (ValueError, TypeError, KeyError, AttributeError):
            raise OutputError(f"{name} is damaged: {_ELSEWHERE}") from None


@contextmanager
def open_result_log(
    path: Path, description: dict[str, Any], afresh: bool = False
) -> Iterator[ResultLog]:
    """Open or start a log, which no other benchmark may use meanwhile."""
    with path.open("a+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise OutputError(
                f"another benchmark is writing {path}: choose another --out"
            ) from None
        if afresh:
            file.truncate(0)
        yield ResultLog(file, description)


def _first_change(earlier: dict[str, Any], now: dict[str, Any]) -> str:
    for key, value in now.items():
        if isinstance(value, dict):
            if change := _first_change(earlier[key], value):
                return change
        elif earlier.get(key) != value:
            return f"{key} was {earlier.get(key)}, and is now {value}"
    return ""
