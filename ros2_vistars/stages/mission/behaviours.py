"""The behaviour that carries out each task. To add a task, add a class and a row to the table."""

from collections.abc import Callable
from typing import Protocol

from ros2_vistars.core.obstacles import Surroundings
from ros2_vistars.core.records import Cue, Intent, Order, Task
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.stages.mission.goal import GoTo
from ros2_vistars.stages.mission.repeat import Repeat
from ros2_vistars.stages.mission.seek import Seek
from ros2_vistars.stages.mission.settings import MissionSettings
from ros2_vistars.stages.mission.wander import Wander


class Behaviour(Protocol):
    """One order being carried out. It is over once it returns a state that does not move."""

    def step(self, stamp_s: float, around: Surroundings, cue: Cue) -> Intent:
        """Return the intent for one step.

        It is not called during a pause or a fault, and `stamp_s` leaves that time out.
        """


BEHAVIOURS: dict[Task, Callable[[Order, MissionSettings, RobotSettings], Behaviour]] = {
    Task.GOAL: GoTo,
    Task.WANDER: Wander,
    Task.REPEAT: Repeat,
    Task.VISIT: Repeat,
    Task.SEEK: Seek,
}
