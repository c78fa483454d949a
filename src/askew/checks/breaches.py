"""How a rule that stands outside the model fared on some rows. A row that breaks one is flagged."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from askew import wording
from askew.arrays import Ints
from askew.findings import Findings, Problem, RuleCount
from askew.table.dataset import Dataset

BROKEN_RULE = Problem("broken stated rule", "breaks {subject}")
REPEAT = Problem("repeat", "repeated {subject}")


class Breach(NamedTuple):
    tally: RuleCount
    columns: tuple[str, ...]
    rows: Ints
    """Those that break it, rising."""
    explain: Callable[[Ints], Findings]
    """The findings of some of those rows."""


def shown_cells(dataset: Dataset, name: str, rows: Ints) -> list[str]:
    """`name = value`, for some rows."""
    if dataset.kinds[name] == "number" and not dataset.is_integer(name):
        values = [wording.number(value, 12) for value in dataset.numbers(name)[rows].tolist()]
    else:
        category = dataset.category(name)
        labels = np.array([*category.labels, None], object)[category.codes[rows]].tolist()
        quote = '"' if category.is_text else ""
        values = ["missing" if label is None else quote + wording.shortened(label) + quote for label in labels]
    return [f"{name} = {value}" for value in values]
