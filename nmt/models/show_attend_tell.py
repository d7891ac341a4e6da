"""Show, Attend and Tell (Xu et al. 2015): its decoder, and its soft and hard attention.

Each selector also computes the loss term that its type of attention requires.
"""

import torch
from torch import Tensor, nn

from nmt.kernels.gates import tanh
from nmt.models.attention import Attention, AttentionCache, AttentionScore, GlobalSelector
from nmt.models.decoders import BahdanauDecoder, DecoderConfig, DecoderState, DecoderStepOutput
from nmt.models.encoders import Memory
from nmt.models.layers import Linear
from nmt.models.rnn import CellState
from nmt.models.seq2seq import TeacherForcingOutput

EXPECTED_CONTEXT = -1  # a sentinel region index: the row uses the expected (soft) context
_BASELINE_DECAY = 0.9


class SoftSelector(GlobalSelector):
    """Section 4.2: the context is the expected region vector."""

    def __init__(self, coverage_weight: float) -> None:
        super().__init__()
        self.coverage_weight = coverage_weight

    def initialize_regions(self, memory: Memory) -> Tensor | None:
        """Return the first step's `previous_regions` `[B, 1]`, or None if nothing is sampled."""
        return None

    def select_regions(
        self, weights: Tensor, previous_regions: Tensor | None
    ) -> tuple[Tensor, Tensor | None]:
        """Return the context's coefficients `[R, S]` for `weights`, and any sampled regions."""
        return weights, None

    def compute_loss(self, output: TeacherForcingOutput, token_losses: Tensor) -> Tensor:
        """Return the doubly stochastic penalty of `output`, on unequal total attention per region.

        The paper penalizes each total's distance from 1. The distance from the mean has the same
        gradient, and adds no large constant to the logged loss.
        """
        totals = output.get_attention_weights().sum(1)  # [B, S]
        return self.coverage_weight * (totals - totals.mean(1, keepdim=True)).square().sum()


class HardSelector(GlobalSelector):
    """Section 4.1: the context is one region, sampled in training and the argmax in decoding.

    In training, a fraction `expected_context_rate` of the captions uses the expected context.
    """

    baseline: Tensor  # the exponential moving average of the per-token cost

    def __init__(
        self,
        reinforce_weight: float,
        entropy_weight: float,
        expected_context_rate: float,
        discount: float = 1.0,
    ) -> None:
        super().__init__()
        self.reinforce_weight, self.entropy_weight = reinforce_weight, entropy_weight
        self.expected_context_rate, self.discount = expected_context_rate, discount
        self.register_buffer("baseline", torch.zeros(1))

    def forward(self, query: Tensor, state: Tensor, cache: AttentionCache, step: int) -> Tensor:
        weights = super().forward(query, state, cache, step)
        return weights if self.training else _to_one_hot(weights.argmax(1, keepdim=True), weights)

    def initialize_regions(self, memory: Memory) -> Tensor | None:
        """Return `[B, 1]` with `EXPECTED_CONTEXT` for random items of `memory`, in training."""
        if not self.training:
            return None
        uniform = torch.rand(len(memory.lengths), 1, device=memory.lengths.device)
        return torch.where(uniform < self.expected_context_rate, EXPECTED_CONTEXT, 0)

    def select_regions(
        self, weights: Tensor, previous_regions: Tensor | None
    ) -> tuple[Tensor, Tensor | None]:
        """Return the context's coefficients `[R, S]` for `weights`, and the regions `[R, 1]`.

        Rows that are `EXPECTED_CONTEXT` in `previous_regions` keep that value and their `weights`.
        """
        if previous_regions is None:
            return weights, None
        regions = self.sample_regions(weights.detach())
        is_expected = previous_regions == EXPECTED_CONTEXT
        coefficients = torch.where(is_expected, weights, _to_one_hot(regions, weights))
        return coefficients, regions.masked_fill(is_expected, EXPECTED_CONTEXT)

    def sample_regions(self, weights: Tensor) -> Tensor:
        """Return one region index per row, `[R, 1]`, sampled from `weights` `[R, S]`."""
        # torch.multinomial raises on NaN, whereas the trainer must be able to skip a diverged step.
        uniform = torch.rand_like(weights[:, :1])
        return (weights.cumsum(1)[:, :-1] <= uniform).sum(1, keepdim=True)

    def compute_loss(self, output: TeacherForcingOutput, token_losses: Tensor) -> Tensor:
        """Return a zero-valued term with the REINFORCE gradient, minus the entropy bonus.

        `token_losses` `[N]` holds the cross-entropy of each token of `output`.
        """
        steps, packing = output.steps, output.packing
        weights = torch.cat([step.weights for step in steps if step.weights is not None])
        regions = torch.cat([step.state.extra for step in steps if step.state.extra is not None])
        log_weights = weights.clamp(min=1e-30).log()  # [N, S]
        bonus = self.entropy_weight * -(weights * log_weights).sum(1, keepdim=True)
        is_sampled = regions != EXPECTED_CONTEXT
        costs = token_losses[:, None] - bonus.detach()  # [N, 1]
        returns = self._compute_returns(packing.unpack(costs - self.baseline))  # [B, T, 1]
        log_probs = packing.unpack(log_weights.gather(1, regions.clamp(min=0)) * is_sampled)
        if (mean_cost := costs[is_sampled].mean()).isfinite():
            self.baseline.lerp_(mean_cost, 1 - _BASELINE_DECAY)
        surrogate = (returns * (log_probs - log_probs.detach())).sum()
        return self.reinforce_weight * surrogate - bonus.sum()

    def _compute_returns(self, costs: Tensor) -> Tensor:
        """Return `sum(discount ** (u - t) * costs[:, u] for u >= t)` for each time step t."""
        steps = torch.arange(costs.shape[1], device=costs.device, dtype=costs.dtype)
        return (self.discount ** (steps - steps[:, None]).abs()).triu() @ costs


def _to_one_hot(regions: Tensor, weights: Tensor) -> Tensor:
    return torch.zeros_like(weights).scatter_(1, regions, 1)


class ShowAttendTellDecoder(BahdanauDecoder):
    """Section 3.1.2: Bahdanau's decoder with an LSTM.

    The hidden and cell states are both initialized from the mean region vector, and the previous
    hidden state gates the context (section 4.2.1).
    """

    def __init__(
        self, config: DecoderConfig, scorer: AttentionScore, selector: SoftSelector | HardSelector
    ) -> None:
        super().__init__(config, Attention(scorer, selector))
        self.memory_bridge = Linear(config.memory_size, config.hidden_size)
        self.gate = nn.Parameter(torch.zeros(config.hidden_size))
        self.gate_bias = nn.Parameter(torch.zeros(1))

    @property
    def selector(self) -> SoftSelector | HardSelector:
        assert isinstance(self.attention.selector, SoftSelector | HardSelector)
        return self.attention.selector

    def _initialize_cells(self, summary: Tensor) -> list[CellState]:
        ((hidden, zero_cell_state),) = super()._initialize_cells(summary)
        return [(hidden, tanh(self.memory_bridge(summary)).to(zero_cell_state.dtype))]

    def initialize_state(self, memory: Memory) -> DecoderState:
        state = super().initialize_state(memory)
        return state._replace(extra=self.selector.initialize_regions(memory))

    def forward(self, projected: Tensor, state: DecoderState) -> DecoderStepOutput:
        hidden, cache = state.top_output, state.attention_cache
        assert cache
        regions = None

        def select_and_gate(weights: Tensor) -> Tensor:
            nonlocal regions
            coefficients, regions = self.selector.select_regions(weights, state.extra)
            logits = (hidden * self.gate).sum(1, keepdim=True) + self.gate_bias  # [R, 1]
            gate = 0.5 + 0.5 * torch.tanh(logits / 2)  # a sigmoid with batch-independent rounding
            return gate * coefficients

        context, weights = self.attention(hidden, cache, state.step, select_and_gate)
        cells = self.stack(projected + self.context_input(context), state.cells)
        new_state = DecoderState(cells, regions, cache, state.step + 1)
        return DecoderStepOutput(new_state, (new_state.top_output, context), weights)
