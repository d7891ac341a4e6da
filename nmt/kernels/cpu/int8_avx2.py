"""Quantization and matrix multiplication for `nmt.kernels.int8_avx2`.

A block is an int16 matrix that stays in the cache. Each of its rows holds the input's scale, the
quantized input from `INT8_BLOCK_HEADER_SIZE` on, and at the end the sums.
"""

import math
from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nmt.kernels.constants import (
    INT8_BLOCK_HEADER_SIZE,
    INT8_BLOCK_ROW_COUNT,
    INT8_CHUNK_SIZE,
    INT8_INDICES_PER_ROW,
    INT8_TILE_COLUMN_COUNT,
    INT8_TILE_ROW_COUNT,
    INT8_ZERO_POINT,
    VECTOR_WIDTH,
)
from nmt.kernels.cpu.int8 import find_unique_rows
from nmt.kernels.cpu.simd import (
    FLOAT_VECTOR,
    VECTOR,
    Array,
    Partition,
    Vector,
    broadcast,
    emit_broadcast,
    emit_vector_pointer,
    jit_inline,
    load,
    maximum,
    reduce_max,
    reduce_sum,
    store,
)

# Limits of a value and of a chunk's norm. Rounding adds at most 4 to a norm, and
# (194 + 4) * (160 + 4) < 2 ** 15. `vpmaddubsw` does not saturate, since 2 * 255 * 63 < 2 ** 15.
_MAX_ACTIVATION, _MAX_ACTIVATION_NORM = 127, 194
_MAX_WEIGHT, _MAX_WEIGHT_NORM = 63, 160
_INDEX = ir.IntType(64)
_BYTES = ir.VectorType(ir.IntType(8), 2 * VECTOR_WIDTH)
_SUMS = ir.VectorType(ir.IntType(16), VECTOR_WIDTH)
_WORDS = ir.VectorType(ir.IntType(32), VECTOR_WIDTH // 2)
_PAIR_COUNT = INT8_CHUNK_SIZE // 2
_TILE_COLUMNS = range(0, INT8_TILE_COLUMN_COUNT, VECTOR_WIDTH)


def _emit_store_pairs(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Adding 1.5 * 2 ** 23 leaves the nearest integer in the low byte of the sum."""
    rounded = builder.fadd(values[2], FLOAT_VECTOR([1.5 * 2**23 + INT8_ZERO_POINT] * VECTOR_WIDTH))
    all_bytes = builder.bitcast(rounded, ir.VectorType(ir.IntType(8), 4 * VECTOR_WIDTH))
    indices = [4 * (k + i) for k in range(0, VECTOR_WIDTH, 2) for i in (0, 1, 0, 1)]
    mask = ir.VectorType(ir.IntType(32), len(indices))(indices)
    pairs = builder.bitcast(builder.shuffle_vector(all_bytes, all_bytes, mask), _SUMS)
    builder.store(pairs, emit_vector_pointer(context, builder, signature, values), align=1)
    return context.get_dummy_value()


_store_pairs: Any = intrinsic(
    lambda _, row, offset, x: (types.none(row, types.intp, x), _emit_store_pairs)
)


def _emit_header_pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    row = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.bitcast(row.data, FLOAT_VECTOR.as_pointer())


def _emit_store_scale(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[1], _emit_header_pointer(context, builder, signature, values), align=1)
    return context.get_dummy_value()


def _emit_load_scale(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_emit_header_pointer(context, builder, signature, values), align=1)


_store_scale: Any = intrinsic(lambda _, row, scale: (types.none(row, VECTOR), _emit_store_scale))
_load_scale: Any = intrinsic(lambda _, row: (VECTOR(row), _emit_load_scale))


@jit_inline
def _compute_scale(x: Array, max_value: int, max_norm: int) -> float:
    """Return the smallest scale that respects both limits, or NaN if `x` contains one."""
    max_squares, max_squared_norm, nan_flag = broadcast(1e-24), 0.0, 0.0
    for start in range(0, len(x), INT8_CHUNK_SIZE):
        sums = broadcast(0)
        for k in range(start, min(start + INT8_CHUNK_SIZE, len(x)), VECTOR_WIDTH):
            squares = load(x, k) * load(x, k)
            max_squares, sums = maximum(max_squares, squares), sums + squares
        squared_norm = reduce_sum(sums)
        max_squared_norm = max(max_squared_norm, squared_norm)
        nan_flag += 0 * squared_norm
    squared_scale = max(reduce_max(max_squares) / max_value**2, max_squared_norm / max_norm**2)
    return float(math.sqrt(squared_scale) + nan_flag)


@jit_inline
def compute_weight_scales(partition: Partition, weights: Array, scales: Array) -> None:
    for row in range(partition.start, partition.stop):
        scales[row] = _compute_scale(weights[row], _MAX_WEIGHT, _MAX_WEIGHT_NORM)


@jit_inline
def quantize_row(x: Array, block_row: Array) -> None:
    """Write `x` to `block_row` as unsigned bytes, with its scale.

    Each pair of bytes is stored twice, so that a 32-bit load broadcasts it without a shuffle.
    """
    scale = _compute_scale(x, _MAX_ACTIVATION, _MAX_ACTIVATION_NORM)
    factor = broadcast(1 / scale)
    for k in range(0, len(x), VECTOR_WIDTH):
        _store_pairs(block_row, INT8_BLOCK_HEADER_SIZE + k, load(x, k) * factor)
    _store_scale(block_row, broadcast(scale))


def _emit_pointer(builder: Any, matrix: Any, row: Any, column: Any, pointee: Any) -> Any:
    """Return the address of `matrix[row, column]`, as a pointer to `pointee`."""
    index = builder.add(builder.mul(row, builder.extract_value(matrix.shape, 1)), column)
    return builder.bitcast(builder.gep(matrix.data, [index]), pointee.as_pointer())


def _emit_multiply_pairs(builder: Any, pair_address: Any, weights: list[Any]) -> list[Any]:
    """Return the products of one row's pair of inputs with each vector of `weights`."""
    multiply = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(_SUMS, [_BYTES, _BYTES]), "llvm.x86.avx2.pmadd.ub.sw"
    )
    single = builder.insert_element(_WORDS(ir.Undefined), builder.load(pair_address), _INDEX(0))
    pairs = builder.bitcast(builder.shuffle_vector(single, single, _WORDS(None)), _BYTES)
    return [builder.call(multiply, [pairs, vector]) for vector in weights]


def _emit_chunk_sums(builder: Any, tile: Any, start: Any, chunk: Any) -> list[list[Any]]:
    """Return the addresses of a tile's vectors of sums over one `chunk`, by row."""
    first_input = builder.add(start, _INDEX(INT8_BLOCK_HEADER_SIZE))
    rows = [
        _emit_pointer(builder, tile, _INDEX(row), first_input, _WORDS.element)
        for row in range(INT8_TILE_ROW_COUNT)
    ]
    chunk_rows = builder.bitcast(chunk.data, ir.ArrayType(_SUMS, len(_TILE_COLUMNS)).as_pointer())

    def load_chunk_row(k: Any) -> list[Any]:
        addresses = (builder.gep(chunk_rows, [k, _INDEX(j)]) for j in range(len(_TILE_COLUMNS)))
        return [builder.load(address, align=1) for address in addresses]

    initial_sums = load_chunk_row(_INDEX(_PAIR_COUNT))
    sums = [[cgutils.alloca_once_value(builder, x) for x in initial_sums] for _ in rows]
    with cgutils.for_range(builder, _INDEX(_PAIR_COUNT)) as loop:
        weights = [builder.bitcast(vector, _BYTES) for vector in load_chunk_row(loop.index)]
        for row, row_sums in zip(rows, sums, strict=True):
            terms = _emit_multiply_pairs(builder, builder.gep(row, [loop.index]), weights)
            for address, term in zip(row_sums, terms, strict=True):
                builder.store(builder.add(builder.load(address), term), address)
    return sums


def _emit_multiply_chunk(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    tile, chunk = (
        context.make_array(array_type)(context, builder, value)
        for array_type, value in zip(signature.args[:2], values, strict=False)
    )
    start, first_column, shift = values[2:]
    shifts = emit_broadcast(builder, builder.trunc(shift, _SUMS.element))
    sums = _emit_chunk_sums(builder, tile, start, chunk)
    with builder.if_else(builder.icmp_signed("==", start, _INDEX(0))) as branches:
        for branch, is_first in zip(branches, (True, False), strict=True):
            with branch:
                for row, index in product(range(len(sums)), range(len(_TILE_COLUMNS))):
                    j = builder.add(first_column, _INDEX(_TILE_COLUMNS[index]))
                    target = _emit_pointer(builder, tile, _INDEX(row), j, _SUMS)
                    total = builder.ashr(builder.load(sums[row][index]), shifts)
                    if not is_first:
                        total = builder.add(total, builder.load(target, align=1))
                    builder.store(total, target, align=1)
    return context.get_dummy_value()


# Adds `inputs[:, start : start + 64] @ chunk >> shift` to `tile[:6, column : column + 32]`, or with
# `start` 0 overwrites it.
_multiply_chunk: Any = intrinsic(
    lambda _, tile, chunk, start, column, shift: (
        types.none(tile, chunk, types.intp, types.intp, types.intp),
        _emit_multiply_chunk,
    )
)


@jit_inline
def multiply_block(block: Array, row_count: int, panels: Array) -> None:
    """Write the sums of the first `row_count` rows of `block` times `panels`, in whole tiles."""
    chunk_count, shift = panels.shape[1], 0
    while 1 << shift < chunk_count:
        shift += 1
    for panel in range(len(panels)):
        column = block.shape[1] - (len(panels) - panel) * INT8_TILE_COLUMN_COUNT
        for row in range(0, row_count, INT8_TILE_ROW_COUNT):
            tile = block[row:]
            for index in range(chunk_count):
                start = index * INT8_CHUNK_SIZE
                _multiply_chunk(tile, panels[panel, index], start, column, shift)


@jit_inline
def dequantize_row(block_row: Array, affine: Array, y: Array) -> Vector:
    """Write `sums * scale * affine[0] + affine[1]` to `y`, and return each lane's maximum."""
    sums, column_scales, bias = block_row[-affine.shape[1] :], affine[0], affine[1]
    row_scale = _load_scale(block_row)
    maxima = broadcast(-math.inf)
    for j in range(0, len(y), VECTOR_WIDTH):
        value = load(sums, j) * row_scale * load(column_scales, j) + load(bias, j)
        store(y, j, value)
        maxima = maximum(maxima, value)
    return maxima


@jit_inline
def apply_linear(
    partition: Partition,
    xs: Array,
    panels: Array,
    affine: Array,
    blocks: Array,
    indices: Array,
    ys: Array,
) -> None:
    """Quantize, multiply and dequantize the distinct rows of `xs` by blocks, and copy the rest."""
    xs, ys = xs[partition.start : partition.stop], ys[partition.start : partition.stop]
    block, indices = (
        blocks[partition.id],
        indices[INT8_INDICES_PER_ROW * partition.start : INT8_INDICES_PER_ROW * partition.stop],
    )
    unique, inverse, hash_table = indices[: len(xs)], indices[len(xs) :], indices[2 * len(xs) :]
    hash_table[:] = -1
    unique_count = find_unique_rows(partition, xs, hash_table, unique, inverse)
    for start in range(0, unique_count, INT8_BLOCK_ROW_COUNT):
        rows = unique[start : min(start + INT8_BLOCK_ROW_COUNT, unique_count)]
        for index in range(len(rows)):
            quantize_row(xs[rows[index]], block[index])
        multiply_block(block, len(rows), panels)
        for index in range(len(rows)):
            dequantize_row(block[index], affine, ys[rows[index]])
    for row in range(len(xs)):
        if unique[inverse[row]] != row:
            for j in range(0, ys.shape[1], VECTOR_WIDTH):
                store(ys[row], j, load(ys[unique[inverse[row]]], j))
