"""Read Parquet and Arrow files, whose columns come with their types."""

import io

import polars as pl

from askew.files.opening import Content
from askew.files.source import Log, Source


def read(content: Content, log: Log) -> Source:
    magic = content.data[:8]
    if magic.startswith(b"PAR1"):
        frame = pl.read_parquet(content.for_polars, glob=False)
    else:
        frame = (pl.read_ipc if magic.startswith(b"ARROW1") else pl.read_ipc_stream)(io.BytesIO(content.data[:]))
    log.check_width(frame.width)
    log.format = {b"PAR1": "parquet", b"ARRO": "arrow"}.get(magic[:4], "arrow stream")
    return Source(frame, log)
