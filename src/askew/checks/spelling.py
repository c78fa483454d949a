"""Rare misspellings of common labels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from askew import wording
from askew.arrays import Flags, Floats, Ints, ensure
from askew.checks.protocol import Check, cut_for
from askew.findings import MISSPELLING, Findings
from askew.table.layout import Layout
from askew.table.table import MISSING, Category, Table

ABOVE_CUT = 4.0  # A misspelling is sure, but does less harm than most wrong numbers.
BLAME = 12.0  # As much as a cell that is just surprising enough to flag its row.
COMMON = 10  # Rows from which a label can be what another was meant to be.
RARER = 20  # A misspelling is at least this many times rarer than its label, or is seen once.
OPEN = 0.1  # Where this share of the rows have a label of their own, as job titles do, near misses are other words.
LONGEST = 60  # Characters. Longer text is prose, in which one letter says little.


@dataclass(frozen=True)
class Vocabulary:
    name: str
    labels: tuple[str, ...]
    """The labels that were seen and taken as meant."""
    common: tuple[str, ...]
    """Those that others may be misspellings of, the most frequent first."""

    @classmethod
    def fit(cls, category: Category) -> "Vocabulary":
        counts = dict(zip(category.labels, category.counts().tolist(), strict=True))
        seen = [label for label in category.labels if counts[label]]
        common = sorted(
            (label for label in seen if counts[label] >= COMMON and category.is_text), key=lambda label: -counts[label]
        )
        if sum(count == 1 for count in counts.values()) > max(OPEN * sum(counts.values()), 30):
            common = []
        draft = cls(category.name, (), tuple(common))

        def is_meant(label: str) -> bool:
            meant = draft.correction(label) if counts[label] * RARER <= max(counts[common[0]], RARER) else None
            return meant is None or counts[label] > max(1, counts[meant] / RARER)

        labels = tuple(filter(is_meant, seen) if common else seen)
        return replace(draft, labels=labels, common=tuple(label for label in common if label in set(labels)))

    @cached_property
    def _index(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for label in self.common:
            for key in _keys(_folded(label)):
                index.setdefault(key, []).append(label)
        return index

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.labels)

    def correction(self, label: str) -> str | None:
        """The common label that this one is a slip of the keyboard away from."""
        word = _folded(label)
        near = (other for key in _keys(word) for other in self._index.get(key, ()) if other != label)
        return next((other for other in near if _is_slip(word, _folded(other), label, other)), None)

    def corrections(self, category: Category) -> dict[int, str]:
        """What each misspelt label was meant to be, by its code."""
        unknown = ((code, label) for code, label in enumerate(category.labels) if label not in self._known)
        return {code: meant for code, label in unknown if (meant := self.correction(label)) is not None}


@dataclass(frozen=True)
class Spelling(Check):
    cut: float
    vocabularies: tuple[Vocabulary, ...]

    name = "spelling"
    judges_cells_alone = True

    @classmethod
    def fit(cls, table: Table, rate: float, seed: int) -> Self | None:
        vocabularies = tuple(words for words in map(Vocabulary.fit, table.categories) if words.common)
        return cls(cut_for(rate), vocabularies) if vocabularies else None

    def _misspelt(self, table: Table) -> Iterator[tuple[Category, dict[int, str], Flags]]:
        """Each column that has misspellings, with their corrections and which rows have one."""
        for words in self.vocabularies:
            if meant := words.corrections(category := table.category(words.name)):
                yield category, meant, np.isin(category.codes, list(meant))

    def prepare(self, table: Table) -> Table:
        corrected = {}
        for category, meant, _ in self._misspelt(table):
            labels = tuple(dict.fromkeys([*category.labels, *meant.values()]))
            place = {label: at for at, label in enumerate(labels)}
            codes = np.append(np.arange(len(category.labels)), MISSING).astype(np.int32)
            codes[list(meant)] = [place[label] for label in meant.values()]
            corrected[category.name] = replace(category, codes=codes[category.codes], labels=labels)
        return table.with_categories(corrected) if corrected else table

    def surprise(self, table: Table) -> Floats:
        surprise = np.full(table.rows, np.nan)
        for category, _, is_misspelt in self._misspelt(table):
            if category.name not in table.given:
                surprise[is_misspelt] = self.cut + ABOVE_CUT
        return surprise

    def explain(self, table: Table, rows: Ints) -> Findings:
        parts = []
        for category, meant, is_misspelt in self._misspelt(table):
            if category.name not in table.given:
                codes = category.codes[own := rows[is_misspelt[rows]]].tolist()
                parts.append(
                    Findings.of(
                        own,
                        column=category.name,
                        text=[category.labels[code] for code in codes],
                        suggested_text=[meant[code] for code in codes],
                        blame=BLAME,
                        cause="entry",
                        problem=MISSPELLING,
                        remark=[f'"{wording.shortened(meant[code])}" is common.' for code in codes],
                    )
                )
        return Findings.join(parts)

    def audit(self, layout: Layout) -> None:
        for words in self.vocabularies:
            ensure(words.name in layout.categories and set(words.common) <= set(words.labels))


def _folded(label: str) -> str:
    return " ".join(label.casefold().split())


def _keys(word: str) -> Iterator[str]:
    """Two words one edit apart share the word itself, or one of these with a letter left out."""
    yield word
    if len(word) <= LONGEST:
        yield from (word[:at] + word[at + 1 :] for at in range(len(word)))


def _is_slip(word: str, meant: str, typed: str, original: str) -> bool:
    """One letter dropped, added, changed or swapped, inside a word long enough that it is no code."""
    if word == meant:
        return len(word) > 2 or typed.strip() == original.strip() or word == "no"
    start = next((at for at, (a, b) in enumerate(zip(word, meant, strict=False)) if a != b), min(len(word), len(meant)))
    if len(word) == len(meant):
        swapped = word[start : start + 2] == meant[start : start + 2][::-1] and word[start + 2 :] == meant[start + 2 :]
        if not swapped and word[start + 1 :] != meant[start + 1 :]:
            return False
        changed, shortest = word[start : start + 1 + swapped] + meant[start], 4 if swapped else 5
    else:
        longer, shorter = (word, meant) if len(word) > len(meant) else (meant, word)
        if longer[start + 1 :] != shorter[start:]:
            return False
        swapped, changed, shortest = False, longer[start], 4
    begins = meant.rfind(" ", 0, start) + 1
    token = original.split()[meant[:begins].count(" ")]
    # Labels that differ in a digit, a sign or an initial letter are different things: Zone 1, A+, Gambia.
    is_code = any(letter.isdigit() for letter in token) or (token.isupper() and len(token) < 6)
    # Nor is a capital a slip among small letters: FuseA, FuseP.
    is_code |= (
        not swapped
        and token[start - begins : start - begins + 1].isupper()
        and not token.isupper()
        and len(word) == len(meant)
    )
    return (
        changed.strip(" -.").isalpha() + (changed in " -.") > 0
        and len(token) >= shortest
        and not is_code
        and (start > begins or swapped)
    )
