"""The whole chain, in this process, as a `Driver`."""

from ros2_vistars.config import Config
from ros2_vistars.core.records import Order, Sensed, Status
from ros2_vistars.core.robot import STOP, Command, RobotSettings
from ros2_vistars.pipeline import Pipeline, Step


class PipelineDriver:
    """Drives by the pipeline's requests. `last` holds every record of the latest step."""

    last: Step

    def __init__(self, config: Config) -> None:
        self.pipeline = Pipeline(config)
        self._robot = config.robot

    def step(self, sensed: Sensed, order: Order) -> tuple[Command, Status]:
        """Return the next command."""
        self.last = self.pipeline.step(sensed, order)
        return guarded(self.last, self._robot)


def guarded(step: Step, robot: RobotSettings) -> tuple[Command, Status]:
    """Return a step's request as the guard would pass it on, and its status."""
    return robot.within_wheel_limit(step.steering.request or STOP), step.intent.status
