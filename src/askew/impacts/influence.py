"""The rows on which a fit hangs, even where they hide each other."""

from typing import NamedTuple

import numpy as np
from scipy import special

from askew.arrays import Flags, Floats, Ints, sample
from askew.impacts import blas
from askew.impacts.regression import Fit

SEARCH_ROWS = 1_000
ALONE = 0.5  # The Cook's distance at which one row is influential by itself.
TOGETHER = 1.5  # The standard errors by which lesser rows must move a coefficient together.


def trimmed_fit(X: Floats, y: Floats) -> tuple[Floats, float]:
    """Least trimmed squares (Rousseeuw and Van Driessen 2006): the coefficients and the scale of the best half."""
    rows = sample(len(X), max(SEARCH_ROWS, 10 * X.shape[1]), 0)
    X, y, (count, width) = X[rows], y[rows], X[rows].shape
    half, rng = (count + width + 1) // 2, np.random.default_rng(0)
    starts = int(np.clip(3e7 / (count * width**2), 4, 300))
    inside = rng.random((starts, count)).argsort(axis=1)[:, : width + 1]
    for turn in range(8):
        chosen = X[inside]
        gram = chosen.transpose(0, 2, 1) @ chosen + 1e-9 * np.eye(width)
        betas = np.linalg.solve(gram, chosen.transpose(0, 2, 1) @ y[inside][..., None])[..., 0]
        squares = (y - betas @ X.T) ** 2
        inside = np.argpartition(squares, half - 1, axis=1)[:, :half]
        best = np.argsort(np.take_along_axis(squares, inside, axis=1).sum(axis=1))[: starts if not turn else 6]
        inside, betas, squares = inside[best], betas[best], squares[best]
    return betas[0], float(1.4826 * (1 + 5 / max(count - width, 1)) * np.sqrt(np.median(squares[0])))


@blas.one_thread()
def influential(X: Floats, y: Floats, whole: Fit) -> Flags:
    """Start from the half that fits best, and take back every row that the others predict well enough. Of the rows
    left out, keep those that would move the fit much alone, and the rest if they would together."""
    found = whole.leverage > 1 - 1e-9
    # The one row of a rare label has leverage 1 too, but it moves only that label's coefficient.
    found &= X.shape[1] == 2 or np.count_nonzero(found) == 1
    if whole.is_logistic:
        return np.asarray(found | (whole.diagnostics()[0]["cooks_distance"] > ALONE))
    beta, scale = trimmed_fit(X, y)
    floor = 1e-7 * float(np.abs(y - np.median(y)).mean())
    clean = np.abs(y - X @ beta) <= 2.5 * max(scale, floor)
    if clean.sum() < X.shape[1] + 2:
        return found
    for _ in range(20 if len(X) < 20_000 else 4):
        fit = Fit.of(X[clean], y[clean], whole.to_units)
        out = np.flatnonzero(~clean)
        leverage = fit.leverage_of(X[out])
        t = (y[out] - X[out] @ fit.beta) / (max(fit.sigma, floor) * np.sqrt(1 + leverage))
        unknown = (X[out][:, ~fit.root.any(axis=1)] != np.median(X[clean][:999, ~fit.root.any(axis=1)], axis=0)).any(
            axis=1
        )
        back = (np.abs(t) <= -special.stdtrit(max(fit.freedom, 1), 0.005 / len(X))) | unknown
        if not back.any():
            break
        clean[out[back]] = True
    strong = ~back & (t**2 * leverage / X.shape[1] > ALONE)
    found[out[strong]] = True
    if (weak := out[~back & ~strong]).size and moves(fit, Fit.of(X[~found], y[~found], whole.to_units)) > TOGETHER:
        found[weak] = True
    return found


def moves(one: Fit, other: Fit) -> float:
    """The largest change in a coefficient, in the smaller of the two fits' standard errors."""
    with np.errstate(divide="ignore", invalid="ignore"):
        change = np.abs(one.coefficients - other.coefficients) / np.minimum(one.errors, other.errors)
    return float(np.nan_to_num(change, nan=0.0, posinf=1e9).max())


class Flip(NamedTuple):
    term: int
    what: str
    rows: Ints


@blas.one_thread()
def flips(X: Floats, y: Floats, whole: Fit) -> list[Flip]:
    """The fewest rows found whose removal changes a coefficient's sign or significance."""
    most = min(max(len(X) // 10, 4), 100 + len(X) // 100, whole.freedom - 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        t = whole.coefficients / whole.errors
    # The weakest coefficients are the likeliest to flip, and a large table has time only for those.
    terms = 1 + np.argsort(np.abs(t[1:]))[: max(2, int(4e6 / X.size))]
    found = []
    for term in sorted(terms[np.isfinite(t[terms])].tolist()):
        sign = float(np.sign(t[term]) or 1.0)
        lose = 1.0 if abs(t[term]) > whole.critical else -1.0
        for what, direction, errors in (("sign", sign, 0.0), ("significance", sign * lose, lose)):
            if (rows := _peel(X, y, whole, term, direction, errors, most)) is not None:
                found.append(Flip(term, what, rows))
    return found


def _peel(X: Floats, y: Floats, fit: Fit, term: int, direction: float, errors: float, most: int) -> Ints | None:
    """Delete the rows that push hardest, half as many as seem needed, and refit, until the coefficient
    in this direction no longer exceeds `errors` half-intervals."""
    left = np.arange(len(X))
    while (gap := direction * fit.coefficients[term] - errors * fit.critical * fit.errors[term]) > 0:
        push = np.nan_to_num(direction * fit.shifts(term))
        room = most - (len(X) - len(left))
        order = np.argsort(-push)[: 3 * most]
        needed = int(np.searchsorted(np.cumsum(push[order].clip(0)), gap)) + 1
        if room < 1 or (needed > 2 * room and len(X) > 500):
            return None
        left = np.delete(left, order[: 1 if len(X) <= 500 else min(max(needed // 2, 1), room)])
        fit = Fit.of(X[left], y[left], fit.to_units, fit.is_logistic)
    return np.setdiff1d(np.arange(len(X)), left) if gap <= 0 else None
