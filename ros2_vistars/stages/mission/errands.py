"""What each order means, step by step."""

from collections.abc import Callable
from typing import Protocol

from ros2_vistars.core.records import Cue, Intent, Order, State, Status, Surroundings, Task
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.stages.mission.navigator import Navigator
from ros2_vistars.stages.mission.repeat import Repeat
from ros2_vistars.stages.mission.seek import Seek
from ros2_vistars.stages.mission.settings import MissionSettings
from ros2_vistars.stages.mission.wander import Wander


class Errand(Protocol):
    """One order being carried out. It is over once it returns a state that does not move."""

    def step(self, stamp_s: float, around: Surroundings, cue: Cue) -> Intent:
        """Return the intent for one step."""


class GoTo:
    """Drive to a point and stop."""

    def __init__(self, order: Order, settings: MissionSettings, robot: RobotSettings) -> None:
        self._goal_m, self._within_m = order.goal_m, settings.arrive_within_m
        self._navigator = Navigator(settings, robot)
        self._doing = Status(State.DRIVING, "to the goal at ({:.2f}, {:.2f})".format(*order.goal_m))

    def step(self, stamp_s: float, around: Surroundings, cue: Cue) -> Intent:
        """Return the intent for one step. A goal close against an obstacle is met from nearby."""
        left_m = around.pose.distance_m(*self._goal_m)
        within_m = self._within_m * (2 if self._navigator.thwarted_s > 1 else 1)
        if left_m < within_m:
            return Intent(Status(State.ARRIVED, f"{left_m:.2f} m from the goal"), stamp_s)
        return self._navigator.toward(self._goal_m, stamp_s, around, self._doing)


ERRANDS: dict[Task, Callable[[Order, MissionSettings, RobotSettings], Errand]] = {
    Task.GOAL: GoTo,
    Task.WANDER: Wander,
    Task.REPEAT: Repeat,
    Task.SEEK: Seek,
}
