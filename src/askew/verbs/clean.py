"""Write a treated copy of a file, and rebuild the original from it."""

import os
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Unpack

from askew import progress, wording
from askew.errors import AskewError
from askew.files import writing
from askew.files.source import Options
from askew.handling import copies
from askew.handling.decisions import reviewed
from askew.handling.plan import Action, by_cause, make_plan
from askew.methods.protocol import Method
from askew.table.dataset import Dataset
from askew.table.loading import Reading, load
from askew.verbs.scan import scan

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


def open_input(path: Any, output: Location, decisions: Location | None, **reading: Any) -> Dataset:
    """Read the file to be cleaned, once it is certain that no output would overwrite an input."""
    name = path.source.log.path if isinstance(path, Dataset) and path.source else path
    if not isinstance(name, str | os.PathLike) or name == "-":
        raise AskewError("clean needs the path of a file. For data in memory, use scan(data).clean(action).")
    writing.check_output(copies.log_path(writing.check_output(output, name, decisions)), name, decisions)
    dataset = load(path, **reading)
    assert dataset.source is not None
    own, suffix = dataset.source.log.format, Path(output).suffix.lower()
    if _FORMATS.get(suffix, "other" if own == "workbook" else own) != own:
        wanted = ".xlsx" if own == "workbook" else Path(name).suffix or ".txt"
        raise AskewError(
            f"The copy keeps the input's format, so it cannot be named {Path(output).name}. End it in {wanted}."
        )
    return dataset


def clean(
    path: Location | Dataset,
    action: Action | None = None,
    method: str | Method = "auto",
    *,
    output: Location,
    decisions: Location | None = None,
    **options: Any,
) -> Cleaned:
    """Write a treated copy of a file in its own format, and beside it a log from which the original can be rebuilt.

    Args:
        action: As in `Result.clean`.
        decisions: A person's review, which overrules `action`: a table of row, column, action, value and cause.
        **options: Those of `scan` and `read`.
    """
    if action is None and decisions is None:
        raise AskewError("Say what to do: give an action (drop, clip, blank, replace, repair or flag), or decisions.")
    by_cause(action or "keep")
    dataset = open_input(path, output, decisions, **{name: options.pop(name, None) for name in Reading.__annotations__})
    outcome = scan(dataset, method, **options)._outcome
    plan = make_plan(outcome, action or "keep")
    plan = plan if decisions is None else reviewed(outcome, plan, decisions)
    progress.step(f"Writing {output}")
    notes = copies.write(outcome, plan, target := Path(output).expanduser())
    counts = dict(Counter(change.action for change in plan.changes))
    return Cleaned(str(output), str(copies.log_path(target)), counts, [*notes, *plan.notes, *outcome.notes])


def restore(path: Location, output: Location, **reading: Unpack[Reading]) -> None:
    """Rebuild the original of a cleaned file from the log beside it: text byte for byte, other formats as the table."""
    cleaned = Path(path).expanduser()
    copies.restore(cleaned, writing.check_output(output, cleaned, copies.log_path(cleaned)), Options(**reading))
