"""Subword alignment with IBM Model 1 (Brown et al. 1993), trained jointly in both directions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nmt.data.dataset import TokenizedDataset

UNALIGNED = -1

_ITERATION_COUNT = 4
_NULL_WEIGHT = 0.002  # the weight of aligning a token to NULL
# The diagonal prior disambiguates repeated words. It is weak, since word order may differ entirely.
_DIAGONAL_TENSION = 2.0
_MIN_JOINT_POSTERIOR = 0.3  # the minimum product of the two directions' posteriors


def align_pieces(source: TokenizedDataset, target: TokenizedDataset) -> TokenizedDataset:
    """Return, for each token of `source`, its aligned position in `target`, or UNALIGNED.

    Only links on which both directions agree are returned. Time and memory are proportional to the
    sum of S * T over the sentence pairs.
    """
    source_indices, target_indices = _enumerate_token_pairs(source, target)
    keys = source.ids[source_indices].astype(np.int64) << 32 | target.ids[target_indices]
    unique_keys, key_indices = np.unique(keys, return_inverse=True)
    source_ids, target_ids = unique_keys >> 32, unique_keys & 0xFFFFFFFF
    prior = np.exp(
        -_DIAGONAL_TENSION
        * np.abs(
            _compute_relative_positions(source)[source_indices]
            - _compute_relative_positions(target)[target_indices]
        )
    )
    # Initializing with co-occurrence counts saves one EM iteration.
    counts = np.bincount(key_indices, prior)
    for _ in range(_ITERATION_COUNT):
        forward = _normalize_by_group(
            _normalize_by_group(counts, source_ids)[key_indices] * prior,
            target_indices,
            _NULL_WEIGHT,
        )
        backward = _normalize_by_group(
            _normalize_by_group(counts, target_ids)[key_indices] * prior,
            source_indices,
            _NULL_WEIGHT,
        )
        joint_posterior = forward * backward  # alignment by agreement (Liang et al. 2006)
        counts = np.bincount(key_indices, joint_posterior)
    confident = np.flatnonzero(joint_posterior > _MIN_JOINT_POSTERIOR)
    # In ascending order, the last write to each source token is its most probable link.
    confident = confident[np.argsort(joint_posterior[confident], kind="stable")]
    alignment = np.full(len(source.ids), UNALIGNED, np.int32)
    alignment[source_indices[confident]] = _compute_positions(target)[target_indices[confident]]
    return TokenizedDataset(alignment, source.offsets)


def _enumerate_token_pairs(
    source: TokenizedDataset, target: TokenizedDataset
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return flat source and target indices for all S * T token pairs of each sentence pair."""
    target_lengths = np.repeat(target.lengths, source.lengths)
    source_indices = np.repeat(np.arange(len(source.ids)), target_lengths)
    target_starts = np.repeat(target.offsets[:-1], source.lengths)
    return source_indices, np.arange(len(source_indices)) + (
        target_starts - (np.cumsum(target_lengths) - target_lengths)
    )[source_indices]


def _compute_positions(side: TokenizedDataset) -> NDArray[np.int64]:
    return np.arange(len(side.ids)) - np.repeat(side.offsets[:-1], side.lengths)


def _compute_relative_positions(side: TokenizedDataset) -> NDArray[np.float64]:
    positions: NDArray[np.float64] = (_compute_positions(side) + 0.5) / np.repeat(
        side.lengths, side.lengths
    )
    return positions


def _normalize_by_group(
    weights: NDArray[Any], groups: NDArray[np.int64], smoothing: float = 1.0
) -> NDArray[np.float64]:
    """Return `weights / (group total + smoothing)`. Smoothing stops rare tokens over-aligning."""
    normalized: NDArray[np.float64] = weights / (np.bincount(groups, weights) + smoothing)[groups]
    return normalized
