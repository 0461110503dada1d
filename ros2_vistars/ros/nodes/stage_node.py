"""One stage of the wiring table as a node."""

import math
import time
from collections import Counter
from typing import Any, cast

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.node import Node

from ros2_vistars.config import Config
from ros2_vistars.core.records import Order, View
from ros2_vistars.ros.convert import to_header
from ros2_vistars.ros.inbox import qos
from ros2_vistars.ros.nodes.exchange import RecordPublisher
from ros2_vistars.ros.nodes.step_buffer import BufferedStep, StepBuffer
from ros2_vistars.ros.outputs.navigation import Setup
from ros2_vistars.ros.outputs.table import OUTPUTS, Output
from ros2_vistars.ros.session import Session
from ros2_vistars.stages.recognition.stage import RecognitionStage
from ros2_vistars.wiring import Stage, Wire


class _NotingConfig:
    """Stands in for a `Config`, to learn which sections a stage is built from."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self.sections: set[str] = set()

    def __getattr__(self, section: str) -> Any:
        self.sections.add(section)
        return getattr(self._config, section)


class _Topic:
    """The publisher of one `Output`."""

    def __init__(self, node: Node, output: Output) -> None:
        self._output = output
        self.records = tuple(name for name in output.takes if name != "setup")
        self.publisher = node.create_publisher(output.kind, output.topic, qos(latched=True))
        self._published_s = -math.inf

    def publish(self, steps: StepBuffer, setup: Setup) -> None:
        output = self._output
        step = steps.claim(output.topic, self.records)
        if step is None or 0 <= step.key.stamp_s - self._published_s < output.period_s:
            return
        self._published_s = step.key.stamp_s
        inputs = [setup if name == "setup" else step.records[name] for name in output.takes]
        message = output.build(to_header(step.key.stamp_s, setup.base_frame), *inputs)
        if message is not None:
            self.publisher.publish(message)


class StageNode:
    """Runs its stage on a step's records, and publishes the result to whoever subscribes."""

    stage: Stage

    def __init__(self, session: Session, wire: Wire, shares: bool = True) -> None:
        """Unless it `shares` its record with other processes, a later stage changes it first."""
        self.wire = wire
        self.takes = tuple(name for name in wire.takes if name != "order")
        self.node = session.node(f"vistars_{wire.name}")
        self._records = RecordPublisher(self.node, wire.gives) if shares else None
        self._topics = [_Topic(self.node, each) for each in OUTPUTS if each.node == wire.name]
        self._watched: list[_Topic] = []
        self._steps, self._busy_s = 0, 0.0
        self._tally: Counter[str] = Counter()  # since the start

    def build(self, config: Config) -> set[str]:
        """Make the stage, and return the names of the sections of settings that it reads."""
        noting = _NotingConfig(config)
        self.adopt(self.wire.build(cast(Config, noting)))
        return noting.sections

    def adopt(self, stage: Stage) -> None:
        """Run this stage from now on. On a live robot, no step waits for a look."""
        self.stage = stage
        if isinstance(stage, RecognitionStage):
            stage.waits = False

    def run(self, steps: StepBuffer, step: BufferedStep, order: Order | None) -> None:
        """Take one step, and add its record to the others."""
        started_s = time.perf_counter()
        inputs = [order if name == "order" else step.records[name] for name in self.wire.takes]
        late = [steps.before(step.key, name) for name in self.wire.takes_late]
        record = self.stage.step(*inputs, *late)
        self._steps += 1
        if isinstance(record, View):
            self._tally.update(record.tally)
        self._busy_s += time.perf_counter() - started_s
        serial = order.serial if order else None
        steps.put(step.key, self.wire.gives, record, serial)
        if self._records:
            self._records.send(step.key, record, serial)

    def needs(self) -> set[str]:
        """Look at who subscribes, and return the records that this node must be given."""
        self._watched = [each for each in self._topics if each.publisher.get_subscription_count()]
        shown = [name for topic in self._watched for name in topic.records]
        return {*self.takes, *self.wire.takes_late, *shown}

    def show(self, steps: StepBuffer, setup: Setup) -> None:
        """Publish the newest step on each topic that has a subscriber."""
        for topic in self._watched:
            topic.publish(steps, setup)

    def diagnose(self, period_s: float) -> DiagnosticStatus:
        """Return the stage's rate and cost since the last call."""
        steps, busy_s = self._steps, self._busy_s
        self._steps, self._busy_s = 0, 0.0
        values = {"rate_hz": steps / period_s, "step_ms": 1e3 * busy_s / max(steps, 1)}
        texts = {key: f"{value:.2f}" for key, value in values.items()}
        texts |= {key: str(count) for key, count in self._tally.items()}
        return DiagnosticStatus(
            level=DiagnosticStatus.OK if steps else DiagnosticStatus.STALE,
            name=self.node.get_fully_qualified_name(),
            message="running" if steps else "no input",
            values=[KeyValue(key=key, value=text) for key, text in texts.items()],
        )
