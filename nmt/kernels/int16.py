"""Matrix multiplication of fp32 operands in int16, at twice fp32's rate on CPUs with only AVX2.

Each row of the left operand and each column of the right one is scaled to a fixed L2 norm below
2 ** 15. By the Cauchy-Schwarz inequality, no int32 sum can then overflow, whatever its length.
The relative error is about 1e-5 * sqrt(K) for a reduction of length K, which is less than bf16's.
"""

import torch
from torch import Tensor

from nmt.kernels.constants import VECTOR_WIDTH
from nmt.kernels.cpu import registry
from nmt.kernels.jit import launcher
from nmt.kernels.onednn import MatmulFunction

# Pairs of int16 values along the reduction axis, each stored as one int32, and their scales.
_Rows = tuple[Tensor, Tensor]  # [M, K / 2], [M]
_Panels = tuple[Tensor, Tensor]  # [N / 16, K / 2, 16], [N]


def make_linear(weight: Tensor, bias: Tensor | None) -> MatmulFunction:
    """Return a function that computes `x @ weight.T + bias`, with `weight` quantized once."""
    panels = _quantize_right(weight.t())
    return lambda x: _multiply(_quantize_rows(x), panels, bias)


def make_matmul(matrix: Tensor) -> MatmulFunction:
    """Return a function that computes `x @ matrix`, with `matrix` quantized once."""
    return make_linear(matrix.t(), None)


def matmul(a: Tensor, b: Tensor, is_symmetric: bool = False) -> Tensor:
    """Return `a @ b`. If `is_symmetric`, `b` equals `a.T`, and only one triangle is computed."""
    if not a.is_contiguous() and a.numel() > b.numel():  # Transposing the smaller one is cheaper.
        return matmul(b.t(), a.t()).t().contiguous()
    panels = _quantize_right(b)
    if is_symmetric:
        lower = _multiply(_to_rows(panels), panels, None, is_triangular=True).tril_()
        return lower + lower.tril(-1).t()
    is_row_major = a.is_contiguous() and launcher.is_supported(a)
    rows = _quantize_rows(a) if is_row_major else _to_rows(_quantize_columns(a.t()))
    return _multiply(rows, panels, None)


def _quantize_right(matrix: Tensor) -> _Panels:
    if matrix.is_contiguous() or not launcher.is_supported(matrix.t()):
        return _quantize_columns(matrix)
    pairs, scales = _quantize_rows(matrix.t())
    return pairs.view(-1, VECTOR_WIDTH, pairs.shape[1]).transpose(1, 2).contiguous(), scales


def _to_rows(panels: _Panels) -> _Rows:
    pairs, scales = panels
    return pairs.transpose(1, 2).contiguous().flatten(0, 1), scales


def _quantize_rows(x: Tensor) -> _Rows:
    row_count = x.shape[0]
    quantized, scales = torch.empty(x.shape, dtype=torch.int16), torch.empty(row_count)
    launcher.launch(registry.INT16_QUANTIZE_ROWS, row_count, x.contiguous(), scales, quantized)
    return quantized.view(torch.int32), scales


def _quantize_columns(x: Tensor) -> _Panels:
    row_count, column_count = x.shape
    panel_count, scales = column_count // VECTOR_WIDTH, torch.empty(column_count)
    pairs = torch.empty(panel_count, (row_count + 1) // 2, VECTOR_WIDTH, dtype=torch.int32)
    launcher.launch(registry.INT16_QUANTIZE_COLUMNS, panel_count, x.contiguous(), scales, pairs)
    return pairs, scales


def _multiply(
    rows: _Rows, panels: _Panels, bias: Tensor | None, is_triangular: bool = False
) -> Tensor:
    y = torch.empty(rows[1].shape[0], panels[1].shape[0])
    operands = *rows, *panels, bias, int(is_triangular)
    launcher.launch(registry.INT16_MULTIPLY, panels[0].shape[0], *operands, y)
    return y
