"""Checks on character lengths: length-ratio outliers, and misaligned source and target lines."""

import numpy as np
from numpy.typing import NDArray

from nmt.data.pairs import FilePairs, SentencePairs

LengthArray = NDArray[np.float64]  # [2, pair_count]: source lengths, then target lengths

_MIN_RATIO_LIMIT = 3.0
_WINDOW_SIZE = 100
_MAX_SHIFT = 20


def compute_lengths(pairs: SentencePairs | FilePairs) -> LengthArray:
    """Return the character counts of `pairs` as a `[2, pair_count]` array."""
    return np.array([np.fromiter(map(len, side), float) for side in (pairs.sources, pairs.targets)])


def find_ratio_outliers(lengths: LengthArray, max_ratio: float | None) -> NDArray[np.bool_]:
    """Return a mask of the pairs whose ratio of `lengths` is far from the corpus median.

    `max_ratio` is the largest allowed factor; None derives it from the distribution of the ratios.
    """
    # Additive smoothing by each side's median / 8, since short sentences have noisier ratios.
    log_lengths = np.log(lengths + np.median(lengths, axis=1, keepdims=True) / 8)
    ratios = log_lengths[0] - log_lengths[1]
    distances: LengthArray = np.abs(ratios - np.median(ratios))
    # The default limit grows with the median absolute deviation, for corpora such as summaries.
    limit = max_ratio or max(_MIN_RATIO_LIMIT, float(np.exp(6 * np.median(distances))))
    return distances > float(np.log(limit))


def find_shift(lengths: LengthArray) -> tuple[int, int] | None:
    """Return the index at which the sides become misaligned and the line offset, or None.

    Source and target `lengths` have their highest correlation at the true offset.
    """
    pair_count = lengths.shape[1]
    window_size = min(_WINDOW_SIZE, pair_count)
    if window_size < 30:
        return None
    sources, targets = np.log1p(lengths)
    starts = np.append(
        np.arange(0, pair_count - window_size, window_size), pair_count - window_size
    )
    indices = starts[:, None] + np.arange(window_size)  # [window_count, window_size]
    aligned_correlations = _compute_correlations(sources[indices], targets[indices])
    # Skip the windows that are correlated at offset 0, which are usually the majority.
    indices, aligned_correlations = (
        indices[aligned_correlations < 0.5],
        aligned_correlations[aligned_correlations < 0.5],
    )
    shifts = [
        sign * size for size in range(1, min(_MAX_SHIFT, window_size // 5) + 1) for sign in (1, -1)
    ]
    shifted_correlations = np.array(
        [
            _compute_correlations(sources[indices], targets.take(indices + shift, mode="clip"))
            for shift in shifts
        ]
    )  # [shift_count, window_count]
    shifted_windows = np.flatnonzero(
        shifted_correlations.max(axis=0) > np.maximum(0.65, aligned_correlations + 0.4)
    )
    if not len(shifted_windows):
        return None
    start, shift = (
        int(indices[shifted_windows[0], 0]),
        shifts[shifted_correlations[:, shifted_windows[0]].argmax()],
    )
    nearby_indices = np.arange(max(0, start - 2 * window_size), start + window_size)
    residuals, shifted_residuals = (
        np.abs(ratios - np.median(ratios))
        for ratios in (
            sources[nearby_indices] - targets.take(nearby_indices + offset, mode="clip")
            for offset in (0, shift)
        )
    )
    # The change point is the minimum of the cumulative difference of residuals (CUSUM).
    return int(nearby_indices[np.cumsum(residuals - shifted_residuals).argmin()]), shift


def _compute_correlations(left: LengthArray, right: LengthArray) -> LengthArray:
    left, right = (side - side.mean(axis=1, keepdims=True) for side in (left, right))
    scale = np.sqrt((left**2).sum(axis=1) * (right**2).sum(axis=1))
    correlations: LengthArray = (left * right).sum(axis=1) / (scale + 1e-9)
    return correlations
