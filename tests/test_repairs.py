"""A repair needs evidence. Without it the value stays, and at most a guess is mentioned."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import askew
from askew.checks.mistakes import density_if_right, density_if_wild
from askew.checks.slips import decimal_places
from askew.findings import Range


def first(frame, row, **options):
    return askew.scan(frame, **options).findings.query(f"row == {row}").iloc[0]


@pytest.fixture
def parcels(rng):
    volume = rng.uniform(20, 60, 600)
    return pd.DataFrame({"volume": volume.round(1), "load": (volume * rng.normal(2, 0.04, 600)).round(1)})


@given(st.integers(1, 99_999).filter(lambda digits: digits % 10), st.integers(-3, 6))
def test_decimal_places_are_those_that_a_value_is_written_with(digits, places):
    assert decimal_places(np.array([float(f"{digits}e{-places}")])).tolist() == [places]


def test_each_density_is_near_a_whole_one():
    values, expected = np.linspace(0.01, 200, 200_000), Range(*np.array([[50.0], [40.0], [65.0]]))
    assert np.trapezoid(density_if_right(values, expected), values) == pytest.approx(1, abs=0.1)
    assert 1 < np.trapezoid(density_if_wild(values, expected), values) < 2.5  # One for each side, cut short.


@pytest.mark.parametrize("factor", [10, 100, 0.1, 1_000])
def test_a_slip_in_a_tight_context_is_repaired_exactly(parcels, factor):
    right, parcels.loc[7, "load"] = parcels.load[7], round(parcels.load[7] * factor, 6)
    assert first(parcels, 7)["suggestion"] == right


def test_a_repair_never_adds_decimals(parcels):
    parcels.loc[7, "load"] = parcels.load[7] * 10 + 0.7
    found = first(parcels, 7)
    assert np.isnan(found["suggestion"]) and found["cause"] == "unknown"


def test_a_long_tail_is_not_repaired(rng):
    paid = rng.lognormal(6, 1.2, 5_000).round(2)
    paid[:3] = 250_000, 1_800_000, 94_310.5
    result = askew.scan({"paid": paid})
    assert result.is_outlier[1] and result.findings["suggestion"].is_null().all()


def test_a_weak_fit_is_only_a_guess(rng):
    days = rng.normal(100, 38, 3_000).clip(1).round()
    days[4] = 610
    result = askew.scan(pd.DataFrame({"days": days}))
    assert "61 would fit, but that could be chance" in result.explain(4)
    assert "Likely errors" not in str(result) and result.changes("repair").empty


def test_an_extreme_value_that_recurs_is_no_slip(parcels):
    parcels.loc[[7, 8, 9], ["volume", "load"]] = 40, 800
    assert askew.scan(parcels).findings["suggestion"].isna().all()
    parcels.loc[[8, 9], "load"] = 80
    assert first(parcels, 7)["suggestion"] == 80


def test_a_unit_needs_the_name_or_several_rows(parcels, rng):
    parcels.loc[7, "load"] = round(parcels.load[7] * 2.20462, 1)
    assert "pounds" not in first(parcels, 7)["reason"]
    assert "pounds had been given for kilograms" in first(parcels.rename(columns={"load": "net_kg"}), 7)["reason"]
    sizes = rng.normal(170, 7, 500).round(1)
    sizes[:4] = (sizes[:4] / 2.54).round(1)
    assert "inches had been given for centimetres" in first(pd.DataFrame({"x": sizes}), 0)["reason"]


def test_a_negative_amount_may_be_a_refund(parcels):
    parcels.loc[7, "load"] *= -1
    assert first(parcels, 7)["suggestion"] == -parcels.load[7]
    refund = first(parcels.rename(columns={"load": "amount"}), 7)
    assert np.isnan(refund["suggestion"]) and "negative" in refund["reason"]


def test_a_negative_row_is_not_called_real(parcels):
    parcels.loc[7] *= -1
    assert first(parcels, 7)["cause"] != "natural"


def test_a_row_that_calls_itself_a_total_is_not_repaired(rng):
    frame = pd.DataFrame({"shop": [f"shop {at}" for at in range(200)], "sales": rng.normal(1_000, 60, 200).round()})
    frame.loc[50, "sales"] = 10_120
    assert first(frame, 50)["suggestion"] == 1_012
    frame.loc[50, "shop"] = "Subtotal east"
    assert np.isnan(first(frame, 50)["suggestion"])


def test_a_placeholder_beside_a_slip_stops_neither_finding(parcels, rng):
    parcels["age"] = rng.normal(40, 5, 600).round()
    right, parcels.loc[7, ["load", "age"]] = parcels.load[7], [round(parcels.load[7] * 10, 6), -999]
    tidy = askew.scan(parcels).clean("repair")
    assert tidy.load[7] == right and np.isnan(tidy.age[7])


@pytest.mark.parametrize("method", ["auto", "knn", "mahalanobis", "iqr"])
def test_no_finding_shows_a_value_inside_its_range(rng, method):
    found = askew.scan(pd.DataFrame(rng.normal(size=(500, 12))), method, top=60).findings
    assert found["row"].nunique() == 60
    assert not found["value"].between(found["low"], found["high"]).any()


def test_a_row_odd_only_as_a_whole_names_no_cell_and_loses_none(rng, tmp_path):
    frame = pd.DataFrame(rng.normal(size=(2_000, 40)).round(2)).add_prefix("x")
    frame.iloc[0] = rng.choice([-2.2, 2.2], 40)
    result = askew.scan(frame)
    (found,) = result.findings.query("row == 0").to_dict("records")
    assert pd.isna(found["column"]) and found["reason"].startswith("The row is unusual as a whole")
    for action in ("blank", "clip", "replace", "repair"):
        pd.testing.assert_series_equal(result.clean(action).iloc[0], frame.iloc[0])
    assert 0 not in result.clean("drop").index and result.clean("flag")["is_outlier"][0]
    frame.to_csv(path := tmp_path / "wide.csv", index=False)
    askew.scan(path).report(tmp_path / "page.html")
    askew.clean(path, "drop", output=tmp_path / "out.csv")
    askew.restore(tmp_path / "out.csv", tmp_path / "back.csv")
    assert (tmp_path / "back.csv").read_bytes() == path.read_bytes()


def test_two_small_cells_are_not_swapped(rng):
    frame = pd.DataFrame({"year_share": np.ones(3_000), "member": (rng.random(3_000) < 0.3) * 1.0})
    frame.loc[100:400, "member"] = rng.random(301).round(3)
    frame.loc[5] = 0.268, 1
    frame.loc[6:40, "year_share"] = rng.uniform(0.97, 1, 35).round(3)
    assert askew.scan(frame).findings["suggestion"].isna().all()


@pytest.mark.parametrize(("places", "cause"), [(0, "entry"), (6, "unknown")])
def test_an_order_is_a_law_only_if_rows_reach_it(rng, places, cause):
    whole = rng.uniform(20, 200, 2_000).round(places)
    part = (whole * rng.beta(4, 1, 2_000)).round(places)
    part[9] = whole[9] + 2
    assert first(pd.DataFrame({"part": part, "whole": whole}), 9)["cause"] == cause
