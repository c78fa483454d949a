"""The files that a folder or a pattern stands for."""

import glob
import os
import re
from pathlib import Path

from askew.errors import AskewError
from askew.files import urls

_TABLE = re.compile(r".*\.(csv|tsv|txt|parquet|parq|pq|arrow|feather|jsonl|ndjson|json|xlsx|xls|ods)(\.gz)?", re.I)
_STATISTICAL = re.compile(r".*\.(dta|z?sav|por|sas7bdat|xpt)(\.gz)?", re.I)
_NOT_DATA = re.compile(r"(.*/)?([._]|~\$).*|.*\.changes\.csv")


def members(path: str | os.PathLike[str]) -> dict[str, Path] | None:
    """The tables in a folder and those below it, or that match a pattern, by their names there. None for one file.

    Hidden files, markers such as _SUCCESS and askew's own logs are passed over. Numbers in names sort as numbers.
    """
    if urls.is_url(path):
        return None
    given = Path(path).expanduser()
    if os.path.isdir(given):  # noqa: PTH112 - Path.is_dir raises for a name that is too long.
        root, found = given, [file for file in given.rglob("*") if _TABLE.fullmatch(file.name)]
        # Beside other tables, these are mostly the same data again.
        found = found or [file for file in given.rglob("*") if _STATISTICAL.fullmatch(file.name)]
    elif re.search(r"[*?[]", str(given)) and not os.path.lexists(given):
        fixed = [part for part in given.parents if not re.search(r"[*?[]", str(part))]
        root, found = fixed[0], list(map(Path, glob.glob(str(given), recursive=True)))  # noqa: PTH207
    else:
        return None
    named = {file.relative_to(root).as_posix(): file for file in found if file.is_file()}
    names = sorted((name for name in named if not _NOT_DATA.fullmatch(name)), key=_natural)
    if not names:
        raise AskewError(
            f"There is no file of a table {'in' if root is given else 'that matches'} {path}. Check the path."
        )
    return {name: named[name] for name in names}


def is_table(name: str) -> bool:
    """Whether a file is named as tables are."""
    return bool(_TABLE.fullmatch(name))


def files(path: str | os.PathLike[str]) -> list[Path]:
    if urls.is_url(path):
        return [file] if (file := urls.sqlite_file(str(path))) else []
    return list((members(path) or {"": Path(path).expanduser()}).values())


def _natural(name: str) -> list[str | int]:
    return [int(part) if at % 2 else part for at, part in enumerate(re.split("([0-9]+)", name))]
