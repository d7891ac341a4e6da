"""int8 matrix multiplication with int16 sums, for CPUs that have AVX2 but no VNNI.

Widening each pair of products to int32, as oneDNN does, takes a second multiplication. Here a chunk
of 64 products is summed in int16 instead. Both operands are scaled so that each chunk's L2 norm is
bounded, and by the Cauchy-Schwarz inequality its sum then fits. Partial sums may wrap around.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from nmt.kernels import capabilities
from nmt.kernels.constants import (
    INT8_BLOCK_HEADER_SIZE,
    INT8_BLOCK_ROW_COUNT,
    INT8_CHUNK_SIZE,
    INT8_INDICES_PER_ROW,
    INT8_TILE_COLUMN_COUNT,
    INT8_ZERO_POINT,
)
from nmt.kernels.cpu import registry
from nmt.kernels.jit import launcher
from nmt.kernels.onednn import MatmulFunction


class PackedWeight(NamedTuple):
    """A quantized weight `[N, K]`, with N padded to whole tiles and K to whole chunks."""

    panels: Tensor  # [N / 32, K / 64, 33, 32]: see `_pack_panels`
    affine: Tensor  # [2, N]: each output column's scale and bias

    def allocate_blocks(self) -> Tensor:
        """Return each partition's scratch for one block of rows."""
        size = (
            INT8_BLOCK_HEADER_SIZE + self.panels.shape[1] * INT8_CHUNK_SIZE + self.affine.shape[1]
        )
        return torch.empty(
            launcher.get_max_partitions(), INT8_BLOCK_ROW_COUNT, size, dtype=torch.int16
        )


def is_preferred() -> bool:
    """Return whether this CPU has AVX2, and no VNNI with which oneDNN would be faster."""
    return capabilities.has_avx2() and not (capabilities.has_vnni() or capabilities.has_avx_vnni())


def make_linear(weight: Tensor, bias: Tensor | None) -> MatmulFunction:
    """Return a function that computes `x @ weight.T + bias`, with both quantized per row."""
    packed, column_count = pack_weight(weight, bias), len(weight)

    def apply_linear(x: Tensor) -> Tensor:
        row_count = x.shape[0]
        indices = torch.empty(INT8_INDICES_PER_ROW * row_count, dtype=torch.int32)
        y = torch.empty(row_count, column_count, dtype=x.dtype)
        scratch = packed.allocate_blocks(), indices
        launcher.launch(registry.INT8_AVX2_LINEAR, row_count, x.contiguous(), *packed, *scratch, y)
        return y

    return apply_linear


def pack_weight(weight: Tensor, bias: Tensor | None) -> PackedWeight:
    """Return `weight` `[N, K]` and `bias` `[N]` in the layout of the kernels."""
    weight, scales = weight.contiguous(), torch.empty(len(weight))
    quantized = torch.empty(weight.shape, dtype=torch.int8)
    launcher.launch(registry.INT8_AVX2_WEIGHT_SCALES, len(weight), weight, scales)
    launcher.launch(registry.QUANTIZE, len(weight), weight, 1 / scales, quantized)
    # Each chunk's sum is divided by 2 ** shift, so that the total also fits in int16.
    shift = ((weight.shape[1] - 1) // INT8_CHUNK_SIZE).bit_length()
    affine = torch.stack([scales * 2**shift, torch.zeros_like(scales) if bias is None else bias])
    padding = 0, -len(weight) % INT8_TILE_COLUMN_COUNT
    return PackedWeight(_pack_panels(quantized, shift), functional.pad(affine, padding))


def _pack_panels(quantized: Tensor, shift: int) -> Tensor:
    """Return `quantized` `[N, K]` as `[N / 32, K / 64, 33, 32]` in int16.

    A chunk has 32 pairs of weights for each column, then the initial value of that column's sum,
    which cancels the rows' zero point and makes the right shift by `shift` round to nearest.
    """
    column_count, size = quantized.shape
    padding = 0, -size % INT8_CHUNK_SIZE, 0, -column_count % INT8_TILE_COLUMN_COUNT
    chunks = functional.pad(quantized, padding).unflatten(1, (-1, INT8_CHUNK_SIZE))
    initial_sums = 2**shift // 2 - INT8_ZERO_POINT * chunks.sum(2, keepdim=True, dtype=torch.int32)
    chunks = torch.cat([chunks.view(torch.int16), initial_sums.short()], 2)
    panels: Tensor = chunks.unflatten(0, (-1, INT8_TILE_COLUMN_COUNT))
    return panels.permute(0, 2, 3, 1).contiguous()
