"""Where the evidence is short, a row is at most odd, and nothing is rewritten."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import askew
from askew.checks.formulas.expressions import column
from askew.checks.formulas.formula import Case, Equation
from askew.checks.formulas.sample import Precisions, Sample
from askew.checks.mistakes import MISTAKES
from askew.checks.slips import Profile, decimal_places

STEMS = ["Mill", "Moll", "Sall", "Bill", "Kell", "Dann", "Jenn", "Benn", "Toff", "Tedd", "Robb", "Ronn"]
FIRST_NAMES = [stem + ending for stem, ending in product(STEMS, ["ie", "y", "a", "o", "ey"])]


def errors(frame):
    findings = askew.scan(frame).findings
    return findings[findings.cause.isin(["entry", "measurement", "processing"])]


def repairs(frame):
    findings = askew.scan(frame).findings
    return findings.suggestion.dropna().tolist() + findings.suggested_text.dropna().tolist()


def titles(rng, count):
    letters = np.array([a + b for a, b in product("bdfgklmnprstv", "aeiou")])
    return [" ".join("".join(rng.choice(letters, 4)).title() for _ in range(2)) for _ in range(count)]


def test_a_near_miss_among_names_is_another_name(rng):
    called = [*rng.choice(FIRST_NAMES, 3000), *(stem + "i" for stem in STEMS), *(stem + "iee" for stem in STEMS)]
    frame = pd.DataFrame({"called": [*called, "Mill-ie", "MILLIE"]})
    assert askew.scan(frame).findings.text.tolist() == ["MILLIE"]


@pytest.mark.parametrize(("name", "expected"), [("first_name", []), ("town", ["Florence"])])
def test_a_column_that_is_called_a_name_is_not_respelt(rng, name, expected):
    assert repairs(pd.DataFrame({name: [*rng.choice(["Florence", "Sydney", "Paris"], 200), "Florrence"]})) == expected


@pytest.mark.parametrize(("rare", "expected"), [(0, ["Station Road"]), (80, [])])
def test_a_near_miss_in_a_long_tail_of_labels_is_only_odd(rng, rare, expected):
    streets = [*rng.choice(["Station Road", "Church Lane", "High Street"], 2000), *titles(rng, rare) * 2, "Staton Road"]
    frame = pd.DataFrame({"street": streets})
    assert askew.scan(frame).findings.text.tolist() == ["Staton Road"]
    assert repairs(frame) == expected


@pytest.mark.parametrize(("film", "expected"), [(900, []), (100, ["Out-of-Towners"])])
def test_a_variant_of_a_title_with_a_key_of_its_own_is_another_title(rng, film, expected):
    names = np.array(["Out-of-Towners", *titles(rng, 119)])
    which = np.repeat(np.arange(120), [40] * 40 + [3] * 80)
    frame = pd.DataFrame({"film_id": [*(100 + which), film], "title": [*names[which], "Out of Towners"]})
    assert repairs(frame.sample(frac=1, random_state=0)) == expected


def test_a_column_that_is_constant_where_a_formula_applies_is_no_factor_of_it(rng):
    a, b = rng.normal(0, 1, (2, 200))
    year = np.tile([1987.0, 1990.0], 100)
    values = {"year": year, "a": a, "b": b, "c": np.where(year == 1990, a - b, np.nan)}
    rows = Sample(tuple(values), np.array([*values.values()]), frozenset("c"), frozenset(values), Precisions(values))
    difference = column("a") - column("b")
    assert rows.confirmed(Equation(column("c"), (Case(difference),)))
    assert not rows.confirmed(Equation(column("c"), (Case(difference * column("year") / 1990),)))


def test_a_miss_of_two_where_halves_were_rounded_is_not_repaired(rng):
    a, b = rng.integers(0, 101, (2, 2000))
    mean, lean = np.floor((a + b) / 2 + 0.5), np.floor((a - b) / 2 + 50.5)
    frame = pd.DataFrame({"a": a, "b": b, "mean": mean, "lean": lean})
    frame.loc[np.flatnonzero((a + b) % 2)[0], "lean"] += 1
    frame.loc[1999, "lean"] += 30
    assert set(errors(frame).row) == {1999}


def test_a_near_miss_of_a_fitted_factor_is_only_odd(rng):
    volume = rng.uniform(1, 9, 200)
    heat = (volume * 1.01).round(1)
    heat[:2] += [0.2, 3]
    assert set(errors(pd.DataFrame({"volume": volume, "heat": heat.round(1)})).row) == {1}


def test_a_result_with_one_more_decimal_than_its_input_is_no_error(rng):
    asleep = rng.uniform(2, 20, 90).round(1)
    awake = 24 - asleep
    awake[:3] += [0.05, 0.05, 4]
    assert set(errors(pd.DataFrame({"asleep": asleep, "awake": awake.round(2)})).row) == {2}


def test_many_misses_on_one_side_are_a_term_that_the_table_lacks(rng):
    own, other = rng.uniform(10, 90, (2, 10_000)).round(2)
    total = own + other
    total[:120] -= rng.uniform(1, 9, 120).round(2)
    frame = pd.DataFrame({"own": own, "other": other, "total": total.round(2)})
    assert errors(frame).empty
    assert any("too alike to be slips" in note for note in askew.scan(frame).notes)


def test_a_time_that_is_sixty_times_off_is_found_and_not_rewritten(rng):
    miles, pace = rng.integers(3, 20, 300), rng.integers(7, 10, 300) * 3600 + rng.integers(0, 60, 300) * 60
    frame = pd.DataFrame({"miles": miles, "pace": pace, "time": miles * pace, "hours": miles * pace / 3600})
    frame.loc[5, "time"] //= 60
    assert set(errors(frame).row) == {5}
    assert repairs(frame) == []


@pytest.mark.parametrize(("name", "expected"), [("quantity", []), ("pulse", [48])])
def test_a_round_lot_of_goods_is_no_slip(rng, name, expected):
    assert repairs(pd.DataFrame({name: [*rng.normal(48, 3, 300).round(), 480]})) == expected


def test_few_decimals_say_nothing_in_a_column_of_significant_digits():
    values = np.array([float(f"{value:.4g}") for value in np.geomspace(5, 900, 400)] + [1.234] * 20)
    profile, tenth = Profile.of(np.sort(values), decimal_places(values)), MISTAKES[0]
    assert profile.undo([tenth], np.array([5902.0]))[1].item() <= 1


@pytest.mark.parametrize(("party", "count"), [("Independent", 0), ("Right", 1)])
def test_a_rare_label_does_not_contradict_a_flag_that_was_made_from_it(party, count):
    frame = pd.DataFrame({"party": ["Left", "Right"] * 60 + [party], "is_left": [1, 0] * 60 + [1]})
    assert len(errors(frame)) == count


@pytest.mark.parametrize(("rows", "count"), [(np.arange(6) * 40, 0), (np.arange(6), 6)])
def test_exceptions_that_bunch_in_one_key_are_a_border(rows, count):
    ward = np.arange(12_000) % 40
    precinct = ward // 10
    precinct[rows] = 3
    frame = pd.DataFrame({"ward": [f"W{one}" for one in ward], "precinct": np.array(list("NESW"))[precinct]})
    assert len(errors(frame)) == count


@pytest.mark.parametrize(("names", "count"), [(("wage236", "wage314"), 0), (("paid", "billed"), 1)])
def test_an_order_between_sibling_columns_is_a_tendency(rng, names, count):
    greater = rng.uniform(20, 60, 600).round(1)
    lesser = (greater - rng.exponential(2, 600) * (rng.random(600) > 0.05)).round(1)
    lesser[0] = greater[0] + 1
    assert len(errors(pd.DataFrame(dict(zip(names, (lesser, greater), strict=True))))) == count


@pytest.mark.parametrize(("word", "count"), [("rotary", 0), ("eight", 1), ("#REF", 1), ("declined", 1), ("unsure", 1)])
def test_a_word_among_a_few_recurring_numbers_is_a_label(rng, word, count):
    frame = pd.DataFrame({"cylinders": [*rng.choice(["4", "6", "8"], 90), word], "size": rng.uniform(1, 5, 91)})
    assert len(errors(frame)) == count


def test_a_label_is_not_given_the_stray_spaces_of_the_others():
    assert repairs(pd.DataFrame({"smoker": ["No ", "Yes"] * 100 + ["No", "yes"]})) == ["Yes"]


@pytest.mark.parametrize(("top", "count"), [(10, 0), (12, 8)])
def test_zero_is_the_lowest_score_out_of_ten(rng, top, count):
    assert len(errors(pd.DataFrame({"score": [*rng.normal(top - 1, 0.7, 500).clip(max=top), *[0] * 8]}))) == count


def test_roundness_says_nothing_in_a_column_of_estimates(rng):
    values = np.sort(rng.integers(4, 60, 400) * 1000.0)
    profile = Profile.of(values, decimal_places(values))
    assert profile.undo([MISTAKES[0]], np.array([250_000.0]))[1].item() <= 1
