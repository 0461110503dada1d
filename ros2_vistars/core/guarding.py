"""What the mission node and the guard tell each other."""

from enum import Enum
from typing import NamedTuple

from ros2_vistars.core.faults import Fault


class Verb(Enum):
    """What the user has just asked for, as far as the wheels are concerned."""

    DRIVE = "drive"
    STOP = "stop"
    PAUSE = "pause"
    RESUME = "resume"


class Directive(NamedTuple):
    """From the mission node. It releases a takeover only if it names it, and so came after it."""

    serial: int
    verb: Verb
    takeover_s: float | None = None


class GuardReport(NamedTuple):
    """The guard's heartbeat."""

    fault: Fault | None = None  # why its commands would not reach the wheels
    takeover_s: float | None = None  # when a person took over, on the guard's clock, until released
    obeyed: int | None = None  # the serial of the last directive
    planner_held: bool = False  # another planner's commands are held back until a resume
