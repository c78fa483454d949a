"""Keep the report of a panic in Rust off standard error, where askew gives its own message for the cause."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

_STANDARD_ERROR = 2
_REPORT = b"\nthread '"
_diverting = threading.Lock()


@contextmanager
def unreported() -> Iterator[None]:
    """Rust writes straight to the descriptor, so that is diverted. All else that came to it is passed on at the end."""
    with ExitStack() as stack:
        if _diverting.acquire(blocking=False):
            stack.callback(_diverting.release)
            with suppress(OSError):  # There may be no standard error, or no folder for temporary files.
                stack.enter_context(_diverted())
        yield


@contextmanager
def _diverted() -> Iterator[None]:
    with os.fdopen(os.dup(_STANDARD_ERROR), "wb") as real, tempfile.TemporaryFile() as held:
        os.dup2(held.fileno(), _STANDARD_ERROR)
        try:
            yield
        finally:
            os.dup2(real.fileno(), _STANDARD_ERROR)
            held.seek(0)
            real.write(held.read().partition(_REPORT)[0])
