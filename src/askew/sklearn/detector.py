"""Any askew method as a scikit-learn outlier detector."""

from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from askew import thresholds
from askew.arrays import Floats, Ints
from askew.impacts.estimators import dataset_of
from askew.kernels import threads
from askew.methods import registry
from askew.methods.judging import judge, judge_in_order
from askew.methods.knn import NeighbourModel
from askew.methods.outcome import Outcome, Quota
from askew.methods.protocol import Method
from askew.table import layout
from askew.table.dataset import Dataset


class OutlierDetector(OutlierMixin, BaseEstimator):
    """`predict` gives -1 for outliers and 1 for other rows; lower scores are stranger.

    Args:
        method: An askew method, or its name.
        contamination: The share of the training rows to flag, or "auto" for the method's own cut.
        random_state: Seeds the methods that draw samples.
        n_jobs: Threads to use; None uses every core.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "method": [str, Method],
        "contamination": [StrOptions({"auto"}), Interval(Real, 0, 0.5, closed="right")],
        "random_state": ["random_state"],
        "n_jobs": [int, None],
    }

    def __init__(
        self,
        method: str | Method = "auto",
        *,
        contamination: float | str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit(X)
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Ints:
        """As `fit` and then `predict`, to which each row is its own neighbour."""
        outcome = self._fit(X)
        is_same = isinstance(self.contamination, str) and not isinstance(outcome.model, NeighbourModel)
        return np.where(outcome.flags, -1, 1) if is_same else self.predict(X)

    def _fit(self, X: Any) -> Outcome:
        self._validate_params()
        state = self.random_state
        seed = int(state) if isinstance(state, int | np.integer) else check_random_state(state).randint(2**31)
        dataset = dataset_of(self, X, reset=True)
        with threads.limit(self.n_jobs):
            outcome = judge(
                dataset, registry.resolve(self.method), layout.Selection(compares_rows=False), Quota(), seed
            )
        self.fitted_ = outcome.fitted
        cut = min(outcome.cut, thresholds.CEILING / 2)
        if not isinstance(self.contamination, str):
            cut = Quota(contamination=self.contamination).cut(-self._scores(dataset))
        self.offset_ = -cut
        return outcome

    def _judge(self, dataset: Dataset) -> Outcome:
        with threads.limit(self.n_jobs):
            return judge_in_order(self.fitted_, dataset)

    def _scores(self, dataset: Dataset) -> Floats:
        outcome = self._judge(dataset)
        # Rounding must not put a row's score and its flag on different sides of the cut.
        score, cut = np.nan_to_num(outcome.score), outcome.cut
        above = np.nextafter(min(cut, thresholds.CEILING / 10), np.inf)
        return -np.where(outcome.flags, np.maximum(score, above), np.minimum(score, cut))

    def score_samples(self, X: Any) -> Floats:
        """The opposite of askew's score. A row with nothing to judge scores 0."""
        check_is_fitted(self)
        return self._scores(dataset_of(self, X, reset=False))

    def decision_function(self, X: Any) -> Floats:
        """Negative for outliers."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Ints:
        check_is_fitted(self)
        if isinstance(self.contamination, str):
            return np.where(self._judge(dataset_of(self, X, reset=False)).flags, -1, 1)
        return np.where(self.decision_function(X) < 0, -1, 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
