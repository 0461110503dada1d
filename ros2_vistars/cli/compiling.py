"""Tells the user when the wait is numba's."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event

_log = logging.getLogger(__name__)


class _Announcer(event.Listener):
    def __init__(self) -> None:
        self._said = False

    def on_start(self, _: event.Event) -> None:
        if not self._said:
            _log.info("compiling kernels, which takes a minute or so; later runs reuse them")
        self._said = True

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Say so, once, if a kernel is compiled in this block and not loaded from the cache."""
    with event.install_listener("numba:compile", _Announcer()):
        yield
