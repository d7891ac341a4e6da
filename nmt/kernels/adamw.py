"""The AdamW step (Loshchilov and Hutter 2019), fused with the weights' moving average (EMA)."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from nmt.kernels import onednn
from nmt.kernels.constants import (
    ADAMW_BETAS,
    ADAMW_EPSILON,
    VECTOR_WIDTH,
)
from nmt.kernels.cpu import registry
from nmt.kernels.jit import launcher


class ParameterState(NamedTuple):
    """Tensors of one shape."""

    weight: Tensor
    gradient: Tensor
    exp_avg: Tensor
    exp_avg_sq: Tensor
    ema: Tensor


class StepOptions(NamedTuple):
    step: int  # counted from 1
    gradient_scale: float
    learning_rate: float
    weight_decay: float
    ema_weight: float  # ema += ema_weight * (weight - ema)


def apply_adamw(states: Sequence[ParameterState], options: StepOptions) -> None:
    """Update `states` in place by one step with `options`. Their gradients may be overwritten."""
    step_size = options.learning_rate / (1 - ADAMW_BETAS[0] ** options.step)
    correction = 1 / (1 - ADAMW_BETAS[1] ** options.step)
    decay_factor = 1 - options.learning_rate * options.weight_decay
    scalars = options.gradient_scale, step_size, decay_factor, correction, options.ema_weight
    remaining = []
    for state in states:
        if state.weight.is_cpu and launcher.is_supported(state.weight.view(-1)):
            tensors = (tensor.view(-1) for tensor in state)
            vector_count = state.weight.numel() // VECTOR_WIDTH
            launcher.launch(registry.ADAMW_UPDATE, vector_count, *tensors, *map(float, scalars))
            torch.autograd.graph.increment_version([state.weight, state.ema])
        else:
            remaining.append(state)
    if remaining:
        _apply_foreach(remaining, *scalars)


def _apply_foreach(
    states: Sequence[ParameterState],
    gradient_scale: float,
    step_size: float,
    decay_factor: float,
    correction: float,
    ema_weight: float,
) -> None:
    """On CUDA, each operation is one multi-tensor kernel."""
    weights, gradients, exp_avgs, exp_avg_sqs, emas = map(list, zip(*states, strict=True))
    onednn.apply_foreach("mul_", gradients, gradient_scale)
    onednn.apply_foreach("lerp_", exp_avgs, gradients, 1 - ADAMW_BETAS[0])
    onednn.apply_foreach("mul_", gradients, gradients)
    onednn.apply_foreach("lerp_", exp_avg_sqs, gradients, 1 - ADAMW_BETAS[1])
    denominators = onednn.apply_foreach("mul", exp_avg_sqs, correction)
    onednn.apply_foreach("sqrt_", denominators)
    onednn.apply_foreach("add_", denominators, ADAMW_EPSILON)
    onednn.apply_foreach("mul_", weights, decay_factor)
    onednn.apply_foreach("addcdiv_", weights, exp_avgs, denominators, value=-step_size)
    onednn.apply_foreach("lerp_", emas, weights, ema_weight)
