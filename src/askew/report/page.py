"""One HTML file that works offline, and the compact form for a notebook."""

import base64
import os
from collections.abc import Mapping
from functools import cache
from typing import Any

import jinja2
import numpy as np

from askew import wording
from askew.arrays import Floats
from askew.cleaning.plan import CAUSES
from askew.files import writing
from askew.methods.outcome import Outcome
from askew.report import summary as summaries
from askew.report.summary import Summary
from askew.table.dataset import Dataset, label
from askew.table.layout import MEASURED, every_role
from askew.table.roles import EXACT

MOST_SHOWN = 1_000  # Findings in the table.
MOST_DECIDED = 30_000  # Findings that a decision on a whole group can reach.
MOST_CARDS, MOST_CELLS, BARS = 60, 16, 28

EXCERPT = "This page draws on a sample of the ordinary rows, and on {:,} of the {:,} flagged ones."


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("askew.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: wording.inert(value) if type(value) is str else value,
    )
    environment.filters |= {"number": lambda value, digits=4: "-" if value is None else wording.number(value, digits)}
    environment.filters |= {"counted": wording.counted, "listed": wording.listed}
    return environment


def compact(verdict: str, lines: list[tuple[str, str]], notes: list[str]) -> str:
    return _templates().get_template("notebook.html").render(verdict=verdict, lines=lines, notes=notes)


def write(
    template: str, path: str | os.PathLike[str], dataset: Dataset, figures: Mapping[str, Any], **facts: Any
) -> None:
    """`figures` are keyed by their descriptions."""
    from askew.report.plots.canvas import to_bytes

    writing.check_output(path, dataset.origin.path)
    pictures = [(text, base64.b64encode(to_bytes(figure, "png")).decode()) for text, figure in figures.items()]
    page = _templates().get_template(template).render(name=dataset.origin.name, pictures=pictures, **facts)
    with writing.whole(path, dataset.origin.path) as file:
        file.write(page.encode())


def scan_facts(outcome: Outcome, summary: Summary, belongs_to: Mapping[str, str | None]) -> dict[str, Any]:
    found, dataset, is_excerpt = outcome.shown, outcome.dataset, outcome.table.rows < summary.rows
    numbered = {(group.cause, group.pattern): at for at, group in enumerate(summary.groups)}
    reach = found.take(slice(MOST_DECIDED))
    leading = np.maximum.accumulate(np.where(np.diff(reach.row, prepend=-1), np.arange(len(reach)), 0))
    groups = np.array(
        [numbered.get(key, -1) for key in zip(reach.cause[leading], reach.pattern[leading], strict=True)], np.int64
    )
    # Every group has some findings in the table, however many stranger ones there are.
    firsts = [np.flatnonzero(groups == group)[:10] for group in np.unique(groups)]
    shown = np.array(
        sorted(list(dict.fromkeys([*np.concatenate([[], *firsts]), *range(min(len(reach), MOST_SHOWN))]))[:MOST_SHOWN]),
        np.int64,
    )
    fixes = [
        text if text is not None else "" if np.isnan(number) else f"{number:.15g}"
        for number, text in zip(reach.suggestion, reach.suggested_text, strict=True)
    ]
    rest = np.setdiff1d(np.arange(len(reach)), shown).tolist()
    return {
        "summary": summary,
        "means": EXCERPT.format(outcome.count, summary.count) if is_excerpt else summaries.effect_on_means(outcome),
        "findings": _findings(outcome, shown, groups, fixes),
        "total": len(found),
        "beyond_reach": len(found) - len(reach),
        "review": {
            "belongsTo": {name: value or "" for name, value in belongs_to.items()},
            "unlisted": [
                [int(dataset.origin.position(reach.row[at])), reach.column[at] or "", int(groups[at]), fixes[at]]
                for at in rest
            ],
        },
        "causes": CAUSES,
        "cards": _cards(outcome),
        "place": "row" if dataset.origin.lines is None else "line",
        "method": outcome.method.name,
        "settings": {
            name: value for name, value in {**vars(outcome.method), **vars(outcome.quota)}.items() if value is not None
        },
        "layout": outcome.layout,
        "limits": {
            name: wording.period(*ends)
            if name in outcome.dates
            else " to ".join(wording.number(end, 12) for end in ends)
            for name, ends in outcome.layout.limits.items()
        },
    }


def _findings(outcome: Outcome, shown: Any, groups: Any, fixes: list[str]) -> list[dict[str, Any]]:
    found, dataset = outcome.shown.take(shown), outcome.dataset
    roles = every_role(dataset, outcome.layout)
    cells = {
        name: _cells(dataset, name, found.row, roles[name] not in MEASURED)
        for name, kind in list(dataset.kinds.items())[:MOST_CELLS]
        if kind != "other"
    }
    lines = []
    for at, (number, reason) in enumerate(zip(shown.tolist(), outcome.reasons(found), strict=True)):
        value, expected = wording.against(found.value[at], found.low[at], found.high[at])
        if found.column[at] in outcome.dates:
            value, expected = wording.moment(found.value[at]), wording.period(found.low[at], found.high[at])
        row, text = int(found.row[at]), found.text[at]
        lines.append(
            {
                "row": int(dataset.origin.position(row)),
                "place": dataset.origin.place(row).removeprefix("line ").removeprefix("row "),
                "column": found.column[at] or "",
                "value": wording.shortened(text) if text is not None else value if found.column[at] else "",
                "order": float(np.nan_to_num(found.value[at])),
                "expected": expected or found.suggested_text[at] or "",
                "cause": found.cause[at],
                "group": int(groups[number]),
                "reason": reason,
                "fix": fixes[number],
                "cells": [(name, values[at]) for name, values in cells.items()],
            }
        )
    return lines


def _cells(dataset: Dataset, name: str, rows: Any, is_code: bool) -> list[str]:
    is_code = is_code and dataset.kinds[name] == "number"
    if is_code and not (np.abs(values := dataset.numbers(name)[rows]) >= EXACT).any():
        return ["missing" if np.isnan(value) else label(value) for value in values.tolist()]
    if dataset.kinds[name] == "text" or is_code:
        category = dataset.category(name)
        return [
            wording.shortened(category.labels[code], 40) if code >= 0 else "missing" for code in category.codes[rows]
        ]
    show = wording.moment if dataset.kinds[name] == "time" else wording.number
    return [show(value) for value in dataset.numbers(name)[rows].tolist()]


def _cards(outcome: Outcome) -> list[dict[str, Any]]:
    found, cards = outcome.shown, []
    for name, values in list(zip(outcome.table.names, outcome.table.numbers, strict=True))[:MOST_CARDS]:
        ordinary = values[~outcome.flags & ~np.isnan(values)]
        some = np.sort(ordinary[:: len(ordinary) // 50_000 + 1])
        show = wording.moment if name in outcome.dates else lambda value: wording.number(value, 4)
        facts = (
            [show(float(value)) for value in (ordinary.min(), some[len(some) // 2], ordinary.max())]
            if len(some)
            else []
        )
        missing = int(np.isnan(outcome.dataset.numbers(name)).sum())
        cards.append(
            {
                "name": name,
                "findings": int((found.column == name).sum()),
                "bars": _bars(some),
                "ends": facts,
                "missing": missing,
            }
        )
    for category in outcome.table.categories[: MOST_CARDS - len(cards)]:
        counts = np.bincount(category.codes + 1, minlength=len(category.labels) + 1)
        bars = (100 * np.sort(counts[1:])[::-1][:BARS] / max(counts[1:].max(), 1)).round().astype(int).tolist()
        ends = [
            wording.counted(len(category.labels), "label"),
            "",
            f"mostly {wording.shortened(category.labels[counts[1:].argmax()], 16)}",
        ]
        cards.append(
            {
                "name": category.name,
                "findings": int((found.column == category.name).sum()),
                "bars": bars,
                "ends": ends,
                "missing": int(counts[0]),
            }
        )
    return sorted(cards, key=lambda card: -card["findings"])


def _bars(ordered: Floats) -> list[int]:
    if not len(ordered) or ordered[0] == ordered[-1]:
        return [100] * bool(len(ordered))
    places = (ordered / 2 - ordered[0] / 2) / (ordered[-1] / 2 - ordered[0] / 2)
    counts = np.histogram(places, min(BARS, len(np.unique(ordered)), len(ordered) // 4 + 3))[0]
    return list(np.ceil(100 * counts / counts.max()).astype(int).tolist())
