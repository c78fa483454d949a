"""scikit-learn's DBSCAN on askew's kernels."""

from typing import Any, Self

import numpy as np
from sklearn import cluster
from sklearn.utils.validation import validate_data

from askew.kernels import density, threads
from askew.sklearn.metrics import checked_weights, kernel_metric


class DBSCAN(cluster.DBSCAN):
    """A drop-in for `sklearn.cluster.DBSCAN`, with the same labels, in memory linear in the rows.

    Dense input under the Euclidean or Manhattan metric runs on askew's kernels, which have no use for `algorithm`
    and `leaf_size`. Anything else is passed to scikit-learn. `n_jobs=None` uses every core.
    """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        self._validate_params()
        metric = kernel_metric(self, X)
        if metric is None:
            super().fit(X, y, sample_weight)
            return self
        X = validate_data(self, X)
        with threads.limit(self.n_jobs):
            weights = checked_weights(sample_weight, len(X))
            self.labels_, core = density.dbscan(X, self.eps, self.min_samples, metric == "manhattan", weights)
        self.core_sample_indices_ = np.flatnonzero(core)
        self.components_ = X.take(self.core_sample_indices_, axis=0)
        return self
