"""Odd types, odd names and extreme values give a result, and cleaning changes only what it planned."""

import json
from collections import namedtuple
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import askew
from askew.table.editing import edit

ROWS, ODD = 96, 40
COUNTS = np.random.default_rng(0).normal(50, 3, ROWS).round().astype(int)
COUNTS[ODD] = 120
HOURS = np.datetime64("2024-01-01", "us") + np.arange(ROWS).astype("timedelta64[h]")
ARROW_NUMBERS = {
    "uint8": pa.array(COUNTS, pa.uint8()),
    "float16": pa.array(COUNTS.astype(np.float16)),
    "decimal": pa.array(COUNTS * 1.0).cast(pa.decimal128(9, 2)),
    "duration": pa.array(COUNTS, pa.duration("ms")),
}
PANDAS_NUMBERS = {
    "sparse": pd.arrays.SparseArray(COUNTS * 1.0, fill_value=50.0),
    "decimal objects": np.array([Decimal(int(count)) for count in COUNTS]),
    "nullable": pd.array(COUNTS, "Int8"),
    "float32": COUNTS.astype(np.float32),
    "big-endian": COUNTS.astype(">f8"),
    "duration": pd.to_timedelta(COUNTS, "s"),
    **{f"arrow {name}": pd.arrays.ArrowExtensionArray(array) for name, array in ARROW_NUMBERS.items()},
}
VIEWS = pa.array(["a label of many letters", "b"] * (ROWS // 2), pa.string_view())
TABLES = {
    **{f"pandas {name}": pd.DataFrame({"x": values}) for name, values in PANDAS_NUMBERS.items()},
    **{f"arrow {name}": pa.table({"x": array}) for name, array in ARROW_NUMBERS.items()},
    **{f"polars {name}": pl.DataFrame({"x": array}) for name, array in ARROW_NUMBERS.items()},
    "polars int128": pl.DataFrame({"x": COUNTS}, {"x": pl.Int128}),
    "arrow with views": pa.table({"x": COUNTS, "label": VIEWS}),
    "pandas with views": pd.DataFrame({"x": COUNTS * 1.0, "label": pd.arrays.ArrowExtensionArray(VIEWS)}),
    "pandas with no name": pd.DataFrame({np.nan: COUNTS * 1.0, "other": "a"}),
    **{f"polars named {name}": pl.DataFrame({name: COUNTS, "ab": "a"}) for name in ("*", "^a.*$")},
}


def columns(table):
    if isinstance(table, pd.DataFrame):
        return [[None if pd.isna(value) else value for value in column] for _, column in table.items()]
    return [column.to_pylist() if isinstance(table, pa.Table) else column.to_list() for column in get_columns(table)]


def get_columns(table):
    return table.columns if isinstance(table, pa.Table) else table.get_columns()


def types(table):
    return table.dtypes.tolist() if isinstance(table, pd.DataFrame) else table.schema


@pytest.mark.parametrize("kind", TABLES)
def test_cleaning_in_memory_keeps_every_type_and_every_other_cell(kind):
    table = TABLES[kind]
    before, result = columns(table), askew.scan(table, "mad")
    for action in ("clip", "blank"):
        cleaned = result.clean(action)
        after = columns(cleaned)
        new, after[0][ODD] = after[0][ODD], before[0][ODD]
        assert (types(cleaned), after) == (types(table), before)
        assert new is None if action == "blank" else before[0][0] < new < before[0][ODD]
        assert new is None or type(new) is type(before[0][ODD])
    assert columns(result.clean("drop")) == [column[:ODD] + column[ODD + 1 :] for column in before]
    assert columns(result.clean("flag"))[: len(before)] == before == columns(table)


def test_integers_of_any_width():
    assert askew.scan(pd.Series([*COUNTS.tolist(), 10**400]), "mad").count == 2
    table = pl.DataFrame({"x": COUNTS, "key": [2**100, 1] * (ROWS // 2)}, {"x": pl.Int64, "key": pl.Int128})
    assert askew.scan(table, "mad", by="key").is_outlier[ODD]


NOON = datetime(2024, 5, 1, 12)
ZONED = pd.date_range("2024-01-01", periods=3, tz="Europe/Paris")
SECONDS = (NOON - datetime(1970, 1, 1)).total_seconds()
SET_CELLS = {
    "datetime": (pd.Series(HOURS[:3]), SECONDS, NOON),
    "zoned": (pd.Series(ZONED), SECONDS, pd.Timestamp(NOON, tz="UTC")),
    "zoned, typed": (pd.Series(ZONED), str(NOON), pd.Timestamp(NOON, tz="Europe/Paris")),
    "date objects": (pd.Series([date(2024, 1, 1)] * 3), SECONDS, NOON.date()),
    "polars date": (pl.Series([date(2024, 1, 1)] * 3), SECONDS, NOON.date()),
    "polars zoned": (pl.Series(ZONED), SECONDS, pd.Timestamp(NOON, tz="UTC")),
    "polars enum": (pl.Series(list("aab"), dtype=pl.Enum(["b", "a"])), "b", "b"),
    "labels": (pd.Series(pd.Categorical(list("aab"), ["b", "a"], ordered=True)), "b", "b"),
    "numbers as labels": (pd.Series([1, 2, 2], dtype="category"), 1.0, 1),
    "text": (pd.Series(["1", "200", "3"]), 2.0, "2"),
    "text as objects": (pd.Series(["1", "200", "3"], dtype=object), "2", "2"),
    "mixed": (pd.Series(["1", 200, 3.5]), 2.0, 2),
    "past the type": (pd.Series([1, 200, 3], dtype="UInt8"), -4.0, 0),
    "duration objects": (pd.Series([timedelta(1)] * 3, dtype=object), 60.0, timedelta(minutes=1)),
}


@pytest.mark.parametrize("kind", SET_CELLS)
def test_a_cell_is_set_or_blanked_in_the_type_of_its_column(kind):
    column, new, wanted = SET_CELLS[kind]
    edited = edit(column, ["x"], {"x": {1: new, 2: None}}, {})
    assert (edited.dtype, edited[0], edited[1]) == (column.dtype, column[0], wanted)
    assert pd.isna(edited[2])


def test_plain_containers_keep_their_other_cells():
    Row, big = namedtuple("Row", "a b"), np.array([2**53 + 1, 5])
    edited = edit({"a": big, "b": big}, ["a", "b"], {"a": {1: None}}, {})
    assert (edited["a"].tolist(), edited["b"].dtype) == ([2**53 + 1, None], big.dtype)
    assert edit(np.array(["ab", "c"]), ["x"], {"x": {1: "longer"}}, {}).tolist() == ["ab", "longer"]
    assert edit([Row(1, "x")], ["a", "b"], {"a": {0: 2.0}}, {})[0]._asdict() == {"a": 2, "b": "x"}
    assert edit([{"a": 1}] * 2, ["a"], {"a": {0: None}}, {}) == [{"a": None}, {"a": 1}]


@pytest.mark.parametrize("target", [None, "x", "y"])
def test_impact_prints_with_the_largest_float(target):
    table = pd.DataFrame({"x": np.where(COUNTS > 100, 1e308, COUNTS), "y": COUNTS[::-1] / 7})
    impact = askew.impact(table, target=target)
    assert "Recommended" in str(impact)
    spread = impact.statistics.query("column == 'x' and statistic == 'std'")["with"].item()
    assert spread == pytest.approx(1e308 / ROWS**0.5)


def saved_and_loaded(baseline, folder):
    with pytest.warns(askew.AskewWarning):
        baseline.save(folder / "series.askew")
    return askew.load(folder / "series.askew")


@pytest.mark.parametrize("stray", ["9999-12-31T23:59:59.999999", "0001-01-01"])
def test_a_stray_year_spoils_neither_a_report_nor_a_baseline(tmp_path, stray):
    table = pd.DataFrame({"t": np.where(np.arange(ROWS) == 5, np.datetime64(stray), HOURS), "x": COUNTS})
    result = askew.scan(table, time="t")
    assert np.flatnonzero(result.is_outlier).tolist() == [ODD]
    json.dumps(result.to_dict())
    result.report(tmp_path / "report.html")
    assert np.ptp(result.plot().axes[0].get_xlim()) == pytest.approx(ROWS / 24, rel=0.05)
    later = table.assign(t=HOURS + np.timedelta64(ROWS, "h"))
    checked = saved_and_loaded(askew.fit(table, time="t"), tmp_path).check(later)
    assert np.flatnonzero(checked.is_outlier).tolist() == [ODD]


@pytest.mark.parametrize("start", ["2024-01-01", "1970-01-01", "2024-01-01T00:00+05:30"])
def test_stamps_a_nanosecond_apart(tmp_path, start):
    stamps = pd.date_range(start, periods=2 * ROWS, freq="ns")
    first, second = (pd.DataFrame({"t": part, "x": COUNTS}) for part in (stamps[:ROWS], stamps[ROWS:]))
    result = askew.scan(first, time="t")
    assert result.events["start"].tolist() == [stamps[ODD]]
    assert f":00.{ODD:09}: x = 120" in str(result)
    checked = saved_and_loaded(askew.fit(first, time="t"), tmp_path).check(second)
    assert checked.events["start"][0] == stamps[ROWS + ODD]


@pytest.mark.parametrize("form", ["integers", "csv"])
def test_nanoseconds_as_integers_or_text(tmp_path, form):
    table = pd.DataFrame({"t": pd.date_range("2024-01-01", periods=ROWS, freq="ns"), "x": COUNTS})
    table.to_csv(tmp_path / "in.csv", index=False)
    result = askew.scan(tmp_path / "in.csv" if form == "csv" else table.astype(np.int64), time="t")
    assert result.to_dict()["events"][0]["start"] == f"2024-01-01T00:00:00.{ODD:09}"
