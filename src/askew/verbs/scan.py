"""Find the outliers in a table."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from askew import progress
from askew.errors import AskewError, require_count
from askew.kernels import threads
from askew.methods import groups, registry
from askew.methods.outcome import Outcome, Quota
from askew.methods.protocol import Method
from askew.result import Result
from askew.table import layout
from askew.table.dataset import Dataset, Reading, load
from askew.table.layout import Limits, Names, Selection
from askew.table.table import Table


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
    **reading: Unpack[Reading],
) -> Result:
    """Find the odd rows of a table, and say why each is odd.

    Args:
        data: A path; a pandas, Polars or Arrow table or series; an array; or a list. It is never changed.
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
        **reading: For a path, the options of `askew.read`.

    Raises:
        AskewError: With the cause and the fix.
    """
    chosen, quota, seed = registry.resolve(method), Quota(top, contamination), seed_of(random_state)
    with using(n_jobs):
        return Result(
            judge(load(data, **reading), chosen, Selection(columns, ignore, given, by, limits, time), quota, seed)
        )


def judge(dataset: Dataset, method: Method, selection: Selection, quota: Quota, seed: int) -> Outcome:
    if selection.given is not None and not method.uses_categories:
        raise AskewError(f"The {method.name} method cannot use given. Use the default method, or group with by.")
    selection = replace(selection, time=selection.time or method.reads_time)
    if selection.time and selection.given is not None:
        raise AskewError("A series is its own context, so given cannot be used with time. Leave one out, or use by.")
    source = layout.Columns(dataset)
    chosen = layout.choose(source, selection, method.uses_categories and not selection.time)
    table, impossible = layout.draw(source, chosen)
    progress.step(f"Scanning {dataset.rows:,} rows with {method.name}")
    model, scores = groups.fit_score(_over_time(method, table) if chosen.time else method, table, seed)
    return Outcome(dataset, chosen, table, impossible, method, model, scores, quota)


def _over_time(method: Method, table: Table) -> Method:
    from askew.methods.series import detectors, model  # Tables are spared the series' kernels.

    model.require_length(table)
    return detectors.OverTime(method)


def seed_of(random_state: int | None) -> int:
    if random_state is None:
        return int(np.random.default_rng().integers(2**32))
    require_count("random_state", random_state, least=0)
    return int(random_state)


def using(n_jobs: int | None) -> Any:
    if n_jobs is not None and (not isinstance(n_jobs, int | np.integer) or n_jobs == 0):
        raise AskewError(f"n_jobs must be a number of threads, or None for every core, not {n_jobs!r}.")
    return threads.limit(n_jobs)
