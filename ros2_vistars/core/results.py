"""How an order ended."""

from enum import Enum
from typing import NamedTuple

from ros2_vistars.core.records import State, Status


class Ending(Enum):
    """The ways in which an order can end."""

    SUCCEEDED = "succeeded"
    FAILED = "failed"  # blocked, lost, or a fault that lasted too long
    CANCELLED = "cancelled"  # by a stop
    PREEMPTED = "preempted"  # by a newer order
    REFUSED = "refused"  # it never started

    def describe(self, status: Status) -> str:
        """Return this ending with its reason, for a person."""
        if status.state in (State.ARRIVED, State.BLOCKED, State.LOST):
            return str(status)
        return status.reason if self is Ending.REFUSED else f"{self.value}: {status.reason}"


class Result(NamedTuple):
    """The one result of the order with this serial."""

    serial: int
    ending: Ending
    status: Status
