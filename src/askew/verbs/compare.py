"""Run several methods on one table."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any, Unpack

import numpy as np

from askew.arrays import Flags, Ints
from askew.errors import AskewError
from askew.methods import registry
from askew.methods.found import Found
from askew.methods.judging import judge
from askew.methods.outcome import Outcome, Quota
from askew.methods.protocol import Method
from askew.reading import Reading
from askew.report import comparison, records
from askew.result import Result
from askew.rules.book import texts_of
from askew.table.dataset import Dataset
from askew.table.intervals import Every
from askew.table.layout import Limits, Names, Rules, Selection, resolve
from askew.table.loading import load
from askew.table.stated import Placeholders, Roles
from askew.verbs.scan import seed_of, using

SLOW_CELLS = 1_000_000  # Past this, the exact neighbour methods run only when asked for.


class Comparison:
    """What `compare` found. Print it for a summary."""

    def __init__(self, outcomes: Mapping[str, Outcome], truth: Flags | None) -> None:
        self._summary = comparison.summarise(outcomes, truth)
        self._outcomes, self._dataset = outcomes, next(iter(outcomes.values())).dataset
        self.results = {name: Result(Found(outcome)) for name, outcome in outcomes.items()}
        """Each method's result."""

    @property
    def counts(self) -> dict[str, int]:
        """How many rows each method flagged."""
        return dict(self._summary.counts)

    @property
    def only(self) -> dict[str, Ints]:
        """The positions of the rows that each method alone flagged, strangest first."""
        return {name: np.array(rows, np.int64) for name, rows in self._summary.only.items()}

    @property
    def overlap(self) -> Any:
        """A table of how many rows each pair of methods both flagged."""
        return self._table(self._summary.overlap)

    @property
    def metrics(self) -> Any:
        """With labels, a table of each method's precision, recall and average precision. Otherwise None."""
        return self._table(self._summary.metrics) if self._summary.metrics else None

    @property
    def advice(self) -> str:
        """Which method suits this table, and why."""
        return " ".join(self._summary.advice)

    def _table(self, rows: Mapping[str, Mapping[str, float]]) -> Any:
        columns = {key: np.array([row[key] for row in rows.values()]) for key in next(iter(rows.values()))}
        return records.frame({"method": np.array(list(rows), object), **columns}, self._dataset.is_pandas)

    def plot(self, kind: str | None = None, *, columns: Names = None, ax: Any = None) -> Any:
        """A Matplotlib figure: "scatter", a panel for each method; or "counts", which can take `ax`."""
        from askew.report.plots import contrast

        return contrast.plot(self._outcomes, kind, columns, ax)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML file that works offline."""
        from askew.report import page

        figures = {"What each method finds, and what it misses.": self.plot()}
        page.write("compare.html", path, self._dataset, figures, contrast=self._summary, verdict=self._summary.verdict)

    def _repr_html_(self) -> str:
        from askew.report import page

        lines = [
            (name, f"{count:,} flagged, {len(self._summary.only[name]):,} by it alone")
            for name, count in self.counts.items()
        ]
        return page.compact(self._summary.verdict, lines, self._summary.advice)

    def to_dict(self) -> dict[str, Any]:
        """The comparison as plain data, ready for JSON."""
        return {key: records.plain(value) for key, value in asdict(self._summary).items()}

    def __repr__(self) -> str:
        return comparison.render(self._summary)


def default_methods(dataset: Dataset) -> list[str]:
    small = dataset.rows * len(dataset.kinds) <= SLOW_CELLS
    return ["auto", "iqr", "zscore", "isolation-forest", "mahalanobis", *(["dbscan", "lof"] if small else [])]


def compare(
    data: Any,
    methods: Iterable[str | Method] | None = None,
    *,
    labels: Any = None,
    columns: Names = None,
    ignore: Names = None,
    given: Names = None,
    by: Names = None,
    time: str | bool | None = None,
    every: Every = None,
    calendar: str | None = None,
    limits: Limits | None = None,
    roles: Roles | None = None,
    placeholders: Placeholders | None = None,
    rules: Rules = None,
    top: int | None = None,
    contamination: float | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    **reading: Unpack[Reading],
) -> Comparison:
    """Scan with several methods, and see where they agree and which suits the table.

    Args:
        methods: Names, or methods with their settings. Unset: several of each family.
        labels: The true outliers: a column, which is then left out of the scan, or one value for each row.
            Of its two values, 1 or True marks an outlier; for any other pair, the rarer one does.

    The other arguments are those of `scan`. Methods that cannot use `given` leave those columns out.
    """
    quota, seed, stated = Quota(top, contamination), seed_of(random_state), texts_of(rules)
    with using(n_jobs):
        dataset = load(data, **reading)
        asked = (
            default_methods(dataset) if methods is None else [methods] if isinstance(methods, str | Method) else methods
        )
        chosen = list(dict.fromkeys(map(registry.resolve, asked)))
        if not chosen:
            raise AskewError("No methods were given. Name some, or leave methods unset.")
        label = resolve(dataset, labels) if isinstance(labels, str | int) else ()
        truth = None if labels is None else _truth(dataset if label else load(labels), label, dataset.rows)
        named = None if columns is None else [name for name in resolve(dataset, columns) if name not in label]
        left_out, outcomes = (*resolve(dataset, ignore), *label), {}
        for method in chosen:
            context = (left_out, given) if method.reads_labels else ((*left_out, *resolve(dataset, given)), None)
            alone = sum(other.name == method.name for other in chosen) == 1
            selection = Selection(
                named,
                *context,
                by,
                limits,
                time,
                roles=roles,
                placeholders=placeholders,
                rules=stated,
                every=every,
                calendar=calendar,
            )
            outcomes[method.name if alone else repr(method)] = judge(dataset, method, selection, quota, seed)
        return Comparison(outcomes, truth)


def _truth(source: Dataset, column: tuple[str, ...], rows: int) -> Flags:
    category = source.category(column[0] if column else next(iter(source.kinds)))
    if source.rows != rows or len(category.labels) != 2 or (category.codes < 0).any():
        raise AskewError(f"labels must give one of two values, such as 0 and 1, for each of the {rows:,} rows.")
    is_switch = set(category.labels) in ({"0", "1"}, {"False", "True"})
    marked: Flags = category.codes == (1 if is_switch else np.bincount(category.codes).argmin())
    return marked
