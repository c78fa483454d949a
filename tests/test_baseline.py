"""Fit once, and check what comes later."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from tables import METHODS, trips

import askew

pytestmark = pytest.mark.filterwarnings("ignore::askew.AskewWarning")
every_method = pytest.mark.parametrize("method", METHODS)
MAY, JUNE = trips(3_000, 0), trips(1_000, 1)


@pytest.fixture(scope="module")
def baseline():
    return askew.fit(MAY)


def with_errors(table):
    table = table.copy()
    table.loc[5, "fare"] *= 100
    table.loc[9, "km"] = np.nan
    return table


@every_method
@pytest.mark.parametrize("by", [None, "city"])
def test_a_loaded_baseline_gives_the_same_scores_in_any_batch(method, by, tmp_path):
    fitted, new = askew.fit(MAY, method, by=by), with_errors(JUNE)
    fitted.save(tmp_path / "may.askew")
    loaded, wanted = askew.load(tmp_path / "may.askew"), fitted.check(new)
    found = loaded.check(new)
    np.testing.assert_array_equal(found.score, wanted.score)
    assert found.to_dict() == wanted.to_dict()
    assert (found.is_outlier[5], found.changed_columns) == (True, [])
    for rows in ([5], [9], [700, 5, 3]):
        np.testing.assert_array_equal(loaded.check(new.iloc[rows]).score, wanted.score[rows])


@every_method
def test_a_score_does_not_depend_on_the_batch(method):
    fitted = askew.fit(list(range(100)), method)
    alone, together = fitted.check([1000]), fitted.check([1000] * 100)
    np.testing.assert_array_equal(together.score, np.repeat(alone.score, 100))
    assert (alone.count, together.count) == (1, 100)


def test_a_constant_is_remembered(rng):
    fitted = askew.fit(pd.DataFrame({"a": np.zeros(100), "b": rng.normal(size=100)}))
    assert fitted.check({"a": [1e9, 0], "b": [0, 0]}).is_outlier.tolist() == [True, False]


@every_method
def test_columns_match_by_name(method):
    fitted = askew.fit(MAY, method)
    shuffled = pl.from_pandas(JUNE[JUNE.columns[::-1]].assign(extra=1.5).drop(columns="trip_id"))
    np.testing.assert_array_equal(fitted.check(shuffled).score, fitted.check(JUNE).score)
    assert "Not in the baseline, so not judged: extra." in fitted.check(shuffled).notes
    with pytest.raises(askew.AskewError, match=r'No column "fare" .* Did you mean "fares"'):
        fitted.check(JUNE.rename(columns={"fare": "fares"}))
    retyped = fitted.check(JUNE.rename(columns={"fare": "Fare "}))
    assert (retyped.score.tolist(), retyped.notes[0]) == (fitted.check(JUNE).score.tolist(), 'Took "Fare " as fare.')


def test_one_row_in_any_form():
    numbers = MAY[["km", "minutes", "fare"]]
    fitted, row = askew.fit(numbers), with_errors(JUNE).loc[5, numbers.columns].astype(float)
    wanted = fitted.check(row.to_frame().T)
    for form in (row, row[::-1], row.to_dict(), row.to_numpy(), row.tolist(), row.to_numpy()[None]):
        assert fitted.check(form).score.tolist() == wanted.score.tolist()
        assert fitted.check(form).findings["column"][0] == "fare"
    assert askew.fit(numbers.to_numpy()).check(pl.from_pandas(row.to_frame().T)).clean("blank")["fare"][0] is None
    with pytest.raises(askew.AskewError, match="has 2 columns, and the baseline has 3"):
        fitted.check(np.zeros((4, 2)))


def test_one_value_and_unnamed_columns():
    fitted = askew.fit(MAY, columns="fare")
    forms = 1e4, [1e4], pd.Series([1e4]), pd.DataFrame([[1e4]]), JUNE.assign(fare=1e4).iloc[0]
    assert [fitted.check(form).count for form in forms] == [1] * len(forms)


def test_dates_name_the_same_groups_in_any_library(tmp_path):
    dated = MAY.assign(day=pd.Timestamp("2024-05-01") + pd.to_timedelta(MAY.index % 3, "D"))
    fitted = askew.fit(dated, "mad", by="day")
    dated.to_csv(tmp_path / "dated.csv", index=False)
    for form in (pl.from_pandas(dated), tmp_path / "dated.csv"):
        np.testing.assert_array_equal(fitted.check(form).score, fitted.check(dated).score)
    assert next(iter(fitted.check(dated).details)) == "day = 2024-05-01"


def test_words_in_a_short_files_number_column(baseline, tmp_path):
    JUNE.head(2).astype({"km": str}).assign(km=["3.5", "lots"]).to_csv(tmp_path / "two.csv", index=False)
    assert 'km = "lots". It is not a number.' in baseline.check(tmp_path / "two.csv").findings["reason"].to_list()
    with pytest.raises(askew.AskewError, match='"km" holds text in the data, and numbers in the baseline'):
        baseline.check(JUNE.assign(km="far"))


@pytest.mark.parametrize("method", ["auto", "iqr", "isolation-forest"])
@pytest.mark.parametrize(("factor", "hint"), [(1 / 60, "hours had been given for minutes"), (1000, "1,000 times too")])
def test_a_change_of_unit_is_told_once(method, factor, hint):
    fitted, new = askew.fit(MAY, method), with_errors(JUNE).eval(f"minutes = minutes * {factor}")
    result = fitted.check(new)
    assert (result.changed_columns, result.passed) == (["minutes"], False)
    assert sum(hint in note for note in result.notes) == 1
    assert "minutes" not in set(result.findings["column"])
    assert len(result.findings) <= len(fitted.check(with_errors(JUNE)).findings) + 5
    assert method == "isolation-forest" or result.findings["row"][0] == 5
    np.testing.assert_array_equal(result.score[:3], fitted.check(new.head(3)).score)
    assert len(result.clean("drop")) == len(new) - result.count
    assert "\nminutes has changed. Apart from that, " in str(result)


@pytest.mark.parametrize(
    ("changed", "column", "told"),
    [
        (JUNE.replace({"payment": {"cash": "voucher"}}), "payment", '"voucher"'),
        (JUNE.replace({"payment": {"cash": "Cash"}}), "payment", '"Cash"'),
        (JUNE.assign(km=JUNE["km"].where(JUNE.index % 4 > 0)), "km", "missing in 25% of the rows, against 0%"),
        (JUNE.replace({"city": {"Oslo": "Rome"}}), "city", '"Rome"'),
        (JUNE.assign(city=JUNE["city"].where(JUNE.index % 4 > 0)), "city", "missing in 25%"),
        (JUNE.assign(km=np.nan), "km", "missing in 100%"),
        (JUNE.assign(km=5.0), "km", "every value is 5"),
        (JUNE.assign(fare=JUNE["fare"].where(JUNE.index % 4 > 0, -999)), "fare", "-999"),
    ],
)
def test_other_changes_are_told_once(baseline, changed, column, told):
    result = baseline.check(changed)
    assert (result.changed_columns, result.passed) == ([column], False)
    assert told in result.notes[0]
    assert len(result.findings) < 10


@pytest.mark.parametrize("method", ["auto", "mad"])
def test_changes_in_groups(method):
    fitted = askew.fit(MAY, method, by="city")
    result = fitted.check(JUNE.replace({"city": {"Oslo": "Rome"}}))
    assert result.changed_columns == ["city"]
    assert "city = Rome" in result.notes[0]
    assert np.isnan(result.score).tolist() == (JUNE["city"] == "Oslo").tolist()
    result = fitted.check(JUNE.assign(fare=JUNE["fare"] * np.where(JUNE["city"] == "Oslo", 100, 1)))
    assert result.changed_columns == ["fare"]
    assert len(result.findings) < result.count / 2
    assert askew.fit(MAY.query("city == 'Oslo'"), method, by="city").check(JUNE).changed_columns == ["city"]


def test_ordinary_batches_are_no_change(baseline):
    batches = [trips(rows, seed) for seed in range(2, 12) for rows in (1, 25, 300)]
    batches += [JUNE.query("city == 'Oslo'"), JUNE.query("km > km.median()")]
    assert [baseline.check(batch).changed_columns for batch in batches] == [[]] * len(batches)
    slip = baseline.check(JUNE.assign(city=JUNE["city"].mask(JUNE.index == 3, "Lisobn")))
    assert (slip.changed_columns, slip.is_outlier[3]) == ([], True)


def test_limits_and_a_quota_are_kept():
    fitted = askew.fit(MAY, "mahalanobis", limits={"km": (0.5, None)}, contamination=0.05)
    assert fitted.check(MAY).count == 150
    assert fitted.check(JUNE.assign(km=0.4).head(1)).findings["reason"][0].endswith("outside its limits.")


def sales(days, seed=0):
    noise = np.random.default_rng(seed).normal(0, 2, days)
    values = np.resize([100, 104, 103, 105, 110, 60, 50.0], days) + 0.2 * np.arange(days) + noise
    return pd.DataFrame({"day": pd.date_range("2024-01-01", periods=days), "sales": values})


@pytest.mark.parametrize("method", ["auto", "mad", "mahalanobis"])
def test_a_series_continues(method, tmp_path):
    series = sales(260)
    askew.fit(series[:200], method, time="day").save(tmp_path / "sales.askew")
    fitted, later = askew.load(tmp_path / "sales.askew"), series[200:].reset_index(drop=True)
    assert fitted.check(later).count <= (method != "auto")
    later.loc[22, "sales"] += 40  # Ordinary, but not for a Saturday.
    result = fitted.check(later)
    assert result.events.loc[0, ["start", "shape", "kind"]].tolist() == [later["day"][22], "spike", "contextual"]
    assert result.findings["expected"][0] == pytest.approx(60 + 0.2 * 222, abs=4)
    np.testing.assert_array_equal(fitted.check(later.iloc[[22, 3]]).score, result.score[[22, 3]])
    assert fitted.check(pd.concat([series[:200], later])).is_outlier[222]


def test_what_only_a_run_of_values_shows():
    series = sales(300)
    fitted, later = askew.fit(series[:200], time="day"), series[200:].reset_index(drop=True)
    shifted = fitted.check(later.assign(sales=later["sales"] + 30 * (later.index > 69)))
    assert shifted.events.loc[0, ["start", "end"]].tolist() == later["day"][[70, 99]].tolist()
    assert fitted.check(later[20:]).events["shape"].tolist() == ["gap"]
    assert fitted.check(later.eval("sales = sales * 1000")).changed_columns == ["sales"]
    noise = np.random.default_rng(0).normal(size=700)
    noise[600:640] = 0.25
    stuck = askew.fit(noise[:500], time=True).check(noise[500:])
    assert (stuck.events["shape"].to_list(), stuck.count, stuck.passed) == (["flat"], 0, False)


def test_grouped_series_and_discords_continue(tmp_path):
    shops = pd.concat([sales(150, seed).assign(shop=name) for seed, name in enumerate("ab")], ignore_index=True)
    shops.loc[290, "sales"] = 5
    old = shops["day"] < "2024-05-01"
    events = askew.fit(shops[old], time="day", by="shop").check(shops[~old]).events
    assert events[["group", "start"]].to_numpy().tolist() == [["shop = b", shops["day"][290]]]
    wave = np.sin(np.arange(3_000) / 8) + np.random.default_rng(0).normal(0, 0.02, 3_000)
    wave[2_500:2_520] = 0
    askew.fit(wave[:2_000], "discords").save(tmp_path / "wave.askew")
    assert askew.load(tmp_path / "wave.askew").check(wave[2_000:]).is_outlier[510]
    with pytest.raises(askew.AskewError, match="times of the same kind"):
        askew.fit(sales(50), time="day").check(sales(9).assign(day=range(9)))


def test_the_commands(command, tmp_path):
    for name, table in {"may": MAY, "same": MAY.head(50), "june": JUNE.eval("minutes = minutes / 60")}.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)

    def run(line):
        return command(*line.split(), cwd=tmp_path)

    fitted = run("fit may.csv -o may.askew")
    assert (fitted.returncode, "holds rows of the data" in fitted.stdout) == (0, False)
    assert run("check may.askew same.csv --fail-on-outliers").returncode == 0
    changed = run("check may.askew june.csv --fail-on-outliers --json --report june.html")
    assert (changed.returncode, json.loads(changed.stdout)["changed_columns"]) == (1, ["minutes"])
    assert "minutes has changed as a whole" in (tmp_path / "june.html").read_text("utf-8")
    for line in ("check may.csv may.askew", "fit may.csv -o may.csv", "check may.askew same.csv --report may.askew"):
        failed = run(line)
        assert (failed.returncode, failed.stderr.count("\n")) == (2, 1)
