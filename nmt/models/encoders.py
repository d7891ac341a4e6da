"""The recurrent text encoder."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from nmt.models.layers import Dropout, Embedding, LayerNorm, Linear
from nmt.models.packing import Packing, PaddedTokens, build_packing
from nmt.models.rnn import CellFactory, RnnCell


class Memory(NamedTuple):
    """The output of every encoder, and the input of attention."""

    values: Tensor  # [B, S, D], zero at padding positions
    lengths: Tensor  # [B]

    def get_final_states(self, forward_size: int) -> Tensor:  # [B, D]
        """Return both directions' final states. The first `forward_size` features are forward."""
        values = self.values
        last = values[torch.arange(values.shape[0], device=values.device), self.lengths - 1]
        return torch.cat([last[:, :forward_size], values[:, 0, forward_size:]], 1)


class RnnEncoder(nn.Module):
    """A multi-layer RNN with `hidden_size` features in each of its one or two directions.

    `has_shortcut` adds a projection of the embeddings to the output, and `has_norm` normalizes it.
    """

    def __init__(
        self,
        embedding: Embedding,
        make_cell: CellFactory,
        hidden_size: int,
        *,
        layer_count: int,
        direction_count: int,
        has_shortcut: bool,
        has_norm: bool,
    ) -> None:
        super().__init__()
        self.embedding = embedding
        self.output_size = hidden_size * direction_count
        input_sizes = [embedding.size] + [self.output_size] * (layer_count - 1)
        self.cells = [
            [make_cell(input_size, hidden_size) for _ in range(direction_count)]
            for input_size in input_sizes
        ]
        self.layers = nn.ModuleList(map(nn.ModuleList, self.cells))
        self.shortcut = (
            Linear(embedding.size, self.output_size, has_bias=False) if has_shortcut else None
        )
        self.norm = LayerNorm(self.output_size) if has_norm else None
        self.dropout = Dropout(0.5)

    def forward(self, source: PaddedTokens | tuple[Tensor, Packing]) -> Memory:
        """Return the memory of `source`: token ids `[B, S]`, or the result of `embed`."""
        return self.encode_embedded(*(source if isinstance(source, tuple) else self.embed(source)))

    def embed(self, source: PaddedTokens) -> tuple[Tensor, Packing]:
        """Return the packed embeddings `[N, D]` of `source` `[B, S]`, and their packing."""
        tokens, packing = build_packing(source, self.embedding.weight.device)
        return self.embedding(packing.pack(tokens)), packing

    def encode_embedded(self, embedded: Tensor, packing: Packing) -> Memory:
        """Return the memory of the embeddings `embedded` `[N, D]`, laid out by `packing`."""
        x = embedded
        for layer_index, cells in enumerate(self.cells):
            x = _run_bidirectional(cells, self.dropout(x) if layer_index else x, packing)
        if self.shortcut:
            x = torch.add(x, self.shortcut(embedded), alpha=0.5)
        if self.norm:
            x = self.norm(x)
        return Memory(packing.unpack(self.dropout(x)), packing.lengths)


def _run_bidirectional(cells: list[RnnCell], x: Tensor, packing: Packing) -> Tensor:
    """Run one layer's forward cell and, if it has one, its backward cell over `x` `[N, D]`."""
    forward = cells[0].run_packed(x, packing.batch_sizes)
    if len(cells) == 1:
        return forward
    backward = cells[1].run_packed(packing.reverse_sequences(x), packing.batch_sizes)
    return torch.cat([forward, packing.reverse_sequences(backward)], 1)
