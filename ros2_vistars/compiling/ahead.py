"""numba compiles one kernel at a time, so other processes fill its cache side by side."""

import json
import logging
import os
import selectors
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from numba.core import event

from ros2_vistars.compiling.kernel_list import Entry, read_entries
from ros2_vistars.core.jit import is_cached

OnProgress = Callable[[int], None]  # takes the per cent that is done

_LOG = logging.getLogger(__name__)
_MOST_WORKERS = 6  # with more, the longest kernel sets the time
_WORKER_BYTES = 700e6  # of the machine's memory, for each worker: twice what one takes
_LOGGED_STEP = 20  # per cent


@contextmanager
def compiling_ahead(
    parts: Collection[str] = (), on_progress: OnProgress | None = None
) -> Iterator[None]:
    """If this block meets a kernel that is not cached, say so, and compile these parts' kernels."""
    with event.install_listener("numba:compile", _FirstMiss(parts, on_progress)):
        yield


def compile_parts(parts: Collection[str], on_progress: OnProgress | None = None) -> None:
    """Fill the cache with the listed kernels of these parts."""
    by_module = defaultdict(list)  # one worker takes a whole module, whose kernels share helpers
    for entry in read_entries(parts):
        by_module[entry.module].append(entry)
    jobs = sorted(by_module.values(), key=lambda job: _size(job[0].module))
    total, done, logged = sum(_size(module) for module in by_module), 0, 0
    for job in _run(jobs):
        done += _size(job[0].module)
        percent = 100 * done // total
        if on_progress:
            on_progress(percent)
        if percent // _LOGGED_STEP > logged // _LOGGED_STEP:
            _LOG.info("compiled %d %%", logged := percent)


class _FirstMiss(event.Listener):
    def __init__(self, parts: Collection[str], on_progress: OnProgress | None) -> None:
        self._parts, self._on_progress = parts, on_progress
        self._missed = False

    def on_start(self, started: event.Event) -> None:
        if self._missed:
            return
        self._missed = True
        _LOG.info("compiling kernels, which takes about a minute on a PC; later runs reuse them")
        if self._on_progress:
            self._on_progress(0)
        if is_cached(started.data["dispatcher"]):
            with suppress(OSError):  # with no workers, this process compiles them all itself
                compile_parts(self._parts, self._on_progress)

    def on_end(self, _: event.Event) -> None:
        pass


def _size(module: str) -> int:
    """Return the length of a module's source, which stands for its time to compile."""
    path = Path(__file__).parents[2].joinpath(*module.split(".")).with_suffix(".py")
    return path.stat().st_size if path.exists() else 1


def _run(jobs: list[list[Entry]]) -> Iterator[list[Entry]]:
    """Hand out the jobs, last first, and yield each when it is done or its worker has died."""
    with ExitStack() as stack:
        busy = stack.enter_context(selectors.DefaultSelector())

        def give(worker: "subprocess.Popen[bytes]") -> None:
            assert worker.stdin and worker.stdout
            job = jobs.pop()
            worker.stdin.write(json.dumps(job).encode() + b"\n")
            busy.register(worker.stdout, selectors.EVENT_READ, (worker, job))

        for _ in range(min(_worker_count(), len(jobs))):
            worker = stack.enter_context(_start_worker())
            stack.callback(worker.kill)
            give(worker)
        while busy.get_map():
            for ready, _ in busy.select():
                (worker, job), is_alive = ready.data, os.read(ready.fd, 1024)
                busy.unregister(ready.fileobj)
                yield job
                if is_alive and jobs:
                    give(worker)


def _start_worker() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-m", "ros2_vistars.compiling.worker"],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
    )


def _worker_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    memory_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return max(1, min(cores or 1, int(memory_bytes / _WORKER_BYTES), _MOST_WORKERS))
