"""Have Dask's workers keep some freed memory.

Dask starts them with glibc told to give memory back at once. Every temporary array is then mapped and zeroed afresh by
the system, which takes longer than scoring does.
"""

import ctypes
import os
import platform

from dask.distributed import WorkerPlugin

TRIM, MAP = -1, -3  # M_TRIM_THRESHOLD and M_MMAP_THRESHOLD of mallopt(3).
KEEPING = {TRIM: 128 * 1024**2, MAP: 32 * 1024**2}  # Bytes: room for the temporary arrays of one partition.


class KeepMemory(WorkerPlugin):  # type: ignore[misc]
    name, idempotent = "askew-keep-memory", True

    def setup(self, worker: object) -> None:
        if "MALLOC_TRIM_THRESHOLD_" in os.environ and platform.libc_ver()[0] == "glibc":
            for setting, value in KEEPING.items():
                ctypes.CDLL(None).mallopt(setting, value)
