"""Quantization to int16 and matrix multiplication, for `nmt.kernels.int16`.

Operands are arrays of int32, each of which holds two int16 values that are adjacent along the
reduction axis, as the instruction `vpmaddwd` reads them.
"""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from nmt.kernels.constants import VECTOR_WIDTH
from nmt.kernels.cpu.simd import (
    FLOAT_VECTOR,
    INT_VECTOR,
    VECTOR,
    Array,
    Partition,
    Vector,
    broadcast,
    emit_broadcast,
    emit_vector_pointer,
    jit_inline,
    load,
    make_int_vector,
    reduce_sum,
    sqrt,
    store,
)

_MAX_NORM = 32_000.0  # Leaves room below 2 ** 15 for the rounding error of the norm.
_MIN_SQUARED_NORM = 1e-30
_TILE_ROW_COUNT = 6  # Its sums fill 12 of AVX2's 16 registers.
_INTERLEAVED_ROW_COUNT = 16  # Rows that are quantized together, so that writes are sequential.
_ROW_BLOCK_BYTES = 1 << 17  # A block of the left operand stays in the L2 cache.
_PAIR_VECTOR = ir.VectorType(ir.IntType(16), 2 * VECTOR_WIDTH)
_WIDE_VECTOR = ir.VectorType(ir.IntType(32), 2 * VECTOR_WIDTH)


def _emit_round(builder: Any, x: Any) -> Any:
    """Adding 1.5 * 2 ** 23 leaves the nearest integer in the low 16 bits of the sum."""
    return builder.bitcast(builder.fadd(x, FLOAT_VECTOR([1.5 * 2**23] * VECTOR_WIDTH)), INT_VECTOR)


def _emit_store_pairs(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    low = builder.and_(_emit_round(builder, values[2]), make_int_vector(0xFFFF))
    high = builder.shl(_emit_round(builder, values[3]), make_int_vector(16))
    builder.store(
        builder.or_(low, high), emit_vector_pointer(context, builder, signature, values), align=1
    )
    return context.get_dummy_value()


def _emit_store_int16(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    rounded = builder.trunc(
        _emit_round(builder, values[2]), ir.VectorType(ir.IntType(16), VECTOR_WIDTH)
    )
    builder.store(rounded, emit_vector_pointer(context, builder, signature, values), align=1)
    return context.get_dummy_value()


def _emit_multiply_add(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """LLVM selects vpmaddwd, or vpdpwssd with VNNI, for this pattern."""
    right = builder.load(emit_vector_pointer(context, builder, signature, values), align=1)
    left = emit_broadcast(builder, values[2])
    products = builder.mul(
        *(
            builder.sext(builder.bitcast(pairs, _PAIR_VECTOR), _WIDE_VECTOR)
            for pairs in (left, right)
        )
    )
    even, odd = (
        builder.shuffle_vector(products, products, INT_VECTOR([*range(first, 2 * VECTOR_WIDTH, 2)]))
        for first in (0, 1)
    )
    sums = builder.add(builder.add(even, odd), builder.bitcast(values[3], INT_VECTOR))
    return builder.bitcast(sums, FLOAT_VECTOR)


def _emit_to_float(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.sitofp(builder.bitcast(values[0], INT_VECTOR), FLOAT_VECTOR)


_store_pairs: Any = intrinsic(
    lambda _, row, offset, low, high: (types.none(row, types.intp, low, high), _emit_store_pairs)
)
_store_int16: Any = intrinsic(
    lambda _, row, offset, x: (types.none(row, types.intp, x), _emit_store_int16)
)
# The sums are int32 values in the bits of a float vector.
_multiply_add: Any = intrinsic(
    lambda _, row, offset, pair, sums: (
        VECTOR(row, types.intp, types.int32, VECTOR),
        _emit_multiply_add,
    )
)
_to_float: Any = intrinsic(lambda _, sums: (VECTOR(VECTOR), _emit_to_float))


@jit_inline
def quantize_rows(partition: Partition, xs: Array, scales: Array, quantized: Array) -> None:
    """Quantize each row of `xs` `[M, K]` into the int16 matrix `quantized`."""
    for row in range(partition.start, partition.stop):
        x, squares = xs[row], broadcast(_MIN_SQUARED_NORM)
        for k in range(0, len(x), VECTOR_WIDTH):
            squares += load(x, k) * load(x, k)
        scales[row] = math.sqrt(reduce_sum(squares)) / _MAX_NORM
        factor = broadcast(1 / scales[row])
        for k in range(0, len(x), VECTOR_WIDTH):
            _store_int16(quantized[row], k, load(x, k) * factor)


@jit_inline
def quantize_columns(partition: Partition, xs: Array, scales: Array, panels: Array) -> None:
    """Quantize each column of `xs` `[K, N]` into `panels` `[N / 16, K / 2, 16]`.

    Partitions count panels.
    """
    start, stop = partition.start * VECTOR_WIDTH, partition.stop * VECTOR_WIDTH
    for j in range(start, stop, VECTOR_WIDTH):
        store(scales, j, broadcast(_MIN_SQUARED_NORM))
    for k in range(len(xs)):
        for j in range(start, stop, VECTOR_WIDTH):
            store(scales, j, load(scales, j) + load(xs[k], j) * load(xs[k], j))
    for j in range(start, stop, VECTOR_WIDTH):
        store(scales, j, sqrt(load(scales, j)) * (1 / _MAX_NORM))
    for first_row in range(0, len(xs), _INTERLEAVED_ROW_COUNT):
        for panel in range(partition.start, partition.stop):
            j = panel * VECTOR_WIDTH
            factors = 1 / load(scales, j)
            for k in range(first_row, min(first_row + _INTERLEAVED_ROW_COUNT, len(xs)), 2):
                high = load(xs[k + 1], j) * factors if k + 1 < len(xs) else broadcast(0)
                _store_pairs(panels[panel, k // 2], 0, load(xs[k], j) * factors, high)


@jit_inline
def _multiply_tile(left: Array, rows: tuple[int, ...], panel: Array) -> tuple[Vector, ...]:
    """Return the int32 sums of six `rows` of `left` with the 16 columns of `panel`."""
    a0, a1, a2 = left[rows[0]], left[rows[1]], left[rows[2]]
    a3, a4, a5 = left[rows[3]], left[rows[4]], left[rows[5]]
    s0 = s1 = s2 = s3 = s4 = s5 = broadcast(0)
    for k in range(len(panel)):
        s0 = _multiply_add(panel[k], 0, a0[k], s0)
        s1 = _multiply_add(panel[k], 0, a1[k], s1)
        s2 = _multiply_add(panel[k], 0, a2[k], s2)
        s3 = _multiply_add(panel[k], 0, a3[k], s3)
        s4 = _multiply_add(panel[k], 0, a4[k], s4)
        s5 = _multiply_add(panel[k], 0, a5[k], s5)
    return s0, s1, s2, s3, s4, s5


@jit_inline
def _get_tile_rows(first: int, last: int) -> tuple[int, ...]:
    """A tile that extends beyond the `last` row repeats it."""
    return (
        first,
        min(first + 1, last),
        min(first + 2, last),
        min(first + 3, last),
        min(first + 4, last),
        min(first + 5, last),
    )


@jit_inline
def multiply(
    partition: Partition,
    left: Array,
    row_scales: Array,
    panels: Array,
    column_scales: Array,
    bias: Array,
    is_triangular: int,
    ys: Array,
) -> None:
    """Write the dequantized product of `left` `[M, K / 2]` and `panels` to `ys` `[M, N]`.

    Partitions count panels. If `is_triangular`, tiles above the diagonal are skipped.
    """
    row_count, pair_count = left.shape
    tiles_per_block = max(_ROW_BLOCK_BYTES // (4 * max(pair_count, 1) * _TILE_ROW_COUNT), 4)
    block_size = tiles_per_block * _TILE_ROW_COUNT
    for block_start in range(0, row_count, block_size):
        for panel in range(partition.start, partition.stop):
            j = panel * VECTOR_WIDTH
            first_row = max(block_start, j - j % _TILE_ROW_COUNT) if is_triangular else block_start
            for i in range(first_row, min(block_start + block_size, row_count), _TILE_ROW_COUNT):
                rows = _get_tile_rows(i, row_count - 1)
                sums = _multiply_tile(left, rows, panels[panel])
                for index in range(_TILE_ROW_COUNT):
                    y = _to_float(sums[index]) * row_scales[rows[index]] * load(column_scales, j)
                    store(ys[rows[index]], j, y if bias is None else y + load(bias, j))
