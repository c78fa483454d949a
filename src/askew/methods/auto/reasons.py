"""Turn the evidence that flagged a row into findings: the cell, its expected range, and a likely cause."""

from dataclasses import replace
from typing import Any

import numpy as np

from askew import wording
from askew.arrays import Array, Codes, Floats, Ints, stack
from askew.findings import Findings
from askew.kernels import threads
from askew.methods.auto.cells import CellView, Evidence
from askew.methods.auto.culprits import MOST_CELLS, cell_findings, expected_ranges, wrong_cells
from askew.methods.auto.model import Views
from askew.methods.auto.repairs import Range
from askew.table.table import Table


def explain(views: Views, table: Table, rows: Ints) -> Findings:
    part = table.take(rows)
    columns, codes, slipped = views.read(part)
    parts = [_misspellings(views, part, codes, slipped)]

    def chunk(start: int, stop: int) -> Findings:
        values = stack(columns, slice(start, stop)).reshape(len(columns), stop - start)
        found = _explain(views, values, codes[:, start:stop], np.asarray(slipped[:, start:stop].any(axis=0)))
        return replace(found, row=found.row + start)

    found = Findings.join(parts + threads.spans(chunk, len(rows), max(25_000 // max(len(columns), 1), 256)))
    return replace(found, row=rows[found.row])


def _misspellings(views: Views, table: Table, codes: Codes, slipped: Array) -> Findings:
    by_name, parts = {category.name: category for category in table.categories}, []
    for words, meant, wrong in zip(views.vocabularies, codes, slipped, strict=True):
        rows, category = np.flatnonzero(wrong), by_name[words.name]
        labels = [words.labels[at] for at in meant[rows]]
        parts.append(
            Findings.of(
                rows,
                column=words.name,
                text=[category.labels[at] for at in category.codes[rows]],
                suggested_text=labels,
                blame=views.cell_cut,
                cause="entry",
                pattern="misspelling?",
                remark=[f'"{wording.shortened(label)}" is common.' for label in labels],
            )
        )
    return Findings.join(parts)


def _explain(views: Views, values: Floats, codes: Codes, misspelt: Array) -> Findings:
    verdicts, cells = views.weigh(values, codes), views.cells
    if cells is None or (evidence := verdicts.evidence) is None:
        return _combinations(views, codes, np.flatnonzero(~misspelt))
    coded = evidence.is_code & views.judged[:, None]
    present = ~np.isnan(evidence.plain) & views.judged[:, None]
    explained = coded.any(axis=0) | misspelt
    by_cell, grouped = verdicts.cells > views.cut, verdicts.island >= 0
    by_row = ~by_cell & ~grouped & ~explained & (verdicts.row > np.maximum(verdicts.cells, views.cut / 2))
    wrong = wrong_cells(
        views, cells, values, codes, np.flatnonzero((by_cell | ~(explained | grouped | by_row)) & present.any(axis=0))
    )
    # A mistake made many times looks like a group. Where it can be undone, that is the better story.
    repaired = np.isin(np.arange(len(grouped)), wrong.row[np.isin(wrong.cause, ("entry", "measurement", "processing"))])
    members, strays = _members(views, cells, values, evidence, np.where(repaired, -1, verdicts.island), by_cell)
    wrong = wrong.take(~grouped[wrong.row] | repaired[wrong.row] | strays[wrong.row])
    return Findings.join(
        [
            _placeholders(views, cells, values, evidence, coded),
            wrong,
            members,
            _whole_rows(views, cells, values, codes, evidence, np.flatnonzero(by_row)),
        ]
    )


def _placeholders(views: Views, cells: CellView, values: Floats, evidence: Evidence, coded: Array) -> Findings:
    column, row = np.nonzero(coded)
    ranges = Range(*cells.usual(column))._replace(expected=cells.expected(evidence.expectation, row, column)[0])
    distinct, which = np.unique(values[column, row], return_inverse=True)
    patterns = np.array([f"placeholder {wording.number(value)}" for value in distinct], object)[which]
    return cell_findings(
        views, values, row, column, ranges, blame=1e6, cause="processing", pattern=patterns, remark="Probably missing."
    )


def _members(
    views: Views, cells: CellView, values: Floats, evidence: Evidence, island: Ints, by_cell: Array
) -> tuple[Findings, Array]:
    """A finding for each row of a group, and which rows lie so far beyond their group that they are not of it."""
    parts, strays = [], np.zeros(len(island), np.bool_)
    for at, group in enumerate(views.islands):
        lead, reach = group.columns[0], 3 * (group.high[0] - group.low[0]) + 3
        beyond = (evidence.plain[lead] < group.low[0] - reach) | (evidence.plain[lead] > group.high[0] + reach)
        strays |= (island == at) & beyond & by_cell
        row, shown = np.flatnonzero((island == at) & ~strays), np.array(group.columns[:MOST_CELLS])
        low, high = (cells.margins.restore(ends[: len(shown)], shown, False) for ends in (group.low, group.high))
        spans = [
            f"from {wording.against(a, a, b)[1]}" if a < b else f"at {wording.number(a)}"
            for a, b in zip(low, high, strict=True)
        ]
        where = wording.listed(f"{views.names[c]} {span}" for c, span in zip(shown, spans, strict=True))
        column = np.array(group.columns)[np.isnan(evidence.plain[list(group.columns)][:, row]).argmin(axis=0)]
        parts.append(
            cell_findings(
                views,
                values,
                row,
                column,
                Range(*cells.usual(column)),
                blame=1e3,
                kind="collective",
                cause="sampling",
                pattern="a group apart" + (f" ({at + 1})" if len(views.islands) > 1 else ""),
                remark=f"One of a group with {where}. Another population?",
            )
        )
    return Findings.join(parts), strays


def _whole_rows(
    views: Views, cells: CellView, values: Floats, codes: Codes, evidence: Evidence, rows: Ints
) -> Findings:
    alone = np.where(
        np.isnan(evidence.plain[:, rows]), -1.0, evidence.alone[:, rows] + 0.3 * evidence.in_context[:, rows]
    )
    ranked = np.argsort(-alone, axis=0, kind="stable")[:MOST_CELLS]
    sizes = np.take_along_axis(alone, ranked, axis=0)
    rank, at = np.nonzero((sizes >= 0) & (sizes >= 0.6 * sizes[:1]))
    row, column = rows[at], ranked[rank, at]
    ranges, context = expected_ranges(views, cells, evidence, codes, row, column, values[column, row])
    return cell_findings(
        views,
        values,
        row,
        column,
        ranges,
        blame=sizes[rank, at],
        context=context,
        pattern="odd as a whole",
        remark="No one cell is enough: the row is unusual as a whole.",
    )


def _combinations(views: Views, codes: Codes, rows: Ints) -> Findings:
    """In a table of two-valued columns alone, name the value that is furthest from the usual."""
    if views.rows is None:
        return Findings.of()
    switches = codes[list(views.switches)][:, rows]
    rarest = (np.abs(switches - views.rows.ellipsoid.centre) * (switches >= 0)).argmax(axis=0)
    words = [views.vocabularies[views.switches[at]] for at in rarest]
    return Findings.of(
        rows,
        column=[vocabulary.name for vocabulary in words],
        text=[
            vocabulary.labels[code]
            for vocabulary, code in zip(words, switches[rarest, np.arange(len(rows))], strict=True)
        ],
        blame=0.0,
        pattern="odd as a whole",
        remark="No one cell is enough: the row is unusual as a whole.",
    )


def describe(views: Views) -> dict[str, Any]:
    """For each number column: its usual range, its placeholders, and the columns that predict it."""
    cells = views.cells
    if cells is None:
        return {}
    expected, low, high = cells.usual(np.arange(len(views.names)))
    return {
        name: {
            "median": float(expected[at]),
            "low": float(low[at]),
            "high": float(high[at]),
            "placeholders": [code for code in cells.margins.codes[at].tolist() if code == code],
            "given": [views.names[c] for c in cells.sources[at][0]]
            + [views.vocabularies[c].name for c in cells.sources[at][1]],
        }
        for at, name in sorted(enumerate(views.names), key=lambda pair: pair[1])
    }
