"""Layer normalization (Ba et al. 2016) of rows."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from nmt.kernels.constants import LAYER_NORM_EPSILON
from nmt.kernels.cpu import registry
from nmt.kernels.gradients import GradientAccumulator, KernelFunction
from nmt.kernels.jit import launcher


def layer_norm(x: Tensor, affine: GradientAccumulator) -> Tensor:
    """Return `x` `[R, D]` normalized per row. `affine` `[2, D]` holds the gain and the bias."""
    if affine.is_native and launcher.is_supported(x):
        y: Tensor = _LayerNormFunction.call(x, affine, affine.autograd_dependency)
        return y
    gain, bias = affine.value.to(x.dtype)
    return functional.layer_norm(x, gain.shape, gain, bias, LAYER_NORM_EPSILON)


class _LayerNormFunction(KernelFunction):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, affine: GradientAccumulator, autograd_dependency: Tensor | None
    ) -> Tensor:
        ctx.save_for_backward(x)
        ctx.affine = affine
        y = torch.empty_like(x)
        launcher.launch(registry.LAYER_NORM_FORWARD, x.shape[0], x, affine.value, y)
        return y

    @staticmethod
    def backward(ctx: Any, *d_outputs: Tensor) -> Any:
        (x,), affine, d_y = ctx.saved_tensors, ctx.affine, d_outputs[0].contiguous()
        d_x = torch.empty_like(x)
        launcher.launch(
            registry.LAYER_NORM_BACKWARD,
            x.shape[0],
            x,
            affine.value,
            d_y,
            d_x,
            affine.gradient.get(),
        )
        return d_x, None, None
