"""The one way in which a function becomes a kernel.

Kernels release the GIL and never allocate: their callers pass outputs and scratch space. That spares them
reference counting, and makes them several times quicker to compile.
"""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache

from askew import progress

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, but for two things."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import all that it can compile, SciPy too: half a second that loading does not need."""
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        """Numba would miss a change to a helper in another file, and the switch for bounds checks."""
        return super()._index_key(signature, codegen), _sources(), numba.config.BOUNDSCHECK


@cache
def _sources() -> int:
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


def kernel(function: F) -> F:
    """Compile on first call, and keep the machine code on disk if any cache folder is writable."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):
        compiled._cache = _Cache(function)
    return cast(F, compiled)


def helper(function: F) -> F:
    """A function that only kernels call, and that is inlined into them."""
    return cast(F, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        progress.listener().compiling()

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _Announcer())
