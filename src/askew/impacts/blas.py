"""Keep linear algebra on one thread where the work is many small fits."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


@cache
def _controller() -> Any:
    """Finding the loaded libraries takes longer than a small fit does, so it is done once."""
    import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, which must be loaded to be found.

    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """BLAS threads spin while they wait for each other, which on a busy machine costs many times the work itself."""
    with _controller().limit(limits=1, user_api="blas"):
        yield
