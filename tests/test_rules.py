"""Stated rules, `result.rules`, and records that were entered twice."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import askew
from askew import AskewError
from askew.partitions import repeats

HOME = {"Lyon": "France", "Nantes": "France", "Porto": "Portugal", "Graz": "Austria"}


def rides(rows=300):
    rng = np.random.default_rng(0)
    fare, tip, city = rng.uniform(8, 40, rows).round(2), rng.uniform(1, 5, rows).round(2), rng.choice(list(HOME), rows)
    start = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, rows), "D")
    return pd.DataFrame(
        {
            "ticket": [f"T{number:05}" for number in range(rows)],
            "city": city,
            "country": [HOME[name] for name in city],
            "start": start,
            "due date": start + pd.to_timedelta(rng.integers(1, 9, rows), "D"),
            "fare": fare,
            "tip": tip,
            "total": (fare + tip).round(2),
        }
    )


def flagged(result):
    return np.flatnonzero(np.asarray(result.is_outlier)).tolist()


def by_rules_alone(table, *rules):
    return askew.scan(table, askew.IQR(k=1e9), rules=rules)


def tally(result):
    return {rule["rule"]: (rule["rows"], rule["broken"]) for rule in result.to_dict()["rules"]}


@pytest.mark.parametrize(
    ("rule", "column", "value"),
    [
        ("total = fare + tip", "total", 99.0),
        ("city = 'Oslo' OR total = fare + tip", "total", 99.0),
        ("total = CASE WHEN fare > 0 THEN fare + tip END", "total", 99.0),
        ("fare + tip <= total", "total", 1.0),
        ("POWER(tip, 2) / 2 > 1 / 4", "tip", 0.6),
        ("tip BETWEEN 1 AND 5", "tip", 5.01),
        ("tip IS NOT NULL", "tip", np.nan),
        ("city IN ('Lyon', 'Nantes', 'Porto', 'Graz')", "city", "Oslo"),
        ("ticket LIKE 'T%' AND LENGTH(ticket) = 6", "ticket", "T1"),
        ('"due date" >= start', "due date", pd.Timestamp("2023-01-01")),
        ("\"due date\" - start < INTERVAL '10 days'", "due date", pd.Timestamp("2026-01-01")),
        ("'2024-01-01' <= start", "start", pd.Timestamp("2023-12-31")),
        ("start BETWEEN '2024-01-01' AND '2025-01-01T00:00:00Z'", "start", pd.Timestamp("2023-12-31")),
        ("EXTRACT(year FROM start) = 2024", "start", pd.Timestamp("2023-12-31")),
        ("city -> country", "country", "Spain"),
        ("unique(ticket)", "ticket", "T00002"),
    ],
)
def test_a_stated_rule_flags_just_the_row_that_breaks_it(rule, column, value):
    table = rides()
    table.loc[7, column] = value
    result = by_rules_alone(table, rule)
    assert flagged(result) == [7]
    assert result.rules[["rule", "rows", "broken"]].to_numpy().tolist() == [[rule, 300, 1]]
    assert "Likely errors" in repr(result)
    assert f"{rule}: broken in 1 of 300 rows" in repr(result)
    pd.testing.assert_frame_equal(result.clean("repair"), table)
    assert result.clean("blank").drop(index=7).equals(table.drop(index=7))


def test_a_reason_shows_the_values_and_names_a_cell_only_if_the_rule_has_one():
    table = rides()
    table.loc[7, ["fare", "tip", "total"]] = 10.0, -4.2, 41.2
    found = by_rules_alone(table, "total = fare + tip", "tip >= 0").findings
    assert "total = 41.2, fare = 10, tip = -4.2 and fare + tip = 5.8" in found.reason[found.column.isna()].item()
    assert found.column.dropna().tolist() == ["tip"]


@pytest.mark.parametrize("rule", ["total = fare + tip", "tip > 0 AND fare > 0", "tip -> fare", "unique(tip)"])
def test_a_row_with_a_gap_breaks_no_rule(rule):
    table = pd.DataFrame({"fare": [1.0, -2, -3], "tip": [1.0, None, None], "total": [2.0, 5, 6]})
    assert tally(by_rules_alone(table, rule)) == {rule: (1, 0)}


def test_a_stated_placeholder_is_a_gap():
    result = askew.scan({"age": [30, 40, 99, 95]}, "iqr", placeholders={"age": [99]}, rules="age < 90")
    assert tally(result) == {"age < 90": (3, 1)}


@pytest.mark.parametrize("day", ["'2024-01-02'", "DATE '2024-01-02'", "'2024-01-01T23:00Z'"])
def test_a_date_is_taken_in_the_zone_of_its_column(day):
    table = pd.DataFrame({"at": pd.date_range("2024-01-01 23:00", periods=3, freq="h", tz="Europe/Paris"), "x": 1.0})
    assert flagged(by_rules_alone(table, f"at >= {day}")) == [0]


def test_whole_numbers_that_are_one_off_break_an_equation():
    a, b = np.random.default_rng(0).integers(0, 50, (2, 400))
    table = pd.DataFrame({"a": a, "b": b, "same": a + (np.arange(400) < 100), "sum": a + b + (np.arange(400) < 12)})
    counts = tally(by_rules_alone(table, "a = same", "sum = a + b", "a % 2 = 0"))
    assert [broken for _, broken in counts.values()] == [100, 12, np.count_nonzero(a % 2)]


@pytest.mark.parametrize(
    ("rule", "told"),
    [
        ("totl > 0", 'Did you mean "total"'),
        ("total >", "missing after >"),
        ("total > 0 fare", "`0 fare` is not a whole expression"),
        ("(total > 0", "never closed"),
        ("city = 'Lyon", "never closed"),
        ("total > 0; DROP TABLE t", "; at character 10"),
        ("0 < tip < 5", "cannot be chained"),
        ("city > 5", "city holds text, and 5 holds numbers"),
        ("city NOT IN (1, 2)", "city holds text, and 1 is a number"),
        ("start BETWEEN 1 AND 2", "start holds dates"),
        ("start > 5", "start holds dates"),
        ("start > '31/01/2024'", "Write a date as"),
        ("city * 2 > 5", "city holds text"),
        ("fare + tip", "not true or false"),
        ("fare < AVG(fare)", "one row at a time"),
        ("fare IN (SELECT fare FROM read_csv('other.csv'))", "one row at a time"),
        ("__import__('os')", "no function"),
        ("1 = 1", "names no column"),
        ("unique(fare + tip)", "only the names of columns"),
        ("city -> country, fare", "only one column"),
        (" ", "empty"),
        (5, "list of texts"),
    ],
)
def test_a_bad_rule_is_an_error_that_points_at_the_fault(rule, told):
    with pytest.raises(AskewError) as error:
        by_rules_alone(rides(20), rule)
    assert told in str(error.value)


WORDS = ["fare", "city", "start", "1", "'x'", "'2024-01-01'", "NULL", "ABS(", "unique(", "CASE", "WHEN", "THEN", "END"]
WORDS += ["(", ")", ",", "=", "<", "->", "+", "-", "*", "/", "AND", "NOT", "IS", "IN", "BETWEEN", "FROM", "AS", "LIKE"]


@settings(max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=7))
def test_any_words_give_a_count_or_an_error(words):
    try:
        result = by_rules_alone(rides(5), " ".join(words))
    except AskewError as error:
        assert "In the rule" in str(error)
    else:
        assert result.rules.broken.item() == result.count


def test_a_learnt_rule_can_be_stated_and_is_told_once():
    table = rides()
    table.loc[7, "total"] += 0.5
    learnt = askew.scan(table)
    assert {"unique(ticket)", "total = fare + tip"} <= tally(learnt).keys()
    again = askew.scan(table, rules=learnt.rules.rule)
    assert tally(again) == tally(learnt)
    assert len(again.findings) == len(learnt.findings)
    assert len(askew.scan(table, rules="tip+fare == total").rules) == len(learnt.rules)
    assert askew.scan(table, "iqr").rules.empty


def test_rules_are_summed_over_groups_and_read_ignored_columns():
    table = rides(600)
    table.loc[7, "ticket"] = "X"
    result = askew.scan(table, by="country", ignore="ticket", rules="ticket LIKE 'T%'")
    assert tally(result)["total = fare + tip"] == (600, 0)
    assert result.is_outlier[7]


def test_a_series_keeps_to_rules_too():
    table = pd.DataFrame({"t": pd.date_range("2024", periods=200), "y": np.sin(np.arange(200)), "state": "on"})
    table.loc[7, "state"] = "?"
    result = askew.scan(table, time="t", rules="state = 'on'")
    assert result.is_outlier[7]
    assert 'row 7: state = "?"' in repr(result)


@pytest.mark.filterwarnings("ignore::askew.AskewWarning")
def test_a_saved_baseline_applies_its_rules_to_one_row(tmp_path):
    rules = ["total = fare + tip", "city -> country", '"due date" > start']
    askew.fit(rides(), "iqr", rules=rules).save(tmp_path / "rides.askew")
    baseline, row = askew.load(tmp_path / "rides.askew"), rides().iloc[0].to_dict()
    assert baseline.check(row).passed
    assert baseline.check(row | {"due date": None}).passed
    for change in ({"total": row["total"] + 0.01}, {"country": "Spain"}, {"due date": "2020-01-01"}):
        assert sum(broken for _, broken in tally(baseline.check(row | change)).values()) == 1


def test_a_review_carries_its_rules_and_the_report_shows_them(tmp_path):
    table = rides()
    table.loc[7, "city"] = "<b>"
    table.to_csv(path := tmp_path / "rides.csv", index=False)
    result = askew.scan(path, "iqr", rules=["city <> '<b>'", "tip > 0"])
    result.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "is broken in 1 of 300 rows" in page
    assert "1 rule that held" in page
    assert "'<b>'" not in page
    assert json.loads(result._review_columns["scan"])["options"]["rules"] == ["city <> '<b>'", "tip > 0"]


def entered_twice():
    table = pd.concat([rides(), rides().loc[[9, 99]]], ignore_index=True)
    table.loc[200, "ticket"] = table.ticket[5]
    return table


@pytest.mark.parametrize("counter", [None, "id", "Unnamed: 0"])
def test_the_later_copy_is_flagged_and_names_the_first(counter):
    table = entered_twice()
    if counter:
        table.insert(0, counter, np.arange(len(table)))
    result = askew.scan(table)
    assert flagged(result) == [200, 300, 301]
    assert "already on row 5" in result.explain(200)
    assert "copy of row 99" in result.explain(301)
    assert result.clean("drop").equals(table.drop(index=[200, 300, 301]))
    for action in ("repair", "blank", "clip", "replace"):
        assert result.clean(action).equals(table)


def test_duplicates_are_found_across_groups_and_within_a_checked_batch():
    table = entered_twice()
    table.loc[200, ["city", "country"]] = ("Graz", "Austria") if table.city[5] != "Graz" else ("Lyon", "France")
    assert {200, 300, 301} <= {*flagged(askew.scan(table, by="city"))}
    baseline = askew.fit(rides())
    assert flagged(baseline.check(table.loc[[9, 10, 300]])) == [2]
    assert baseline.check(table.loc[[9, 10, 300]].drop(columns="ticket")).count == 0


def test_an_invoice_with_several_lines_is_a_key():
    table = rides().assign(ticket=[f"T{number:05}" for number in np.random.default_rng(0).integers(0, 400, 300)])
    assert flagged(askew.scan(table)) == []


def test_a_word_for_no_identifier_is_no_repeat():
    table = rides()
    table.loc[[5, 50], "ticket"] = "pending"
    assert tally(askew.scan(table))["unique(ticket)"] == (298, 0)


def test_a_name_may_recur_but_not_with_its_whole_row():
    letters = np.random.default_rng(0).choice(list("abcdefghijklmnop"), (300, 8))
    table = rides().drop(columns="ticket").assign(name=[f"{''.join(row[:4])} {''.join(row[4:])}" for row in letters])
    table.loc[50, "name"] = table.name[5]
    assert flagged(askew.scan(pd.concat([table, table.loc[[9]]], ignore_index=True), roles={"name": "identifier"})) == [
        300
    ]


def test_blank_text_is_no_repeat():
    assert flagged(by_rules_alone({"band": ["a", " ", " ", "a"], "x": [1, 2, 3, 4]}, "unique(band)")) == [3]


def test_long_whole_numbers_are_told_apart():
    table = pl.DataFrame({"card": [2**60, 2**60 + 1, 2**60 + 2, 2**60 + 1], "x": [1.0, 2, 3, 4]})
    assert flagged(by_rules_alone(table, "unique(card)")) == [3]


def test_without_an_identifier_only_repeats_beyond_chance_get_a_note():
    values = np.random.default_rng(0).normal(size=(500, 4))
    result = askew.scan(np.vstack([values, values[:20]]))
    assert any(note.startswith("20 rows repeat") for note in result.notes)
    assert result.count < 5
    assert not any("repeat" in note for note in askew.scan(np.random.default_rng(0).integers(1, 6, (900, 5))).notes)


@pytest.mark.parametrize("stated", [None, ["unique(city, tip)", "tip -> city", "total < 40"]])
def test_parts_give_the_same_repeats_as_the_whole(stated, tmp_path, monkeypatch):
    dask = pytest.importorskip("dask.dataframe")
    from askew.files import sizes

    monkeypatch.setattr(repeats, "RANGE_ROWS", 100)
    table = entered_twice()
    for start in (0, 100, 200):
        table[start : start + 100 + 2 * (start == 200)].to_csv(tmp_path / f"{start:03}.csv", index=False)
    whole, of_files = askew.scan(table, rules=stated), askew.scan(tmp_path, rules=stated)
    lazy = askew.scan(dask.from_pandas(table, npartitions=4), rules=stated)
    assert np.flatnonzero(lazy.is_outlier.compute()).tolist() == flagged(whole)
    assert lazy.is_outlier.partitions[3].compute().tolist() == whole.is_outlier[-75:].tolist()
    assert lazy.explain(301) == whole.explain(301)
    monkeypatch.setattr(sizes, "is_large", lambda *_: True)
    streamed = askew.scan(tmp_path, rules=stated)
    assert "Read in 3 parts" in " ".join(streamed.notes)
    assert flagged(streamed) == flagged(whole)
    assert tally(streamed) == tally(lazy) == tally(whole)
    assert streamed.findings["reason"].to_list() == of_files.findings["reason"].to_list()
    assert "copy of 000.csv, line 101" in streamed.explain(301)
    assert askew.fit(rides()).check(tmp_path).is_outlier[[200, 300, 301]].all()
