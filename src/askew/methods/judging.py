"""From a dataset to an outcome: by fitting, or with a model fitted before."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from askew import progress
from askew.errors import AskewError
from askew.methods import groups
from askew.methods.outcome import Outcome, Quota
from askew.methods.protocol import Method, Model, Scores
from askew.table import layout
from askew.table.dataset import Dataset, Kind
from askew.table.layout import Layout, Selection
from askew.table.table import Table


def arrange(source: layout.Columns, method: Method, selection: Selection) -> Layout:
    """The role of each column under this method."""
    if selection.given is not None and not method.reads_labels:
        raise AskewError(f"The {method.name} method cannot use given. Use the default method, or group with by.")
    selection = replace(selection, time=selection.time or method.reads_time)
    if selection.time and selection.given is not None:
        raise AskewError("A series is its own context, so given cannot be used with time. Leave one out, or use by.")
    return layout.choose(source, selection, method.reads_labels and not selection.time)


def judge(
    dataset: Dataset, method: Method, selection: Selection, quota: Quota, seed: int, onward: bool = False
) -> Outcome:
    """With `onward`, a series is not judged, but prepared to be continued."""
    source = layout.Columns(dataset)
    chosen = arrange(source, method, selection)
    table, impossible = layout.draw(source, chosen)
    progress.step(f"Scanning {dataset.rows:,} rows with {method.name}")
    model, scores = groups.fit_score(_over_time(method, table, onward) if chosen.time else method, table, seed)
    return Outcome(dataset, chosen, table, impossible, method, model, scores, quota)


def _over_time(method: Method, table: Table, onward: bool) -> Method:
    from askew.methods.series import continuation, detectors, model  # Tables are spared the series' kernels.

    model.require_length(table)
    return continuation.Onward(method) if onward else detectors.OverTime(method)


@dataclass(frozen=True)
class Fitted:
    """What it takes to judge more rows, without the dataset that was fitted."""

    method: Method
    model: Model
    layout: Layout
    kinds: Mapping[str, Kind]
    """The fitted dataset's columns, in order."""
    fixed_cut: float | None = None

    @classmethod
    def of(cls, outcome: Outcome) -> "Fitted":
        cut = outcome.cut if outcome.quota else outcome.fixed_cut
        return cls(outcome.method, outcome.model, outcome.layout, dict(outcome.dataset.kinds), cut)

    def judge(self, dataset: Dataset, scores: Scores | None = None) -> Outcome:
        """`dataset` has the columns that the layout uses. `scores` are its verdict, where that is known already."""
        table, impossible = layout.draw(layout.Columns(dataset), self.layout)
        model, scores = (self.model, scores) if scores else self.model.judge(table)
        return Outcome(dataset, self.layout, table, impossible, self.method, model, scores, Quota(), self.fixed_cut)

    def judge_in_order(self, dataset: Dataset) -> Outcome:
        """Columns are matched by position, as scikit-learn matches them. A series is judged against itself."""
        if self.layout.time:
            return judge(dataset, self.method, Selection(), Quota(), 0)
        return self.judge(dataset.renamed(list(self.kinds)))
