"""Keeps a `vistars guard` process alive, and stops the robot whenever it has none."""

import logging
import os
import select
import subprocess
import threading
from collections.abc import Sequence

from ros2_vistars.config import Config
from ros2_vistars.core.robot import STOP
from ros2_vistars.ros.children import end_process, vistars
from ros2_vistars.ros.guard.cmd_vel import CmdVelPublisher
from ros2_vistars.ros.session import Session

RIVAL_STATUS = 3  # a guard's exit status when an older guard has the wheels

_LOG = logging.getLogger(__name__)
_START_S = 60.0  # a guard that gives no first pulse in this time is replaced
_HUNG_S = 1.5  # and so is one whose pulse stops for this long
_POLL_S = 0.05  # between checks of the pulse
_RETRY_S = 1.0  # after a guard that could not even start


class GuardSupervisor:
    """Starts another guard when one dies, or when its pulse stops.

    A new guard takes over a second to start, so this thread sends the zeros in the meantime.
    """

    def __init__(self, session: Session, config: Config, ros_args: Sequence[str]) -> None:
        """The session is ended if the first guard cannot start, or finds a rival."""
        self._session = session
        self._node = session.publishing_node("_vistars_supervisor")
        self._command = vistars("guard", config, ("guard", "robot"))
        self._ros_args = ros_args
        self._hung_s = max(_HUNG_S, config.guard.timeout_s)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._supervise)
        self._wheels: CmdVelPublisher | None = None  # only while there is no guard
        self.failed = False

    def __enter__(self) -> "GuardSupervisor":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()

    def _supervise(self) -> None:
        ever_ran = False
        while not self._closing.is_set():
            try:
                ran, status = self._run_one()
            except OSError as error:
                _LOG.error("cannot start the guard: %s", error)
                ran, status = False, 1
            ever_ran |= ran
            if status == RIVAL_STATUS or (status > 0 and not ever_ran):
                self.failed = True
                self._session.end()
                return
            if (ran and status) or self._wheels:
                self._stand_in()
            if not self._closing.is_set():
                _LOG.warning("the guard ended with status %d: starting another", status)
                self._closing.wait(0.0 if ran else _RETRY_S)

    def _stand_in(self, wanted: bool = True) -> None:
        """Send zeros, or leave `cmd_vel` to a guard again.

        The base may be slow to find a new publisher, so this is repeated until a guard works.
        """
        try:
            if wanted and self._wheels:
                self._wheels.send(STOP, self._session.ros_time_s())
            elif wanted:
                self._wheels = CmdVelPublisher(self._node)
                self._wheels.send_last_zeros(self._session.ros_time_s())
            elif self._wheels:
                wheels, self._wheels = self._wheels, None
                wheels.close()
        except Exception:  # whatever it is, the next guard must still be started
            _LOG.exception("could not stop the robot: it rolls on until a new guard starts")

    def _run_one(self) -> tuple[bool, int]:
        """Run a guard until it ends. Return whether it had started work, and its exit status."""
        ours, theirs = os.pipe()
        with open(ours, "rb", buffering=0) as pulses:
            with open(theirs, "wb"):
                # In a session of its own, it outlives a signal to our group and stops the robot.
                guard = subprocess.Popen(
                    [*self._command, "--pulse", str(theirs), *self._ros_args],
                    stdin=subprocess.DEVNULL,
                    pass_fds=[theirs],
                    start_new_session=True,
                )
            ran, quiet_s = False, 0.0
            while not self._closing.is_set():
                quiet_s += _POLL_S
                if select.select([pulses], [], [], _POLL_S)[0]:
                    if not pulses.read(4096):
                        break
                    ran, quiet_s = True, 0.0
                elif quiet_s > (self._hung_s if ran else _START_S):
                    guard.kill()
                    break
                if self._wheels:
                    self._stand_in(wanted=not ran)
            if self._closing.is_set():
                end_process(guard)
        return ran, guard.wait()
