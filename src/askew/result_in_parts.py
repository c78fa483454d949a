"""The face over what was found in data that comes in parts."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from askew.errors import require_count
from askew.handling import cleaning
from askew.handling.plan import Action
from askew.handling.provenance import Provenance
from askew.handling.treatment import Facts, make_plan
from askew.methods.dbscan import ROLES
from askew.methods.outcome import Outcome
from askew.partitions.cluster import Clustered
from askew.partitions.judging import Verdict
from askew.partitions.parts import Part
from askew.partitions.sampling import concatenated
from askew.report import records, text
from askew.report.summary import Summary, Totals, summarise
from askew.result import Result


class ResultInParts(Result):
    """For a Dask table, whatever has a line for each row or finding is a Dask table or series too.

    For files it is gathered when first asked for, by reading them again if need be.
    """

    def __init__(self, verdict: Verdict, provenance: Provenance | None = None) -> None:
        super().__init__(verdict.excerpt, provenance)
        self._verdict, parts = verdict, verdict.parts
        self._cluster = parts if isinstance(parts, Clustered) and parts.table is not None else None

    def _of_each(self, make: Callable[[Outcome], Any], aligned: bool = True) -> Any:
        work = partial(_made, make, self._verdict.placed)
        if self._cluster:
            return self._cluster.partitioned(work, make(self._outcome).iloc[:0], aligned)
        made = self._verdict.parts.fold("Reading again", partial(_listed, work), _chained) or []
        return np.concatenate(made) if isinstance(made[0], np.ndarray) else concatenated(made)

    @cached_property
    def is_outlier(self) -> Any:
        digest, flags = self._verdict.digest, partial(_by_row, "is_outlier")
        if self._cluster and not self._cluster.has_verdicts:
            return self._cluster.mask(partial(_made, flags, self._verdict.judge), flags(self._outcome).iloc[:0])
        if not digest.verdicts:
            return self._of_each(flags)
        return (
            np.concatenate([np.unpackbits(bits, count=digest.sizes[at]) for at, (bits, _) in digest.verdicts.items()])
            > 0
        )

    @cached_property
    def score(self) -> Any:
        kept = [scores for _, scores in self._verdict.digest.verdicts.values() if scores is not None]
        return np.concatenate(kept) if kept else self._of_each(partial(_by_row, "score"))

    @property
    def count(self) -> int:
        return self._verdict.digest.flagged

    @property
    def outliers(self) -> Any:
        return self._outcome.outliers() if self._is_at_hand else self._of_each(Outcome.outliers)

    @cached_property
    def findings(self) -> Any:
        if self._is_at_hand:
            return records.findings(self._outcome)
        found = self._of_each(records.findings, aligned=False)
        return found if self._cluster else found.sort("score", descending=True, maintain_order=True)

    @cached_property
    def details(self) -> Mapping[str, Any]:
        by_row = {
            name: self._of_each(partial(_by_row, name)) for name in self._outcome.scores.by_row if name != "group"
        }
        return {**self._outcome.model.details(self._outcome.scores), **by_row}

    def explain(self, row: int) -> str:
        require_count("row", row, least=0, most=self._rows - 1)
        verdict = self._verdict
        number = int(np.searchsorted(verdict.starts, row, "right")) - 1
        return text.explain(verdict.placed(verdict.parts.fetch(number)), int(row - verdict.starts[number]))

    def clean(self, action: Action) -> Any:
        self._plan(action)
        return self._of_each(partial(_cleaned, action, self._facts))

    def changes(self, action: Action) -> Any:
        self._plan(action)
        return self._of_each(partial(_changes, action, self._facts), aligned=False)

    def to_dict(self) -> dict[str, Any]:
        found = records.to_dict(self._outcome, self._summary, self._outcome.model.details(self._outcome.scores))
        cut = f"findings lists {self._outcome.count:,} of the {self.count:,} flagged rows, the strangest among them."
        return found | {"notes": found["notes"] + [cut] * (not self._verdict.is_complete)}

    @property
    def _is_at_hand(self) -> bool:
        return self._verdict.is_complete and not self._cluster

    @cached_property
    def _facts(self) -> Facts:
        return Facts(self._verdict.sample, self._outcome.layout)

    def _pieces(self) -> Iterator[Outcome]:
        return self._verdict.outcomes()

    @property
    def _rows(self) -> int:
        return int(self._verdict.starts[-1])

    @cached_property
    def _summary(self) -> Summary:
        return summarise(self._outcome, Totals(self._rows, self.count, self._verdict.digest.tallies))


def _made(make: Callable[[Outcome], Any], judge: Callable[[Part], Outcome], part: Part) -> Any:
    return make(judge(part))


def _listed(work: Callable[[Part], Any], part: Part) -> list[Any]:
    return [work(part)]


def _chained(lists: list[list[Any]]) -> list[Any]:
    return [item for items in lists for item in items]


def _by_row(name: str, outcome: Outcome) -> Any:
    values: Any = (
        outcome.flags if name == "is_outlier" else outcome.score if name == "score" else outcome.scores.by_row[name]
    )
    values = ROLES[values] if name == "roles" else values
    if not outcome.dataset.is_pandas:
        return values
    import pandas as pd

    return pd.Series(values, outcome.dataset.index, name=name)


def _cleaned(action: Action, facts: Facts, outcome: Outcome) -> Any:
    return cleaning.apply(outcome, make_plan(outcome, action, facts=facts))


def _changes(action: Action, facts: Facts, outcome: Outcome) -> Any:
    return records.frame(
        cleaning.log_columns(outcome, make_plan(outcome, action, facts=facts)), outcome.dataset.is_pandas
    )
