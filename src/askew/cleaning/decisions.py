"""Apply a person's review on top of a plan."""

import math
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from askew.cleaning.plan import CAUSES, Change, Plan
from askew.cleaning.provenance import Recorded
from askew.cleaning.treatment import Facts, Treatment
from askew.errors import AskewError, require_choice
from askew.files import respelling, reviews, spellings, versions
from askew.files.source import EXPORTED, Log, Recipe
from askew.files.writing import as_typed
from askew.methods.outcome import Outcome
from askew.table import matching

Entry = dict[str, str]
ROUNDING = 1e-3  # A spreadsheet saves a number as it shows it, so a review's copy of a value may be this far off.
_TYPED_FORMATS = ("parquet", "arrow", "arrow stream", *EXPORTED)


class Review(NamedTuple):
    log: Log
    entries: list[tuple[int, int, Entry]]
    """The decisions, each with its line and its row."""
    scan: Recorded | None
    """None if it was typed, or has format 1."""
    is_findings: bool
    """In a findings file, value is what the cell holds, and the new one goes in new_value."""
    decimal: str
    versions: frozenset[str] = frozenset()
    """Of the data that its lines were made for."""

    def check_version(self, version: str, name: str) -> None:
        if self.versions - {version}:
            raise self.log.error(f"it was made for another version of {name}. Scan it again, and review that.")

    def check_rows(self, rows: int) -> None:
        for line, row, entry in self.entries:
            if not 0 <= row < rows:
                shown = entry.get("row", "empty")
                raise self.log.error(f"on line {line}, row must be a position from 0 to {rows - 1}, not {shown}.")


def read_review(path: str | os.PathLike[str], origin: str | os.PathLike[str] | None) -> Review:
    """A review of the file at `origin`. With None, it is for the caller to check the version."""
    log, lines, names, decimal = reviews.read(Path(path))
    known, scans = ({entry[name].strip() for _, entry in lines if name in entry} for name in ("version", "scan"))
    if len(scans) > 1:
        raise log.error("its lines come from scans with different options. Apply each scan's review by itself.")
    try:
        scan = Recorded.parse(scans.pop()) if scans else None
    except AskewError as error:
        raise log.error(str(error)) from None
    decided = [(line, _position(entry), entry) for line, entry in lines if "action" in entry]
    review = Review(log, decided, scan, bool(names & {"reason", "new_value"}), decimal, frozenset(known))
    if known and origin is not None and versions.stamp(origin):
        review.check_version(versions.fingerprint(origin), Path(origin).name)
    return review


def _number(text: str) -> float:
    """A plain number with either decimal mark. NaN for anything else."""
    try:
        return float(text.replace(",", ".").replace("_", "?"))
    except ValueError:
        return math.nan


def _position(entry: Entry) -> int:
    """Pandas writes 40 as 40.0 in a column that has gaps. Anything else is out of range."""
    whole = re.fullmatch(r"([0-9]+)([.,]0)?", entry.get("row", "").strip())
    return int(whole[1]) if whole else -1


def reviewed(outcome: Outcome, plan: Plan, review: Review, facts: Facts | None) -> Plan:
    """A decision on a cell overrules the plan for that cell; one with no column, for the whole row."""
    reviewer, decided, changes = _Reviewer(outcome, review, facts), set[tuple[int, str | None]](), []
    for line, position, entry in review.entries:
        try:
            if 0 <= (row := position - int(outcome.dataset.origin.position(0))) < outcome.dataset.rows:
                name = reviewer.column(entry)
                if (row, name) in decided:
                    raise AskewError("an earlier line decides the same cell. Keep one of them.")
                decided.add((row, name))
                changes += [(name, change) for change in reviewer.decide(row, name, entry)]
        except AskewError as error:
            raise review.log.error(f"on line {line}, {error}") from None
    rows_seen = {row for row, _ in decided}
    own = [
        change
        for name, change in changes
        if name is not None or change.column is None or (change.row, change.column) not in decided
    ]
    left = [
        change
        for change in plan.changes
        if not decided & {(change.row, change.column), (change.row, None)}
        and not (change.action == "drop" and change.row in rows_seen)
    ]
    # Every piece and every file gets the flag columns, wherever the flagged rows lie.
    adds_flags = plan.adds_flags or any(entry["action"].strip().lower() == "flag" for *_, entry in review.entries)
    return replace(Plan.of(own + left, adds_flags, plan.notes), typed=reviewer.typed).settled()


class _Reviewer:
    def __init__(self, outcome: Outcome, review: Review, facts: Facts | None) -> None:
        assert outcome.dataset.origin.source is not None
        self._dataset, self._source, self._review = outcome.dataset, outcome.dataset.origin.source, review
        self._treatment = Treatment(outcome, facts=facts)
        self._found: dict[int, list[int]] = {}
        for at, row in enumerate(outcome.findings.row.tolist()):
            self._found.setdefault(row, []).append(at)
        self._strays = {
            (row, name): text
            for name, rows, texts in self._dataset.strays
            for row, text in zip(rows.tolist(), texts, strict=True)
        }
        self.typed: dict[tuple[int, str | None], str] = {}

    def column(self, entry: Entry) -> str | None:
        if "column" not in entry:
            return None
        name, names = as_typed(entry["column"]), list(self._dataset.kinds)
        if name in names:
            return name
        # A check names columns as its baseline does, and a spreadsheet may have taken a name for a number.
        matched = list(matching.by_name(self._dataset, [name]).kinds)
        alike = [own for own, new in zip(names, matched, strict=True) if new == name or _number(own) == _number(name)]
        return alike[0] if len(alike) == 1 else self._dataset.find(name)

    def decide(self, row: int, name: str | None, entry: Entry) -> list[Change]:
        action, cause = entry["action"].strip().lower(), entry.get("cause", "").strip().lower()
        require_choice("action", action, reviews.DECISIONS)
        require_choice("cause", cause or "unknown", CAUSES)
        old = None if name is None else self._held(row, name)
        value = entry.get("new_value" if self._review.is_findings else "value")
        if self._review.is_findings and (self._review.scan is None or (action == "fix" and value is None)):
            _check_value(entry, old)
        found = [at for at in self._found.get(row, ()) if name in (None, self._treatment.findings.column[at])]
        own = Change(
            row, name, action, old, None, self._treatment.causes[found[0]] if found else "unknown", "Reviewed."
        )
        if value is not None and action in ("fix", "replace", "repair"):
            changes = [own._replace(action="fix", new=self._new(row, name, as_typed(value), entry), cause="unknown")]
        elif action in ("drop", "keep", "flag") or (action == "blank" and name):
            changes = [own]
        elif name and self._review.scan and self._review.scan.check:
            changes = [own._replace(new=self._from_baseline(name, old, action, entry))]
        else:
            actions = np.full(len(found), "repair" if action == "fix" else action, object)
            changes = self._treatment.plan(np.array(found, np.int64), actions).changes
            if not changes and (action == "fix" or not found):
                raise _no_value(action)
            changes = changes or [own._replace(action="keep")]
        return [change._replace(cause=cause or change.cause) for change in changes]

    def _held(self, row: int, name: str) -> float | str | None:
        old = respelling.comparable(self._source.frame[name].slice(row, 1).alias(""))[0]
        if old is None:
            return self._strays.get((row, name))
        is_number = self._dataset.kinds[name] == "number" and not isinstance(old, str)
        return float(old) if is_number else str(old)

    def _from_baseline(self, name: str, old: float | str | None, action: str, entry: Entry) -> float | str:
        """A check's own values are in its findings. A scan of the file alone would give others."""
        if action in ("fix", "repair") and "suggested_text" in entry:
            return as_typed(entry["suggested_text"])
        low, high, expected, new = (_number(entry.get(key, "")) for key in ("low", "high", "expected", "suggestion"))
        if action == "clip":
            new = float(np.clip(old, low, high)) if isinstance(old, float) else math.nan
        elif action == "replace":
            new = expected
        if not math.isfinite(new) or self._dataset.kinds[name] != "number":
            raise _no_value(action)
        return float(round(new)) if self._dataset.is_integer(name) else new

    def _new(self, row: int, name: str | None, text: str, entry: Entry) -> float | str | None:
        """What a typed value means. Its text is kept in `typed`."""
        if name is None:
            raise AskewError("a new value needs a column. Name one, or use blank or drop.")
        found = self._treatment.findings
        suggested = [found.suggested_text[at] for at in self._found.get(row, ()) if found.column[at] == name]
        if self._dataset.kinds[name] == "time" and text in suggested:
            return text  # It is askew's own date, which takes the spelling of the cell.
        self.typed[row, name] = text
        column = self._source.frame[name]
        if self._dataset.kinds[name] != "number" or column.dtype == pl.Boolean or column.null_count() == len(column):
            return text
        if text == as_typed(entry.get("suggestion", "")) and math.isfinite(number := _number(text)):
            # It is askew's own number, which takes the spelling of the cell.
            del self.typed[row, name]
            return number
        recipe = self._source.log.recipes.get(name, Recipe("number"))._replace(kind="number")
        self.typed[row, name] = text = self._with_mark(text.strip(), recipe)
        new = respelling.read_cells([text], recipe)[0]
        if new is None and spellings.is_missing(text):
            return None
        if self._source.log.format in _TYPED_FORMATS:
            fits = new is not None and (float(new).is_integer() or not self._dataset.is_integer(name))
        else:
            is_known = any(text == stray for (_, column), stray in self._strays.items() if column == name)
            fits = is_known or any(map(str.isdigit, text))
        if not fits:
            raise AskewError(f'"{text}" does not fit the number column {name}. Give a number of its kind.')
        return text if new is None else float(new)

    def _with_mark(self, text: str, recipe: Recipe) -> str:
        """A number keeps its digits, but takes its column's decimal mark: with the other, it would be misread."""
        other = "," if recipe.decimal == "." else "."
        if not re.fullmatch(rf"[+-]?[0-9]*[{other}][0-9]+([eE][+-]?[0-9]+)?", text):
            return text
        may_be_thousands = re.fullmatch(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}", text)
        return text if may_be_thousands and other != self._review.decimal else text.replace(other, recipe.decimal)


def _check_value(entry: Entry, old: float | str | None) -> None:
    shown = _number(as_typed(entry.get("value", "")))
    if isinstance(old, float) and math.isfinite(shown) and not math.isclose(shown, old, rel_tol=ROUNDING):
        raise AskewError(
            f"value is {entry['value']}, but that cell holds {respelling.plain(old)}. A new value goes in new_value. "
            "If the review is of another sheet, give that sheet."
        )


def _no_value(action: str) -> AskewError:
    return AskewError(f"askew has no value with which to {action} that cell. Give one, with the action fix.")
