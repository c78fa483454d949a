"""Run many small jobs on several cores. They spend their time in Python, where threads would only take turns."""

import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from askew import progress
from askew.kernels import threads

T = TypeVar("T")
R = TypeVar("R")

JOBS_PER_PROCESS = 50  # Of a millisecond or more each. Fewer do not repay a fork.


def each(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`work(item)` for every item, in order. The work must have no side effects, and results that can be pickled.

    Workers are forked, since a fresh Python takes longer to start than such jobs last. That is safe only on Linux,
    and only while no other thread of Python's could hold a lock. Otherwise one core does the work.
    """
    count = min(threads.allowed(), threads.cores(), len(items) // JOBS_PER_PROCESS)
    if count < 2 or sys.platform != "linux" or threading.active_count() > 1:
        return [work(item) for item in items]
    import multiprocessing

    if multiprocessing.current_process().daemon:
        return [work(item) for item in items]
    context, results = multiprocessing.get_context("fork"), {0: work(items[0])}  # The first job loads the kernels.
    shares, workers = [range(1 + at, len(items), count) for at in range(count)], []
    try:
        for share in shares[1:]:
            receiver, sender = context.Pipe(duplex=False)
            worker = context.Process(target=_serve, args=(work, items, share, sender), daemon=True)
            # Python warns of the idle threads of Polars and BLAS, which the workers never wake.
            with sender, suppress(OSError), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                worker.start()
                workers.append((worker, receiver))
        for at in shares[0]:
            results[at] = work(items[at])
            progress.listener().advance(at / len(items))
        for _, receiver in workers:
            with receiver, suppress(EOFError, OSError):
                results |= receiver.recv()
    finally:
        for worker, _ in workers:
            worker.kill()
            worker.join()
    # What a worker failed to do is done here, where its error can be raised.
    return [results[at] if at in results else work(item) for at, item in enumerate(items)]


def _serve(work: Callable[[T], R], items: Sequence[T], share: range, sender: Any) -> None:
    with suppress(BaseException), threads.limit(1):
        sender.send({at: work(items[at]) for at in share})
