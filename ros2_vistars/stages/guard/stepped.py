"""The guard's logic for a replay or a simulation, where time is the frames' stamps."""

from ros2_vistars.core.records import Sensed
from ros2_vistars.core.robot import STOP, Command, RobotSettings
from ros2_vistars.stages.guard.settings import GuardSettings
from ros2_vistars.stages.guard.stage import Guard
from ros2_vistars.stages.guard.watchdog import Instant


class SteppedGuard:
    """A guard, and a base that holds its last command. A recording need not have odometry."""

    def __init__(self, settings: GuardSettings, robot: RobotSettings) -> None:
        self._guard = Guard(settings, robot)
        self._guard.step(Instant(0.0))  # it always begins with a zero
        self._command = STOP
        self._has_odometry = False

    def step(self, sensed: Sensed, request: Command | None) -> Command:
        """Return the command that is in force after this frame."""
        now = Instant(sensed.frame.stamp_s)
        self._has_odometry |= bool(sensed.odometry)
        if sensed.odometry or not self._has_odometry:
            self._guard.odometry.hear(now)
        if request:
            self._guard.hear_request(request, now)
        self._command = self._guard.step(now) or self._command
        return self._command
