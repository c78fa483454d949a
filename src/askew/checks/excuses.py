"""Hear a flagged row again, without the cells that an earlier check vouches for."""

from collections.abc import Sequence

import numpy as np

from askew.arrays import Floats
from askew.checks.protocol import Check
from askew.table.table import Table


def judge(check: Check, table: Table, earlier: Sequence[Check], cut: float) -> tuple[Table, Floats]:
    """The table that a check should explain, and its surprise, once the `earlier` checks have had their say.

    A row is cleared only if the cell most to blame is vouched for, or no number is to blame. Otherwise a blank would
    hide the error of a cell that it predicts. The second hearing can only lower a surprise.
    """
    surprise = check.surprise(table)
    if not check.can_be_excused or not len(rows := np.flatnonzero(surprise > cut)):
        return table, surprise
    flagged = excused = table.take(rows)
    for witness in earlier:
        excused = witness.excuse(excused)
    if excused is flagged:
        return table, surprise
    is_blanked = {name: np.isnan(excused.column(name)) & ~np.isnan(flagged.column(name)) for name in table.names}
    is_heard, second = np.any(list(is_blanked.values()), axis=0), np.nan_to_num(check.surprise(excused))
    if len(cleared := np.flatnonzero(is_heard & (second <= cut))):
        culprits = check.explain(flagged, cleared).culprits()
        for row, name in zip(culprits.row.tolist(), culprits.column.tolist(), strict=True):
            is_heard[row] = name not in is_blanked or is_blanked[name][row]
    surprise[rows[is_heard]] = np.minimum(surprise[rows], second)[is_heard]
    changed = {name: table.column(name).copy() for name, cells in is_blanked.items() if cells[is_heard].any()}
    for name, values in changed.items():
        values[rows[is_heard & is_blanked[name]]] = np.nan
    return table.with_numbers(changed), surprise
