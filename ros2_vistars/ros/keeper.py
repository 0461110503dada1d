"""Keeps a `vistars guard` process alive."""

import logging
import os
import select
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence

from ros2_vistars.config import Config

_LOG = logging.getLogger(__name__)
_START_S = 60.0
_HUNG_S = 1.5
_LEAVE_S = 3.0


def vistars(command: str, config: Config, sections: Sequence[str] | None = None) -> list[str]:
    """Return the command line of a child that has these settings, and ends with this process."""
    words = [sys.executable, "-m", "ros2_vistars", command, "--parent", str(os.getpid())]
    for name, value in config.overrides().items():
        if sections is None or name.partition(".")[0] in sections:
            words += ["--set", f"{name}={value}"]
    return words


def end_process(process: "subprocess.Popen[bytes]") -> None:
    """Ask a child to end, and insist if it does not."""
    process.terminate()
    try:
        process.wait(_LEAVE_S)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


class GuardKeeper:
    """Starts another guard when one dies, or when its pulse stops."""

    def __init__(
        self, config: Config, ros_args: Sequence[str], give_up: Callable[[], None]
    ) -> None:
        """`give_up` is called if the first guard cannot start at all."""
        self._command = vistars("guard", config, ("guard", "robot"))
        self._ros_args = ros_args
        self._hung_s = max(_HUNG_S, config.guard.timeout_s)
        self._give_up = give_up
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep)
        self.failed = False

    def __enter__(self) -> "GuardKeeper":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()

    def _keep(self) -> None:
        ever_ran = False
        while not self._closing.is_set():
            ran, status = self._run_one()
            ever_ran |= ran
            if self._closing.is_set():
                return
            if not ever_ran and status > 0:
                self.failed = True
                self._give_up()
                return
            _LOG.warning("the guard ended with status %d: starting another", status)
            self._closing.wait(0.0 if ran else 1.0)

    def _run_one(self) -> tuple[bool, int]:
        pulses, theirs = os.pipe()
        # In a session of its own, it outlives a signal to our whole group and stops the robot.
        guard = subprocess.Popen(
            [*self._command, "--pulse", str(theirs), *self._ros_args],
            stdin=subprocess.DEVNULL,
            pass_fds=[theirs],
            start_new_session=True,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        )
        os.close(theirs)
        ran, quiet_s, nap_s = False, 0.0, 0.05
        while not self._closing.is_set():
            quiet_s += nap_s
            if select.select([pulses], [], [], nap_s)[0]:
                if not os.read(pulses, 4096):
                    break
                ran, quiet_s = True, 0.0
            elif quiet_s > (self._hung_s if ran else _START_S):
                guard.kill()
                break
        if self._closing.is_set():
            end_process(guard)
        os.close(pulses)
        return ran, guard.wait()
