"""The whole chain, in this process, as a `Driver`."""

from ros2_vistars.config import Config
from ros2_vistars.core.records import Order, Sensed, Status
from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.pipeline import Pipeline, Step


class PipelineDriver:
    """Drives by the pipeline's requests. `last` holds every record of the latest step."""

    last: Step

    def __init__(self, config: Config) -> None:
        self._pipeline = Pipeline(config)
        self._robot = config.robot

    def step(self, sensed: Sensed, order: Order) -> tuple[Command, Status]:
        """Return the request within the wheel limit, as the guard would pass it on."""
        self.last = self._pipeline.step(sensed, order)
        request = self.last.steering.request or STOP
        return self._robot.within_wheel_limit(request), self.last.intent.status
