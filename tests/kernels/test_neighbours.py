import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import NearestNeighbors

from askew.kernels.neighbours import Index


@given(st.integers(2, 300), st.integers(1, 20), st.integers(1, 25), st.booleans(), st.sampled_from([1, 3, 1e6]))
def test_equals_the_naive_twin(rows, columns, k, manhattan, levels):
    rng = np.random.default_rng(rows)
    points, k = np.round(rng.normal(size=(rows, columns)) * levels), min(k, rows - 1)
    index = Index(points, manhattan)
    own = naive.distances(points, points, manhattan) + np.diag(np.full(rows, np.inf))
    queries = rng.normal(size=(11, columns))
    gapped = np.where((np.arange(columns) % 3) == 1, np.nan, queries)
    for asked in (None, queries, gapped):
        wanted = own if asked is None else naive.distances(asked, points, manhattan)
        found = index.nearest(k, asked)
        np.testing.assert_allclose(found.distance, np.sort(wanted, axis=1)[:, :k])
        np.testing.assert_allclose(np.take_along_axis(wanted, found.row, axis=1), found.distance)


@pytest.mark.parametrize("columns", [3, 29])
def test_equals_scikit_learn(rng, columns):
    points = rng.normal(size=(3_000, columns))
    index = Index(points)
    assert index.prunes == (columns == 3)
    np.testing.assert_array_equal(index.nearest(20).row, NearestNeighbors(n_neighbors=20).fit(points).kneighbors()[1])


@pytest.mark.parametrize(("offset", "unit"), [(1e9, 1), (0, 1e-30), (0, 1e30)])
def test_products_lose_no_precision(rng, offset, unit):
    points = rng.normal(size=(400, 20)) * unit
    points[:100] += offset
    points[-1] = 1e60
    wanted = np.sort(naive.distances(points, points), axis=1)[:, 1:6]
    np.testing.assert_allclose(Index(points).nearest(5).distance, wanted)
