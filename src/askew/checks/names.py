"""Tell a column of names, in which a near miss is another name, from a fixed list of labels."""

import re
from collections.abc import Mapping

import numpy as np

from askew.arrays import sample
from askew.checks import words
from askew.table import hints

BULK = 0.8  # The commonest labels, up to this share of the rows, are no typing errors,
FEWEST_USES = 3  # if each is in so many rows.
MOST_COMPARED, PROBE = 1_000, 150  # The labels of the bulk that are compared, and those whose neighbours are sought.
FEWEST_ALIKE, ALIKE_SHARE = 5, 0.06  # Countries have a few such as Iceland and Ireland. First names have many more.
_PERSONAL = re.compile(
    "(first|last|given|family|middle|maiden|full|nick|fore|sur|user|pet|animal|baby|child|person|patient|customer|"
    "client|employee|student|member|player|author|owner|contact|f|l)?names?|(sur|fore)name.*"
)


def is_named_so(column: str) -> bool:
    return bool(_PERSONAL.fullmatch("".join(hints.words(column))))


def are_alike(counts: Mapping[str, int]) -> bool:
    """Whether many common labels are near misses of each other. `counts` has the most frequent first."""
    uses = np.array(list(counts.values()))
    size = min(np.searchsorted(uses.cumsum(), BULK * uses.sum()) + 1, (uses >= FEWEST_USES).sum(), MOST_COMPARED)
    if size < 2 * FEWEST_ALIKE:
        return False
    bulk, ranks = list(counts)[:size], sample(int(size), PROBE, 0)
    some = [bulk[rank] for rank in ranks.tolist()]
    alike = sum(
        any(words.likeness(label, other) in (words.Likeness.NEAR, words.Likeness.SLIP) for other in others)
        for label, others in zip(some, words.nearest(some, bulk, ranks), strict=True)
    )
    return alike >= max(FEWEST_ALIKE, ALIKE_SHARE * len(some))


def is_retyped(label: str, meant: str) -> bool:
    """Whether only stray spaces or the shift key part two names. Mary Ann, Maryann and MaryAnn are three names."""
    return " ".join(label.split()) in (meant, meant.lower(), meant.upper())
