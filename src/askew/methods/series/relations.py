"""Judge each column of a series against what the others predict for it."""

from dataclasses import dataclass

import numpy as np

from askew.arrays import Flags, Floats, thinned
from askew.kernels import rolling
from askew.methods.series import curves
from askew.methods.series.expectation import BAND, MEAN_TO_SD
from askew.methods.series.seasons import TINY, WINSOR

FEWEST_SLOTS, SLOTS_PER_COLUMN = 40, 8  # With fewer, any column seems to follow from the others.
FITTED = 4_000  # Slots that settle a relation. More only cost time.
TRUSTED, ROUNDS, SMOOTHING = 0.85, 3, 5  # The share of slots kept in each round of the fit, by their smoothed distance.
FINEST = 1e-3  # In a column's standard deviations. Smaller errors are rounding, even in an exact relation.
LOOSEST = 0.5  # In the same. A column that the others predict no better than this is not related to them.
WANDERING = 0.95  # Unless changes are predicted this well too, or errors are brief, two trends merely coincide.
LEAST_SPREAD = 0.3  # The spread of the errors may vary with the level, but not below this share of its mean.
TELLING = 0.25  # A predictor counts if it has this share of the weight of the strongest.
FITTED_RANGE = 10  # In standard deviations. Values further out are events, and take no part in a curve.


@dataclass(frozen=True)
class Relation:
    """What the other columns say of one, slot by slot."""

    errors: Floats
    """In standard deviations. NaN where the column or a predictor is missing."""
    band: Floats
    """(3, slots): the expected value and the ends of its range, in the units of the column."""
    predictors: tuple[int, ...]
    """The columns that say most, the first most of all."""


def precision(columns: Floats, ridge: float) -> Floats:
    """The inverse covariance of (columns, slots) that are centred and scaled."""
    covariance = np.einsum("in,jn->ij", columns, columns) / columns.shape[1]
    return np.linalg.inv(covariance + ridge * np.eye(len(columns)))


def whitened(inverse: Floats, columns: Floats) -> Floats:
    """Each column's error given the others, times its diagonal entry in the `inverse` covariance."""
    return np.asarray(np.einsum("ij,jn->in", inverse, columns))


@dataclass(frozen=True)
class Relations:
    """A Gaussian fitted to the slots at which the columns agree best."""

    centre: Floats
    unit: Floats
    scaled: Floats
    gaps: Flags
    inverse: Floats
    linear_errors: Floats
    """(columns, slots), in each column's standard deviations."""

    @classmethod
    def fit(cls, filled: Floats, gaps: Flags) -> "Relations | None":
        """`filled` is (columns, slots), with its `gaps` interpolated."""
        if filled.shape[1] < max(FEWEST_SLOTS, SLOTS_PER_COLUMN * len(filled)):
            return None
        some = thinned(filled, max(FITTED, SLOTS_PER_COLUMN * len(filled)))
        kept = some
        for _ in range(ROUNDS):
            centre, unit = kept.mean(axis=1, keepdims=True), kept.std(axis=1, keepdims=True)
            unit = np.maximum(unit, FINEST * filled.std(axis=1, keepdims=True)) + TINY
            inverse, scaled = precision((kept - centre) / unit, FINEST**2), (some - centre) / unit
            distance = (whitened(inverse, scaled) * scaled).sum(axis=0)
            distance = rolling.centred(rolling.means(distance, SMOOTHING), len(distance))
            kept = some[:, distance <= np.quantile(distance, TRUSTED)]
        scaled = (filled - centre) / unit
        return cls(centre, unit, scaled, gaps, inverse, whitened(inverse, scaled) / np.diag(inverse)[:, None])

    def misfit(self, slots: slice) -> Floats:
        """How much of the disagreement in some slots would go if each column alone were put right."""
        return np.asarray((self.linear_errors[:, slots] ** 2).mean(axis=1) * np.diag(self.inverse))

    def of(self, at: int, without: int | None = None) -> Relation | None:
        """The linear prediction of a column is bent to fit it, since few sensors are proportional throughout."""
        values, row, linear_errors = self.scaled[at], self.inverse[at], self.linear_errors[at]
        if without is not None:
            row = row - self.inverse[without] * row[without] / self.inverse[without, without]
            linear_errors = curves.combined(row / row[at], self.scaled)
        if row[at] < LOOSEST**-2 or not _move_together(values, linear_errors):
            return None
        weights = np.where(np.arange(len(row)) == at, 0, np.abs(row))
        predictors = [other for other in np.argsort(-weights).tolist() if weights[other] >= TELLING * weights.max()]
        linear, unknown = values - linear_errors, self.gaps[[at, *predictors]].any(axis=0)
        fitted = np.flatnonzero(~unknown & (np.abs(linear) < FITTED_RANGE))
        fitted = fitted[:: len(fitted) // FITTED + 1]
        if len(fitted) < FEWEST_SLOTS or len(knots := curves.knots_of(linear[fitted])) < 2:
            return None
        terms = np.vstack([np.ones(len(values)), curves.ramps(linear, knots)])
        expected = curves.combined(curves.robust_weights(terms[:, fitted], values[fitted]), terms)
        # Noise at the finest scale keeps the rounding errors of an exact relation from looking like a pattern.
        errors = values - expected + np.random.default_rng(at).normal(0, FINEST, len(values))
        sizes = np.abs(errors[fitted])
        sizes = np.minimum(sizes, WINSOR * np.quantile(sizes, TRUSTED))
        spread = curves.combined(curves.robust_weights(terms[:, fitted], sizes, rounds=1), terms)
        spread = MEAN_TO_SD * np.maximum(spread, LEAST_SPREAD * sizes.mean())
        band = np.array([expected, expected - BAND * spread, expected + BAND * spread])
        band = band * self.unit[at] + self.centre[at]
        return Relation(np.where(unknown, np.nan, errors / spread), band, tuple(predictors))


def _move_together(values: Floats, errors: Floats) -> bool:
    steps, error_steps = np.median(np.abs(np.diff([values, errors])), axis=1)
    return bool(error_steps < WANDERING * steps or error_steps > LOOSEST * np.median(np.abs(errors)))
