"""Compare the ways to live with outliers by how well each predicts rows that it has not seen."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler

from askew import progress
from askew.arrays import Array, Floats, sample
from askew.impacts.design import medians
from askew.impacts.estimators import OutlierClipper, TwoModels, WithoutOutliers
from askew.impacts.reshaping import Robust, Transformed
from askew.methods.protocol import Method

NAMES = ("keep", "drop", "clip", "robust", "transform", "two-models")
"""The simplest first: of two that predict alike, the earlier is chosen."""
FOLDS, MOST_ROWS = 5, 6_000
NOISE = 2.5  # Standard errors. Five strategies each get a chance to beat keeping by luck.
WORTHWHILE = 0.01  # The least share of the error that is worth a change.


@dataclass(frozen=True)
class Trial:
    name: str
    errors: Floats
    """For each test row: the absolute error, or for classes the Brier score."""

    def gain_over(self, other: "Trial") -> tuple[float, float]:
        """How much lower the mean error is, and the standard error of that."""
        gains = other.errors - self.errors
        return float(gains.mean()), float(gains.std(ddof=1) / len(gains) ** 0.5)

    def beats(self, other: "Trial") -> bool:
        gain, noise = self.gain_over(other)
        return gain > max(NOISE * noise, WORTHWHILE * float(other.errors.mean()))


def build(name: str, model: Any, method: Method, classifies: bool) -> Any:
    """The unfitted estimator of a strategy, for a matrix with no gaps. `model` None means a linear one."""
    linear = model is None
    if linear:
        model = make_pipeline(RobustScaler(), LogisticRegression(max_iter=300)) if classifies else LinearRegression()
    return {
        "keep": clone(model),
        "drop": WithoutOutliers(model, method, influential=linear),
        "clip": make_pipeline(OutlierClipper(method), clone(model)),
        "robust": Robust(model, linear=linear),
        "transform": Transformed(model),
        "two-models": TwoModels(model, method),
    }[name]


def cross_validate(X: Floats, y: Array, model: Any, method: Method, classifies: bool) -> list[Trial]:
    """Gaps are filled and outliers found inside each training fold. Every strategy meets the same test rows."""
    rows = sample(len(X), MOST_ROWS, 0)
    X, y = X[rows], y[rows]
    folds = (StratifiedKFold if classifies else KFold)(FOLDS, shuffle=True, random_state=0)
    errors = np.empty((len(NAMES), len(y)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        for number, (train, test) in enumerate(folds.split(X, y), 1):
            progress.step(f"Comparing strategies, fold {number} of {FOLDS}")
            filled = np.where(np.isnan(X), medians(X[train]), X)
            for at, name in enumerate(NAMES):
                fitted = build(name, model, method, classifies).fit(filled[train], y[train])
                errors[at, test] = _errors(fitted, filled[test], y[test])
    return [Trial(name, row) for name, row in zip(NAMES, errors, strict=True)]


def _errors(fitted: Any, X: Floats, y: Array) -> Floats:
    if not is_classifier(fitted):
        return np.asarray(np.abs(fitted.predict(X) - y))
    if not hasattr(fitted, "predict_proba"):
        return np.asarray(fitted.predict(X) != y, np.float64)
    return np.asarray(((fitted.predict_proba(X) - (y[:, None] == fitted.classes_)) ** 2).sum(axis=1) / 2)


def choose(trials: list[Trial]) -> Trial:
    """The simplest that beats keeping and is not beaten by the best; else keeping."""
    better = [trial for trial in trials if trial.beats(trials[0])]
    best = min(better, key=lambda trial: trial.errors.mean(), default=trials[0])
    return next((trial for trial in better if not best.beats(trial)), trials[0])
