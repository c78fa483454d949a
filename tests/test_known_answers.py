"""Real tables whose outliers are known."""

import numpy as np
import pandas as pd
import pytest

import askew


def flagged(result):
    return np.flatnonzero(result.is_outlier).tolist()


def test_diamonds(data):
    table = pd.read_csv(data / "tables/diamonds.csv")
    wrong = table.eval("x * y * z == 0 | y > 20 | z > 20 | abs(depth - 200 * z / (x + y)) > 10")
    result = askew.scan(table)
    assert wrong.sum() == result.is_outlier[wrong].sum() == 39
    assert result.count <= 120
    assert result.findings.query("row == 48410")[["column", "suggestion"]].to_numpy().tolist() == [["z", 3.18]]


@pytest.mark.parametrize("context", [["rank"], ["rank", "discipline", "yrs.since.phd", "yrs.service"]])
def test_salaries(data, context):
    table, rows = pd.read_csv(data / "tables/professor_salaries.csv"), [2, 11, 12, 13, 27]
    table.loc[rows, "salary"] = np.linspace(140_000, 170_000, 5).astype(int)
    result = askew.scan(table, columns=["salary"], given=context)
    assert set(rows) <= set(flagged(result))
    assert result.count <= 8
    assert "rank = AsstProf" in result.explain(2)


def test_textbook_tables(data):
    davis = askew.scan(data / "textbook/Davis.csv").findings
    assert sorted(davis.select("row", "column", "suggestion").rows()) == [(11, "height", 166), (11, "weight", 57)]
    for method in ("auto", "mahalanobis"):
        assert flagged(askew.scan(data / "textbook/hbk.csv", method)) == list(range(14))
    assert flagged(askew.scan(data / "textbook/newcomb.csv")) == [1, 53]
    assert flagged(askew.scan(data / "textbook/rosner.csv", askew.ESD(max_outliers=10))) == [51, 52, 53]


def placeholders(table):
    found = askew.scan(table).findings.query("cause == 'processing'")
    return found.groupby(["column", "value"]).size().to_dict()


def test_placeholders_in_babies(data):
    wanted = {("gestation", 999): 13, ("weight", 999): 36, ("age", 99): 2, ("height", 99): 22, ("smoke", 9): 10}
    assert placeholders(pd.read_csv(data / "tables/babies.txt", sep=r"\s+")) == wanted


def test_placeholders_in_pima(data):
    found = placeholders(pd.read_csv(data / "tables/pima-indians-diabetes.csv", header=None))
    assert {"1", "2", "5"} <= {column for column, _ in found} <= {"1", "2", "3", "4", "5"}


def test_placeholders_in_air_quality(data):
    table = pd.read_csv(data / "files/AirQualityUCI.csv", sep=";", decimal=",").iloc[:9357, 2:15]
    assert placeholders(table) == {(name, -200): count for name, count in (table == -200).sum().items()}


def test_compare_with_labels(card_sample):
    comparison = askew.compare(card_sample, ["auto", "iqr"], labels="Class")
    auto = comparison.metrics.row(0, named=True)
    assert auto["average_precision"] >= 0.6
    assert auto["recall"] >= 35 / 47
    assert comparison.counts["auto"] <= 400
    assert comparison.advice.startswith("Use auto")
