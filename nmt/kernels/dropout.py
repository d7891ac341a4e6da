"""Dropout of rows, seeded from torch's generator."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from nmt.kernels.cpu import registry
from nmt.kernels.gradients import KernelFunction
from nmt.kernels.jit import launcher


def dropout(x: Tensor, rate: float) -> Tensor:
    """Return `x` `[R, D]` with elements zeroed with probability `rate`, and the rest rescaled."""
    if launcher.is_supported(x):
        y: Tensor = _DropoutFunction.call(x, float(rate), int(torch.randint(2**31, ())))
        return y
    return functional.dropout(x, rate)


def _launch_dropout(x: Tensor, rate: float, seed: int) -> Tensor:
    y = x.new_empty(x.shape)
    launcher.launch(registry.DROPOUT, x.shape[0], x.contiguous(), rate, seed, y)
    return y


class _DropoutFunction(KernelFunction):
    @staticmethod
    def forward(ctx: Any, x: Tensor, rate: float, seed: int) -> Tensor:
        ctx.mask_parameters = rate, seed
        return _launch_dropout(x, rate, seed)

    @staticmethod
    def backward(ctx: Any, *d_outputs: Tensor) -> Any:
        return _launch_dropout(d_outputs[0], *ctx.mask_parameters), None, None
