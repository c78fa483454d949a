"""The one way in which a function becomes a kernel.

Kernels release the GIL and never allocate: their callers pass outputs and scratch space. That spares them
reference counting, and makes them several times quicker to compile.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from askew import progress

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile on first call, and keep the machine code on disk if any cache folder is writable."""
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(F, numba.njit(**_OPTIONS)(function))


def helper(function: F) -> F:
    """A function that only kernels call, and that is inlined into them."""
    return cast(F, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        progress.listener().compiling()

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _Announcer())
