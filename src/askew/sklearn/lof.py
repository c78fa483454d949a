"""scikit-learn's LocalOutlierFactor on askew's neighbour search."""

import warnings
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn import neighbors
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from askew.kernels import threads
from askew.kernels.lof import Densities
from askew.kernels.neighbours import Index, Nearest
from askew.sklearn.metrics import kernel_metric


def _is_for_novelty(estimator: Any) -> bool:
    if not estimator.novelty:
        raise AttributeError("score_samples needs novelty=True. For the fitted rows, use negative_outlier_factor_.")
    return True


class LocalOutlierFactor(neighbors.LocalOutlierFactor):
    """A drop-in for `sklearn.neighbors.LocalOutlierFactor`.

    Dense input under the Euclidean or Manhattan metric runs on askew's kernels. Anything else is passed to
    scikit-learn. Which of several equally distant rows is a neighbour may differ. `n_jobs=None` uses every core.
    """

    _index: Index | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        self._validate_params()
        metric, self._index = kernel_metric(self, X), None
        if metric is None:
            super().fit(X, y)
            return self
        X = validate_data(self, X, ensure_min_samples=2)
        if self.n_neighbors > len(X):
            warnings.warn(f"n_neighbors ({self.n_neighbors}) is more than the rows, so all are used.", stacklevel=2)
        self.n_samples_fit_, self.n_neighbors_ = len(X), min(self.n_neighbors, len(X) - 1)
        self.effective_metric_, self.effective_metric_params_ = metric, dict[str, Any]()
        with threads.limit(self.n_jobs):
            self._index = Index(X.astype(np.float64, copy=False), metric == "manhattan")
            nearest = self._index.nearest(self.n_neighbors_)
        # scikit-learn's floor is 1e-10 whatever the units, which flattens every score where they are tiny.
        self._densities = Densities.of(nearest, 1e-10 * min(1.0, 1e3 * float(nearest.distance.mean()) or 1.0))
        scores = -self._densities.factor(nearest)
        self.negative_outlier_factor_ = scores.astype(np.float32) if X.dtype == np.float32 else scores
        automatic = self.contamination == "auto"
        self.offset_ = -1.5 if automatic else np.percentile(self.negative_outlier_factor_, 100 * self.contamination)
        return self

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """The distances and positions of the nearest fitted rows. With X None, of each fitted row's."""
        check_is_fitted(self)
        if self._index is None:
            return super().kneighbors(X, n_neighbors, return_distance)
        k, most = self.n_neighbors if n_neighbors is None else n_neighbors, self.n_samples_fit_ - (X is None)
        if not 0 < k <= most:
            raise ValueError(f"n_neighbors must be from 1 to {most}, not {k}.")
        if X is not None:
            X = validate_data(self, X, reset=False, accept_sparse="csr", dtype=np.float64)
        with threads.limit(self.n_jobs):
            nearest = self._index.nearest(k, X.toarray() if issparse(X) else X)
        return tuple(nearest) if return_distance else nearest.row

    @available_if(_is_for_novelty)  # type: ignore[untyped-decorator]
    def score_samples(self, X: Any) -> Any:
        """The opposite of the local outlier factor of new rows: the lower, the stranger."""
        check_is_fitted(self)
        if self._index is None:
            return super().score_samples(X)
        scores = -self._densities.factor(Nearest(*self.kneighbors(X, self.n_neighbors_)))
        return scores.astype(np.float32) if getattr(X, "dtype", None) == np.float32 else scores
