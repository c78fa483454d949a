"""Formulas are learnt as people would write them, and the rows that break them are found and told."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import askew
from askew.checks.formulas.check import Formulas
from askew.checks.rounding import Precision, Tolerance
from askew.table.table import Role, Table

ROWS = 600


def inputs(rows=ROWS, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "a": rng.lognormal(4, 0.5, rows).round(2),
            "b": rng.lognormal(3, 0.5, rows).round(2),
            "c": rng.integers(2, 30, rows).astype(float),
            "d": rng.choice([0, 0.05, 0.1, 0.25], rows),
            "e": rng.normal(0, 9, rows).round(2),
            "rare": np.where(rng.random(rows) < 0.04, rng.uniform(2, 9, rows), 0).round(2),
        }
    )


def table_of(frame):
    numbers = [frame[name].to_numpy(float) for name in frame]
    return Table(len(frame), tuple(frame), numbers, roles=dict.fromkeys(frame, Role.QUANTITY))


def learnt(frame):
    check = Formulas.fit(table_of(frame), 0.001, 0)
    return {rule.rule: rule.broken for rule in check.rules(table_of(frame))} if check else {}


def on_row(result, row):
    return result.findings[result.findings.row == row]


def fares():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"fare": rng.normal(30, 4, ROWS).round(2), "tip": rng.normal(6, 1.5, ROWS).round(2)})
    table.loc[7] = 31.0, 5.2
    return table.assign(total=(table.fare + table.tip).round(2))


@pytest.mark.parametrize(
    ("arithmetic", "decimals", "printed"),
    [
        ("a + b", 2, "a + b"),
        ("a + b + c + rare - e", 2, "a + b + c + rare - e"),
        ("(a + b + c) / 3", 2, "(a + b + c) / 3"),
        ("a * c", 2, "a * c"),
        ("a * e", 2, "a * e"),
        ("100 * b / a", 1, "b / a * 100"),
        ("a * c * (1 - d)", 2, "a * c * (1 - d)"),
        ("a * c + b", 2, "a * c + b"),
        ("(a + b) / c", 3, "(a + b) / c"),
        ("b / (a / 100) ** 2", 2, "b / POWER(a, 2) * 10000"),
        ("c ** 2", 0, "POWER(c, 2)"),
        ("a ** 1.5", 2, "POWER(a, 1.5)"),
        ("log(a)", 4, "LN(a)"),
        ("log10(a)", 4, "LOG10(a)"),
        ("a * 1.8 + 32", 3, "a * 1.8 + 32"),
        ("a * 1.19", 2, "a * 1.19"),
    ],
)
@pytest.mark.parametrize("is_single", [False, True])
def test_a_formula_is_learnt_despite_its_errors(arithmetic, decimals, printed, is_single):
    table = inputs()
    if is_single:
        table = table.astype(np.float32)
        table["y"] = table.eval(arithmetic).astype(np.float32)
    else:
        table["y"] = table.eval(arithmetic).round(decimals)
    table = table.astype(float)
    table.loc[[3, 40, 200], "y"] += [4, -7, 1000]
    rules = learnt(table)
    assert list(rules.values()) == [3]
    if not is_single:
        assert list(rules) == [f"y = {printed}"]


def test_shares_total_a_hundred():
    shares = pd.DataFrame(np.random.default_rng(0).dirichlet([3, 4, 5, 2], ROWS) * 100, columns=list("pqrs")).round(1)
    shares.loc[5, "q"] += 2
    assert learnt(shares) == {"p + q + r + s = 100": 1}


def test_skewed_shares_total_one():
    shares = np.random.default_rng(0).dirichlet([0.5] * 12, ROWS).round(4)
    assert list(learnt(pd.DataFrame(shares, columns=list("abcdefghijkl")))) == [" + ".join("abcdefghijkl") + " = 1"]


def test_no_rule_follows_from_the_others():
    table = inputs().eval("net = a * c").eval("total = net + b").round(2)
    assert set(learnt(table[table.columns[::-1]])) == {"net = c * a", "total = net + b"}


@pytest.mark.parametrize("rows", [20, 50, 1000])
def test_unrelated_and_merely_correlated_columns_have_no_formula(rows):
    rng = np.random.default_rng(rows)
    shared = rng.normal(50, 10, (rows, 1))
    for values in (rng.poisson(0.3, (rows, 8)), rng.integers(1, 6, (rows, 8)), shared + rng.normal(size=(rows, 8))):
        assert not learnt(pd.DataFrame(values.round(), columns=list("abcdefgh")))


def test_the_reason_shows_the_arithmetic_and_one_formula_blames_no_cell():
    table = fares()
    table.loc[7, "total"] = 37.2
    found = on_row(askew.scan(table), 7)
    assert found.reason.tolist() == ["total = 37.20, but fare + tip = 36.20."]
    assert found.suggestion.isna().all()


@pytest.mark.parametrize(
    "wrong", [{"total": 362.0}, {"fare": 310.0}, {"tip": -5.2}, {"fare": 91.0}, {"fare": 36.2, "total": 31.0}]
)
def test_a_slip_or_the_statistics_single_out_the_cell(wrong):
    right, table = fares(), fares()
    table.loc[7, list(wrong)] = list(wrong.values())
    result = askew.scan(table)
    assert sorted(on_row(result, 7).column) == sorted(wrong)
    assert result.clean("repair").loc[7].tolist() == right.loc[7].tolist()


def test_a_term_of_zero_has_not_slipped():
    table = inputs()[["a", "b", "rare"]].eval("total = a + b + rare").round(2)
    row = table.index[table.rare == 0][0]
    table.loc[row, "total"] += 1.95
    assert on_row(askew.scan(table), row).suggestion.isna().tolist() == [True]


def test_a_zero_is_flagged_but_not_repaired():
    table = inputs()[["a", "b"]].eval("loan = a + b").round(2).assign(fee=lambda t: (t.a * 0.3).round(2))
    table.loc[9, "a"] = 0
    assert askew.scan(table, placeholders={"a": []}).findings.query("row == 9").suggestion.isna().tolist() == [True]


def test_a_fee_of_two_values_may_be_the_wrong_cell():
    table = inputs()[["a", "c"]].assign(shipping=np.resize([0, 4.9], ROWS)).eval("net = a * c").round(2)
    table = table.eval("total = net + shipping").round(2)
    table.loc[9, "shipping"] = 0
    table.loc[11, "total"] += 1
    result = askew.scan(table)
    assert on_row(result, 9).suggestion.isna().tolist() == [True]
    assert on_row(result, 11).suggestion.tolist() == [pytest.approx(table.total[11] - 1)]


@pytest.mark.parametrize("scale", [1e-300, 1e160, 1e300])
def test_values_of_any_size_are_searched(scale):
    assert not askew.scan(fares() * scale).is_outlier[7]


def test_two_formulas_single_out_the_cell():
    table = inputs()[["a", "b", "c"]].eval("net = a * c").eval("total = net + b").round(2)
    right = table.net[9]
    table.loc[9, "net"] += 0.5
    assert on_row(askew.scan(table), 9)[["column", "suggestion"]].to_numpy().tolist() == [["net", right]]


def test_a_formula_for_each_label_is_kept_in_a_baseline(tmp_path):
    table = inputs()[["a", "b"]].assign(land=np.resize(["de", "fr", "o'z"], ROWS))
    table["tax"] = (table.a * table.land.map({"de": 0.19, "fr": 0.2, "o'z": 0.19})).round(2)
    askew.fit(table).save(tmp_path / "kept")
    baseline = askew.load(tmp_path / "kept")
    row = pd.DataFrame({"a": [50.0, 50.0], "b": 20.0, "land": ["fr", "de"], "tax": 10.0})
    assert baseline.check(row).findings.reason.tolist() == ["tax = 10.00, but a * 0.19 = 9.50 where land is de or o'z."]


def test_a_long_sum_for_each_vendor_takes_in_fees_that_hardly_vary():
    rng = np.random.default_rng(2)
    table = inputs()[["a", "b", "rare"]].assign(
        vendor=rng.choice(["x", "y"], ROWS),
        tax=np.where(rng.random(ROWS) < 0.02, 0, 0.5),
        fee=rng.choice([0, 2, 3], ROWS),
    )
    table["total"] = table.eval("a + b + rare + tax + fee * (vendor == 'y')").round(2)
    table.loc[4, "total"] += 0.25
    result = askew.scan(table)
    cases = "WHEN vendor = 'x' THEN a + b + rare + tax WHEN vendor = 'y' THEN a + b + rare + tax + fee"
    assert result.details["total"]["formula"] == f"total = CASE {cases} END"
    assert result.findings.row[result.findings.reason.str.contains(", but a ")].tolist() == [4]


def test_a_gap_that_many_rows_share_is_a_note():
    table = fares()
    table.loc[::30, "total"] += 2.5
    table.loc[7, "total"] += 1
    result = askew.scan(table.round(2))
    assert result.is_outlier[7]
    assert not result.is_outlier[::30].any()
    assert any("off by 2.5" in note for note in result.notes)


def test_a_derived_column_raises_no_alarm_of_its_own_but_is_not_lost():
    table = fares()
    table.loc[7], table.loc[8] = (300, 6, 306), (np.nan, 6, 900)
    result = askew.scan(table)
    assert on_row(result, 7).column.tolist() == ["fare"]
    assert on_row(result, 8).column.tolist() == ["total"]
    assert result.details["total"]["formula"] == "total = fare + tip"


def test_a_derived_column_of_many_zeros_is_not_asked_for_later():
    table = inputs()[["a", "b"]]
    table.loc[::3, "a"] = 0
    table.loc[1, "b"] = 5000
    assert askew.scan(table.assign(a=table.a + 400 * (table.a > 0)).eval("twice = 2 * a")).is_outlier[1]


def test_a_ratio_of_ordinary_inputs_can_be_extreme():
    rng = np.random.default_rng(0)
    hours = rng.uniform(5, 60, ROWS).round(1)
    table = pd.DataFrame({"hours": hours, "pay": (hours * rng.normal(20, 1, ROWS)).round(2)})
    table.loc[7] = 10, 900
    assert askew.scan(table.eval("hourly = pay / hours").round(2)).is_outlier[7]


def test_a_formula_confirms_and_expects():
    table = fares()
    check = Formulas.fit(table_of(table), 0.001, 0)
    new = table_of(pd.DataFrame({"fare": [30, 30, 30], "tip": [0, 0, 4], "total": [30, 35, np.nan]}))
    assert check.confirms(new, "tip", np.arange(3)).tolist() == [True, False, False]
    assert check.expect(new, "total", np.array([2])).expected.tolist() == [34]


@pytest.mark.parametrize("arithmetic", ["log(a)", "a ** 3", "sqrt(a)", "a / (a + b)", "b / a ** 2", "log(a / b)"])
@pytest.mark.parametrize("factor", [0.001, 0.07, 0.9, 13, 1000])
def test_an_input_is_solved_for_from_any_wrong_value(arithmetic, factor):
    table = inputs(100)[["a", "b"]].eval(f"y = {arithmetic}")
    (derivation,) = Formulas.fit(table_of(table), 0.001, 0).derivations
    solved = derivation.formula.on(table_of(table.assign(a=table.a * factor))).solved("a")
    assert solved == pytest.approx(table.a.to_numpy())


def test_a_learnt_rule_stated_back_flags_the_same_rows():
    table = inputs()[["a", "b"]].assign(land=np.resize(["de", "o'z"], ROWS))
    table["ratio %"] = (100 * table.b / table.a).round(1)
    table["tax"] = (table.a * table.land.map({"de": 0.19, "o'z": 0.07})).round(2)
    table.loc[3, "tax"] += 0.02
    table.loc[8, "ratio %"] += 0.2
    rules = askew.scan(table).rules.query("kind == 'formula'")
    assert rules.broken.tolist() == [1, 1]
    stated = askew.scan(table, askew.ZScore(100), rules=rules.rule.tolist())
    assert np.flatnonzero(stated.is_outlier).tolist() == [3, 8]


@settings(max_examples=25, deadline=None)
@given(st.integers(0, 4), st.floats(1, 1e4), st.integers(0, 100))
def test_rounding_breaks_no_sum_and_a_larger_change_does(decimals, size, seed):
    parts = np.random.default_rng(seed).uniform(size, 100 * size, (2, 300))
    values = dict(zip("abc", np.round([*parts, parts.sum(axis=0)], decimals), strict=True))
    values["c"][0] += 5 * 10.0**-decimals

    def gap(values):
        return values["c"] - values["a"] - values["b"]

    misses = Tolerance.fit(gap, values, "c").misses(gap, values)
    assert np.flatnonzero(misses > 1).tolist() == [0]


def test_precision_is_told_from_the_values():
    values = np.random.default_rng(0).lognormal(3, 2, 500)
    assert Precision.of(values).decimals is None
    assert Precision.of(values.round(2))[:2] == (2, None)
    assert Precision.of(np.array([float(f"{value:.4g}") for value in values])).digits == 4
    assert Precision.of(values.round(1).astype(np.float32).astype(float)).decimals == 1
