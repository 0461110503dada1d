"""One stage of the wiring table as a node."""

import time
from collections import Counter
from typing import Any, cast

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from ros2_vistars.config import Config
from ros2_vistars.core.records import View
from ros2_vistars.pipeline import Stage, Wire
from ros2_vistars.ros.board import Board, Key
from ros2_vistars.ros.convert import to_header
from ros2_vistars.ros.exchange import RecordPublisher
from ros2_vistars.ros.inbox import qos
from ros2_vistars.ros.outputs import OUTPUTS
from ros2_vistars.ros.session import Session
from ros2_vistars.stages.recognition.stage import RecognitionStage


class _NotingConfig:
    """Stands in for a `Config`, to learn which sections a stage is built from."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self.sections: set[str] = set()

    def __getattr__(self, section: str) -> Any:
        self.sections.add(section)
        return getattr(self._config, section)


class StageNode:
    """Runs its stage on a step's records, and publishes the result to whoever subscribes."""

    stage: Stage

    def __init__(self, session: Session, wire: Wire) -> None:
        self.wire = wire
        self.takes = tuple(name for name in wire.takes if name != "order")
        self.node = session.node(f"vistars_{wire.name}")
        self._records = RecordPublisher(self.node, wire.gives)
        self._outputs = [
            (output, self.node.create_publisher(output.kind, output.topic, qos()))
            for output in OUTPUTS
            if output.node == wire.name
        ]
        self._watched: list[Any] = []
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

    def run(self, board: Board, key: Key, step: dict[str, Any]) -> Any:
        """Take one step, and put its record on the board."""
        started_s = time.perf_counter()
        late = [board.before(key, name) for name in self.wire.takes_late]
        record = self.stage.step(*[step[name] for name in self.wire.takes], *late)
        self._steps += 1
        if isinstance(record, View):
            self._tally.update(record.tally)
        self._busy_s += time.perf_counter() - started_s
        board.put(key, self.wire.gives, record)
        self._records.send(key, record)
        return record

    def needs(self) -> set[str]:
        """Look at who subscribes, and return the records that this node must be given."""
        self._watched = [pair for pair in self._outputs if pair[1].get_subscription_count()]
        shown = [name for output, _ in self._watched for name in output.takes]
        return {*self.takes, *self.wire.takes_late, *shown}

    def show(self, board: Board, frame: str) -> None:
        """Publish the newest step on each topic that has a subscriber."""
        for output, publisher in self._watched:
            if claimed := board.claim(output.topic, output.takes):
                key, step = claimed
                records = [step[name] for name in output.takes]
                if (message := output.build(to_header(key.stamp_s, frame), *records)) is not None:
                    publisher.publish(message)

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
