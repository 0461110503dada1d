"""numba's options, chosen once, and a cache of compiled kernels that can never stop a start."""

import fcntl
import functools
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Everything in fastmath but `nnan` and `ninf`, which would delete the tests for unknown values.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"nsz", "arcp", "contract", "afn", "reassoc"},
    "error_model": "numpy",
    "nogil": True,
    "no_cfunc_wrapper": True,  # nothing calls a kernel from C, so do not compile a way to
}
_INLINED: dict[str, Any] = {**_OPTIONS, "forceinline": True, "_nrt": False}

_log = logging.getLogger(__name__)


def kernel(function: _Function) -> _Function:
    """Compile on first use, and cache on disk.

    The cache misses edits to a callee in another file, so kernels that call each other share one.
    """
    return _cached(function, _OPTIONS)


def inlined(function: _Function) -> _Function:
    """Compile a small helper that is folded into its callers. It cannot allocate arrays."""
    return _cached(function, _INLINED)


def is_cached(compiled: Any) -> bool:
    """Return whether a kernel has a folder to be cached in."""
    return isinstance(compiled._cache, _ForgivingCache)


def _cached(function: _Function, options: dict[str, Any]) -> _Function:
    compiled: Any = numba.njit(**options)(function)
    try:
        compiled._cache = _ForgivingCache(function)  # what `cache=True` does with numba's own
    except RuntimeError:
        _warn_once("neither the installation nor the home folder can be written to")
    return cast(_Function, compiled)


class _ForgivingCache(FunctionCache):
    """Compiles anew where a power cut has spoilt a file, and carries on where the disk is full."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba's own method first loads its whole compiler, which costs 60 MB and half a second.
        rtsys.initialize(target_context)
        try:
            with self._locked():
                return self._load_overload(sig, target_context)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            with self._locked():
                super().save_overload(sig, data)
        except Exception as error:  # the index may still be damaged, if it could not be replaced
            folder = self.cache_path.partition("/ros2_vistars/")[0]
            _warn_once(f"cannot write under {folder} ({getattr(error, 'strerror', 'damaged')})")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Two processes that saved at once could file one's code under the other's signature."""
        with ExitStack() as stack:
            with suppress(OSError):  # some network file systems have no locks
                folder = os.open(self.cache_path, os.O_RDONLY)
                stack.callback(os.close, folder)
                fcntl.flock(folder, fcntl.LOCK_EX)
            yield


@functools.cache
def _warn_once(cause: str) -> None:
    _log.warning(
        "kernels will be compiled at every start, because %s: set NUMBA_CACHE_DIR to a folder "
        "that has room",
        cause,
    )
