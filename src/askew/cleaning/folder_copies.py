"""A cleaned folder holds every file of its input. Its logs lie in a folder beside it, where no reader trips on them."""

import shutil
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from askew.cleaning import copies, logs
from askew.errors import AskewError
from askew.files import versions, writing
from askew.reading import Options

LISTING = "_files.csv"
_LISTED = pl.Schema({"file": pl.String(), "version": pl.String()})


def logs_of(folder: Path) -> Path:
    folder = folder if folder.name not in ("", "..") else folder.resolve()
    return folder.with_name(folder.name + ".changes")


def holds_only_logs(folder: Path) -> bool:
    files = (path for path in folder.rglob("*") if not path.is_dir())
    return folder.is_dir() and all(file.name == LISTING or file.name.endswith(logs.SUFFIX) for file in files)


def log_of(copy: Path) -> Path:
    """The log of a cleaned file, which may be one of a cleaned folder."""
    file = copy.absolute()
    mirrored = (logs_of(folder) / file.relative_to(folder) for folder in file.parents if folder.name)
    return next((log for log in map(logs.beside, mirrored) if log.is_file()), logs.beside(copy))


def contents(folder: Path) -> dict[str, Path]:
    """Every file and folder below one, by its name there."""
    return {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}


def prepare(members: Mapping[str, Path], *folders: Path) -> None:
    """Make the folders that `members` need, each no more readable than the one that it copies."""
    places = {name: path for name, path in members.items() if path.is_dir()}
    for name, path in members.items():
        places |= {place.as_posix(): parent for place, parent in zip(Path(name).parents, path.parents, strict=False)}
    for name, model in sorted(places.items()):
        for folder in folders:
            (folder / name).mkdir(parents=True, exist_ok=True)
            writing.restrict(folder / name, [model])


def finish(members: Mapping[str, Path], cleaned: Mapping[str, str], folder: Path, log_folder: Path) -> list[str]:
    """Copy the members that were not cleaned, and list them all. `cleaned` has the name of each one's copy."""
    rest = {name: path for name, path in members.items() if name not in cleaned and path.is_file()}
    for name, path in rest.items():
        _copy(path, folder / name)
    _index(folder)
    listed = [(name, versions.fingerprint(folder / name)) for name in rest]
    table = pl.DataFrame([*listed, *((copy, None) for copy in cleaned.values())], _LISTED, orient="row")
    writing.write_table(table, log_folder / LISTING, *(members[name] for name in cleaned))
    if any(name.endswith(".crc") for name in rest):
        return ["The .crc files still describe the input. Remove them if Spark is to read the copy."]
    return []


def _index(folder: Path) -> None:
    """A Parquet data set's _metadata says where each row group lies, so it is gathered again from the new files."""
    for path in list(folder.rglob("_metadata")):
        import pyarrow as pa
        import pyarrow.parquet as pq

        try:
            old = pq.read_metadata(path)
            names = dict.fromkeys(old.row_group(at).column(0).file_path for at in range(old.num_row_groups))
            footers = [pq.read_metadata(path.parent / name) for name in names]
        except (pa.ArrowException, OSError):
            continue  # It is no index of these files.
        for name, footer in zip(names, footers, strict=True):
            footer.set_file_path(name)
            if footer is not footers[0]:
                footers[0].append_row_groups(footer)
        if footers:
            footers[0].write_metadata_file(path)


def _copy(source: Path, target: Path) -> None:
    with source.open("rb") as old, writing.whole(target, source) as new:
        shutil.copyfileobj(old, new)


def restore(folder: Path, output: Path, options: Options) -> None:
    members = contents(folder)
    listed = _listed(folder, {name for name, path in members.items() if path.is_file()})
    with writing.whole_folder(output) as rebuilt:
        prepare(members, rebuilt)
        for name, log in listed.items():
            if log is None:
                _copy(folder / name, rebuilt / name)
            else:
                copies.restore(folder / name, log, rebuilt / name, options)
        _index(rebuilt)


def _listed(folder: Path, files: set[str]) -> Mapping[str, Path | None]:
    """For each file, its log, if it was cleaned."""
    listing = logs_of(folder) / LISTING
    # In format 1 each log lay in the folder, beside its file.
    inside = {name: logs.beside(folder / name) for name in files if name + logs.SUFFIX in files}
    if inside and not listing.exists():
        return inside
    try:
        table = pl.read_csv(listing.read_bytes(), schema=_LISTED).with_columns(pl.all().str.strip_prefix("'"))
    except (OSError, pl.exceptions.PolarsError):
        raise AskewError(f"Cannot read {listing}. The logs must lie beside the cleaned folder, unchanged.") from None
    edited = sorted(files ^ set(table["file"])) or [
        name for name, version in table.rows() if version and versions.fingerprint(folder / name) != version
    ]
    if edited:
        raise AskewError(
            f"{edited[0]} in {folder} was added, removed or edited after cleaning. Undo that, or restore single files."
        )
    return {name: None if version else logs.beside(listing.parent / name) for name, version in table.rows()}
