"""Linear layers of an attention context, computed per source position instead of per row.

`W (sum_s a_s v_s) = sum_s a_s (W v_s)`. A beam has several rows per source position, so projecting
the values `v_s` once per sentence replaces most of those multiplications with a weighted sum.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from nmt.kernels.attention import compute_context
from nmt.kernels.gradients import GradientAccumulator
from nmt.kernels.linear import prepack_weights
from nmt.kernels.onednn import MatmulFunction
from nmt.models.attention import AttentionCache
from nmt.models.layers import Linear

# (layer, start, stop) -> its functions of the input columns [start, stop) and of any other columns
LayerSplitter = Callable[[Linear, int, int], tuple[MatmulFunction, MatmulFunction | None]]


def split_layer(
    layer: Linear, start: int, stop: int
) -> tuple[MatmulFunction, MatmulFunction | None]:
    """Return `layer`'s products with the input columns [`start`, `stop`), and with any others.

    The first includes the bias, which a weighted sum preserves if its weights sum to 1.
    """
    weight, dtype = layer.weight.detach(), layer.get_compute_dtype()
    other_weight = torch.cat([weight[:, :start], weight[:, stop:]], 1)
    return (
        prepack_weights(weight[:, start:stop].contiguous(), layer.bias, dtype),
        prepack_weights(other_weight, None, dtype) if other_weight.numel() else None,
    )


class ValueProjections:
    """One batch's projected values, by layer. `split` is a cached `split_layer`."""

    def __init__(self, split: LayerSplitter) -> None:
        self.split = split
        self.values_by_layer: dict[Linear, GradientAccumulator] = {}


class DeferredContext(NamedTuple):
    """The context for `weights` `[R, S]`, which only `apply_linear` reads. Inference only."""

    weights: Tensor
    cache: AttentionCache
    projections: ValueProjections

    def apply_linear(self, layer: Linear, start: int, other_inputs: list[Tensor]) -> Tensor:
        """Return `layer` of `other_inputs`, with this context inserted at column `start`."""
        cache, values_by_layer = self.cache, self.projections.values_by_layer
        values = cache.values.value  # [B, S, D]
        project, project_others = self.projections.split(layer, start, start + values.shape[2])
        if layer not in values_by_layer:
            projected = project(values.flatten(0, 1)).unflatten(0, values.shape[:2])
            values_by_layer[layer] = GradientAccumulator(projected)
        y = compute_context(
            self.weights, values_by_layer[layer], cache.lengths, cache.batch_indices, cache.grid
        )
        if project_others:
            y += project_others(_concatenate(other_inputs))
        return y if layer.norm is None else layer.norm(y)


Context = Tensor | DeferredContext


def apply_linear(layer: Linear, *inputs: Context) -> Tensor:
    """Return `layer` of the concatenation of `inputs`, of which at most one is deferred."""
    tensors = [x for x in inputs if isinstance(x, Tensor)]
    for index, x in enumerate(inputs):
        if isinstance(x, DeferredContext):
            return x.apply_linear(layer, sum(t.shape[1] for t in tensors[:index]), tensors)
    return layer(_concatenate(tensors))


def _concatenate(tensors: list[Tensor]) -> Tensor:
    return torch.cat(tensors, 1) if len(tensors) > 1 else tensors[0]
