"""Outliers that a fit could hide, and ordinary structure that it could mistake for them."""

import numpy as np
import pandas as pd
import pytest

import askew

SEEDS = range(4)


def flagged(table, **options):
    return set(np.flatnonzero(askew.scan(table, **options).is_outlier).tolist())


def assert_finds_first(count, table, others=3, **options):
    rows = flagged(table, **options)
    assert set(range(count)) <= rows
    assert len(rows) <= count + others


@pytest.mark.parametrize(("rows", "mean", "sign"), [(200, 85, 1), (2_000, 80, -1), (1_000, 105, 1)])
def test_values_past_a_ceiling_or_a_floor(rows, mean, sign):
    for rng in map(np.random.default_rng, SEEDS):
        charge = np.minimum(rng.normal(mean, 14, rows), 100).round(1)
        charge[:3] = 112, 115, 118
        assert_finds_first(3, 150 + sign * charge, others=8)


def test_a_popular_value_is_no_ceiling(rng):
    hours = rng.normal(40, 6, 1_000).clip(max=54).round(1)
    hours[:200], hours[200:240], hours[240:243] = 40, 55, (57, 58, 59)
    assert not flagged(hours) & {240, 241, 242}


@pytest.mark.parametrize(("rows", "copies", "jitter"), [(50, 5, 0), (100, 12, 0), (100, 10, 0.2), (1_000, 30, 0)])
def test_copies_do_not_hide_each_other(rows, copies, jitter):
    for rng in map(np.random.default_rng, SEEDS):
        values = rng.normal(size=rows)
        values[:copies] = 8.5 + jitter * rng.normal(size=copies)
        assert_finds_first(copies, values)


@pytest.mark.parametrize(("rows", "constant"), [(60, 2.5), (1_000, 0.0), (1_000, 230.0)])
def test_wild_values_in_a_nearly_constant_column(rows, constant, rng):
    table = pd.DataFrame({"setting": constant, "other": rng.normal(size=rows)})
    table.loc[:2, "setting"] = 740, 1_310, -85
    assert_finds_first(3, table)


def test_wild_values_beside_a_few_slight_ones(rng):
    table = pd.DataFrame({"setting": 5.0, "other": rng.normal(size=1_000)})
    table.loc[:22, "setting"] = [740, 1_310, 85] + [5.1] * 5 + [5.2] * 5 + [4.9] * 10
    assert flagged(table) >= {0, 1, 2}


def test_a_rare_count_is_not_wild(rng):
    table = pd.DataFrame({"defaults": 0, "other": rng.normal(size=1_000)})
    table.loc[:2, "defaults"] = 1, 1, 2
    assert not flagged(table) & {0, 1, 2}


@pytest.mark.parametrize(("rows", "given"), [(14, "dose"), (30, "dose"), (40, None)])
def test_a_gross_residual_beside_a_row_of_high_leverage(rows, given):
    for rng in map(np.random.default_rng, SEEDS):
        dose = np.append(rng.normal(10, 2, rows - 1), 25)
        table = pd.DataFrame({"dose": dose, "response": 2 * dose + rng.normal(size=rows)})
        table.loc[0, "response"] += 13
        assert_finds_first(1, table, others=1, given=given)


@pytest.mark.parametrize(("rows", "bad"), [(30, 1), (60, 8), (800, 40)])
def test_rows_of_high_leverage_do_not_bend_the_line(rows, bad):
    for rng in map(np.random.default_rng, SEEDS):
        x = rng.normal(size=rows)
        table = pd.DataFrame({"x": x, "y": 2 * x + rng.normal(size=rows)})
        table.loc[: bad - 1, "x"] = 10 + 0.3 * rng.normal(size=bad)
        assert_finds_first(bad, table, given="x")
    found = askew.scan(table, given="x").findings.query("row < @bad")
    assert set(found.column) == {"y"}
    assert (found.low > found.value).all() and found.expected.between(17, 23).all()
    assert found.reason.str.contains("given x").all()


def test_a_curve_or_a_fan_is_not_held_to_a_line():
    for rng in map(np.random.default_rng, SEEDS):
        x = rng.lognormal(0, 0.6, 300)
        for y in (x**2 + rng.normal(0, 0.3, 300), x * rng.lognormal(0, 0.2, 300)):
            assert len(flagged(pd.DataFrame({"x": x, "y": y}), given="x")) <= 3


@pytest.mark.parametrize(
    ("name", "judged", "given", "rows"),
    [
        ("starsCYG", "log.light", ["log.Te"], {10, 19, 29, 33}),
        ("hbk", "Y", ["X1", "X2", "X3"], set(range(10))),
        ("phones", "calls", ["year"], set(range(14, 21))),
        ("anscombe", "y3", ["x3"], {2}),
    ],
)
def test_textbook_regressions(data, name, judged, given, rows):
    assert flagged(data / f"textbook/{name}.csv", columns=judged, given=given) == rows


@pytest.mark.parametrize(("rows", "size", "columns", "shift"), [(1_000, 20, 10, 2.5), (600, 30, 30, 1.7)])
def test_a_compact_group_that_is_apart_only_in_many_columns(rows, size, columns, shift):
    for rng in map(np.random.default_rng, SEEDS):
        table = rng.normal(size=(rows, columns))
        table[:size] = shift * rng.choice([-1, 1], columns) + 0.3 * table[:size]
        assert_finds_first(size, table)


def test_a_level_that_some_rows_share_is_no_group_apart(rng):
    tax = np.append(rng.uniform(0.1, 0.9, 44), 2.3).round(3)[rng.integers(0, 45, 4_000)]
    assert len(flagged(pd.DataFrame({"tax": tax, "age": rng.normal(40, 9, 4_000)}))) < 10


def test_a_value_that_a_rare_label_fixes_is_not_odd(rng):
    county = np.repeat(np.arange(40), [2] * 10 + [20] * 30)
    table = pd.DataFrame({"county": [f"in {at}" for at in county], "tax": rng.normal(size=40)[county]})
    assert len(flagged(table.assign(age=rng.normal(40, 9, len(table))))) <= 2


@pytest.mark.parametrize("zeros", [0, 0.7])
def test_short_wide_skewed_tables_are_quiet(zeros, rng):
    tables = rng.lognormal(size=(20, 50, 30)) * (rng.random((20, 50, 30)) >= zeros)
    assert sum(len(flagged(table)) for table in tables) <= 4


def test_a_reason_names_the_columns_that_set_the_range(rng):
    table = pd.DataFrame(rng.normal(size=(3_000, 4)), columns=list("abcd")).assign(
        side=rng.choice(["in", "out"], 3_000)
    )
    table.loc[0, ["a", "side"]] = 1.0, "in"
    table["y"] = (4 + table.a) * np.where(table.side == "in", 4, 0.4) + rng.normal(0, 0.3, 3_000)
    table.loc[0, "y"] = 73.0
    (reason,) = askew.scan(table).findings.query("row == 0").reason
    assert reason.startswith("y = 73") and "given a and side = in." in reason


def test_a_short_column_of_counts_is_not_expected_below_zero():
    found = askew.scan(pd.DataFrame({"visits": [0, 1, 3, 2, 0, 5, 1, 2, 4, 3, 1, 0, 2, 6, 87]})).findings
    assert found.low.tolist() == [0]
