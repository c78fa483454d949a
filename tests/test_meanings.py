"""Cells are read as their writer meant them, in files and in dataframes alike."""

import bz2
import io
import zipfile
from datetime import date, timedelta

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import askew
from askew.files import pieces, respelling, sizes
from askew.files.reader import read_source
from askew.reading import Options

pytestmark = pytest.mark.filterwarnings("ignore::askew.AskewWarning")

MEASURED = [f"{value:.2f}" for value in np.random.default_rng(0).normal(20, 2, 200)]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="t.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def streamed(monkeypatch):
    monkeypatch.setattr(sizes, "STREAM_FROM", 0)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 2_000)


def column(cells, name="x"):
    return f"key\t{name}\n" + "".join(f"k\t{cell}\n" for cell in cells)


def sheet(rows):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(buffer)
    return buffer.getvalue()


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["<0.5", "0.7", "> 100", "3+", "~5", "\u22642"], [0.5, 0.7, 100, 3, 5, 2]),
        (["<0.5"] * 90 + ["0.7", "0.9"], [0.5] * 90 + [0.7, 0.9]),
        (["$70K", "$1.2M", "$950", "($1.1k)", "$2bn"], [70_000, 1_200_000, 950, -1_100, 2 * 10**9]),
        (["70K", "1.2M", "3B", "950"], [70_000, 1_200_000, 3 * 10**9, 950]),
        (["300 K", "280 K"], [300, 280]),
        (["3.1 kg", "2800 g", "2.5 KG", "2.9 kg", "3"], [3.1, 2.8, 2.5, 2.9, 3]),
        (["5 m", "7 m", "1.2 km", "30cm"], [5, 7, 1_200, 0.3]),
        (["1 year", "5 years", "10+ years", "< 1 year", "6 months"], [1, 5, 10, 1, 0.5]),
        (["$5", "$6", "7 USD", "€8", "$9"], [5, 6, 7, None, 9]),
        (["4", "10-20", "6", "trace", "7", "8", "9 ± 1", "5"], [4, None, 6, None, 7, 8, None, 5]),
        (["12.50 DR", "1,200.00CR", "$3 Dr"], [-12.5, 1_200, -3]),
        (["12.50", "7.00 CR", "3.25"], [12.5, -7, 3.25]),
        (["1:35.2", "58.3", "1:02:03.5"], [95.2, 58.3, 3_723.5]),
        (["26:30:00", "8:00:00", "0:00:05"], [95_400, 28_800, 5]),
        (["13/06/2015", "42169", "15/06/2015"], [date(2015, 6, day) for day in (13, 14, 15)]),
    ],
)
def test_meaningful_text_is_read_and_is_no_stray(saved, cells, values):
    source = read_source(saved(column(cells)), Options())
    assert source.frame["x"].to_list() == values
    assert not source.log.strays
    assert [respelling.read_cells([cell], source.log.recipes["x"])[0] for cell in cells] == values


@pytest.mark.parametrize(
    "labels",
    [
        ["1Fam"] * 8 + ["2fmCon", "Duplex"],
        ["1. White"] * 7 + ["2. Black", "3. Asian"],
        ["1st", "2nd", "3rd", "4th", "5th", "6th", "7th", "8th", "9th"],
        ["5A", "6A", "7A", "5B"],
        ["2WD", "4WD"],
        ["<=50K", ">50K"],
        ["0", "0", "0", "0", "1", "2-4", "5+"],
        ["3M", "6M", "12M"],
        ["09:30:00", "17:45:10"],
        ["50:50", "70:30", "80:20"],
    ],
    ids=lambda labels: labels[-1],
)
def test_labels_stay_labels(saved, labels):
    assert askew.read(saved(column(labels * 10)))["x"].to_list() == labels * 10


def test_junk_is_a_stray_and_a_recurring_word_is_not(saved):
    cells = [*MEASURED, "x", "x", "x", "12..5", "1O0", "oops", *["refused"] * 5]
    assert read_source(saved(column(cells)), Options()).log.strays[0].texts == cells[200:206]


def test_the_name_of_a_column_gives_its_unit(saved):
    assert askew.read(saved(column(["3.1", "500 g", "2.5"], "weight_kg")))["weight_kg"].to_list() == [3.1, 0.5, 2.5]


def test_bounds_in_the_first_row_are_data_and_in_the_header_names(saved):
    table = askew.read(saved("a,b\n<0.5,<0.1\n" + "0.7,0.3\n0.9,<0.1\n1.5,0.4\n" * 5))
    assert (table.columns, table.row(0)) == (["a", "b"], (0.5, 0.1))
    assert askew.read(saved("Ages\nplace,<18,65+\n" + "here,5,9\n" * 9)).columns == ["place", "<18", "65+"]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("North,,South,\nSales,Cost,Sales,Cost", ["North Sales", "North Cost", "South Sales", "South Cost"]),
        ("A,A,B,B\nlow,high,low,high", ["A low", "A high", "B low", "B high"]),
        ("Title\n\n2023,,2024,\nlow,high,low,high", ["2023 low", "2023 high", "2024 low", "2024 high"]),
        ("Id,Score,,Age\n,Art,Music,", ["Id", "Score Art", "Score Music", "Age"]),
        ("a,b,c,d\nkg,kg,m,m", ["a", "b", "c", "d"]),
    ],
)
def test_a_header_of_two_rows(saved, header, names):
    rows = [[cell or None for cell in line.split(",")] for line in header.split("\n")]
    for content in (header + "\n" + "1,2.5,3.5,4\n" * 12, sheet(rows + [[1, 2.5, 3.5, 4]] * 12)):
        table = askew.read(saved(content))
        assert (table.columns, len(table)) == (names, 12)


def test_text_with_thousands_points_in_a_sheet(saved):
    cells = ["3.424,1", "17.910", "17.915", 1.234, "950,5"]
    assert askew.read(saved(sheet([["x"], *zip(cells)])))["x"].to_list() == [3_424.1, 17_910, 17_915, 1.234, 950.5]


@pytest.mark.usefixtures("streamed")
def test_a_hash_inside_quotes_is_no_comment(saved):
    notes = ['"steps:\n# run it"', '"# one\n# two"', '"ok"', "plain"]
    path = saved("note,v,a,b\n" + "".join(f"{notes[at % 4]},{at % 7}.5,,\n" for at in range(400)))
    assert askew.read(path)["note"].to_list() == [note.strip('"') for note in notes] * 100
    cut = pieces.cut(path, path.name, Options(), 50, 0)
    assert sum(len(piece.read().frame) for piece in cut.pieces) == 400


@pytest.mark.parametrize(
    "cells", [["12 Main Street", "7 High Road", "9 Old Mill Lane"], ["Item 12", "Item 7"], ["Ann Lee", "Bo Ray"]]
)
def test_one_column_of_phrases(saved, cells):
    assert askew.read(saved("\n".join(["name", *cells * 5, ""]))).to_dict(as_series=False) == {"name": cells * 5}


def test_zipped_tables(saved):
    text = "a,b\n1,2\n"
    assert askew.read(saved(zipped({"d/t.csv": text, "README.txt": "Hi", "__MACOSX/._t.csv": "?"}))).rows() == [(1, 2)]
    for content, message in [
        (zipped({"a.csv": text, "b.csv": text}), "several tables: a.csv and b.csv"),
        (zipped({"word/document.xml": "", "word/styles.xml": ""}), "no table"),
        (bz2.compress(text.encode()), "bzip2"),
    ]:
        with pytest.raises(askew.AskewError, match=message):
            askew.read(saved(content))


@pytest.mark.parametrize("in_pieces", [False, True])
@pytest.mark.parametrize(
    "texts",
    [("w\n3.1 kg\n2.5 kg\n", "w\n2800 g\n3100 g\n"), ("w\n$3\n$4\n", "w\n€3\n€4\n")],
)
def test_files_in_different_units_are_not_pooled(saved, request, texts, in_pieces):
    if in_pieces:
        request.getfixturevalue("streamed")
    saved(texts[0], "a.csv")
    with pytest.raises(askew.AskewError, match=r'"w" is in .* in a.csv, and in .* in b.csv'):
        askew.scan(saved(texts[1], "b.csv").parent, "iqr")


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_a_frame_is_typed_as_its_file(saved, make):
    cells = {
        "weight": [f"{cell} kg" for cell in MEASURED],
        "day": [str(date(2024, 1, 1) + timedelta(at % 9)) for at in range(200)],
        "doubt": ["01/02/2024", "03/04/2024"] * 100,
        "group": ["a", "b", "NA", "a"] * 50,
    }
    cells["weight"][3:7] = "x", "2000 kg", "n/a", "19500 g"
    of_file, of_frame = askew.scan(saved(pl.DataFrame(cells).write_csv())), askew.scan(make(cells))
    assert np.array_equal(of_file.score, of_frame.score, equal_nan=True)
    assert np.flatnonzero(of_frame.is_outlier).tolist() == [3, 4]
    before, after = pl.DataFrame(cells), pl.DataFrame(of_frame.clean("clip"))
    assert after.schema == before.schema
    assert after[5:].equals(before[5:])
    assert 20 < float(after["weight"][4].removesuffix(" kg")) < 40


def test_a_bound_in_a_frame_is_never_changed():
    cleaned = askew.scan(pl.DataFrame({"x": [">999", "900", *MEASURED]})).clean("blank")
    assert cleaned["x"][:2].to_list() == [">999", None]


def test_a_mixed_column_keeps_the_type_of_each_cell():
    cells = [float(cell) if at % 2 else cell for at, cell in enumerate(MEASURED)]
    cells[4:6] = "900", 900.0
    cleaned = askew.scan(pd.DataFrame({"x": pd.Series(cells, dtype=object)}), "iqr").clean("clip")["x"]
    assert list(map(type, cleaned)) == list(map(type, cells))
    assert float(cleaned[4]) == pytest.approx(cleaned[5])
    assert cleaned[5] < 40


def test_partitions_and_batches_follow_the_type_of_the_whole():
    dask = pytest.importorskip("dask.dataframe")
    table = pd.DataFrame({"x": [*MEASURED[:190], "900", *["<15"] * 9], "code": ["1.50"] * 9 + ["A", "B"] * 95 + ["A"]})
    whole = askew.scan(table, "iqr")
    assert askew.scan(dask.from_pandas(table, 25), "iqr").count == whole.count
    assert askew.fit(table).check(table[:10]).count == 0


@pytest.mark.parametrize("name", ["*", "^a.*$", "^t$", float("nan")])
def test_odd_names(saved, name):
    cells = [*MEASURED, "900"]
    saved(pd.DataFrame({"a": "k", name: cells}).to_csv(index=False, header=["a", str(name)]), "a.csv")
    path = saved(f"a,{name}\nk,20\nk,21\n", "b.csv")
    lines = saved(pl.DataFrame({str(name): cells, "a": "k"}).write_ndjson(), "c.log")
    frames = [pd.DataFrame({name: cells, "a": "k"}), pl.DataFrame({str(name): cells, "a": "k"})]
    for data in (path.parent, lines, *frames):
        assert np.flatnonzero(askew.scan(data).is_outlier).tolist() == [200]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_groups_by_a_duration(make):
    values = [float(cell) + 100 * (at % 2) for at, cell in enumerate(MEASURED)]
    values[4] = 120.0
    table = make({"x": values, "term": [timedelta(minutes=5), timedelta(days=1)] * 100})
    assert np.flatnonzero(askew.scan(table, "mad", by="term").is_outlier).tolist() == [4]


def test_labels_that_look_like_amounts_lose_no_rows(saved):
    assert len(askew.read(saved("height,acid\n" + "1.45,water\n" * 5 + "0.7,1.5HCl\n" * 10))) == 15


def test_stamps_a_nanosecond_apart_stay_apart(saved):
    assert askew.read(saved(column(f"2024-01-01 10:00:00.00000000{at}" for at in range(5))))["x"].n_unique() == 5


@pytest.mark.parametrize(
    "others",
    [
        ["other"] * 10,
        ["4 or less hours"],
        ["2, 3"],
        ["C540006"],
        ["136A"] * 4,
        ["207a", "229b", "255b"],
        list("ABCDEFGHJ"),
    ],
    ids=lambda others: others[0],
)
def test_phrases_lists_and_codes_among_numbers_are_no_errors(others, tmp_path):
    cells = [str(20 + at % 37) for at in range(3_000)] + others
    pl.DataFrame({"answer": cells, "weight": [70.5 + at % 11 for at in range(len(cells))]}).write_csv(
        tmp_path / "a.csv"
    )
    assert "not a number" not in str(askew.scan(tmp_path / "a.csv"))
