"""A baseline that watches a feed."""

import json

import numpy as np
import pandas as pd
import pytest

import askew


def feed(rows=1_500, seed=0):
    cycle = 80 + 15 * np.sin(np.arange(rows) * np.pi / 12)
    values = cycle + np.random.default_rng(seed).normal(size=rows)
    return pd.DataFrame({"at": pd.date_range("2023-05-01", periods=rows, freq="h"), "load": values})


def watch(baseline, table):
    """Check and take in one row at a time. Gives the last baseline, and the rows that failed."""
    failed = []
    for at in range(len(table)):
        if not baseline.check(table[at : at + 1]).passed:
            failed.append(at)
        baseline = baseline.update(table[at : at + 1])
    return baseline, failed


@pytest.fixture(scope="module")
def fitted():
    return askew.fit(feed()[:1_000], time="at")


@pytest.fixture
def later():
    return feed()[1_000:].reset_index(drop=True)


def test_updates_follow_a_walk_and_leave_the_old_baseline(tmp_path):
    walk = np.cumsum(np.random.default_rng(1).normal(size=700))
    walk[650] -= 10
    old = askew.fit(walk[:500], time=True)
    before = old.check(walk[500:505]).score
    new, failed = watch(old, walk[500:])
    assert failed == [150]
    np.testing.assert_array_equal(old.check(walk[500:505]).score, before)
    with pytest.warns(askew.AskewWarning):
        new.save(tmp_path / "walk.askew")
    loaded = askew.load(tmp_path / "walk.askew").update(walk[-1:])
    assert (loaded.check(walk[-1] + 1).passed, loaded.check(walk[-1] + 9).passed) == (True, False)


@pytest.mark.parametrize("method", ["auto", "mad"])
def test_outliers_are_not_absorbed(method, later):
    later.loc[::9, "load"] += 25
    later.loc[300:399, "load"] *= 3
    baseline = askew.fit(feed()[:1_000], method, time="at").update(later[:400])
    assert set(np.flatnonzero(baseline.check(later[400:]).is_outlier) + 400) >= set(range(405, 500, 9))
    assert baseline.check(later[400:]).count < 15


def test_a_lasting_level_is_taken_up_and_an_outage_is_not(fitted, later):
    assert watch(fitted, later[:130].eval("load = load + 20"))[1] == list(range(50))
    after, failed = watch(fitted, later[:70].assign(load=0.0))
    assert (len(failed), after.check(later[70:80]).passed) == (70, True)


def test_a_sensor_that_sticks_between_updates():
    noise = np.random.default_rng(0).normal(size=300)
    assert watch(askew.fit(noise, time=True), np.full(14, 0.25))[1] == list(range(9, 14))


def test_rows_sent_twice_or_with_stray_times_change_nothing(fitted, later):
    once = fitted.update(later[:10])
    stray = later[10:11].assign(at=pd.Timestamp("2200-01-01"))
    again = once.update(later[:10]).update(stray).update(later[:0])
    np.testing.assert_array_equal(again.check(later[10:20]).score, once.check(later[10:20]).score)


def test_each_group_is_updated():
    walks = np.cumsum(np.random.default_rng(0).normal(size=(2, 400)), axis=1)
    table = pd.DataFrame({"t": np.tile(np.arange(400), 2), "pump": np.repeat(["a", "b"], 400), "v": walks.ravel()})
    old = askew.fit(table[table.t < 300], time="t", by="pump")
    last = table[table.t == 399].eval("v = v + 9")
    assert old.update(table[table.t.between(300, 398)]).check(last).count == 2 > old.check(last).count


@pytest.mark.parametrize("days", [0, 3, 400, 9_000])
@pytest.mark.parametrize("rows", [1, 48])
def test_ordinary_readings_pass_however_late(fitted, later, days, rows):
    assert fitted.check(later[:rows].assign(at=later["at"] + pd.Timedelta(days=days))).passed


def test_a_dead_feed_fails(fitted, later, tmp_path):
    day = later[:48]
    (tmp_path / "header.csv").write_text("at,load\n")
    (tmp_path / "blank.csv").write_text("")
    (tmp_path / "missing.csv").write_text("at,load\n2023-07-01 00:00,\n2023-07-01 01:00,\n")
    dead = [day[:0], pd.DataFrame(), [], *tmp_path.iterdir(), day[:1].assign(load=np.nan), day.assign(load=None)]
    dead += [day.drop(range(10, 30)), day[:15].assign(load=day["load"][:4]), day.assign(at=pd.NaT)]
    for batch in dead:
        result = fitted.check(batch)
        assert (result.passed, result.count, len(result.findings), len(result.outliers)) == (False, 0, 0, 0)
        assert result.notes[0] in " ".join(str(result).split())
        assert json.dumps(result.to_dict(), allow_nan=False)
    fitted.check(day[:0]).report(tmp_path / "report.html")
    assert "no rows" in (tmp_path / "report.html").read_text()
    assert fitted.check(day.drop([10, 11])).passed


def test_a_habit_of_breaks_is_no_hole():
    table = feed(2_000)
    table = table[table["at"].dt.day_of_week < 5]
    assert askew.fit(table[:1_000], time="at").check(table[1_000:1_200]).changed_columns == []


def test_the_false_alarm_rate_sets_the_fences(later):
    later.loc[5, "load"] += 7
    rates = (1e-12, 1e-3, 0.1)
    counts = [askew.fit(feed()[:1_000], askew.Auto(rate), time="at").check(later).count for rate in rates]
    assert counts[:2] == [0, 1] and 1 < counts[2] <= 50


@pytest.mark.parametrize("seed", range(3))
def test_a_slow_trend_may_go_on_through_a_long_break(seed):
    table = feed(30_000, seed).eval("load = load + index / 2_000")
    baseline = askew.fit(table[:1_500], time="at")
    assert all(baseline.check(table[start : start + 24]).passed for start in (2_200, 29_000))
