import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from askew.kernels.columns import mean_and_deviation
from askew.kernels.quantiles import quantiles
from askew.kernels.runs import Runs

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "tied": lambda rng, n: rng.poisson(2, n) * 1.0,
    "sorted": lambda rng, n: np.sort(rng.lognormal(size=n)),
    "periodic": lambda rng, n: np.arange(n) % 19 + rng.random(n),
    "gappy": lambda rng, n: np.where(np.arange(n) % 3 == 1, np.nan, rng.normal(size=n)),
    "constant": lambda rng, n: np.full(n, 0.1),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("rows", [3, 17, 1_000, 50_003, 300_000])
def test_quantiles_and_moments_equal_numpy(rng, shape, rows):
    values, shares = SHAPES[shape](rng, rows), [0, 0.05, 0.25, 0.5, 0.75, 1]
    np.testing.assert_array_equal(quantiles(values, shares), np.nanquantile(values, shares))
    wanted = np.isfinite(values).sum(), np.nanmean(values), np.nanstd(values, ddof=1)
    np.testing.assert_allclose(mean_and_deviation(values), wanted, atol=1e-12)


@pytest.mark.parametrize(("offset", "unit"), [(1.7e12, 1), (0, 1e-200), (0, 1e200)])
def test_moments_survive_any_size(offset, unit):
    values = np.arange(100.0)
    _, mean, deviation = mean_and_deviation(values * unit + offset)
    assert (mean - offset) / unit == pytest.approx(49.5)
    assert deviation / unit == pytest.approx(values.std(ddof=1))


@given(st.lists(st.tuples(st.integers(0, 4), st.none() | st.integers(-9, 9)), min_size=1, max_size=60))
def test_grouped_statistics_equal_pandas(pairs):
    frame = pd.DataFrame(pairs, columns=["key", "value"], dtype=float)
    runs = Runs.splitter(frame["key"].factorize(sort=True)[0].astype(np.int32))(frame["value"].to_numpy())
    groups = frame.groupby("key")["value"]
    np.testing.assert_allclose(runs.quantiles([0.25])[0], groups.quantile(0.25))
    count, mean, deviation = runs.moments()
    np.testing.assert_allclose([count, mean], [groups.count(), groups.mean()], atol=1e-12)
    np.testing.assert_allclose(deviation, groups.std().fillna(0), atol=1e-12)
