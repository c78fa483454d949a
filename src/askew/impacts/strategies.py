"""Compare the ways to live with outliers by how well each predicts rows that it has not seen."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler

from askew import progress
from askew.arrays import Array, Flags, Floats, sample
from askew.impacts import bias, blas
from askew.impacts.bias import Bias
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
    bias: Bias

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


def fit(estimator: Any, X: Floats, y: Array, trusted: Flags) -> Any:
    """Fit what `build` made. `trusted` marks the rows whose total a model should keep."""
    return estimator.fit(X, y, trusted) if isinstance(estimator, Transformed) else estimator.fit(X, y)


@blas.one_thread()
def cross_validate(X: Floats, y: Array, trusted: Flags, model: Any, method: Method, classifies: bool) -> list[Trial]:
    """Gaps are filled and outliers found inside each training fold. Every strategy meets the same test rows.

    The error is taken over all of them, and the bias over the `trusted` ones.
    """
    rows = sample(len(X), MOST_ROWS, 0)
    X, y, trusted = X[rows], y[rows], trusted[rows]
    labels = np.unique(y) if classifies else None
    actual = y if labels is None else (y[:, None] == labels).astype(np.float64)
    folds = (StratifiedKFold if classifies else KFold)(FOLDS, shuffle=True, random_state=0)
    predictions = {name: np.empty(actual.shape) for name in NAMES}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        for number, (train, test) in enumerate(folds.split(X, y), 1):
            progress.step(f"Comparing strategies, fold {number} of {FOLDS}")
            filled = np.where(np.isnan(X), medians(X[train]), X)
            for name, predicted in predictions.items():
                fitted = fit(build(name, model, method, classifies), filled[train], y[train], trusted[train])
                predicted[test] = _predict(fitted, filled[test], labels)
    return [_trial(name, predicted, actual, trusted, labels) for name, predicted in predictions.items()]


def _predict(fitted: Any, X: Floats, labels: Array | None) -> Array:
    """The values or, with `labels`, each row's chance of each class."""
    if labels is None:
        return np.asarray(fitted.predict(X))
    if not hasattr(fitted, "predict_proba"):
        return np.asarray(fitted.predict(X)[:, None] == labels)
    chances = np.zeros((len(X), len(labels)))  # A training fold may lack a rare class.
    chances[:, np.searchsorted(labels, fitted.classes_)] = fitted.predict_proba(X)
    return chances


def _trial(name: str, predicted: Floats, actual: Floats, trusted: Flags, labels: Array | None) -> Trial:
    if labels is None:
        return Trial(name, np.abs(predicted - actual), bias.of_total(predicted[trusted], actual[trusted]))
    brier = ((predicted - actual) ** 2).sum(axis=1) / 2
    return Trial(name, brier, bias.of_counts(predicted[trusted], actual[trusted], labels))


def is_biased(trial: Trial, trials: list[Trial]) -> bool:
    """Whether it misses the total by more than chance explains, or treats away an amount that another keeps.

    A long tail makes the standard error so wide that it alone would excuse the loss of a third of a small table's
    total. Keeping loses nothing, so only the first test applies to it.
    """
    if trial.bias.is_significant:
        return True
    return trial is not trials[0] and trial.bias.has_total and not _is_near_least_biased(trial, trials)


def _is_near_least_biased(trial: Trial, trials: list[Trial]) -> bool:
    return trial.bias.size <= min(other.bias.size for other in trials) + bias.MATERIAL


def most_accurate(trials: list[Trial]) -> Trial:
    """The simplest that beats the first and is not beaten by the best; else the first."""
    better = [trial for trial in trials if trial.beats(trials[0])]
    best = min(better, key=lambda trial: trial.errors.mean(), default=trials[0])
    return next((trial for trial in better if not best.beats(trial)), trials[0])


def choose(trials: list[Trial]) -> Trial:
    """The most accurate of those that are not biased or, where the model itself is, of the least biased."""
    unbiased = [trial for trial in trials if not is_biased(trial, trials)]
    return most_accurate(unbiased or [trial for trial in trials if _is_near_least_biased(trial, trials)])
