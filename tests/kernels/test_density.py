import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.cluster import DBSCAN

from askew.kernels import density, grid

lattices = st.tuples(st.integers(1, 150), st.integers(1, 9)).flatmap(
    lambda shape: arrays(np.float64, shape, elements=st.integers(-4, 4), fill=st.nothing())
)


def assert_same_as_sklearn(points, eps, min_samples, manhattan):
    metric = "manhattan" if manhattan else "euclidean"
    theirs = DBSCAN(eps, min_samples=min_samples, metric=metric).fit(points)
    ours = density.dbscan(points, eps, min_samples, manhattan)
    np.testing.assert_array_equal(ours.labels, theirs.labels_)
    np.testing.assert_array_equal(np.flatnonzero(ours.core), theirs.core_sample_indices_)


@given(lattices, st.sampled_from([0.5, 1, 2, 3, 5, 7]), st.integers(1, 8), st.booleans(), st.booleans())
def test_equals_the_naive_twin(points, eps, min_samples, manhattan, weighted):
    weights = np.random.default_rng(0).integers(-1, 4, len(points)) * 1.0 if weighted else None
    ours = density.dbscan(points, eps, min_samples, manhattan, weights)
    for got, wanted in zip(ours, naive.dbscan(points, eps, min_samples, manhattan, weights), strict=True):
        np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize("manhattan", [False, True])
@pytest.mark.parametrize("columns", [1, 2, 3, 4, 5, 8, 16, 29, 50])
@pytest.mark.parametrize("tied", [False, True])
def test_equals_scikit_learn(rng, columns, manhattan, tied):
    points = rng.standard_t(5, (1_500, columns)) + 4 * rng.integers(0, 4, (1_500, 1))
    points = np.vstack([points, points[:200]])
    points = np.round(points * (12 / columns**2 + 1)) if tied else points
    fifth = np.sort(naive.distances(points[:100], points, manhattan), axis=1)[:, 4]
    for eps in np.quantile(fifth, [0.3, 0.8]):
        assert_same_as_sklearn(points, max(round(eps), 1) if tied else eps * 1.01, 5, manhattan)


@pytest.mark.parametrize("manhattan", [False, True])
@pytest.mark.parametrize(("columns", "eps"), [(1, 0.01), (2, 0.25), (3, 1.25)])
@pytest.mark.parametrize("min_samples", [1, 4, 12])
def test_the_grid_changes_no_label(rng, columns, eps, min_samples, manhattan):
    points = rng.standard_t(4, (14_000, columns)) * 0.6 + 5 * rng.integers(0, 2, (14_000, 1))
    points[:3] = 1e9
    assert grid.crowds(points, eps, min_samples, manhattan).first_row.max() >= 0
    assert_same_as_sklearn(points, eps, min_samples, manhattan)
    assert_same_as_sklearn(np.round(points / eps * 2), 2, min_samples, manhattan)
