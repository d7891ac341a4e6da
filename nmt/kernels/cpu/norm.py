"""Layer normalization. `affine` holds the gain in its first row and the bias in its second."""

import math

from nmt.kernels.constants import LAYER_NORM_EPSILON, VECTOR_WIDTH
from nmt.kernels.cpu.simd import (
    Array,
    Partition,
    accumulate,
    broadcast,
    jit_inline,
    load,
    reduce_sum,
    store,
)


@jit_inline
def _compute_moments(x: Array) -> tuple[float, float]:
    """Return the mean of `x` and the reciprocal of its standard deviation."""
    sums = squares = broadcast(0)
    for j in range(0, len(x), VECTOR_WIDTH):
        sums += load(x, j)
    mean = reduce_sum(sums) / len(x)
    for j in range(0, len(x), VECTOR_WIDTH):
        centered = load(x, j) - mean
        squares += centered * centered
    return mean, 1 / math.sqrt(reduce_sum(squares) / len(x) + LAYER_NORM_EPSILON)


@jit_inline
def layer_norm_forward(partition: Partition, xs: Array, affine: Array, ys: Array) -> None:
    gain, bias = affine[0], affine[1]
    for row in range(partition.start, partition.stop):
        x, y = xs[row], ys[row]
        mean, scale = _compute_moments(x)
        for j in range(0, len(x), VECTOR_WIDTH):
            store(y, j, (load(x, j) - mean) * scale * load(gain, j) + load(bias, j))


@jit_inline
def layer_norm_backward(
    partition: Partition, xs: Array, affine: Array, d_ys: Array, d_xs: Array, d_affine: Array
) -> None:
    gain, d_gain, d_bias = affine[0], d_affine[partition.id, 0], d_affine[partition.id, 1]
    for row in range(partition.start, partition.stop):
        x, d_y, d_x = xs[row], d_ys[row], d_xs[row]
        mean, scale = _compute_moments(x)
        sums = products = broadcast(0)
        for j in range(0, len(x), VECTOR_WIDTH):
            normalized, d_out = (load(x, j) - mean) * scale, load(d_y, j)
            accumulate(d_gain, j, d_out * normalized)
            accumulate(d_bias, j, d_out)
            sums += d_out * load(gain, j)
            products += d_out * load(gain, j) * normalized
        shift, slope = reduce_sum(sums) / len(x), reduce_sum(products) / len(x)
        for j in range(0, len(x), VECTOR_WIDTH):
            normalized = (load(x, j) - mean) * scale
            store(d_x, j, (load(d_y, j) * load(gain, j) - shift - normalized * slope) * scale)
