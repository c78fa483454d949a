"""A check passes a batch that is like those before it, and says why another is not."""

import json
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tables import METHODS

import askew
from askew.baselines import batches, tolerance
from askew.files import pieces, sizes

pytestmark = pytest.mark.filterwarnings("ignore::askew.AskewWarning")
PAST = 10


def parcels(day, rows=None):
    """One day of a depot's parcels."""
    rng = np.random.default_rng(day)
    rows = rows or int(rng.integers(400, 600))
    kilos = rng.lognormal(1, 0.4, rows).round(2)
    return pd.DataFrame(
        {
            "parcel_id": [f"P{day:03}{at:05}" for at in range(rows)],
            "scanned": pd.Timestamp("2024-03-01")
            + pd.Timedelta(days=day)
            + pd.to_timedelta(np.sort(rng.integers(8 * 3_600, 18 * 3_600, rows)), "s"),
            "sender_id": [f"S{at:04}" for at in rng.integers(0, 300, rows)],
            "service": rng.choice(["economy", "standard", "express"], rows, p=[0.3, 0.5, 0.2]),
            "signed": rng.random(rows) < 0.6,
            "kilos": kilos,
            "km": rng.gamma(9, 12, rows).round(1),
        }
    )


DAYS, TODAY = [parcels(day) for day in range(PAST)], parcels(PAST)


@pytest.fixture(scope="module")
def history():
    return askew.fit(DAYS)


@pytest.fixture(scope="module")
def single():
    return askew.fit(parcels(0, 4_000))


def told(result):
    assert not result.passed
    return " ".join(failure["message"] for failure in result.failures)


def most(table, value):
    return table["km"].where(table.index % 5 < 2, value)


IN_ANY_BASELINE = {
    "copies of others": pd.concat([TODAY, TODAY]),
    "sender_id is missing in 100%": TODAY.assign(sender_id=None),
    "scanned is missing in 100%": TODAY.assign(scanned=pd.NaT),
    "parcel_id is no longer unique": TODAY.assign(parcel_id=TODAY["parcel_id"].str[:-1]),
    "The column scanned is absent": TODAY.drop(columns="scanned"),
    "lie around 1970-01-01": TODAY.assign(scanned=pd.Timestamp(0)),
    "scanned no longer holds dates": TODAY.assign(scanned="soon"),
    "signed is False in 100%": TODAY.assign(signed=False),
    "km is 100 in 60%": TODAY.assign(km=most(TODAY, 100.0)),
    "100 times too large": TODAY.assign(kilos=TODAY["kilos"] * 100),
}
WITH_HISTORY = {
    "It has 100 rows": TODAY[::4][:100],
    "It was sent before": DAYS[3].assign(scanned=DAYS[3]["scanned"] + pd.Timedelta(days=20)).sample(frac=1),
    "The batch is stale": TODAY.assign(scanned=TODAY["scanned"] - pd.Timedelta(days=1)),
    'service is "express" in': TODAY.assign(service=TODAY["service"].replace("economy", "express")),
    "One value fills": TODAY.assign(sender_id=TODAY["sender_id"].where(TODAY.index % 2 > 0, "S0000")),
    "kilos has a typical size": TODAY.assign(kilos=TODAY["kilos"] * 1.5),
    "Most of scanned lies within": parcels(PAST, 1_500)[:500],
}


@pytest.mark.parametrize("message", IN_ANY_BASELINE)
def test_faults_that_need_no_history(single, history, message):
    assert message in told(single.check(IN_ANY_BASELINE[message]))
    assert message in told(history.check(IN_ANY_BASELINE[message]))


@pytest.mark.parametrize("message", WITH_HISTORY)
def test_faults_that_only_a_history_shows(single, history, message):
    assert message in told(history.check(WITH_HISTORY[message]))
    assert not single.check(WITH_HISTORY[message]).changed_columns


@pytest.mark.parametrize("by", [None, "service"])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_passes_honest_days_and_fails_broken_ones(method, by):
    baseline = askew.fit(DAYS[:6], method, by=by)
    assert [baseline.check(parcels(day)).failures for day in range(PAST, PAST + 3)] == [[]] * 3
    for broken in (DAYS[2], TODAY[:40], TODAY.assign(km=-TODAY["km"]), TODAY.assign(parcel_id=None)):
        assert not baseline.check(broken).passed


def test_the_odd_rows_of_a_large_batch_are_listed_and_pass(single):
    large = parcels(1, 8_000)
    large.loc[[5, 700], "km"] = 345.1, 352.7
    result = single.check(large)
    assert (result.count > 0, result.passed, askew.scan(large).passed) == (True, True, False)
    assert str(result).startswith("PASSED: the batch is like the data behind a baseline of 4,000 rows.\n")


@pytest.mark.parametrize("method", ["auto", "zscore", "mahalanobis"])
def test_too_many_odd_rows_and_too_extreme_a_value_fail(method):
    rng = np.random.default_rng(0)
    baseline, rows = askew.fit(rng.normal(size=(4_000, 2)), method), rng.normal(size=(2_000, 2))
    assert baseline.check(rows).passed
    many, one = rows.copy(), rows.copy()
    many[:60, 0], one[7, 1] = rng.uniform(5.2, 5.6, 60) * rng.choice([-1, 1], 60), 37.3
    assert "odd rows" in [failure["kind"] for failure in baseline.check(many).failures]
    assert "On row 7: 1 = 37.3" in told(baseline.check(one))


def test_errors_fail_unless_the_baseline_has_as_many(single):
    def with_codes(table, step):
        return table.assign(km=table["km"].mask(table.index % step == 0, -999))

    assert "1 likely error" in told(single.check(with_codes(TODAY, 1_000)))
    used_to_them = askew.fit(with_codes(parcels(0, 4_000), 200))
    assert used_to_them.check(with_codes(TODAY, 200)).passed
    assert "likely errors" in told(used_to_them.check(with_codes(TODAY, 20)))


def test_a_stated_rule_or_limit_fails_even_if_the_baseline_broke_it():
    table = parcels(0, 2_000)
    assert "The rule kilos < 5 is broken in" in told(askew.fit(table, "mad", rules="kilos < 5").check(TODAY))
    assert "kilos is outside its limits, 0 to 5" in told(askew.fit(table, limits={"kilos": (0, 5)}).check(TODAY))


def test_one_row_is_no_batch(history):
    row = DAYS[0].iloc[0].to_dict() | {"kilos": 3.0, "km": 100.0}
    del row["parcel_id"]
    assert history.check(row).passed
    assert not history.check(row | {"kilos": 900.0}).passed
    assert "It has 1 row," in told(history.check(TODAY[:1]))


def test_what_varied_before_is_tolerated():
    def varied(day):
        table = parcels(day, [150, 600, 1_200][day % 3])
        stamps = {"day": day + 1, "year": 2024 + day // 12, "run": f"run {day}"}
        return table.assign(
            km=table["km"] * (1 + day % 2), sender_id=table["sender_id"].mask(day % 4 == 0 * table.index), **stamps
        )

    baseline = askew.fit([varied(day) for day in range(9)])
    assert "Not judged, since each batch has its own value: day, year and run." in baseline.notes
    assert [baseline.check(varied(day)).failures for day in range(9, 14)] == [[]] * 5
    assert "year lie around 1970" in told(baseline.check(varied(9).assign(year=1970)))


def test_a_long_list_of_labels_may_gain_one_and_a_short_one_may_not():
    def with_towns(day):
        table = parcels(day)
        return table.assign(town=[f"{'abcdefghijklmnopqrst'[at % 20] * 5}ton" for at in range(len(table))])

    baseline, today = askew.fit([with_towns(day) for day in range(4)]), with_towns(4)
    assert baseline.check(today.assign(town=today["town"].mask(today.index < 3, "Newbury"))).passed
    assert "Newbury" in told(baseline.check(today.assign(town=today["town"].mask(today.index < 150, "Newbury"))))
    assert "drone" in told(baseline.check(today.assign(service=today["service"].mask(today.index < 1, "drone"))))


def test_lists_of_numbers_rows_and_records_are_one_table():
    numbers = TODAY[["kilos", "km"]]
    rows = [row for _, row in numbers[:30].iterrows()]
    for data in (list(numbers["km"]), numbers.to_numpy().tolist(), list(numbers.to_numpy()), rows):
        assert askew.fit(data, "mad").batches == 1
    assert askew.fit(numbers.to_dict("records"), "mad").batches == 1
    assert askew.fit(list(TODAY["service"])).batches == 1
    for form in (pd.DataFrame.to_numpy, pl.from_pandas, lambda t: t.to_dict("records"), lambda t: t["km"]):
        baseline = askew.fit([form(day[["kilos", "km"]]) for day in DAYS[:4]], "mad")
        assert (baseline.batches, baseline.check(form(numbers)).passed) == (4, True)


def test_batches_that_do_not_match_are_refused(history, tmp_path):
    with pytest.raises(askew.AskewError, match='batch 1 has a column "km", and batch 2 has not'):
        askew.fit([DAYS[0], DAYS[1].drop(columns="km")])
    with pytest.raises(askew.AskewError, match="no rows in batch 2"):
        askew.fit([DAYS[0], DAYS[1][:0]])
    with pytest.raises(askew.AskewError, match="check takes one batch"):
        history.check(DAYS)
    with pytest.raises(askew.AskewError, match="One row is no batch"):
        history.update(TODAY.iloc[0])
    with pytest.raises(askew.AskewError, match=r"mon\.csv"):
        askew.fit([str(tmp_path / "mon.csv"), str(tmp_path / "tue.csv")])


@pytest.mark.parametrize("as_text", [False, True])
def test_types_follow_the_baseline(tmp_path, as_text):
    def file(day, lettered):
        table = parcels(day)
        codes = [f"{'C' if at < lettered else ''}{day + 1}{at:04}" for at in range(len(table))]
        path = tmp_path / f"{day}.csv"
        table.assign(parcel_id=codes).to_csv(path, index=False, date_format="%d/%m/%Y %H:%M")
        return pd.read_csv(path, dtype={"parcel_id": str}) if as_text else path

    # Only the 13th of March shows that the day comes first.
    baseline = askew.fit([file(day, lettered) for day, lettered in ((10, 0), (11, 1), (12, 30), (13, 40))], "mad")
    assert baseline.check(file(33, 1)).failures == []
    assert "stale. The values of scanned lie around 2024-03-04" in told(baseline.check(file(3, 0)))


def test_a_changed_unit_in_the_cells_fails(tmp_path):
    for day, unit in enumerate(["kg", "kg", "kg", "lb"]):
        table = parcels(day)
        table.assign(kilos=table["kilos"].map(f"{{}} {unit}".format)).to_csv(tmp_path / f"{day}.csv", index=False)
    for data in (tmp_path / "0.csv", [tmp_path / "0.csv", tmp_path / "1.csv"], tmp_path / "[01].csv"):
        baseline = askew.fit(data, "mad")
        assert baseline.check(tmp_path / "2.csv").passed
        assert told(baseline.check(tmp_path / "3.csv")) == "kilos is in lb, against kg in the baseline."
    with pytest.raises(askew.AskewError, match=r"cannot be added\. kilos is in lb"):
        baseline.update(tmp_path / "3.csv")


def test_an_update_accepts_a_batch_and_leaves_the_old_baseline(history):
    def changed(day):
        table = parcels(day, 2_000)
        return table.assign(km=table["km"] * 3, service=table["service"].replace("economy", "saver"))

    updated = history.update(changed(PAST))
    assert (history.batches, updated.batches) == (PAST, PAST + 1)
    assert sorted(history.check(changed(PAST + 1)).changed_columns) == ["km", "service"]
    assert updated.check(changed(PAST + 1)).failures == []
    assert "It was sent before" in told(updated.check(changed(PAST)))
    assert updated.update(changed(PAST)).batches == PAST + 1
    assert history.update([TODAY, parcels(PAST + 1)]).batches == PAST + 2


def test_a_series_has_a_history_too():
    rng = np.random.default_rng(0)
    hours = pd.DataFrame({"t": pd.date_range("2024-01-01", periods=480, freq="h"), "load": rng.normal(50, 1, 480)})
    days = [hours[at : at + 24] for at in range(0, 480, 24)]
    baseline = askew.fit(days[:18], time="t").update(days[18])
    assert (baseline.batches, baseline.check(days[19]).failures) == (19, [])
    assert "stale" in told(baseline.check(days[18]))


def test_streamed_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(sizes, "STREAM_FROM", 20_000)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 60_000)
    monkeypatch.setattr("askew.partitions.opening.SAMPLE_ROWS", 1_000)
    tables = {day: parcels(day, 3_000) for day in range(4)} | {"twice": pd.concat([parcels(3, 1_500)] * 2)}
    for name, table in tables.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    baseline = askew.fit([tmp_path / "0.csv", tmp_path / "1.csv"], "mad").update(tmp_path / "2.csv")
    result = baseline.check(tmp_path / "3.csv")
    assert (result.failures, result.notes[-1].startswith(("Read in", "Skipped"))) == ([], True)
    assert any(note.startswith("Read in") for note in result.notes)
    assert "50% of its rows are copies" in told(baseline.check(tmp_path / "twice.csv"))
    assert "It was sent before" in told(baseline.check(tmp_path / "2.csv"))


def test_the_profile_gives_no_row_away(tmp_path):
    days = [day.copy() for day in DAYS[:3]] + [parcels(3, 4).assign(km=4_321.5)]
    days[0].loc[5, ["service", "km"]] = "by pigeon", 7_654.25
    askew.fit(days).save(tmp_path / "b.askew")
    with zipfile.ZipFile(tmp_path / "b.askew") as archive:
        profile = json.loads(archive.read("baseline.json"))["baseline"]["profile"]
    assert not any(secret in json.dumps(profile) for secret in ("pigeon", "S00", "P00", "7654", "4321"))
    assert askew.load(tmp_path / "b.askew")._profile.quantiles.max() < 2_000


@given(st.integers(10, 3_000), st.integers(0, 99))
def test_a_stored_quantile_is_never_an_extreme(rows, seed):
    ordered = np.sort(np.random.default_rng(seed).normal(size=rows))
    found = batches.quantiles(ordered, np.array([0, 0.5, 0.999]))
    assert ordered[1] < found[0] <= found[1] <= found[2] < ordered[-2]
    assert not np.isin(found, ordered).any()


@given(st.lists(st.floats(0, 1), min_size=1, max_size=50), st.integers(1, 10**6))
def test_every_past_share_is_tolerated(shares, rows):
    assert all(map(tolerance.of_share(shares, 0.1, rows, rows).holds, shares))


def test_the_commands_of_a_daily_check(command, tmp_path):
    for day in range(5):
        parcels(day).to_csv(tmp_path / f"{day}.csv", index=False)

    def run(line):
        return command(*line.split(), cwd=tmp_path)

    assert "in 3 batches" in run("fit 0.csv 1.csv 2.csv -m mad -o depot.askew").stdout
    passed = run("check depot.askew 3.csv --fail-on-outliers")
    assert (passed.returncode, passed.stdout.split("\n")[0]) == (
        0,
        "PASSED: 3.csv is like the data behind depot.askew.",
    )
    before = (tmp_path / "depot.askew").read_bytes()
    assert run("update depot.askew 3.csv absent.csv").returncode == 2
    assert (tmp_path / "depot.askew").read_bytes() == before
    assert run("update depot.askew 3.csv").returncode == 0
    failed = run("check depot.askew 3.csv --fail-on-outliers --json --report 3.html")
    document = json.loads(failed.stdout)
    assert (failed.returncode, document["passed"], document["baseline"]) == (1, False, "depot.askew")
    assert document["failures"][0]["advice"] == "Fetch the new file."
    assert "<h1>FAILED: 3.csv differs from depot.askew in 2 ways.</h1>" in (tmp_path / "3.html").read_text("utf-8")
