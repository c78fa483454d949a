"""The strategies that act on detected outliers, as scikit-learn estimators."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, OneToOneFeatureMixin, TransformerMixin, clone, is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from askew.arrays import Array, Flags
from askew.cleaning import in_memory
from askew.cleaning.treatment import make_plan
from askew.impacts import influence
from askew.impacts.design import standardised
from askew.impacts.regression import Fit
from askew.methods import registry
from askew.methods.judging import judge, judge_in_order
from askew.methods.outcome import Outcome, Quota
from askew.methods.protocol import Method
from askew.table.dataset import Dataset
from askew.table.layout import Selection
from askew.table.loading import load

FEWEST_FOR_A_MODEL = 20


def dataset_of(estimator: Any, X: Any, reset: bool) -> Dataset:
    """X, checked as scikit-learn checks it. A dataframe keeps its types, so that text and names reach the method."""
    if hasattr(X, "columns"):
        validate_data(estimator, X, reset=reset, skip_check_array=True)
        return load(X)
    return load(validate_data(estimator, X, reset=reset, ensure_all_finite=False))


def _detect(dataset: Dataset, method: str | Method) -> Outcome:
    return judge(dataset, registry.resolve(method), Selection(compares_rows=False), Quota(), 0)


def inner_has(name: str) -> Any:
    return available_if(lambda self: hasattr(self.estimator, name))


class Wrapper(MetaEstimatorMixin, BaseEstimator):
    """A regressor or a classifier, whichever `estimator` is. Once fitted, it predicts with `estimator_`."""

    estimator: Any
    estimator_: Any

    def _apply(self, name: str, X: Any) -> Any:
        return getattr(self.estimator_, name)(X)

    def predict(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._apply("predict", X)

    @inner_has("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._apply("predict_proba", X)

    @inner_has("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._apply("decision_function", X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return float(
            (accuracy_score if is_classifier(self) else r2_score)(y, self.predict(X), sample_weight=sample_weight)
        )

    @property
    def classes_(self) -> Any:
        return self.estimator_.classes_

    def _fit_on(self, rows: Flags, X: Any, y: Any, sample_weight: Any) -> Any:
        at = np.flatnonzero(rows)
        weights = {} if sample_weight is None else {"sample_weight": np.asarray(sample_weight)[at]}
        X = X if hasattr(X, "columns") else np.asarray(X)
        return clone(self.estimator).fit(_safe_indexing(X, at), np.asarray(y)[at], **weights)

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.estimator_type, tags.target_tags.required = inner.estimator_type, True
        tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
        tags.input_tags.allow_nan = inner.input_tags.allow_nan
        return tags


class WithoutOutliers(Wrapper):
    """Fit `estimator` on the training rows that `method` does not flag. Every row is still predicted.

    A regression's target is scanned with its features. With `influential`, the rows on which a linear fit hangs
    are dropped too. `outliers_` marks the dropped rows. A class is never dropped whole.
    """

    def __init__(self, estimator: Any, method: str | Method = "auto", *, influential: bool = False) -> None:
        self.estimator = estimator
        self.method = method
        self.influential = influential

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        dataset, target = dataset_of(self, X, reset=True), _checked_target(X, y)
        if is_classifier(self) or target.ndim > 1:
            flags = _detect(dataset, self.method).flags.copy()
            flags &= np.isin(target, target[~flags]) if target.ndim == 1 else True
        else:
            flags = _detect(dataset.with_column("target ", target.astype(np.float64)), self.method).flags.copy()
            if self.influential and dataset.rows > len(dataset.kinds) + 3:
                design, to_units = standardised(np.asarray(X, np.float64))
                flags |= influence.influential(design, target, Fit.of(design, target, to_units))
        self.outliers_ = flags & (not flags.all())
        self.estimator_ = self._fit_on(~self.outliers_, X, target, sample_weight)
        return self


def _checked_target(X: Any, y: Any) -> Array:
    if y is None or len(target := np.asarray(y)) != np.shape(X)[0]:
        raise ValueError("This estimator requires y to be passed, with one value for each row of X.")
    return target


class TwoModels(Wrapper):
    """One copy of `estimator` for ordinary rows, and another for the rows whose features `method` flags.

    A row is routed by its features alone. With too few outliers, or too few classes among them, one model is fitted
    on all rows, and `outlier_estimator_` is None.
    """

    def __init__(self, estimator: Any, method: str | Method = "auto") -> None:
        self.estimator = estimator
        self.method = method

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        outcome, target = _detect(dataset_of(self, X, reset=True), self.method), _checked_target(X, y)
        flags, self.detector_ = outcome.flags, outcome.fitted
        enough = min(flags.sum(), (~flags).sum()) >= max(FEWEST_FOR_A_MODEL, 2 * self.n_features_in_)
        if enough and is_classifier(self):
            enough = len(np.unique(target[flags])) == len(np.unique(target[~flags])) == len(np.unique(target))
        self.estimator_ = self._fit_on(~(flags & enough), X, target, sample_weight)
        self.outlier_estimator_ = self._fit_on(flags, X, target, sample_weight) if enough else None
        return self

    def _apply(self, name: str, X: Any) -> Any:
        found = np.array(getattr(self.estimator_, name)(X))
        if self.outlier_estimator_ is not None and len(
            at := np.flatnonzero(judge_in_order(self.detector_, dataset_of(self, X, reset=False)).flags)
        ):
            found[at] = getattr(self.outlier_estimator_, name)(
                _safe_indexing(X if hasattr(X, "columns") else np.asarray(X), at)
            )
        return found


class OutlierClipper(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Clip the cells that `method` flags to the ranges that it learnt in `fit`, as `Result.clean("clip")` does.

    A transformer cannot make a value missing without breaking the next step, so here a placeholder is clipped too.
    """

    def __init__(self, method: str | Method = "iqr") -> None:
        self.method = method

    def fit(self, X: Any, y: Any = None) -> Self:
        self.detector_ = _detect(dataset_of(self, X, reset=True), self.method).fitted
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        outcome = judge_in_order(self.detector_, dataset_of(self, X, reset=False))
        # Text, dates and findings on a whole row have no number to clip.
        numbers = [name for name, kind in outcome.dataset.kinds.items() if kind == "number"]
        found = outcome.findings
        outcome = replace(outcome, known_findings=found.take(np.isin(found.column, numbers)))
        return in_memory.apply(outcome, make_plan(outcome, "clip", blanks_placeholders=False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
