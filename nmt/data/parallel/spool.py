"""Corpus text in a memory-mapped temporary file, with only sentence offsets in memory."""

import mmap
import tempfile
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, overload

import numpy as np
from numpy.typing import NDArray

from nmt.data.batches import IndexArray
from nmt.data.pairs import FilePairs, SentencePairs
from nmt.io.atomic import report_write_errors
from nmt.text.chunking import iter_chunks

_CHUNK_SIZE = 20_000


@dataclass(frozen=True, eq=False)
class SpooledTexts(Sequence[str]):
    """A view of the spooled sentences at `indices`, decoded on access."""

    content: mmap.mmap
    offsets: NDArray[np.int64]  # the spool's sentence i is content[offsets[i] : offsets[i + 1]]
    indices: IndexArray

    def __len__(self) -> int:
        return len(self.indices)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice | IndexArray) -> Self: ...
    def __getitem__(self, index: int | slice | IndexArray) -> str | Self:
        indices = self.indices[index]
        if isinstance(indices, np.ndarray):
            return replace(self, indices=indices)
        return self.content[self.offsets[indices] : self.offsets[indices + 1]].decode()

    def __iter__(self) -> Iterator[str]:
        content = self.content
        for start in range(0, len(self), _CHUNK_SIZE):
            indices = self.indices[start : start + _CHUNK_SIZE]
            starts, ends = self.offsets[indices].tolist(), self.offsets[indices + 1].tolist()
            yield from [
                content[begin:end].decode() for begin, end in zip(starts, ends, strict=True)
            ]

    def __add__(self, other: Self) -> Self:
        return replace(self, indices=np.concatenate([self.indices, other.indices]))


@dataclass(frozen=True)
class SpooledPairs(SentencePairs):
    sources: SpooledTexts
    targets: SpooledTexts

    def select(self, indices: IndexArray) -> "SpooledPairs":
        """Return a view of the pairs at `indices`."""
        return SpooledPairs(self.sources[indices], self.targets[indices])


def spool_pairs(files: Iterable[FilePairs], directory: Path | None) -> SpooledPairs:
    """Consume the unread pairs of `files`, and return them spooled. Each file keeps its numbers.

    The text is written to an unlinked file in `directory` (default: the system's temporary
    directory), so no file remains however the process exits.
    """
    byte_counts = array("q", [0])
    directory = directory or Path(tempfile.gettempdir())
    with report_write_errors(directory), tempfile.TemporaryFile(dir=directory) as file:
        for file_pairs in files:
            for chunk in iter_chunks(file_pairs.unread):
                file_pairs.numbers.extend([number for number, _, _ in chunk])
                texts = [text.encode() for _, source, target in chunk for text in (source, target)]
                byte_counts.extend(map(len, texts))
                file.write(b"".join(texts))
            file_pairs.unread = ()  # Releases any table that the iterator references.
        file.write(b"\0")  # An empty file cannot be memory-mapped.
        file.flush()
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    interleaved = SpooledTexts(content, np.cumsum(byte_counts), np.arange(len(byte_counts) - 1))
    return SpooledPairs(interleaved[::2], interleaved[1::2])
