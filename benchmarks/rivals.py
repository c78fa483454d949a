"""What an analyst would write without askew, with the fastest library that does each job."""

import subprocess
import sys
from pathlib import Path

import dbscan
import numpy as np
import pandas as pd
import quickmp
from coniferest.isoforest import IsolationForest
from pykdtree.kdtree import KDTree
from sklearn import ensemble
from sklearn.covariance import EllipticEnvelope
from sklearnex.cluster import DBSCAN
from sklearnex.neighbors import LocalOutlierFactor, NearestNeighbors


def as_pandas(data):
    if isinstance(data, Path):
        return pd.read_csv(data) if data.suffix == ".csv" else pd.read_parquet(data)
    return data.to_pandas() if hasattr(data, "to_pandas") else pd.DataFrame(data)


def scaled(data):
    X = as_pandas(data).select_dtypes("number")
    return np.ascontiguousarray(((X - X.mean()) / X.std()).fillna(0))


def fences(X):
    (q1, q3) = X.quantile([0.25, 0.75]).to_numpy()
    return q1 - 1.5 * (q3 - q1), q3 + 1.5 * (q3 - q1)


def iqr(data):
    low, high = fences(X := pd.DataFrame(data))
    return ((low > X) | (high < X)).any(axis=1)


def zscore(data):
    X = pd.DataFrame(data)
    return ((X - X.mean()).abs() > 3 * X.std()).any(axis=1)


def mad(data):
    away = (pd.DataFrame(data) - pd.DataFrame(data).median()).abs()
    return (away > 3.5 * 1.4826 * away.median()).any(axis=1)


def forest(X):
    return IsolationForest(n_jobs=-1).fit(X).score_samples(X)


def distances(X, count):
    if X.shape[1] <= 8:
        return KDTree(X).query(X, count)[0]
    return NearestNeighbors(n_neighbors=count, n_jobs=-1).fit(X).kneighbors(X)[0]


def clusters(X, eps=None):
    """Without `eps`, it is read off the neighbour distances of some rows, as the textbooks advise."""
    count = min(2 * X.shape[1], 20) if eps is None else 5
    eps = eps or np.quantile(KDTree(X).query(X[:4_000], count)[0][:, -1], 0.998)
    return dbscan.DBSCAN(X, eps, count) if X.shape[1] <= 20 else DBSCAN(eps, min_samples=count, n_jobs=-1).fit(X)


def lof(X):
    return LocalOutlierFactor(n_jobs=-1).fit_predict(X)


FLAGS = {
    "auto": lambda data: ensemble.IsolationForest(n_jobs=-1).fit_predict(scaled(data)),
    "iqr": iqr,
    "zscore": zscore,
    "mad": mad,
    "isolation-forest": lambda data: forest(scaled(data)),
    "mahalanobis": lambda data: EllipticEnvelope().fit_predict(scaled(data)),
    "dbscan": lambda data: clusters(scaled(data)),
    "knn": lambda data: distances(scaled(data), 21).mean(axis=1),
    "lof": lambda data: lof(scaled(data)),
}
ESTIMATORS = {"IsolationForest": forest, "DBSCAN": lambda X: clusters(X, 0.5), "LocalOutlierFactor": lof}
CLEAN = {
    "drop": lambda X: X[~iqr(X)],
    "clip": lambda X: X.clip(*fences(X), axis=1),
    "flag": lambda X: X.assign(is_outlier=iqr(X)),
}


def is_feasible(name, shape):
    """With many ties, the DBSCAN packages list every pair of copies."""
    return not (name.startswith("dbscan") and shape == "ties")


def by_group(method):
    def by_iqr(frame):
        X, groups = frame.drop(columns="g"), frame.groupby("g")
        q1, q3 = groups.transform("quantile", 0.25), groups.transform("quantile", 0.75)
        return ((q1 - 1.5 * (q3 - q1) > X) | (q3 + 1.5 * (q3 - q1) < X)).any(axis=1)

    def by_zscore(frame):
        groups = frame.groupby("g")
        return ((frame.drop(columns="g") - groups.transform("mean")).abs() > 3 * groups.transform("std")).any(axis=1)

    def by_mad(frame):
        away = (frame.drop(columns="g") - frame.groupby("g").transform("median")).abs()
        return (away > 3.5 * 1.4826 * away.groupby(frame["g"]).transform("median")).any(axis=1)

    def in_a_loop(frame):
        return [FLAGS[method](group.drop(columns="g")) for _, group in frame.groupby("g")]

    return {"iqr": by_iqr, "zscore": by_zscore, "mad": by_mad}.get(method, in_a_loop if method in FLAGS else None)


def script(method):
    """A script of pandas, and scikit-learn where it is needed, in a new process."""
    estimators = {
        "auto": "ensemble import IsolationForest",
        "isolation-forest": "ensemble import IsolationForest",
        "lof": "neighbors import LocalOutlierFactor",
        "mahalanobis": "covariance import EllipticEnvelope",
    }
    if method in estimators:
        code = f"from sklearn.{estimators[method]} as Model; print(X[Model().fit_predict(X) < 0])"
    elif method == "iqr":
        code = "a, b = X.quantile(.25), X.quantile(.75); "
        code += "print(X[((X < a - 1.5 * (b - a)) | (X > b + 1.5 * (b - a))).any(axis=1)])"
    else:
        return None
    start = "import sys, pandas; X = pandas.read_csv(sys.argv[1]); "
    return lambda path: subprocess.run([sys.executable, "-c", start + code, path], check=True, capture_output=True)


def clean_file(out, path):
    CLEAN["drop"](pd.read_csv(path)).to_csv(out, index=False)


def discords(frame):
    return quickmp.selfjoin(frame["x0"].to_numpy().copy(), 64)


quickmp.initialize()
