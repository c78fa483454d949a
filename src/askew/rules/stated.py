"""The rules that a user can state about one row: a condition, and that some columns decide another."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Self, TypeAlias

import numpy as np

from askew import wording
from askew.arrays import Array, Ints, ensure
from askew.checks.breaches import BROKEN_RULE, Breach, shown_cells
from askew.checks.rounding import Tolerance
from askew.findings import WHOLE_ROW, Findings, RuleCount
from askew.rules import syntax
from askew.table.dataset import Dataset, Kind

STATED = "stated"  # The kind of a rule that was not learnt.
_JOINT = "\x1f"  # Joins the labels of several columns.

Pairs: TypeAlias = Counter[tuple[str, str]]
"""Rows, by what they hold on each side of a dependency."""


@dataclass(frozen=True)
class Condition:
    text: str
    kinds: Mapping[str, Kind]
    """The columns that it reads."""
    tolerances: tuple[Tolerance, ...]

    @classmethod
    def fit(cls, text: str, tokens: list[syntax.Token], dataset: Dataset) -> Self:
        from askew.rules.evaluation import Evaluation

        if not (kinds := {name: dataset.kinds[name] for name in syntax.columns_in(tokens)}):
            raise syntax.fault(text, "it names no column. Put a name in \"double quotes\", and text in 'single' ones.")
        evaluation = Evaluation(text, tokens, kinds, dataset, None)
        evaluation.holds()
        return cls(text, kinds, tuple(evaluation.tolerances))

    def audit(self, kinds: Mapping[str, Kind]) -> None:
        ensure(self.kinds and self.kinds.items() <= kinds.items())
        ensure(set(syntax.columns_in(syntax.tokens_of(self.text, self.kinds))) == self.kinds.keys())
        for tolerance in self.tolerances:
            tolerance.audit()

    def test(self, dataset: Dataset) -> Breach:
        from askew.rules.evaluation import Evaluation

        evaluation = Evaluation(
            self.text, syntax.tokens_of(self.text, self.kinds), self.kinds, dataset, self.tolerances
        )
        holds = evaluation.holds()
        rows = np.flatnonzero(~holds.fill_null(True).to_numpy())
        count = RuleCount(self.text, STATED, holds.count(), len(rows))
        return Breach(count, tuple(self.kinds), rows, partial(self._explain, dataset, evaluation.sides))

    def _explain(self, dataset: Dataset, sides: Mapping[str, Array], rows: Ints) -> Findings:
        if len(self.kinds) == 1:
            remark = f"That breaks the rule {self.text}."
            return _on_cells(self.text, dataset, next(iter(self.kinds)), rows, [remark] * len(rows))
        cells = [shown_cells(dataset, name, rows) for name in self.kinds]
        cells += [[f"{side} = {wording.number(x, 12)}" for x in sums[rows].tolist()] for side, sums in sides.items()]
        remarks = [
            f"The row breaks the rule {self.text}: {wording.listed(values, most=20)}."
            for values in zip(*cells, strict=True)
        ]
        return _broken(self.text, rows, column=WHOLE_ROW, related=tuple(self.kinds), remark=remarks)


@dataclass(frozen=True)
class Dependency:
    """`keys -> column`."""

    text: str
    keys: tuple[str, ...]
    column: str
    usual: Mapping[str, str | None]
    """The value that most rows of each key have. None where two values tie, so that each row is in doubt."""

    def _sides(self, dataset: Dataset) -> tuple[list[tuple[str, str]], Ints, Ints]:
        """The distinct pairs; the rows that have no gap; and the pair of each of those."""
        categories = [dataset.category(name) for name in (*self.keys, self.column)]
        rows = np.flatnonzero(np.all([category.codes >= 0 for category in categories], axis=0))
        first = codes = np.zeros(len(rows), np.int64)
        for category in categories:
            joined = codes * len(category.labels) + category.codes[rows]
            _, first, codes = np.unique(joined, return_index=True, return_inverse=True)
        labels = [[one.labels[code] for code in one.codes[rows[first]].tolist()] for one in categories]
        return [(_JOINT.join(key), value) for *key, value in zip(*labels, strict=True)], rows, codes

    def pairs(self, dataset: Dataset) -> Pairs:
        pairs, _, codes = self._sides(dataset)
        return Counter(dict(zip(pairs, np.bincount(codes).tolist(), strict=True)))

    def learnt_from(self, pairs: Pairs) -> "Dependency":
        usual: dict[str, str | None] = {}
        most: dict[str, int] = {}
        for (key, value), count in pairs.most_common():
            if key not in most:
                usual[key], most[key] = value, count
            elif count == most[key]:
                usual[key] = None
        return Dependency(self.text, self.keys, self.column, usual)

    def test(self, dataset: Dataset) -> Breach:
        pairs, rows, codes = self._sides(dataset)
        is_known = np.array([key in self.usual for key, _ in pairs], np.bool_)
        is_broken = np.array([self.usual.get(key, value) != value for key, value in pairs], np.bool_)
        broken = rows[is_broken[codes]]

        def explain(some: Ints) -> Findings:
            keys = (pairs[code][0] for code in codes[np.searchsorted(rows, some)].tolist())
            return self._explain(dataset, some, [self.usual[key] for key in keys])

        count = RuleCount(self.text, STATED, int(is_known[codes].sum()), len(broken))
        return Breach(count, (*self.keys, self.column), broken, explain)

    def _explain(self, dataset: Dataset, rows: Ints, usual: list[str | None]) -> Findings:
        keys = list(map(wording.listed, zip(*(shown_cells(dataset, name, rows) for name in self.keys), strict=True)))
        outvoted = [
            f'That breaks the rule {self.text}: most rows with {key} have "{wording.shortened(value)}".'
            for key, value in zip(keys, usual, strict=True)
            if value is not None
        ]
        tied = [
            f"The row breaks the rule {self.text}: it has {own}, and the rows with {key} disagree."
            for key, own, value in zip(keys, shown_cells(dataset, self.column, rows), usual, strict=True)
            if value is None
        ]
        is_tied = np.array([value is None for value in usual], np.bool_)
        in_doubt = _broken(self.text, rows[is_tied], column=WHOLE_ROW, related=(*self.keys, self.column), remark=tied)
        return Findings.join([_on_cells(self.text, dataset, self.column, rows[~is_tied], outvoted), in_doubt])


def _broken(rule: str, rows: Ints, **told: object) -> Findings:
    return Findings.of(rows, problem=BROKEN_RULE, subject=rule, cause="entry", blame=np.inf, **told)


def _on_cells(rule: str, dataset: Dataset, name: str, rows: Ints, remarks: list[str]) -> Findings:
    """Findings on one column. An empty cell has nothing to change, so its row is named instead."""
    if dataset.kinds[name] in ("number", "time"):
        field, cells = "value", dataset.numbers(name)[rows]
        is_empty = np.isnan(cells)
    else:
        category = dataset.category(name)
        field, cells = "text", np.array([*category.labels, None], object)[category.codes[rows]]
        is_empty = category.codes[rows] < 0
    filled = _broken(rule, rows, column=name, remark=remarks, **{field: cells}).take(~is_empty)
    remark = f"The row breaks the rule {rule}: {name} is missing."
    return Findings.join([filled, _broken(rule, rows[is_empty], column=WHOLE_ROW, related=(name,), remark=remark)])
