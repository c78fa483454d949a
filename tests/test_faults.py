"""Small inputs that outlier tools get wrong, with the right results."""

import numpy as np
import pandas as pd
import pytest
from tables import METHODS

import askew
from askew.methods.registry import resolve
from askew.table.table import Table

QUIET = ["auto", "isolation-forest", "knn", "lof", "mahalanobis"]
DRAW_NO_SAMPLE = ["iqr", "zscore", "mad", "esd", "dbscan", "knn", "lof"]
every_method = pytest.mark.parametrize("method", METHODS)


def flagged(*arguments, **options):
    return np.flatnonzero(askew.scan(*arguments, **options).is_outlier).tolist()


def table(values):
    return Table(len(values), ("x",), [np.array(values, float)])


@every_method
def test_a_missing_value_is_no_outlier(method):
    result = askew.scan([1, 2, 3, np.nan, 5], method)
    assert result.count == 0
    assert np.isnan(result.score).tolist() == [False, False, False, True, False]


@every_method
def test_a_row_is_judged_on_what_it_has(method, rng):
    X = rng.normal(size=(50, 2))
    X[3] = [np.nan, 0.1]
    result = askew.scan(X, method)
    assert np.isfinite(result.score).all()
    assert not result.is_outlier[3]
    X[3] = [np.nan, 40]
    assert askew.scan(X, method).score.argmax() == 3


@every_method
def test_a_gap_between_clusters_is_not_filled_with_their_middle(method, rng):
    X = rng.normal(size=(400, 2)) + 30 * (np.arange(400) % 2)[:, None]
    X[:2] = [[np.nan, 0], [30, np.nan]]
    assert not askew.scan(X, method).is_outlier[:2].any()


@every_method
def test_only_infinity_is_flagged(method):
    result = askew.scan([1, 2, 3, np.inf], method)
    assert result.is_outlier.tolist() == [False, False, False, True]
    assert np.isfinite(result.score).all()


@every_method
@pytest.mark.parametrize("data", [[[7, 7]] * 64, [0.1] * 7, [3.5]])
def test_no_spread_flags_nothing(method, data):
    assert flagged(data, method) == []


@every_method
def test_no_spread_but_for_two_values(method):
    result = askew.scan([5] * 8 + [5.1, 900], method)
    assert np.isfinite(result.score).all()
    assert result.score[9] > result.score[8]
    # No z-score among ten values can reach 3. Three methods measure against a spread of zero, so 5.1 is far too.
    wanted = {"zscore": [], "iqr": [8, 9], "isolation-forest": [8, 9], "knn": [8, 9]}.get(method, [9])
    assert np.flatnonzero(result.is_outlier).tolist() == wanted


def test_a_constant_is_remembered(rng):
    model = askew.Auto().fit(Table(100, ("x", "y"), [np.zeros(100), rng.normal(size=100)]))
    assert model.score(Table(2, ("x", "y"), np.array([[1e9, 0], [0, 0]]))).flags.tolist() == [True, False]


def test_ties_do_not_break_lof():
    assert askew.scan([2] * 6 + [2.01, 2.5, 3, 3.5, 4, 4.5, 5, 80], askew.LOF(3)).score.argmax() == 13


def test_outliers_do_not_mask_each_other(rng):
    assert flagged([10, 11, 9, 10, 12, 8, 10, 11, 9, 1e6]) == [9]
    assert flagged([*rng.normal(size=500), 12, -9999]) == [500, 501]
    assert flagged(np.vstack([rng.normal(size=(500, 3)), [[9, -9, 9]] * 30]))[-30:] == list(range(500, 530))


def test_zscore_says_when_rows_are_too_few():
    masked = [10, 11, 9, 10, 12, 8, 10, 11, 9, 1e6]
    assert "fewer than 11 values" in askew.scan(masked, "zscore").notes[0]
    longer = askew.scan([10, *masked], "zscore")
    assert (longer.count, longer.notes) == (1, [])


@every_method
@pytest.mark.parametrize(("offset", "unit"), [(1.7e9, 1), (0, 1e-9)])
def test_offsets_and_units_keep_the_scores(method, offset, unit):
    values = np.array([*range(20), 55.0])
    moved = askew.scan(values * unit + offset, method).score
    assert moved.argmax() == 20
    np.testing.assert_allclose(moved, askew.scan(values, method).score, atol=1e-5)


def test_dbscan_at_a_large_offset():
    method = askew.DBSCAN(eps=1.5, min_samples=2, scale=False)
    assert flagged(np.array([*range(7), 60]) + 1.7e12, method) == [7]


@every_method
@pytest.mark.parametrize("huge", [1e200, -1.7e308])
def test_a_huge_value_does_not_overflow(method, huge):
    result = askew.scan([1, 2, 3, 4, huge], method)
    assert np.isfinite(result.score).all()
    assert result.score.argmax() == 4
    assert "value = " in result.explain(4)


@every_method
def test_one_columns_unit_changes_no_flag(method, rng):
    X = np.vstack([rng.normal(size=(100, 2)), [0, 30]])
    assert flagged(X * [1e9, 1], method) == flagged(X, method)
    assert 100 in flagged(X, method)


@pytest.mark.parametrize("method", QUIET)
def test_clean_data_is_left_alone(method, rng):
    for X in (np.arange(1_000), rng.normal(size=(1_000, 2)), rng.normal(size=(100, 20))):
        assert askew.scan(X, method).count <= len(X) / 100


@every_method
def test_counters_and_timestamps_are_skipped_and_named(method, rng):
    plain = pd.DataFrame({"a": rng.standard_t(2, 300), "b": rng.normal(size=300)})
    stamps = 1_700_000_000 * 10**9 + rng.integers(0, 10**15, 300)
    result = askew.scan(plain.assign(n=range(300), when=stamps, day=pd.to_datetime(stamps)), method)
    np.testing.assert_array_equal(result.score, askew.scan(plain, method).score)
    assert "Skipped: n (a row counter); when and day (a timestamp)." in result.notes


@every_method
def test_a_score_does_not_depend_on_the_batch(method):
    model = resolve(method).fit(table(range(100)))
    alone, together = model.score(table([1000])), model.score(table([1000] * 100))
    np.testing.assert_array_equal(together.values, np.repeat(alone.values, 100))
    assert together.flags.all()


@every_method
def test_order_does_not_matter(method, rng):
    X = rng.standard_t(3, (500, 4))
    X[rng.random(X.shape) < 0.02] = np.nan
    scores = askew.scan(X, method).score
    np.testing.assert_array_equal(askew.scan(X[:, [2, 0, 3, 1]], method).score, scores)
    if method in DRAW_NO_SAMPLE:
        order = rng.permutation(500)
        np.testing.assert_allclose(askew.scan(X[order], method).score, scores[order])


def test_a_repeated_index_keeps_its_rows_apart():
    series = pd.Series([1, 2, 3, 4, 5, 90], index=[0, 1, 2, 0, 1, 2])
    pd.testing.assert_series_equal(askew.scan(series, "iqr").outliers, series.iloc[[5]])


def test_dbscan_with_every_row_a_neighbour(rng):
    result = askew.scan(rng.random(200_000), askew.DBSCAN(eps=2, scale=False))
    assert not result.details["labels"].any()


@pytest.mark.parametrize("method", ["isolation-forest", "knn", "lof", "mahalanobis"])
def test_a_chance_gap_in_the_scores_is_no_group(method):
    tables = [np.random.default_rng(seed).normal(size=(200, 1)) for seed in range(100)]
    assert max(askew.scan(X, method).count for X in tables) <= 10
