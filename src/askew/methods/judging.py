"""From a dataset to an outcome: by fitting, or with a model fitted before."""

from dataclasses import dataclass, replace

from askew import progress
from askew.errors import AskewError
from askew.methods import groups
from askew.methods.outcome import Outcome, Quota
from askew.methods.protocol import Method, Model
from askew.table import layout
from askew.table.dataset import Dataset
from askew.table.layout import Layout, Selection
from askew.table.table import Table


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


@dataclass(frozen=True)
class Fitted:
    """What it takes to judge more rows, without the dataset that was fitted."""

    method: Method
    model: Model
    layout: Layout
    names: list[str]

    @classmethod
    def of(cls, outcome: Outcome) -> "Fitted":
        return cls(outcome.method, outcome.model, outcome.layout, list(outcome.dataset.kinds))

    def judge(self, dataset: Dataset) -> Outcome:
        """Columns are matched by position, as scikit-learn matches them."""
        dataset = dataset.renamed(self.names)
        table, impossible = layout.draw(layout.Columns(dataset), self.layout)
        scores = self.model.score(table)
        return Outcome(dataset, self.layout, table, impossible, self.method, self.model, scores, Quota())
