"""What the rest of its row says that each cell should be, and how surely."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from askew import thresholds
from askew.arrays import Array, Codes, Flags, Floats, Ints, Singles
from askew.kernels import boosting, threads
from askew.kernels.boosting import BINS, Ensemble
from askew.kernels.gaussian import student_spread
from askew.kernels.surprise import surprise
from askew.methods.auto.linear import Linear

TREE_CELLS = 131_072  # Trees learn from at most 8,192 rows, and from fewer in a wide table.
MEAN_TREES, SPREAD_TREES = 10, 5
FREEDOM = 8.0  # The fewer degrees of freedom, the more one odd cell excuses the others in its row.
LEAST_LOG_SPREAD = -1.5  # No context is trusted to be much tighter than its column's typical one.
ROUNDING = 0.7  # The share of a column's step that every spread includes.
PLAIN_MARGIN = 0.15  # Straightening must cut the errors by this share to be worth bending sums out of true.
ONE_SIDED = 500  # Rows from which each side of the errors gets a tail of its own.
OFTEN_MISSING = 0.05  # From this share on, being missing is a value that trees can learn from.


class Cells(NamedTuple):
    """Some rows of some columns. Arrays are (columns, rows)."""

    plain: Floats
    straight: Floats
    slope: Floats | None
    suspect: Flags
    """Cells that are judged, but not trusted to predict others."""
    codes: Codes

    def take(self, columns: Ints) -> "Cells":
        slope = None if self.slope is None else self.slope[columns]
        return Cells(self.plain[columns], self.straight[columns], slope, self.suspect[columns], self.codes)


class Expectation(NamedTuple):
    value: Floats
    """Each cell in the scale in which its column is predicted."""
    mean: Floats
    spread: Floats


@dataclass(frozen=True)
class Context:
    """A linear fit of the straightened columns, another of the plain ones for sums and other exact relations,
    and then trees for what the better of the two leaves in each column's mean and spread."""

    straight: Linear
    plain: Linear | None
    use_plain: Flags
    step: Floats
    often_missing: Flags
    edges: Singles
    """Bin edges: of the columns, then of their linear predictions."""
    label_bins: tuple[Array, ...]
    """For each category, (columns, labels + 2): labels in the order of their effect on each column."""
    means: tuple[Ensemble, ...] = ()
    spreads: tuple[Ensemble, ...] = ()
    typical: tuple[float, ...] = ()
    """The size of each column's errors, against what the linear fit claims."""
    tails: Floats = field(default_factory=lambda: np.empty(0))

    def _linear(self, cells: Cells) -> tuple[Expectation, Floats]:
        """The linear predictions, and the straight values with untrusted cells replaced by theirs."""
        trusted = np.where(cells.suspect, np.nan, cells.straight)
        gaps = np.isnan(trusted)
        value, views = cells.straight, []
        present = len(trusted) - gaps.sum(axis=0)
        for linear, values in ((self.straight, trusted), (self.plain, cells.plain)):
            if linear is not None:
                values = values if values is trusted else np.where(gaps, np.nan, values)
                found = linear.predict(values, cells.codes)
                views.append((found.mean, student_spread(found, values, present, FREEDOM)))
        mean, spread = views[0]
        inputs = np.where(gaps & (cells.suspect | ~self.often_missing), mean, trusted)
        if self.plain is not None:
            value = np.where(self.use_plain, cells.plain, value)
            mean, spread = np.where(self.use_plain, views[1][0], mean), np.where(self.use_plain, views[1][1], spread)
        return Expectation(value, mean, spread), inputs

    def _features(self, column: int, bins: Array, predicted: Array, codes: Codes) -> Array:
        """Fill in the rows of `bins` that differ by column: its prediction, then the categories."""
        bins[len(predicted)] = predicted[column]
        for at, (order, labels) in enumerate(zip(self.label_bins, codes, strict=True)):
            bins[len(predicted) + 1 + at] = order[column].take(labels)
        return bins

    def _bins(self, inputs: Floats, mean: Floats, codes: Codes) -> tuple[Array, Array]:
        count = len(inputs)
        bins = np.empty((count + 1 + len(codes), inputs.shape[1]), np.uint8)
        bins[:count] = boosting.to_bins(inputs, self.edges[:count])
        return bins, boosting.to_bins(mean, self.edges[count:])

    def expect(self, cells: Cells) -> Expectation:
        found, inputs = self._linear(cells)
        bins, predicted = self._bins(inputs, found.mean, cells.codes)
        for column, (mean, spread) in enumerate(zip(self.means, self.spreads, strict=True)):
            sizes, step = found.spread[column], ROUNDING * self.step[column, 0]
            if len(mean.leaves) or len(spread.leaves):
                self._features(column, bins, predicted, cells.codes)
                found.mean[column] += boosting.predict(mean, bins) * sizes
                sizes *= np.exp(np.maximum(2 * boosting.predict(spread, bins), LEAST_LOG_SPREAD, dtype=np.float32))
            steps = step if cells.slope is None or self.use_plain[column, 0] else step * cells.slope[column]
            sizes *= self.typical[column]
            np.sqrt(sizes * sizes + (steps * steps + 1e-12), out=sizes)
        return found

    def surprise(self, found: Expectation) -> Floats:
        return surprise((found.value - found.mean) / found.spread, self.tails)

    def sources(self) -> list[list[int]]:
        """For each column, up to three that do most to predict it. Categories are numbered after the columns."""
        count, found = len(self.step), []
        for column in range(count):
            linear = self.plain if self.plain and self.use_plain[column, 0] else self.straight
            pull, own = linear.precision[column], linear.precision[column, column]
            # How far each moves the prediction, in standard deviations of the error.
            partial = np.abs(pull) / np.sqrt(own * np.diag(linear.precision))
            numbers = np.abs(pull) * linear.deviations / own**0.5 * (partial > 0.12) * (np.arange(count) != column)
            weight = np.append(
                numbers,
                [(pull @ effect[:, : max(effect.shape[1] - 2, 1)]).std() / own**0.5 for effect in linear.effects],
            )
            trees = self.means[column]
            for feature, leaves in zip(trees.splits[:3, 1, 0].tolist(), trees.leaves, strict=False):
                if feature != count:
                    weight[feature - (feature > count)] += leaves[leaves != 0].std()
            found.append(
                [int(at) for at in np.argsort(-weight, kind="stable")[:3] if weight[at] > max(0.15, 0.1 * weight.max())]
            )
        return found

    @classmethod
    def fit(cls, cells: Cells, sizes: list[int], step: Floats) -> tuple["Context", Floats]:
        """The model, and the surprise of each fitted cell."""
        count, rows = cells.plain.shape
        views = [cells.straight] if cells.slope is None else [cells.straight, cells.plain]
        noise = np.minimum(step[:, 0], 1) ** 2 / 120
        fits = threads.each(
            lambda view: Linear.fit(np.where(cells.suspect, np.nan, view), cells.codes, sizes, noise),
            views,
            rows * count * 10,
        )
        often_missing = np.isnan(cells.plain).mean(axis=1, keepdims=True) >= OFTEN_MISSING
        label_bins = tuple(_label_bins(effect) for effect in fits[0].effects)
        model = cls(
            fits[0], None, np.zeros((count, 1), np.bool_), step, often_missing, np.empty(0, np.float32), label_bins
        )
        found, inputs = model._linear(cells)
        if cells.slope is not None:
            other = replace(model, plain=fits[1], use_plain=~model.use_plain)._linear(cells)[0]
            use_plain = _loss(other, 1.0, step) < _loss(found, cells.slope, step) + PLAIN_MARGIN
            if use_plain.any():
                model = replace(model, plain=fits[1], use_plain=use_plain)
                found = Expectation(*(np.where(use_plain, a, b) for a, b in zip(other, found, strict=True)))
        model = replace(model, edges=_edges(np.vstack([inputs, found.mean])))
        bins, predicted = model._bins(inputs, found.mean, cells.codes)
        residuals = (found.value - found.mean) / found.spread

        def learn(column: int) -> tuple[Ensemble, Ensemble, float]:
            usable = np.flatnonzero(~np.isnan(residuals[column]) & ~cells.suspect[column])
            usable = usable[np.linspace(0, len(usable) - 1, min(len(usable), TREE_CELLS // max(count, 16))).astype(int)]
            own = model._features(column, bins.copy(), predicted, cells.codes).take(usable, axis=1)
            features, left = np.delete(np.arange(len(bins)), column), residuals[column, usable]
            if not len(left):
                left, own = np.ones(1), np.zeros((len(bins), 1), np.uint8)
            mean = boosting.boost(own, features, left, MEAN_TREES, False)
            # Square roots of the errors' sizes are near normal, so a few large ones weigh little.
            size = np.sqrt(np.abs(left - boosting.predict(mean, own)))
            typical = float(np.minimum(size, 3 * size.mean()).mean()) + 1e-9
            return mean, boosting.boost(own, features, size / typical, SPREAD_TREES, True), typical**2 * 1.48

        means, spreads, typical = zip(*threads.each(learn, range(count), rows * count * 40), strict=True)
        model = replace(model, means=means, spreads=spreads, typical=typical)
        found = model.expect(cells)
        model = replace(model, tails=_tails(np.where(cells.suspect, np.nan, (found.value - found.mean) / found.spread)))
        return model, model.surprise(found)


def _loss(found: Expectation, slope: Floats | float, step: Floats) -> Floats:
    """The mean log size of each column's errors, in plain units."""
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
