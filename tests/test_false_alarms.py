"""Patterns that look like errors and are none, each beside the error that must still be found."""

import string

import numpy as np
import pandas as pd
import pytest

import askew


def flagged(frame):
    return np.flatnonzero(askew.scan(frame).is_outlier).tolist()


def rules(frame):
    return askew.scan(frame).rules["rule"].tolist()


def test_the_ones_of_a_flag_that_was_filled_with_its_mean_are_ordinary(rng):
    builder = rng.permutation(np.repeat([0, 0.03, 1], [510, 174, 16]))
    assert flagged(pd.DataFrame({"builder": builder, "hours": rng.uniform(20, 60, 700)})) == []


def test_the_rate_that_one_town_shares_is_no_group_apart(rng):
    rates = np.repeat([*rng.gamma(3, 0.02, 120).clip(max=0.18), 0.36], [*rng.integers(1, 8, 120), 6])
    findings = askew.scan(pd.DataFrame({"crime": rng.permutation(rates)})).findings
    assert "collective" not in set(findings.kind)


def test_wild_values_of_all_sizes_are_no_group(rng):
    years = rng.normal(65, 8, 2_000).round(1)
    years[:6] = 690, 710, 730, 5_182_525, 9_000_104, 14_180_093
    findings = askew.scan(pd.DataFrame({"life": years})).findings.query("row < 6")
    assert len(findings) == 6
    assert "collective" not in set(findings.kind)


def test_course_numbers_and_district_codes_are_no_amounts(rng):
    courses = rng.choice([109, 117, 120, 122, 128, 210, 220], 900, p=[0.03, 0.1, 0.5, 0.17, 0.17, 0.02, 0.01])
    frame = pd.DataFrame({"course": courses, "distcod": rng.permutation(14_000)[:900] + 61_000})
    roles = askew.scan(frame.assign(score=rng.normal(size=900))).roles
    assert (roles["course"], roles["distcod"]) == ("label", "identifier")


def test_small_values_may_have_one_more_decimal_place(rng):
    grades = np.append(rng.normal(2.6, 0.7, 670).clip(1, 4).round(2), [0.333, 0.462, 0.545, 0.692, 0.857, 0.923])
    assert flagged(pd.DataFrame({"grade": grades})) == []


def test_a_return_of_one_item_is_no_placeholder(rng):
    quantity = np.concatenate([rng.geometric(0.15, 1_000), [-1] * 17, [-2, -2]])
    assert "processing" not in set(askew.scan(pd.DataFrame({"quantity": quantity})).findings.cause)


def test_the_price_of_the_chosen_option_keeps_no_order(rng):
    boat, pier = rng.uniform(10, 100, 1_000).round(2), rng.uniform(10, 100, 1_000).round(2)
    charter, choice = (boat + rng.uniform(20, 30, 1_000)).round(2), rng.random(1_000)
    price = np.where(choice < 0.4, charter, boat)
    dear = np.flatnonzero(pier > charter)[:8]
    frame = pd.DataFrame({"price": price, "boat": boat, "pier": pier, "charter": charter})
    assert "price <= charter" in rules(frame)
    frame.loc[dear, "price"] = pier[dear]
    assert "price <= charter" not in rules(frame)


def test_pupils_who_change_school_break_no_dependency(rng):
    before = rng.integers(0, 40, 3_000)
    after = np.where(rng.random(3_000) < 0.01, rng.integers(0, 40, 3_000), before)
    names = np.array([f"S{number:03}" for number in range(40)])
    frame = pd.DataFrame({"first": names[before], "second": names[after], "area": np.array(list("abcd"))[after % 4]})
    assert rules(frame) == ["second -> area"]


def test_a_customer_may_have_a_second_invoice(rng):
    customer = np.repeat(np.arange(60), 20)
    invoice = customer * 3 + 540_000
    invoice[[5, 205, 405]] += 1
    frame = pd.DataFrame({"customer_id": customer + 14_000, "invoice_id": [f"N{number}" for number in invoice]})
    assert flagged(frame.assign(amount=rng.uniform(1, 9, 1_200))) == []


@pytest.mark.parametrize(("rows", "cause"), [(4, "unknown"), (12, "entry")])
def test_a_key_with_few_rows_makes_its_exception_only_odd(rng, rows, cause):
    model = np.repeat(np.arange(80), rows)
    frame = pd.DataFrame({"model": [f"M{number:03}" for number in model]})
    frame["drive"] = np.array(["front", "rear", "all"])[model % 3]
    frame.loc[1, "drive"] = "all"
    assert askew.scan(frame).findings[["row", "cause"]].values.tolist() == [[1, cause]]


@pytest.fixture
def calls(rng):
    minutes = rng.normal(200, 50, 2_000).round(1)
    charge = np.floor(minutes * 8.5 + 0.5 + 1e-9) / 100
    return pd.DataFrame({"minutes": minutes, "calls": rng.normal(100, 12, 2_000).round(), "charge": charge})


def test_a_rate_is_written_plainly_though_halves_round_up(calls):
    assert rules(calls) == ["charge = minutes * 0.085"]


def test_a_swap_with_a_cell_outside_the_formula_is_undone(calls):
    calls.loc[7] = 104, 260.4, 22.13
    findings = askew.scan(calls).findings.query("row == 7")
    assert dict(zip(findings.column, findings.suggestion, strict=True)) == {"minutes": 260.4, "calls": 104}


def test_an_ordinary_cell_that_happens_to_fit_a_formula_is_not_swapped(calls):
    calls.loc[7] = 118, 104, 8.84
    findings = askew.scan(calls).findings.query("row == 7")
    assert len(findings)
    assert "calls" not in set(findings.column)


def test_a_swap_is_undone_where_a_key_judges_one_of_its_cells(rng):
    country = np.repeat(np.arange(40), 30)
    people = (np.geomspace(1e5, 1e9, 40)[country] * rng.normal(1, 0.05, 1_200)).round()
    life = rng.normal(65, 5, 1_200).round(1)
    frame = pd.DataFrame({"country": [f"C{number}" for number in country], "life": life, "people": people})
    frame.loc[600, ["life", "people"]] = people[600], life[600]
    findings = askew.scan(frame).findings.query("row == 600")
    assert dict(zip(findings.column, findings.suggestion, strict=True)) == {"life": life[600], "people": people[600]}


def with_stray_letters(texts, rows, rng):
    texts = list(texts)
    for row in rows:
        at = rng.integers(1, 6)
        texts[row] = texts[row][:at] + rng.choice(list("qxzj")) + texts[row][at:]
    return texts


def test_mistyped_words_are_found_among_names_that_do_not_recur(rng):
    places = ["".join(rng.choice(list(string.ascii_lowercase), 9)).title() for _ in range(300)]
    names = [f"{rng.choice(['Reservoir', 'Mountain', 'Harbour'])} of {place}" for place in places]
    frame = pd.DataFrame({"name": names, "area": rng.uniform(1, 9, 300)})
    assert flagged(frame) == []
    assert flagged(frame.assign(name=with_stray_letters(names, range(0, 300, 15), rng))) == list(range(0, 300, 15))


def test_codes_keep_their_shapes_where_slips_are_rife(rng):
    codes = [f"{rng.integers(100, 999)} {rng.integers(10, 99)}{rng.choice(['', '.500'])}" for _ in range(300)]
    frame = pd.DataFrame({"sheet": with_stray_letters(codes, range(0, 300, 6), rng), "area": rng.uniform(1, 9, 300)})
    assert flagged(frame) == list(range(0, 300, 6))


def test_a_space_of_no_width_spoils_a_code_but_not_a_sentence(rng):
    frame = pd.DataFrame({"code": [f"K{at:04}" for at in range(200)], "size": rng.uniform(1, 9, 200)})
    frame["remark"] = [f"Parcel {at} was left at the door" for at in range(200)]
    frame.loc[3, "remark"] += "\u200b"
    frame.loc[9, "code"] += "\u200b"
    assert flagged(frame) == [9]


def test_the_logarithm_of_a_real_zero_is_no_placeholder(rng):
    logs = np.where(np.arange(2_000) < 40, 0, np.log(rng.lognormal(8, 0.7, 2_000).round()))
    assert "placeholder 0" in str(askew.scan({"reading": logs}))
    assert "placeholder" not in str(askew.scan({"lincome": logs}))


def test_neighbouring_survey_codes_are_placeholders_though_a_label_goes_with_one(rng):
    kids, history = rng.poisson(2, 3_000), rng.choice(["married", "single"], 3_000).astype(object)
    kids[:70], kids[70:115], history[70:115] = 98, 99, "no history"
    assert askew.scan({"kids": kids, "history": history}).details["kids"]["placeholders"] == [98, 99]


@pytest.mark.parametrize(("factor", "cause"), [(1.0003, "unknown"), (1.03, "entry")])
def test_a_slight_miss_of_a_computed_ratio_is_only_odd(rng, factor, cause):
    deaths, miles = rng.integers(100, 3_000, 500), rng.uniform(20, 200, 500).round(1)
    rate = (deaths / miles * np.where(np.arange(500) == 7, factor, 1)).round(6)
    found = askew.scan({"deaths": deaths, "miles": miles, "rate": rate}).findings
    assert found.filter(found["row"] == 7)["cause"][0] == cause


def test_an_open_end_is_flagged_but_never_blanked_by_a_repair(rng):
    ends = np.r_[rng.integers(1, 20, 195), [np.inf] * 5]
    result = askew.scan({"end": ends, "ratio": ends[::-1]})
    tidy = result.clean("repair")
    assert result.count == 10 and np.isinf(tidy["end"][-5:]).all() and np.isnan(tidy["ratio"][:5]).all()
