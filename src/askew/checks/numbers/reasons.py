"""Turn the evidence that flagged a row into findings: the cell, its expected range, and a likely cause."""

from typing import Any

import numpy as np

from askew import wording
from askew.arrays import Array, Codes, Floats, Ints, stack
from askew.checks.numbers.cells import CellView, Evidence
from askew.checks.numbers.culprits import MOST_CELLS, cell_findings, expected_ranges, wrong_cells
from askew.checks.numbers.views import Views
from askew.findings import GROUP_APART, ODD_ROW, Findings, Range
from askew.kernels import threads
from askew.table.table import Table


def explain(views: Views, table: Table, rows: Ints) -> Findings:
    columns, codes = views.read(table.take(rows))

    def chunk(start: int, stop: int) -> Findings:
        values = stack(columns, slice(start, stop)).reshape(len(columns), stop - start)
        return _explain(views, values, codes[:, start:stop]).placed(rows[start:stop])

    return Findings.join(threads.spans(chunk, len(rows), max(25_000 // max(len(columns), 1), 256)))


def _explain(views: Views, values: Floats, codes: Codes) -> Findings:
    scores, cells = views.assess(values, codes), views.cells
    if cells is None or (evidence := scores.evidence) is None:
        return _combinations(views, codes)
    present = ~np.isnan(evidence.scaled) & views.judged[:, None]
    by_cell, grouped = scores.cells > views.cut, scores.cluster >= 0
    by_row = ~by_cell & ~grouped & (scores.row > np.maximum(scores.cells, views.cut / 2))
    wrong = wrong_cells(
        views, cells, values, codes, np.flatnonzero((by_cell | ~(grouped | by_row)) & present.any(axis=0))
    )
    # A mistake made many times looks like a group. Where it can be undone, that is the better story.
    repaired = np.isin(np.arange(len(grouped)), wrong.row[np.isin(wrong.cause, ("entry", "measurement", "processing"))])
    members, strays = _members(views, cells, values, evidence, np.where(repaired, -1, scores.cluster), by_cell)
    wrong = wrong.take(~grouped[wrong.row] | repaired[wrong.row] | strays[wrong.row])
    return Findings.join([wrong, members, _whole_rows(views, cells, values, codes, evidence, np.flatnonzero(by_row))])


def _members(
    views: Views, cells: CellView, values: Floats, evidence: Evidence, cluster: Ints, by_cell: Array
) -> tuple[Findings, Array]:
    """A finding for each row of a group, and which rows lie so far beyond their group that they are not of it."""
    parts, strays = [], np.zeros(len(cluster), np.bool_)
    for at, group in enumerate(views.clusters):
        lead, reach = group.columns[0], 3 * (group.high[0] - group.low[0]) + 3
        beyond = (evidence.scaled[lead] < group.low[0] - reach) | (evidence.scaled[lead] > group.high[0] + reach)
        strays |= (cluster == at) & beyond & by_cell
        row, shown = np.flatnonzero((cluster == at) & ~strays), np.array(group.columns[:MOST_CELLS])
        low, high = (cells.margins.to_units(ends[: len(shown)], shown, False) for ends in (group.low, group.high))
        spans = [
            f"from {wording.against(a, a, b)[1]}" if a < b else f"at {wording.number(a)}"
            for a, b in zip(low, high, strict=True)
        ]
        where = wording.listed(f"{views.names[c]} {span}" for c, span in zip(shown, spans, strict=True))
        column = np.array(group.columns)[np.isnan(evidence.scaled[list(group.columns)][:, row]).argmin(axis=0)]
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
                problem=GROUP_APART,
                subject=f" ({at + 1})" if len(views.clusters) > 1 else "",
                related=tuple(views.names[other] for other in shown),
                remark=f"One of a group with {where}. Another population?",
            )
        )
    return Findings.join(parts), strays


def _whole_rows(
    views: Views, cells: CellView, values: Floats, codes: Codes, evidence: Evidence, rows: Ints
) -> Findings:
    alone = np.where(
        np.isnan(evidence.scaled[:, rows]), -1.0, evidence.alone[:, rows] + 0.3 * evidence.in_context[:, rows]
    )
    ranked = np.argsort(-alone, axis=0, kind="stable")[:MOST_CELLS]
    sizes = np.take_along_axis(alone, ranked, axis=0)
    rank, at = np.nonzero((sizes >= 0) & (sizes >= 0.6 * sizes[:1]))
    row, column = rows[at], ranked[rank, at]
    ranges, context, related = expected_ranges(views, cells, evidence, codes, row, column, values[column, row])
    return cell_findings(
        views,
        values,
        row,
        column,
        ranges,
        blame=sizes[rank, at],
        context=context,
        related=related,
        problem=ODD_ROW,
        remark="No one cell is enough: the row is unusual as a whole.",
    )


def _combinations(views: Views, codes: Codes) -> Findings:
    """In a table of two-valued columns alone, name the value that is furthest from the usual."""
    if views.rows is None:
        return Findings.of()
    binary, rows = codes[list(views.binary)], np.arange(codes.shape[1])
    rarest = (np.abs(binary - views.rows.ellipsoid.centre) * (binary >= 0)).argmax(axis=0)
    words = [views.levels[views.binary[at]] for at in rarest]
    return Findings.of(
        rows,
        column=[vocabulary.name for vocabulary in words],
        text=[vocabulary.labels[code] for vocabulary, code in zip(words, binary[rarest, rows], strict=True)],
        blame=0.0,
        problem=ODD_ROW,
        remark="No one cell is enough: the row is unusual as a whole.",
    )


def describe(views: Views) -> dict[str, Any]:
    """For each number column: its usual range, and the columns that predict it."""
    cells = views.cells
    if cells is None:
        return {}
    expected, low, high = cells.usual(np.arange(len(views.names)))
    return {
        name: {
            "median": float(expected[at]),
            "low": float(low[at]),
            "high": float(high[at]),
            "given": [views.names[c] for c in cells.sources[at][0]]
            + [views.levels[c].name for c in cells.sources[at][1]],
        }
        for at, name in enumerate(views.names)
    }
