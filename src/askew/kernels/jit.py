"""The one way in which a function becomes a kernel.

Kernels release the GIL and never allocate: their callers pass outputs and scratch space. That spares them
reference counting, and makes them several times quicker to compile.
"""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event, serialize
from numba.core.caching import FunctionCache

from askew import progress

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, made quicker to load, alert to any change in a kernel, and unable to fail."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file: Any = _SealedFile(self._cache_file)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import all that it can compile, SciPy too: half a second that loading does not need."""
        try:
            return self._load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # The disk is full, or the index is damaged and cannot be replaced.
            super().save_overload(signature, compiled)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        """Numba would miss a change to a helper in another file, and the switch for bounds checks."""
        return super()._index_key(signature, codegen), _sources(), numba.config.BOUNDSCHECK


class _SealedFile:
    """Numba's file of machine code, with a checksum: damaged code would crash the process, or give wrong results."""

    def __init__(self, file: Any) -> None:
        self._file, self.flush = file, file.flush

    def save(self, key: Any, code: Any) -> None:
        data = serialize.dumps((key, code))
        self._file.save(key, (zlib.crc32(data), data))

    def load(self, key: Any) -> Any:
        if (sealed := self._file.load(key)) is None or zlib.crc32(sealed[1]) != sealed[0]:
            return None
        # A rebuilt index may point at a file that was left by another signature.
        saved_key, code = pickle.loads(sealed[1])
        return code if saved_key == key else None


@cache
def _sources() -> int:
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


def kernel(function: F) -> F:
    """Compile on first call, and keep the machine code on disk if any cache folder is writable."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError, OSError):  # There is no such folder.
        try:
            _use_own_cache(compiled, function)
        except AttributeError:
            compiled.enable_caching()
    return cast(F, compiled)


def _use_own_cache(compiled: Any, function: Callable[..., Any]) -> None:
    """Raises AttributeError if this Numba lacks a private part that `_Cache` builds on."""
    for owner, name in ((FunctionCache, "_load_overload"), (FunctionCache, "_index_key"), (compiled, "_cache")):
        getattr(owner, name)
    compiled._cache = _Cache(function)


def helper(function: F) -> F:
    """A function that only kernels call, and that is inlined into them."""
    return cast(F, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        progress.listener().compiling()

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _Announcer())
