"""What a command does when it is told to end: by Ctrl-C, by `kill`, or by a closed terminal."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def exit_status(number: int) -> int:
    """Return the status with which a shell reports an end by this signal."""
    return 128 + number


@contextmanager
def exiting_cleanly() -> Iterator[None]:
    """End by an exception, so that drafts and temporary files are removed on the way out."""

    def leave(number: int) -> NoReturn:
        if number == signal.SIGINT:
            raise KeyboardInterrupt
        sys.exit(exit_status(number))

    with _handling(leave):
        try:
            yield
        except SystemError as error:  # numba wraps what a signal raises while a kernel returns
            cause: BaseException | None = error
            while isinstance(cause, SystemError):
                cause = cause.__cause__
            if isinstance(cause, KeyboardInterrupt | SystemExit):
                raise cause from None
            raise


@contextmanager
def deferring_signals() -> Iterator[list[int]]:
    """Only list the signals that arrive, so that none lands in the middle of a step or a save."""
    received: list[int] = []
    with _handling(received.append):
        yield received


@contextmanager
def _handling(handle: Callable[[int], object]) -> Iterator[None]:
    under_nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    numbers = [number for number in _ENDINGS if not (under_nohup and number == signal.SIGHUP)]
    before = {n: signal.signal(n, lambda number, _: handle(number)) for n in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
