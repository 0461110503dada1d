"""What only a live system can see: which inputs and which peers have gone quiet."""

import dataclasses
from collections.abc import Iterable

from rclpy.node import Node
from std_msgs.msg import String

from ros2_vistars.core.records import State, Status
from ros2_vistars.ros import names
from ros2_vistars.ros.inbox import Inbox
from ros2_vistars.stages.guard.settings import GuardSettings
from ros2_vistars.stages.guard.watchdog import Instant, Watchdog

_PEER_TIMEOUT_S = 1.25


def worst(troubles: Iterable[Status | None]) -> Status | None:
    """Return the first real fault, or else the first thing that is still awaited."""
    return min(filter(None, troubles), key=lambda t: t.state is State.STARTING, default=None)


class Health:
    """Watchdogs on the clock, on both ends of the chain, and on the guard."""

    def __init__(self, node: Node, settings: GuardSettings) -> None:
        patient = dataclasses.replace(settings, timeout_s=max(settings.timeout_s, _PEER_TIMEOUT_S))
        self.clock = Watchdog(settings)
        self.views = Watchdog(settings)
        self.steps = Watchdog(patient)
        self._guard = Watchdog(patient)
        self._peer = Watchdog(patient)
        self._guard_inbox = Inbox(node, String, names.GUARD)
        self._peer_inbox = Inbox(node, String, names.TROUBLE)
        self._guard_says = names.GUARD_READY
        self._peer_says = ""

    @property
    def complaint(self) -> Status | None:
        """Why the guard's commands would not reach the wheels."""
        return (
            None if self._guard_says == names.GUARD_READY else Status(State.FAULT, self._guard_says)
        )

    def listen(self, now: Instant) -> None:
        """Hear the other processes, which keep real time."""
        for message in self._guard_inbox.take():
            self._guard_says = message.data
            self._guard.hear(Instant(now.steady_s))
        for message in self._peer_inbox.take():
            self._peer_says = message.data
            self._peer.hear(Instant(now.steady_s))

    def clock_trouble(self, now: Instant) -> Status | None:
        """Return a trouble if `/clock` should run and does not."""
        if now.sim_s is None:
            return None
        reason = "/clock is not running: start or resume the simulator, or drop --sim-time"
        return _silence(self.clock, now, State.FAULT, reason)

    def guard_trouble(self, now: Instant) -> Status | None:
        """Return a trouble if the guard is missing."""
        reason = "the guard is silent: start `vistars guard` on the robot, or check the link"
        return _silence(self._guard, Instant(now.steady_s), State.FAULT, reason)

    def chain_trouble(self, now: Instant) -> Status | None:
        """Return a trouble if no steps come through, in the words of the process at fault."""
        no_view = "no view comes from the ingest node: check the camera, that node and the link"
        no_step = "a stage is silent: check that every node runs somewhere (--nodes), and the link"
        trouble = _silence(self.views, now, State.BLIND, no_view)
        trouble = trouble or _silence(self.steps, now, State.FAULT, no_step)
        if trouble and not self._peer.stale(Instant(now.steady_s)):
            word, _, reason = self._peer_says.partition(": ")
            state = next((state for state in State if state.value == word), State.FAULT)
            return Status(state, reason)
        return trouble


def _silence(watchdog: Watchdog, now: Instant, state: State, reason: str) -> Status | None:
    if not watchdog.stale(now):
        return None
    return Status(state if watchdog.ever_heard else State.STARTING, reason)
