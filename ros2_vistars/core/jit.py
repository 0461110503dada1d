"""numba's options, chosen once."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Everything in fastmath but `nnan` and `ninf`, which would delete the tests for unknown values.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"nsz", "arcp", "contract", "afn", "reassoc"},
    "error_model": "numpy",
    "nogil": True,
    "cache": True,
}
_INLINED: dict[str, Any] = {**_OPTIONS, "forceinline": True, "_nrt": False}


def kernel(function: _Function) -> _Function:
    """Compile on first use, and cache on disk.

    The cache misses edits to a callee in another file, so kernels that call each other share one.
    """
    return cast(_Function, numba.njit(**_OPTIONS)(function))


def inlined(function: _Function) -> _Function:
    """Compile a small helper that is folded into its callers. It cannot allocate arrays."""
    return cast(_Function, numba.njit(**_INLINED)(function))
