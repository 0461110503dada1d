"""The records of the last few steps, wherever they were made."""

from collections.abc import Sequence
from typing import Any, NamedTuple

_STEPS_KEPT = 32  # while their records arrive from other processes


class StepKey(NamedTuple):
    """Names one step. `run` changes when the ingest node restarts, and its count with it."""

    run: int
    number: int
    stamp_s: float  # the frame's own


class BufferedStep(NamedTuple):
    """The records of one step that have come so far."""

    key: StepKey
    records: dict[str, Any]
    order_serials: set[int]  # of the orders that they were made under


class StepBuffer:
    """Each reader gets the newest step that is complete for it, so a lost record stalls nothing."""

    def __init__(self) -> None:
        self._run: int | None = None
        self._steps: dict[int, BufferedStep] = {}
        self._newest = -1
        self._claimed: dict[str, int] = {}

    def put(self, key: StepKey, name: str, record: Any, order_serial: int | None = None) -> None:
        """Add one record."""
        if key.run != self._run:
            self._run, self._steps, self._claimed, self._newest = key.run, {}, {}, -1
        step = self._steps.get(key.number)
        if step is None:
            step = self._steps[key.number] = BufferedStep(key, {}, set())
            self._newest = max(self._newest, key.number)
            if len(self._steps) > _STEPS_KEPT:
                del self._steps[min(self._steps)]
        step.records[name] = record
        if order_serial is not None:
            step.order_serials.add(order_serial)

    def claim(self, reader: str, names: Sequence[str]) -> BufferedStep | None:
        """Return the newest step that has these records, if it is newer than the reader's last."""
        oldest = max(self._claimed.get(reader, -1), self._newest - _STEPS_KEPT)
        for number in range(self._newest, oldest, -1):
            step = self._steps.get(number)
            if step and all(map(step.records.__contains__, names)):
                self._claimed[reader] = number
                return step
        return None

    def before(self, key: StepKey, name: str) -> Any:
        """Return the latest record of this name from an earlier step, or None."""
        for number in range(key.number - 1, key.number - _STEPS_KEPT, -1):
            step = self._steps.get(number)
            if step and name in step.records:
                return step.records[name]
        return None
