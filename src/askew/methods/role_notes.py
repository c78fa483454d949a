"""Say which columns were left out, and how to overrule a role that was guessed."""

from collections.abc import Callable, Collection

from askew import wording
from askew.table import hints
from askew.table.dataset import Dataset
from askew.table.layout import Layout
from askew.table.roles import ROLES, Holds
from askew.table.table import Role

MOST_NAMED = 30  # Columns in one list.
_TAKEN_AS = {Role.LABEL: "labels", Role.KEY: "a key", Role.ANGLE: "directions in degrees"}
_CHECKED = {Role.IDENTIFIER: "identifiers", Role.TIME: "dates", Role.TEXT: "texts"}
_BY_VALUES = (Holds.IDENTIFIERS, Holds.KEYS, Holds.CODES, Holds.CLOCK_TIMES)


def on_skipped(layout: Layout, has_checks: bool) -> list[str]:
    """With `has_checks`, keys are context, and identifiers, times and text are checked in their own ways."""
    reasons: dict[Holds, list[str]] = {}
    for name, why in layout.skipped.items():
        if not (has_checks and why == Holds.KEYS):
            reasons.setdefault(why, []).append(name)
    if not reasons:
        return []
    skipped = "; ".join(f"{wording.listed(names, most=MOST_NAMED)} ({why})" for why, names in reasons.items())
    roles = {ROLES.get(why) for why in reasons if has_checks and why not in (Holds.COUNTER, Holds.CLOCK_TIMES)}
    notes = [f"Skipped: {skipped}."]
    if checked := wording.listed(kind for role, kind in _CHECKED.items() if role in roles):
        notes.append(f"Skipped {checked} are not judged as amounts, but still get checks of their own.")
    return notes


def on_guesses(dataset: Dataset, layout: Layout, blamed: Callable[[], Collection[str]]) -> list[str]:
    """On numbers that were not taken as amounts, and on amounts that have findings and might be codes."""
    guessed = [name for name in layout.roles if name not in layout.stated_roles and dataset.kinds.get(name) == "number"]
    hinted = {name: hints.of_code(hints.words(name)) for name in guessed}
    notes = []
    if taken := [name for name in guessed if hinted[name] != hints.Hint.CODE and _is_no_amount(dataset, layout, name)]:
        told = wording.listed(
            f"{name} as {layout.skipped.get(name) or _TAKEN_AS[layout.roles[name]]}" for name in taken
        )
        notes.append(f"Took {told}. To judge plain amounts, give {_option(taken[0], Role.QUANTITY)}.")
    doubtful = [
        name
        for name in guessed
        if layout.roles[name] == Role.QUANTITY and hinted[name] != hints.Hint.NONE and dataset.is_integer(name)
    ]
    if doubtful := [name for name in doubtful if name in blamed()]:
        notes.append(f"Took {wording.listed(doubtful)} as amounts. For codes, give {_option(doubtful[0], Role.LABEL)}.")
    return notes


def on_forgotten_keys(layout: Layout) -> list[str]:
    """For a baseline that holds summaries alone."""
    if not (keys := [name for name, role in layout.roles.items() if role == Role.KEY]):
        return []
    names, option = wording.listed(keys, "or", most=MOST_NAMED), _option(keys[0], Role.KEY)
    return [f"It keeps nothing by {names}. To judge each key by its own past, and store its name, fit with {option}."]


def _is_no_amount(dataset: Dataset, layout: Layout, name: str) -> bool:
    if name in layout.categories:
        return len(dataset.category(name).labels) > 2
    return layout.skipped.get(name) in _BY_VALUES or layout.roles[name] == Role.ANGLE


def _option(name: str, role: Role) -> str:
    return wording.option("roles", name, f'"{role}"', role)
