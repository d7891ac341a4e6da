"""Symmetric int8 quantization and matrix multiplication, which is exact and twice bf16's speed."""

import torch
from torch import Tensor

from nmt.kernels import capabilities, int8_avx2, onednn
from nmt.kernels.cpu import registry
from nmt.kernels.jit import launcher
from nmt.kernels.matmul import round_row_count
from nmt.kernels.onednn import MatmulFunction

QuantizedRows = tuple[Tensor, Tensor]  # int8 rows, possibly padded, and each unpadded row's scale
_MIN_ROWS_TO_DEDUPLICATE = 48
_MAX_WEIGHT_WITHOUT_VNNI = 63  # the sum of two byte products must fit in 16 bits


def is_supported(weight: Tensor) -> bool:
    """Return whether the CPU kernels accept both dimensions of `weight`."""
    return launcher.is_supported(weight, weight.t())


def make_linear(weight: Tensor, bias: Tensor | None) -> MatmulFunction:
    """Return a function that computes `x @ weight.T + bias`, with both quantized per row."""
    if int8_avx2.is_preferred():
        return int8_avx2.make_linear(weight, bias)
    multiply_by_weight, scales = quantize_weight(weight)

    def apply_linear(x: Tensor) -> Tensor:
        x, row_indices = _deduplicate_rows(x)
        return multiply(quantize_rows(x), multiply_by_weight, scales, bias, x.dtype, row_indices)

    return apply_linear


def _deduplicate_rows(x: Tensor) -> tuple[Tensor, Tensor | None]:
    """Beams share parents and sentences share tokens, so up to 2/3 of the rows are duplicates."""
    row_count = x.shape[0]
    if row_count < _MIN_ROWS_TO_DEDUPLICATE:
        return x, None
    unique, inverse = torch.empty(2, row_count, dtype=torch.int64)
    hash_table = torch.full([8 * row_count + 1], -1)
    launcher.launch(registry.FIND_UNIQUE_ROWS, 1, x, hash_table, unique, inverse)
    count = int(inverse.max()) + 1
    return (x.index_select(0, unique[:count]), inverse) if count < 0.9 * row_count else (x, None)


def quantize_rows(x: Tensor) -> QuantizedRows:
    """Return the matrix `x` in int8, with one scale per row."""
    row_count, size = x.shape
    quantized = torch.empty(round_row_count(row_count), size, dtype=torch.int8)
    scales = torch.empty(row_count)
    launcher.launch(registry.COMPUTE_SCALES, row_count, x.contiguous(), scales, quantized)
    return quantized, scales


def quantize_weight(weight: Tensor) -> tuple[MatmulFunction, Tensor]:
    """Return a function that multiplies int8 rows by `weight.T`, and each output column's scale."""
    quantized, scales = quantize_rows(weight)
    quantized = quantized[: len(scales)]
    if capabilities.has_vnni():
        return make_matmul(quantized.t()), scales
    scales *= 127 / _MAX_WEIGHT_WITHOUT_VNNI
    launcher.launch(registry.QUANTIZE, len(scales), weight.contiguous(), 1 / scales, quantized)
    return onednn.make_qlinear(quantized), scales


def make_matmul(matrix: Tensor) -> MatmulFunction:
    """Return a function that multiplies int8 rows by the int8 `matrix`, giving int32."""
    return lambda quantized: onednn.int_mm(quantized, matrix)


def quantize_per_tensor(x: Tensor, row_factors: Tensor | None = None) -> tuple[Tensor, float]:
    """Return `x * row_factors[:, None]` in int8, and its one scale, which suits either axis."""
    scales, quantized = torch.empty(len(x)), torch.empty(x.shape, dtype=torch.int8)
    factors = torch.ones(len(x)) if row_factors is None else row_factors
    launcher.launch(registry.COMPUTE_SCALES, len(x), x, scales, None)
    scale = (scales * factors).max()
    launcher.launch(registry.QUANTIZE, len(x), x, factors / scale, quantized)
    return quantized, float(scale)


def multiply(
    x: QuantizedRows,
    multiply_by_weight: MatmulFunction,
    column_scales: Tensor,
    bias: Tensor | None,
    dtype: torch.dtype,
    row_indices: Tensor | None = None,
) -> Tensor:
    """Return `multiply_by_weight(x)` dequantized to `dtype` with `column_scales`, plus `bias`.

    `row_indices` selects the row of `x` for each row of the result.
    """
    quantized, scales = x
    sums = multiply_by_weight(quantized)
    row_count = (scales if row_indices is None else row_indices).shape[0]
    if dtype is torch.float32 and row_indices is None:
        y = sums.view(dtype)[:row_count]
    else:
        y = torch.empty(row_count, sums.shape[1], dtype=dtype)
    inputs = sums, scales, column_scales, bias, row_indices
    launcher.launch(registry.DEQUANTIZE, row_count, *inputs, y)
    return y


def dequantize_in_place(sums: Tensor, scale: float) -> Tensor:
    """Return `sums * scale` in fp32, in the memory of the int32 matrix `sums`."""
    (row_count, column_count), y = sums.shape, sums.view(torch.float32)
    scales = torch.full([row_count], scale), torch.ones(column_count)
    launcher.launch(registry.DEQUANTIZE, row_count, sums, *scales, None, None, y)
    return y
