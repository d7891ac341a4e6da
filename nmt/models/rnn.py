"""GRU and LSTM cells. The input projection is separate, so that it can cover all time steps."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from nmt.kernels import gates, recurrence
from nmt.models.layers import Dropout, Linear, cache_weights

CellState = tuple[Tensor, ...]  # (h,) for a GRU and (h, c) for an LSTM, [R, D] each


class RnnCell(nn.Module):
    """Base class of cells. `has_norm` adds layer normalization to each projection."""

    gate_count: int

    def __init__(self, input_size: int, hidden_size: int, *, has_norm: bool = False) -> None:
        super().__init__()
        self.hidden_size = hidden_size
        gates_size = self.gate_count * hidden_size
        self.input = Linear(input_size, gates_size, has_norm=has_norm)
        self.recurrent = Linear(hidden_size, gates_size, has_bias=False, has_norm=has_norm)

    def build_extra_projection(self, input_size: int) -> Linear:
        """Return a projection of `input_size` features, whose result is added to that of `input`.

        It is for an input that is computed step by step, such as the attention context.
        """
        gates_size = self.gate_count * self.hidden_size
        return Linear(input_size, gates_size, has_bias=False, has_norm=bool(self.input.norm))

    def initialize_state(self, hidden: Tensor) -> CellState:
        """Return the initial state whose hidden state is `hidden` `[R, D]`."""
        raise NotImplementedError

    def forward(self, projected: Tensor, state: CellState) -> CellState:
        """Return the state after `state`, given the input projection `projected`."""
        raise NotImplementedError

    @cache_weights()
    def run_packed(self, x: Tensor, batch_sizes: list[int]) -> Tensor:
        """Return the outputs `[N, D]` for the packed `x`, which has `batch_sizes` rows per step."""
        # By default cuDNN rounds fp32 operands to TF32, so it is used only in reduced precision.
        if x.is_cuda and x.dtype is torch.bfloat16 and not self.input.norm:
            return self.run_packed_cudnn(x, batch_sizes)
        projections = self.input(x)
        if not self.recurrent.norm and recurrence.is_supported(projections, self.recurrent.weight):
            return recurrence.run_sequences(projections, self.recurrent.weight, batch_sizes)
        state = self.initialize_state(x.new_zeros(batch_sizes[0], self.hidden_size))
        outputs = []
        for row_count, projected in zip(batch_sizes, projections.split(batch_sizes), strict=True):
            if row_count < state[0].shape[0]:
                state = tuple(tensor[:row_count] for tensor in state)
            state = self(projected, state)
            outputs.append(state[0])
        return torch.cat(outputs)

    def run_packed_cudnn(self, x: Tensor, batch_sizes: list[int]) -> Tensor:
        """Compute `run_packed` with torch's fused RNN, in fp32, which every cuDNN supports."""
        bias = self.input.bias
        assert bias is not None
        weights = [self.input.weight, self.recurrent.weight, bias, torch.zeros_like(bias)]
        # cuDNN expects views of one buffer.
        chunks = torch.cat([w.flatten() for w in weights]).split([w.numel() for w in weights])
        weights = list(map(Tensor.view_as, chunks, weights))
        initial_state = self.initialize_state(bias.new_zeros(1, batch_sizes[0], self.hidden_size))
        is_gru = len(initial_state) == 1
        run_rnn: Callable[..., tuple[Tensor, ...]] = torch.gru if is_gru else torch.lstm
        state = initial_state[0] if is_gru else initial_state
        # has_biases, num_layers, dropout, train, bidirectional
        options = True, 1, 0.0, torch.is_grad_enabled(), False
        outputs = run_rnn(x.float(), torch.tensor(batch_sizes), state, weights, *options)[0]
        return outputs.to(x.dtype)


class GruCell(RnnCell):
    gate_count = 3

    def initialize_state(self, hidden: Tensor) -> CellState:
        return (hidden,)

    def forward(self, projected: Tensor, state: CellState) -> CellState:
        return (gates.gru_cell(projected, self.recurrent(state[0]), state[0]),)


class LstmCell(RnnCell):
    gate_count = 4

    def initialize_state(self, hidden: Tensor) -> CellState:
        cell_dtype = torch.promote_types(hidden.dtype, torch.float32)
        return hidden, torch.zeros_like(hidden, dtype=cell_dtype)

    def forward(self, projected: Tensor, state: CellState) -> CellState:
        return gates.lstm_cell(projected, self.recurrent(state[0]), state[1])


CellFactory = Callable[[int, int], RnnCell]  # (input_size, hidden_size) -> cell


class StackedCells(nn.Module):
    """A multi-layer cell, in which each layer's input is the output of the layer below."""

    def __init__(
        self, make_cell: CellFactory, input_size: int, hidden_size: int, layer_count: int
    ) -> None:
        super().__init__()
        self.cells = [
            make_cell(hidden_size if layer_index else input_size, hidden_size)
            for layer_index in range(layer_count)
        ]
        self.layers = nn.ModuleList(self.cells)
        self.dropout = Dropout(0.5)

    def forward(self, projected: Tensor, states: list[CellState]) -> list[CellState]:
        """Return the states after `states`, given the first layer's input, `projected`."""
        new_states = [self.cells[0](projected, states[0])]
        for cell, state in zip(self.cells[1:], states[1:], strict=True):
            new_states.append(cell(cell.input(self.dropout(new_states[-1][0])), state))
        return new_states
