"""Containers of sentence pairs, for file readers, training and evaluation."""

from array import array
from collections.abc import Collection, Iterable, MutableSequence, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

HashArray = NDArray[np.int64]
NumberedPair = tuple[int, str, str]  # record number, source, target


@dataclass(frozen=True)
class SentencePairs:
    sources: Sequence[str]
    targets: Sequence[str]

    def __len__(self) -> int:
        return len(self.sources)

    @property
    def sides(self) -> tuple[Sequence[str], Sequence[str]]:
        return self.sources, self.targets


@dataclass
class TestSet:
    sources: list[str]
    references: list[list[str]]  # one or more per source sentence
    origin: str = ""

    __test__ = False  # Prevents collection by pytest.

    def __len__(self) -> int:
        return len(self.sources)


@dataclass
class FilePairs:
    """The pairs of one file, or of two line-aligned files, with their record numbers."""

    paths: tuple[Path, ...]
    unit: str = "line"  # the type of record that `numbers` count
    sources: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    numbers: MutableSequence[int] = field(default_factory=lambda: array("q"))
    # The remaining pairs, which can be iterated once. A streaming reader puts all pairs here.
    unread: Iterable[NumberedPair] = ()
    # The numbers of records that yield no pair, such as fuzzy PO entries, by reason.
    skipped: dict[str, list[int]] = field(default_factory=dict)
    # The results of auto-detection: as messages, and as the equivalent reader options.
    notes: list[str] = field(default_factory=list)
    detected_options: dict[str, object] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return " and ".join(path.name for path in self.paths)

    def add(self, number: int, source: str, target: str) -> None:
        """Append the pair `source` and `target` from record `number`."""
        self.numbers.append(number)
        self.sources.append(source)
        self.targets.append(target)

    def read_all(self) -> Self:
        """Load the `unread` pairs into memory, and return `self`."""
        for pair in self.unread:
            self.add(*pair)
        return self

    def skip(self, number: int, reason: str) -> None:
        """Register record `number` as skipped for `reason`."""
        self.skipped.setdefault(reason, []).append(number)


def hash_texts(texts: Collection[str]) -> HashArray:
    """Return a 64-bit hash of each of `texts`. Hashes are comparable within one process only."""
    return np.fromiter(map(hash, texts), np.int64, len(texts))
