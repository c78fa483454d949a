"""Write a cleaned copy of a file with its log, and rebuild the original from the two."""

import io
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from askew.arrays import Ints
from askew.errors import AskewError
from askew.files import opening, writing
from askew.files.patching import Patch, Records, Text
from askew.files.reader import read_source
from askew.files.source import Log, Options, Source
from askew.handling import cleaning
from askew.handling.plan import Plan
from askew.methods.outcome import Outcome
from askew.table.editing import with_columns

_LOG = {
    **dict.fromkeys(("row", "line"), pl.Int64()),
    **dict.fromkeys(("column", "action", "old", "new", "cause", "reason", "original"), pl.String()),
    **dict.fromkeys(("offset", "length"), pl.Int64()),
}
_WRITERS = {"parquet": "write_parquet", "arrow": "write_ipc", "arrow stream": "write_ipc_stream", "json": "write_json"}


def log_path(cleaned: Path) -> Path:
    return cleaned.with_name(cleaned.name + ".changes.csv")


def write(pieces: Iterable[tuple[Outcome, Plan]], output: Path) -> list[str]:
    """Copy one file, which may come in pieces. It and its log both appear, or neither.

    Returns notes on what could not be kept.
    """
    notes, offset, first_row = list[str](), 0, 0
    with writing.whole(output) as file, writing.whole(log_path(output)) as log_file, ExitStack() as stack:
        spool: Path | None = None
        for outcome, plan in pieces:
            source = outcome.dataset.source
            assert source is not None
            entries = _entries(plan, source)
            if source.log.format in ("text", "json lines"):
                log, size = _write_text(outcome, plan, entries, file)
            elif source.span:
                spool = spool or Path(stack.enter_context(TemporaryDirectory(".part", ".", output.parent)))
                cleaning.apply(outcome, plan).write_ipc(spool / f"{first_row:020}", compression="lz4")
                log, size = _with_originals(outcome, plan, entries), 0
            else:
                notes += _write_table(outcome, plan, file)
                log, size = _with_originals(outcome, plan, entries), 0
            log = log.with_columns(pl.col("row") + first_row, pl.col("offset") + offset)
            writing.inert(log).write_csv(log_file, include_header=not first_row)
            offset, first_row = offset + size, first_row + outcome.dataset.rows
        if spool:
            pl.scan_ipc(sorted(spool.iterdir()), glob=False).sink_parquet(file)
        file.flush()
    return notes


def _entries(plan: Plan, source: Source) -> list[dict[str, Any]]:
    def text(value: float | str | None) -> str | None:
        return f"{value:.15g}" if isinstance(value, float) else value

    return [
        change._asdict()
        | {"line": None if source.lines is None else int(source.lines[change.row])}
        | {"old": text(change.old), "new": text(change.new)}
        for change in plan.changes
    ]


def _flag_rows(outcome: Outcome, plan: Plan) -> list[tuple[Ints, pl.DataFrame]]:
    """What is added to some lines: the names of the flag columns to the header, and their values to the rows."""
    columns, source = cleaning.flag_columns(outcome, plan), outcome.dataset.source
    if not columns or source is None or source.lines is None:
        return []
    kept = np.delete(np.arange(len(source.lines)), plan.dropped)
    values = with_columns(pl.DataFrame(), columns)[kept].with_columns(pl.col(pl.Float64).round_sig_figs(5))
    names = [(np.array([source.log.header_line]), pl.DataFrame({name: [name] for name in columns}))]
    has_header = source.log.header_line and not (source.span and source.span[0])
    return [*(names if has_header else []), (source.lines[kept], values)]


def _write_text(
    outcome: Outcome, plan: Plan, entries: list[dict[str, Any]], file: BinaryIO
) -> tuple[pl.DataFrame, int]:
    """Returns the log and the size of the copy. Each entry gains the text that it replaced, and where its own text lies
    in the copy."""
    source = outcome.dataset.source
    assert source is not None
    log = source.log
    text = Text(log.path, log.encoding, source.span)
    records = Records(text, log)
    for change, entry in zip(plan.changes, entries, strict=True):
        if change.action not in ("flag", "keep"):
            line = entry["line"]
            start, stop, new = (
                records.drop(line) if change.action == "drop" else records.set(line, str(change.column), change.new)
            )
            entry |= {"start": start, "stop": stop, "text": new.decode(), "original": text.data[start:stop].decode()}
    table = pl.DataFrame(entries, _LOG | {"start": pl.Int64(), "stop": pl.Int64(), "text": pl.String()})
    last = next((name for name, at in log.places.items() if at == log.width - 1), None)
    full = source.lines[source.frame[last].is_not_null().to_numpy()] if last and source.lines is not None else []
    for lines, values in _flag_rows(outcome, plan):
        stops, added = records.appended(lines, values, np.isin(lines, full))
        more = pl.DataFrame({"line": lines, "action": "add flags", "start": stops, "stop": stops, "text": added})
        table = pl.concat([table, more], how="diagonal")
    length = pl.col("text").str.len_bytes().cast(pl.Int64)
    growth = length - (pl.col("stop") - pl.col("start"))
    table = table.sort("start", maintain_order=True).with_columns(
        length=length, offset=pl.col("start") + growth.cum_sum() - growth
    )
    try:
        text.write(table.drop_nulls("start").select("start", "stop", pl.col("text").cast(pl.Binary)).iter_rows(), file)
    except UnicodeError:
        raise log.error(
            f"a new value cannot be written in its encoding, {log.encoding}. Save it as UTF-8 first."
        ) from None
    return table.select(list(_LOG)), len(text.data) + table.select(growth.sum()).item()


def _with_originals(outcome: Outcome, plan: Plan, entries: list[dict[str, Any]]) -> pl.DataFrame:
    """Each entry of the log gains its whole original row, as JSON."""
    source = outcome.dataset.source
    assert source is not None
    for entry, row in zip(
        entries, source.frame[[entry["row"] for entry in entries]].write_ndjson().split("\n"), strict=False
    ):
        entry["original"] = row
    added = cleaning.flag_columns(outcome, plan) if not (source.span and source.span[0]) else {}
    return pl.DataFrame([*entries, *({"column": name, "action": "add flags"} for name in added)], _LOG)


def _write_table(outcome: Outcome, plan: Plan, file: BinaryIO) -> list[str]:
    source, notes = outcome.dataset.source, []
    assert source is not None
    if source.log.format == "workbook":
        from askew.files import workbooks

        assert source.lines is not None
        book = workbooks.open_copy(
            opening.open_file(source.log.path)[0].data[:], source.log, source.lines, bool(len(plan.dropped))
        )
        if not isinstance(book, str):
            parts = _flag_rows(outcome, plan)
            added = {
                line: row for lines, values in parts for line, row in zip(lines.tolist(), values.rows(), strict=True)
            }
            cells = [
                (int(source.lines[row]), name, new) for name, some in plan.edits.items() for row, new in some.items()
            ]
            workbooks.edit(book, source.log, cells, source.lines[plan.dropped].tolist(), added)
            book.save(file)
            return []
        notes = [f"The output is an xlsx of the table alone, with values only, because {book}."]
    _save(cleaning.apply(outcome, plan), source.log, file)
    return notes


def _save(frame: pl.DataFrame, log: Log, file: BinaryIO) -> None:
    if log.format == "workbook":
        from askew.files import workbooks

        workbooks.write_table(frame, log.sheet, file)
    else:
        getattr(frame, _WRITERS[log.format])(file)


def restore(cleaned: Path, output: Path, options: Options) -> None:
    source = read_source(cleaned, options)
    try:
        entries = pl.read_csv(log_path(cleaned).read_bytes(), schema=_LOG).with_columns(
            pl.col(pl.String).str.strip_prefix("'")
        )
    except (OSError, pl.exceptions.PolarsError):
        raise AskewError(
            f"Cannot read the log {log_path(cleaned)}. It must lie beside the cleaned file, unchanged."
        ) from None
    with writing.whole(output) as file:
        if source.log.format in ("text", "json lines"):
            changed = (
                entries.drop_nulls("offset")
                .sort("offset", "line", maintain_order=True)
                .select("offset", "length", "original")
            )
            patches = (
                Patch(start, start + length, (original or "").encode()) for start, length, original in changed.rows()
            )
            Text(str(cleaned), source.log.encoding).write(patches, file)
        else:
            _save(_restored(source.frame, entries), source.log, file)


def _restored(frame: pl.DataFrame, entries: pl.DataFrame) -> pl.DataFrame:
    frame = frame.drop(entries.filter(action="add flags")["column"].to_list(), strict=False)
    touched = entries.drop_nulls("row").unique("row", maintain_order=True)
    if touched.is_empty():
        return frame
    # What is left of a column may be all whole numbers where the original was not.
    records = io.BytesIO("\n".join(touched["original"]).encode())
    wider = {
        name for name, dtype in pl.read_ndjson(records, infer_schema_length=None).schema.items() if dtype.is_float()
    }
    frame = frame.cast(
        {name: pl.Float64 for name, dtype in frame.schema.items() if name in wider and dtype.is_integer()}
    )
    originals = pl.read_ndjson(io.BytesIO(records.getvalue()), schema=frame.schema)
    dropped = entries.filter(action="drop")["row"].to_numpy()
    source = np.full(len(frame) + len(dropped), -1)
    source[np.delete(np.arange(len(source)), dropped)] = np.arange(len(frame))
    source[touched["row"].to_numpy()] = len(frame) + np.arange(len(touched))
    return pl.concat([frame, originals])[source]
