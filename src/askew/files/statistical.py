"""Read Stata, SPSS and SAS files, with their value labels and declared missing codes."""

import io
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from askew import wording
from askew.errors import imported
from askew.files import numbers
from askew.files.opening import Content
from askew.files.source import Log, Source
from askew.reading import Options

# Codes are read as their labels where these cover so much of the rows, and of the distinct values. With less, they
# only remark on a quantity, as "90 or older" does, or name the ends of a scale.
LABELLED_ROWS, LABELLED_VALUES = 0.9, 0.5


def read(content: Content, reader: str, options: Options, log: Log) -> Source:
    """`reader` names the function of pyreadstat that reads the format."""
    pyreadstat = imported("pyreadstat", f"Reading {log.name}", "readstat")
    log.format = "statistical"
    settings = {"encoding": options.encoding} if options.encoding and reader != "read_por" else {}

    def load(**more: Any) -> Any:
        file = str(content.path) if content.path else io.BytesIO(content.data[:])
        return getattr(pyreadstat, reader)(file, output_format="polars", **settings, **more)

    try:
        frame, facts = load()
        declared = load(metadataonly=True, user_missing=True)[1].missing_ranges if reader == "read_sav" else {}
        labels = facts.variable_value_labels
        if reader == "read_sas7bdat" and (catalog := _catalog(Path(log.path))):
            formats = pyreadstat.read_sas7bcat(str(catalog), output_format="dict", **settings)[1].value_labels
            labels = {name: formats[used] for name, used in facts.variable_to_label.items() if used in formats}
            log.notes.append(f"The value labels come from {catalog.name}.")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
        raise log.error(
            f"it cannot be read ({error}). It is cut off or damaged, or needs its encoding (--encoding)."
        ) from None
    log.check_width(frame.width)
    columns = {column.name: _plain(column.alias(""), facts.readstat_variable_types[column.name]) for column in frame}
    labelled = {name: text for name in labels if (text := _labelled(columns[name], labels[name])) is not None}
    if labelled:
        log.notes.append(f"Read as their value labels: {wording.listed(labelled)}.")
    if declared:
        codes = (f"{name} ({', '.join(map(_span, spans))})" for name, spans in declared.items())
        log.notes.append(f"Read as missing, as the file declares: {wording.listed(codes)}.")
    return Source(pl.DataFrame(columns | labelled), log)


def _catalog(path: Path) -> Path | None:
    """SAS keeps value labels in a file of their own."""
    beside = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    return next((file for file in beside if file.is_file()), None)


def _plain(column: pl.Series, stored_as: str) -> pl.Series:
    """These packages write missing text as blanks, and SPSS and SAS store every number as a float."""
    if column.dtype == pl.String:
        return column.replace("", None)
    if stored_as == "float" and column.dtype.is_float():
        # Stata's default type has 32 bits, and its 5.1 arrives as 5.099999904632568.
        column = column.cast(pl.Float32).cast(pl.String).cast(pl.Float64)
    return numbers.narrowed(column.fill_nan(None)) if column.dtype.is_float() else column


def _labelled(column: pl.Series, labels: Mapping[Any, str]) -> pl.Series | None:
    """The labels in place of the codes, if the column is one of codes. A code with no label is kept, as text."""
    if not (column.dtype.is_numeric() or column.dtype == pl.String):
        return None
    uses = dict(column.drop_nulls().alias("code").value_counts().iter_rows())
    named = [code for code in uses if labels.get(code)]
    is_covered = sum(uses[code] for code in named) >= LABELLED_ROWS * column.count()
    if not (named and is_covered and len(named) >= LABELLED_VALUES * len(uses)):
        return None
    texts, sharing = {code: _code(code) for code in uses}, Counter(labels.values())
    for code in named:
        texts[code] = labels[code] if sharing[labels[code]] == 1 else f"{labels[code]} ({texts[code]})"
    return column.replace_strict(texts, default=None, return_dtype=pl.String)


def _code(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:.15g}"


def _span(ends: Mapping[str, float | str]) -> str:
    return " to ".join(dict.fromkeys([_code(ends["lo"]), _code(ends["hi"])]))
