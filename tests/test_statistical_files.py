import datetime as dt
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from polars.testing import assert_frame_equal

import askew
from askew import AskewError

LABELS = {"sex": {1: "female", 2: "male"}, "age": {70: "70 or older"}}


@pytest.fixture
def survey(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"sex": [1, 2] * 150, "age": rng.integers(20, 71, 300), "kg": rng.normal(70, 8, 300).round(1)})
    table.loc[40, "kg"] = 7_000
    return table.assign(seen=dt.date(2024, 3, 1), town=["", *["Ely"] * 299])


@pytest.fixture(params=["sav", "dta"])
def labelled(request, survey):
    path = Path(f"survey.{request.param}")
    if request.param == "sav":
        survey.loc[:2, "age"] = [999, -1, -8]
        missing = {"age": [999, {"lo": -9, "hi": -1}]}
        pyreadstat.write_sav(survey, path, variable_value_labels=LABELS, missing_ranges=missing)
    else:
        survey["age"] = ["a", "b", "a", *survey["age"][3:]]
        pyreadstat.write_dta(survey, path, variable_value_labels=LABELS, missing_user_values={"age": ["a", "b"]})
    return path


def test_labels_and_missing_codes(labelled):
    table = askew.read(labelled)
    assert table["sex"][:2].to_list() == ["female", "male"] and table["town"][:2].to_list() == [None, "Ely"]
    assert table["age"].is_null().arg_true().to_list() == [0, 1, 2] and table["age"].max() == 70
    assert table["seen"][0] == dt.date(2024, 3, 1)
    assert np.flatnonzero(askew.scan(labelled).is_outlier).tolist() == [40]
    assert_frame_equal(askew.read("."), table)


def test_codes_with_no_label_or_the_same_one_stay_apart(survey):
    survey.loc[:1, "sex"] = [7, 3]
    pyreadstat.write_sav(survey, "survey.sav", variable_value_labels={"sex": {1: "female", 2: "other", 3: "other"}})
    assert askew.read("survey.sav")["sex"][:4].to_list() == ["7", "other (3)", "female", "other (2)"]


@pytest.mark.parametrize(
    "write",
    [
        pyreadstat.write_xport,
        pyreadstat.write_por,
        lambda table, path: pyreadstat.write_sav(table, path, compress=True),
        lambda table, path: table.to_stata(path, version=114, write_index=False),
    ],
)
def test_formats_are_told_by_their_content(survey, write):
    write(survey[["age", "kg"]], "survey.data")
    assert askew.read("survey.data").to_numpy() == pytest.approx(survey[["age", "kg"]].to_numpy())


def test_short_floats_keep_their_decimals(survey):
    survey[["kg"]].astype("float32").to_stata("survey.dta", write_index=False)
    assert askew.read("survey.dta")["kg"].to_list() == survey["kg"].to_list()


def test_a_cleaned_copy_takes_another_format(labelled):
    with pytest.raises(AskewError, match=r"would lose.*\.csv or \.parquet"):
        askew.clean(labelled, "drop", output=f"tidy{labelled.suffix}")
    assert list(Path().iterdir()) == [labelled]
    for suffix in ("csv", "parquet"):
        askew.clean(labelled, "blank", output=f"tidy.{suffix}")
        assert askew.read(f"tidy.{suffix}")["kg"].is_null().arg_true().to_list() == [40]
        askew.restore(f"tidy.{suffix}", f"back.{suffix}")
        assert_frame_equal(askew.read(f"back.{suffix}"), askew.read(labelled))
    assert pl.read_parquet("tidy.parquet")["sex"][0] == "female"


def test_clear_errors(labelled, monkeypatch):
    labelled.write_bytes(labelled.read_bytes()[:-3_000])
    with pytest.raises(AskewError, match="cut off"):
        askew.read(labelled)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(AskewError, match=r"askew\[readstat\]"):
        askew.read(labelled)
