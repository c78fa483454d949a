import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import cluster, ensemble, neighbors
from sklearn.utils.estimator_checks import check_estimator
from tables import METHODS

import askew
from askew.sklearn import DBSCAN, IsolationForest, LocalOutlierFactor, OutlierDetector

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def failed_checks(estimator):
    return {check["check_name"] for check in check_estimator(estimator, on_fail=None) if check["status"] == "failed"}


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (DBSCAN(), cluster.DBSCAN()),
        (LocalOutlierFactor(), neighbors.LocalOutlierFactor()),
        (LocalOutlierFactor(novelty=True), neighbors.LocalOutlierFactor(novelty=True)),
        (IsolationForest(), ensemble.IsolationForest()),
    ],
    ids=str,
)
def test_drop_ins_pass_every_check_that_the_originals_pass(ours, theirs):
    assert failed_checks(ours) <= failed_checks(theirs)


@pytest.mark.parametrize("method", METHODS)
def test_the_detector_passes_check_estimator(method):
    assert failed_checks(OutlierDetector(method, contamination=0.1)) == set()
    # These two demand that some of 300 clean rows be flagged, which the methods' own cuts exist to avoid.
    assert failed_checks(OutlierDetector(method)) <= {"check_outliers_train", "check_outliers_fit_predict"}


@pytest.mark.parametrize("method", METHODS)
def test_the_detector_agrees_with_scan(method, orders):
    frame = pd.read_csv(orders)
    detector = OutlierDetector(method).fit(frame)
    np.testing.assert_array_equal(detector.predict(frame) == -1, askew.scan(frame, method).is_outlier)
    np.testing.assert_array_equal(detector.predict(frame) == -1, detector.decision_function(frame) < 0)


@pytest.mark.parametrize(
    "settings",
    [{}, {"p": 1, "metric": "minkowski"}, {"metric": "chebyshev"}, {"metric": "cosine", "eps": 1e-3}],
)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_dbscan_gives_the_same_attributes(rng, settings, form):
    X, weights = form(rng.normal(size=(400, 3))), rng.integers(0, 3, 400)
    if form is not np.asarray and settings.get("metric") in ("minkowski", "chebyshev"):
        settings = {"metric": "manhattan"}
    ours, theirs = (kind(**settings).fit(X, sample_weight=weights) for kind in (DBSCAN, cluster.DBSCAN))
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_array_equal(ours.core_sample_indices_, theirs.core_sample_indices_)
    assert abs(ours.components_ - theirs.components_).max() == 0


@pytest.mark.parametrize(
    "settings", [{}, {"max_samples": 1.0}, {"max_features": 0.5}, {"bootstrap": True, "max_samples": 64}]
)
@pytest.mark.parametrize("weighted", [False, True])
def test_forest_scores_differ_no_more_than_two_seeds_do(rng, settings, weighted):
    """The margin: the mean gap to scikit-learn is at most 1.25 times the mean gap between its own seeds."""
    X = rng.standard_t(4, (1_500, 6))
    weights = np.exp(X[:, 0].clip(-2, 2)) if weighted else None
    ours, theirs = (
        [kind(random_state=seed, **settings).fit(X, sample_weight=weights).score_samples(X) for seed in range(5)]
        for kind in (IsolationForest, ensemble.IsolationForest)
    )
    between_seeds = np.mean([np.abs(a - b) for a in theirs for b in theirs if a is not b])
    assert np.mean([np.abs(a - b) for a in ours for b in theirs]) <= 1.25 * between_seeds


@pytest.mark.parametrize("settings", [{}, {"p": 1, "n_neighbors": 5}, {"metric": "chebyshev"}, {"contamination": 0.1}])
@pytest.mark.parametrize("columns", [2, 20])
def test_lof_gives_the_same_scores(rng, settings, columns):
    X, new = rng.standard_t(4, (500, columns)), rng.normal(size=(50, columns))
    kinds = LocalOutlierFactor, neighbors.LocalOutlierFactor
    ours, theirs = (kind(novelty=True, **settings).fit(X) for kind in kinds)
    np.testing.assert_allclose(ours.negative_outlier_factor_, theirs.negative_outlier_factor_)
    np.testing.assert_allclose(ours.decision_function(new), theirs.decision_function(new), atol=1e-9)
    assert (ours.kneighbors_graph() != theirs.kneighbors_graph()).nnz == 0
    np.testing.assert_array_equal(*(kind(**settings).fit_predict(X) for kind in kinds))


def test_forest_offset_warm_start_and_sparse_input(rng):
    X = rng.normal(size=(500, 3))
    forest = IsolationForest(contamination=0.1, warm_start=True, random_state=0).fit(X)
    assert (forest.predict(X) == -1).sum() == 50
    before = forest.score_samples(X)
    np.testing.assert_array_equal(forest.score_samples(sparse.csr_matrix(X)), before)
    assert 0 < np.abs(forest.set_params(n_estimators=101).fit(X).score_samples(X) - before).max() < 0.01
    on_sparse = [
        kind(random_state=0).fit(sparse.csc_matrix(X)).score_samples(X)
        for kind in (IsolationForest, ensemble.IsolationForest)
    ]
    np.testing.assert_array_equal(*on_sparse)


def test_forest_keeps_precision_and_leaves_constants_alone():
    assert (
        IsolationForest(random_state=0).fit(X := np.array([[*range(20), 55]]).T + 1.7e9).score_samples(X).argmin() == 20
    )
    assert (IsolationForest().fit_predict(np.full((64, 2), 7)) == 1).all()
