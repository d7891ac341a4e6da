"""A ragged array of token ids, stored as flat ids and sentence offsets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nmt.text.special_tokens import EOS, PAD


@dataclass(frozen=True)
class TokenizedDataset:
    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]  # sentence i is ids[offsets[i] : offsets[i + 1]]

    @classmethod
    def from_lists(cls, sentences: Sequence[Sequence[int]]) -> Self:
        """Return the dataset of `sentences`, each a sequence of token ids."""
        offsets = np.zeros(len(sentences) + 1, np.int64)
        np.cumsum(np.fromiter(map(len, sentences), np.int64), out=offsets[1:])
        return cls(np.fromiter(chain.from_iterable(sentences), np.int32, offsets[-1]), offsets)

    @classmethod
    def load_memmap(cls, path: Path) -> Self:
        """Return the dataset that `append_to` wrote at `path`, with read-only memory-mapped ids."""
        lengths = np.fromfile(path.with_suffix(".lengths"), np.int32)
        offsets = np.zeros(len(lengths) + 1, np.int64)
        np.cumsum(lengths, out=offsets[1:])
        if not offsets[-1]:  # An empty file cannot be memory-mapped.
            return cls(np.empty(0, np.int32), offsets)
        return cls(np.asarray(np.memmap(path.with_suffix(".ids"), np.int32, "r")), offsets)

    def append_to(self, path: Path) -> None:
        """Append the sentences to the files `path`.ids and `path`.lengths."""
        for suffix, values in (".ids", self.ids), (".lengths", self.lengths):
            with path.with_suffix(suffix).open("ab") as file:
                file.write(values.astype(np.int32).tobytes())

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> NDArray[np.int32]:
        return self.ids[self.offsets[index] : self.offsets[index + 1]]

    def get_padded_batch(self, indices: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return the sentences at `indices` as `[B, T]` ids, with EOS appended and PAD padding."""
        lengths = self.lengths[indices, None]
        positions = np.arange(lengths.max() + 1)
        batch = np.where(positions == lengths, EOS, PAD).astype(np.int64)
        token_mask = positions < lengths
        batch[token_mask] = self.ids[(self.offsets[indices, None] + positions)[token_mask]]
        return batch
