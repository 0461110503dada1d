"""What `vistars go` and its Python client exchange with the mission node."""

from typing import NamedTuple

from ros2_vistars.core.records import Status
from ros2_vistars.core.results import Ending


class Goal(NamedTuple):
    """A point in a named frame, and the heading to end with. With no heading, any will do."""

    frame: str
    x_m: float = 0.0
    y_m: float = 0.0
    yaw_rad: float | None = None


class GoalRequest(NamedTuple):
    """Start a drive. The client makes up the ID."""

    request_id: str
    goal: Goal


class CancelRequest(NamedTuple):
    """Stop the drive that this request started, if it is still in force."""

    request_id: str


class MarkRequest(NamedTuple):
    """Name the spot where the robot stands."""

    request_id: str
    name: str


class Progress(NamedTuple):
    """How a request is going. The last one has an ending."""

    request_id: str
    status: Status
    remaining_m: float | None = None
    ending: Ending | None = None

    @property
    def succeeded(self) -> bool:
        """Whether the robot has arrived, or the place has been marked."""
        return self.ending is Ending.SUCCEEDED

    def __str__(self) -> str:
        return self.ending.describe(self.status) if self.ending else str(self.status)
