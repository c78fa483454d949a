"""Find the outliers in a table."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any, Unpack

import numpy as np

from askew.errors import AskewError, require_count
from askew.handling.provenance import Provenance
from askew.kernels import threads
from askew.methods import registry
from askew.methods.found import Found
from askew.methods.judging import judge
from askew.methods.outcome import Quota
from askew.methods.protocol import Method
from askew.result import Result
from askew.table.layout import Limits, Names, Selection
from askew.table.loading import Reading, is_dask, load


def scan(
    data: Any,
    method: str | Method = "auto",
    *,
    columns: Names = None,
    ignore: Names = None,
    given: Names = None,
    by: Names = None,
    time: str | bool | None = None,
    limits: Limits | None = None,
    top: int | None = None,
    contamination: float | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    scheduler: Any = None,
    **reading: Unpack[Reading],
) -> Result:
    """Find the odd rows of a table, and say why each is odd.

    Args:
        data: A path, folder or pattern; a pandas, Polars, Arrow or Dask table or series; an array; or a list.
            It is never changed. Large files are streamed.
        method: A method's name, or the method with its settings, such as `askew.IQR(k=3)`.
        columns: Judge only these columns.
        ignore: Leave these columns out altogether.
        given: Context: used to predict the other columns, and never judged itself.
        by: Judge each group on its own.
        time: Treat the rows as a series in this column's order. True: the row order, or a datetime index.
        limits: The possible values of some columns, as `{"weight": (30, 250)}`. Either end may be None.
        top: Flag this many of the highest scores, and any tied with them, instead of using the method's cut.
        contamination: The same, as a share of the rows.
        random_state: Seeds the methods that draw samples. None draws a new seed.
        n_jobs: Threads to use; None uses every core. Results do not depend on it.
        scheduler: The address of a Dask scheduler, or a client, to do the work on its cluster.
        **reading: For a path, the options of `askew.read`.

    Raises:
        AskewError: With the cause and the fix.
    """
    columns, ignore, given, by = (
        list(one) if isinstance(one, Iterator) else one for one in (columns, ignore, given, by)
    )
    selection, quota = Selection(columns, ignore, given, by, limits, time), Quota(top, contamination)
    options = vars(selection) | vars(quota) | {"random_state": (seed := seed_of(random_state)), **reading}
    provenance = Provenance.of(data, method, options)
    with using(n_jobs):
        found = examine(data, method, selection, quota, seed, scheduler, reading)
    return face(found, provenance)


def examine(
    data: Any,
    method: str | Method,
    selection: Selection,
    quota: Quota,
    seed: int,
    scheduler: Any,
    reading: Any,
    as_baseline: bool = False,
) -> Found:
    """Judge the data whole, or in parts where it is large or lies on a cluster."""
    chosen = registry.resolve(method)
    if may_be_in_parts(data, scheduler):
        from askew.partitions import judging, opening

        why = judging.why_unsplittable(chosen, selection, not as_baseline and (scheduler is not None or is_dask(data)))
        if parts := opening.in_parts(data, why, seed, scheduler, reading):
            return judging.scan(parts, chosen, selection, quota, seed)
    return Found(judge(load(data, **reading), chosen, selection, quota, seed, as_baseline))


def may_be_in_parts(data: Any, scheduler: Any) -> bool:
    """A quick test, which spares small inputs the import of all that serves large ones."""
    if not isinstance(data, str | os.PathLike):
        return scheduler is not None or is_dask(data)
    from askew.files import sizes

    return scheduler is not None or sizes.is_large(data)


def seed_of(random_state: int | None) -> int:
    if random_state is None:
        return int(np.random.default_rng().integers(2**32))
    require_count("random_state", random_state, least=0)
    return int(random_state)


def using(n_jobs: int | None) -> Any:
    if n_jobs is not None and (not isinstance(n_jobs, int | np.integer) or n_jobs == 0):
        raise AskewError(f"n_jobs must be a number of threads, or None for every core, not {n_jobs!r}.")
    return threads.limit(n_jobs)
