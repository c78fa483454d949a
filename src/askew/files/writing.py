"""Write files whole or not at all, and keep askew's own text from running as a formula."""

import hashlib
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import polars as pl

from askew.errors import AskewError
from askew.files import folders

FORMULA = r"^(\s*[=+\-@]|[\t\r'])"
TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".parquet")


def check_output(path: str | os.PathLike[str], *inputs: str | os.PathLike[str] | None) -> Path:
    """Refuse, before any work is done, a path that cannot be written or that is one of the inputs."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise AskewError(f"{target} is a folder. Give a file name for the output.")
    if not target.parent.is_dir():
        raise AskewError(f"There is no folder {target.parent} to write {target.name} in. Create it first.")
    for source in (file for given in inputs if given is not None and target.exists() for file in folders.files(given)):
        if source.exists() and target.samefile(source):
            raise AskewError(f"{target} is the input, and askew never changes its input. Give another name.")
    return target


@contextmanager
def whole(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block has finished writing it.

    On Linux it has no name until then, so that even a killed process leaves nothing behind.
    """
    target = check_output(path).resolve()
    scratch = target.with_name(f".{secrets.token_hex(6)}.part")
    mode = target.stat().st_mode & 0o777 if target.exists() else 0o666
    try:
        handle = _nameless(target.parent, mode)
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
        with os.fdopen(os.open(scratch, flags, mode) if handle is None else handle, "wb", 1 << 20) as file:
            yield file
            file.flush()
            if handle is not None:
                os.link(f"/proc/self/fd/{handle}", scratch, src_dir_fd=handle, follow_symlinks=True)
        scratch.replace(target)
    except OSError as error:
        raise AskewError(f"Cannot write {path}: {error.strerror or error}. Nothing was changed.") from error
    finally:
        scratch.unlink(missing_ok=True)


def check_output_folder(path: str | os.PathLike[str]) -> Path:
    target = Path(path).expanduser()
    if target.exists() and not (target.is_dir() and not any(target.iterdir())):
        raise AskewError(f"{target} exists. For several files the output is a folder, which must be new or empty.")
    check_output(target / "copy" if target.exists() else target)
    return target


@contextmanager
def whole_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A folder that takes the place of `path` once the block has filled it."""
    target = check_output_folder(path).resolve()
    try:
        with tempfile.TemporaryDirectory(".part", ".", target.parent) as scratch:
            (folder := Path(scratch) / "copy").mkdir()
            yield folder
            if target.exists():
                target.rmdir()
            folder.rename(target)
    except OSError as error:
        raise AskewError(f"Cannot write {path}: {error.strerror or error}. Nothing was changed.") from error


def _nameless(folder: Path, mode: int) -> int | None:
    if not (hasattr(os, "O_TMPFILE") and Path("/proc/self/fd").is_dir()):
        return None
    try:
        return os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode)
    except OSError:
        return None


def inert(frame: pl.DataFrame) -> pl.DataFrame:
    """Text that a spreadsheet would run gets an apostrophe in front, as does text that starts with one."""
    return frame.with_columns(pl.col(pl.String).str.replace(FORMULA, "'$1"))


def fingerprint(path: str | os.PathLike[str]) -> str:
    """Tells one version of a file from another."""
    digest = hashlib.sha256()
    for member in folders.files(path):
        with member.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return "sha256:" + digest.hexdigest()[:16]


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
                scratch.write(frame.write_json().encode())
            case suffix:
                inert(frame).write_csv(scratch, separator="\t" if suffix == ".tsv" else ",")
