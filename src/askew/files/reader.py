"""Read a CSV or Parquet file."""

import os
from pathlib import Path

import numpy as np
import polars as pl

from askew.errors import AskewError
from askew.files.source import Source


def read_source(path: str | os.PathLike[str]) -> Source:
    file = Path(path)
    if not file.is_file():
        raise AskewError(f"There is no file {file}. Check the path.")
    try:
        if file.suffix == ".parquet":
            return Source(pl.read_parquet(file, glob=False), file.name)
        frame = pl.read_csv(file, infer_schema_length=None, null_values=["NA"], glob=False)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise AskewError(
            f"Cannot read {file.name}: {str(error).splitlines()[0]}. Save it as CSV or Parquet."
        ) from error
    return Source(frame, file.name, np.arange(len(frame)) + 2)
