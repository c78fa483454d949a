"""scikit-learn's IsolationForest on askew's kernels."""

import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn import ensemble
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from askew.arrays import Floats, Ints
from askew.kernels import forest, paths, threads
from askew.sklearn.metrics import checked_weights

_DENSE = {"dtype": [np.float64, np.float32], "ensure_all_finite": False}
_LARGEST = np.finfo(np.float64).max


class IsolationForest(ensemble.IsolationForest):
    """A drop-in for `sklearn.ensemble.IsolationForest`, with no loss of precision at large offsets.

    Trees are plain arrays, so there is no `estimators_`. A fit on sparse input is passed to scikit-learn.
    `n_jobs=None` uses every core.
    """

    _forest: forest.Forest | None = None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        self._validate_params()
        if issparse(X):
            self._forest = None
            super().fit(X, y, sample_weight)
            return self
        X = validate_data(self, X, **_DENSE)
        weights = checked_weights(sample_weight, len(X))
        size, width = self._sample_size(len(X)), self._width(X.shape[1])
        size = size if weights is None or self.bootstrap else min(size, int(np.count_nonzero(weights)))
        kept = [self._forest] if self.warm_start and self._forest else []
        grown = sum(len(trees.roots) for trees in kept)
        if grown > self.n_estimators or any(
            trees.sample_size != size or trees.column.max() >= X.shape[1] for trees in kept
        ):
            raise ValueError("With warm_start, n_estimators may only grow, and max_samples and the columns must stay.")
        rng = np.random.default_rng([check_random_state(self.random_state).randint(2**31), grown])
        if new := self.n_estimators - grown:
            samples = self._draw(len(X), new, size, weights, rng)
            used, places = np.unique(samples, return_inverse=True)
            with threads.limit(self.n_jobs):
                values = X[used].astype(np.float64).clip(-_LARGEST, _LARGEST).T
                kept.append(forest.grow(values, places.reshape(samples.shape), rng, width))
        else:
            warnings.warn("Warm-start fitting without increasing n_estimators does not fit new trees.", stacklevel=2)
        self._forest = forest.join(kept)
        self._sweep = paths.plan(self._forest, X.shape[1])
        self.max_samples_ = size
        self.offset_ = (
            -0.5 if self.contamination == "auto" else np.percentile(self._scores(X), 100 * self.contamination)
        )
        return self

    def score_samples(self, X: Any) -> Any:
        """The opposite of the published score: the lower, the stranger."""
        check_is_fitted(self)
        if self._forest is None:
            return super().score_samples(X)
        X = validate_data(self, X, accept_sparse="csr", reset=False, **_DENSE)
        if not issparse(X):
            return self._scores(X)
        step = 4_000_000 // X.shape[1] + 1
        return np.concatenate([self._scores(X[start : start + step].toarray()) for start in range(0, X.shape[0], step)])

    def _scores(self, X: Floats) -> Floats:
        assert self._forest is not None
        with threads.limit(self.n_jobs):
            return -paths.score(self._forest, self._sweep, X.T)

    def _sample_size(self, rows: int) -> int:
        if self.max_samples == "auto":
            return min(256, rows)
        if not isinstance(self.max_samples, Integral):
            return max(1, int(self.max_samples * rows))
        if int(self.max_samples) > rows:
            warnings.warn(
                f"max_samples ({self.max_samples}) is more than the {rows} rows, so all are used.",
                stacklevel=3,
            )
        return min(int(self.max_samples), rows)

    def _width(self, columns: int) -> int:
        width = int(self.max_features if isinstance(self.max_features, Integral) else self.max_features * columns)
        if width > columns:
            raise ValueError(f"max_features must be at most the {columns} columns, not {width}.")
        return max(1, width)

    def _draw(self, rows: int, trees: int, size: int, weights: Floats | None, rng: np.random.Generator) -> Ints:
        """Weights are the chances of being drawn, as in scikit-learn."""
        if weights is None and not self.bootstrap:
            return forest.draw(rows, trees, size, rng)
        chances = None if weights is None else weights / weights.sum()
        if self.bootstrap:
            return rng.choice(rows, (trees, size), p=chances)
        return np.array([rng.choice(rows, size, replace=False, p=chances) for _ in range(trees)])
