"""Length-bucketed batching with a token budget per batch."""

import numpy as np
from numpy.typing import NDArray

IndexArray = NDArray[np.int64]
_BATCH_SIZE_MULTIPLE = 8  # Matrix multiplications pad their row count to a multiple of this.


def build_training_batches(
    token_counts: IndexArray, batch_tokens: int, rng: np.random.Generator
) -> list[IndexArray]:
    """Return a partition of the example indices into batches of about `batch_tokens` tokens.

    `token_counts` has each example's size. `rng` breaks ties in length and shuffles the batches.
    """
    order = np.argsort(token_counts + rng.random(len(token_counts)))
    cumulative_tokens = np.cumsum(token_counts[order])
    batches, start = [], 0
    while start < len(order):
        preceding_tokens = cumulative_tokens[start] - token_counts[order[start]]
        end = int(np.searchsorted(cumulative_tokens, preceding_tokens + batch_tokens, side="right"))
        batch_size = max(1, end - start)
        if batch_size > 3 * _BATCH_SIZE_MULTIPLE:
            batch_size = round(batch_size / _BATCH_SIZE_MULTIPLE) * _BATCH_SIZE_MULTIPLE
        batches.append(order[start : start + batch_size])
        start += batch_size
    return [batches[index] for index in rng.permutation(len(batches))]


def build_sorted_batches(
    lengths: IndexArray, max_batch_size: int, max_tokens: int
) -> list[IndexArray]:
    """Return batches of indices into `lengths`, in descending order of length.

    A batch has at most `max_batch_size` examples and `max_tokens` tokens, including padding.
    """
    order, batches = np.argsort(-lengths, kind="stable"), []
    while len(order):
        batch_size = max(1, min(max_batch_size, max_tokens // max(1, lengths[order[0]])))
        batches.append(order[:batch_size])
        order = order[batch_size:]
    return batches
