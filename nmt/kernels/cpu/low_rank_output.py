"""The two passes of `nmt.kernels.low_rank_output`, fused with the softmax and top-k selection."""

import math
from typing import Any

import numpy as np
from numba.extending import intrinsic

from nmt.kernels.constants import INT8_BLOCK_ROW_COUNT, VECTOR_WIDTH
from nmt.kernels.cpu.attention import dot
from nmt.kernels.cpu.int8_avx2 import dequantize_row, multiply_block, quantize_row
from nmt.kernels.cpu.simd import (
    FLOAT_VECTOR,
    INT_VECTOR,
    VECTOR,
    Array,
    Partition,
    Vector,
    broadcast,
    is_any_greater,
    is_greater,
    jit_inline,
    load,
    maximum,
    reduce_max,
    reduce_sum,
)
from nmt.kernels.cpu.softmax import collect_top_tokens

_RESCORING_MARGIN = 8.0  # An estimate this far below the row's best logit is not rescored.
_MANTISSA_RANGE = 2.0**23
_EXPONENT_FACTOR, _BITS_OF_ONE = _MANTISSA_RANGE / math.log(2), 127 * _MANTISSA_RANGE


def _emit_from_bits(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.bitcast(builder.fptosi(values[0], INT_VECTOR), FLOAT_VECTOR)


_from_bits: Any = intrinsic(lambda _, bits: (VECTOR(VECTOR), _emit_from_bits))


@jit_inline
def _estimate_log_sum_exp(logits: Array, max_logit: float) -> float:
    """Schraudolph 1999: each term is at most 6% too large, and the largest term is exact."""
    sums = broadcast(0)
    for j in range(0, len(logits), VECTOR_WIDTH):
        exponent = maximum(broadcast(-60), load(logits, j) - max_logit)
        sums += _from_bits(exponent * _EXPONENT_FACTOR + _BITS_OF_ONE)
    return max_logit + math.log(reduce_sum(sums))


@jit_inline
def _rescore_tail(
    x: Array, weight: Array, bias: Array, head_max: float, lane_maxima: Vector, logits: Array
) -> float:
    """Replace the best of the estimated `logits`, and return an upper bound of them all."""
    # The lowest of the 16 lanes' maxima has a mean rank of 54.
    threshold = -reduce_max(0 - lane_maxima)
    max_logit = threshold = max(
        threshold, max(head_max, reduce_max(lane_maxima)) - _RESCORING_MARGIN
    )
    for j in range(0, len(logits), VECTOR_WIDTH):
        if is_any_greater(load(logits, j), threshold):
            for token in range(j, j + VECTOR_WIDTH):
                if logits[token] > threshold:
                    logits[token] = dot(x, weight[token]) + bias[token]
                    max_logit = max(max_logit, logits[token])
    return max_logit


@jit_inline
def _find_threshold(lane_maxima: Vector, count: int) -> float:
    """Return a value that `count` lanes exceed, to skip most insertions into the top `count`."""
    for _ in range(count):
        is_below_max = is_greater(broadcast(reduce_max(lane_maxima)), lane_maxima)
        lane_maxima -= (1 - is_below_max) * 1e6
    return float(np.float64(reduce_max(lane_maxima)))


@jit_inline
def _multiply_rows(xs: Array, panels: Array, block: Array) -> None:
    for row in range(len(xs)):
        quantize_row(xs[row], block[row])
    multiply_block(block, len(xs), panels)


@jit_inline
def select_top_tokens(
    partition: Partition,
    features: Array,
    head_panels: Array,
    head_affine: Array,
    head_blocks: Array,
    projections: Array,
    tail_panels: Array,
    tail_affine: Array,
    tail_blocks: Array,
    tail_weight: Array,
    token_classes: Array,
    allowed: Array,
    banned: Array,
    scratch: Array,
    scores: Array,
    ids: Array,
) -> None:
    head_block, tail_block = head_blocks[partition.id], tail_blocks[partition.id]
    logits = scratch[partition.id]
    head, tail = logits[: -len(tail_weight)], logits[-len(tail_weight) :]
    for start in range(partition.start, partition.stop, INT8_BLOCK_ROW_COUNT):
        stop = min(start + INT8_BLOCK_ROW_COUNT, partition.stop)
        _multiply_rows(features[start:stop], head_panels, head_block)
        _multiply_rows(projections[start:stop], tail_panels, tail_block)
        for row in range(start, stop):
            head_maxima = dequantize_row(head_block[row - start], head_affine, head)
            tail_maxima = dequantize_row(tail_block[row - start], tail_affine, tail)
            head_max = reduce_max(head_maxima)
            tail_max = _rescore_tail(
                features[row], tail_weight, tail_affine[1], head_max, tail_maxima, tail
            )
            normalizer = _estimate_log_sum_exp(logits, max(head_max, tail_max))
            constraints = token_classes, allowed[row], banned[row]
            for threshold in (_find_threshold(head_maxima, scores.shape[1]), -math.inf):
                if collect_top_tokens(logits, threshold, *constraints, scores[row], ids[row]):
                    break
            for rank in range(scores.shape[1]):
                scores[row, rank] -= normalizer
