"""The scale in which a series is judged, and events that must not hide."""

import numpy as np
import pytest

import askew

WEEK = np.array([400, 420, 410, 430, 450, 40, 30.0])


def scan(values, *method):
    return askew.scan(values, *method, time=True)


def flagged(result):
    return np.flatnonzero(result.is_outlier).tolist()


def test_outliers_of_every_size_do_not_excuse_each_other(rng):
    values, places = rng.normal(100, 5, 600), np.arange(20) ** 2 + 15 * np.arange(20) // 2 + 20
    values[places] += np.linspace(40, 110, 20) * rng.choice([-1, 1], 20)
    assert flagged(scan(values)) == places.tolist()


def test_a_huge_spike_does_not_hide_a_stretch(rng):
    values = rng.normal(size=3_000)
    values[500], values[2_000:2_080] = 1e5, values[2_000:2_080] - 6
    assert scan(values).is_outlier[[500, *range(2_000, 2_080)]].all()


@pytest.mark.parametrize(("rise", "words"), [(8, "drift up from about 50"), (-8, "drift down from about 50")])
def test_a_drift_flags_its_onset(rng, rise, words):
    result = scan(rng.normal(50, 0.5, 2_400) + np.interp(np.arange(2_400), [1_500, 2_400], [0, rise]))
    (event,) = result.to_dict()["events"]
    assert (event["shape"], event["start"], result.count) == ("drift", pytest.approx(1_500, abs=60), 3)
    assert words in event["reason"]


@pytest.mark.parametrize(("factor", "words"), [(4, "becomes noisier"), (0.25, "becomes steadier")])
def test_a_lasting_change_in_noise_flags_its_onset(rng, factor, words):
    result = scan(50 + rng.normal(size=2_400) * np.where(np.arange(2_400) < 1_500, 1, factor))
    (event,) = result.to_dict()["events"]
    assert (event["shape"], event["start"], result.count) == ("noise", pytest.approx(1_500, abs=20), 3)
    assert words in event["reason"]


@pytest.mark.parametrize("power", [1, 2])
def test_a_steep_trend_with_a_season_raises_nothing(rng, power):
    at = np.arange(900)
    assert scan(2_000 * (at / 900) ** power + 15 * np.sin(at * np.pi / 6) + rng.normal(size=900)).count == 0


def test_a_wrong_reading_of_a_meter_flags_one_row(rng):
    meter = 1e4 + np.cumsum(rng.normal(20, 1, 1_000)).round()
    meter[600] += 15
    result = scan(meter)
    assert flagged(result) == [600]
    assert f"a rise of {meter[600] - meter[599]:.0f} from {meter[599]:,.0f}" in result.events["reason"][0]


def test_an_early_crash_in_a_price_that_grows(rng):
    returns = rng.normal(0.001, 0.01, 4_000)
    returns[300] = np.log(0.88)
    result = scan(20 * np.exp(np.cumsum(returns)))
    assert flagged(result) == [300]
    assert "a fall of 12%" in result.events["reason"][0]


def test_the_range_narrows_on_quiet_days(rng):
    sales = np.tile(WEEK, 40) * rng.normal(1, 0.08, 280)
    sales[145] = 0
    result = scan(sales)
    width = result.details["value"]["high"] - result.details["value"]["low"]
    assert flagged(result) == [145]
    assert np.median(width[6::7]) < np.median(width[::7]) / 3


def test_a_count_is_never_expected_below_zero(rng):
    assert scan(rng.poisson(1.5, 500)).details["value"]["low"].min() == 0


@pytest.mark.parametrize("wanders", [False, True])
def test_a_long_gap_raises_nothing(rng, wanders):
    values = np.cumsum(rng.normal(size=3_000)) if wanders else rng.normal(size=3_000)
    values[1_800:2_500] = np.nan
    assert scan(values).count == 0


def test_the_false_alarm_rate_sets_the_sensitivity(rng):
    values = rng.normal(size=3_000)
    values[100::300] = np.linspace(4, 14, 10)
    strict, usual, keen = (scan(values, askew.Auto(false_alarm_rate=rate)).count for rate in (1e-6, 1e-3, 0.1))
    assert 0 < strict < usual < keen


def test_scores_tell_events_apart(rng):
    values = rng.normal(size=3_000)
    values[[500, 1_500, 2_500]] = 20, 10, 40
    events = scan(values).events
    assert events["start"].to_list() == [2_500, 500, 1_500]
    assert (np.diff(events["score"]) < -1).all()


def test_a_lone_signal_with_two_states_is_judged():
    assert flagged(scan(np.where(np.arange(2_000) == 700, 0.0, 1.0))) == [700]
