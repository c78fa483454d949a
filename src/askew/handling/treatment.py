"""Decide, cell by cell, what an action does."""

from dataclasses import dataclass, field, replace

import numpy as np

from askew import wording
from askew.arrays import Array, Flags, Floats, Ints
from askew.findings import Findings
from askew.handling.plan import Action, Plan, by_cause
from askew.methods.auto import placeholders
from askew.methods.outcome import Outcome
from askew.table.dataset import Dataset
from askew.table.layout import OPEN, Layout

FREQUENT = 0.005  # A placeholder in this share of a column, and 5 rows, is how the table says "missing".


@dataclass(frozen=True)
class Facts:
    """What cleaning needs to know of whole columns."""

    dataset: Dataset
    layout: Layout
    _codes: dict[str, dict[float, bool]] = field(default_factory=dict)

    def placeholders(self, name: str) -> dict[float, bool]:
        """Each with whether it is frequent."""
        if name not in self._codes:
            values = self.dataset.numbers(name)
            ordered, least = np.sort(values[np.isfinite(values)]), max(5, FREQUENT * len(values))
            self._codes[name] = {code: bool((ordered == code).sum() >= least) for code in placeholders.find(ordered)}
        return self._codes[name]

    def median(self, name: str) -> float:
        values, (low, high) = self.dataset.numbers(name), self.layout.limits.get(name, OPEN)
        possible = (
            np.isfinite(values) & (values >= low) & (values <= high) & ~np.isin(values, list(self.placeholders(name)))
        )
        return 2 * float(np.median(values[possible] / 2)) if possible.any() else np.nan


class Treatment:
    """Turns findings and actions into changes. `facts` are those of the whole, where the outcome is of a part."""

    def __init__(self, outcome: Outcome, blanks_placeholders: bool = True, facts: Facts | None = None) -> None:
        self._outcome, self._facts = outcome, facts or Facts(outcome.dataset, outcome.layout)
        self.findings = found = outcome.findings
        self._is_text = np.not_equal(found.text, np.array(None))
        self._is_stray = found.pattern == "text among numbers"
        self._impossible = (found.pattern == "impossible") | self._is_stray
        self._is_bound = np.zeros(len(found), np.bool_)
        for name, rows in outcome.dataset.bounds.items():
            self._is_bound |= (found.column == name) & np.isin(found.row, rows)
        self._coded, self._frequent = np.zeros((2, len(found)), np.bool_)
        if blanks_placeholders:
            self._find_placeholders()
        self.causes = np.where(self._coded, "processing", found.cause)

    def _find_placeholders(self) -> None:
        found, numbers = self.findings, np.isfinite(self.findings.value) & ~self._is_text
        for pattern in (pattern for pattern in set(found.pattern.tolist()) if pattern.startswith("placeholder")):
            self._coded |= found.pattern == pattern
        # Every placeholder is whole or ends in nines, so most columns need not be searched.
        fraction = np.abs(np.where(numbers, found.value, 0.5)) % 1
        may_be_nines = np.isin(np.round(1 - fraction, 7), [float(f"1e-{places}") for places in range(1, 7)])
        nines = [at for at in np.flatnonzero(may_be_nines) if placeholders.looks_like_one(found.value[at])]
        suspects = np.union1d(np.flatnonzero(fraction == 0), np.array(nines, np.int64))
        for at in suspects[self._impossible[suspects]]:
            self._coded[at] |= placeholders.looks_like_one(found.value[at])
        for name in set(found.column[suspects].tolist()):
            own, codes = suspects[found.column[suspects] == name], self._facts.placeholders(name)
            self._coded[own] |= np.isin(found.value[own], list(codes))
            self._frequent[own] = np.isin(found.value[own], [code for code in codes if codes[code]])

    def plan(self, at: Ints, actions: Array) -> Plan:
        """For some findings, each with its action. Those that the action would leave as they are have no entry."""
        found, impossible, is_text = self.findings.take(at), self._impossible[at], self._is_text[at]
        marks = (actions == "flag") | (actions == "drop")
        # A bound, such as <0.5, says all that is known of its value.
        left = (actions == "keep") | (self._is_bound[at] & ~marks)
        blank = np.where(
            marks,
            (actions == "drop") & self._frequent[at] & ~self._is_bound[at],
            (actions == "blank") | self._coded[at],
        )
        valued, narrow = ~(left | marks | blank), []
        old = np.where(is_text, found.text, found.value)
        new = np.where(valued & (actions != "clip"), found.suggested_text, np.array(None))
        for name in sorted(set(found.column[valued].tolist())):
            if self._outcome.dataset.kinds[name] == "number":
                own = np.flatnonzero(valued & (found.column == name))
                numbers = self._numbers(name, found.take(own), actions[own], impossible[own])
                new[own] = np.where(np.isnan(numbers), np.array(None), numbers)
                narrow += [name] * bool(((actions[own] == "clip") & (found.low[own] == found.high[own])).any())
        lacking = valued & np.equal(new, np.array(None))
        # An impossible number is blanked for want of a better value. Text may mean something, so it stays.
        left |= (lacking & (~impossible | self._is_stray[at])) | (valued & (new == old))
        note = f"Not clipped: {wording.listed(narrow)}, whose expected range has no width."
        return Plan(
            found.row,
            found.column,
            np.where(blank | lacking, "blank", actions),
            old,
            new,
            self.causes[at],
            lambda some: self._outcome.reasons(found.take(some)),
            notes=(f"{note} Use the default method, or blank.",) * bool(narrow),
        ).take(np.flatnonzero(~left))

    def _numbers(self, name: str, found: Findings, actions: Array, impossible: Flags) -> Floats:
        """The new values of some cells of one column. NaN where there is none."""
        (lowest, highest), is_integer = (
            self._outcome.layout.limits.get(name, OPEN),
            self._facts.dataset.is_integer(name),
        )
        low, high = np.maximum(found.low, lowest), np.minimum(found.high, highest)
        if is_integer:
            holds_one = np.ceil(low) <= np.floor(high)
            low, high = np.where(holds_one, [np.ceil(low), np.floor(high)], np.rint(low))
        new = np.where(found.low < found.high, found.value.clip(low, high), np.nan)
        new = np.where(
            actions == "clip",
            new,
            np.where(actions == "repair", found.suggestion, found.expected.clip(lowest, highest)),
        )
        if (unknown := impossible & (actions == "replace")).any():
            new[unknown] = self._facts.median(name)
        new = np.rint(new) + 0.0 if is_integer else new
        return np.where(np.isfinite(new) & (new >= lowest) & (new <= highest), new, np.nan)


def make_plan(outcome: Outcome, action: Action, blanks_placeholders: bool = True, facts: Facts | None = None) -> Plan:
    chosen, treatment = by_cause(action), Treatment(outcome, blanks_placeholders, facts)
    actions = np.array([chosen[cause] for cause in treatment.causes.tolist()], object)
    return replace(treatment.plan(np.arange(len(actions)), actions), adds_flags="flag" in chosen.values()).settled()
