"""Dates: what is found, what is left alone, and how findings and limits reach cleaning, baselines and reviews."""

from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import askew
from askew.checks.dates import days
from askew.cli.options import read_limits
from askew.files import respelling
from askew.files.source import Recipe

T = pd.Timestamp


def dates(rows=400, start="2022-01-01", span=700, seed=0):
    offsets = np.random.default_rng(seed).integers(0, span, rows)
    return pd.Series(np.datetime64(start, "us") + offsets.astype("timedelta64[D]"))


def orders(rows=400, start="2022-01-01"):
    ordered = dates(rows, start)
    return pd.DataFrame({"ordered": ordered, "shipped": ordered + pd.to_timedelta(np.arange(rows) % 5 + 1, "D")})


def faulty():
    """Row 3 has a placeholder, and row 7 was shipped on 4 March."""
    table = orders()
    table.loc[3, "ordered"] = T("1900-01-01")
    table.loc[7] = T("2023-03-02"), T("2023-04-03")
    return table


def flagged(result):
    return np.flatnonzero(result.is_outlier).tolist()


@given(st.datetimes(datetime(2, 1, 1), datetime(9998, 1, 1)))
def test_swapping_agrees_with_the_calendar(moment):
    def seconds(when):
        return (when - datetime(1970, 1, 1)).total_seconds()

    moment = moment.replace(microsecond=0)
    has_other = moment.month != moment.day <= 12
    meant = seconds(moment.replace(month=moment.day, day=moment.month)) if has_other else np.nan
    np.testing.assert_equal(days.swapped(np.array([seconds(moment)])), [meant])


@pytest.mark.parametrize("day", ["0001-01-01", "1753-01-01", "1899-12-30", "1970-01-01", "2099-12-31", "9999-12-31"])
def test_a_placeholder_is_named_and_blanked(day):
    visits = dates().to_numpy().copy()
    visits[5] = np.datetime64(day)
    result = askew.scan(pl.DataFrame({"visit": visits}))
    assert result.findings.select("text", "reason").rows() == [(day, f"visit = {day}. Probably missing.")]
    assert result.clean("repair")["visit"].is_null().arg_true().to_list() == [5]


def test_1970_is_a_real_birthday_unless_too_many_have_it():
    table = pd.DataFrame({"born": dates(start="1935-01-01", span=25_000)})
    table.loc[5, "born"], table.loc[6, "born"] = T("1970-01-01"), T("1900-01-01")
    assert flagged(askew.scan(table)) == [6]
    table.loc[:14, "born"] = T("1970-01-01")
    assert flagged(askew.scan(table)) == list(range(15))
    assert flagged(askew.scan(table, placeholders={"born": []})) == []


def test_an_open_end_gets_a_note():
    table = orders()
    table.loc[::3, "shipped"] = T("9999-12-31")
    result = askew.scan(table)
    assert flagged(result) == []
    assert "has not ended" in " ".join(result.to_dict()["notes"])


def test_long_tails_are_ordinary():
    rng, causes = np.random.default_rng(0), []
    for _ in range(10):
        opened = T("2024-06-01") - pd.to_timedelta(rng.lognormal(6, 0.9, 1000).round(), "D")
        closed = opened + pd.to_timedelta(rng.lognormal(2, 0.8, 1000).round(), "D")
        causes += askew.scan(pd.DataFrame({"opened": opened, "closed": closed})).findings.cause.tolist()
    assert causes in ([], ["unknown"])


def test_groups_and_pieces_find_the_same(tmp_path, small_memory):
    faulty().assign(shop=["a", "b"] * 200).to_csv(path := tmp_path / "t.csv", index=False)
    assert flagged(askew.scan(path, by="shop")) == flagged(askew.scan(path, columns=["ordered", "shipped"])) == [3, 7]
    pd.concat([faulty(), orders(20_000)]).to_csv(path, index=False)
    small_memory()
    assert sorted(askew.scan(path).findings["row"]) == [3, 7]


def test_later_dates_are_far_in_a_scan_and_normal_for_a_baseline(tmp_path):
    table, later = orders(), orders(5, "2033-01-01")
    askew.fit(table).save(tmp_path / "b.askew")
    baseline = askew.load(tmp_path / "b.askew")
    assert flagged(askew.scan(pd.concat([table, later]))) == list(range(400, 405))
    assert flagged(baseline.check(later)) == flagged(baseline.check(later[["ordered"]])) == []
    assert flagged(baseline.check(faulty())) == [3, 7]
    assert flagged(baseline.check(faulty()[7:8])) == [0]
    assert flagged(baseline.check(later.assign(shipped=np.nan))) == []


def test_the_time_between_two_dates():
    table = orders()
    table.loc[9] = T("2022-01-15"), T("2023-01-17")
    table.loc[11] = T("2022-06-20"), T("2022-06-17")
    result = askew.scan(table)
    assert result.findings.reason.tolist() == [
        "shipped = 2022-06-17 is 3 days before ordered = 2022-06-20. Either could be wrong.",
        "shipped = 2023-01-17, 367 days after ordered; expected 1 to 5 days.",
    ]
    for action in ("repair", "clip", "replace"):
        pd.testing.assert_frame_equal(result.clean(action), table)


def test_a_date_is_compared_with_a_time_by_the_local_day():
    ordered = (dates() + pd.Timedelta(hours=22)).dt.tz_localize("America/Chicago")
    table = pd.DataFrame({"ordered": ordered, "shipped": dates() + pd.to_timedelta(np.arange(400) % 4, "D")})
    table.loc[9, "shipped"] -= pd.Timedelta(days=2)
    assert flagged(askew.scan(table)) == [9]


def test_numeric_timestamps():
    table = orders().apply(lambda column: column.dt.as_unit("ms").astype("int64"))
    table.loc[3, "ordered"] = 0
    table.loc[9, "shipped"] += 200 * 86_400_000
    result = askew.scan(table, roles={"ordered": "time", "shipped": "time"})
    assert flagged(result) == [3, 9]
    assert result.findings.reason[0] == "ordered = 0 (1970-01-01). Probably missing."
    assert result.clean("repair").ordered.isna().sum() == 1


def test_a_short_period_shows_a_swap_and_a_long_one_does_not():
    for span, repairs in ((31, ["2024-03-09"]), (330, [])):
        table = pd.DataFrame({"paid": dates(start="2024-03-01", span=span)})
        table.loc[4, "paid"] = T("2024-09-03")
        assert askew.scan(table).findings.suggested_text.dropna().tolist() == repairs


def test_a_swap_that_could_fit_by_chance_is_not_made():
    table = orders()
    table["shipped"] = table.ordered + pd.to_timedelta(np.random.default_rng(1).integers(0, 200, 400), "D")
    table.loc[7] = T("2023-05-20"), T("2023-04-09")
    result = askew.scan(table)
    assert flagged(result) == [7]
    assert result.findings.suggested_text.isna().all()


FORMS = {
    "pandas": lambda table: table,
    "zoned": lambda table: table.apply(lambda column: (column + pd.Timedelta("23h")).dt.tz_localize("Asia/Tokyo")),
    "objects": lambda table: table.apply(lambda column: column.dt.date),
    "text": lambda table: table.apply(lambda column: column.dt.strftime("%m/%d/%Y")),
    "polars": lambda table: pl.from_pandas(table).cast(pl.Date),
    "polars zoned": lambda table: pl.from_pandas(FORMS["zoned"](table)),
}


@pytest.mark.parametrize("form", FORMS)
def test_repairs_in_memory(form):
    right = faulty()
    right.loc[3, "ordered"], right.loc[7, "shipped"] = pd.NaT, T("2023-03-04")
    cleaned, right = askew.scan(FORMS[form](faulty())).clean("repair"), FORMS[form](right)
    if isinstance(cleaned, pd.DataFrame):
        assert cleaned.isna().equals(right.isna())
        cleaned, right = cleaned.dropna(), right.dropna()
    assert cleaned.equals(right)


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%Y-%m-%dT10:30:00+02:00", "%a %d %b %Y", "%m/%d/%Y 9:05 PM"])
def test_a_repair_in_a_file_is_spelt_as_its_column(tmp_path, spelling):
    path, copy = tmp_path / "t.csv", tmp_path / "c.csv"
    faulty().to_csv(path, index=False, date_format=spelling)
    askew.clean(path, "repair", output=copy)
    old, new = path.read_text().splitlines(), copy.read_text().splitlines()
    assert {at - 1: line for at, line in enumerate(new) if line != old[at]} == {
        3: "," + old[4].split(",")[1],
        7: f"{T('2023-03-02'):{spelling}},{T('2023-03-04'):{spelling}}",
    }
    askew.restore(copy, output=tmp_path / "r.csv")
    assert (tmp_path / "r.csv").read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    ("suffix", "form"), [("xlsx", "pandas"), ("xlsx", "text"), ("parquet", "zoned"), ("parquet", "objects")]
)
def test_repairs_in_typed_files(tmp_path, suffix, form):
    path, copy, restored = (tmp_path / f"{name}.{suffix}" for name in "tcr")
    table, read = FORMS[form](faulty()), pd.read_excel if suffix == "xlsx" else pd.read_parquet
    (table.to_excel if suffix == "xlsx" else table.to_parquet)(path, index=False)
    askew.clean(path, "repair", output=copy)
    cleaned = read(copy)
    assert pd.isna(cleaned.ordered[3])
    assert cleaned.shipped[7] == FORMS[form](pd.DataFrame({"at": [T("2023-03-04")]})).at[0, "at"]
    askew.restore(copy, output=restored)
    assert read(restored).equals(read(path))


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%Y-%m-%dT10:30:00.250+02:00"])
def test_a_repair_in_the_text_of_parquet_is_spelt_as_its_column(tmp_path, spelling):
    path, copy, restored = (tmp_path / f"{name}.parquet" for name in "tcr")
    table = faulty().apply(lambda dates: dates.dt.strftime(spelling))
    table.to_parquet(path)
    askew.clean(path, "repair", output=copy)
    askew.restore(copy, output=restored)
    assert pd.read_parquet(restored).equals(table)
    table.loc[3, "ordered"], table.loc[7, "shipped"] = None, f"{T('2023-03-04'):{spelling}}"
    assert pd.read_parquet(copy).equals(table)


@pytest.mark.parametrize(
    ("text", "spelt"),
    [
        ("3/4/23", "4/3/23"),
        ("April 3rd, 2023", "March 4th, 2023"),
        ("03-APR-2023", "04-MAR-2023"),
        ("45019", "2023-03-04"),
    ],
)
def test_spelling_a_date_as_its_cell(text, spelt):
    assert respelling.dates_like([text], ["2023-03-04"], Recipe("date")) == [spelt]


@pytest.mark.parametrize(
    "highest", ["2022-01-02", date(2022, 1, 2), np.datetime64("2022-01-02"), T("2022-01-02 14:30Z")]
)
@pytest.mark.parametrize("method", ["auto", "iqr"])
def test_limits_take_dates(highest, method):
    seen = pd.to_datetime(["2021-12-31 23:00", "2022-01-01 00:00", "2022-01-02 23:00", "2022-01-03 00:00"])
    table = pd.DataFrame({"seen": seen.tz_localize("Asia/Tokyo"), "kg": [1.0, 2, 3, 4]})
    result = askew.scan(table, method, limits={"seen": (datetime(2022, 1, 1), highest)})
    assert flagged(result) == [0, 3]
    assert result.findings.reason[0].startswith("seen = 2021-12-31 23:00:00, expected 2022-01-01 to 2022-01-02")
    assert result.clean("clip").seen.isna().tolist() == [True, False, False, True]


def test_limits_of_the_wrong_kind():
    table = orders().assign(kg=np.arange(400) / 7)
    for limits in ({"ordered": (0, 5)}, {"ordered": ("2022-13-01", None)}, {"kg": ("2022-01-01", None)}):
        with pytest.raises(askew.AskewError, match="so its limits must be"):
            askew.scan(table, limits=limits)


def test_limits_at_the_command_line():
    assert read_limits(["a=2020-01-01..2024-12-31 10:30", "b=:2024-12-31", "c=1:2"]) == {
        "a": ("2020-01-01", "2024-12-31 10:30"),
        "b": (None, "2024-12-31"),
        "c": (1, 2),
    }


def test_limits_are_kept_by_a_baseline_and_a_review(tmp_path, command):
    table, limits = faulty(), {"shipped": (None, np.datetime64("2024-01-01T00:00:00.000000000"))}
    table.loc[20] = T("2024-01-14"), T("2024-01-16")
    table.to_csv(path := tmp_path / "t.csv", index=False, date_format="%d.%m.%Y")
    askew.fit(path, limits=limits).save(tmp_path / "b.askew")
    assert flagged(askew.load(tmp_path / "b.askew").check(path)) == [3, 7, 20]
    result = askew.scan(path, limits=limits)
    result.report(tmp_path / "r.html")
    assert "Limits of shipped: 2024-01-01 or earlier" in (tmp_path / "r.html").read_text()
    command("scan", path, "--limits", "shipped=..2024-01-01", "-o", tmp_path / "review.csv")
    review = pd.read_csv(tmp_path / "review.csv").assign(action="repair", new_value=lambda t: t.suggested_text)
    review.to_csv(tmp_path / "review.csv", index=False)
    askew.clean(path, decisions=tmp_path / "review.csv", output=tmp_path / "c.csv")
    lines = (tmp_path / "c.csv").read_text().splitlines()
    assert (lines[8], lines[21]) == ("02.03.2023,04.03.2023", "14.01.2024,")


def test_the_years_of_a_census_are_no_placeholders():
    table = pd.DataFrame({"wave": pd.to_datetime(["1970", "1980", "1990", "2000"] * 50)})
    table.loc[5, "wave"] = T("1900-01-01")
    assert flagged(askew.scan(table)) == [5]


def test_a_given_date_is_context_and_never_blamed():
    assert askew.scan(faulty(), given="ordered").findings[["row", "column"]].to_numpy().tolist() == [[7, "shipped"]]


def test_a_batch_may_leave_a_date_with_limits_empty():
    baseline = askew.fit(orders(), limits={"shipped": ("2020-01-01", None)})
    for empty in (None, pd.Series([None], dtype="str")):
        assert flagged(baseline.check(orders(1).assign(shipped=empty))) == []
    assert flagged(baseline.check({"ordered": "2024-01-05", "shipped": None})) == []


def test_a_learnt_order_of_dates_can_be_stated():
    table = pd.DataFrame(
        {"ordered": dates() + pd.Timedelta(hours=22), "shipped": orders().shipped - pd.Timedelta(days=1)}
    )
    table.loc[9, "shipped"] -= pd.Timedelta(days=6)
    rules = askew.scan(table).rules
    assert rules[["rule", "broken"]].to_numpy().tolist() == [["shipped >= CAST(ordered AS DATE)", 1]]
    assert flagged(askew.scan(table[:15], rules=rules.rule.tolist())) == [9]
