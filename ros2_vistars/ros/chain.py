"""The stages that run in this process, handing records straight to each other."""

import logging
import secrets
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from geometry_msgs.msg import TwistStamped

from ros2_vistars.config import Config
from ros2_vistars.core.errors import VistarsError
from ros2_vistars.core.records import Sensed, State, Status
from ros2_vistars.pipeline import WIRING, warm_up
from ros2_vistars.ros import names
from ros2_vistars.ros.board import Board, Key
from ros2_vistars.ros.convert import to_header, to_twist
from ros2_vistars.ros.desk import Desk
from ros2_vistars.ros.exchange import RecordInboxes
from ros2_vistars.ros.inbox import qos
from ros2_vistars.ros.stage_node import StageNode
from ros2_vistars.stages.guard.settings import GuardSettings
from ros2_vistars.stages.guard.watchdog import Instant

_LOG = logging.getLogger(__name__)
_FAILURE_HOLDS_S = 1.0
_HUNG_S = 1.0  # a step that took longer saw a world that has since moved on
_FIRST, _LAST = "view", WIRING[-1].gives
_COMPILING = Status(
    State.STARTING, "loading the kernels; compiling them, on the first run, takes a minute or more"
)


class Chain:
    """An exception in a stage costs that step, and is a fault for the next second."""

    def __init__(
        self, stages: Sequence[StageNode], desk: Desk | None, guard: GuardSettings
    ) -> None:
        self._hung_s = max(_HUNG_S, guard.timeout_s)
        self._stages = stages
        self._desk = desk
        self._board = Board()
        self._key = Key(secrets.randbits(48), 0, 0.0)
        self.remote = RecordInboxes(stages[0].node)
        last = stages[-1]
        self._requests = None
        if last.wire is WIRING[-1]:
            # A guard on another host may not have been told of shadow mode.
            topic = names.SHADOW if guard.shadow else names.REQUEST
            self._requests = last.node.create_publisher(TwistStamped, topic, qos())
        self._warming = threading.Thread()
        self._failure: Status | None = None
        self._failed_s = self._now_s = 0.0

    @property
    def compiling(self) -> Status | None:
        """The status while the kernels are not ready."""
        return _COMPILING if self._warming.is_alive() else None

    def warm_up(self, config: Config) -> None:
        """Load the kernels in the background, so that the status keeps coming."""

        def load() -> None:
            with self._contained("warm-up"):
                warm_up(config)

        self._warming = threading.Thread(target=load, daemon=True)
        self._warming.start()

    def failure(self, now: Instant) -> Status | None:
        """Return the fault, if something has just raised."""
        return self._failure if now.steady_s - self._failed_s < _FAILURE_HOLDS_S else None

    def match(self) -> None:
        """Subscribe to the records that are needed here and made elsewhere."""
        needed = {_FIRST, _LAST} if self._desk else set()
        needed = needed.union(*(stage.needs() for stage in self._stages))
        self.remote.want(needed - {"sensed", *(stage.wire.gives for stage in self._stages)})

    def advance(self, sensed: Sensed | None, now: Instant, frame: str) -> None:
        """Run each stage on the newest step that it can, then show the results."""
        self._now_s = now.steady_s
        if sensed:
            self._key = Key(self._key.run, self._key.number + 1, sensed.frame.stamp_s)
            self._board.put(self._key, "sensed", sensed)
        news = bool(sensed)
        with self._contained("the link to the other nodes"):
            for key, name, record in self.remote.take():
                self._board.put(key, name, record)
                news = True
        if not news or self.compiling:
            return
        for stage in self._stages:
            with self._contained(f"the {stage.wire.name} stage"):
                self._run(stage)
        with self._contained("publishing"):
            self._conclude(frame)

    def _run(self, stage: StageNode) -> None:
        desk = self._desk if "order" in stage.wire.takes else None
        if desk and (claimed := self._board.claim("desk, first", (_FIRST,))):
            desk.see(claimed[1][_FIRST])
        if claimed := self._board.claim(stage.wire.name, stage.takes):
            key, step = claimed
            record = stage.run(self._board, key, desk.brief(step) if desk else step)
            if desk and stage.wire.gives == "intent":
                desk.debrief(record)

    def _conclude(self, frame: str) -> None:
        if claimed := self._board.claim("the end", (_LAST,)):
            key, request = claimed[0], claimed[1][_LAST].request
            fresh = time.monotonic() - self._now_s < self._hung_s
            if self._requests and request is not None and fresh:
                self._requests.publish(to_twist(request, to_header(key.stamp_s, frame)))
            if self._desk:
                self._desk.finish_step(request)
        for stage in self._stages:
            stage.show(self._board, frame)

    @contextmanager
    def _contained(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            expected = isinstance(error, VistarsError)
            cause = str(error) if expected else f"{type(error).__name__}: {error}"
            failure = Status(State.FAULT, f"{what} failed: {' '.join(cause.split())[:300]}")
            if failure != self._failure and not expected:
                _LOG.exception("%s failed", what)
            self._failure, self._failed_s = failure, self._now_s
