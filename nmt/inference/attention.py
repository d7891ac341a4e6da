"""Attention weights between the subwords or words of a sentence pair."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from nmt.search.beam_search import FloatArray
from nmt.text.piece_mapping import get_piece_texts, group_pieces_into_words, split_like_pieces
from nmt.text.tokenizer import Tokenizer


class AttentionMap(NamedTuple):
    """The items of `source` and `target` keep their leading spaces, and concatenate to the text."""

    source: list[str]
    target: list[str]
    # [T, S]: the attention at the step that generated each target item. A row sums to 1 minus the
    # weight of the source's EOS.
    weights: FloatArray

    def merge_subwords(self) -> Self:
        """Return the word-level version of this subword-level map."""
        source, source_word_indices = group_pieces_into_words(self.source)
        target, target_word_indices = group_pieces_into_words(self.target)
        weights = merge_subword_weights(self.weights, target_word_indices, source_word_indices)
        return self._replace(source=source, target=target, weights=weights)


def merge_subword_weights(
    weights: FloatArray, target_word_indices: list[int], source_word_indices: list[int]
) -> FloatArray:
    """Return word-level weights from the subword-level `weights` and each subword's word index.

    Source subwords are summed and target subwords are averaged, which preserves the row sums.
    """
    shape = max(target_word_indices, default=-1) + 1, max(source_word_indices, default=-1) + 1
    sums = np.zeros(shape, np.float32)
    np.add.at(sums, np.ix_(target_word_indices, source_word_indices), weights)
    subword_counts = np.bincount(np.array(target_word_indices, int)).clip(1)
    return sums / subword_counts.astype(np.float32)[:, None]


def split_into_subwords(
    text: str, tokenizer: Tokenizer, sentences: Sequence[Sequence[int]]
) -> list[str]:
    """Return the substring of `text` for each of `tokenizer`'s token ids in `sentences`."""
    pieces = [piece for ids in sentences for piece in get_piece_texts(tokenizer, ids)]
    return split_like_pieces(text, pieces)


def build_block_diagonal(blocks: Sequence[FloatArray]) -> FloatArray:
    """Return the weights of a line from `blocks`, those of its separately translated sentences."""
    weights = np.zeros([sum(block.shape[axis] for block in blocks) for axis in (0, 1)], np.float32)
    row = column = 0
    for block in blocks:
        weights[row : row + block.shape[0], column : column + block.shape[1]] = block
        row, column = row + block.shape[0], column + block.shape[1]
    return weights
