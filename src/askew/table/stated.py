"""Check what the user states of columns: their roles, and their placeholders."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, TypeAlias

from askew.errors import AskewError, require_choice
from askew.table.dataset import Dataset
from askew.table.roles import Holds
from askew.table.table import Role

Roles: TypeAlias = Mapping[Any, str]
Placeholders: TypeAlias = Mapping[Any, float | str | Iterable[float | str]]
Values: TypeAlias = tuple[float | str, ...]
"""The placeholders of one column: numbers for a number column, and text for a text column."""

HOLDS = {
    Role.QUANTITY: Holds.QUANTITIES,
    Role.LABEL: Holds.LABELS,
    Role.KEY: Holds.KEYS,
    Role.IDENTIFIER: Holds.IDENTIFIERS,
    Role.TIME: Holds.TIMES,
    Role.ANGLE: Holds.ANGLES,
    Role.TEXT: Holds.FREE_TEXT,
}


def roles(dataset: Dataset, given: Roles | None) -> dict[str, Role]:
    found = {}
    for name, role in _by_column(dataset, "roles", given, '{"zip": "label"}').items():
        require_choice("role", role, Role)
        kind = dataset.kinds[name]
        if role in (Role.QUANTITY, Role.ANGLE) and kind != "number":
            raise AskewError(f'Column "{name}" does not hold numbers, so its role cannot be {role}. Convert it first.')
        if kind == "other" and role != Role.TIME:
            raise AskewError(f'Column "{name}" holds neither numbers nor text, so it has no role. Leave it out.')
        if role == Role.TIME and kind == "text":
            dataset.times(name)  # It raises, with the cause, unless the text can be read as times.
        found[name] = Role(role)
    return found


def placeholders(dataset: Dataset, given: Placeholders | None) -> dict[str, Values]:
    found = {}
    for name, some in _by_column(dataset, "placeholders", given, '{"age": [99], "fee": []}').items():
        values = some if isinstance(some, Iterable) and not isinstance(some, str | bytes) else [some]
        found[name] = tuple(dict.fromkeys(_placeholder(dataset, name, value) for value in values))
    return found


def _by_column(dataset: Dataset, option: str, given: Any, example: str) -> dict[str, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise AskewError(f"{option} must be a mapping from columns, such as {example}, not {given!r}.")
    return {dataset.find(name): value for name, value in (given or {}).items()}


def _placeholder(dataset: Dataset, name: str, value: Any) -> float | str:
    kind = dataset.kinds[name]
    if kind not in ("number", "text"):
        raise AskewError(f'Column "{name}" holds neither numbers nor text, so it cannot be given placeholders.')
    if kind == "text" and isinstance(value, str | int):
        return str(value)
    if kind == "number" and isinstance(value, Real | str):
        try:
            if math.isfinite(number := float(value)):
                return number
        except (ValueError, OverflowError):
            pass
    wanted = "finite numbers" if kind == "number" else "text"
    raise AskewError(
        f'The placeholders of "{name}" must be {wanted}, as the column is, not {value!r}. Give [] if it has none.'
    )
