"""Data in parts, and the one way to pass over it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from askew import progress
from askew.arrays import Floats, Ints
from askew.files.pieces import Piece
from askew.methods.protocol import Scores
from askew.table import frames
from askew.table.dataset import Dataset

R = TypeVar("R")

ROW_BITS = 40
FAN_IN = 8  # Results merged at once.


class Part(NamedTuple):
    dataset: Dataset
    number: int
    verdict: Scores | None = None
    """Where the rows were judged together with those of the other parts."""

    def ids(self, rows: Ints) -> Ints:
        """Name rows in the order of the whole, before the sizes of the parts are known."""
        return rows + (self.number << ROW_BITS)

    def keys(self, seed: int, count: int) -> Floats:
        """Random numbers that are the same wherever, and however often, the part is worked on."""
        return np.random.default_rng([seed, self.number]).random(count)


@dataclass
class Parts(ABC):
    name: str | None
    path: str
    """What the user gave, or "-"."""
    files: Sequence[str]
    """Each part's file, where there are several."""
    sample: Dataset | None
    """Rows drawn evenly, if they are at hand."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def fetch(self, number: int) -> Part:
        """Bring one part into this process."""

    @abstractmethod
    def fold(self, label: str, work: Callable[[Part], R], merge: Callable[[list[R]], R]) -> R | None:
        """Do `work` on each part that has rows, and merge the results in order. Both must be picklable."""

    def __iter__(self) -> Iterator[Part]:
        """The next part is read while this one is worked on."""
        with ThreadPoolExecutor(1) as reader:
            coming = reader.submit(self.fetch, 0)
            for number in range(1, len(self) + 1):
                part = coming.result()
                coming = reader.submit(self.fetch, number) if number < len(self) else coming
                yield part
                progress.listener().advance(number / len(self))


def read_part(piece: Piece, number: int) -> Part:
    return Part(frames.of_source(piece.read()), number)


@dataclass
class Streamed(Parts):
    pieces: Sequence[Piece]

    def __len__(self) -> int:
        return len(self.pieces)

    def fetch(self, number: int) -> Part:
        return read_part(self.pieces[number], number)

    def fold(self, label: str, work: Callable[[Part], R], merge: Callable[[list[R]], R]) -> R | None:
        progress.step(label)
        results: list[R] = []
        for part in self:
            with progress.listening(progress.Inner(progress.listener())):
                results += [work(part)] if part.dataset.rows else []
            results = [merge(results)] if len(results) >= FAN_IN else results
        return merge(results) if results else None
