"""Judge new data against a baseline."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from askew import wording
from askew.arrays import Flags, ensure
from askew.baselines.drift import Profile
from askew.findings import Change, Findings
from askew.methods.judging import Fitted
from askew.methods.outcome import Outcome
from askew.table import matching
from askew.table.dataset import Dataset, Kind


@dataclass(frozen=True)
class Reference:
    """All that a baseline is."""

    fitted: Fitted
    profile: Profile
    is_named: bool
    """Whether the fitted columns had names."""

    @classmethod
    def of(cls, outcome: Outcome) -> "Reference":
        return cls(Fitted.of(outcome), Profile.of(outcome), outcome.dataset.is_named)

    def audit(self) -> None:
        fitted, layout = self.fitted, self.fitted.layout
        names = [*layout.numbers, *layout.categories]
        clock = [layout.time] if isinstance(layout.time, str) else []
        ensure({*names, *layout.by, *clock} <= fitted.kinds.keys() and len(names) == len(set(names)))
        ensure(all(fitted.kinds[name] in ("number", "time") for name in (*layout.numbers, *layout.limits)))
        fitted.model.audit(layout)
        self.profile.audit(layout)

    @cached_property
    def needed(self) -> dict[str, Kind]:
        return self.fitted.layout.needs(self.fitted.kinds)

    def matched(self, dataset: Dataset) -> Dataset:
        """Columns match by name. Where either side has no names, they match by position."""
        if not (dataset.is_named and (self.is_named or self.needed.keys() <= dataset.kinds.keys())):
            dataset = matching.by_position(dataset, list(self.fitted.kinds), list(self.needed))
        return matching.conformed(matching.by_name(dataset, self.needed), self.needed, "the baseline")

    def extras(self, dataset: Dataset) -> list[str]:
        extra = wording.listed(name for name in dataset.kinds if name not in self.fitted.kinds)
        return [f"Not in the baseline, so not judged: {extra}."] * bool(extra)

    def judge(self, dataset: Dataset, changes: list[Change] | None = None) -> "Checked":
        """`changes` are those of the whole, where `dataset` is a part."""
        return Checked(**vars(self.fitted.judge(self.matched(dataset))), reference=self, known=changes)


@dataclass(frozen=True)
class Checked(Outcome):
    reference: Reference = field(kw_only=True)
    known: list[Change] | None = field(kw_only=True)

    @cached_property
    def changes(self) -> list[Change]:
        profile = self.reference.profile
        return profile.changes(self, profile.news(self), self.table.rows) if self.known is None else self.known

    @cached_property
    def shown(self) -> Findings:
        """What is still odd with the changed cells left out."""
        hidden = {change.column: self._cells(change) for change in self.changes if change.labels != ("",)}
        if not self.count or not hidden:
            return self.findings
        table = replace(
            self.table,
            numbers=[
                np.where(hidden[name], np.nan, values) if name in hidden else values
                for name, values in zip(self.table.names, self.table.numbers, strict=True)
            ],
            categories=tuple(
                replace(one, codes=np.where(hidden.get(one.name, False), np.int32(-1), one.codes))
                for one in self.table.categories
            ),
        )
        model, scores = self.reference.fitted.model.judge(table)
        rest = Outcome(
            self.dataset, self.layout, table, self.impossible, self.method, model, scores, self.quota, self.fixed_cut
        )
        found = rest.explain(np.flatnonzero(rest.flags & self.flags))
        for name, cells in hidden.items():
            found = found.take((found.column != name) | ~cells[found.row])
        return found

    def _cells(self, change: Change) -> Flags:
        named = (one for one in self.table.categories if change.labels and one.name == change.column)
        if category := next(named, self.table.groups if change.groups else None):
            return category.recoded(change.labels or change.groups) >= 0
        return np.full(self.table.rows, not change.labels)

    def _series_hint(self) -> list[str]:
        return []

    @cached_property
    def notes(self) -> list[str]:
        return [*super().notes, *self.reference.extras(self.dataset)]
