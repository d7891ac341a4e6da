"""RNN decoders, which differ in the order in which one time step runs the cells and the attention.

Training calls `embed` once for all positions, `forward` per time step, and `readout` once. Search
calls the same three methods for one position at a time.
"""

from typing import Any, NamedTuple, Self

from torch import Tensor, nn

from nmt.kernels.attention import BeamGrid, compute_context
from nmt.kernels.gates import tanh
from nmt.kernels.gradients import GradientAccumulator
from nmt.models.attention import Attention, AttentionCache, LocalPredictiveSelector
from nmt.models.encoders import Memory
from nmt.models.layers import Dropout, Embedding, LayerNorm, Linear
from nmt.models.rnn import CellFactory, CellState, StackedCells
from nmt.models.value_projection import Context, DeferredContext, ValueProjections, apply_linear


class DecoderConfig(NamedTuple):
    """The constructor arguments that all decoders share."""

    embedding: Embedding
    make_cell: CellFactory
    memory_size: int
    hidden_size: int
    layer_count: int
    feature_size: int  # the output layer's input size
    has_norm: bool


class DecoderState(NamedTuple):
    """Everything that a decoder passes from one time step to the next."""

    cells: list[CellState]  # one per layer
    extra: Tensor | None  # [R, D]: Luong's attentional vector, the fixed context or sampled regions
    attention_cache: AttentionCache | None
    step: int = 0
    value_projections: ValueProjections | None = None  # if set, contexts are deferred

    @property
    def top_output(self) -> Tensor:
        """The top layer's hidden state `[R, D]`."""
        return self.cells[-1][0]

    def advance(self, cells: list[CellState], extra: Tensor | None = None) -> Self:
        """Return the state of the next time step, with the new `cells` and `extra`."""
        return self._replace(cells=cells, extra=extra, step=self.step + 1)

    def truncate_rows(self, row_count: int) -> Self:
        """Return the state of the first `row_count` rows. Row r still attends to batch item r."""
        return self._replace(
            cells=[tuple(tensor[:row_count] for tensor in cell) for cell in self.cells],
            extra=None if self.extra is None else self.extra[:row_count],
        )

    def select_rows(self, rows: Tensor, beam_size: int | None = None) -> Self:
        """Return the state of the indices `rows`, which may repeat. The memory is not copied.

        With `beam_size`, `rows` must be sorted by batch item, with at most that many per item.
        """
        cache = self.attention_cache
        if cache:
            previous = cache.batch_indices
            batch_indices = rows if previous is None else previous.index_select(0, rows)
            grid = BeamGrid.from_batch_indices(batch_indices, beam_size) if beam_size else None
            cache = cache._replace(batch_indices=batch_indices, grid=grid)
        return self._replace(
            cells=[tuple(tensor.index_select(0, rows) for tensor in cell) for cell in self.cells],
            extra=None if self.extra is None else self.extra.index_select(0, rows),
            attention_cache=cache,
        )


class DecoderStepOutput(NamedTuple):
    state: DecoderState
    outputs: tuple[Any, ...]  # the inputs of `readout`: [R, D] each, or a `DeferredContext`
    weights: Tensor | None  # [R, S]: the attention weights


class Decoder(nn.Module):
    """Base class of decoders. The readout is the deep output layer of Pascanu et al. 2014.

    `input_layer_count` is the depth of `stack`, the cells whose input is the previous token.
    """

    def __init__(
        self, config: DecoderConfig, input_layer_count: int, *, has_token_readout: bool = True
    ) -> None:
        super().__init__()
        embedding_size, hidden_size = config.embedding.size, config.hidden_size
        self.embedding = config.embedding
        self.stack = StackedCells(config.make_cell, embedding_size, hidden_size, input_layer_count)
        self.bridge = Linear(config.memory_size, hidden_size * config.layer_count)
        readout_size = hidden_size + config.memory_size + embedding_size * has_token_readout
        self.combine = Linear(readout_size, config.feature_size)
        self.norm = LayerNorm(config.feature_size) if config.has_norm else None
        self.state_dropout = Dropout(0.5)
        self.dropout = Dropout()

    def _initialize_cells(self, summary: Tensor) -> list[CellState]:
        cell = self.stack.cells[0]
        outputs = tanh(self.bridge(summary)).split(cell.hidden_size, 1)
        return [cell.initialize_state(output.contiguous()) for output in outputs]

    def initialize_state(self, memory: Memory) -> DecoderState:
        """Return the state before the first time step, with one row per item of `memory`."""
        raise NotImplementedError

    def embed(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Return the embeddings of the previous `tokens` `[N]`, and their input projection.

        The embeddings are for `readout`, and the projection is for `forward`.
        """
        embedded = self.embedding(tokens)
        return embedded, self.stack.cells[0].input(embedded)

    def forward(self, projected: Tensor, state: DecoderState) -> DecoderStepOutput:
        """Run one time step from `state`, on the previous tokens' input projection `projected`."""
        raise NotImplementedError

    def readout(self, embedded: Tensor, *outputs: Any) -> Tensor:
        """Return the output layer's input `[N, D]`, given `embedded` and the steps' `outputs`."""
        top_output, context = outputs
        combined = apply_linear(self.combine, self.state_dropout(top_output), context, embedded)
        return self._apply_norm_and_dropout(tanh(combined))

    def _apply_norm_and_dropout(self, features: Tensor) -> Tensor:
        return self.dropout(self.norm(features) if self.norm else features)


class FixedContextDecoder(Decoder):
    """Cho et al. 2014, section 2.2: no attention. The context is the encoder's final state."""

    def __init__(self, config: DecoderConfig, direction_count: int) -> None:
        super().__init__(config, config.layer_count)
        self.context_input = self.stack.cells[0].build_extra_projection(config.memory_size)
        self.forward_size = config.memory_size // direction_count

    def initialize_state(self, memory: Memory) -> DecoderState:
        context = memory.get_final_states(self.forward_size)
        return DecoderState(self._initialize_cells(context), context, None)

    def forward(self, projected: Tensor, state: DecoderState) -> DecoderStepOutput:
        context = state.extra
        assert context is not None
        cells = self.stack(projected + self.context_input(context), state.cells)
        return DecoderStepOutput(state._replace(cells=cells), (cells[-1][0], context), None)


class AttentionDecoder(Decoder):
    """Base class of decoders with attention. The initial state comes from the memory's mean."""

    attention: Attention

    def initialize_state(self, memory: Memory) -> DecoderState:
        cache = self.attention.project_memory(memory)
        mean = _compute_masked_mean(cache.values, memory.lengths)  # [B, D]
        return DecoderState(self._initialize_cells(mean), None, cache)

    def _apply_attention(self, query: Tensor, state: DecoderState) -> tuple[Context, Tensor]:
        cache, projections, attention = (
            state.attention_cache,
            state.value_projections,
            self.attention,
        )
        assert cache
        # Local-p's weights do not sum to 1.
        if projections is None or isinstance(attention.selector, LocalPredictiveSelector):
            return attention(query, cache, state.step)
        weights = attention.compute_weights(query, cache, state.step)
        return DeferredContext(weights, cache, projections), weights


def _compute_masked_mean(values: GradientAccumulator, lengths: Tensor) -> Tensor:
    weights = lengths[:, None].reciprocal().expand(-1, values.value.shape[1])  # [B, S]
    return compute_context(weights.contiguous(), values, lengths)


class BahdanauDecoder(AttentionDecoder):
    """Bahdanau et al. 2015, section 3.1: attend from the previous state, then run the cell."""

    def __init__(self, config: DecoderConfig, attention: Attention) -> None:
        super().__init__(config, config.layer_count)
        self.attention = attention
        self.context_input = self.stack.cells[0].build_extra_projection(config.memory_size)

    def forward(self, projected: Tensor, state: DecoderState) -> DecoderStepOutput:
        context, weights = self._apply_attention(state.top_output, state)
        cells = self.stack(projected + apply_linear(self.context_input, context), state.cells)
        new_state = state.advance(cells)
        return DecoderStepOutput(new_state, (new_state.top_output, context), weights)


class LuongDecoder(AttentionDecoder):
    """Luong et al. 2015, equation 5: run the cell, attend from the new state, and combine both.

    With input feeding (section 3.3), that attentional vector is also an input of the next step.
    """

    def __init__(
        self, config: DecoderConfig, attention: Attention, *, has_input_feeding: bool
    ) -> None:
        super().__init__(config, config.layer_count, has_token_readout=False)
        self.attention = attention
        cell = self.stack.cells[0]
        self.feed_input = (
            cell.build_extra_projection(config.feature_size) if has_input_feeding else None
        )

    def forward(self, projected: Tensor, state: DecoderState) -> DecoderStepOutput:
        if self.feed_input and state.extra is not None:
            projected = projected + self.feed_input(state.extra)
        cells = self.stack(projected, state.cells)
        context, weights = self._apply_attention(cells[-1][0], state)
        attentional = tanh(apply_linear(self.combine, context, cells[-1][0]))
        extra = self.state_dropout(attentional) if self.feed_input else None
        new_state = state.advance(cells, extra)
        return DecoderStepOutput(new_state, (attentional,), weights)

    def readout(self, embedded: Tensor, *outputs: Any) -> Tensor:
        return self._apply_norm_and_dropout(outputs[0])


class ConditionalDecoder(AttentionDecoder):
    """Sennrich et al. 2017 (Nematus), section 2: a token cell, attention, then a context cell.

    The two cells share one state. Any further layers are stacked on the context cell.
    """

    def __init__(self, config: DecoderConfig, attention: Attention) -> None:
        super().__init__(config, input_layer_count=1)
        self.attention = attention
        self.upper = StackedCells(
            config.make_cell, config.memory_size, config.hidden_size, config.layer_count
        )

    def forward(self, projected: Tensor, state: DecoderState) -> DecoderStepOutput:
        (intermediate,) = self.stack(projected, state.cells[:1])
        context, weights = self._apply_attention(intermediate[0], state)
        projected = apply_linear(self.upper.cells[0].input, context)
        new_state = state.advance(self.upper(projected, [intermediate, *state.cells[1:]]))
        return DecoderStepOutput(new_state, (new_state.top_output, context), weights)
