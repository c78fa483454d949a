"""Decide, cell by cell, what an action does."""

from dataclasses import dataclass, field, replace

import numpy as np

from askew import wording
from askew.arrays import Array, Codes, Flags, Floats, Ints
from askew.checks import sentinels
from askew.checks.placeholders import Apart
from askew.cleaning.plan import Action, Plan, by_cause
from askew.findings import IMPOSSIBLE, PLACEHOLDER, UNREADABLE, WHOLE_ROW, Findings
from askew.methods.outcome import Outcome
from askew.table import angles
from askew.table.dataset import Dataset
from askew.table.layout import Columns, Layout, every_role
from askew.table.limits import OPEN
from askew.table.table import Role

FREQUENT, FREQUENT_ROWS = (
    0.005,
    5,
)  # A placeholder in this share of a column, and so many rows, is how the table says "missing".


@dataclass(frozen=True)
class Facts:
    """What cleaning needs to know of whole columns."""

    dataset: Dataset
    layout: Layout
    _codes: dict[str, list[float]] = field(default_factory=dict)

    def placeholders(self, name: str) -> list[float]:
        """For a method that does not tell them from extreme values."""
        if name in self.layout.placeholders:
            return [code for code in self.layout.placeholders[name] if not isinstance(code, str)]
        if name not in self._codes:
            values = self.dataset.numbers(name)
            self._codes[name] = list(Apart.of(values, np.sort(values[np.isfinite(values)]), self._labels).codes)
        return self._codes[name]

    def _labels(self) -> list[Codes]:
        roles = every_role(self.dataset, self.layout)
        return [self.dataset.category(name).codes for name, role in roles.items() if role in (Role.LABEL, Role.KEY)]

    def is_frequent(self, name: str, code: float | str) -> bool:
        count = np.count_nonzero(Columns(self.dataset).holding(name, code))
        return bool(count >= max(FREQUENT_ROWS, FREQUENT * self.dataset.rows))

    def median(self, name: str) -> float:
        values, (low, high) = self.dataset.numbers(name), self.layout.limits.get(name, OPEN)
        possible = np.isfinite(values) & (values >= low) & (values <= high) & ~np.isin(values, self.placeholders(name))
        return 2 * float(np.median(values[possible] / 2)) if possible.any() else np.nan


class Treatment:
    """Turns findings and actions into changes. `facts` are those of the whole, where the outcome is of a part."""

    def __init__(self, outcome: Outcome, blanks_placeholders: bool = True, facts: Facts | None = None) -> None:
        self._outcome, self._facts = outcome, facts or Facts(outcome.dataset, outcome.layout)
        self.findings = found = outcome.findings
        self._is_text = np.not_equal(found.text, np.array(None))
        self._is_stray = found.has(*UNREADABLE)
        self._impossible = found.has(IMPOSSIBLE, *UNREADABLE)
        self._is_bound = np.zeros(len(found), np.bool_)
        for name, rows in outcome.dataset.bounds.items():
            self._is_bound |= (found.column == name) & np.isin(found.row, rows)
        self._coded, self._frequent = np.zeros((2, len(found)), np.bool_)
        if blanks_placeholders:
            self._coded = self._placeholders()
        held = np.where(self._is_text, found.text, found.value) if self._coded.any() else found.value
        for name, code in set(zip(found.column[self._coded].tolist(), held[self._coded].tolist(), strict=True)):
            if self._facts.is_frequent(name, code):
                self._frequent |= self._coded & (found.column == name) & (held == code)
        self.causes = np.where(self._coded, "processing", found.cause)

    def _placeholders(self) -> Flags:
        found = self.findings
        is_code = found.has(PLACEHOLDER)
        # Every placeholder is whole or ends in nines, so most values need no closer look.
        fraction = np.abs(np.where(np.isfinite(found.value) & ~self._is_text, found.value, 0.5)) % 1
        may_be_nines = np.isin(np.round(1 - fraction, 7), [float(f"1e-{places}") for places in range(1, 7)])
        suspects = np.flatnonzero((fraction == 0) | may_be_nines)
        for at in suspects[self._impossible[suspects]]:
            is_stated = found.column[at] in self._outcome.layout.placeholders
            is_code[at] = not is_stated and sentinels.looks_like_one(found.value[at])
        if not self._outcome.method.finds_placeholders:
            for name in set(found.column[suspects].tolist()):
                own = suspects[found.column[suspects] == name]
                is_code[own] |= np.isin(found.value[own], self._facts.placeholders(name))
        return is_code

    def plan(self, at: Ints, actions: Array) -> Plan:
        """For some findings, each with its action. Those that the action would leave as they are have no entry."""
        found, impossible, is_text = self.findings.take(at), self._impossible[at], self._is_text[at]
        marks = (actions == "flag") | (actions == "drop")
        # A bound, such as <0.5, says all that is known of its value. A finding on a whole row has no cell to change.
        has_no_cell = np.equal(found.column, np.array(WHOLE_ROW))
        left = (actions == "keep") | ((self._is_bound[at] | has_no_cell) & ~marks)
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
                if ((actions[own] == "clip") & (found.low[own] == found.high[own])).any():
                    narrow.append(name)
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
            notes=(f"{note} Use the default method, or blank.",) if narrow else (),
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
        if name in self._outcome.layout.circles:
            new = np.where(np.isfinite(low + high), angles.clipped(found.value, low, high), np.nan)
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
