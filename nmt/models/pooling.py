"""The classifier's pooling layers, which reduce a memory to one vector, and its self-attention."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from nmt.models.attention import AdditiveScore, Attention, AttentionScore, GlobalSelector
from nmt.models.encoders import Memory
from nmt.models.layers import Linear, cache_weights

SELF_ATTENTION_SPAN = 512  # positions that attend to each other; the cost is quadratic in it


class PoolingOutput(NamedTuple):
    vectors: Tensor  # [B, D]
    weights: Tensor | None  # [B, S]


class LearnedQueryScore(AttentionScore):
    """Yang et al. 2016, equations 5 and 6: `q . tanh(W h + b)`, an additive score with no state."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.key = Linear(size, size)
        self.energy = nn.Parameter(torch.randn(size) * size**-0.5)

    def project_keys(self, values: Tensor) -> Tensor:
        return self.key(values)


class AttentionPooling(nn.Module):
    """The attention-weighted mean of the encoder states, under `LearnedQueryScore`."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.attention = Attention(LearnedQueryScore(size), GlobalSelector())

    def forward(self, memory: Memory) -> PoolingOutput:
        zero_state = memory.values.new_zeros(memory.values[:, 0].shape)  # [B, D]
        return PoolingOutput(*self.attention(zero_state, self.attention.project_memory(memory), 0))


class LastStatePooling(nn.Module):
    """The final state of each direction of the encoder."""

    def __init__(self, forward_size: int) -> None:
        super().__init__()
        self.forward_size = forward_size

    def forward(self, memory: Memory) -> PoolingOutput:
        return PoolingOutput(memory.get_final_states(self.forward_size), None)


class SelfAttention(nn.Module):
    """Zheng et al. 2018: additive self-attention within each span, with a residual connection."""

    def __init__(self, memory_size: int, hidden_size: int) -> None:
        super().__init__()
        scorer = AdditiveScore(memory_size, memory_size, hidden_size, has_norm=False)
        self.attention = Attention(scorer, GlobalSelector())

    @cache_weights()
    def forward(self, memory: Memory) -> Memory:
        spans = _split_into_spans(memory)
        cache = self.attention.project_memory(spans)
        # One query position at a time: all at once would allocate a tensor of [B, S, S, D].
        states = spans.values.transpose(0, 1).contiguous().unbind()
        contexts = torch.stack([self.attention(state, cache, 0)[0] for state in states], 1)
        batch_size, max_length, size = memory.values.shape
        contexts = contexts.view(batch_size, -1, size)[:, :max_length]  # [B, S, D]
        is_token = torch.arange(max_length, device=contexts.device) < memory.lengths[:, None]
        return Memory(memory.values + contexts * is_token[:, :, None], memory.lengths)


def _split_into_spans(memory: Memory) -> Memory:
    """Return `memory` with one batch item for every `SELF_ATTENTION_SPAN` positions of a text."""
    _, max_length, size = memory.values.shape
    span = min(SELF_ATTENTION_SPAN, max_length)
    values = functional.pad(memory.values, (0, 0, 0, -max_length % span))
    starts = torch.arange(0, max_length, span, device=values.device)
    lengths = (memory.lengths[:, None] - starts).clamp(1, span)  # an empty softmax is undefined
    return Memory(values.reshape(-1, span, size), lengths.flatten())
