"""Apply a person's review on top of a plan."""

import math
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from askew.errors import AskewError, require_choice
from askew.files import writing
from askew.files.reader import read_source
from askew.files.source import Log, Options
from askew.handling.plan import ACTIONS, CAUSES, Change, Plan
from askew.handling.treatment import Facts, Treatment
from askew.methods.outcome import Outcome


class Review(NamedTuple):
    log: Log
    entries: list[tuple[int, dict[str, Any]]]
    """Each with its line."""


def read_review(path: str | os.PathLike[str], origin: str, rows: int) -> Review:
    """A review of the data at `origin`, which has so many rows."""
    review = read_source(path, Options(day_first=True))
    frame, log = review.frame.rename(str.lower), review.log
    if not {"row", "action"} <= set(frame.columns):
        raise log.error("a review needs the columns row and action, and may have column, value and cause.")
    if "version" in frame.columns and set(frame["version"].drop_nulls()) - {writing.fingerprint(origin)}:
        raise log.error(
            f"it was made for another version of {Path(origin).name}. Scan the file again, and review that."
        )
    entries = frame.to_dicts()
    for column, strays, texts in log.strays:
        for row, text in zip(strays.tolist(), texts, strict=True):
            entries[row][column.lower()] = text
    lines = range(2, len(entries) + 2) if review.lines is None else review.lines.tolist()
    decided = [(line, entry) for line, entry in zip(lines, entries, strict=True) if entry["action"] is not None]
    for line, entry in decided:
        if not isinstance(row := entry["row"], int) or not 0 <= row < rows:
            raise log.error(f"on line {line}, row must be a position from 0 to {rows - 1}, not {row}.")
    return Review(log, decided)


def reviewed(outcome: Outcome, plan: Plan, review: Review, facts: Facts | None) -> Plan:
    """A decision on a cell overrules the plan for that cell; one with no column, for the whole row."""
    reviewer, decided, changes = _Reviewer(outcome, facts), set[tuple[int, str | None]](), []
    for line, entry in review.entries:
        try:
            if 0 <= (row := entry["row"] - int(outcome.dataset.position(0))) < outcome.dataset.rows:
                cell, made = reviewer.decide(row, entry)
                if cell in decided:
                    raise AskewError("an earlier line decides the same cell. Keep one of them.")
                decided.add(cell)
                changes += made
        except AskewError as error:
            raise review.log.error(f"on line {line}, {error}") from None
    rows_seen = {row for row, _ in decided}
    left = [
        change
        for change in plan.changes
        if not decided & {(change.row, change.column), (change.row, None)}
        and not (change.action == "drop" and change.row in rows_seen)
    ]
    return Plan.of(
        changes + left, plan.adds_flags or any(change.action == "flag" for change in changes), plan.notes
    ).settled()


class _Reviewer:
    def __init__(self, outcome: Outcome, facts: Facts | None) -> None:
        self.dataset, self.treatment = outcome.dataset, Treatment(outcome, facts=facts)
        self.found: dict[int, list[int]] = {}
        for at, row in enumerate(outcome.findings.row.tolist()):
            self.found.setdefault(row, []).append(at)

    def decide(self, row: int, entry: dict[str, Any]) -> tuple[tuple[int, str | None], list[Change]]:
        action, cause = str(entry["action"]).lower(), entry.get("cause")
        require_choice("action", action, (*ACTIONS, "fix"))
        if cause is not None:
            require_choice("cause", cause := str(cause).lower(), CAUSES)
        name = None if entry.get("column") is None else self.dataset.find(_unescaped(entry["column"]))
        assert self.dataset.source is not None
        old = None if name is None else self.dataset.source.frame[row, name]
        old = float(old) if isinstance(old, int | float) else None if old is None else str(old)
        # In a findings file, value is what the cell holds, and the new one goes in new_value.
        value = entry.get("new_value") if "reason" in entry or "new_value" in entry else entry.get("value")
        found = [at for at in self.found.get(row, ()) if name in (None, self.treatment.findings.column[at])]
        if value is not None and action in ("fix", "replace", "repair"):
            changes = [Change(row, name, "fix", old, self._typed(name, value), "unknown", "Reviewed.")]
        elif action in ("drop", "keep", "flag") or (action == "blank" and name):
            changes = [
                Change(
                    row, name, action, old, None, self.treatment.causes[found[0]] if found else "unknown", "Reviewed."
                )
            ]
        else:
            actions = np.full(len(found), "repair" if action == "fix" else action, object)
            changes = self.treatment.plan(np.array(found, np.int64), actions).changes
            if not changes:
                raise AskewError(
                    f"askew has no value with which to {action} that cell. Give one in value, with the action fix."
                )
        return (row, name), [change._replace(cause=cause or change.cause) for change in changes]

    def _typed(self, name: str | None, value: Any) -> float | str:
        if name is None or self.dataset.kinds[name] not in ("number", "text"):
            raise AskewError("a new value needs a column of numbers or text. Name one, or use blank or drop.")
        if self.dataset.kinds[name] == "text":
            return _unescaped(value)
        try:
            number = float(_unescaped(value))
        except ValueError:
            number = math.nan
        is_typed = self.dataset.source is not None and self.dataset.source.log.format in (
            "parquet",
            "arrow",
            "arrow stream",
        )
        if not math.isfinite(number) or (is_typed and self.dataset.is_integer(name) and not number.is_integer()):
            raise AskewError(f'"{value}" does not fit the number column {name}. Give a number of its kind.')
        return number


def _unescaped(value: object) -> str:
    return str(value).removeprefix("'")
