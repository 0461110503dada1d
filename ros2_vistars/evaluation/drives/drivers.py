"""The whole chain, in this process, as a `Driver`."""

from ros2_vistars.config import Config
from ros2_vistars.core.records import Order, Sensed, Status
from ros2_vistars.core.robot import Command
from ros2_vistars.pipeline import Pipeline, Step


class PipelineDriver:
    """Drives by what the guard passes on. `last` holds every record of the latest step."""

    last: Step

    def __init__(self, config: Config) -> None:
        self.pipeline = Pipeline(config)

    def step(self, sensed: Sensed, order: Order) -> tuple[Command, Status]:
        """Return the next command."""
        self.last = self.pipeline.step(sensed, order)
        return self.last.command, self.last.intent.status
