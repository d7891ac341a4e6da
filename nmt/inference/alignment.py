"""Word alignment from attention weights.

The argmax of attention is a poor alignment: weights spread to neighboring words and concentrate on
a few source words. So they are multiplied by an embedding similarity and Sinkhorn-normalized.
"""

import numpy as np

from nmt.inference.attention import AttentionMap, merge_subword_weights
from nmt.search.beam_search import FloatArray
from nmt.text.piece_mapping import get_whitespace_word_indices

Alignment = list[tuple[int, int]]  # (source, target) indices of whitespace-separated words, from 0.
_INVERSE_TEMPERATURE = 10  # Of the cosine similarity.
_EPSILON = np.float32(1e-6)


def compute_alignment(attention: AttentionMap, similarity: FloatArray) -> Alignment:
    """Return the word pairs that are mutual best matches in the subword-level `attention`.

    `similarity` has the cosine similarities `[T, S]` of the same subwords.
    """
    if not attention.weights.size:
        return []
    scores = attention.weights * np.exp(_INVERSE_TEMPERATURE * similarity)
    word_scores = merge_subword_weights(
        _normalize_sinkhorn(scores, iteration_count=1),
        get_whitespace_word_indices(attention.target),
        get_whitespace_word_indices(attention.source),
    )
    weights = _normalize_sinkhorn(word_scores, iteration_count=3)
    best_sources, best_targets = weights.argmax(1).tolist(), weights.argmax(0).tolist()
    return [(i, j) for i, j in enumerate(best_targets) if best_sources[j] == i]


def _normalize_sinkhorn(weights: FloatArray, iteration_count: int) -> FloatArray:
    """Scale `weights` towards equal column sums and equal row sums."""
    weights = weights + _EPSILON
    for _ in range(iteration_count):
        weights /= weights.sum(0)
        weights /= weights.sum(1, keepdims=True)
    return weights
