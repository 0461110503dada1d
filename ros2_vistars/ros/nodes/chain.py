"""The stages that run in this process, handing records straight to each other."""

import ctypes
import gc
import logging
import secrets
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from geometry_msgs.msg import TwistStamped

from ros2_vistars.compiling.ahead import compiling_ahead
from ros2_vistars.config import Config
from ros2_vistars.core.errors import VistarsError
from ros2_vistars.core.faults import Fault, FaultKind
from ros2_vistars.core.records import Order, Sensed
from ros2_vistars.pipeline import warm_up
from ros2_vistars.ros import cdr, names
from ros2_vistars.ros.inbox import qos
from ros2_vistars.ros.nodes.exchange import OrderInbox, RecordInboxes
from ros2_vistars.ros.nodes.mission import MissionInterface
from ros2_vistars.ros.nodes.stage_node import StageNode
from ros2_vistars.ros.nodes.step_buffer import StepBuffer, StepKey
from ros2_vistars.ros.outputs.navigation import Setup
from ros2_vistars.stages.guard.settings import GuardSettings
from ros2_vistars.stages.guard.watchdog import Instant

_LOG = logging.getLogger(__name__)
_FAILURE_HOLDS_S = 1.0  # a stage's exception is shown as a fault for this long
_HUNG_S = 1.0  # a step that took longer saw a world that has since moved on
_LONGEST_CAUSE = 300  # characters of an exception's text
_FIRST = "view"
_LAST = "steering"


class Chain:
    """An exception in a stage costs that step, and is a fault for the next second."""

    def __init__(
        self, stages: Sequence[StageNode], mission: MissionInterface | None, guard: GuardSettings
    ) -> None:
        self._hung_s = max(_HUNG_S, guard.timeout_s)
        self._stages = stages
        self._mission = mission
        self._steps = StepBuffer()
        self._key = StepKey(secrets.randbits(48), 0, 0.0)
        self.remote = RecordInboxes(stages[0].node)
        needs_order = not mission and any("order" in stage.wire.takes for stage in stages)
        self._remote_order = OrderInbox(stages[0].node) if needs_order else None
        # A guard on another host may not have been told of shadow mode.
        topic = names.SHADOW if guard.shadow else names.REQUEST
        last = next((stage.node for stage in stages if stage.wire.gives == _LAST), None)
        self._requests = last.create_publisher(TwistStamped, topic, qos()) if last else None
        self._warming = threading.Thread()
        self._progress = Fault(FaultKind.LOADING)
        self._failure: Fault | None = None
        self._failed_s = self._now_s = 0.0

    @property
    def compiling(self) -> bool:
        """Whether the kernels are not yet ready."""
        return self._warming.is_alive()

    def warm_up(self, config: Config, parts: Collection[str]) -> None:
        """Load these parts' kernels in the background, so that the status keeps coming."""

        def show(percent: int) -> None:
            self._progress = Fault(FaultKind.COMPILING, (percent,))

        def load() -> None:
            with self._contained("warm-up"), compiling_ahead(parts, show):
                warm_up(config, parts)
            _release_memory()

        self._progress = Fault(FaultKind.LOADING)
        self._warming = threading.Thread(target=load, daemon=True)
        self._warming.start()

    def fault(self, now: Instant) -> Fault | None:
        """Return why the stages cannot be driven by: they are compiling, or one has just raised."""
        if self.compiling:
            return self._progress
        return self._failure if now.steady_s - self._failed_s < _FAILURE_HOLDS_S else None

    def match(self) -> None:
        """Subscribe to the records that are needed here and made elsewhere."""
        needed = {_FIRST, _LAST} if self._mission else set()
        needed = needed.union(*(stage.needs() for stage in self._stages))
        self.remote.want(needed - {"sensed", *(stage.wire.gives for stage in self._stages)})

    def advance(self, sensed: Sensed | None, now: Instant, setup: Setup) -> None:
        """Run each stage on the newest step that it can, then show the results."""
        self._now_s = now.steady_s
        if sensed:
            self._key = StepKey(self._key.run, self._key.number + 1, sensed.frame.stamp_s)
            self._steps.put(self._key, "sensed", sensed)
        news = bool(sensed)
        if self.remote.inboxes:
            with self._contained("the link to the other nodes"):
                for delivery in self.remote.take():
                    self._steps.put(*delivery)
                    news = True
        if not news or self.compiling:
            return
        for stage in self._stages:
            try:
                self._run(stage)
            except Exception as error:
                self._fail(f"the {stage.wire.name} stage", error)
        with self._contained("publishing"):
            self._conclude(setup)

    def _order(self) -> Order:
        if self._mission:
            return self._mission.executive.order
        return self._remote_order.latest() if self._remote_order else Order()

    def _run(self, stage: StageNode) -> None:
        mission = self._mission if stage.wire.name == "mission" else None
        if mission and (step := self._steps.claim("health", (_FIRST,))):
            mission.before_step(step.records[_FIRST])
        step = self._steps.claim(stage.wire.name, stage.takes)
        if step is None:
            return
        order = self._order() if "order" in stage.wire.takes else None
        if mission and order:
            if step.order_serials - {order.serial}:
                return  # the cue or the sighting was made under an earlier order
            mission.watch()
        stage.run(self._steps, step, order)

    def _conclude(self, setup: Setup) -> None:
        if step := self._steps.claim("requests", (_LAST,)):
            request = step.records[_LAST].request
            fresh = time.monotonic() - self._now_s < self._hung_s
            if self._requests and request is not None and fresh:
                self._requests.publish(cdr.twist(request, (step.key.stamp_s, setup.base_frame)))
            if self._mission:
                self._mission.after_step(step.records)
        for stage in self._stages:
            stage.show(self._steps, setup)

    @contextmanager
    def _contained(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._fail(what, error)

    def _fail(self, what: str, error: Exception) -> None:
        expected = isinstance(error, VistarsError)
        cause = str(error) if expected else f"{type(error).__name__}: {error}"
        failure = Fault(FaultKind.EXCEPTION, (what, " ".join(cause.split())[:_LONGEST_CAUSE]))
        if failure != self._failure and not expected:
            _LOG.error("%s failed", what, exc_info=error)
        self._failure, self._failed_s = failure, time.monotonic()


def _release_memory() -> None:
    """Give what the warm-up has freed back to the system, which glibc does only when asked."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
