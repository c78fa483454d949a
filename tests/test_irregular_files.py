"""Valid files with a few irregular cells or rows: what is an error in them, what is not, and what a copy keeps."""

import io
import json
import os
import zipfile
from datetime import date, datetime, time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

import askew
from askew.files import panics, pieces, sizes

pytestmark = pytest.mark.filterwarnings("ignore::askew.AskewWarning")
ROWS = 120
MALFORMED = ["2o018-01-05", "08//01/2019", "2024-02-30", "2023-0105", "2023-01-05 25:00"]
MEANT = ["pending", "2023", "2023-Q1", "2022-2023", "by 2023-01-05", "2023-01-??", "0000-00-00", "2023-01-05 (est)"]
WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
    "parquet": lambda table, path: table.to_parquet(path, index=False),
}
READERS = {"csv": pd.read_csv, "xlsx": pd.read_excel, "parquet": pd.read_parquet}


def weights():
    return np.random.default_rng(0).uniform(45, 55, ROWS).round(1)


def dated(odd):
    days = [str(date(2023, 1, 1) + timedelta(row)) for row in range(ROWS)]
    days[10 : 10 + len(odd)] = odd
    return pd.DataFrame({"day": days, "kg": weights()})


@pytest.mark.parametrize("suffix", WRITERS)
def test_malformed_dates_are_errors_and_other_text_is_kept(tmp_path, suffix):
    table, path, copy = dated(MALFORMED + MEANT), tmp_path / f"t.{suffix}", tmp_path / f"c.{suffix}"
    WRITERS[suffix](table, path)
    found = askew.scan(path).findings
    assert (sorted(found["text"]), set(found["cause"])) == (sorted(MALFORMED), {"entry"})
    for action, blanked in (("repair", []), ("replace", []), ("blank", MALFORMED)):
        askew.clean(path, action, output=copy)
        assert READERS[suffix](copy).day.fillna("").tolist() == ["" if day in blanked else day for day in table.day]


def test_a_malformed_time_of_a_series_is_reported():
    result = askew.scan(dated(["2023-01-32"]), time="day")
    assert result.findings.text.tolist() == ["2023-01-32"]
    assert "malformed date" in str(result)


def test_dates_in_the_text_of_parquet_are_judged_whole_or_streamed(tmp_path, monkeypatch):
    table, path = dated(["2032-01-11"]), tmp_path / "t.parquet"
    table.to_parquet(path)
    assert askew.read(path)["day"].to_list() == table.day.tolist()
    assert askew.scan(path).findings["reason"].to_list() == askew.scan(table).findings.reason.tolist()
    monkeypatch.setattr(sizes, "STREAM_FROM", 10)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 400)
    assert askew.scan(path).findings["row"].to_list() == [10]


@pytest.mark.parametrize("last", ["2024-02-29 24:00:00", "2024-02-29T24:00"])
def test_the_end_of_a_day(tmp_path, last):
    (path := tmp_path / "t.csv").write_text(f"at,kwh\n2024-02-29 23:00:00,1\n{last},2\n")
    assert askew.read(path)["at"].to_list() == [datetime(2024, 2, 29, 23), datetime(2024, 3, 1)]


def test_numbers_with_remarks_are_no_errors():
    meant = ["12 (est)", "5*", "50 approx", "2 x 25", "1 1/2", "3/4"]
    cells = [*meant, "50/3", *map(str, weights())]
    assert askew.scan(pd.DataFrame({"kg": cells})).findings.text.tolist() == ["50/3"]


def test_tagged_rows_under_the_header_are_data(tmp_path):
    (path := tmp_path / "t.csv").write_text("# export\norder,n\n#1001,1\n#1002,2\nweb-3,3\n#1004,4\n")
    assert askew.read(path)["order"].to_list() == ["#1001", "#1002", "web-3", "#1004"]


def test_signed_gaps_and_newer_sheet_errors(tmp_path):
    (path := tmp_path / "t.csv").write_text("car,gap\na,+0:03.1\nb,-0:05.2\nc,#SPILL!\nd,+1:00.5\n")
    result = askew.scan(path)
    assert askew.read(path)["gap"].to_list() == [3.1, -5.2, None, 60.5]
    assert "#SPILL!" not in str(result)


@pytest.mark.parametrize("format", ["mm:ss.0", "mm:ss", "m:ss.000"])
def test_a_stopwatch_format_holds_durations(tmp_path, format):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    book.active.append(["lap", "at"])
    for lap in (time(0, 1, 35, 200_000), time(0, 0, 59)):
        book.active.append([lap, datetime(2024, 5, 1, 9)])
        for cell in book.active[book.active.max_row]:
            cell.number_format = format
    book.save(path)
    assert askew.read(path).rows() == [(95.2, datetime(2024, 5, 1, 9)), (59, datetime(2024, 5, 1, 9))]


def test_a_typed_bound_stays_one_in_a_sheet(tmp_path):
    path, review, copy = tmp_path / "t.xlsx", tmp_path / "review.csv", tmp_path / "c.xlsx"
    dated([]).to_excel(path, index=False)
    review.write_text("row,column,action,value\n0,kg,fix,<5\n1,kg,fix,3+\n2,kg,fix,4.50\n")
    askew.clean(path, output=copy, decisions=review)
    assert [cell.value for cell in openpyxl.load_workbook(copy).active["B"][1:4]] == ["<5", "3+", 4.5]


@pytest.mark.parametrize("is_array", [False, True])
def test_irregular_json_is_read_and_kept(tmp_path, is_array):
    def text():
        return json.dumps(records) if is_array else "\n".join(map(json.dumps, records))

    records = [{"": kg, "more": [{"a": 1}, [2], "s"][row % 3]} for row, kg in enumerate(weights().tolist())]
    records[3][""], records[4][""] = float("nan"), 9_000.5
    (path := tmp_path / "t.json").write_text(text())
    askew.clean(path, "blank", output=tmp_path / "c.json")
    records[4][""] = None
    assert (tmp_path / "c.json").read_text() == text()


@pytest.mark.parametrize(
    ("name", "write", "read"),
    [("t.parquet", pq.write_table, pq.read_table), ("t.arrow", feather.write_feather, feather.read_table)],
)
def test_a_zipped_typed_file_is_zipped_again(tmp_path, name, write, read):
    def unzipped(path):
        with zipfile.ZipFile(path) as archive:
            assert archive.read("README") == b"Weights"
            return read(io.BytesIO(archive.read(name)))

    table, path = pa.table({"kg": [*weights(), 9_000.5]}), tmp_path / "t.zip"
    write(table, data := io.BytesIO())
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(name, data.getvalue())
        archive.writestr("README", "Weights")
    askew.clean(path, "drop", output=tmp_path / "c.zip")
    askew.restore(tmp_path / "c.zip", tmp_path / "r.zip")
    assert unzipped(tmp_path / "c.zip").equals(table[:ROWS])
    assert unzipped(tmp_path / "r.zip").equals(table)


def test_damaged_parquet_prints_nothing_of_its_own(tmp_path, capfd):
    pq.write_table(pa.table({"n": np.arange(200) % 9}), data := io.BytesIO(), compression="none")
    whole, refused = data.getvalue(), 0
    for at in range(5, 330):
        (path := tmp_path / "t.parquet").write_bytes(whole[:at] + b"\x7f" + whole[at + 1 :])
        try:
            askew.read(path)
        except askew.AskewError:
            refused += 1
    assert refused
    assert capfd.readouterr().err == ""


def test_a_copy_replaces_an_earlier_one_with_an_offset_zone(tmp_path):
    path, copy = tmp_path / "t.parquet", tmp_path / "c.parquet"
    pd.DataFrame({"at": pd.date_range("2024", periods=ROWS, tz="+05:45"), "kg": weights()}).to_parquet(path)
    for action in ("keep", "flag"):
        askew.clean(path, action, output=copy)
    assert "is_outlier" in pq.read_schema(copy).names


@pytest.mark.parametrize("is_text", [False, True])
def test_a_stored_index_of_dates_is_not_judged(tmp_path, is_text):
    table = dated(["1900-01-01", "2023-02-30" if is_text else "2032-01-12"]).set_index("day")
    table.index = table.index if is_text else pd.to_datetime(table.index)
    table.to_parquet(path := tmp_path / "t.parquet")
    assert askew.scan(path).findings.is_empty()


def test_other_output_is_passed_on(capfd):
    with panics.unreported():
        os.write(2, b"Reading...\n")
    assert capfd.readouterr().err == "Reading...\n"
