"""Gross residuals from a straight line, which a few rows, or rows of high leverage, would hide by bending the fit."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from askew.arrays import Flags, Floats, Ints, ensure, expect, thinned
from askew.findings import Range

FEWEST_ROWS, ROWS_PER_TERM = 10, 5  # Among fewer rows, some line fits most of them by chance.
SMALL_TABLE, MOST_PREDICTORS, MOST_LINES = 100, 8, 8  # Unasked, only smaller tables need a line. The others bound time.
LEAST_CORRELATION = 0.6  # Unasked, a line is tried only for a column with this rank correlation with another.
MISFIT = 2.7  # Nor unless least squares leaves an error of this many deviations, as a gross residual does.
SAMPLE, STARTS, STEPS = 256, 60, 3  # The search for the trimmed fit: its rows, random starts and concentration steps.
KEPT_WITHIN = 3.0  # In deviations. Rows this near the trimmed fit make the final one.
TRIMMED_TO_SD = 1.6  # The root of the least half of the squared errors is this much below a normal's, in small samples.
LEAST_EXPLAINED, SIGNIFICANT = 0.25, 3.5  # A line explains this share, and its slope, not its bend, is so significant.
GAP_RATIO, UNASKED_CAUTION = 1.7, 3.0  # Gross residuals are this many times the next. Unasked, more surprise is needed.
MOST_GROSS, MANY_GROSS, UNASKED_GROSS = 0.35, 0.2, 0.1  # Their greatest share: in a short table, a long one, unasked.
SHORT_GROSS = 10  # Up to this many gross residuals, a table counts as short.
USUAL, FAR = 3.0, 1e6  # In deviations: the ends of an expected range, and a clip that keeps squares finite.
RIDGE, ROUNDING = 1e-9, 0.3  # The ridge lets a singular start be solved. Rounding's deviation is this share of a step.


class Fit(NamedTuple):
    """Least squares on some rows."""

    weights: Floats
    inverse: Floats
    deviation: float


@dataclass(frozen=True)
class Line:
    """One column as a linear function of others, all scaled, fitted by reweighted least trimmed squares."""

    column: int
    predictors: tuple[int, ...]
    weights: Floats
    """The intercept, then one for each predictor."""
    inverse: Floats
    """The inverse of the design's Gram matrix, which gives a row's leverage."""
    deviation: float
    limit: float
    """The standardised residual past which a row is flagged."""

    def audit(self, columns: int) -> None:
        terms = len(self.predictors) + 1
        ensure(terms > 1 and all(0 <= at < columns for at in (self.column, *self.predictors)))
        ensure(0 < self.deviation < np.inf and 0 < self.limit < np.inf)
        expect(self.weights, terms)
        expect(self.inverse, terms, terms)

    def expected(self, scaled: Floats) -> Range:
        mean, spread = self._predict(scaled)
        return Range(mean, mean - USUAL * spread, mean + USUAL * spread)

    def excess(self, scaled: Floats) -> Floats:
        """Each row's residual over the limit, or 0 if it lacks a value."""
        mean, spread = self._predict(scaled)
        errors: Floats = np.abs(scaled[self.column].clip(-FAR, FAR) - mean)
        return np.asarray(np.nan_to_num(errors / (spread * self.limit)))

    def _predict(self, scaled: Floats) -> tuple[Floats, Floats]:
        return _predict(Fit(self.weights, self.inverse, self.deviation), _design(scaled, self.predictors))

    @classmethod
    def fit(cls, scaled: Floats, column: int, predictors: tuple[int, ...], cut: float, most: int) -> Self | None:
        """None unless a line describes all but `most` of the rows. A row must be as surprising as `cut`."""
        design, target = _design(scaled, predictors), scaled[column].clip(-FAR, FAR)
        complete = ~np.isnan(design.sum(axis=0) + target)
        design, target = design[:, complete], target[complete]
        steps = np.diff(np.unique(target))
        if len(target) < max(FEWEST_ROWS, ROWS_PER_TERM * len(design)) or len(steps) < FEWEST_ROWS // 2:
            return None
        least = max(ROUNDING * float(steps.min()), 1 / FAR)
        kept = _near_trimmed_fit(design, target, least)
        sizes = _residuals(_least_squares(design[:, kept], target[kept], least), design, target)
        falling = np.sort(sizes)[::-1]
        gaps = np.flatnonzero(falling[:most] > np.maximum(GAP_RATIO * falling[1 : most + 1], KEPT_WITHIN))
        kept = sizes < falling[gaps[-1]] if len(gaps) else np.ones(len(target), np.bool_)
        fit = _least_squares(design[:, kept], target[kept], least)
        if not _is_straight(fit, design[:, kept], target[kept]):
            return None
        largest = _residuals(fit, design[:, kept], target[kept]).max()
        limit = max(_student(cut, int(kept.sum()) - len(design)), GAP_RATIO * float(largest))
        return cls(column, predictors, *fit, limit)


def find(scaled: Floats, judged: Flags, is_asked: bool, cut: float) -> list[Line]:
    """A line for each judged column on the given ones. Unasked, one for a small table's best predicted column."""
    count, rows = scaled.shape
    if is_asked and 0 < np.count_nonzero(~judged) <= MOST_PREDICTORS:
        columns, predictors = np.flatnonzero(judged)[:MOST_LINES], np.flatnonzero(~judged)
        most = min(MOST_GROSS * rows, max(MANY_GROSS * rows, SHORT_GROSS))
    elif not is_asked and FEWEST_ROWS <= rows < SMALL_TABLE and 1 < count <= MOST_PREDICTORS:
        columns, predictors = _most_related(scaled)
        most, cut = UNASKED_GROSS * rows, cut + UNASKED_CAUTION
    else:
        return []
    complete = int((~np.isnan(scaled)).all(axis=0).sum()) / max(rows, 1)
    cut += float(np.log(max(len(columns), 1)))
    lines = (Line.fit(scaled, at, tuple(predictors.tolist()), cut, int(most * complete)) for at in columns.tolist())
    return [line for line in lines if line]


def _most_related(scaled: Floats) -> tuple[Ints, Ints]:
    """The column that has the most rank correlation with others, if it is worth a line, and those others."""
    ranks = np.argsort(np.argsort(scaled, axis=1, kind="stable"), axis=1) - (scaled.shape[1] - 1) / 2
    related = np.abs(ranks @ ranks.T) / (ranks[0] @ ranks[0])
    np.fill_diagonal(related, 0)
    best = int((related**2).sum(axis=1).argmax())
    others = np.flatnonzero(related[best] > LEAST_CORRELATION / 2)
    is_worthwhile = related[best].max() > LEAST_CORRELATION and _has_a_misfit(scaled[[best, *others]])
    return np.array([best] if is_worthwhile else [], np.int64), others


def _has_a_misfit(scaled: Floats) -> bool:
    """Whether plain least squares, which is quick, leaves a large error in the first column."""
    complete = scaled[:, ~np.isnan(scaled).any(axis=0)].clip(-FAR, FAR)
    if complete.shape[1] < FEWEST_ROWS:
        return False
    design = _design(complete, tuple(range(1, len(complete))))
    fit = _least_squares(design, complete[0], 1 / FAR)
    return bool(np.abs(complete[0] - fit.weights @ design).max() > MISFIT * fit.deviation)


def _design(scaled: Floats, predictors: tuple[int, ...]) -> Floats:
    return np.vstack([np.ones(scaled.shape[1]), scaled[list(predictors)].clip(-FAR, FAR)])


def _near_trimmed_fit(design: Floats, target: Floats, least: float) -> Flags:
    """The rows near the line that fits half of them best (Rousseeuw and Van Driessen 2006)."""
    # Sorting makes the search the same for any order of the rows.
    order = thinned(np.lexsort((*design, target))[None], SAMPLE)[0]
    x, y, terms = design[:, order].T, target[order], len(design)
    half = (len(y) + terms + 1) // 2
    chosen = np.argsort(np.random.default_rng(0).random((STARTS, len(y))), axis=1)[:, :terms]
    for _ in range(STEPS + 1):
        across = x[chosen].transpose(0, 2, 1)
        gram = across @ x[chosen]
        weights = np.linalg.solve(gram + RIDGE * (1 + gram) * np.eye(terms), across @ y[chosen, None])[:, :, 0]
        squares = (y - np.einsum("st,rt->sr", weights, x)) ** 2
        chosen = np.argpartition(squares, half - 1, axis=1)[:, :half]
    trimmed = np.take_along_axis(squares, chosen, axis=1).mean(axis=1)
    deviation = max(TRIMMED_TO_SD * float(trimmed.min()) ** 0.5, least)
    return np.asarray(
        np.abs(target - np.einsum("t,tr->r", weights[trimmed.argmin()], design)) <= KEPT_WITHIN * deviation
    )


def _least_squares(design: Floats, target: Floats, least: float) -> Fit:
    gram = np.einsum("ar,br->ab", design, design)
    inverse = np.linalg.inv(gram + RIDGE * np.diag(1 + np.diag(gram)))
    weights = inverse @ np.einsum("tr,r->t", design, target)
    squares = ((target - np.einsum("t,tr->r", weights, design)) ** 2).sum()
    return Fit(weights, inverse, max(float(squares / max(len(target) - len(design), 1)) ** 0.5, least))


def _predict(fit: Fit, design: Floats) -> tuple[Floats, Floats]:
    """Each row's mean, and its deviation, which grows with its leverage. Sums round the same in any batch."""
    mean, leverage = np.zeros((2, design.shape[1]))
    for term, weight, pulls in zip(design, fit.weights, fit.inverse, strict=True):
        mean += weight * term
        leverage += term * sum(pull * other for pull, other in zip(pulls, design, strict=True))
    return mean, fit.deviation * np.sqrt(1 + np.abs(leverage))


def _residuals(fit: Fit, design: Floats, target: Floats) -> Floats:
    mean, spread = _predict(fit, design)
    return np.asarray(np.abs(target - mean) / spread)


def _is_straight(fit: Fit, design: Floats, target: Floats) -> bool:
    """Whether a line explains much, and its errors neither curve nor fan out."""
    mean = _predict(fit, design)[0]
    errors, centred = target - mean, mean - mean.mean()
    if mean.var() <= max(LEAST_EXPLAINED * target.var(), (SIGNIFICANT * fit.deviation) ** 2 / len(target)):
        return False
    for a, b in ((errors, centred**2), (np.abs(errors), centred)):
        if abs((a * b).mean() - a.mean() * b.mean()) * len(a) ** 0.5 > SIGNIFICANT * max(a.std(), 1 / FAR) * b.std():
            return False
    return True


def _student(surprise: float, freedom: int) -> float:
    """Nearly the size that Student's t exceeds with this surprise, from the bound (1 + t^2 / n) ^ (-n / 2)."""
    return float(np.sqrt(freedom * np.expm1(2 * surprise / freedom)))
