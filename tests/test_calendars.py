"""Month ends, dates that recur each year, and public holidays."""

import json

import holidays
import numpy as np
import pandas as pd
import pytest

import askew


def shop(days, seed=0):
    day = pd.date_range("2019-01-07", periods=days)
    usual = np.array([500, 510, 520, 540, 600, 400, 300])[day.day_of_week]
    return pd.DataFrame({"day": day, "sales": usual * np.random.default_rng(seed).normal(1, 0.03, days)})


def days_of(result):
    return sorted(result.outliers["day"].dt.strftime("%Y-%m-%d"))


def on(table, *days):
    return table["day"].isin(pd.to_datetime(list(days)))


@pytest.mark.parametrize("rule", ["ME", "BME", "MS", "BMS", "SMS", "QE"])
def test_monthly_days_are_learnt(rule):
    table = shop(900)
    special = pd.date_range("2019-01-08", table["day"].max(), freq=rule)
    table.loc[on(table, *special.delete(6), "2020-05-12"), "sales"] *= 2
    assert days_of(askew.scan(table, time="day")) == sorted([f"{special[6]:%Y-%m-%d}", "2020-05-12"])


def test_a_job_in_the_last_hour_of_each_month():
    at = pd.date_range("2022-01-01", "2022-12-20", freq="h")
    jobs = (at.is_month_end & (at.hour == 23)) & (at.month != 8)
    load = 50 + 10 * np.sin(at.hour * np.pi / 12) + 30 * jobs + np.random.default_rng(0).normal(size=len(at))
    assert askew.scan(pd.Series(load, at), time=True).outliers.index.tolist() == [pd.Timestamp("2022-08-31 23:00")]


def test_yearly_dates_are_learnt():
    table = shop(6 * 365)
    day = table["day"].dt
    table.loc[(day.month == 12) & (day.day == 25) & (day.year != 2023), "sales"] = 0
    table.loc[(day.month == 11) & (day.day_of_week == 4) & day.day.between(22, 28), "sales"] *= 2.5
    assert days_of(askew.scan(table, time="day")) == ["2023-12-25"]


def with_holidays(days):
    table = shop(days)
    closed = holidays.country_holidays("AU", subdiv="VIC", years=range(2019, 2024))
    table.loc[on(table, *closed), "sales"] = np.random.default_rng(1).normal(200, 8, on(table, *closed).sum())
    return table


@pytest.mark.parametrize("days", [365, 1_400])
def test_public_holidays(days):
    table = with_holidays(days)
    table.loc[on(table, "2019-08-14"), "sales"] = 200
    table.loc[on(table, "2019-06-10"), "sales"] = 1_500  # A holiday does not excuse everything.
    assert days_of(askew.scan(table, time="day", calendar="au-vic")) == ["2019-06-10", "2019-08-14"]
    assert "2019-11-05" in days_of(askew.scan(table[:365], time="day", calendar="AU"))  # Victoria's alone.


def test_a_baseline_remembers_its_calendar(tmp_path):
    table = with_holidays(1_000)
    table.loc[table["day"].dt.is_month_end, "sales"] += 900
    table.loc[on(table, "2021-07-31"), "sales"] -= 900
    with pytest.warns(askew.AskewWarning):
        askew.fit(table[:600], time="day", calendar="AU-VIC").save(tmp_path / "shop.askew")
    baseline = askew.load(tmp_path / "shop.askew")
    assert days_of(baseline.check(table[600:])) == ["2021-07-31"]
    assert days_of(baseline.update(table[600:800]).check(table[800:])) == ["2021-07-31"]


def test_a_fall_to_nothing_is_not_excused_by_past_dips():
    table = with_holidays(1_200)
    table["sales"] *= np.random.default_rng(2).normal(1, 0.06, 1_200)
    assert askew.fit(table[:-1], time="day").check(table[-1:].assign(sales=0)).count == 1


def test_the_command_and_a_review_carry_the_calendar(command, tmp_path):
    table, file, review = with_holidays(365), tmp_path / "shop.csv", tmp_path / "review.csv"
    table.loc[100, "sales"] = 2_000
    table.to_csv(file, index=False)
    printed = command("scan", file, "--time", "day", "--calendar", "AU-VIC", "--json", "-o", review).stdout
    assert len(json.loads(printed)["events"]) == 1
    pd.read_csv(review).assign(action="keep").to_csv(review, index=False)
    assert askew.clean(file, "drop", output=tmp_path / "copy.csv", decisions=review).counts == {"keep": 1}
    assert askew.compare(table, "auto", time="day", calendar="AU-VIC").counts == {"auto": 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "day", "calendar": "Atlantis"}, "Unknown calendar 'Atlantis'"),
        ({"time": "day", "calendar": 61}, "Unknown calendar"),
        ({"time": "day", "calendar": "AU-XYZ"}, "VIC"),
        ({"calendar": "AU"}, "Name its column in time"),
        ({"time": "sales", "calendar": "AU"}, "needs dates"),
    ],
)
def test_bad_calendars(options, message):
    with pytest.raises(askew.AskewError, match=message):
        askew.scan(shop(30), **options)
