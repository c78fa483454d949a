"""Propose that two cells of a row have changed places."""

import numpy as np

from askew.arrays import Codes, Flags, Floats, Ints
from askew.checks.mistakes import density_if_right, density_if_wild
from askew.checks.numbers.cells import CellView
from askew.checks.numbers.culprits import cell_findings, expected_ranges
from askew.checks.numbers.views import Views
from askew.findings import Findings, Problem, Range

SWAPPED_CELLS = Problem("swapped cells", "swapped cells?")
SLACK = 0.25  # A swapped value lies within this share of its true column's usual range from that range.
PARTNERS = 2  # The cells of a row that are tried as the other half of a swap. Each costs three scorings.
PARTNER_CUT = 0.4  # The other cell of a swap has at least this share of the surprise that would flag it.
SMALL = 10  # Whole numbers up to this fit so many columns that two small cells show no swap.
SURE = 100.0  # The odds on a swap, against two wild values, from which it is undone.


def propose(views: Views, cells: CellView, values: Floats, codes: Codes, column: Ints) -> list[Findings]:
    """`values` are (columns, rows), and `column` is each row's culprit. A swap has a finding for each of its cells."""
    surprise, swaps = _of_partners(views, cells, values, codes, column), []
    for partner in np.argsort(-surprise, axis=0, kind="stable")[:PARTNERS]:
        if len(row := np.flatnonzero(surprise[partner, np.arange(len(column))] > PARTNER_CUT * views.cell_cut)):
            swaps.append(
                _likely(views, cells, values[:, row], codes[:, row], np.array([column, partner])[:, row]).placed(row)
            )
    return swaps


@np.errstate(all="ignore")
def among(found: Findings) -> Findings:
    """The rows whose two oddest cells each hold what was expected of the other, whichever checks found them."""
    found = found.take((found.cause == "unknown") & (found.low < found.high))
    found = found.take(np.lexsort((-found.blame, found.row)))
    first = np.intersect1d(found.leaders(), np.flatnonzero(found.row[1:] == found.row[:-1]))
    one, other = found.take(first), found.take(first + 1)
    odds, is_sure = np.ones(len(one)), (one.column != other.column) & ~_are_small(np.array([one.value, other.value]))
    for own, partner in ((one, other), (other, one)):
        odds *= _odds(own.value, partner.value, Range(own.expected, own.low, own.high))
        is_sure &= (own.low <= partner.value) & (partner.value <= own.high)
        own.suggestion[:], own.cause[:], own.problem[:], own.subject[:] = partner.value, "entry", SWAPPED_CELLS, ""
        own.remark[:] = [_remark(name) for name in partner.column.tolist()]
    is_sure &= odds >= SURE
    return Findings.join([one.take(is_sure), other.take(is_sure)])


def _odds(value: Floats, instead: Floats, expected: Range) -> Floats:
    """How much likelier it is that a cell should hold another value, than that its own is wild or right."""
    return density_if_right(instead, expected) / (density_if_wild(value, expected) + density_if_right(value, expected))


def _are_small(both: Floats) -> Flags:
    return np.asarray((np.abs(both) <= SMALL).all(axis=0) & (both % 1 == 0).any(axis=0))


def _remark(partner: str) -> str:
    return f"Swapping it with {partner} would fit."


@np.errstate(all="ignore")
def _likely(views: Views, cells: CellView, values: Floats, codes: Codes, pair: Ints) -> Findings:
    """The rows in which swapping a pair of cells is far likelier than that their values are wild."""
    every = np.arange(values.shape[1])
    set_aside = np.zeros(values.shape, np.bool_)
    set_aside[pair, every] = True
    # Each of two swapped cells misleads the other's expectation, so neither is trusted in weighing the odds.
    expectation, odds = cells.assess(values, codes, set_aside).expectation, np.ones(len(every))
    for own, other in (pair, pair[::-1]):
        odds *= _odds(values[own, every], values[other, every], Range(*cells.expected(expectation, every, own)))
    odds[_are_small(values[pair, every])] = 0
    sure, mended = np.flatnonzero(odds >= SURE), values.copy()
    mended[pair, every] = values[pair[::-1], every]
    evidence, parts = cells.assess(mended, codes), []
    for blame, (own, other) in ((1.0, pair[:, sure]), (0.0, pair[::-1, sure])):
        ranges, context, related = expected_ranges(views, cells, evidence, codes, sure, own, values[own, sure])
        told = {"blame": blame, "context": context, "related": related, "cause": "entry", "problem": SWAPPED_CELLS}
        told["kind"] = np.where(context == "", "point", "contextual")
        told["remark"] = [_remark(views.names[at]) for at in other]
        parts.append(cell_findings(views, values, sure, own, ranges, suggestion=values[other, sure], **told))
    return Findings.join(parts)


@np.errstate(all="ignore")
def _of_partners(views: Views, cells: CellView, values: Floats, codes: Codes, column: Ints) -> Floats:
    """The surprise of each cell that could trade values with its row's culprit, and 0 for the others."""
    every = np.arange(len(column))
    _, low, high = cells.usual(np.arange(len(values)))
    low, high, value = low - SLACK * (high - low), high + SLACK * (high - low), values[column, every]
    fits = (values >= low[column]) & (values <= high[column]) & (value >= low[:, None]) & (value <= high[:, None])
    set_aside = np.zeros(values.shape, np.bool_)
    set_aside[column, every] = True
    return np.where(fits & views.judged[:, None] & ~set_aside, cells.assess(values, codes, set_aside).surprise, 0.0)
