"""Name the wrong cells of a row, with their expected ranges and the mistakes that would explain them."""

from typing import Any

import numpy as np

from askew import wording
from askew.arrays import Array, Codes, Floats, Ints
from askew.checks import placeholders
from askew.checks.numbers import repairs
from askew.checks.numbers.cells import CellView, Evidence
from askew.checks.numbers.repairs import MISTAKES, NO_MISTAKE, SWAP, SWAPPED_CELLS, Repairs
from askew.checks.numbers.views import Views
from askew.findings import ODD_IN_CONTEXT, PLACEHOLDER, RARE_COMBINATION, Findings, Problem, Range, high_or_low

TOO_PRECISE = Problem("too many decimals", "too many decimals")
MOST_CELLS = 3  # Blamed in one row, placeholders aside. More would not be read.
SUSPECTS = 4  # The cells of a row that are tried as its culprit. Each costs another scoring.
RIVAL_SHARE, RIVAL_CUT = 0.5, 0.6  # A cell is tried if it has this share of the top surprise, or this share of the cut.
ORDINARY, GROSS = 1, 30  # In choosing a culprit, surprise counts from the first, and past the second says no more.
ALONE_SAY, OWN_SAY, SUPPORT_SAY = 0.3, 0.1, 4  # Between cells that clear the rest equally, blame the odder one.
NARROWER = 0.8  # A range given the row is shown if it is under this share of the column's. Otherwise it adds nothing.
EXTREME = 0.8  # A cell with this share of the cut, alone, is called high or low, and not odd for its row.
LABEL_WIDTH = 30  # In characters, so that a reason fits on a line.
CONSISTENT = 5.0  # An extreme cell whose surprise for its row is below this agrees with the row.


def cell_findings(views: Views, values: Floats, row: Ints, column: Ints, ranges: Range, **more: Any) -> Findings:
    names = np.array(views.names, object)[column]
    return Findings.of(row, column=names, value=values[column, row], **ranges._asdict(), **more)


def expected_ranges(
    views: Views, cells: CellView, evidence: Evidence, codes: Codes, row: Ints, column: Ints, value: Floats
) -> tuple[Range, Array, Array]:
    """Each cell's expected range, the words that say what set it, and the columns that did.

    That is its row if that narrows the range, and else its own column.
    """
    usual, given = Range(*cells.usual(column)), Range(*cells.expected(evidence.expectation, row, column))
    narrower = given.high - given.low < NARROWER * (usual.high - usual.low)
    sources = [cells.sources[at] for at in column]
    is_usual = (value >= usual.low) & (value <= usual.high)
    use = is_usual | (narrower & ((value < given.low) | (value > given.high)))
    use &= np.array([bool(numbers or categories) for numbers, categories in sources], bool)
    words, related = np.full(len(row), "", object), np.empty(len(row), object)
    related.fill(())
    for at in np.flatnonzero(use):
        numbers = [views.names[other] for other in sources[at][0] if not np.isnan(evidence.scaled[other, row[at]])]
        labels = [
            f"{views.levels[other].name} = {wording.shortened(views.levels[other].labels[code], LABEL_WIDTH)}"
            for other in sources[at][1]
            if (code := codes[other, row[at]]) >= 0
        ]
        related[at] = (*numbers, *(views.levels[other].name for other in sources[at][1]))
        words[at] = f" {'given' if numbers else 'for'} {wording.listed(numbers + labels or ['this row'])}"
    return Range(*np.where(use, given, usual)), words, related


def wrong_cells(views: Views, cells: CellView, values: Floats, codes: Codes, rows: Ints) -> Findings:
    """Blame the most surprising cell, set it aside, and see whether any other is still wrong without it."""
    if not len(rows):
        return Findings.of()
    values, codes = values[:, rows], codes[:, rows]
    set_aside, open_rows, blamed = np.zeros(values.shape, np.bool_), np.arange(len(rows)), []
    for rank in range(MOST_CELLS):
        seen = cells.assess(values[:, open_rows], codes[:, open_rows], set_aside[:, open_rows])
        free = views.judged[:, None] & ~set_aside[:, open_rows] & ~np.isnan(seen.scaled)
        surprise = np.where(free, seen.surprise, -np.inf)
        if rank == 0:
            worst, blame = _culprits(views, cells, values, codes, seen, surprise), surprise.max(axis=0)
        else:
            still = surprise.max(axis=0) > views.cell_cut
            open_rows, worst = open_rows[still], surprise[:, still].argmax(axis=0)
            blame = np.full(len(worst), -float(rank))
        set_aside[worst, open_rows] = True
        blamed.append((open_rows, worst, blame))
        if not len(open_rows):
            break
    row, column, blame = (np.concatenate(part) for part in zip(*blamed, strict=True))
    evidence, value = cells.assess(values, codes, set_aside), values[column, row]
    ranges, context, related = expected_ranges(views, cells, evidence, codes, row, column, value)
    extreme = evidence.alone[column, row] > EXTREME * views.cell_cut
    is_point, problem = extreme | (context == ""), high_or_low(value, ranges.expected)
    problem[~is_point] = ODD_IN_CONTEXT
    told = {"context": context, "related": related, "kind": np.where(is_point, "point", "contextual")}
    found = cell_findings(views, values, row, column, ranges, blame=blame, problem=problem, **told)
    first = slice(len(rows))
    _mark_natural(views, cells, found, cells.assess(values, codes, trust_extremes=True), column, extreme)
    first_ranges = Range(*(part[first] for part in ranges))
    proposed = repairs.propose(views, values, codes, column[first], first_ranges, evidence.surprise)
    found = _mark_repairs(views, cells, found, values, codes, column, proposed)
    column = np.array([views.names.index(name) for name in found.column], np.int64)
    _mark_placeholders(cells, found, column)
    # The blame can fall on a cell that is within its range, when no other is more surprising.
    within = (found.cause == "unknown") & (found.low <= found.value) & (found.value <= found.high)
    found.problem[within], found.remark[within] = RARE_COMBINATION, "No one value stands out."
    within &= cells.support.excludes(found.value, column)
    found.problem[within], found.remark[within] = TOO_PRECISE, "Hardly any other value has so many decimals."
    return found.placed(rows)


def _mark_placeholders(cells: CellView, found: Findings, column: Ints) -> None:
    """A code too rare to be in the fitted sample is known by its look, and by lying far outside the usual range."""
    _, low, high = cells.usual(column)
    with np.errstate(all="ignore"):
        beyond = np.maximum(low - found.value, found.value - high) / (high - low)
    for at in np.flatnonzero((found.cause == "unknown") & (beyond > 0)):
        value = float(found.value[at])
        if (value == 0 and beyond[at] > 0.5) or (
            placeholders.looks_like_one(value) and (beyond[at] > 2 or value < 0 <= low[at])
        ):
            found.cause[at], found.remark[at] = "processing", "Probably missing."
            found.problem[at], found.subject[at] = PLACEHOLDER, wording.number(value)


def _culprits(views: Views, cells: CellView, values: Floats, codes: Codes, seen: Evidence, surprise: Floats) -> Ints:
    """One wrong cell makes those that it predicts look wrong too. Blame the one without which the rest agree best."""
    ranked = np.argsort(-surprise, axis=0, kind="stable")[:SUSPECTS]
    sizes = np.take_along_axis(surprise, ranked, axis=0)
    plausible = sizes > np.minimum(RIVAL_SHARE * sizes[0], RIVAL_CUT * views.cell_cut)
    rank, row = np.nonzero(plausible & plausible[1:].any(axis=0))
    column, trial = ranked[rank, row], np.arange(len(row))
    cost = np.full(ranked.shape, np.inf)  # A row with no rivals keeps its first suspect.
    if len(row):
        set_aside = np.zeros((len(values), len(row)), np.bool_)
        set_aside[column, trial] = True
        left = cells.assess(values[:, row], codes[:, row], set_aside).surprise.clip(ORDINARY, GROSS) - ORDINARY
        own = ALONE_SAY * np.minimum(seen.alone[column, row], GROSS) + OWN_SAY * np.minimum(sizes[rank, row], GROSS)
        off_support = cells.support.excludes(values[column, row], column)
        cost[rank, row] = left.sum(axis=0) - left[column, trial] - own - SUPPORT_SAY * off_support
    return np.asarray(np.take_along_axis(ranked, cost.argmin(axis=0)[None], axis=0)[0])


def _mark_natural(
    views: Views, cells: CellView, found: Findings, trusting: Evidence, column: Ints, extreme: Array
) -> None:
    """A cell is natural when its row, taken at its word, predicts that it would be extreme."""
    given, usual = Range(*cells.expected(trusting.expectation, found.row, column)), Range(*cells.usual(column))
    foreseen = np.abs(given.expected - usual.expected) > 0.5 * np.abs(found.value - usual.expected)
    agrees = trusting.in_context.max(axis=0, where=views.judged[:, None], initial=0)[found.row] < views.cell_cut
    for at in np.flatnonzero(extreme & foreseen & agrees & (trusting.in_context[column, found.row] < CONSISTENT)):
        found.expected[at], found.low[at], found.high[at] = (part[at] for part in usual)
        found.cause[at], found.context[at], found.remark[at] = "natural", "", "The rest of its row agrees."


def _mark_repairs(
    views: Views, cells: CellView, found: Findings, values: Floats, codes: Codes, column: Ints, proposed: Repairs
) -> Findings:
    """The first findings, one for each row, take their repairs. A repaired row has no other wrong cell."""
    fixed = np.flatnonzero((proposed.mistake != NO_MISTAKE) & (found.cause[: len(proposed.value)] != "natural"))
    for at in fixed:
        found.suggestion[at] = proposed.value[at]
        if (which := proposed.mistake[at]) >= 0:
            found.cause[at], found.problem[at] = MISTAKES[which].cause, MISTAKES[which].problem
            found.remark[at] = f"{wording.number(proposed.value[at], 12)} would fit{MISTAKES[which].hint}."
        else:
            found.cause[at], found.problem[at] = "entry", SWAPPED_CELLS
            found.remark[at] = f"Swapping it with {views.names[proposed.partner[at]]} would fit."
    row = fixed[proposed.mistake[fixed] == SWAP]
    found = found.take((np.arange(len(found)) < len(proposed.value)) | ~np.isin(found.row, fixed))
    if not len(row):
        return found
    # Each of two swapped cells misleads the other's expectation, so both come from the row as it should be.
    mended, own, other = values.copy(), column[row], proposed.partner[row]
    mended[own, row], mended[other, row] = values[other, row], values[own, row]
    evidence = cells.assess(mended, codes)
    ranges, context, related = expected_ranges(views, cells, evidence, codes, row, own, found.value[row])
    found.expected[row], found.low[row], found.high[row] = ranges
    found.context[row], found.related[row] = context, related
    ranges, context, related = expected_ranges(views, cells, evidence, codes, row, other, values[other, row])
    told = {"context": context, "related": related, "kind": found.kind[row], "suggestion": found.value[row]}
    remarks = [f"Swapping it with {views.names[at]} would fit." for at in own]
    swapped = {"blame": 0.0, "cause": "entry", "problem": SWAPPED_CELLS, "remark": remarks}
    return Findings.join([found, cell_findings(views, values, row, other, ranges, **told, **swapped)])
