"""Selection of held-out validation and test sets from a corpus.

Pairs that share a sentence on either side form a group, and groups are selected by a hash of their
text. The split is therefore independent of the seed, the row order and the translation direction.
"""

from collections.abc import Iterable, Iterator, Sequence
from zlib import crc32

import numpy as np

from nmt.data.batches import IndexArray
from nmt.data.pairs import SentencePairs, TestSet, hash_texts

HELD_OUT_FRACTION = 0.05
MAX_HELD_OUT_PAIRS = {"test": 2000, "valid": 1000}
# A larger group, such as all translations of "yes", would dominate a small held-out set.
_MAX_GROUP_SIZE = 50


class _TextIndex:
    """A sorted hash index of one side's sentences."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._hashes = hash_texts(texts)
        self._order = np.argsort(self._hashes, kind="stable")

    def find_duplicates(self, index: int) -> list[int]:
        """Return up to `_MAX_GROUP_SIZE + 1` indices whose text equals that at `index`."""
        text_hash = self._hashes[index]
        start = self._hashes.searchsorted(text_hash, sorter=self._order)
        candidates = self._order[start : start + _MAX_GROUP_SIZE + 1]
        duplicates: list[int] = candidates[self._hashes[candidates] == text_hash].tolist()
        return duplicates


def select_held_out(pairs: SentencePairs, split_names: list[str]) -> dict[str, list[int]]:
    """Return the indices of the held-out `pairs` for each of `split_names` ("valid", "test")."""
    if not split_names:
        return {}
    hashes = [np.fromiter(map(crc32, map(str.encode, side)), np.uint32) for side in pairs.sides]
    order = np.argsort(hashes[0] + hashes[1], kind="stable")
    text_indexes = list(map(_TextIndex, pairs.sides))
    # If a few frequent targets connect all pairs, fall back to grouping by source only.
    for active_indexes in (text_indexes, text_indexes[:1]):
        splits = _select_splits(pairs, order, active_indexes)
        if all(splits.values()):
            break
    return {name: splits[name] for name in split_names}


def group_by_source(pairs: SentencePairs) -> TestSet:
    """Return `pairs` as a test set, with a source's distinct targets as its references."""
    references: dict[str, dict[str, None]] = {}
    for source, target in zip(pairs.sources, pairs.targets, strict=True):
        references.setdefault(source, {})[target] = None
    return TestSet(list(references), list(map(list, references.values())), "held out from training")


def _select_splits(
    pairs: SentencePairs, order: IndexArray, text_indexes: list[_TextIndex]
) -> dict[str, list[int]]:
    """Select both splits, from opposite ends of `order`.

    Both are always computed, so that neither depends on whether the other is requested.
    """
    splits: dict[str, list[int]] = {}
    selected: set[int] = set()
    for name, candidates in (("test", order), ("valid", order[::-1])):
        target_size = max(1, min(MAX_HELD_OUT_PAIRS[name], round(HELD_OUT_FRACTION * len(pairs))))
        splits[name] = []
        for group in _iter_groups(pairs, map(int, candidates), text_indexes):
            if selected.isdisjoint(group) and len(selected) + len(group) <= max(2, len(pairs) // 2):
                splits[name] += group
                selected.update(group)
            if len(splits[name]) >= target_size:
                break
    return splits


def _iter_groups(
    pairs: SentencePairs, candidates: Iterable[int], text_indexes: list[_TextIndex]
) -> Iterator[list[int]]:
    def get_sort_key(index: int) -> list[str]:
        return sorted((pairs.sources[index], pairs.targets[index]))

    for index in candidates:
        group = sorted(_find_connected_component(index, text_indexes), key=get_sort_key)
        # Only a group's first member selects it, so that sampling is not biased by group size.
        if group and get_sort_key(group[0]) == get_sort_key(index):
            yield group


def _find_connected_component(start: int, text_indexes: list[_TextIndex]) -> list[int]:
    """Return the pairs linked to `start` by shared sentences, or [] above `_MAX_GROUP_SIZE`."""
    group = [start]
    for index in group:
        for text_index in text_indexes:
            neighbors = text_index.find_duplicates(index)
            group += [neighbor for neighbor in neighbors if neighbor not in group]
        if len(group) > _MAX_GROUP_SIZE:
            return []
    return group
