"""Quantization to int8, and dequantization."""

from nmt.kernels.constants import VECTOR_WIDTH
from nmt.kernels.cpu.simd import (
    Array,
    Partition,
    broadcast,
    jit_inline,
    load,
    maximum,
    reduce_max,
    reduce_sum,
    store,
)


@jit_inline
def _quantize_row(x: Array, factor: float, quantized: Array) -> None:
    for j in range(0, len(x), VECTOR_WIDTH):
        store(quantized, j, load(x, j) * factor)


@jit_inline
def quantize(partition: Partition, xs: Array, factors: Array, quantized: Array) -> None:
    for row in range(partition.start, partition.stop):
        _quantize_row(xs[row], factors[row], quantized[row])


@jit_inline
def _compute_scale(x: Array) -> float:
    """Return `max(abs(x)) / 127`, or NaN if `x` contains one."""
    maxima, nan_flags = broadcast(1e-12), broadcast(0)
    for j in range(0, len(x), VECTOR_WIDTH):
        value = load(x, j)
        maxima, nan_flags = maximum(maxima, maximum(value, 0 - value)), nan_flags + 0 * value
    return float(reduce_max(maxima) + reduce_sum(nan_flags)) / 127


@jit_inline
def compute_scales(partition: Partition, xs: Array, scales: Array, quantized: Array) -> None:
    """Write each row's scale to `scales`, and its int8 values to `quantized` if given."""
    for row in range(partition.start, partition.stop):
        scales[row] = _compute_scale(xs[row])
        if quantized is not None:
            _quantize_row(xs[row], 1 / scales[row], quantized[row])


@jit_inline
def _are_equal(a: Array, b: Array) -> bool:
    differences = broadcast(0)
    for j in range(0, len(a), VECTOR_WIDTH):
        difference = load(a, j) - load(b, j)
        differences += maximum(difference, 0 - difference)
    return bool(reduce_sum(differences) == 0)


@jit_inline
def find_unique_rows(
    partition: Partition, xs: Array, hash_table: Array, unique: Array, row_indices: Array
) -> int:
    """Write the unique rows' indices and the inverse mapping, and return the number of the former.

    `hash_table` starts as all -1.
    """
    count = 0
    for row in range(len(xs)):
        key = abs(reduce_sum(load(xs[row], 0))) * 2.0**24
        slot = int(key) % len(hash_table) if key < 2.0**62 else 0  # `key` may be NaN
        if hash_table[slot] < 0 or not _are_equal(xs[row], xs[unique[hash_table[slot]]]):
            hash_table[slot], unique[count] = count, row
            count += 1
        row_indices[row] = hash_table[slot]
    return count


@jit_inline
def dequantize(
    partition: Partition,
    sums: Array,
    row_scales: Array,
    column_scales: Array,
    bias: Array,
    row_indices: Array,
    ys: Array,
) -> None:
    for row in range(partition.start, partition.stop):
        source_row = row if row_indices is None else row_indices[row]
        row_sums, row_scale, y = sums[source_row], broadcast(row_scales[source_row]), ys[row]
        for j in range(0, len(y), VECTOR_WIDTH):
            value = load(row_sums, j) * row_scale * load(column_scales, j)
            store(y, j, value if bias is None else value + load(bias, j))
