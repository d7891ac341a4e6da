"""Matrix multiplication in fp32 and bf16, through oneDNN where that is faster."""

import torch
from torch import Tensor
from torch.nn import functional

from nmt.kernels import onednn
from nmt.kernels.onednn import MatmulFunction


def round_row_count(row_count: int) -> int:
    """Return `row_count` rounded up to a bucket size: oneDNN generates code for each new shape."""
    multiple = 1 if row_count <= 8 else 8 if row_count <= 256 else 1 << (row_count.bit_length() - 6)
    return -(-row_count // multiple) * multiple


def stack_rows(blocks: list[Tensor]) -> Tensor:
    """Return the concatenation of `blocks`, padded with zero rows to a bucket size."""
    row_count = sum(block.shape[0] for block in blocks)
    if padding := round_row_count(row_count) - row_count:
        blocks = [*blocks, blocks[0].new_zeros(padding, *blocks[0].shape[1:])]
    return blocks[0] if len(blocks) == 1 else torch.cat(blocks)


def _add_row_padding(multiply: MatmulFunction) -> MatmulFunction:
    def multiply_padded(x: Tensor) -> Tensor:
        row_count = x.shape[0]
        if round_row_count(row_count) == row_count:
            return multiply(x)
        return multiply(stack_rows([x]))[:row_count]

    return multiply_padded


def make_linear(weight: Tensor, bias: Tensor | None) -> MatmulFunction:
    """Return a function that computes `x @ weight.T + bias`, with `weight` prepacked."""
    if not onednn.is_linear_supported(weight):
        return lambda x: functional.linear(x, weight, bias)
    packed = onednn.prepack_linear(weight)
    return _add_row_padding(lambda x: onednn.linear(x, packed, bias))


def make_matmul(matrix: Tensor) -> MatmulFunction:
    """Return a function that computes `x @ matrix`."""
    if matrix.dtype is torch.float32 and onednn.is_linear_supported(matrix):
        return make_linear(matrix.t(), None)
    return _add_row_padding(lambda x: x @ matrix) if matrix.is_cpu else lambda x: x @ matrix


def matmul(a: Tensor, b: Tensor, is_symmetric: bool = False) -> Tensor:
    """Return `a @ b`. torch dispatches fp32 to MKL, which on AMD has half of oneDNN's speed.

    oneDNN has no use for the hint `is_symmetric`.
    """
    if a.dtype is not torch.float32 or not onednn.is_linear_supported(a):
        return a @ b
    if a.is_contiguous() or a.numel() <= b.numel():
        return onednn.linear(a, b.t())
    return onednn.linear(b.t(), a).t().contiguous()  # oneDNN copies only a transposed first operand
