"""`/diagnostics`: the status, and each stage's rate and cost."""

from collections.abc import Iterable
from typing import Protocol

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node

from ros2_vistars.core.records import State, Status
from ros2_vistars.ros import names
from ros2_vistars.ros.convert import to_header
from ros2_vistars.ros.inbox import qos
from ros2_vistars.ros.session import Period
from ros2_vistars.stages.guard.watchdog import Instant

_PERIOD_S = 1.0  # the usual period of /diagnostics
_LEVELS = {
    State.BLIND: DiagnosticStatus.ERROR,
    State.FAULT: DiagnosticStatus.ERROR,
    State.STARTING: DiagnosticStatus.WARN,
    State.BLOCKED: DiagnosticStatus.WARN,
    State.LOST: DiagnosticStatus.WARN,
}


class _Diagnosed(Protocol):
    def diagnose(self, period_s: float) -> DiagnosticStatus: ...


class DiagnosticsPublisher:
    """Publishes once a second."""

    def __init__(self, node: Node, stages: Iterable[_Diagnosed]) -> None:
        self._stages = list(stages)
        self._status_name = node.resolve_topic_name(names.STATUS)
        self._publisher = node.create_publisher(DiagnosticArray, names.DIAGNOSTICS, qos(10))
        self._period = Period(_PERIOD_S)
        self._published_s = 0.0

    def publish(self, now: Instant, stamp_s: float, status: Status | None) -> None:
        """Publish if it is time to. Only the mission's process has a status."""
        if not self._period.due(now):
            return
        period_s, self._published_s = now.steady_s - self._published_s, now.steady_s
        report = [stage.diagnose(period_s) for stage in self._stages]
        if status:
            level = _LEVELS.get(status.state, DiagnosticStatus.OK)
            report.append(
                DiagnosticStatus(level=level, name=self._status_name, message=str(status))
            )
        self._publisher.publish(DiagnosticArray(header=to_header(stamp_s, ""), status=report))
