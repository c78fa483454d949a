"""What the rest of its row says that each cell should be, and how surely."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from askew import thresholds
from askew.arrays import Array, Codes, Flags, Floats, Ints, Singles, expect
from askew.checks.numbers.linear import Linear
from askew.kernels import boosting, threads
from askew.kernels.boosting import BINS, Corrections, Ensemble
from askew.kernels.surprise import audit_tails, surprise

TREE_CELLS = 131_072  # Trees learn from at most 8,192 rows, and from fewer in a wide table.
MEAN_TREES, SPREAD_TREES = 10, 5
MOST_FEATURES = 256  # A tree names its feature in one byte.
FREEDOM = 8.0  # The fewer degrees of freedom, the more one odd cell excuses the others in its row.
LEAST_FACTOR = 0.223  # No context is trusted to be much tighter than its column's typical one.
ROUNDING = 0.7  # The share of a column's step that every spread includes.
TRANSFORM_GAIN = 0.15  # Transforming must cut the errors by this share to be worth bending sums out of true.
ONE_SIDED = 500  # Rows from which each side of the errors gets a tail of its own.
OFTEN_MISSING = 0.05  # From this share on, being missing is a value that trees can learn from.


class Cells(NamedTuple):
    """Some rows of some columns. Arrays are (columns, rows)."""

    scaled: Floats
    transformed: Floats
    slope: Floats
    """How fast transformed values change with scaled ones, for the curved columns alone."""
    curve: Ints
    """Each column's position in `slope`, or -1."""
    suspect: Flags
    """Cells that are judged, but not trusted to predict others."""
    codes: Codes

    def take(self, columns: Ints) -> "Cells":
        return self._replace(
            **{name: getattr(self, name)[columns] for name in ("scaled", "transformed", "curve", "suspect")}
        )


class Expectation(NamedTuple):
    value: Floats
    """Each cell in the scale in which its column is predicted."""
    mean: Floats
    spread: Floats


@dataclass(frozen=True)
class Context:
    """A linear fit of the transformed columns, another of the scaled ones for sums and other exact relations,
    and then trees for what the better of the two leaves in each column's mean and spread."""

    transformed: Linear
    scaled: Linear | None
    use_scaled: Flags
    step: Floats
    often_missing: Flags
    edges: Singles
    """Bin edges: of the columns, then of their linear predictions."""
    trees: Corrections
    typical: Floats
    """The size of each column's errors, against what the linear fit claims."""
    tails: Floats

    def expect(self, cells: Cells) -> Expectation:
        found, inputs = _predict_linearly(cells, self.transformed, self.scaled, self.use_scaled, self.often_missing)
        bins, predicted = _bins(inputs, found.mean, self.edges, len(cells.codes))
        labels = self.transformed.entries(cells.codes)
        curve = np.where(self.use_scaled[:, 0], -1, cells.curve)
        noise = boosting.Noise(LEAST_FACTOR, self.typical.ravel(), ROUNDING * self.step.ravel(), curve, cells.slope)
        boosting.correct(self.trees, bins, predicted, labels, noise, found.mean, found.spread)
        for category in np.flatnonzero((cells.codes < 0).any(axis=1)):
            unknown = cells.codes[category] < 0
            found.spread[:, unknown] = np.hypot(found.spread[:, unknown], self._label_effects[category, :, None])
        return found

    @cached_property
    def _label_effects(self) -> Floats:
        """(categories, columns): how far a label may move a prediction. A row without one is that much less sure."""
        scaled = self.scaled or self.transformed
        return np.where(self.use_scaled[:, 0], scaled.label_effects, self.transformed.label_effects)

    def surprise(self, found: Expectation) -> Floats:
        errors = found.value - found.mean
        return surprise(np.divide(errors, found.spread, out=errors), self.tails)

    def audit(self, columns: int, sizes: list[int]) -> None:
        for linear in (self.transformed, self.scaled or self.transformed):
            linear.audit(columns, sizes)
        for array in (self.use_scaled, self.step, self.often_missing, self.typical):
            expect(array, columns, 1)
        expect(self.edges, 2 * columns, BINS, finite=False)
        self.trees.audit(columns, len(sizes), 1 + sum(size + 2 for size in sizes))
        audit_tails(self.tails, columns)

    def sources(self) -> list[list[int]]:
        """For each column, up to three that do most to predict it. Categories are numbered after the columns."""
        count, found = len(self.step), []
        for column in range(count):
            linear = self.scaled if self.scaled and self.use_scaled[column, 0] else self.transformed
            pull, own = linear.precision[column], linear.precision[column, column]
            # How far each moves the prediction, in standard deviations of the error.
            partial = np.abs(pull) / np.sqrt(own * np.diag(linear.precision))
            numbers = np.abs(pull) * linear.deviations / own**0.5 * (partial > 0.12) * (np.arange(count) != column)
            weight = np.append(numbers, linear.label_effects[:, column] * own**0.5)
            for tree in range(*self.trees.starts[2 * column : 2 * column + 2])[:3]:
                feature, leaves = int(self.trees.splits[tree, 1, 0]), self.trees.leaves[tree]
                if feature != count and leaves.any():
                    weight[feature - (feature > count)] += leaves[leaves != 0].std()
            found.append(
                [int(at) for at in np.argsort(-weight, kind="stable")[:3] if weight[at] > max(0.15, 0.1 * weight.max())]
            )
        return found

    @classmethod
    def fit(cls, cells: Cells, sizes: list[int], step: Floats) -> tuple["Context", Floats]:
        """The model, and the surprise of each fitted cell."""
        count, rows = cells.scaled.shape
        is_curved = bool((cells.curve >= 0).any())
        views = [cells.transformed, cells.scaled] if is_curved else [cells.transformed]
        noise = np.minimum(step[:, 0], 1) ** 2 / 120
        fits = threads.each(
            lambda view: Linear.fit(np.where(cells.suspect, np.nan, view), cells.codes, sizes, noise),
            views,
            rows * count * 10,
        )
        often_missing = np.isnan(cells.scaled).mean(axis=1, keepdims=True) >= OFTEN_MISSING
        label_bins = np.hstack([np.zeros((count, 1), np.uint8), *map(_label_bins, fits[0].effects)])
        use_scaled = np.zeros((count, 1), np.bool_)
        found, inputs = _predict_linearly(cells, fits[0], None, use_scaled, often_missing)
        if is_curved:
            other = _predict_linearly(cells, fits[0], fits[1], ~use_scaled, often_missing)[0]
            slope = np.vstack([cells.slope, np.ones(rows)])[cells.curve]
            use_scaled = _loss(other, 1.0, step) < _loss(found, slope, step) + TRANSFORM_GAIN
            found = Expectation(*(np.where(use_scaled, a, b) for a, b in zip(other, found, strict=True)))
        edges = _edges(np.vstack([inputs, found.mean]))
        bins, predicted = _bins(inputs, found.mean, edges, len(sizes))
        residuals, labels = (found.value - found.mean) / found.spread, fits[0].entries(cells.codes)

        def learn(column: int) -> tuple[Ensemble, Ensemble, float]:
            usable = np.flatnonzero(~np.isnan(residuals[column]) & ~cells.suspect[column])
            usable = usable[np.linspace(0, len(usable) - 1, min(len(usable), TREE_CELLS // max(count, 16))).astype(int)]
            own = bins.take(usable, axis=1)
            own[count], own[count + 1 :] = predicted[column, usable], label_bins[column][labels[:, usable]]
            features, left = np.delete(np.arange(min(len(bins), MOST_FEATURES)), column), residuals[column, usable]
            if not len(left):
                left, own = np.ones(1), np.zeros((len(bins), 1), np.uint8)
            mean, left = boosting.boost(own, features, left, MEAN_TREES, False)
            # Square roots of the errors' sizes are near normal, so a few large ones weigh little.
            size = np.sqrt(np.abs(left))
            typical = float(np.minimum(size, 3 * size.mean()).mean()) + 1e-9
            return mean, boosting.boost(own, features, size / typical, SPREAD_TREES, True)[0], typical**2 * 1.48

        means, spreads, typical = zip(*threads.each(learn, range(count), rows * count * 40), strict=True)
        trees, scaled = Corrections.of(means, spreads, label_bins), fits[1] if use_scaled.any() else None
        model = cls(
            fits[0], scaled, use_scaled, step, often_missing, edges, trees, np.array(typical)[:, None], np.empty(0)
        )
        found = model.expect(cells)
        model = replace(model, tails=_tails(np.where(cells.suspect, np.nan, (found.value - found.mean) / found.spread)))
        return model, model.surprise(found)


def _predict_linearly(
    cells: Cells, transformed: Linear, scaled: Linear | None, use_scaled: Flags, often_missing: Flags
) -> tuple[Expectation, Floats]:
    """The linear predictions, and the transformed values with untrusted cells replaced by theirs."""
    hidden = np.isnan(cells.transformed)
    hidden |= cells.suspect
    found = transformed.predict(cells.transformed, hidden, cells.codes, FREEDOM)
    value, inputs = cells.transformed, cells.transformed.copy()
    np.copyto(inputs, found.mean, where=hidden & (cells.suspect | ~often_missing) if often_missing.any() else hidden)
    if scaled is not None:
        scaled.predict(cells.scaled, hidden, cells.codes, FREEDOM, (found, use_scaled[:, 0]))
        value, is_transformed = cells.scaled.copy(), ~use_scaled[:, 0]
        value[is_transformed] = cells.transformed[is_transformed]
    return Expectation(value, found.mean, found.spread), inputs


def _bins(inputs: Floats, mean: Floats, edges: Singles, categories: int) -> tuple[Array, Array]:
    """The bins of the columns, with room for the features that differ by column, and those of the predictions."""
    count = len(inputs)
    bins = np.empty((count + 1 + categories, inputs.shape[1]), np.uint8)
    bins[:count] = boosting.to_bins(inputs, edges[:count])
    return bins, boosting.to_bins(mean, edges[count:])


def _loss(found: Expectation, slope: Floats | float, step: Floats) -> Floats:
    """The mean log size of each column's errors, in scaled units."""
    sizes = np.log(np.abs(found.value - found.mean) / slope + step / 2 + 1e-6)
    return np.asarray(
        np.nansum(sizes, axis=1, keepdims=True) / np.maximum((~np.isnan(sizes)).sum(axis=1, keepdims=True), 1)
    )


def _label_bins(effect: Floats) -> Array:
    ranks = np.argsort(np.argsort(effect, axis=1, kind="stable"), axis=1)
    return (ranks * (BINS - 1) // max(effect.shape[1], BINS - 1)).astype(np.uint8)


def _edges(values: Floats) -> Singles:
    """Quantiles, closer together in the tails, and nudged up so that ties and their rounding errors stay together."""
    ordered = np.sort(values[:, :: values.shape[1] // 4096 + 1], axis=1)
    present = (~np.isnan(ordered)).sum(axis=1, keepdims=True)
    even = np.linspace(0, 1, BINS)
    shares = (even + 0.5 - 0.5 * np.cos(np.pi * even)) / 2
    edges = np.take_along_axis(ordered, (np.maximum(present - 1, 0) * shares).astype(np.int64), axis=1).clip(
        -1e30, 1e30
    )
    edges += 1e-5 * (1 + np.abs(edges))
    edges[:, 0], edges[:, -1] = -np.inf, np.nan
    return edges.astype(np.float32, order="C")


def _tails(residuals: Floats) -> Floats:
    tails = np.empty((len(residuals), 2, 5))
    for at, column in enumerate(residuals):
        rising = np.sort(column[~np.isnan(column)])
        if len(rising) < 10:
            tails[at] = [0, np.inf, 0, 1, 0]
            continue
        if len(rising) >= ONE_SIDED:
            depth = min(thresholds.FIT_TO / 2, 55 / len(rising))
            sides = [thresholds.robust_tail(side, 1e-5, 0.0, depth, 0.1, 1.5) for side in (rising[::-1], -rising)]
        else:
            both = thresholds.robust_tail(np.sort(np.abs(rising))[::-1], 1e-5, gap=1.5)
            sides = [both._replace(share=both.share / 2)] * 2
        # No tail is taken to be lighter than a normal one.
        tails[at] = [t._replace(scale=max(t.scale, 0.4), start=max(t.start, 1.0)).for_surprise(0.0) for t in sides]
    return tails
