"""The promise: a copy differs from its input only where its log says, and restore gives the input back."""

import csv
import io
import json
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import askew
from askew.cleaning import copies
from askew.files import reader, respelling, text_copies
from askew.files.source import Recipe

pytestmark = pytest.mark.filterwarnings("ignore::askew.AskewWarning")
FLAGS = ["is_outlier", "outlier_score", "outlier_reason"]
WORDS = st.text("ab\xe9 ,;|\t\"'\n#={}[]:\\", max_size=8).map(lambda text: f"x{text}y")
ACTIONS = st.sampled_from(["drop", "clip", "blank", "replace", "repair", "flag", "keep"])


@st.composite
def tables(draw):
    """Rows of a note, an amount and a count, with far values in any of them; and the notes that a review retypes."""
    size = draw(st.integers(12, 20))
    rows = [{"note": draw(WORDS), "amount": 10.25 + at % 5, "count": 3 + at % 4} for at in range(size)]
    for at in draw(st.sets(st.sampled_from([0, 1, 5, size - 2, size - 1]), max_size=3)):
        rows[at] |= draw(st.sampled_from([{"amount": 7_000.5}, {"count": -400}, {"amount": -90.5, "count": 812}]))
    return rows, draw(st.dictionaries(st.integers(0, size - 1), WORDS | st.sampled_from(["007", "-1.10"]), max_size=2))


def cleaned_and_restored(data, suffix, action, fixes, **reading):
    """The bytes of the copy, and the lines of its log."""
    with TemporaryDirectory() as folder:
        source, copy, back, review = (Path(folder, name + suffix) for name in ("in", "out", "back", "review"))
        source.write_bytes(data)
        with review.open("w", newline="", encoding="utf-8-sig") as file:
            lines = ([row, "note", "fix", text] for row, text in fixes.items())
            csv.writer(file).writerows([["row", "column", "action", "value"], *lines])
        done = askew.clean(source, action, "iqr", output=copy, decisions=review, columns=["amount", "count"], **reading)
        askew.restore(copy, back)
        assert back.read_bytes() == source.read_bytes() == data
        with Path(done.log).open(newline="", encoding="utf-8") as file:
            return copy.read_bytes(), [line for line in csv.DictReader(file) if line["row"]]


def assert_differs_as_logged(before, after, log, fixes, number):
    wanted = {at: dict(row) for at, row in enumerate(before)}
    for line in log:
        row, name, new = int(line["row"]), line["column"], line["new"].removeprefix("'")
        if line["action"] == "drop":
            del wanted[row]
        elif line["action"] != "flag":
            assert name == "note" or number(before[row][name]) == float(line["old"].removeprefix("'"))
            wanted[row][name] = new if name == "note" else float(new) if new else None
    assert all(wanted[row]["note"] == text for row, text in fixes.items())
    assert len(after) == len(wanted)
    for (at, row), found in zip(wanted.items(), after, strict=True):
        assert list(found) in (list(row), [*row, *FLAGS])
        for name, value in row.items():
            is_new_number = name != "note" and value != before[at][name]
            assert (number(found[name]) if is_new_number else found[name]) == value


@given(
    tables(),
    ACTIONS,
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.permutations(["note", "amount", "count"]),
    st.booleans(),
)
def test_delimited_text(table, action, separator, encoding, quoting, end, names, is_ended):
    rows, fixes = table
    text, decimal = io.StringIO(), "," if separator == ";" else "."
    # The csv module quotes only the line end that it writes itself.
    quoting = csv.QUOTE_ALL if end == "\r" else quoting
    writer = csv.DictWriter(text, names, delimiter=separator, quoting=quoting, lineterminator=end)
    writer.writeheader()
    writer.writerows(row | {"amount": str(row["amount"]).replace(".", decimal)} for row in rows)
    data = text.getvalue().removesuffix("" if is_ended else end).encode(encoding)
    copy, log = cleaned_and_restored(data, ".csv", action, fixes, separator=separator, encoding=encoding, header_row=1)
    before, after = (
        list(csv.DictReader(io.StringIO(one.decode(encoding), newline=""), delimiter=separator)) for one in (data, copy)
    )
    assert_differs_as_logged(before, after, log, fixes, lambda cell: float(cell.replace(",", ".")) if cell else None)


@given(tables(), ACTIONS, st.booleans(), st.booleans(), st.sampled_from([None, 2]), st.sampled_from(["\n", "\r\n"]))
def test_json(table, action, is_array, is_ascii, indent, end):
    rows, fixes = table
    rows = [{"tax": {"amount": 1.5, "parts": [{"count": 2}]}, "say": '"amount": 1}', **row} for row in rows]
    if is_array:
        text = json.dumps(rows, ensure_ascii=is_ascii, indent=indent).replace("\n", end)
    else:
        text = end.join(json.dumps(row, ensure_ascii=is_ascii, separators=(",", " : ")) for row in rows)
    copy, log = cleaned_and_restored(text.encode(), ".json", action, fixes)
    after = json.loads(copy) if is_array else list(map(json.loads, copy.splitlines()))
    assert_differs_as_logged(rows, after, log, fixes, lambda cell: cell)


@pytest.fixture
def here(tmp_path, monkeypatch, orders):
    monkeypatch.chdir(tmp_path)
    shutil.copyfile(orders, "in.csv")
    return tmp_path


def reviewed(text, review, name="a.csv"):
    Path(name).write_text(text)
    Path("review.csv").write_text(review)
    askew.clean(name, output="o" + name, decisions="review.csv")
    askew.restore("o" + name, "back" + name)
    assert Path("back" + name).read_text() == text
    return Path("o" + name).read_text()


@pytest.mark.parametrize("action", ["keep", "repair", "clip", {"natural": "drop"}])
def test_text_among_numbers_stays(here, action):
    Path("a.csv").write_text(text := "k,v\n" + "".join(f"a,{'refused' if n == 4 else n % 7}\n" for n in range(40)))
    assert askew.clean("a.csv", action, output="o.csv").counts == {}
    assert Path("o.csv").read_text() == text
    assert askew.clean("a.csv", "blank", output="o.csv").counts == {"blank": 1}


@pytest.mark.parametrize("action", ["keep", {"natural": "drop"}])
def test_keep_changes_nothing(action):
    values = [17.0, 60, 65, 70, 75, 80, -999, float("inf")]
    assert askew.scan(pl.Series(values), limits={"value": (30, 250)}).clean(action).to_list() == values


@pytest.mark.parametrize(
    ("column", "typed", "wanted"),
    [
        *[("code", text, text) for text in ("1.10", "007", "NA", "+49 170", "'tis")],
        *[("kg", text, text) for text in ("1,10", "007", "NA", "<0,5", "1.234,50")],
        ("kg", "1.10", "1,10"),
        ("kg", "1.234", "1,234"),
        ("day", "2024-02-30", "2024-02-30"),
    ],
)
def test_a_reviews_value_is_written_as_typed(here, column, typed, wanted):
    text = "code;kg;day\n" + "".join(f"A{n};{n},5;2024-01-1{n}\n" for n in range(9))
    cells = {"code": "A3", "kg": "3,5", "day": "2024-01-13"}
    copy = reviewed(text, f'row,column,action,value\n3,{column},fix,"{typed}"\n')
    assert copy == text.replace(cells[column], wanted)


def test_a_review_fills_cells_that_a_record_lacks(here):
    review = "row,column,action,value\n9,b,fix,2.50\n9,a,fix,1\n"
    rows = "".join(f"r{n},{n},{n}.5\n" for n in range(9))
    assert reviewed(f"k,a,b\n{rows}short\n{rows}", review) == f"k,a,b\n{rows}short,1,2.50\n{rows}"
    rows = "".join(f'{{"a": {n}, "b": {n}.5}}\n' for n in range(9))
    assert reviewed(rows + "{}\n", review, "a.jsonl") == rows + '{"a": 1, "b": 2.50}\n'


def test_a_review_of_json_keeps_each_type_that_it_can(here):
    line = '{"ok": %s, "v": %s, "code": %s}\n'
    rows = "".join(line % ("true", f"{n}.5", '"x"') for n in range(9))
    review = "row,column,action,value\n9,ok,fix,false\n9,v,fix,1.10\n9,code,fix,7\n10,v,fix,007\n"
    copy = reviewed(rows + rows[: rows.index("\n") + 1] * 2, review, "a.jsonl")
    assert copy == rows + line % ("false", "1.10", '"7"') + line % ("true", '"007"', '"x"')


def test_flags_line_up_in_ragged_rows(here):
    rows = "".join(f"r{n},{n},{n}.5\n" for n in range(9))
    Path("a.csv").write_text(f'k,a,b\n{rows}"x,y",4\nz,4,4.5,,\n5" pipe,4,4.5\n{rows}')
    askew.clean("a.csv", "flag", output="o.csv")
    assert {row[3] for row in csv.reader(Path("o.csv").read_text().splitlines())} == {"is_outlier", "false"}


@pytest.mark.parametrize(
    ("old", "new", "recipe", "wanted"),
    [
        ("$17,942.00", 1794.2, Recipe("number", affix="$"), "$1,794.2"),
        ("17.942,5 \u20ac", 1794.25, Recipe("number", ",", "\u20ac"), "1.794,25 \u20ac"),
        ("1,23,45,678", 1234567.0, Recipe("number"), "12,34,567"),
        ("(1 200)", -12000.0, Recipe("number"), "(12 000)"),
        ("(120)", 12.0, Recipe("number"), "12"),
        ("480.00 DR", -48.5, Recipe("number"), "48.5 DR"),
        ("480.00 DR", 48.5, Recipe("number"), "48.5 CR"),
        ("28000 g", 2.8, Recipe("number", affix="kg"), "2800 g"),
        ("$700K", 70_000.0, Recipe("number", affix="$", abbreviates=True), "$70K"),
        ("15:35.2", 95.2, Recipe("number", duration="m:ss"), "1:35.2"),
    ],
)
def test_a_new_number_keeps_the_cells_spelling(old, new, recipe, wanted):
    assert respelling.spelt_like([old], [new], recipe) == [wanted]


@pytest.mark.parametrize("action", ["repair", "drop"])
def test_a_cell_that_is_not_the_one_judged_is_never_patched(here, monkeypatch, action):
    def a_line_out(*arguments):
        source = read(*arguments)
        return replace(source, lines=source.lines - 1)

    read = reader.read_source
    monkeypatch.setattr(reader, "read_source", a_line_out)
    with pytest.raises(askew.AskewError, match="that was judged"):
        askew.clean("in.csv", action, output="o.csv")
    assert [path.name for path in here.iterdir()] == ["in.csv"]


def test_an_input_that_changes_meanwhile_is_refused(here, monkeypatch):
    def append_first(*arguments):
        with Path("in.csv").open("a") as file:
            file.write("\n")
        return write(*arguments)

    write = copies.write
    monkeypatch.setattr(copies, "write", append_first)
    with pytest.raises(askew.AskewError, match="changed while"):
        askew.clean("in.csv", "repair", output="o.csv")
    assert [path.name for path in here.iterdir()] == ["in.csv"]


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [("o.csv", b"356.28", b"356.29", "is not the copy"), ("o.csv.changes.csv", b"3562.8", b"3562.9", "was edited")],
)
def test_restore_refuses_an_edit(here, name, old, new, message):
    askew.clean("in.csv", "repair", output="o.csv")
    Path(name).write_bytes(Path(name).read_bytes().replace(old, new))
    with pytest.raises(askew.AskewError, match=message):
        askew.restore("o.csv", "back.csv")
    assert not Path("back.csv").exists()


def test_restore_refuses_the_log_of_another_run(here):
    askew.clean("in.csv", "repair", output="o.csv")
    shutil.copy(askew.clean("in.csv", "blank", output="other.csv").log, "o.csv.changes.csv")
    with pytest.raises(askew.AskewError, match="another run"):
        askew.restore("o.csv", "back.csv")


def test_restore_checks_what_it_rebuilt(here, monkeypatch):
    askew.clean("in.csv", "repair", output="o.csv")
    restore = text_copies.restore
    monkeypatch.setattr(text_copies, "restore", lambda copy, entries, *rest: restore(copy, entries[:-1], *rest))
    with pytest.raises(askew.AskewError, match="does not rebuild"):
        askew.restore("o.csv", "back.csv")


def test_a_zipped_table_is_copied_as_one(here):
    with zipfile.ZipFile("in.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write("in.csv")
        archive.writestr("__MACOSX/._in.csv", "kept")
    askew.clean("in.zip", "repair", output="o.zip")
    askew.clean("in.csv", "repair", output="o.csv")
    askew.restore("o.zip", "back.zip")
    for packed, plain in (("o.zip", "o.csv"), ("back.zip", "in.csv")):
        with zipfile.ZipFile(packed) as archive:
            assert list(map(archive.read, archive.namelist())) == [Path(plain).read_bytes(), b"kept"]
    with pytest.raises(askew.AskewError, match=r"End it in \.zip"):
        askew.clean("in.zip", "repair", output="o.csv")


def test_a_macro_workbook_keeps_its_suffix(here):
    pd.read_csv("in.csv").to_excel("in.xlsx", index=False)
    Path("in.xlsx").rename("in.xlsm")
    assert askew.clean("in.xlsm", "repair", output="o.xlsm").counts["repair"]
    with pytest.raises(askew.AskewError, match=r"End it in \.xlsm"):
        askew.clean("in.xlsm", "repair", output="o.xlsx")


def test_a_folder_keeps_every_file_and_is_restored(here):
    def files(folder):
        return {path.relative_to(folder): path.is_dir() or path.read_bytes() for path in Path(folder).rglob("*")}

    Path("in/year=2024/none").mkdir(parents=True)
    shutil.copy("in.csv", "in/year=2024/a.csv")
    Path("in/year=2024/b.csv").write_text(Path("in.csv").read_text().partition("\n")[0] + "\n")
    Path("in/_SUCCESS").touch()
    Path("in/README.md").write_text("Orders")
    Path("in").chmod(0o700)
    for _ in range(2):
        shutil.rmtree("out", ignore_errors=True)
        askew.clean("in", "repair", output="out")
    assert files("out").keys() == files("in").keys() and files("out") != files("in")
    assert Path("out").stat().st_mode == Path("out.changes").stat().st_mode == Path("in").stat().st_mode
    askew.restore("out", "back")
    assert files("back") == files("in")
    Path("out/README.md").write_text("Edited")
    with pytest.raises(askew.AskewError, match=r"README\.md in out was"):
        askew.restore("out", "again")


def test_a_parquet_folders_index_follows_its_files(here):
    table, footers = pa.Table.from_pandas(pd.read_csv("in.csv"), preserve_index=False), []
    pq.write_to_dataset(table, "in", ["shipping"], metadata_collector=footers)
    pq.write_metadata(table.drop("shipping").schema, "in/_metadata", footers)
    dropped = askew.clean("in", "drop", output="out").counts["drop"]
    askew.restore("out", "back")
    assert [ds.parquet_dataset(f"{name}/_metadata").to_table().num_rows for name in ("out", "back")] == [
        600 - dropped,
        600,
    ]


@pytest.mark.parametrize("action", ["blank", "clip", "repair", "replace"])
def test_a_bound_keeps_its_text(here, action):
    Path("a.csv").write_text(text := "k,age\n" + "".join(f"a,{'999+' if n == 4 else 20 + n % 7}\n" for n in range(40)))
    askew.clean("a.csv", action, "iqr", output="o.csv")
    assert Path("o.csv").read_text() == text


def test_outputs_are_no_more_readable_than_their_input(here, command):
    Path("in.csv").chmod(0o400)
    askew.clean("in.csv", "repair", output="o.csv")
    askew.restore("o.csv", "back.csv")
    askew.fit("in.csv", "iqr").save("b.askew")
    assert (
        command("scan", "in.csv", "-m", "iqr", "-o", "f.csv", "--report", "r.html", "--plot", "p.png").returncode == 0
    )
    assert [path.stat().st_mode & 0o777 for path in here.iterdir() if path.name != "in.csv"] == [0o600] * 7


@pytest.mark.parametrize("name", ["work.csv", "work.xlsx", "locked.csv"])
def test_no_output_replaces_decisions_or_a_read_only_file(here, name):
    work = pd.DataFrame({"row": [4, 5], "action": [None, "keep"]})
    work.to_csv("work.csv", sep=";", encoding="utf-16")
    work.to_excel("work.xlsx")
    Path("locked.csv").touch(0o444)
    askew.clean("in.csv", "repair", output="o.csv")
    before = Path(name).read_bytes()
    for write in (
        lambda: askew.clean("in.csv", "drop", output=name),
        lambda: askew.restore("o.csv", name),
        lambda: askew.fit("in.csv", "iqr").save(name),
    ):
        with pytest.raises(askew.AskewError, match=r"holds decisions|read-only"):
            write()
    assert Path(name).read_bytes() == before


@pytest.fixture(scope="module")
def findings(command, orders, tmp_path_factory):
    path = tmp_path_factory.mktemp("review") / "findings.csv"
    command("scan", orders, "-m", "iqr", "--k", "4", "-c", "total,weight_kg", "--limits", "total=0:", "-o", path)
    return pd.read_csv(path).assign(action="clip")


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("review.csv", pd.DataFrame.to_csv),
        ("review.csv", lambda table, name: table.to_csv(name, sep=";", decimal=",", encoding="utf-8-sig")),
        ("review.xlsx", pd.DataFrame.to_excel),
        ("review.parquet", pd.DataFrame.to_parquet),
        ("review.json", lambda table, name: table.to_json(name, orient="records")),
    ],
)
def test_a_review_brings_its_scans_options(here, findings, name, save):
    save(findings, name)
    askew.clean("in.csv", output="o.csv", decisions=name)
    options = {"columns": ["weight_kg", "total"], "limits": {"total": (0, None)}, "encoding": "utf8"}
    askew.clean("in.csv", "clip", askew.IQR(k=4), output="wanted.csv", **options)
    askew.clean("in.csv", None, askew.IQR(k=4), output="same.csv", decisions=name, **options)
    assert Path("o.csv").read_text() == Path("wanted.csv").read_text() == Path("same.csv").read_text()
    assert Path("o.csv").read_text() != Path("in.csv").read_text()


@pytest.mark.parametrize(
    "option", [{"method": "auto"}, {"method": askew.IQR()}, {"columns": "total"}, {"header_row": 2}, {"top": 3}]
)
def test_options_that_contradict_a_review_are_refused(here, findings, option):
    findings.to_csv("review.csv")
    with pytest.raises(askew.AskewError, match="the review sets it"):
        askew.clean("in.csv", output="o.csv", decisions="review.csv", **option)


def test_a_review_lands_on_its_own_sheet(here, command):
    table = pd.read_csv("in.csv")
    with pd.ExcelWriter("in.xlsx") as book:
        table[::-1].to_excel(book, sheet_name="Jan", index=False)
        table.to_excel(book, sheet_name="Feb", index=False)
    command("scan", "in.xlsx", "--sheet", "2", "-o", "review.csv")
    review = pd.read_csv("review.csv").query("row == 40").assign(action="fix", new_value=1.5)
    review.to_csv("review.csv")
    askew.clean("in.xlsx", output="o.xlsx", decisions="review.csv", sheet="Feb")
    assert askew.read("o.xlsx", sheet="Feb")["total"][40] == 1.5
    with pytest.raises(askew.AskewError, match="sheet = Feb"):
        askew.clean("in.xlsx", output="o.xlsx", decisions="review.csv", sheet=1)
    review.drop(columns="scan").to_csv("first.csv")
    with pytest.raises(askew.AskewError, match="another sheet"):
        askew.clean("in.xlsx", output="o.xlsx", decisions="first.csv")


def test_a_checks_review_takes_its_values_from_the_baseline(here, command):
    askew.fit("in.csv").save("b.askew")
    lines = Path("in.csv").read_text().splitlines(keepends=True)
    Path("new.csv").write_text(lines[0].replace("total", "Total") + "".join(lines[40:43]))
    command("check", "b.askew", "new.csv", "-o", "review.csv")
    pd.read_csv("review.csv").assign(action="fix").to_csv("review.csv")
    askew.clean("new.csv", output="o.csv", decisions="review.csv")
    assert Path("o.csv").read_text() == Path("new.csv").read_text().replace("3562.8", "356.28")
