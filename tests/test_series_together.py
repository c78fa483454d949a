"""Series judged against their other columns, their drivers and their peers."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import askew
from askew.kernels import processes
from askew.methods.series import curves, peers

pytestmark = pytest.mark.filterwarnings("ignore:.*holds rows of the data")


def flagged(result):
    return set(np.flatnonzero(result.is_outlier).tolist())


def pump(seed=0, rows=2_000):
    rng = np.random.default_rng(seed)
    speed = 50 + lfilter([1], [1, -0.96], rng.normal(0, 2, rows))
    readings = {"speed": speed, "pressure": speed**2 / 50, "current": 3 + speed / 10}
    return pd.DataFrame({name: values + rng.normal(0, values.std() / 40, rows) for name, values in readings.items()})


def weather(seed=0, days=600):
    rng = np.random.default_rng(seed)
    day = pd.date_range("2021-03-01", periods=days)
    heat = 16 + 8 * np.sin(np.arange(days) / 58) + rng.normal(0, 4, days)
    offer = rng.choice(["none", "mail", "radio"], days, p=[0.85, 0.1, 0.05])
    demand = 200 + 0.6 * (heat - 16) ** 2 + 40 * (offer == "mail") + 90 * (offer == "radio") - 30 * (day.weekday > 4)
    return pd.DataFrame({"day": day, "heat": heat, "offer": offer, "demand": demand + rng.normal(0, 4, days)})


def shops(seed=0, count=8, days=300, swing=0.15):
    """Days by shops, which share a swing from day to day."""
    rng = np.random.default_rng(seed)
    day = pd.date_range("2023-01-02", periods=days, name="day")
    shared = (1 + 0.3 * (day.weekday > 4)) * (1 + swing * rng.uniform(-1.7, 1.7, days))
    sales = shared[:, None] * rng.uniform(100, 900, count) * rng.normal(1, 0.015, (days, count))
    return pd.DataFrame(sales, day).add_prefix("s")


def by_shop(wide):
    long = wide.melt(var_name="shop", value_name="sales", ignore_index=False).reset_index()
    return askew.scan(long, time="day", by="shop")


DRIVEN = {"time": "day", "given": ["heat", "offer"]}


@pytest.mark.parametrize("column", ["speed", "pressure", "current"])
def test_a_broken_relation_is_blamed_on_its_column(column):
    table = pump()
    table.loc[900:979, column] += 0.6 * table[column].std() * np.hanning(80) ** 0.5
    result = askew.scan(table, time=True)
    assert set(range(920, 960)) <= flagged(result) <= set(range(860, 1_020))
    assert result.events["column"].tolist() == [column]
    assert "out of step with" in result.events["reason"][0]
    found = result.findings.set_index("row").loc[940]
    assert found["low"] < pump()[column][940] < found["high"] < found["value"]


def test_clean_columns_are_quiet():
    noisy = 0
    for seed in range(5):
        noise = np.random.default_rng(seed).normal(size=(600, 12))
        exact = pump(seed, 600).assign(total=lambda table: table["speed"] + table["current"])
        noisy += sum(askew.scan(one, time=True).count > 0 for one in (noise, noise.cumsum(axis=0), exact))
    assert noisy <= 1


def test_one_incident_in_several_columns_is_one_event():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(800, 6)), columns=list("abcdef"))
    table.loc[300, ["a", "c", "e"]] += [12, 30, -20]
    table.loc[600, "b"] += 12
    result = askew.scan(table, time=True)
    assert result.events[["start", "column", "columns"]].to_numpy().tolist() == [[300, "c", "c; e; a"], [600, "b", "b"]]
    assert "Also odd then: e and a." in str(result)
    assert json.loads(json.dumps(result.to_dict()))["events"][0]["columns"] == ["c", "e", "a"]
    assert "event" in result.plot(columns="a").axes[0].get_legend_handles_labels()[1]


def test_a_long_fault_does_not_swallow_another_columns_spike():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(1_000, 2)), columns=["a", "b"])
    table.loc[300:600, "a"], table.loc[450, "b"] = 0.3, 15
    assert sorted(askew.scan(table, time=True).events["shape"]) == ["flat", "spike"]


def test_a_gap_in_every_column_and_group_is_told_once():
    wide = shops().drop(pd.date_range("2023-03-01", periods=4))
    for events in (askew.scan(wide, time=True).events, by_shop(wide).events):
        assert events["shape"].tolist() == ["gap"]


def test_drivers_explain_peaks_and_expose_what_does_not_fit():
    table = weather()
    assert askew.scan(table, **DRIVEN).count == 0
    day = int(np.flatnonzero(table["offer"] == "radio")[5])
    right = table["demand"][day]
    table.loc[day, "demand"] -= 90
    table.loc[50, "heat"] = np.nan
    result = askew.scan(table, **DRIVEN)
    assert day in flagged(result) <= {day, 50}
    assert result.findings.set_index("row")["expected"][day] == pytest.approx(right, abs=15)
    assert "offer = radio" in " ".join(result.events["reason"])
    assert list(result.details) == ["demand"]


def test_rows_without_their_driver_are_not_judged():
    table = weather()
    table.loc[100:119, "heat"] = np.nan
    result = askew.scan(table, **DRIVEN)
    assert result.count == 0
    assert any("demand in 20 rows" in note for note in result.notes)


def test_a_stuck_reading_is_stuck_whatever_its_drivers_do():
    table = weather()
    table.loc[200:229, "demand"] = 222.0
    assert askew.scan(table, **DRIVEN).events["shape"].tolist() == ["flat"]


def test_a_baseline_allows_for_drivers(tmp_path):
    table = weather()
    askew.fit(table[:560], **DRIVEN).save(tmp_path / "demand.askew")
    baseline = askew.load(tmp_path / "demand.askew").update(table[560:570])
    assert baseline.check(table[570:]).passed
    plain = table[570:571].assign(offer="none", heat=16.0, demand=200.0 - 30 * (table["day"][570].weekday() > 4))
    assert baseline.check(plain).passed
    result = baseline.check(plain.assign(offer="radio"))
    assert result.findings["expected"][0] == pytest.approx(plain["demand"][570] + 90, abs=10)
    assert f"demand = {plain['demand'][570]:.0f}" in result.events["reason"][0]


def test_a_group_is_judged_against_its_peers():
    wide = shops()
    assert by_shop(wide).count == 0
    day = int(wide["s3"][wide.index.weekday < 5].reindex(wide.index).argmax())
    wide.iloc[day, 3] *= 0.8
    assert askew.scan(wide[["s3"]], time=True).count == 0
    assert flagged(by_shop(wide)) == {3 * len(wide) + day}


@pytest.mark.parametrize("swing", [0.0, 0.05])
def test_what_all_groups_share_is_one_event(swing):
    wide = shops(swing=swing)
    wide.iloc[120] *= 0.2
    result = by_shop(wide)
    assert flagged(result) == set(range(120, wide.size, len(wide)))
    assert len(result.events) == 1
    assert len(result.to_dict()["events"][0]["groups"]) == 8


def test_a_group_that_misses_a_shared_event_stands_apart():
    wide = shops(swing=0.05)
    wide.iloc[120, 1:] *= 2
    events = by_shop(wide).events.set_index("shape")
    assert (len(events), events["groups"]["dip"]) == (2, "shop = s0")


def test_a_shared_shift_is_one_event():
    wide = shops(swing=0.05)
    wide.iloc[150:] *= 1.5
    assert by_shop(wide).events["shape"].tolist() == ["shift"]


def test_the_median_of_the_others_leaves_each_group_out():
    values = np.random.default_rng(0).integers(0, 6, (7, 50)).astype(float)
    values[0, ::2] = np.nan
    slow = np.array([np.nanmedian(np.delete(values, at, axis=0), axis=0) for at in range(7)])
    np.testing.assert_allclose(peers._medians(values)[1][1:], slow[1:])


def test_outliers_do_not_bend_a_curve():
    x = np.linspace(-1, 1, 400)
    y = np.abs(x) + 50 * (np.arange(400) % 20 == 0)
    terms = np.vstack([np.ones(400), curves.ramps(x, np.array([-1, 0, 1.0]))])
    np.testing.assert_allclose(curves.robust_weights(terms, y), [1, -1, 1], atol=1e-3)


def test_many_short_series_give_the_same_on_any_number_of_cores():
    wide = shops(count=110, days=40)
    wide.iloc[20, 7] = 0
    long = wide.melt(var_name="shop", value_name="sales", ignore_index=False).reset_index()
    one, two = (askew.scan(long, time="day", by="shop", n_jobs=cores) for cores in (1, 2))
    np.testing.assert_array_equal(one.score, two.score)
    assert 7 * 40 + 20 in flagged(two)


def test_an_error_in_a_worker_is_raised_in_its_parent():
    assert processes.each(lambda number: -number, range(200)) == list(range(0, -200, -1))
    with pytest.raises(ZeroDivisionError):
        processes.each(lambda number: 1 / (number - 2), range(200))


def test_a_busy_table_reports_its_incidents_and_not_each_leap():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3_000, 12)) + (rng.random((3_000, 12)) < 0.01) * rng.lognormal(2, 0.5, (3_000, 12))
    values[2_000:2_020, :8] += rng.uniform(5, 15, (20, 8))
    result = askew.scan(values, time=True)
    assert set(range(2_000, 2_020)) <= flagged(result)
    assert result.count < 80
    assert len(result.to_dict()["events"][0]["columns"]) >= 8


def test_a_shop_that_is_shut_on_a_quiet_day_is_seen():
    wide = shops(swing=0.05) * np.random.default_rng(1).normal(1, 0.04, (300, 8))
    wide[wide.index.weekday == 6] *= 0.05
    wide.iloc[[69, 139], 2] = 0
    assert {669, 739} <= flagged(by_shop(wide))


def test_a_sensor_that_loses_its_calibration_is_told_at_the_onset():
    table = pump()
    table.loc[1_200:, "current"] += 0.4
    events = askew.scan(table, time=True).events
    assert events["column"].tolist() == ["current"]
    assert abs(events["start"][0] - 1_200) <= 3
