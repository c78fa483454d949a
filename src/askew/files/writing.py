"""Write files whole or not at all, and keep askew's own text from running as a formula."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from askew.errors import AskewError

TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".parquet")


def check_output(path: str | os.PathLike[str], *inputs: str | os.PathLike[str] | None) -> Path:
    """Refuse, before any work is done, a path that cannot be written or that is one of the inputs."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise AskewError(f"{target} is a folder. Give a file name for the output.")
    if not target.parent.is_dir():
        raise AskewError(f"There is no folder {target.parent} to write {target.name} in. Create it first.")
    for source in inputs:
        if source is not None and target.exists() and Path(source).exists() and target.samefile(source):
            raise AskewError(f"{target} is the input, and askew never changes its input. Give another name.")
    return target


@contextmanager
def whole(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch file that takes the place of `path` once the block has finished writing it."""
    target = check_output(path).resolve()
    scratch = target.with_name(f".{secrets.token_hex(6)}.part")
    try:
        scratch.touch(target.stat().st_mode & 0o777 if target.exists() else 0o666, exist_ok=False)
        yield scratch
        scratch.replace(target)
    except OSError as error:
        raise AskewError(f"Cannot write {path}: {error.strerror or error}. Nothing was changed.") from error
    finally:
        scratch.unlink(missing_ok=True)


def check_table_suffix(path: Path) -> None:
    if path.suffix.lower() not in TABLE_SUFFIXES:
        raise AskewError(f"Cannot tell what format {path.name} should have. End it in {', '.join(TABLE_SUFFIXES)}.")


def write_table(frame: pl.DataFrame, path: Path) -> None:
    """Write a table that askew made, in the format that the suffix names."""
    check_table_suffix(path)
    with whole(path) as scratch:
        match path.suffix.lower():
            case ".parquet":
                frame.write_parquet(scratch)
            case ".json":
                frame.write_json(scratch)
            case suffix:
                inert = pl.col(pl.String).str.replace(r"^(\s*[=+\-@]|[\t\r'])", "'$1")
                frame.with_columns(inert).write_csv(scratch, separator="\t" if suffix == ".tsv" else ",")
