"""One number never passes another."""

import numpy as np
import pandas as pd
import pytest

import askew
from askew.checks.order import without_implied


def learnt(columns):
    result = askew.scan(pd.DataFrame(columns))
    return result.rules[result.rules.kind == "order"].rule.tolist()


def prices(rows=600):
    rng = np.random.default_rng(0)
    low, spread = rng.uniform(50, 90, rows), rng.uniform(1, 4, rows)
    return pd.DataFrame({"low": low, "close": low + spread * rng.random(rows), "high": low + spread}).round(2)


def test_a_chain_is_listed_without_what_it_implies():
    assert sorted(learnt(prices())) == ["close <= high", "low <= close"]
    assert without_implied([("a", "b"), ("c", "d"), ("b", "c"), ("a", "d")]) == {("a", "b"), ("b", "c"), ("c", "d")}


def test_a_cell_is_named_only_if_the_evidence_singles_it_out():
    table = prices()
    table.loc[4], table.loc[9] = (60, 62.5, 62), (70, 71, 69.5)
    found = askew.scan(table).findings
    assert dict(found[found.cause == "entry"][["row", "reason"]].to_numpy()) == {
        4: "close = 62.5 is above high = 62. Either could be wrong.",
        9: "high = 69.5, below close = 71.",
    }


def test_a_baseline_applies_an_order_to_one_row():
    assert askew.fit(prices()).check(pd.DataFrame({"low": [60], "close": [62.1], "high": [62]})).is_outlier.all()


@pytest.mark.parametrize("rows", [100, 1000, 5000])
def test_columns_that_merely_differ_have_no_order(rows):
    rng = np.random.default_rng(rows)
    shared = rng.normal(100, 15, rows)
    tied = {f"tied{at}": shared + 1.4 * at + rng.normal(0, 1, rows) for at in range(6)}
    scaled = {f"scaled{at}": np.exp(shared / 10 + 0.35 * at + rng.normal(0, 0.2, rows)) for at in range(5)}
    counts = {f"count{at}": rng.poisson(3**at / 5, rows) for at in range(5)}
    assert learnt(tied | scaled | counts) == []


def test_an_order_that_a_formula_implies_is_not_listed():
    rng = np.random.default_rng(0)
    fare, tip = rng.uniform(5, 60, 600).round(2), rng.exponential(2, 600).round(2)
    assert learnt({"fare": fare, "tip": tip, "total": fare + tip}) == []
