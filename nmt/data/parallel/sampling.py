"""Weighted sampling of an epoch from several corpora, and their source tags."""

from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nmt.data.batches import IndexArray
from nmt.errors import NmtError
from nmt.text.special_tokens import PAD, TAG_IDS


class CorpusSlice(NamedTuple):
    """A range of consecutive training pairs with the same weight and tag."""

    pair_count: int
    weight: float = 1.0
    tag: str | None = None

    @property
    def epoch_pair_count(self) -> int:
        return max(1, round(self.weight * self.pair_count)) if self.pair_count else 0


class WeightedCorpusSampler:
    """Samples pair indices from the concatenation of `slices`, in proportion to their weights."""

    def __init__(self, slices: Iterable[CorpusSlice]) -> None:
        # Merging adjacent slices of equal weight and tag makes sampling independent of file splits.
        groups = groupby(
            (corpus_slice for corpus_slice in slices if corpus_slice.pair_count),
            attrgetter("weight", "tag"),
        )
        self.slices = [
            CorpusSlice(sum(corpus_slice.pair_count for corpus_slice in group), *key)
            for key, group in groups
        ]
        self._offsets = np.cumsum([0, *(corpus_slice.pair_count for corpus_slice in self.slices)])
        tag_names = dict.fromkeys(
            corpus_slice.tag for corpus_slice in self.slices if corpus_slice.tag
        )
        if len(tag_names) > len(TAG_IDS):
            raise NmtError(
                f"data.train has {len(tag_names)} different tags. Use {len(TAG_IDS)} at most."
            )
        ids_by_tag: dict[str | None, int] = dict(zip(tag_names, TAG_IDS, strict=False))
        self._tag_ids = np.array(
            [ids_by_tag.get(corpus_slice.tag, PAD) for corpus_slice in self.slices], np.int64
        )

    def sample_epoch(self, seed: int, epoch: int) -> IndexArray:
        """Return the pair indices of `epoch`, each repeated according to its weight.

        A fractional weight cycles through a permutation seeded by `seed`: at 0.25, four epochs
        cover every pair.
        """
        chunks = [np.empty(0, np.int64)]
        for start, corpus_slice in zip(self._offsets.tolist(), self.slices, strict=False):
            pair_count = corpus_slice.pair_count
            repeat_count, remainder = divmod(corpus_slice.epoch_pair_count, pair_count)
            chunks += [start + np.arange(pair_count)] * repeat_count
            if remainder:
                order = np.random.default_rng([seed, start, pair_count]).permutation(pair_count)
                positions = (epoch * remainder + np.arange(remainder)) % pair_count
                chunks.append(start + order[positions])
        return np.concatenate(chunks)

    def get_tag_ids(self, indices: IndexArray) -> NDArray[np.int64]:
        """Return the tag's token id for each pair in `indices`, or PAD if it is untagged."""
        return self._tag_ids[np.searchsorted(self._offsets, indices, "right") - 1]

    def prepend_tags(self, sources: NDArray[np.int64], indices: IndexArray) -> NDArray[np.int64]:
        """Return the padded `sources` `[B, S]` of the pairs `indices`, with any tags prepended."""
        tag_ids = self.get_tag_ids(indices)[:, None]
        if (tag_ids == PAD).all():
            return sources
        result = np.where(
            tag_ids == PAD, np.hstack([sources, tag_ids]), np.hstack([tag_ids, sources])
        )
        return result[:, (result != PAD).any(axis=0)]

    def compute_fingerprints(self) -> dict[str, str]:
        """Return fingerprints of the weights and tags by recipe key, omitting default values."""
        fingerprints = {}
        for key, default in ("weight", 1.0), ("tag", None):
            groups = groupby(self.slices, attrgetter(key))
            counts = [
                (value, sum(corpus_slice.pair_count for corpus_slice in group))
                for value, group in groups
            ]
            if any(value != default for value, _ in counts):
                fingerprints[f"data.train.{key}"] = ", ".join(
                    f"{count} of {value!r}" for value, count in counts
                )
        return fingerprints
