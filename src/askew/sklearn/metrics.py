"""Which of scikit-learn's neighbour settings the kernels can serve."""

from typing import Any

import numpy as np
from scipy.sparse import issparse


def kernel_metric(estimator: Any, X: Any) -> str | None:
    """ "euclidean" or "manhattan"; None where the work must go to scikit-learn."""
    if issparse(X) or estimator.metric_params or not isinstance(estimator.metric, str):
        return None
    if estimator.metric == "minkowski":
        return {1: "manhattan", 2: "euclidean", None: "euclidean"}.get(estimator.p)
    if estimator.metric in ("euclidean", "l2"):
        return "euclidean"
    return "manhattan" if estimator.metric in ("manhattan", "cityblock", "l1") else None


def checked_weights(sample_weight: Any, rows: int) -> Any:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, np.float64)
    weights = np.full(rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (rows,) or not np.isfinite(weights).all():
        raise ValueError(f"sample_weight must hold one finite number for each of the {rows} rows.")
    if not weights.any():
        raise ValueError("sample_weight is all zero. Give at least one row a weight.")
    return weights
