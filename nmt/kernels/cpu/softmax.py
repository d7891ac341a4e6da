"""Fused softmax kernels: cross-entropy for training, and top-k selection for search."""

import math

from nmt.kernels.constants import LOGIT_GRADIENT_SCALE, VECTOR_WIDTH
from nmt.kernels.cpu.simd import (
    Array,
    Partition,
    accumulate,
    broadcast,
    exp,
    is_any_greater,
    jit_inline,
    load,
    maximum,
    prefetch,
    reduce_max,
    reduce_sum,
    store,
)


@jit_inline
def _compute_exponentials(
    product: Array, scale: float, column_scales: Array, bias: Array, exponentials: Array
) -> tuple[float, ...]:
    """Fill `exponentials` with exp(logit - max). Return the max, their sum and the mean logit."""
    maxima, sums, exp_sum = broadcast(-math.inf), broadcast(0), broadcast(0)
    for j in range(0, len(bias), VECTOR_WIDTH):
        logit = load(product, j) * scale
        logit = (logit if column_scales is None else logit * load(column_scales, j)) + load(bias, j)
        store(exponentials, j, logit)
        maxima, sums = maximum(maxima, logit), sums + logit
    max_logit = reduce_max(maxima)
    for j in range(0, len(bias), VECTOR_WIDTH):
        prefetch(product, len(bias) + j)  # the next row
        term = exp(load(exponentials, j) - max_logit)
        store(exponentials, j, term)
        exp_sum += term
    return max_logit, reduce_sum(exp_sum), reduce_sum(sums) / len(bias)


@jit_inline
def compute_cross_entropy(
    partition: Partition,
    products: Array,
    scale: float,
    bias: Array,
    targets: Array,
    smoothing: float,
    consistency: float,
    noise: Array,
    scratch: Array,
    losses: Array,
    d_logits: Array,
    d_biases: Array,
) -> None:
    """The logits are `products * scale + bias`. With `noise`, `d_logits` is quantized.

    Partitions count rows, or with `consistency` pairs of rows.
    """
    size, exponentials, d_bias = len(bias), scratch[partition.id], d_biases[partition.id]
    group_size, label_weight = len(exponentials), 1 - consistency
    for group in range(partition.start, partition.stop):
        first_row = group * group_size
        for row in range(first_row, first_row + group_size):
            row_exps = exponentials[row - first_row]
            max_logit, exp_sum, mean = _compute_exponentials(
                products[row], scale, None, bias, row_exps
            )
            target_gap = -math.log(row_exps[targets[row]])
            losses[row] = (
                math.log(exp_sum) + (1 - smoothing) * target_gap + smoothing * (max_logit - mean)
            )
            row_exps[size] = 1 / exp_sum
        for row in range(first_row, first_row + group_size):
            row_exps, paired_exps, d_logit = (
                exponentials[row - first_row],
                exponentials[first_row - row - 1],
                d_logits[row],
            )
            normalizer, paired_normalizer = (
                broadcast(row_exps[size]),
                broadcast(consistency * paired_exps[size]),
            )
            uniform_target, target_exp = (
                broadcast(label_weight * smoothing / size),
                row_exps[targets[row]],
            )
            row_exps[targets[row]] -= label_weight * (1 - smoothing) / row_exps[size]
            for j in range(0, size, VECTOR_WIDTH):
                gradient = (
                    load(row_exps, j) * normalizer
                    - load(paired_exps, j) * paired_normalizer
                    - uniform_target
                )
                accumulate(d_bias, j, gradient)
                if noise is not None:
                    gradient = gradient * LOGIT_GRADIENT_SCALE + load(noise, row * VECTOR_WIDTH + j)
                store(d_logit, j, gradient)
            row_exps[targets[row]] = target_exp


@jit_inline
def _insert_sorted(scores: Array, tokens: Array, score: float, token: int) -> None:
    rank = len(scores) - 1
    while rank > 0 and scores[rank - 1] < score:
        scores[rank], tokens[rank] = scores[rank - 1], tokens[rank - 1]
        rank -= 1
    scores[rank], tokens[rank] = score, token


@jit_inline
def collect_top_tokens(
    exponentials: Array,
    threshold: float,
    token_classes: Array,
    allowed: int,
    banned: int,
    scores: Array,
    ids: Array,
) -> bool:
    """Collect the top allowed tokens above `threshold`. Return whether they fill `ids`."""
    for rank in range(len(scores)):
        scores[rank], ids[rank] = threshold, -1
    for j in range(0, len(exponentials), VECTOR_WIDTH):
        if is_any_greater(load(exponentials, j), scores[-1]):
            for token in range(j, j + VECTOR_WIDTH):
                if (
                    exponentials[token] > scores[-1]
                    and token_classes[token] & allowed
                    and token != banned
                ):
                    _insert_sorted(scores, ids, exponentials[token], token)
    return bool(ids[-1] >= 0)


@jit_inline
def select_top_tokens(
    partition: Partition,
    products: Array,
    bias: Array,
    row_scales: Array,
    column_scales: Array,
    token_classes: Array,
    allowed: Array,
    banned: Array,
    scratch: Array,
    top_scores: Array,
    ids: Array,
) -> None:
    exponentials = scratch[partition.id]
    for row in range(partition.start, partition.stop):
        scale = 1.0 if row_scales is None else row_scales[row]
        _, exp_sum, _ = _compute_exponentials(
            products[row], scale, column_scales, bias, exponentials
        )
        # The top tokens are nearly always close to the maximum, so try a high threshold first.
        for threshold in (3e-4, 0.0):
            if collect_top_tokens(
                exponentials,
                threshold,
                token_classes,
                allowed[row],
                banned[row],
                top_scores[row],
                ids[row],
            ):
                break
        for rank in range(top_scores.shape[1]):
            top_scores[row, rank] = math.log(top_scores[row, rank] / exp_sum)
