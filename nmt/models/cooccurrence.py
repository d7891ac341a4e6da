"""Initialize embeddings from a truncated SVD of the PPMI co-occurrence matrix."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from nmt.models.layers import Embedding

_WINDOW_RADIUS = 3  # context tokens on each side
_MAX_TOKENS = 8_000_000
_SVD_OVERSAMPLING = 16  # extra components, which make the randomized SVD accurate


def initialize_from_cooccurrence(embedding: Embedding, tokens: NDArray[np.int32]) -> None:
    """Overwrite `embedding` with vectors computed from the training corpus's token ids, `tokens`.

    Levy and Goldberg 2014: the SVD of positive pointwise mutual information (PPMI).
    """
    weight = embedding.weight.data
    ppmi = _compute_ppmi(tokens[:_MAX_TOKENS].astype(np.int64), len(weight))
    rank = min(embedding.size + _SVD_OVERSAMPLING, len(weight))
    left_vectors, singular_values, _ = torch.svd_lowrank(ppmi, rank)
    # The first component encodes only token frequency.
    vectors = (left_vectors * singular_values.sqrt())[:, 1 : embedding.size + 1]
    # Match the norm of the random initialization. An unseen token gets a vector of about zero.
    weight[:, : vectors.shape[1]] = 0.5 * functional.normalize(vectors, eps=1e-3)


def _compute_ppmi(tokens: NDArray[np.int64], vocab_size: int) -> Tensor:  # sparse [V, V]
    cooccurrences = _count_cooccurrences(tokens, vocab_size)
    indices, counts = cooccurrences.indices().numpy(), cooccurrences.values().numpy()
    totals = np.bincount(indices[0], counts, vocab_size)
    smoothed = totals**0.75  # context distribution smoothing: PMI overweights rare contexts
    pmi = np.log(counts * smoothed.sum() / (totals[indices[0]] * smoothed[indices[1]]))
    is_positive = pmi > 0
    return _build_sparse_matrix(indices[:, is_positive], pmi[is_positive], vocab_size)


def _count_cooccurrences(tokens: NDArray[np.int64], vocab_size: int) -> Tensor:  # sparse [V, V]
    offsets = range(1, _WINDOW_RADIUS + 1)
    pairs = (tokens[:-offset] * vocab_size + tokens[offset:] for offset in offsets)
    keys, counts = np.unique(np.concatenate([*pairs]), return_counts=True)
    right_counts = _build_sparse_matrix(np.stack(np.divmod(keys, vocab_size)), counts, vocab_size)
    return (right_counts + right_counts.t()).coalesce()


def _build_sparse_matrix(indices: NDArray[np.int64], values: NDArray[Any], size: int) -> Tensor:
    tensors = torch.from_numpy(indices), torch.from_numpy(values).float()
    return torch.sparse_coo_tensor(*tensors, (size, size), check_invariants=False).coalesce()
