"""What bags, videos and image folders have in common."""

import logging
from collections.abc import Iterator
from typing import Protocol

from ros2_vistars.core.errors import RecordingError
from ros2_vistars.core.records import Sensed

DEFAULT_FPS = 30.0  # for a recording that has no clock; most cameras' rate

_log = logging.getLogger(__name__)


class Source(Protocol):
    """One camera's frames, in order. Each iteration starts again from the first."""

    frames: int  # as the recording claims, or 0 if it does not say
    facts: dict[str, str]  # which of its parts are read, by role

    def __iter__(self) -> Iterator[Sensed]: ...

    def stamps_s(self) -> Iterator[float]:
        """Yield each frame's stamp, at less cost than its picture."""


class Skips:
    """Counts frames that cannot be decoded, so that one warning covers them all."""

    def __init__(self, where: str) -> None:
        self._where = where
        self._count = 0
        self._first = ""

    def add(self, error: RecordingError) -> None:
        """Count one frame."""
        self._count += 1
        self._first = self._first or str(error)

    def report(self) -> None:
        """Warn if any were counted."""
        if self._count:
            _log.warning("%s: left out %d frame(s); %s", self._where, self._count, self._first)
