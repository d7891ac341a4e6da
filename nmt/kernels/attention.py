"""Attention weights from a query, and a context vector from those weights.

Row r attends to batch item `batch_indices[r]`, so beams share one memory. The default is item r.
"""

from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from nmt.kernels.cpu import registry
from nmt.kernels.gradients import GradientAccumulator, KernelFunction
from nmt.kernels.jit import launcher


class BeamGrid(NamedTuple):
    """Rows in a `[B, K]` grid, so that one batched product per sentence serves all of its beams."""

    indices: Tensor  # [R]: each row's index in the flattened grid
    beam_size: int

    @classmethod
    def from_batch_indices(cls, batch_indices: Tensor, beam_size: int) -> Self:
        """`batch_indices` `[R]` is sorted, and repeats no value more than `beam_size` times."""
        row_indices = torch.arange(len(batch_indices), device=batch_indices.device)
        beam_indices = row_indices - torch.searchsorted(batch_indices, batch_indices)
        return cls(beam_indices.add_(batch_indices, alpha=beam_size), beam_size)

    def multiply(self, rows: Tensor, matrices: Tensor) -> Tensor:
        """Return each of `rows` `[R, M]` times its sentence's matrix in `matrices` `[B, M, N]`."""
        grid = rows.new_zeros(len(matrices) * self.beam_size, rows.shape[1])
        grid = grid.index_copy_(0, self.indices, rows).view(len(matrices), self.beam_size, -1)
        return torch.bmm(grid, matrices).flatten(0, 1).index_select(0, self.indices)


def compute_attention_weights(
    query: Tensor,  # [R, D]
    keys: GradientAccumulator,  # [B, S, D]
    energy: GradientAccumulator | None,  # [D]
    lengths: Tensor,  # [B]
    batch_indices: Tensor | None = None,  # [R]
    windows: Tensor | None = None,  # [R, 2]: start and exclusive end positions
    grid: BeamGrid | None = None,  # of `batch_indices`; avoids a copy of the keys per row
) -> Tensor:  # [R, S], fp32
    """Return the softmax of `energy . tanh(query + key)`, or without `energy` of `query . key`."""
    if _is_native(keys, batch_indices):
        dependencies = keys.autograd_dependency, energy and energy.autograd_dependency
        weights: Tensor = _AttentionWeightsFunction.call(
            query, keys, energy, lengths, batch_indices, windows, *dependencies
        )
        return weights
    rows = slice(query.shape[0]) if batch_indices is None else batch_indices
    if energy is not None:
        # With a grid, indexing allocates the activations, which are then updated in place.
        add = Tensor.add_ if grid else Tensor.add
        scores = add(keys.value[rows], query[:, None]).tanh_() @ energy.value.to(query.dtype)
    elif grid:
        scores = grid.multiply(query, keys.value.mT)
    else:
        scores = (keys.value[rows] @ query[:, :, None]).squeeze(2)
    positions = torch.arange(scores.shape[1], device=scores.device)
    is_masked = positions >= lengths[rows, None]
    if windows is not None:
        is_masked |= (positions < windows[:, :1]) | (positions >= windows[:, 1:])
    softmax_dtype = torch.promote_types(scores.dtype, torch.float32)
    return scores.masked_fill(is_masked, -torch.inf).softmax(1, dtype=softmax_dtype)


def compute_context(
    weights: Tensor,
    values: GradientAccumulator,
    lengths: Tensor,
    batch_indices: Tensor | None = None,
    grid: BeamGrid | None = None,
) -> Tensor:
    """Return the sums `[R, D]` of `values` `[B, S, D]`, weighted by `weights` `[R, S]`."""
    if _is_native(values, batch_indices):
        contexts: Tensor = _ContextFunction.call(
            weights, values, lengths, batch_indices, values.autograd_dependency
        )
        return contexts
    if grid:
        return grid.multiply(weights.to(values.value.dtype), values.value)
    rows = slice(weights.shape[0]) if batch_indices is None else batch_indices
    return (weights[:, None].to(values.value.dtype) @ values.value[rows]).squeeze(1)


def _is_native(memory: GradientAccumulator, batch_indices: Tensor | None) -> bool:
    # Rows with the same batch index would race on its gradient buffer.
    return memory.is_native and (batch_indices is None or memory.autograd_dependency is None)


class _AttentionWeightsFunction(KernelFunction):
    @staticmethod
    def forward(
        ctx: Any,
        query: Tensor,
        keys: GradientAccumulator,
        energy: GradientAccumulator | None,
        *rest: Any,
    ) -> Tensor:
        lengths, batch_indices, windows, *_ = rest
        weights = torch.empty(query.shape[0], keys.value.shape[1])
        inputs = query, keys.value, energy.value if energy else None
        launcher.launch(
            registry.ATTENTION_WEIGHTS_FORWARD,
            query.shape[0],
            *inputs,
            lengths,
            batch_indices,
            windows,
            weights,
        )
        ctx.save_for_backward(query, weights)
        ctx.accumulators = keys, energy
        return weights

    @staticmethod
    def backward(ctx: Any, *d_outputs: Tensor) -> Any:
        (query, weights), (keys, energy) = ctx.saved_tensors, ctx.accumulators
        d_query = torch.zeros(query.shape)
        inputs = query, keys.value, energy and energy.value, weights, d_outputs[0].contiguous()
        gradients = d_query, keys.gradient.get(), energy and energy.gradient.get()
        launcher.launch(registry.ATTENTION_WEIGHTS_BACKWARD, query.shape[0], *inputs, *gradients)
        return d_query, *[None] * 7


class _ContextFunction(KernelFunction):
    @staticmethod
    def forward(
        ctx: Any, weights: Tensor, values: GradientAccumulator, lengths: Tensor, *rest: Any
    ) -> Tensor:
        ctx.save_for_backward(weights, lengths)
        ctx.values = values
        row_count, batch_indices = weights.shape[0], rest[0]
        contexts = values.value.new_empty(row_count, values.value.shape[2])
        launcher.launch(
            registry.CONTEXT_FORWARD,
            row_count,
            weights,
            values.value,
            lengths,
            batch_indices,
            contexts,
        )
        return contexts

    @staticmethod
    def backward(ctx: Any, *d_outputs: Tensor) -> Any:
        (weights, lengths), values = ctx.saved_tensors, ctx.values
        d_weights = torch.zeros_like(weights)
        inputs = weights, values.value, lengths, d_outputs[0].contiguous()
        launcher.launch(
            registry.CONTEXT_BACKWARD, weights.shape[0], *inputs, d_weights, values.gradient.get()
        )
        return d_weights, *[None] * 4
