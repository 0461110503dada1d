"""The faults that only a live system can have: an input or another process that has gone quiet."""

import dataclasses

from rclpy.node import Node
from std_msgs.msg import String

from ros2_vistars.core.faults import Fault, FaultKind, worst
from ros2_vistars.ros import codec, names
from ros2_vistars.ros.inbox import Inbox
from ros2_vistars.stages.guard.settings import GuardSettings
from ros2_vistars.stages.guard.watchdog import Instant, Watchdog

_PEER_TIMEOUT_S = 1.25  # another process's heartbeat comes at least every 0.6 s


class Health:
    """Watchdogs on the clock, on both ends of the chain, and on the guard."""

    def __init__(self, node: Node, settings: GuardSettings) -> None:
        patient = dataclasses.replace(settings, timeout_s=max(settings.timeout_s, _PEER_TIMEOUT_S))
        self.views = Watchdog(settings)
        self.steps = Watchdog(patient)
        self.guard = Watchdog(patient)  # other processes keep real time: give it no `sim_s`
        self._clock = Watchdog(settings)
        self._peer = Watchdog(patient)
        self._peer_inbox = Inbox(node, String, names.FAULTS)
        self._peer_fault: Fault | None = None

    def listen(self, now: Instant) -> None:
        """Hear the clock, and the faults of stages in other processes."""
        self._clock.hear_clock(now)
        for fault in codec.take_records(self._peer_inbox, Fault):
            self._peer_fault = fault
            self._peer.hear(Instant(now.steady_s))

    def fault(self, now: Instant, camera: Fault | None, odometry: Fault | None) -> Fault | None:
        """Return the fault nearest the cause, out of these two and what has gone quiet."""
        steady = Instant(now.steady_s)
        clock = None if now.sim_s is None else _silence(self._clock, now, FaultKind.CLOCK_STOPPED)
        views = _silence(self.views, now, FaultKind.NO_VIEW)
        steps = _silence(self.steps, now, FaultKind.STAGE_SILENT)
        if (views or steps) and not self._peer.stale(steady):
            views = self._peer_fault  # the process at fault knows more
        guard = _silence(self.guard, steady, FaultKind.GUARD_SILENT)
        return worst((clock, camera, views, odometry, guard, steps))


def _silence(watchdog: Watchdog, now: Instant, kind: FaultKind) -> Fault | None:
    return Fault(kind, awaited=not watchdog.ever_heard) if watchdog.stale(now) else None
