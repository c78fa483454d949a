"""Keep freed memory for the length of a task.

Dask starts its workers with glibc told to give memory back at once. Every temporary array is then mapped and zeroed
afresh by the system, which takes longer than scoring does.
"""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

TRIM, MAP = -1, -3  # M_TRIM_THRESHOLD and M_MMAP_THRESHOLD of mallopt(3).
KEEPING = {TRIM: 128 * 1024**2, MAP: 32 * 1024**2}


@contextmanager
def keeping_memory() -> Iterator[None]:
    if "MALLOC_TRIM_THRESHOLD_" not in os.environ or platform.libc_ver()[0] != "glibc":
        yield
        return
    library, names = ctypes.CDLL(None), {TRIM: "MALLOC_TRIM_THRESHOLD_", MAP: "MALLOC_MMAP_THRESHOLD_"}
    for setting, value in KEEPING.items():
        library.mallopt(setting, value)
    try:
        yield
    finally:
        for setting, name in names.items():
            given = os.environ.get(name, "")
            library.mallopt(setting, int(given) if given.isdigit() else 128 * 1024)
