"""The output layer in training, fused with its loss, so that the softmax is never stored."""

from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from nmt.kernels import int8, matmul, onednn
from nmt.kernels.backend import MatmulBackend, select_backend
from nmt.kernels.constants import (
    LOGIT_GRADIENT_SCALE,
    VECTOR_WIDTH,
)
from nmt.kernels.cpu import registry
from nmt.kernels.gradients import KernelFunction
from nmt.kernels.jit import launcher

_MAX_BLOCK_LOGITS = 18_000_000
_MAX_INT8_BLOCK_LOGITS = 4_200_000  # the int32 sums should fit in the CPU cache


class LossTargets(NamedTuple):
    """Target token ids `[N]`, with the label-smoothing and R-Drop weights.

    With `consistency_weight`, adjacent rows are one example under two dropout masks. That fraction
    of a row's target is its paired row's prediction: R-Drop (Liang et al. 2021) to first order.
    """

    tokens: Tensor  # [N]
    label_smoothing: float = 0.0
    consistency_weight: float = 0.0


def compute_output_loss(
    features: Tensor,
    weight: Tensor,
    bias: Tensor,
    targets: LossTargets,
    compute_dtype: torch.dtype = torch.float32,
    token_losses: Tensor | None = None,
) -> Tensor:
    """Return the summed, label-smoothed cross-entropy of `features @ weight.T + bias`.

    R-Drop changes the gradient but not the value, so that logged losses are comparable.
    `token_losses`, of shape [N], receives each token's loss.
    """
    if launcher.is_supported(bias):
        compute_gradients = (
            _compute_int8_gradients
            if compute_dtype is torch.int8 and launcher.is_supported(features)
            else partial(_compute_float_gradients, backend=select_backend(compute_dtype, weight))
        )
        loss: Tensor = _OutputLossFunction.call(
            features, weight, bias, targets, compute_gradients, token_losses
        )
        return loss
    logits = functional.linear(features, weight.to(features.dtype)) + bias
    cross_entropy = partial(functional.cross_entropy, logits, reduction="none")
    losses = cross_entropy(targets.tokens, label_smoothing=targets.label_smoothing)
    if token_losses is not None:
        token_losses.copy_(losses.detach())
    if not targets.consistency_weight:
        return losses.sum()
    paired_probs = logits.detach().softmax(1).unflatten(0, (-1, 2)).flip(1).flatten(0, 1)
    consistency_term = targets.consistency_weight * (cross_entropy(paired_probs) - losses)
    return (losses + consistency_term - consistency_term.detach()).sum()


class _CrossEntropy:
    """Computes the gradients of blocks of logits, and accumulates losses and the bias gradient."""

    def __init__(self, bias: Tensor, targets: LossTargets) -> None:
        self._bias, self._targets = bias, targets.tokens
        self._loss_weights = float(targets.label_smoothing), float(targets.consistency_weight)
        self._group_size = 2 if targets.consistency_weight else 1
        self.losses = torch.empty(len(targets.tokens))
        self.d_biases = torch.zeros(launcher.get_max_partitions(), len(bias))
        # Each row of exponentials is followed by the reciprocal of their sum.
        self._scratch = torch.empty(
            launcher.get_max_partitions(), self._group_size, len(bias) + VECTOR_WIDTH
        )

    def split_blocks(self, max_logits: int) -> list[slice]:
        row_count = 64 * max(2, max_logits // len(self._bias) // 64)
        return [
            slice(start, start + row_count) for start in range(0, len(self._targets), row_count)
        ]

    def __call__(
        self, block: slice, sums: Tensor, scale: float, noise: Tensor | None, d_logits: Tensor
    ) -> None:
        targets = self._targets[block]
        inputs = sums, scale, self._bias, targets, *self._loss_weights, noise, self._scratch
        outputs = self.losses[block], d_logits, self.d_biases
        launcher.launch(registry.CROSS_ENTROPY, len(targets) // self._group_size, *inputs, *outputs)


def _compute_float_gradients(
    x: Tensor, weight: Tensor, cross_entropy: _CrossEntropy, backend: MatmulBackend
) -> tuple[Tensor, Tensor]:
    cast_weight = weight.to(x.dtype)
    forward, backward = backend.make_linear(cast_weight, None), backend.make_matmul(cast_weight)
    d_xs, d_weight = [], None
    for block in cross_entropy.split_blocks(_MAX_BLOCK_LOGITS):
        rows = matmul.stack_rows([x[block]])
        logits = forward(rows)
        cross_entropy(block, logits, 1.0, None, logits)
        d_xs.append(backward(logits)[: len(x[block])])
        d_block_weight = backend.matmul(logits.t(), rows)
        d_weight = d_block_weight if d_weight is None else d_weight.add_(d_block_weight)
    assert d_weight is not None
    return torch.cat(d_xs), d_weight


def _compute_int8_gradients(
    x: Tensor, weight: Tensor, cross_entropy: _CrossEntropy
) -> tuple[Tensor, Tensor]:
    """All three multiplications are in int8. Stochastic rounding keeps `d_logits` unbiased."""
    rows, x_scale = int8.quantize_per_tensor(matmul.stack_rows([x]))
    weight, weight_scale = int8.quantize_per_tensor(weight)
    d_logits = torch.empty(len(rows), len(weight), dtype=torch.int8)
    d_logits[len(x) :] = 0
    for block in cross_entropy.split_blocks(_MAX_INT8_BLOCK_LOGITS):
        sums = onednn.int_mm(rows[block], weight.t())
        noise = torch.rand(len(weight) + VECTOR_WIDTH * len(sums)) - 0.5
        cross_entropy(block, sums, x_scale * weight_scale, noise, d_logits[block])
    d_x = int8.dequantize_in_place(
        onednn.int_mm(d_logits, weight), weight_scale / LOGIT_GRADIENT_SCALE
    )
    d_weight = int8.dequantize_in_place(
        onednn.int_mm(d_logits.t(), rows), x_scale / LOGIT_GRADIENT_SCALE
    )
    return d_x[: len(x)], d_weight


class _OutputLossFunction(KernelFunction):
    """Computes the gradients in the forward pass, so that only one block of logits ever exists."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, bias: Tensor, *rest: Any) -> Tensor:
        targets, compute_gradients, token_losses = rest
        cross_entropy = _CrossEntropy(bias, targets)
        d_features, d_weight = compute_gradients(features, weight, cross_entropy)
        ctx.save_for_backward(d_features, d_weight, cross_entropy.d_biases.sum(0))
        if token_losses is not None:
            token_losses.copy_(cross_entropy.losses)
        return cross_entropy.losses.sum()

    @staticmethod
    def backward(ctx: Any, *d_outputs: Tensor) -> Any:
        gradients = ctx.saved_tensors
        if (scale := float(d_outputs[0])) != 1:
            gradients = [gradient * scale for gradient in gradients]
        return *gradients, None, None, None
