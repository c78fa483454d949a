"""How far a table of many series is from its ordinary state, taken as a whole."""

from dataclasses import dataclass

import numpy as np

from askew.arrays import Floats, thinned
from askew.kernels import rolling
from askew.methods.series import relations
from askew.methods.series.seasons import TINY

BRIEF, LONG = (3, 9, 27), (81, 243)  # Windows in slots. The brief ones mark an incident's ends; all of them rank it.
RIDGE = 0.01  # Of a column's variance. Keeps near copies of a column from outweighing the rest.
FLOOR = 0.5  # Added to mean squares, so that a very calm spell in one view does not cancel another view.
FITTED = 20_000  # Slots that settle the covariance.


@dataclass(frozen=True)
class Unrest:
    """The log of how many times its usual size the table's mean square is, averaged over three views and some windows.

    The views are the Mahalanobis distance of the values, the size of their steps, and their levels less the season.
    """

    brief: Floats
    overall: Floats
    shares: Floats
    """(columns, slots): what each column adds to the mean squares."""

    @classmethod
    def of(cls, filled: Floats, less_season: Floats) -> "Unrest":
        """Both are (columns, slots), with no gaps."""
        values, steps = _standardised(filled), _standardised(np.diff(filled, prepend=filled[:, :1]))
        inverse = relations.precision(thinned(values, FITTED), RIDGE)
        errors = relations.whitened(inverse, values)
        levels = _standardised(less_season - np.median(less_season, axis=1, keepdims=True), centred=True)
        views = [(errors * values).mean(axis=0), (steps**2).mean(axis=0), (levels**2).mean(axis=0)]
        logs = np.array([np.mean([_log_mean(view, window) for view in views], axis=0) for window in BRIEF + LONG])
        shares = errors**2 / np.diag(inverse)[:, None] + steps**2 + levels**2
        return cls(logs[: len(BRIEF)].mean(axis=0), logs.mean(axis=0), shares)


def _standardised(columns: Floats, centred: bool = False) -> Floats:
    """Not robustly, on purpose: a column that often leaps has a wide spread, so that each leap counts for little."""
    columns = columns if centred else columns - columns.mean(axis=1, keepdims=True)
    return np.asarray(columns / (columns.std(axis=1, keepdims=True) + TINY))


def _log_mean(squares: Floats, window: int) -> Floats:
    means = rolling.centred(rolling.means(squares, min(window, len(squares))), len(squares))
    return np.asarray(np.log((means + FLOOR) / (1 + FLOOR)))
