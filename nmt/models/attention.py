"""Attention: a score function rates each source position, and a selector normalizes the scores.

To add a score function, subclass `AttentionScore`, add its name to the recipe key `model.score` in
`nmt.config.translation`, and construct it in `nmt.tasks.translation.model`.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from nmt.kernels.attention import BeamGrid, compute_attention_weights, compute_context
from nmt.kernels.gradients import GradientAccumulator
from nmt.models.encoders import Memory
from nmt.models.layers import Linear


class AttentionCache(NamedTuple):
    """The encoder's memory with its keys, which are projected once for all time steps."""

    keys: GradientAccumulator  # [B, S, D]
    energy: GradientAccumulator | None  # [D], for an additive score
    values: GradientAccumulator  # [B, S, D]
    lengths: Tensor  # [B]
    batch_indices: Tensor | None = None  # [R]: each row's batch item. By default, row r has item r.
    grid: BeamGrid | None = None

    def get_row_lengths(self, row_count: int) -> Tensor:
        """Return the source length `[R]` of each of `row_count` rows."""
        indices = self.batch_indices
        return self.lengths[:row_count] if indices is None else self.lengths[indices]

    def compute_weights(self, query: Tensor, windows: Tensor | None = None) -> Tensor:
        """Return the weights `[R, S]` for `query` `[R, D]`, within `windows` `[R, 2]` if given."""
        return compute_attention_weights(
            query, self.keys, self.energy, self.lengths, self.batch_indices, windows, self.grid
        )

    def compute_context(self, weights: Tensor) -> Tensor:
        """Return the contexts `[R, D]` for `weights` `[R, S]`."""
        return compute_context(weights, self.values, self.lengths, self.batch_indices, self.grid)


class AttentionScore(nn.Module):
    """Base class of score functions, which override `project_keys` and `forward`.

    The score is `query . key`, or `energy . tanh(query + key)` if the subclass sets `energy`.
    """

    energy: Tensor | None  # [D]

    def __init__(self) -> None:
        super().__init__()
        self.register_parameter("energy", None)

    def project_keys(self, values: Tensor) -> Tensor:
        """Return the keys `[N, D]` for the encoder states `values` `[N, D]`."""
        return values

    def forward(self, state: Tensor) -> Tensor:
        """Return the query `[R, D]` for the decoder `state` `[R, D]`."""
        return state


class DotScore(AttentionScore):
    """Luong et al. 2015, section 3.1: `h . s`, for decoder state h and encoder state s."""


class GeneralScore(AttentionScore):
    """Luong's `h . W s`. W is `key.weight / sqrt(query_size)`, to keep the initial scores small."""

    def __init__(self, query_size: int, memory_size: int) -> None:
        super().__init__()
        self.key = Linear(memory_size, query_size, has_bias=False)

    def project_keys(self, values: Tensor) -> Tensor:
        keys = self.key(values)
        return keys * float(keys.shape[1] ** -0.5)


class CosineScore(AttentionScore):
    """Graves et al. 2014, equation 5: `cos(h, s)`, times a learned inverse temperature."""

    def __init__(self) -> None:
        super().__init__()
        self.log_sharpness = nn.Parameter(torch.tensor(2.0))

    def project_keys(self, values: Tensor) -> Tensor:
        return functional.normalize(values, eps=1e-6) * self.log_sharpness.exp()

    def forward(self, state: Tensor) -> Tensor:
        return functional.normalize(state, eps=1e-6)


class AdditiveScore(AttentionScore):
    """Bahdanau et al. 2015, A.1.2: `v . tanh(W h + U s)`. Luong's concat score is equivalent."""

    def __init__(
        self, query_size: int, memory_size: int, hidden_size: int, *, has_norm: bool
    ) -> None:
        super().__init__()
        self.state = Linear(query_size, hidden_size, has_bias=False, has_norm=has_norm)
        self.key = Linear(memory_size, hidden_size, has_norm=has_norm)
        self.energy = nn.Parameter(torch.randn(hidden_size) * hidden_size**-0.5)

    def project_keys(self, values: Tensor) -> Tensor:
        return self.key(values)

    def forward(self, state: Tensor) -> Tensor:
        return self.state(state)


class GlobalSelector(nn.Module):
    """Global attention, a softmax over all source positions. Also the base class of selectors."""

    def forward(self, query: Tensor, state: Tensor, cache: AttentionCache, step: int) -> Tensor:
        """Return the weights `[R, S]` over `cache`, given the `query` of `state` at time `step`."""
        return cache.compute_weights(query)


class LocalMonotonicSelector(GlobalSelector):
    """Luong et al. 2015, section 3.2 (local-m): a window centered on source position `step`."""

    def __init__(self, radius: int) -> None:
        super().__init__()
        self.radius = radius

    def forward(self, query: Tensor, state: Tensor, cache: AttentionCache, step: int) -> Tensor:
        centers = (cache.get_row_lengths(query.shape[0]) - 1).clamp(max=step)
        return self._compute_window_weights(centers, query, cache)

    def _compute_window_weights(
        self, centers: Tensor, query: Tensor, cache: AttentionCache
    ) -> Tensor:
        centers = centers.float()
        bounds = (centers - self.radius).ceil(), (centers + self.radius).floor() + 1
        windows = torch.stack(bounds, 1).long()  # [R, 2]
        return cache.compute_weights(query, windows)


class LocalPredictiveSelector(LocalMonotonicSelector):
    """Luong et al. 2015, equations 9 and 10 (local-p): a Gaussian around a predicted center."""

    def __init__(self, radius: int, query_size: int) -> None:
        super().__init__(radius)
        self.hidden = Linear(query_size, query_size, has_bias=False)
        self.position = nn.Parameter(torch.randn(query_size) * query_size**-0.5)

    def forward(self, query: Tensor, state: Tensor, cache: AttentionCache, step: int) -> Tensor:
        logits = (torch.tanh(self.hidden(state)) * self.position).sum(1)  # [R]
        # The sigmoid is computed with tanh, whose rounding does not depend on the row count.
        centers = cache.get_row_lengths(query.shape[0]) * (0.5 + 0.5 * torch.tanh(logits / 2))
        weights = self._compute_window_weights(centers.detach(), query, cache)
        distances = torch.arange(weights.shape[1], device=weights.device) - centers[:, None]
        return weights * torch.exp(-2 * (distances / self.radius).square().clamp(max=4))


class Attention(nn.Module):
    """A score function and a selector. It is stateless: callers hold the `AttentionCache`."""

    __call__: Callable[..., tuple[Tensor, Tensor]]

    def __init__(self, scorer: AttentionScore, selector: GlobalSelector) -> None:
        super().__init__()
        self.scorer = scorer
        self.selector = selector

    def project_memory(self, memory: Memory) -> AttentionCache:
        """Return the keys and values of `memory`, for all later calls of `forward`."""
        values, energy = memory.values, self.scorer.energy
        keys = self.scorer.project_keys(values.flatten(0, 1)).unflatten(0, values.shape[:2])
        shared_energy = None if energy is None else GradientAccumulator(energy, per_thread=True)
        return AttentionCache(
            GradientAccumulator(keys), shared_energy, GradientAccumulator(values), memory.lengths
        )

    def compute_weights(self, state: Tensor, cache: AttentionCache, step: int) -> Tensor:
        """Return the weights `[R, S]` over `cache` for `state` `[R, D]` at time `step`."""
        weights: Tensor = self.selector(self.scorer(state), state, cache, step)
        return weights

    def forward(
        self,
        state: Tensor,
        cache: AttentionCache,
        step: int,
        reweight: Callable[[Tensor], Tensor] | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Return the context `[R, D]` and weights `[R, S]` over `cache` for `state` at time `step`.

        `reweight` maps the weights to the coefficients of the context.
        """
        weights = self.compute_weights(state, cache, step)
        return cache.compute_context(reweight(weights) if reweight else weights), weights
