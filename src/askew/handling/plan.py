"""Decide, cell by cell, what an action does."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from askew import wording
from askew.errors import AskewError, require_choice
from askew.methods.auto import placeholders
from askew.methods.outcome import Outcome
from askew.table.dataset import Dataset
from askew.table.layout import Layout

Action: TypeAlias = str | Mapping[str, str]
ACTIONS = ("drop", "clip", "blank", "replace", "repair", "flag", "keep")
CAUSES = ("entry", "measurement", "processing", "sampling", "natural", "experimental", "intentional", "unknown")
FREQUENT = 0.005  # A placeholder in this share of a column, and 5 rows, is how the table says "missing".


class Change(NamedTuple):
    row: int
    column: str | None
    action: str
    old: float | str | None
    new: float | str | None
    cause: str
    reason: str


@dataclass
class Plan:
    changes: list[Change] = field(default_factory=list)
    """A dropped row has one entry. A flag, or a keep that a person decided, changes no cell."""
    adds_flags: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def dropped(self) -> list[int]:
        return sorted({change.row for change in self.changes if change.action == "drop"})

    @property
    def edits(self) -> list[Change]:
        return [change for change in self.changes if change.action not in ("drop", "flag", "keep")]

    def settled(self) -> "Plan":
        """In row order, with one entry for a dropped row and none for its cells."""
        drops = {change.row: change for change in reversed(self.changes) if change.action == "drop"}
        kept = [change for change in self.changes if change.row not in drops]
        return Plan(sorted([*kept, *drops.values()], key=lambda change: change.row), self.adds_flags, self.notes)


def by_cause(action: Action) -> dict[str, str]:
    chosen = {"default": action} if isinstance(action, str) else action
    if not isinstance(chosen, Mapping):
        raise AskewError(
            f"action must be {wording.listed(ACTIONS, 'or', 9)}, or a mapping from causes to those, not {action!r}."
        )
    for cause, word in chosen.items():
        require_choice("cause", cause, (*CAUSES, "default"))
        require_choice("action", word, ACTIONS)
    return {cause: chosen.get(cause, chosen.get("default", "keep")) for cause in CAUSES}


class ColumnFacts(NamedTuple):
    placeholders: dict[float, bool]
    """Each with whether it is frequent."""
    is_integer: bool
    median: float


class Facts(dict[str, ColumnFacts]):
    """By column, each worked out when first asked for."""

    def __init__(self, dataset: Dataset, layout: Layout) -> None:
        self._dataset, self._limits = dataset, layout.limits

    def __missing__(self, name: str) -> ColumnFacts:
        values = self._dataset.numbers(name)
        ordered, least = np.sort(values[np.isfinite(values)]), max(5, FREQUENT * len(values))
        codes = {code: bool(np.count_nonzero(ordered == code) >= least) for code in placeholders.find(ordered)}
        low, high = self._limits.get(name, (-np.inf, np.inf))
        possible = ordered[(ordered >= low) & (ordered <= high) & ~np.isin(ordered, list(codes))]
        median = 2 * float(np.median(possible / 2)) if len(possible) else math.nan
        return self.setdefault(name, ColumnFacts(codes, self._dataset.is_integer(name), median))


class Treatment:
    """Turns one finding and an action into a change."""

    def __init__(self, outcome: Outcome, blanks_placeholders: bool = True, facts: Facts | None = None) -> None:
        self.blanks_placeholders = blanks_placeholders
        self.outcome, self.findings = outcome, outcome.findings
        self.reasons, self.narrow = outcome.reasons(self.findings), set[str]()
        self._facts = Facts(outcome.dataset, outcome.layout) if facts is None else facts

    def cause(self, at: int) -> str:
        return "processing" if self._is_placeholder(at) else str(self.findings.cause[at])

    def _is_placeholder(self, at: int) -> bool:
        found = self.findings
        if found.text[at] is not None or not self.blanks_placeholders:
            return False
        value = float(found.value[at])
        is_impossible_code = found.pattern[at] == "impossible" and placeholders.looks_like_one(value)
        return (
            found.pattern[at].startswith("placeholder")
            or is_impossible_code
            or value in self._facts[found.column[at]].placeholders
        )

    def change(self, at: int, action: str) -> Change | None:
        found = self.findings
        name, text, pattern = found.column[at], found.text[at], found.pattern[at]
        old, new = float(found.value[at]) if text is None else text, None
        impossible = pattern in ("impossible", "text among numbers")
        if action in ("flag", "drop"):
            is_frequent = (
                action == "drop" and self._is_placeholder(at) and self._facts[name].placeholders.get(old, False)
            )
            action = "blank" if is_frequent else action
        elif action == "keep" and not impossible:
            return None
        elif action in ("keep", "blank") or self._is_placeholder(at):
            action = "blank"
        else:
            new = found.suggested_text[at] if text is not None and action != "clip" else None
            new = self._number(at, action) if self.outcome.dataset.kinds[name] == "number" else new
            if (new is None and not impossible) or new == old:
                return None
            action = "blank" if new is None else action
        return Change(int(found.row[at]), name, action, old, new, self.cause(at), self.reasons[at])

    def _number(self, at: int, action: str) -> float | None:
        found = self.findings
        value, low, high = float(found.value[at]), float(found.low[at]), float(found.high[at])
        _, is_integer, median = self._facts[found.column[at]]
        lowest, highest = self.outcome.layout.limits.get(found.column[at], (-math.inf, math.inf))
        if action == "clip":
            low, high = max(low, lowest), min(high, highest)
            if is_integer and math.isfinite(low - high):
                low, high = (
                    (math.ceil(low), math.floor(high))
                    if math.ceil(low) <= math.floor(high)
                    else (round(low), round(low))
                )
            if found.low[at] == found.high[at]:
                self.narrow.add(found.column[at])
            new = min(max(value, low), high) if found.low[at] < found.high[at] else math.nan
        elif action == "repair":
            new = float(found.suggestion[at])
        else:
            new = (
                median
                if found.pattern[at] in ("impossible", "text among numbers")
                else min(max(float(found.expected[at]), lowest), highest)
            )
        if not math.isfinite(new) or not lowest <= new <= highest:
            return None
        rounded = (math.ceil(new) if new > value else math.floor(new)) if action == "clip" else round(new)
        return float(rounded) if is_integer else new

    def notes(self) -> list[str]:
        narrow = wording.listed(sorted(self.narrow))
        return [f"Not clipped: {narrow}, whose expected range has no width. Use the default method, or blank."] * bool(
            narrow
        )


def make_plan(outcome: Outcome, action: Action, blanks_placeholders: bool = True, facts: Facts | None = None) -> Plan:
    """`facts` are those of the whole, where the outcome is of a part."""
    actions, treatment = by_cause(action), Treatment(outcome, blanks_placeholders, facts)
    changes = (treatment.change(at, actions[treatment.cause(at)]) for at in range(len(treatment.findings)))
    return Plan([change for change in changes if change], "flag" in actions.values(), treatment.notes()).settled()
