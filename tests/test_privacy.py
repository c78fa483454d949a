"""A default baseline holds summaries of ten rows or more, and nothing by key or rare label."""

import dataclasses
import json
import warnings
import zipfile
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import askew
from askew.baselines import storage
from askew.checks import pooling
from askew.checks.protocol import Check
from askew.checks.registry import CHECKS

SECRETS = ("Zyxwania", "Quillonby", "Vorpalmead", "P0007", "张伟", "INV-100007", "1987-06-17", "Tinyward")
PRICES = {"tea": 2.5, "cake": 4.0, "soup": 6.5, "stew": 9.0}


def visits(rows=1_500, seed=0):
    rng = np.random.default_rng(seed)
    patient, city = rng.integers(0, 60, rows), rng.integers(0, 4, rows)
    height, item = rng.normal(170, 9, rows), rng.choice(list(PRICES), rows)
    came = pd.Timestamp("2021-03-09") + pd.to_timedelta(rng.integers(0, 400 * 86_400, rows), "s")
    table = pd.DataFrame(
        {
            "invoice": [f"INV-{100_000 + seed * 10_000 + at}" for at in range(rows)],
            "patient": [f"P{at:04}" for at in patient],
            "city": np.array(["Lisbon", "Madrid", "Vienna", "Dublin"])[city],
            "country": np.array(["Portugal", "Spain", "Austria", "Ireland"])[city],
            "item": item,
            "price": [PRICES[one] for one in item],
            "height": height,
            "weight": height * 0.9 - 80 + rng.normal(0, 5, rows),
            "dose": np.exp(patient / 20 + rng.normal(0, 0.05, rows)),
            "rent": 500 + 300 * city + rng.normal(0, 15, rows),
            "refund": np.where(rng.random(rows) < 0.03, rng.lognormal(3, 1, rows), 0.0),
            "came": came,
            "left": came + pd.to_timedelta(rng.integers(600, 9_000, rows), "s"),
        }
    )
    return table.assign(total=table.rent + table.dose)


def with_canaries(table):
    table = table.copy()
    table.loc[3, ["city", "country", "item", "price"]] = "Quillonby", "Zyxwania", "Vorpalmead", 7.123457
    table.loc[4, "weight"], table.loc[5, "came"] = 987.654321, pd.Timestamp("1987-06-17")
    table.loc[[6, 7], "patient"] = "张伟"
    table.loc[8:13, "height"] = 412.34567 + np.arange(6) / 7
    return table


def numbers_in(value):
    if isinstance(value, np.ndarray | float):
        return np.ravel(value).astype(float)
    if dataclasses.is_dataclass(value):
        value = [getattr(value, field.name) for field in dataclasses.fields(value)]
    parts = value.values() if isinstance(value, Mapping) else value if isinstance(value, tuple | list) else ()
    return np.concatenate([np.empty(0), *map(numbers_in, parts)])


def shown(values, stored, tolerance=1e-11):
    """The values that are among the stored numbers, with either sign."""
    stored, sizes = np.sort(np.abs(stored[np.isfinite(stored)])), np.abs(values)
    return values[np.searchsorted(stored, sizes * (1 - tolerance)) < np.searchsorted(stored, sizes * (1 + tolerance))]


def saved(baseline, path):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        baseline.save(path)
    with zipfile.ZipFile(path) as archive:
        text = json.dumps(json.loads(archive.read(storage.DOCUMENT))["baseline"], ensure_ascii=False)
    return storage.load(path).fitted, text


def lone(values):
    distinct, counts = np.unique(np.asarray(values, float), return_counts=True)
    return distinct[counts == 1]


@pytest.mark.parametrize("rows", [41, 301, 1_501])
@pytest.mark.parametrize("method", ["auto", "isolation-forest", "mahalanobis"])
def test_no_value_of_a_single_row_is_saved(tmp_path, method, rows):
    table = with_canaries(visits(rows))
    baseline = askew.fit(table, method)
    text = saved(baseline, tmp_path / "b")[1]
    assert not baseline.holds_rows and not [secret for secret in SECRETS if secret in text]
    stored = numbers_in(storage.load(tmp_path / "b"))
    for name in table.select_dtypes("number"):
        assert not len(shown(lone(table[name]), stored)), name
    for name in ("came", "left"):
        assert not len(shown(lone(table[name].astype("datetime64[s]").astype("int64")), stored)), name
    later = visits(200, 1)
    np.testing.assert_array_equal(askew.load(tmp_path / "b").check(later).score, baseline.check(later).score)


def test_no_row_is_saved_in_scaled_form():
    table = with_canaries(visits(201)).select_dtypes("number").drop(columns="total")
    views = askew.fit(table)._fitted.model.checks[-1]
    margins, stored = views.cells.margins, numbers_in(views)
    scaled = margins.scale(table[list(views.names)].to_numpy().T.copy())
    for form in (scaled, margins.transform(scaled)[0]):
        assert not any(len(shown(lone(column), stored)) for column in form)
        # Edges are nudged, and in single precision. A few of them meet a value by chance.
        nudged = form + 1e-5 * (1 + np.abs(form))
        assert len(shown(np.concatenate([*map(lone, nudged)]), views.cells.contexts[0].edges.ravel(), 2e-7)) < 3
    references = views.rows.panels[:, :-1].transpose(0, 2, 1).reshape(-1, len(views.names))
    assert np.abs(references[:, :, None] - np.arcsinh(scaled)).max(axis=1).min() > 0.01


def test_a_streamed_file_is_summarised_too(tmp_path):
    dask = pytest.importorskip("dask.dataframe")
    baseline = askew.fit(dask.from_pandas(with_canaries(visits(600)), npartitions=2))
    assert not baseline.holds_rows and "Zyxwania" not in saved(baseline, tmp_path / "b")[1]


@pytest.mark.parametrize("naming", [{"roles": {"patient": "key"}}, {"given": "patient"}])
def test_a_named_key_is_kept_and_saving_says_so(tmp_path, naming):
    baseline = askew.fit(visits()[["patient", "dose"]], **naming)
    with pytest.warns(askew.AskewWarning, match="holds rows"):
        baseline.save(tmp_path / "b")
    later = pd.DataFrame({"patient": ["P0001", "P0001", "P9999"], "dose": [1.05, 12.0, 4.0]})
    assert askew.load(tmp_path / "b").check(later).is_outlier.tolist() == [False, True, False]


def test_what_cannot_be_summarised_says_so():
    table = visits(200)
    assert askew.fit(table, rules="patient -> city").holds_rows
    assert askew.fit(table[["height", "weight"]].head(9)).holds_rows
    assert all(askew.fit(table[["height", "weight"]], method).holds_rows for method in ("knn", "lof", "dbscan"))
    assert askew.fit(table, "iqr", by="patient").holds_rows and not askew.fit(table, "iqr", by="city").holds_rows


def test_small_groups_are_left_out(tmp_path):
    table = visits(400)[["city", "height", "weight"]]
    table.loc[:3, "city"] = "Tinyward"
    baseline = askew.fit(table, by="city")
    assert "Tinyward" not in saved(baseline, tmp_path / "b")[1]
    assert "leaves out 1 group" in str(baseline) and not baseline.check(table.head(4)).is_outlier.any()


def test_common_labels_still_judge():
    later = visits(300, 1)
    later.loc[0, "country"], later.loc[1, "item"], later.loc[2, "weight"] = "Atlantis", "Stew ", 300.0
    flags = askew.fit(with_canaries(visits())).check(later).is_outlier
    assert flags[:3].all() and flags.sum() <= 5


def test_a_forgotten_label_is_no_misspelling():
    land = np.repeat(["Austria", "Portugal", "Austrla"], [300, 300, 6])
    table = pd.DataFrame({"land": land, "coast": np.repeat(["none", "west", "all"], [300, 300, 6])})
    table["kg"] = np.random.default_rng(0).normal(50, 5, len(table))
    assert not askew.scan(table).is_outlier[600:].any()
    later = pd.DataFrame({"land": ["Austrla", "Portgual"], "coast": ["all", "west"], "kg": 50.0})
    assert askew.fit(table).check(later).is_outlier.tolist() == [False, True]


def test_only_words_of_many_values_are_kept(tmp_path):
    rng = np.random.default_rng(0)
    places = ["".join(rng.choice(list("abcdefghijklmnop"), 9)).title() for _ in range(300)]
    kinds = [*rng.choice(["Reservoir", "Mountain", "Harbour"], 294), *["Quillonby"] * 6]
    for at in range(0, 280, 14):
        kinds[at] = kinds[at][:3] + "qvwxyzjk"[at // 14 % 8] + kinds[at][3:]
    names = [f"{kind} of {place}" for kind, place in zip(kinds, places, strict=True)]
    baseline = askew.fit(pd.DataFrame({"name": names, "area": rng.uniform(1, 9, 300)}))
    text = saved(baseline, tmp_path / "b")[1].lower()
    assert "harbour" in text and "quillonby" not in text
    later = pd.DataFrame({"name": ["Quillonby of Here", "Harbuor of There"], "area": 5.0})
    assert baseline.check(later).is_outlier.tolist() == [False, True]


def test_no_check_is_stored_whole_by_oversight():
    """The first holds only names of columns, and the second is reduced as it is fitted."""
    assert [check.name for check in CHECKS if check.summarised is Check.summarised] == ["characters", "numbers"]


def test_what_was_normal_for_a_forgotten_key_stays_normal():
    rng = np.random.default_rng(0)
    product = rng.integers(0, 200, 3_000)
    price = np.where(product == 7, 195, 2 + product / 100) * rng.normal(1, 0.02, 3_000)
    baseline = askew.fit(pd.DataFrame({"product_id": [f"S{at:04}" for at in product], "price": price}))
    later = pd.DataFrame({"product_id": ["S0007", "S0008", "S9999"], "price": [197.0, 9_000.0, 3.0]})
    assert "keeps nothing by product_id" in str(baseline)
    assert not baseline.holds_rows and baseline.check(later).is_outlier.tolist() == [False, True, False]


@pytest.mark.parametrize("method", ["isolation-forest", "mahalanobis"])
def test_summaries_leave_the_scores_of_complete_rows_alone(method):
    table = visits(500)[["height", "weight", "dose"]]
    np.testing.assert_allclose(askew.fit(table, method).check(table).score, askew.scan(table, method).score)


@settings(max_examples=50, deadline=None)
@given(st.lists(st.integers(0, 30), min_size=20, max_size=120))
def test_every_pooled_value_stands_for_ten_rows(values):
    values = np.array(values, float)
    pooled = pooling.pooled(values)
    assert np.unique(pooled, return_counts=True)[1].min() >= pooling.FEWEST
    assert values.min() - 1e-9 <= pooled.min() <= pooled.max() <= values.max() + 1e-9
