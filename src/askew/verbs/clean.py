"""Write a treated copy of a file, and rebuild the original from it."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from askew import progress, wording
from askew.errors import AskewError
from askew.files import folders, writing
from askew.files.source import Options
from askew.handling import copies
from askew.handling.decisions import read_review, reviewed
from askew.handling.plan import Action, Plan, by_cause
from askew.handling.treatment import make_plan
from askew.methods.judging import narrowed
from askew.methods.outcome import Outcome
from askew.methods.protocol import Method
from askew.table import matching
from askew.table.dataset import Dataset
from askew.table.loading import Reading, load
from askew.verbs.scan import scan, using

Location = str | os.PathLike[str]
_FORMATS = {".xlsx": "workbook", ".xls": "xls", ".ods": "ods", ".parquet": "parquet", ".csv": "text", ".tsv": "text"}
_DONE = {"drop": "row dropped", "clip": "cell clipped", "blank": "cell blanked", "replace": "cell replaced"}
_DONE |= {"repair": "cell repaired", "fix": "cell fixed", "flag": "cell flagged", "keep": "finding kept"}


@dataclass(frozen=True, repr=False)
class Cleaned:
    """What `clean` wrote."""

    output: str
    log: str
    counts: dict[str, int]
    """How often each action was taken."""
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __repr__(self) -> str:
        done = [(count, _DONE[action].split()) for action, count in self.counts.items()]
        told = (
            wording.listed(f"{wording.counted(count, noun)} {verb}" for count, (noun, verb) in done)
            or "nothing to change"
        )
        return "\n".join(map(wording.inert, [f"Wrote {self.output}: {told}.", f"The log is {self.log}.", *self.notes]))


def clean(
    path: Location,
    action: Action | None = None,
    method: str | Method = "auto",
    *,
    output: Location,
    decisions: Location | None = None,
    **options: Any,
) -> Cleaned:
    """Write a treated copy of a file in its own format, and beside it a log from which the original can be rebuilt.

    For a folder or a pattern of files, `output` is a new folder. Large files are streamed.

    Args:
        action: As in `Result.clean`.
        decisions: A person's review, which overrules `action`: a table of row, column, action, value and cause.
        **options: Those of `scan` and `read`.
    """
    if action is None and decisions is None:
        raise AskewError("Say what to do: give an action (drop, clip, blank, replace, repair or flag), or decisions.")
    if not isinstance(path, str | os.PathLike) or path == "-":
        raise AskewError("clean needs the path of a file. For data in memory, use scan(data).clean(action).")
    by_cause(action := action or "keep")
    members = folders.members(path)
    target = writing.check_output_folder(output) if members else writing.check_output(output, path, decisions)
    writing.check_output(copies.log_path(target), path, decisions)
    result = scan(path, method, **options)
    whole, counts, notes = result._outcome, Counter[str](), list[str]()
    review = None if decisions is None else read_review(decisions, os.fspath(path), result._found.rows)
    outcomes = _by_file(whole, members, options) if members and result._found.is_whole else result._found.pieces()

    def planned(outcome: Outcome, copy: Path) -> tuple[Outcome, Plan]:
        _check_format(outcome.dataset, copy)
        plan = make_plan(outcome, action, facts=result._facts)
        plan = reviewed(outcome, plan, review, result._facts) if review else plan
        counts.update(plan.action.tolist())
        notes.extend(plan.notes)
        return outcome, plan

    progress.step(f"Writing {output}")
    with using(options.get("n_jobs")), writing.whole_folder(target) if members else nullcontext() as folder:
        for name, pieces in groupby(outcomes, lambda outcome: outcome.dataset.name):
            copy = folder / re.sub(r"(?i)\.(xls|ods)$", ".xlsx", str(name)) if folder else target
            copy.parent.mkdir(parents=True, exist_ok=True)
            notes += copies.write((planned(outcome, copy) for outcome in pieces), copy)
    log = copies.log_path(target / "*" if members else target)
    return Cleaned(str(output), str(log), dict(counts), list(dict.fromkeys(notes + result.notes)))


def _by_file(whole: Outcome, members: dict[str, Path], options: dict[str, Any]) -> Iterator[Outcome]:
    """The outcome of several files that were read as one, file by file."""
    files, reading = whole.dataset.files, {name: options.get(name) for name in Reading.__annotations__}
    assert files is not None
    for at, name in enumerate(files.labels):
        dataset, rows = load(members[name], **reading), np.flatnonzero(files.codes == at)
        dataset.name, dataset.positions = name, rows
        yield narrowed(whole, matching.conformed(dataset, whole.layout.needs(whole.dataset.kinds), "the other files"))


def _check_format(dataset: Dataset, copy: Path) -> None:
    assert dataset.source is not None
    own = dataset.source.log.format
    if _FORMATS.get(copy.suffix.lower(), "other" if own == "workbook" else own) != own:
        wanted = ".xlsx" if own == "workbook" else Path(dataset.origin).suffix or ".txt"
        raise AskewError(f"The copy keeps the input's format, so it cannot be named {copy.name}. End it in {wanted}.")


def restore(path: Location, output: Location, **reading: Unpack[Reading]) -> None:
    """Rebuild the original of a cleaned file from the log beside it: text byte for byte, other formats as the table."""
    cleaned = Path(path).expanduser()
    copies.restore(cleaned, writing.check_output(output, cleaned, copies.log_path(cleaned)), Options(**reading))
