"""Roles come from the values, and the user has the last word."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import askew

ROWS = 400


def flagged(result):
    return np.flatnonzero(result.is_outlier).tolist()


def scheme(rng):
    codes = (np.arange(11, 95, 7)[:, None] * 100 + np.arange(1, 7)).ravel()
    weights = rng.lognormal(0, 1.5, len(codes))
    return rng.choice(codes, 3_000, p=weights / weights.sum())


COLUMNS = {
    "lines_of_code": (lambda rng: rng.lognormal(6, 1, ROWS).astype(int), "quantity"),
    "amountpaid": (lambda rng: rng.integers(1_000, 9_000, ROWS), "quantity"),
    "school": (lambda rng: rng.binomial(18, 0.7, ROWS), "quantity"),
    "phone": (lambda rng: rng.poisson(45, ROWS), "quantity"),
    "year": (lambda rng: np.repeat(np.arange(2001, 2021), 20), "quantity"),
    "dose": (lambda rng: np.repeat(np.arange(1, 41), 10), "quantity"),
    "population": (lambda rng: rng.choice(rng.lognormal(14, 1, 50).astype(int), ROWS), "quantity"),
    "store": (lambda rng: rng.integers(1, 60, ROWS), "key"),
    "CustomerID": (lambda rng: np.where(rng.random(ROWS) < 0.2, np.nan, rng.integers(12_000, 12_080, ROWS)), "key"),
    "zip": (lambda rng: rng.choice(rng.integers(10_000, 99_999, 60), ROWS), "key"),
    "hen": (lambda rng: np.repeat(np.arange(1, 41), 10), "key"),
    "diagnosis": (scheme, "key"),
    "region_code": (lambda rng: rng.integers(1, 9, ROWS), "label"),
    "Voucher no": (lambda rng: 7_300_012_345 + rng.choice(9_000, ROWS, replace=False), "identifier"),
    "caller": (lambda rng: rng.integers(2 * 10**9, 10**10, ROWS), "identifier"),
    "n": (lambda rng: np.arange(ROWS), "identifier"),
    "departure": (lambda rng: rng.integers(0, 24, ROWS) * 100 + rng.integers(0, 60, ROWS), "time"),
    "created_at": (lambda rng: rng.integers(1_600_000_000, 1_700_000_000, ROWS), "time"),
    "wind_dir": (lambda rng: rng.normal(0, 30, ROWS) % 360, "angle"),
}


@pytest.mark.parametrize("wild", [None, -999, 10**12, 12.5])
@pytest.mark.parametrize("name", COLUMNS)
def test_a_role_comes_from_the_bulk_of_the_values(name, wild, rng):
    make, role = COLUMNS[name]
    values = make(rng).astype(float)
    if wild is not None:
        values[17] = wild
    assert askew.scan({name: values, "x": rng.normal(size=len(values))}, "iqr").roles == {name: role, "x": "quantity"}


def test_every_column_has_a_role_under_any_method(rng):
    frame = pd.DataFrame(
        {
            "colour": rng.choice(["red", "green"], ROWS),
            "card": [f"C{at:03}" for at in rng.integers(0, 120, ROWS)],
            "receipt": [f"R{at}" for at in range(ROWS)],
            "comment": [f"the parcel came {at} hours late" for at in range(ROWS)],
            "day": pd.date_range("2024-01-01", periods=ROWS),
            "paid": rng.normal(50, 5, ROWS),
        }
    )
    wanted = dict(zip(frame, ["label", "key", "identifier", "text", "time", "quantity"], strict=True))
    for options in ({}, {"method": "mad", "by": "colour"}, {"columns": "paid"}, {"time": "day"}):
        assert askew.scan(frame, **options).roles == wanted
    for name in ("colour", "receipt", "day"):
        assert askew.scan(frame[[name]]).count == 0


def test_a_nearly_constant_column_is_a_quantity_and_a_flag_is_not():
    is_rare = np.arange(ROWS) % 150 == 7
    result = askew.scan({"fee": np.where(is_rare, 500, 5), "fraud": is_rare * 1}, "iqr")
    assert (result.roles, flagged(result)) == ({"fee": "quantity", "fraud": "label"}, [7, 157, 307])


@pytest.mark.parametrize("form", ["pandas", "objects", "polars", "csv"])
def test_long_numbers_stay_exact(form, rng, tmp_path):
    numbers = [2**62 + at for at in range(ROWS)]
    paid = np.r_[900.0, rng.normal(50, 5, ROWS - 1)].round(2)
    frame = pl.DataFrame({"tweet": [*numbers[1:], None], "paid": paid})
    frame.write_csv(tmp_path / "t.csv")
    held = pd.Series(frame["tweet"].to_list(), dtype=object if form == "objects" else "Int64")
    data = {"polars": frame, "csv": tmp_path / "t.csv"}.get(form, pd.DataFrame({"tweet": held, "paid": paid}))
    result = askew.scan(data)
    assert (result.roles["tweet"], flagged(result)) == ("identifier", [0])
    if form == "csv":
        result.report(tmp_path / "r.html")
        assert str(numbers[1]) in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize("method", ["auto", "iqr", "mad"])
@pytest.mark.parametrize("start", [0, -180])
def test_directions_are_judged_on_a_circle(method, start, rng):
    degrees = (rng.uniform(-20, 20, ROWS).round(1) % 360 + start).round(1)
    degrees[[5, 6]] = start + 150, start + 215
    result = askew.scan({"d": degrees}, method, roles={"d": "angle"})
    found = result.findings.sort("row")
    assert (found["row"].to_list(), found["value"].to_list()) == ([5, 6], degrees[5:7].tolist())
    assert start + 270 < found["low"][0] < start + 345
    assert start + 15 < found["high"][0] < start + 90
    assert list(result.clean("clip")["d"][5:7]) == [found["high"][0], found["low"][1]]
    assert start <= result.clean("replace")["d"][5] < start + 360


def test_a_guess_says_how_to_overrule_it(rng):
    table = {"store": np.r_[5_000, rng.integers(1, 60, ROWS)], "x": rng.normal(size=ROWS + 1)}
    assert 'roles={"store": "quantity"} (--roles store=quantity)' in str(askew.scan(table))
    overruled = askew.scan(table, roles={"store": "quantity"})
    assert overruled.is_outlier[0]
    assert "roles=" not in str(overruled)
    table["store"] = np.r_[5_000, rng.binomial(80, 0.5, ROWS)]
    assert "--roles store=label" in str(askew.scan(table))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"roles": {"x": "lable"}}, 'Did you mean "label"'),
        ({"roles": {"y": "label"}}, 'No column "y"'),
        ({"roles": ["x"]}, "must be a mapping"),
        ({"roles": {"word": "angle"}}, "does not hold numbers"),
        ({"roles": {"word": "time"}}, "Cannot read"),
        ({"placeholders": [99]}, "must be a mapping"),
        ({"placeholders": {"x": ["none"]}}, "must be finite numbers"),
        ({"placeholders": {"x": None}}, r"Give \[\]"),
    ],
)
def test_bad_statements_are_refused(options, message):
    with pytest.raises(askew.AskewError, match=message):
        askew.scan({"x": [1.5, 2.5, 4.0], "word": ["a", "b", "a"]}, **options)


def test_a_short_list_of_document_numbers_is_no_quantity(rng):
    numbers = np.r_[rng.integers(35_000, 68_000, 8), rng.integers(857_000, 900_000, 40)]
    roles = askew.scan({"Transaction Number": numbers, "paid": rng.random(48)}).roles
    assert roles["Transaction Number"] == "identifier"
