"""AdamW, Muon, gradient clipping and the exponential moving average (EMA) of the weights."""

import math
from collections import defaultdict

import torch
from torch import Tensor, nn

from nmt.config.schema import TrainingConfig
from nmt.kernels import onednn
from nmt.kernels.adamw import ParameterState, StepOptions, apply_adamw
from nmt.kernels.backend import select_backend
from nmt.kernels.linear import get_activation_dtype
from nmt.models.layers import Linear

_MUON_MOMENTUM = 0.9
_NEWTON_SCHULZ_COEFFICIENTS = 3.4445, -4.7750, 2.0315
_NEWTON_SCHULZ_STEPS = 3


class Optimizer:
    """Muon updates the weights of `Linear` layers, if the recipe selects it, and AdamW the rest.

    torch's own Muon always computes in bf16, which many CPUs only emulate, and its optimizer
    classes take over a second to import.
    """

    def __init__(self, model: nn.Module, config: TrainingConfig, dtype: torch.dtype) -> None:
        self._config = config
        self._muon_dtype = torch.bfloat16 if dtype is torch.int8 else dtype
        self._weights = weights = dict(model.named_parameters())
        linear_names = {
            f"{name}.weight" for name, module in model.named_modules() if isinstance(module, Linear)
        }
        adamw_names = [
            name for name in weights if config.optimizer == "adamw" or name not in linear_names
        ]
        self.exp_avg = {name: torch.zeros_like(weight) for name, weight in weights.items()}
        self.exp_avg_sq = {name: torch.zeros_like(weights[name]) for name in adamw_names}
        self.ema = {name: weight.detach().clone() for name, weight in weights.items()}

    @torch.no_grad()
    def update(self, loss_count: float, lr_factor: float, update_count: int) -> bool:
        """Apply one update, or return False without a change if the gradient is not finite.

        The gradients are sums over `loss_count` loss terms, and are overwritten. `lr_factor`
        scales both learning rates, and `update_count` is the number of earlier updates.
        """
        config = self._config
        gradients = {name: w.grad for name, w in self._weights.items() if w.grad is not None}
        norm = _compute_norm(list(gradients.values()))
        if not math.isfinite(norm):
            return False
        scale = 1 / max(loss_count, norm / config.clip_norm)
        # EMA warm-up: decay = min(average_decay, t / (t + 9)).
        ema_weight = 1 - min(config.average_decay, update_count / (update_count + 9))
        learning_rate = lr_factor * config.learning_rate
        for weight_decay, states in self._group_adamw_states(gradients).items():
            step = update_count + 1
            apply_adamw(states, StepOptions(step, scale, learning_rate, weight_decay, ema_weight))
        muon_gradients = {name: g for name, g in gradients.items() if name not in self.exp_avg_sq}
        if muon_gradients:
            self._apply_muon(
                muon_gradients, scale, lr_factor * config.muon_learning_rate, ema_weight
            )
        return True

    def _group_adamw_states(
        self, gradients: dict[str, Tensor]
    ) -> dict[float, list[ParameterState]]:
        """Return the states by weight decay, which is 0 for gains and biases."""
        groups = defaultdict(list)
        for name, gradient in gradients.items():
            if name in self.exp_avg_sq:
                weight_decay = self._config.weight_decay if name.endswith("weight") else 0.0
                averages = self.exp_avg[name], self.exp_avg_sq[name], self.ema[name]
                groups[weight_decay].append(
                    ParameterState(self._weights[name], gradient, *averages)
                )
        return groups

    def _apply_muon(
        self, gradients: dict[str, Tensor], scale: float, learning_rate: float, ema_weight: float
    ) -> None:
        """Jordan et al. 2024: orthogonalized Nesterov momentum."""
        updates = list(gradients.values())
        weights: list[Tensor] = [self._weights[name] for name in gradients]
        momenta = [self.exp_avg[name] for name in gradients]
        onednn.apply_foreach("mul_", updates, scale)
        onednn.apply_foreach("lerp_", momenta, updates, 1 - _MUON_MOMENTUM)
        onednn.apply_foreach("lerp_", updates, momenta, _MUON_MOMENTUM)
        directions = _compute_muon_directions(updates, self._muon_dtype)
        onednn.apply_foreach("mul_", weights, 1 - learning_rate * self._config.weight_decay)
        aspect_ratios = [max(1, weight.shape[0] / weight.shape[1]) for weight in weights]
        for ratio in set(aspect_ratios):
            indices = [index for index, other in enumerate(aspect_ratios) if other == ratio]
            group = [weights[index] for index in indices], [directions[index] for index in indices]
            onednn.apply_foreach("add_", *group, alpha=-learning_rate * ratio**0.5)
        onednn.apply_foreach("lerp_", [self.ema[name] for name in gradients], weights, ema_weight)


def _compute_norm(gradients: list[Tensor]) -> float:
    """Return the L2 norm over all `gradients`, with one device-to-host copy."""
    if gradients[0].is_cpu:  # where a dot product is faster
        return math.sqrt(sum(gradient.view(-1) @ gradient.view(-1) for gradient in gradients))
    return float(torch.stack(onednn.apply_foreach("norm", gradients)).norm())


def _compute_muon_directions(updates: list[Tensor], dtype: torch.dtype) -> list[Tensor]:
    """Overwrite `updates` with their orthogonalized values, computed in `dtype`."""
    for update in updates:
        update.copy_(orthogonalize(update.div_(update.norm() + 1e-20), dtype))
    return updates


def orthogonalize(x: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """Return the matrix `x` with its larger singular values near 1, by Newton-Schulz iteration."""
    a, b, c = _NEWTON_SCHULZ_COEFFICIENTS
    matmul = select_backend(dtype, x).matmul
    x = x.to(get_activation_dtype(dtype))
    is_tall = x.shape[0] > x.shape[1]
    for iteration in range(_NEWTON_SCHULZ_STEPS):
        gram = matmul(*((x.t(), x) if is_tall else (x, x.t())), is_symmetric=True)
        square = matmul(gram, gram, is_symmetric=True)
        # A tight bound on the largest singular value, so that few iterations are enough.
        bound = square.float().norm() ** 0.25 + 1e-7 if iteration == 0 else 1.0
        factor = square.mul_(c / bound**5).add_(gram.mul_(b / bound**3))
        factor.diagonal().add_(a / bound)
        x = matmul(x, factor) if is_tall else matmul(factor, x)
    return x
