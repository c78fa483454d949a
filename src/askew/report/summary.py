"""An outcome boiled down to plain data, from which every other form is rendered."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from askew import wording
from askew.findings import IMPOSSIBLE, PLACEHOLDER, TEXT_AMONG_NUMBERS, Event
from askew.methods.outcome import Outcome

TOO_MANY = 0.1  # Past this share, flagged rows are not rare.
# The order in which causes are told, and the heading under which each stands.
SECTIONS = {
    "processing": "Likely errors",
    "entry": "Likely errors",
    "measurement": "Likely errors",
    "sampling": "Odd, cause unknown",
    "unknown": "Odd, cause unknown",
    "natural": "Rare, but probably real",
}


@dataclass(frozen=True)
class Group:
    """The flagged rows whose first findings are alike."""

    section: str
    cause: str
    pattern: str
    rows: int
    example_row: int
    example: str


@dataclass(frozen=True)
class Summary:
    verdict: str
    groups: list[Group]
    notes: list[str]
    events: list[Event]
    rows: int
    count: int


class Totals(NamedTuple):
    """Of the whole, where an outcome is only an excerpt."""

    rows: int
    flagged: int
    tallies: Mapping[tuple[str, str], int]


def summarise(outcome: Outcome, totals: Totals | None = None) -> Summary:
    findings, dataset = outcome.shown, outcome.dataset
    rows, count = totals[:2] if totals else (outcome.table.rows, outcome.count)
    leading = findings.leaders()
    if outcome.layout.time and not outcome.quota:
        # The events tell the rest.
        leading = leading[findings.take(leading).has(IMPOSSIBLE, TEXT_AMONG_NUMBERS, PLACEHOLDER)]
    members: dict[tuple[str, str], list[int]] = {}
    for at, cause, pattern in zip(leading.tolist(), findings.cause[leading], findings.pattern[leading], strict=True):
        members.setdefault((cause, pattern), []).append(at)
    examples = findings.take(np.array([found[0] for found in members.values()], np.int64))
    groups = [
        Group(
            SECTIONS["entry" if problem == IMPOSSIBLE else cause],
            cause,
            pattern,
            totals.tallies[cause, pattern] if totals else len(found),
            int(dataset.position(row)),
            f"{dataset.place(row)}: {reason}",
        )
        for ((cause, pattern), found), problem, row, reason in zip(
            members.items(), examples.problem, examples.row.tolist(), outcome.reasons(examples), strict=True
        )
    ]
    order = list(SECTIONS.values())
    groups.sort(key=lambda group: (order.index(group.section), -group.rows))
    notes = notes_on(outcome, rows, count)
    return Summary(_verdict(outcome, groups, rows, count), groups, notes, outcome.events, rows, count)


def notes_on(outcome: Outcome, rows: int, count: int) -> list[str]:
    notes = [change.note for change in outcome.changes]
    if count > max(TOO_MANY * rows, 3) and not (outcome.quota or outcome.changes):
        notes.append(
            f"{count / rows:.0%} of the rows are flagged: too many to call them rare. "
            "Either the data has a wider problem, or the method does not suit it."
        )
    return notes + outcome.notes


def effect_on_means(outcome: Outcome) -> str:
    """Whether leaving out the flagged rows would move any mean by 1% of itself and of its column's spread."""
    moved = []
    with np.errstate(all="ignore"):
        for name in (name for name in outcome.layout.numbers if name not in outcome.dates):
            values = outcome.dataset.numbers(name)
            present = np.isfinite(values)
            if len(rest := values[present & ~outcome.flags]):
                whole, without = float(values[present].mean()), float(rest.mean())
                if (change := abs(whole - without)) > 0.01 * max(abs(without), rest.std()):
                    moved.append(
                        (
                            -change / (rest.std() or 1.0),
                            f"{name} from {wording.number(whole, 4)} to {wording.number(without, 4)}",
                        )
                    )
    if not moved:
        return "These rows hardly change the means: leaving them out moves none by more than 1%."
    moves = wording.listed((text for _, text in sorted(moved)), most=4)
    return f"These rows change the means. Leaving them out moves {moves}."


def _verdict(outcome: Outcome, groups: list[Group], total: int, count: int) -> str:
    rows = wording.counted(total, "row")
    by = "" if outcome.method.name == "auto" else f" by {outcome.method.name}"
    events = sum(event.shape != "gap" for event in outcome.events)
    changed, others = outcome.changed_columns, sum(g.rows for g in groups)
    if changed and not events:
        verdict = (
            f"{others:,} of {rows} {'looks' if others == 1 else 'look'} odd"
            if others
            else f"nothing is unusual in {rows}"
        )
        sentence = (
            f"{wording.listed(changed, most=4)} {'have' if changed[1:] else 'has'} changed. Apart from that, {verdict}."
        )
        return f"{outcome.dataset.name}: {sentence}" if outcome.dataset.name else sentence
    if events and not outcome.quota:
        sentence = f"{wording.counted(events, 'event')} in {rows}{by and ','}{by}."
    elif not count:
        sentence = f"nothing unusual in {rows}{by and ','}{by}."
    elif outcome.quota:
        sentence = f"the {count:,} strangest of {rows}{by and ','}{by}."
    else:
        wrong = all(group.section == SECTIONS["entry"] for group in groups)
        sentence = f"{count:,} of {rows} {'looks' if count == 1 else 'look'} {'wrong' if wrong else 'odd'}{by}."
    name = outcome.dataset.name
    return f"{name}: {sentence}" if name else sentence[0].upper() + sentence[1:]
